"""Where chains begin.

From a random start, chance decides which populations share a cluster, and on strong data no later
sweep undoes it. So each lane searches for a good partition among the principal components. It
splits every group along that group's own leading component, merges back down to K, and repeats.
Splitting within groups finds differences that are lost in the noise of the whole sample. This
precedes the burn-in and has no bearing on the posterior.
"""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from popdask.data.components import (
    decompose,
    degrees_of_freedom,
    read_residuals,
    standardised,
)
from popdask.data.dosages import rows_per_locus
from popdask.data.genotypes import Genotypes
from popdask.lanes.arrays import WIDTH
from popdask.models.origins import NO_HOME
from popdask.models.runtime.chains import Chains

_MOST_SIDE, _MOST_COMPONENTS = 3_000, 160
_MOST_CLUSTERS = 30
_EXTRA_ROUNDS, _POWER_STEPS = 2, 8
_ENTROPY_WEIGHTS = np.linspace(0.55, 0.95, WIDTH)
"""Lanes differ in how much they favour small groups, so that they try different partitions."""
_LONE_PENALTY = 40.0
"""A group of n costs this over n in log probability, which keeps stray individuals in others."""

_LEAST_INFORMATION = 0.04
_NOISE_MARGIN = 1.1
"""The groups were chosen to be distinct, so their noise looks smaller than it is."""


class _Scores(NamedTuple):
    points: np.ndarray
    """(individual, component)"""
    beyond: float
    """The mean squared length in the components that were left out."""
    freedom: float
    """How many independent frequencies the data are worth."""
    information: np.ndarray
    """Each individual's, over the mean. Its point is divided by the root, to even out the noise."""


_SCORES: WeakKeyDictionary[Genotypes, _Scores] = WeakKeyDictionary()


def wants_clustered_start(chains: Chains) -> bool:
    everyone_known = chains.problem.origins.governed(chains.k).all()
    return not everyone_known and 1 < chains.k <= _MOST_CLUSTERS and chains.burnin > 0


def clustered_start(chains: Chains, genotypes: Genotypes) -> np.ndarray:
    """(individual, lane): a label below K for everyone."""
    if genotypes not in _SCORES:
        _SCORES[genotypes] = _scores(genotypes)
    rng, k, pinned = np.random.default_rng(chains.seed("start")), chains.k, chains.problem.pinned
    scores, origins = _SCORES[genotypes], chains.problem.origins
    informing = scores._replace(points=scores.points[origins.informs])
    labels = np.full((genotypes.num_individuals, WIDTH), NO_HOME, np.intp)
    for label, weight in zip(labels.T, rng.permutation(_ENTROPY_WEIGHTS), strict=True):
        label[origins.informs] = rng.permutation(k)[partition(informing, k, weight, rng)]
        label[:] = _with_homes(label, chains.homes_at_start(), k)
        if (left := label == NO_HOME).any():
            label[left] = _nearest(scores.points, label)[left]
        if pinned is not None:
            label -= np.bincount(label[pinned]).argmax() + 1
    return labels % k


def _with_homes(labels: np.ndarray, homes: np.ndarray, k: int) -> np.ndarray:
    """Those with a home go there. The clusters that are nobody's home go to the groups with the
    least share of such individuals, and everyone else is left without a label."""
    members, placed = labels[:, None] == np.arange(k), homes != NO_HOME
    spare = np.setdiff1d(np.arange(k), homes)
    share = members[placed].sum(0) / members.sum(0).clip(1)
    clusters = np.full(k + 1, NO_HOME)
    clusters[np.argsort(share, kind="stable")[: len(spare)]] = spare
    return np.where(placed, homes, clusters[labels])


