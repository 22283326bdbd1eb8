"""Do the clusters explain more than distance does?

The covariance between two places' allele frequencies is regressed on their distance and on whether
a boundary parts them, with an effect for each place. Such an estimate is a sum over loci, and the
loci give its standard error. docs/geography.md has the method in words.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

_RUNS = 40
"""Loci are pooled into this many runs of neighbours, so that linkage does not shrink the error."""
_FOLDS = 4
GRADIENT_SCORE = BOUNDARY_SCORE = 2.5
"""In standard errors."""
BOUNDARY_SIZE, BOUNDARY_STRENGTH = 0.2, 1.4
"""A boundary's least effect, as a share of how much more alike neighbours are than any two; and
the least product of that and its score, so that a small step must be measured well."""


class Boundary(NamedTuple):
    groups: np.ndarray
    """(cluster,): the side that each cluster is on."""
    size: float
    score: float

    def real(self, earlier: int) -> bool:
        """Beside a barrier, the two sides' gradients differ, and a further step is easy to find."""
        passes = self.size > BOUNDARY_SIZE and self.score > BOUNDARY_SCORE + bool(earlier)
        return passes and self.size * self.score > BOUNDARY_STRENGTH * (1 + bool(earlier))

    @property
    def merit(self) -> float:
        """A cut into many groups must do clearly better than the best cut into two."""
        return self.size * self.score / (1 if len(set(self.groups)) == 2 else 1.5)


@dataclass(frozen=True, eq=False)
class Units:
    """The places, or the individuals, that are compared."""

    frequencies: np.ndarray
    """(unit, allele), centred."""
    locus: np.ndarray
    """(allele,)"""
    distance: np.ndarray
    """(unit, unit)"""
    q: np.ndarray
    """(unit, cluster)"""


class _Regression:
    def __init__(self, units: Units) -> None:
        runs = min(_RUNS, units.locus[-1] + 1)
        run = units.locus * runs // (units.locus[-1] + 1)
        parts = (units.frequencies[:, run == number] for number in range(runs))
        self.covariances = np.array([part @ part.T for part in parts])
        others = ~np.eye(len(units.distance), dtype=bool)
        self.nearest = np.where(units.distance > 0, units.distance, np.inf).argmin(1)
        spacing = np.median(units.distance[np.arange(len(others)), self.nearest])
        self.distance = units.distance / max(spacing, units.distance.max() / 20)
        # Near pairs count most: only they tell a step from a slope.
        self.weights = others / (1 + self.distance)
        self._effects = np.linalg.pinv(self.weights + np.diag(self.weights.sum(1)), hermitian=True)

    def centred(self, values: np.ndarray) -> np.ndarray:
        """(..., unit, unit), less the best sum of an effect of each of the two units."""
        effects = (values * self.weights).sum(-1) @ self._effects
        return values - effects[..., None] - effects[..., None, :]

    def contrast(self, term: np.ndarray, given: list[np.ndarray]) -> np.ndarray:
        """Weights on the pairs' covariances that estimate how much `term` lowers them."""
        root = np.sqrt(self.weights)
        columns = (self.centred(np.array([term, *given], float)) * root).reshape(len(given) + 1, -1)
        gram = columns @ columns.T
        left = columns[0] - gram[0, 1:] @ np.linalg.pinv(gram[1:, 1:], 1e-9, True) @ columns[1:]
        identified = left @ left > 1e-6 * (term * root**2 * term).sum() + 1e-12
        return -left * root.ravel() / (left @ left) if identified else 0 * left

    def by_run(self, contrast: np.ndarray, runs: slice = slice(None)) -> np.ndarray:
        chosen = self.covariances[runs]
        return chosen.reshape(len(chosen), -1) @ contrast.astype(np.float32)


def _score(estimates: np.ndarray) -> float:
    spread = estimates.std(ddof=1)
    return float(estimates.mean() / spread * np.sqrt(len(estimates))) if spread else 0.0


def _parted(labels: np.ndarray) -> np.ndarray:
    return labels[:, None] != labels


def _relabelled(covariance: np.ndarray, labels: np.ndarray, k: int) -> np.ndarray:
    """Each unit in the cluster whose other members it is most like."""
    covariance = covariance - np.diag(np.diag(covariance))
    for _ in range(3):
        members = np.eye(k)[labels]
        sizes = members.sum(0)
        sums = covariance @ members
        within = (sums * members).sum(0) / (sizes * (sizes - 1)).clip(1)
        likeness = sums / (sizes - members).clip(1) - within / 2
        # A cluster of one or two units has too few others to compare with.
        labels = np.where(
            sizes[labels] > 2, np.where(sizes > 2, likeness, -np.inf).argmax(1), labels
        )
    return labels


def gradient_and_boundaries(units: Units) -> tuple[bool, list[Boundary]]:
    """Whether there is a gradient and, if so, the boundaries between clusters that stand out of
    it."""
    fit, labels, k = _Regression(units), units.q.argmax(1), units.q.shape[1]
    levels = np.zeros((0, k), int)
    if k > 1:
        centres = units.q.T @ units.frequencies / units.q.sum(0)[:, None].clip(1e-9)
        merges = linkage(centres, "average")
        levels = np.array([*(fcluster(merges, n, "maxclust") for n in range(2, k)), np.arange(k)])
    branches = {tuple(level == group) for level in levels for group in level}
    same_place, slope = fit.distance == 0, np.sqrt(fit.distance)
    tree = [same_place, *(_parted(np.array(branch)[labels]) for branch in sorted(branches))]
    score = _score(fit.by_run(fit.contrast(slope, tree)))

    # Units are placed in clusters by some loci, and compared at the others.
    folds = [slice(first, None, _FOLDS) for first in range(min(_FOLDS, len(fit.covariances)))]
    total = fit.covariances.sum(0)
    held = [_relabelled(total - fit.covariances[fold].sum(0), labels, k) for fold in folds]

    def step(groups: np.ndarray, given: list[np.ndarray], found: list[Boundary]) -> np.ndarray:
        estimates, contrasts = [], {}
        for fold, own in zip(folds, held, strict=True):
            if (key := own.tobytes()) not in contrasts:
                earlier = [_parted(boundary.groups[own]) for boundary in found]
                contrasts[key] = fit.contrast(_parted(groups[own]), given + earlier)
            estimates.append(fit.by_run(contrasts[key], fold))
        return np.concatenate(estimates)

    # In weak data neither may stand out. Whichever explains more of what the other leaves then
    # wins.
    rival = max(_score(step(np.arange(k), [same_place, slope], [])), 1) if k > 1 else np.inf
    if score <= min(GRADIENT_SCORE + (k == 1) / 2, rival):
        return False, []
    curve = [same_place, np.log1p(fit.distance), fit.distance, fit.distance**2]
    centred = fit.centred(total)
    scale = centred[np.arange(len(total)), fit.nearest].mean() - centred[fit.weights > 0].mean()
    candidates = [*levels, *(np.array(branch, int) for branch in sorted(branches))]
    found: list[Boundary] = []
    while True:
        steps = [(groups, step(groups, curve, found)) for groups in candidates]
        tried = [Boundary(groups, x.sum() / max(scale, 1e-9), _score(x)) for groups, x in steps]
        if not (real := [boundary for boundary in tried if boundary.real(len(found))]):
            return True, found
        found.append(max(real, key=lambda boundary: boundary.merit))
        candidates = [b.groups for b in real if b is not found[-1]]
