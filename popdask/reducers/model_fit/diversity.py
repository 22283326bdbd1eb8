"""The usual table of genetic diversity by sampling site."""

import numpy as np
import pandas as pd

from popdask.data.genotypes import MISSING, Genotypes, blocks


def site_diversity(genotypes: Genotypes, sites: pd.Series | None) -> pd.DataFrame:
    """Individuals, missing share and mean alleles a locus, for each site and for all together.

    Codominant diploids also get observed heterozygosity, unbiased expected heterozygosity and
    F_IS = 1 - Ho / Hs, where Hs is Nei and Chesser's estimate. These use whole genotypes only.
    """
    codes, names = pd.factorize(sites) if sites is not None else (np.zeros(0), [])
    parts = [genotypes.take_individuals(np.flatnonzero(codes == i)) for i in range(len(names))]
    index = pd.Index([*names, "All together"], name="site")
    return pd.DataFrame([_diversity(part) for part in (*parts, genotypes)], index)


def _diversity(genotypes: Genotypes) -> dict[str, float]:
    counts = genotypes.allele_counts()
    typed = np.count_nonzero(np.bincount(genotypes.allele_loci(), counts))
    row = {
        "individuals": genotypes.num_individuals,
        "missing": genotypes.missing_share,
        "alleles": np.count_nonzero(counts) / typed if typed else np.nan,
    }
    if genotypes.ploidy != 2 or genotypes.null_alleles is not None:
        return row
    size, diversity, observed = heterozygosity(genotypes)
    if not (usable := size > 1).any():
        return row
    size, diversity, observed = size[usable], diversity[usable], observed[usable]
    within = (size / (size - 1) * (diversity - observed / (2 * size))).sum()
    return row | {
        "observed_heterozygosity": observed.mean(),
        "expected_heterozygosity": (2 * size / (2 * size - 1) * diversity).mean(),
        "f_is": 1 - observed.sum() / within if within > 0 else np.nan,
    }


def heterozygosity(genotypes: Genotypes) -> np.ndarray:
    """(3, locus), of diploids' whole genotypes: how many, 1 - sum(p²), and the heterozygous
    share."""
    found = np.zeros((3, genotypes.num_loci))
    for part in blocks(genotypes.num_loci, genotypes.num_individuals):
        first, second = np.moveaxis(genotypes.calls[:, part], 2, 0)
        whole = np.minimum(first, second) != MISSING
        size = whole.sum(0)
        squares = sum(
            (((first == allele) & whole).sum(0) + ((second == allele) & whole).sum(0)) ** 2
            for allele in range(int(max(first.max(), second.max())) + 1)
        )
        observed = (whole & (first != second)).sum(0) / size.clip(1)
        found[:, part] = size, 1 - squares / (2 * size.clip(1)) ** 2, observed
    return found
