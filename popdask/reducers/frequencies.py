"""Allele frequencies: of one pooled population, and of a solution's clusters."""

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import digamma, polygamma

from popdask.data.dosages import allele_table
from popdask.data.genotypes import Genotypes, blocks
from popdask.reducers.solution import Solution

_EM_STEPS = 30


def one_population_likelihood(genotypes: Genotypes) -> tuple[float, float]:
    """The posterior mean and variance of the log-likelihood at K = 1, with a flat prior.

    The mean is minus infinity where the genotypes are hidden, since it then has no such form.
    """
    if not genotypes.seen_whole:
        return -np.inf, 0.0
    counts, loci = genotypes.allele_counts().astype(float), genotypes.allele_loci()
    totals = np.bincount(loci, counts)
    shapes = np.maximum(np.bincount(loci, counts + 1), 1)
    mean = counts @ digamma(counts + 1) - totals @ digamma(shapes)
    variance = counts**2 @ polygamma(1, counts + 1) - totals**2 @ polygamma(1, shapes)
    return float(mean), max(float(variance), 0.0)


def cluster_frequencies(solution: Solution, genotypes: Genotypes | None) -> xr.DataArray:
    """(allele, cluster) frequencies in the order of `solution.q`.

    They are the stored posterior means. A cluster whose label switched in every chain has none, so
    its frequencies are fitted to the genotypes given Q; `attrs["refitted"]` lists such clusters.
    With recessive alleles they stay NaN.
    """
    frequency = solution.mean("allele_frequency").transpose("allele", "cluster")
    lost = frequency.isnull().any("allele").to_numpy()
    if not lost.any() or genotypes is None or genotypes.null_alleles is not None:
        return frequency.assign_attrs(refitted=[])
    values, q = frequency.to_numpy().copy(), solution.q.to_numpy()
    for part in blocks(genotypes.num_loci, genotypes.num_individuals * genotypes.ploidy):
        alleles = slice(*genotypes.allele_offsets[[part.start, part.stop]])
        _refit(genotypes.take_loci(np.arange(part.start, part.stop)), q, values[alleles], lost)
    return frequency.copy(data=values).assign_attrs(refitted=(np.flatnonzero(lost) + 1).tolist())


def frequency_table(solution: Solution, genotypes: Genotypes) -> pd.DataFrame:
    """`cluster_frequencies` by locus and allele."""
    names = [genotypes.locus_names[genotypes.allele_loci()], genotypes.allele_names]
    index = pd.MultiIndex.from_arrays(names, names=("locus", "allele"))
    columns = [f"cluster_{number}" for number in range(1, solution.k + 1)]
    return pd.DataFrame(cluster_frequencies(solution, genotypes).to_numpy(), index, columns)


def _refit(genotypes: Genotypes, q: np.ndarray, frequency: np.ndarray, lost: np.ndarray) -> None:
    """Overwrite the `lost` columns by expectation-maximisation, the others held as they are."""
    counts, loci = allele_table(genotypes), genotypes.allele_loci()

    def shares(weights: np.ndarray) -> np.ndarray:
        return np.column_stack([w / np.bincount(loci, w)[loci] for w in weights.T])

    # Two imagined copies from the pool keep an empty cluster's frequencies defined.
    pooled = shares(counts.sum(0)[:, None] + 0.5)
    frequency[:, lost] = pooled
    for _ in range(_EM_STEPS):
        expected = (counts / np.maximum(q @ frequency.T, 1e-12)).T @ q[:, lost] * frequency[:, lost]
        frequency[:, lost] = shares(expected + 2 * pooled)
