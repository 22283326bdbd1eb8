"""A check of fit: do individuals still resemble each other once their ancestry is allowed for?

docs/fit.md gives the method, and what it was measured to find and to miss.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse.linalg import eigsh
from scipy.special import chdtrc

from popdask.data.genotypes import Genotypes, blocks
from popdask.errors import InputError, SettingError, some
from popdask.reducers.dosages import MAX_SIDE, Gram, dosages, rows_per_locus, site_codes
from popdask.reducers.relatives import MAX_PAIRS, find_relatives

SIGNIFICANCE = 0.001
SMALLEST_CORRELATION = 0.005
"""With enough loci any departure is significant; one below this is not worth a mention."""
_MIN_INDIVIDUALS = 8
_PATTERNS = 3


@dataclass(frozen=True, eq=False, kw_only=True)
class FitCheck:
    """Correlations of residuals, which are 0 on average where the model fits."""

    ids: np.ndarray
    correlation: np.ndarray
    """(sample, sample) float32. NaN on the diagonal, and for pairs with no locus in common."""
    sites: pd.DataFrame | None
    """For each site: individuals, mean correlation within it, p_value (corrected for the number
    of sites) and misfit."""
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
        causes = "A larger K may fit better; families and gradients leave the same trace."
        sentences = ["The residuals show no structure that the clusters missed."]
        if self.sites is not None and self.misfit_sites:
            sentences = [
                f"The clusters miss some structure: individuals within {some(self.misfit_sites)} "
                "are more alike than their ancestry explains (residual correlation up to "
                f"{self.sites['correlation'][self.misfit_sites[0]]:.3f}). {causes}"
            ]
        elif self.missed_structure:
            sentences = [
                "The clusters miss some structure: a pattern in the residuals of half the loci "
                f"recurs in the other half. {causes}"
            ]
        if count := len(self.relatives):
            pairs = (
                f"{p.first} and {p.second} ({p.looks_like})" for p in self.relatives.itertuples()
            )
            number = "1 pair looks" if count == 1 else f"{count:,} pairs look"
            sentences.append(
                f"{'At least ' * (count == MAX_PAIRS)}{number} like close relatives: "
                f"{some(pairs, 4)}. Relatives can form clusters of their own, so consider "
                "keeping one of each family."
            )
        return sentences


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
    basis = _basis(q, floor=0.1)  # below the floor a cluster is empty: one individual gives 1
    parts = [_Covariance.of(genotypes, q, frequency, basis, loci) for loci in halves]
    pattern_p, pattern_size, pattern = _recurring_pattern(*parts)
    missed = pattern_p < SIGNIFICANCE and pattern_size >= SMALLEST_CORRELATION

    whole = parts[0].absorb(parts.pop())
    table = by_site = None
    if sites is not None:
        codes, names = site_codes(sites, len(q))
        # Where nearly every individual has a site of its own there is nothing to summarise.
        if not 0 < len(names) <= len(q) // 2:
            sites = None
    if sites is not None:
        members = (codes[:, None] == np.arange(len(names))).astype(np.float32)
        p_values = (whole.test(members)[0] * len(names)).clip(max=1)
    correlation = whole.into_correlation(genotypes)
    if sites is not None:
        by_site = pd.DataFrame(_site_means(correlation, members), names, names.rename(None))
        within = np.diag(by_site)
        misfit = (p_values < SIGNIFICANCE) & (within >= SMALLEST_CORRELATION)
        columns = {"correlation": within, "p_value": p_values, "misfit": misfit}
        table = pd.DataFrame({"individuals": members.sum(axis=0).astype(int), **columns}, names)
        missed |= bool(misfit.any())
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


@dataclass(eq=False)
class _Covariance:
    """Products of residuals summed over loci, less what fitting alone puts there."""

    excess: np.ndarray
    """(sample, sample), with a zero diagonal."""
    variance: np.ndarray
    """(sample,): the sums of squares as they are."""
    noise: np.ndarray
    """(sample,): the sums of squares as they would be had nothing been fitted."""
    basis: np.ndarray

    @classmethod
    def of(
        cls,
        genotypes: Genotypes,
        q: np.ndarray,
        frequency: np.ndarray,
        basis: np.ndarray,
        loci: np.ndarray,
    ) -> "_Covariance":
        """Residuals lose what a change of frequencies, or of ancestry, could have explained.

        The first is a projection across individuals, off `basis`. The second is one across
        alleles, off the differences between clusters: with few loci ancestry is uncertain, and
        its errors would otherwise make the members of a site look alike.
        """
        gram, k = Gram(len(q)), q.shape[1]
        along, contrasts = np.zeros((len(q), k)), np.zeros((k, k))
        for block in dosages(genotypes, loci):
            scale = np.sqrt(block.weight)[:, None]
            residuals = block.counts - block.copies * block.expected(q, frequency)
            residuals *= scale / np.sqrt(block.copies.clip(1))
            residuals -= (residuals @ basis) @ basis.T
            gram.add(residuals)
            pure = block.shown(frequency[block.allele], block.ploidy.max(axis=1, keepdims=True))
            differences = scale * (pure - pure.mean(axis=1, keepdims=True))
            along += residuals.T @ differences
            contrasts += differences.T.astype(float) @ differences
        sizes, directions = np.linalg.eigh(contrasts)
        real = sizes > max(1e-6 * sizes[-1], 1e-10)
        explained = along @ directions[:, real] / np.sqrt(sizes[real])
        excess = gram.finish()
        variance = (excess.diagonal() - (explained**2).sum(axis=1)).clip(0)

        # Projecting independent noise D leaves (I - H) D (I - H), where H = basis basis'.
        # Its diagonal is `variance`, which gives D; the rest is the bias of fitting.
        leverage = (basis**2).sum(axis=1)
        noise = variance.copy()
        for _ in range(20):
            spread = basis @ (basis.T * noise @ basis)
            left = noise * (1 - 2 * leverage) + (spread * basis).sum(axis=1)
            noise *= variance / left.clip(1e-12)
            noise = np.minimum(noise, variance / (1 - leverage).clip(0.1) ** 2)
        half = noise[:, None] * basis - basis @ (basis.T * noise @ basis) / 2
        one = np.hstack([half, basis, -explained]).astype(np.float32)
        other = np.hstack([basis, half, explained]).astype(np.float32)
        for rows in blocks(len(q), len(q)):
            excess[rows] += one[rows] @ other.T
        # Nothing is left of an individual that is a cluster by itself.
        lost = (leverage > 0.9) | (variance < 1e-4)
        excess[lost] = excess[:, lost] = variance[lost] = noise[lost] = 0
        np.fill_diagonal(excess, 0)
        return cls(excess, variance, noise, basis)

    def absorb(self, other: "_Covariance") -> "_Covariance":
        """Add another set of loci, in place."""
        self.excess += other.excess
        self.variance += other.variance
        self.noise += other.noise
        return self

    def test(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each column of (sample, column) weights: is the weighted sum of residuals too large?

        Returns p-values, and sizes as mean correlations. The sum of squares is referred to a
        scaled chi-square. Its variance comes from the pairs' own products, so it allows for linked
        loci, inbreeding and missing data.
        """
        weights = (weights - self.basis @ (self.basis.T @ weights)).astype(np.float32)
        squares = weights**2 * _ratio(self.noise, self.variance)[:, None].astype(np.float32)
        surplus, variance = np.zeros((2, weights.shape[1]))
        for rows in blocks(len(weights), len(weights)):
            surplus += (weights[rows] * (self.excess[rows] @ weights)).sum(axis=0)
            variance += 2 * (squares[rows] * (self.excess[rows] ** 2 @ squares)).sum(axis=0)
        mean = self.noise @ weights**2
        freedom = _ratio(2 * mean**2, variance).clip(1e-3)
        p_values = chdtrc(freedom, freedom * (1 + _ratio(surplus, mean)).clip(0))
        sizes = _ratio(surplus, (np.sqrt(self.variance) @ np.abs(weights)) ** 2)
        return np.where(surplus > 0, p_values, 1), sizes

    def into_correlation(self, genotypes: Genotypes) -> np.ndarray:
        """Correlations over the loci that both have. This uses up `excess`."""
        size = len(self.excess)
        scale = np.where(self.variance > 0, _ratio(1, np.sqrt(self.variance)), np.nan)
        shared = None
        if any((genotypes.calls[rows] < 0).any() for rows in blocks(size, genotypes.num_loci)):
            overlap = Gram(size)
            for block in dosages(genotypes):
                overlap.add((block.copies[np.diff(block.locus, prepend=-1) > 0] > 0).astype("f4"))
            shared = overlap.finish()
            scale *= np.sqrt(shared.diagonal())
        for rows in blocks(size, size):
            self.excess[rows] *= scale[rows, None] * scale
            if shared is not None:
                self.excess[rows] /= np.where(shared[rows] > 0, shared[rows], np.nan)
        np.fill_diagonal(self.excess, np.nan)
        return self.excess.clip(-1, 1, out=self.excess)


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


