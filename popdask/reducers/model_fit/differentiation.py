"""Pairwise F_ST between sites."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from popdask.data.dosages import dosages, site_codes
from popdask.data.genotypes import Genotypes
from popdask.errors import SettingError

MAX_SITES = 2_000


def pairwise_fst(genotypes: Genotypes, sites: ArrayLike) -> pd.DataFrame:
    """Hudson's F_ST between each pair of sites, given one site label for each individual.

    It is 1 - within / between: the chances that two copies differ, from one site and from two,
    each summed over the loci typed in two individuals or more at both sites. Copies are always
    taken from different individuals, so inbreeding and ploidy do not bias it. A pair with no such
    locus is NaN. Where phenotypes hide genotypes, individuals stand in for copies, which gives
    Phi_PT; `attrs["statistic"]` names which of the two it is.
    """
    codes, names = site_codes(sites, genotypes.num_individuals)
    if not 2 <= len(names) <= MAX_SITES:
        raise SettingError(
            f"F_ST needs from 2 to {MAX_SITES:,} sites, not {len(names):,}. "
            "Name a column of sites with --location."
        )
    placed = np.flatnonzero(codes >= 0)
    members = csr_array(
        (np.ones(len(placed), np.float32), (codes[placed], placed)), shape=(len(names), len(codes))
    )

    def by_site(values: np.ndarray) -> np.ndarray:
        return (members @ values.T).astype(float)

    within, between = np.zeros((2, len(names), len(names)))
    for block in dosages(genotypes):
        counts, copies = by_site(block.counts), by_site(block.copies)
        pairs = copies**2 - by_site(block.copies**2)
        # Ordered pairs of copies, in two individuals, of which only the first is this allele.
        unlike = counts * (copies - counts) - by_site(block.counts * (block.copies - block.counts))
        usable = pairs > 0
        frequency = counts / copies.clip(1)
        within += (block.weight * unlike / pairs.clip(1)) @ usable.T
        between += (block.weight * usable * frequency) @ (usable * (1 - frequency)).T
    within, between = within + within.T, between + between.T
    fst = 1 - np.divide(within, between, out=np.full_like(within, np.nan), where=between > 0)
    np.fill_diagonal(fst, 0)
    table = pd.DataFrame(fst, index=names, columns=names.rename(None))
    table.attrs["statistic"] = "Phi_PT" if genotypes.ambiguous_loci().any() else "F_ST"
    return table
