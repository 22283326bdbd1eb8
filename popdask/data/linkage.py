"""Finding loci that repeat each other, from the genotypes alone.

Every model but `linkage` takes loci as independent. Linked ones count the same evidence several
times, and chance differences then pass for populations.
"""

from collections.abc import Iterator

import numpy as np

from popdask.data.genotypes import MISSING, Genotypes

_RUNS, _RUN = 6, 200
"""Linkage is looked for in this many runs of this many neighbouring loci."""
_COMPONENTS = 8
_FEWEST_LOCI, _FEWEST_INDIVIDUALS = 60, 16
_REDUNDANCY = 0.08
"""Below this sum of excess r² for each locus, the loci count as independent."""
_WINDOW, _BLOCK = 200, 512
_NEAR_SCORE, _FAR_SCORE = 4.0, 13.0
"""r² over its mean between unlinked loci, above which two loci are linked."""
_NEAR, _REACH = 8, 60
_COMMON, _TWINS, _LEAST_LEFT = 0.1, 0.7, 0.7


def independent_loci(genotypes: Genotypes) -> np.ndarray:
    """(locus,) bool: loci of which no two are clearly linked; all, if linkage is negligible."""
    kept = np.ones(genotypes.num_loci, bool)
    if not len(loci := _testable(genotypes)):
        return kept
    residuals = _Residuals(genotypes, loci, min(_COMPONENTS, genotypes.num_individuals // 8))
    near, scattered = residuals.redundancy()
    if max(near, scattered) > _REDUNDANCY:
        kept[:] = False
        kept[loci[np.concatenate(list(_prune(residuals, scattered > _REDUNDANCY)))]] = True
    return kept


def redundancy(genotypes: Genotypes) -> float:
    """A lower bound on the sum of a locus's r² with its neighbours, beyond chance."""
    loci = _testable(genotypes)
    return _Residuals(genotypes, loci, 0).redundancy()[0] if len(loci) else 0.0


def _testable(genotypes: Genotypes) -> np.ndarray:
    seen = np.bincount(genotypes.allele_loci(), genotypes.allele_counts() > 0, genotypes.num_loci)
    loci = np.flatnonzero(seen > 1)
    enough = len(loci) >= _FEWEST_LOCI and genotypes.num_individuals >= _FEWEST_INDIVIDUALS
    return loci if enough else loci[:0]


class _Residuals:
    """Each locus's commonest allele, less what the sample's structure explains, of unit length."""

    def __init__(self, genotypes: Genotypes, loci: np.ndarray, components: int) -> None:
        self.genotypes, self.loci, size = genotypes, loci, genotypes.num_individuals
        counts, locus = genotypes.allele_counts(), genotypes.allele_loci()
        first = genotypes.allele_offsets[loci]
        commonest = np.lexsort((-counts, locus))[first]
        self._allele = (commonest - first).astype(genotypes.calls.dtype)
        self.minor = 1 - counts[commonest] / np.bincount(locus, counts)[loci]
        starts = np.linspace(0, len(loci) - _RUN, _RUNS).astype(int)
        self.sample = np.unique((starts[:, None] + np.arange(_RUN)).clip(0, len(loci) - 1))
        self._basis = np.zeros((size, 0), np.float32)
        spread = self.of(np.arange(0, len(loci), -(-len(loci) // (_RUNS * _RUN))))
        # Subspace iteration, since the individuals may be too many for a full decomposition.
        basis = np.random.default_rng(0).normal(size=(size, components))
        for _ in range(6 if components else 0):
            basis = np.linalg.qr(spread.T @ (spread @ basis.astype(np.float32)))[0]
        self._basis = basis.astype(np.float32)
        self.chance = 1 / size
        """The mean r² of unlinked loci."""

    def of(self, rows: np.ndarray) -> np.ndarray:
        """(row, sample)"""
        calls = self.genotypes.calls.take(self.loci[rows], axis=1).transpose(2, 1, 0).copy()
        copies = (calls != MISSING).sum(0, dtype=np.float32)
        values = (calls == self._allele[rows, None]).sum(0, dtype=np.float32)
        values -= copies * (1 - self.minor[rows, None]).astype(np.float32)
        # Loci that structure all but explains share the error of its estimate, so they stay short.
        least = _LEAST_LEFT * np.linalg.norm(values, axis=1)
        values -= (values @ self._basis) @ self._basis.T
        return values / (np.maximum(np.linalg.norm(values, axis=1), least)[:, None] + 1e-3)

    def redundancy(self) -> tuple[float, float]:
        """How many other loci repeat a locus: among its neighbours, and anywhere in the file."""
        values = self.of(self.sample)
        squares = (values @ values.T) ** 2
        apart, total = self.sample - self.sample[:, None], len(self.loci)
        far = apart > total // 3
        self.chance, excess = float(squares[far].mean()), 0.0
        # Tags are seen best over a short reach, and chromosomes over a long one.
        for reach in (_NEAR, min(_REACH, total // 4)):
            near = squares[(apart > 0) & (apart <= reach)]
            sure = near.mean() - self.chance - 4 * near.std() / np.sqrt(len(near))
            excess = max(excess, 2 * reach * sure)
        common = self.minor[self.sample] > _COMMON
        twins = squares[far & common & common[:, None]] > max(_TWINS, 30 * self.chance)
        scattered = twins.mean() * len(self.loci) if twins.sum() >= 4 else 0.0
        return round(float(excess), 3), scattered


def _prune(residuals: _Residuals, scattered: bool) -> Iterator[np.ndarray]:
    """Block by block, the loci that are linked to none kept before; the most variable go first."""
    size = len(residuals.loci)
    earlier = np.empty((0, residuals.genotypes.num_individuals), np.float32)
    score = _FAR_SCORE + 2 * np.log(size / _WINDOW if scattered else 1).clip(0)
    far, near = np.sqrt(np.array([score, _NEAR_SCORE]) * residuals.chance).clip(max=0.9)
    for start in range(0, size, _BLOCK):
        rows = np.arange(start, min(start + _BLOCK, size))
        values = residuals.of(rows)
        # Rounded, so that the order of a processor's additions cannot change which loci are kept.
        free = np.abs(earlier @ values.T).max(0, initial=0).round(3) <= far
        limits = np.where(np.abs(rows - rows[:, None]) <= _NEAR * (not scattered), near, far)
        linked, kept = np.abs(values @ values.T).round(3) > limits, np.zeros(len(rows), bool)
        for row in np.argsort(-residuals.minor[rows], kind="stable"):
            if free[row]:
                kept[row], free = True, free & ~linked[row]
        earlier = np.concatenate([earlier, values[kept]])[0 if scattered else -_WINDOW :]
        yield rows[kept]
