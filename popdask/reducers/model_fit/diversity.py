"""The usual table of genetic diversity by sampling site."""

import numpy as np
import pandas as pd

from popdask.data.genotypes import MISSING, Genotypes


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
    calls, loci = genotypes.calls, genotypes.allele_loci()
    missing = calls == MISSING
    typed = int((~missing.all((0, 2))).sum())
    row = {
        "individuals": genotypes.num_individuals,
        "missing": float(missing.mean()),
        "alleles": np.count_nonzero(genotypes.allele_counts()) / typed if typed else np.nan,
    }
    if genotypes.ploidy != 2 or genotypes.null_alleles is not None:
        return row
    whole = ~missing.any(2)
    size = whole.sum(0)
    usable = size > 1
    if not usable.any():
        return row
    alleles = (calls + genotypes.allele_offsets[:-1, None].astype(np.int32))[whole]
    counts = np.bincount(alleles.ravel(), minlength=genotypes.num_alleles)
    size = size[usable]
    diversity = 1 - np.bincount(loci, counts**2, genotypes.num_loci)[usable] / (2 * size) ** 2
    observed = (whole & (calls[..., 0] != calls[..., 1])).sum(0)[usable] / size
    within = (size / (size - 1) * (diversity - observed / (2 * size))).sum()
    return row | {
        "observed_heterozygosity": observed.mean(),
        "expected_heterozygosity": (2 * size / (2 * size - 1) * diversity).mean(),
        "f_is": 1 - observed.sum() / within if within > 0 else np.nan,
    }
