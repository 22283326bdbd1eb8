"""The covariance of individuals' genotype residuals, without the bias of fitting."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from popdask.data.dosages import Gram, dosages
from popdask.data.genotypes import Genotypes, blocks


@dataclass(eq=False)
class Covariance:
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
    ) -> "Covariance":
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

    def absorb(self, other: "Covariance") -> "Covariance":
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


def span(matrix: np.ndarray, floor: float) -> np.ndarray:
    """Orthonormal columns for the directions in which `matrix` is longer than `floor`."""
    vectors, sizes, _ = np.linalg.svd(matrix.astype(float), full_matrices=False)
    return vectors[:, sizes > floor].astype(np.float32)


def _ratio(top: np.ndarray | float, bottom: np.ndarray) -> np.ndarray:
    """top / bottom, and 0 where bottom is 0."""
    return np.divide(top, bottom, out=np.zeros(bottom.shape), where=bottom > 0)