def positions(genotypes: Genotypes, labels: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """(individual, axis, lane): where each lies among the groups' means; and each one's precision.

    An individual is left out of its own group's mean.
    """
    points, beyond, freedom, information = _SCORES[genotypes]
    size, squares = len(points), (points**2).sum(1)
    # What was left out adds to each one's product with itself, and comes off the rest.
    floor = beyond * size / max(size - points.shape[1], 1)
    points = points * np.sqrt(1 - floor / np.maximum((points**2).sum(0), floor + 1e-9))
    found = np.zeros((size, k - 1, WIDTH))
    for lane, members in enumerate(np.eye(k)[labels.T]):
        n = members.sum(0).clip(1)
        means = members.T @ points / n[:, None]
        own = members * (points**2).sum(1, keepdims=True)
        along = (points @ means.T * n - own) / (n - members).clip(1)
        # A missing genotype scores as the mean, which would make those with many look admixed.
        along /= np.sqrt(information)[:, None]
        noise = max(squares.mean() + beyond - n @ (means**2).sum(1) / size, 1e-6)
        centring = np.eye(k) - 1 / k
        spread = centring @ (means @ means.T + np.diag(floor / n + 1e-3 * noise)) @ centring
        variances, axes = np.linalg.eigh(spread * noise / max(freedom, 1))
        found[..., lane] = (
            (along - along.mean(0)) @ axes[:, 1:] / np.sqrt(_NOISE_MARGIN * variances[1:])
        )
    return found.round(3), information


def _scores(genotypes: Genotypes) -> _Scores:
    size, rows = genotypes.num_individuals, rows_per_locus(genotypes).sum()
    if min(size, rows) > _MOST_SIDE:
        genotypes = genotypes.take_loci(
            np.arange(0, genotypes.num_loci, rows / _MOST_SIDE).astype(int)
        )

    if genotypes.likelihoods is None:
        residuals, information = standardised(genotypes), 1 - genotypes.untyped().mean(1)
    else:
        residuals = read_residuals(genotypes)
        information = sum((block**2).sum(0, float) for block in read_residuals(genotypes))
    information = (information / (information.mean() or 1)).clip(_LEAST_INFORMATION).round(3)
    weights = (16 * information**-0.5).astype(np.float32)
    # Whole numbers have exact products, so the processor's order of adding cannot change a start.
    values, vectors = decompose(genotypes, (np.rint(block * weights) for block in residuals))
    points = vectors[:, :_MOST_COMPONENTS] * np.sqrt(values[:_MOST_COMPONENTS])
    points = points if len(values) else np.zeros((size, 1))
    beyond = values[_MOST_COMPONENTS:].sum() / size
    return _Scores(points, beyond, degrees_of_freedom(genotypes), information)


def partition(
    scores: _Scores, k: int, entropy_weight: float, rng: np.random.Generator
) -> np.ndarray:
    """Each individual's group, of at most k."""
    labels = np.zeros(len(scores.points), np.intp)
    for _ in range((k - 1).bit_length() + _EXTRA_ROUNDS):
        labels = _merge(scores, _split(scores.points, labels, rng), k, entropy_weight)
        for _ in range(3):
            moved = _nearest(scores.points, labels)
            if np.array_equal(moved, labels) or len(np.unique(moved)) <= labels.max():
                break
            labels = moved
    return labels


def _members(labels: np.ndarray) -> np.ndarray:
    return (labels[:, None] == np.arange(labels.max() + 1)) * 1.0


def _renumbered(labels: np.ndarray) -> np.ndarray:
    return (np.cumsum(np.bincount(labels) > 0) - 1)[labels]


def _split(points: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Cut every group in two, by 2-means along its leading component."""
    members = _members(labels)
    within = points - members @ (members.T @ points / members.sum(0)[:, None])
    along = members * rng.normal(size=(len(points), 1))
    for _ in range(_POWER_STEPS):
        along = members * (within @ (within.T @ along))
        along /= np.linalg.norm(along, axis=0) + 1e-9
    along, cut = along.sum(1).round(9), np.zeros(len(points))
    for _ in range(4):
        halves = _renumbered(2 * labels + (along > cut))
        sizes = np.bincount(halves)[halves]
        means = np.bincount(halves, along)[halves] / sizes
        cut = np.bincount(labels, means / sizes)[labels] / 2
    return halves


def _merge(scores: _Scores, labels: np.ndarray, k: int, entropy_weight: float) -> np.ndarray:
    """Merge groups, pair by pair, where the evidence for two rather than one is least.

    If their means differ r times as much as sampling explains, the log Bayes factor is about
    freedom (r - 1 - log r) / 2, less the entropy of the labels. By likelihood alone, a chance split
    of a large population would beat a true split of a small one.
    """
    members = _members(labels)
    n, sums = members.sum(0), members.T @ scores.points
    products, squares = sums @ sums.T, members.T @ (scores.points**2).sum(1)
    pooled = (squares - products.diagonal() / n).sum() / max(len(labels) - len(n), 1)
    merged, barred = np.arange(len(n)), np.eye(len(n), dtype=bool)
    for _ in range(len(n) - k):
        means, both = products / np.outer(n, n), n[:, None] + n
        length, entropy = means.diagonal(), n * np.log(n)
        scatter = squares - length * n
        noise = np.maximum((scatter[:, None] + scatter + 2 * pooled) / both, pooled)
        gap = (length[:, None] + length - 2 * means) * np.outer(n, n) / both
        r = np.maximum((gap + scores.beyond) / (noise + scores.beyond + 1e-6), 1)
        loss = scores.freedom / 2 * (r - 1 - np.log(r))
        loss -= entropy_weight * (both * np.log(both) - entropy[:, None] - entropy)
        loss -= _LONE_PENALTY * (1 / n[:, None] + 1 / n - 1 / both)
        a, b = np.unravel_index(np.where(barred, np.inf, loss.round(4)).argmin(), loss.shape)
        products[a] += products[b]
        products[:, a] += products[:, b]
        n[a], squares[a] = n[a] + n[b], squares[a] + squares[b]
        merged[merged == b], barred[b], barred[:, b] = a, True, True
    return _renumbered(merged[labels])


def _nearest(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each point's nearest group, judged without that point and without the groups' own noise."""
    members, squares = _members(labels), (points**2).sum(1, keepdims=True)
    sums, others = members.T @ points, members.sum(0) - members
    towards = points @ sums.T - members * squares
    pairs = (sums**2).sum(1) - members.T @ squares[:, 0] - 2 * members * towards
    distance = pairs / np.maximum(others * (others - 1), 1) - 2 * towards / np.maximum(others, 1)
    return np.where(others < 2, np.inf, distance.round(3)).argmin(1)
