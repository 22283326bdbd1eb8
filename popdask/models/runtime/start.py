"""Where chains begin: each lane from its own partition of the principal components.

From a random start, chance decides which populations share a cluster, and on strong data no later
sweep undoes it. A start precedes the burn-in and has no bearing on the posterior.
"""

from weakref import WeakKeyDictionary

import numpy as np

from popdask.data.components import (
    decompose,
    degrees_of_freedom,
    read_residuals,
    standardised,
)
from popdask.data.dosages import allele_table, rows_per_locus, spread_loci
from popdask.data.genotypes import MISSING, Genotypes
from popdask.lanes.arrays import WIDTH
from popdask.models.origins import NO_HOME
from popdask.models.runtime.chains import Chains
from popdask.models.runtime.partitions import Scores, nearest, partition

_MOST_SIDE, _MOST_COMPONENTS = 3_000, 160
_MOST_CLUSTERS, _MOST_COUNTS = 30, 3 * 10**7
_ENTROPY_WEIGHTS = np.linspace(0.55, 0.95, WIDTH)
"""Lanes differ in how much they favour small groups, so that they try different partitions."""

_LEAST_INFORMATION = 0.04
_NOISE_MARGIN = 1.1
"""The groups were chosen to be distinct, so their noise looks smaller than it is."""


_SCORES: WeakKeyDictionary[Genotypes, Scores] = WeakKeyDictionary()


def wants_clustered_start(chains: Chains) -> bool:
    everyone_known = chains.problem.origins.governed(chains.k).all()
    return not everyone_known and 1 < chains.k <= _MOST_CLUSTERS and chains.burnin > 0


def clustered_start(chains: Chains, genotypes: Genotypes) -> np.ndarray:
    """(individual, lane): a label below K for everyone."""
    if genotypes not in _SCORES:
        _SCORES[genotypes] = _scores(genotypes)
    rng, k, pinned = np.random.default_rng(chains.seed("start")), chains.k, chains.problem.pinned
    scores, origins = _SCORES[genotypes], chains.problem.origins
    counts = None if scores.counts is None else scores.counts[origins.informs]
    informing = scores._replace(points=scores.points[origins.informs], counts=counts)
    labels = np.full((genotypes.num_individuals, WIDTH), NO_HOME, np.intp)
    for label, weight in zip(labels.T, rng.permutation(_ENTROPY_WEIGHTS), strict=True):
        label[origins.informs] = rng.permutation(k)[partition(informing, k, weight, rng)]
        label[:] = _with_homes(label, chains.homes_at_start(), k)
        if (left := label == NO_HOME).any():
            label[left] = nearest(scores.points, label)[left]
        if pinned is not None:
            label -= np.bincount(label[pinned]).argmax() + 1
    return labels % k


def _with_homes(labels: np.ndarray, homes: np.ndarray, k: int) -> np.ndarray:
    """Those with a home go there. The clusters that are nobody's home go to the groups with the
    least share of such individuals. A group with just one follows it, since a lone individual
    is nobody's `nearest`. Everyone else is left without a label."""
    members, placed = labels[:, None] == np.arange(k), homes != NO_HOME
    spare = np.setdiff1d(np.arange(k), homes)
    guides = members[placed].sum(0)
    clusters = np.append(np.where(guides == 1, homes[placed] @ members[placed], NO_HOME), NO_HOME)
    clusters[np.argsort(guides / members.sum(0).clip(1), kind="stable")[: len(spare)]] = spare
    return np.where(placed, homes, clusters[labels])


def positions(genotypes: Genotypes, labels: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """(individual, axis, lane): where each lies among the groups' means; and each one's precision.

    An individual is left out of its own group's mean.
    """
    points, beyond, freedom, information, *_ = _SCORES[genotypes]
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


def _scores(genotypes: Genotypes) -> Scores:
    size, rows = genotypes.num_individuals, rows_per_locus(genotypes)
    if min(size, rows.sum()) > _MOST_SIDE:
        loci = np.count_nonzero(rows) * _MOST_SIDE // rows.sum()
        genotypes = genotypes.take_loci(spread_loci(genotypes, loci))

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
    counts = None
    if 2 * genotypes.num_loci < genotypes.num_alleles <= _MOST_COUNTS // size:
        counts = np.hstack([allele_table(genotypes), (genotypes.calls != MISSING).sum(2, "f4")])
    signs = np.repeat([1.0, -1.0], [genotypes.num_alleles, genotypes.num_loci])
    return Scores(points, beyond, degrees_of_freedom(genotypes), information, counts, signs)
