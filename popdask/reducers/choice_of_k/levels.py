"""Whether a solution's clusters fall into a few main groups."""

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from popdask.data.dosages import spread_loci
from popdask.data.genotypes import Genotypes

_FEWEST_LOCI, _MOST_LOCI = 50, 5_000
LEAST_GAP = 2.5
"""Groups are a level if they are this many times as far apart as the clusters within them."""


def typed_in_all(genotypes: Genotypes, q: np.ndarray) -> np.ndarray:
    """(allele,) bool: of up to `_MOST_LOCI` loci that are typed in half of every cluster.

    Where a cluster has no data its frequencies are its sister's, which would make them alike.
    There are none if so few are left that chance would make groups.
    """
    loci = spread_loci(genotypes, _MOST_LOCI)
    typed = (q.T @ genotypes.take_loci(loci).untyped() <= q.sum(0)[:, None] / 2).all(0)
    loci[loci] = typed & (typed.sum() >= min(_FEWEST_LOCI, len(typed) / 2))
    return loci[genotypes.allele_loci()]


def main_groups(frequency: np.ndarray) -> list[list[int]]:
    """The clusters of each group, counted from 1, from (allele, cluster); none if there is no
    gap."""
    k = frequency.shape[1]
    if k < 3 or not len(frequency) or not np.isfinite(frequency).all():
        return []
    tree = linkage(frequency.T, "average", "sqeuclidean")
    gaps = tree[1:, 2] / np.maximum(tree[:-1, 2], 1e-12)
    if gaps.max() < LEAST_GAP:
        return []
    groups = fcluster(tree, tree[gaps.argmax(), 2], "distance")
    return sorted((np.flatnonzero(groups == group) + 1).tolist() for group in set(groups))