def _basis(matrix: np.ndarray, floor: float) -> np.ndarray:
    vectors, sizes, _ = np.linalg.svd(matrix.astype(float), full_matrices=False)
    return vectors[:, sizes > floor].astype(np.float32)


def _recurring_pattern(first: _Covariance, second: _Covariance) -> tuple[float, float, np.ndarray]:
    """Each half's leading eigenvectors, tested on the other half: the best's p-value and size."""
    start = np.random.default_rng(0).normal(size=len(first.excess)).astype(np.float32)
    found = [(1.0, 0.0, np.zeros_like(start))]
    for training, testing in ((first, second), (second, first)):
        if training.excess.any():
            _, patterns = eigsh(training.excess, _PATTERNS, which="LA", v0=start, tol=1e-3)
            found += zip(*testing.test(patterns), patterns.T, strict=True)
    p_value, size, pattern = min(found, key=lambda t: (t[1] < SMALLEST_CORRELATION, t[0], -t[1]))
    return min(1.0, float(p_value) * 2 * _PATTERNS), float(size), pattern


def _site_means(correlation: np.ndarray, members: np.ndarray) -> np.ndarray:
    totals, pairs = np.zeros((2, members.shape[1], members.shape[1]))
    for rows in blocks(len(members), len(members)):
        totals += members[rows].T @ (np.nan_to_num(correlation[rows]) @ members)
        pairs += members[rows].T @ (np.isfinite(correlation[rows]) @ members)
    return np.where(pairs > 0, _ratio(totals, pairs), np.nan)


def _ratio(top: np.ndarray | float, bottom: np.ndarray) -> np.ndarray:
    """top / bottom, and 0 where bottom is 0."""
    return np.divide(top, bottom, out=np.zeros(bottom.shape), where=bottom > 0)
