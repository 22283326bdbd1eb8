"""Whether a solution's clusters fall into a few main groups."""

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

LEAST_GAP = 2.5
"""Groups are a level if they are this many times as far apart as the clusters within them."""


def main_groups(frequency: np.ndarray) -> list[list[int]]:
    """The clusters of each group, counted from 1, from (allele, cluster); none if there is no
    gap."""
    k = frequency.shape[1]
    if k < 3 or not np.isfinite(frequency).all():
        return []
    tree = linkage(frequency.T, "average", "sqeuclidean")
    gaps = tree[1:, 2] / np.maximum(tree[:-1, 2], 1e-12)
    if gaps.max() < LEAST_GAP:
        return []
    groups = fcluster(tree, tree[gaps.argmax(), 2], "distance")
    return sorted((np.flatnonzero(groups == group) + 1).tolist() for group in set(groups))
