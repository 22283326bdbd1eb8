"""A check of fit: do individuals still resemble each other once their ancestry is allowed for?

docs/fit.md gives the method, and what it was measured to find and to miss.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse.linalg import eigsh

from popdask.data.dosages import MAX_SIDE, rows_per_locus, site_codes
from popdask.data.genotypes import Genotypes, blocks
from popdask.errors import InputError, SettingError
from popdask.reducers.model_fit.covariance import Covariance, span
from popdask.reducers.model_fit.relatives import find_relatives

SIGNIFICANCE = 0.001
SMALLEST_CORRELATION = 0.005
"""With enough loci any departure is significant; one below this is not worth a mention."""
_MIN_INDIVIDUALS = 8
_PATTERNS = 3
_MOST_SITES = 500


@dataclass(frozen=True, eq=False, kw_only=True)
class FitCheck:
    """Correlations of residuals, which are 0 on average where the model fits."""

    ids: np.ndarray
    correlation: np.ndarray
    """(sample, sample) float32. NaN on the diagonal, and for pairs with no locus in common."""
    sites: pd.DataFrame | None
    """For each site: individuals, mean correlation within it, p_value (corrected for the number
    of sites), misfit (more alike than K clusters could explain) and unresolved (more alike than
    this fit explains, though K clusters might)."""
    by_site: pd.DataFrame | None
    """(site, site): the mean correlation between their individuals."""
    pattern_p_value: float
    """Of the test that needs no sites: does a pattern in half the loci recur in the other half?"""
    pattern: np.ndarray
    """(sample,): the strongest such pattern. Individuals with like values have like residuals."""
    missed_structure: bool
    relatives: pd.DataFrame
    """Likely relatives, closest first: first, second, correlation, looks_like, log10_odds."""

    @property
    def misfit_sites(self) -> list[str]:
        """Sites whose members are more alike than the clusters explain, the worst first."""
        if self.sites is None:
            return []
        return list(self.sites[self.sites["misfit"]]["correlation"].sort_values().index[::-1])

    def describe(self) -> list[str]:
        """The judgement, in sentences."""
        from popdask.output.verdict.model_fit import describe_fit

        return describe_fit(self)


def check_fit(
    genotypes: Genotypes,
    q: ArrayLike,
    allele_frequency: ArrayLike,
    sites: ArrayLike | None = None,
) -> FitCheck:
    """Judge a fit by the correlations of its genotype residuals.

    `q` is (sample, cluster) and `allele_frequency` is (allele, cluster), with the clusters in the
    same order. `sites` has one label for each individual.
    """
    q, frequency = np.asarray(q, np.float32), np.asarray(allele_frequency, np.float32)
    halves = _halves(genotypes, q, frequency)
    basis = span(q, floor=0.1)  # below the floor a cluster is empty: one individual gives 1
    parts = [Covariance.of(genotypes, q, frequency, basis, loci) for loci in halves]
    pattern_p, pattern_size, pattern = _recurring_pattern(*parts)
    missed = pattern_p < SIGNIFICANCE and pattern_size >= SMALLEST_CORRELATION

    whole = parts[0].absorb(parts.pop())
    codes, names = site_codes([""] * len(q) if sites is None else sites, len(q))
    table = by_site = None
    # Very many sites, or one for most individuals, would summarise nothing.
    if 0 < len(names) <= min(len(q) // 2, _MOST_SITES):
        members = (codes[:, None] == np.arange(len(names))).astype(np.float32)
        p_values = _test_sites(whole, members, q)
        correlation = whole.into_correlation(genotypes)
        by_site = pd.DataFrame(_site_means(correlation, members), names, names.rename(None))
        alike, misfit = (p_values < SIGNIFICANCE) & (np.diag(by_site) >= SMALLEST_CORRELATION)
        columns = {
            "individuals": members.sum(axis=0).astype(int),
            "correlation": np.diag(by_site),
            "p_value": p_values[1],
            "misfit": misfit,
            "unresolved": alike & ~misfit,
        }
        table = pd.DataFrame(columns, names)
        missed |= bool(misfit.any())
    else:
        correlation = whole.into_correlation(genotypes)
    return FitCheck(
        ids=genotypes.ids,
        correlation=correlation,
        sites=table,
        by_site=by_site,
        pattern_p_value=pattern_p,
        pattern=pattern,
        missed_structure=missed,
        relatives=find_relatives(genotypes, q, frequency, correlation, missed),
    )


def _halves(genotypes: Genotypes, q: np.ndarray, frequency: np.ndarray) -> list[np.ndarray]:
    """The variable loci in two runs, so that few linked loci are parted; or a refusal."""
    size, alleles = genotypes.num_individuals, genotypes.num_alleles
    if q.ndim != 2 or len(q) != size or frequency.shape != (alleles, q.shape[1]):
        raise SettingError(
            f"Ancestry must have shape ({size}, K) and allele frequencies ({alleles}, K), "
            f"not {q.shape} and {frequency.shape}."
        )
    if not (np.isfinite(q).all() and np.isfinite(frequency).all()):
        raise SettingError("The ancestry or the allele frequencies hold NaN. Use a finished chain.")
    k = q.shape[1]
    if not max(_MIN_INDIVIDUALS, 2 * k) <= size <= MAX_SIDE:
        raise InputError(
            f"The check of fit at K = {k} takes from {max(_MIN_INDIVIDUALS, 2 * k)} to "
            f"{MAX_SIDE:,} individuals, and there are {size:,}."
        )
    loci = np.flatnonzero(rows_per_locus(genotypes))
    halves = np.array_split(loci, 2)
    free = np.diff(genotypes.allele_offsets) - 1
    if min(free[half].sum() for half in halves) < k + 2:
        raise InputError(f"There are too few variable loci to check the fit at K = {k}.")
    return halves


def _recurring_pattern(first: Covariance, second: Covariance) -> tuple[float, float, np.ndarray]:
    """Each half's leading eigenvectors, tested on the other half: the best's p-value and size."""
    start = np.random.default_rng(0).normal(size=len(first.excess)).astype(np.float32)
    found = [(1.0, 0.0, np.zeros_like(start))]
    for training, testing in ((first, second), (second, first)):
        if training.excess.any():
            _, patterns = eigsh(training.excess, _PATTERNS, which="LA", v0=start, tol=1e-3)
            found += zip(*testing.test(patterns), patterns.T, strict=True)
    p_value, size, pattern = min(found, key=lambda t: (t[1] < SMALLEST_CORRELATION, t[0], -t[1]))
    return min(1.0, float(p_value) * 2 * _PATTERNS), float(size), pattern


def _test_sites(whole: Covariance, members: np.ndarray, q: np.ndarray) -> np.ndarray:
    """(2, site) p-values: more alike than this fit explains, and than its K clusters could.

    Weak data blur each individual's ancestry, which leaves sites looking alike at the true K.
    Sites' mean ancestries are blurred in proportion, so the second test keeps only the contrasts
    between sites that no stretching of those means would give.
    """
    stretch = span(members @ (members.T @ q / members.sum(axis=0)[:, None]), floor=1e-3)
    contrasts = members - stretch @ (stretch.T @ members)
    contrasts[:, (contrasts**2).sum(axis=0) < 1e-3] = 0
    p_values = np.array([whole.test(weights)[0] for weights in (members, contrasts)])
    return (np.maximum.accumulate(p_values) * members.shape[1]).clip(max=1)


def _site_means(correlation: np.ndarray, members: np.ndarray) -> np.ndarray:
    totals, pairs = np.zeros((2, members.shape[1], members.shape[1]))
    for rows in blocks(len(members), len(members)):
        totals += members[rows].T @ (np.nan_to_num(correlation[rows]) @ members)
        pairs += members[rows].T @ (np.isfinite(correlation[rows]) @ members)
    return np.divide(totals, pairs, out=np.full_like(totals, np.nan), where=pairs > 0)
