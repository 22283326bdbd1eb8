"""A search for a good partition of the individuals among their principal components.

It splits every group along that group's own leading component, merges back down to K, and repeats.
Splitting within groups finds differences that are lost in the noise of the whole sample.
"""

from typing import NamedTuple

import numpy as np

_EXTRA_ROUNDS, _EXACT_ROUNDS, _POWER_STEPS = 2, 2, 8
_LONE_PENALTY = 40.0
"""A group of n costs this over n in log probability, which keeps stray individuals in others."""
_DISTINCT = 2.0
"""Two groups surely differ if the evidence is this much for each member. Chance gives up to 1."""


class Scores(NamedTuple):
    points: np.ndarray
    """(individual, component)"""
    beyond: float
    """The mean squared length in the components that were left out."""
    freedom: float
    """How many independent frequencies the data are worth."""
    information: np.ndarray
    """Each individual's, over the mean. Its point is divided by the root, to even out the noise."""
    counts: np.ndarray | None
    """(individual, allele and then locus): its copies, where loci have many alleles."""
    signs: np.ndarray
    """1 for each allele of `counts`, and -1 for each locus."""


def partition(
    scores: Scores, k: int, entropy_weight: float, rng: np.random.Generator
) -> np.ndarray:
    """Each individual's group, of at most k."""
    labels = np.zeros(len(scores.points), np.intp)
    for left in reversed(range((k - 1).bit_length() + _EXTRA_ROUNDS)):
        exact = scores.counts is not None and left < _EXACT_ROUNDS
        labels = _split(scores.points, labels, rng)
        labels = _merge(scores, labels, k, entropy_weight, _DISTINCT if exact else np.inf)
        if labels.max() >= k:
            labels = _merge_distinct(scores, labels, k)
        for _ in range(3):
            moved = nearest(scores.points, labels)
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


def _merge(
    scores: Scores, labels: np.ndarray, k: int, entropy_weight: float, most: float
) -> np.ndarray:
    """Merge groups, pair by pair, where the evidence for two rather than one is least.

    If their means differ r times as much as sampling explains, the log Bayes factor is about
    freedom (r - 1 - log r) / 2, less the entropy of the labels. By likelihood alone, a chance split
    of a large population would beat a true split of a small one. It stops at k groups, or where it
    would lose more than `most` for each member.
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
        if loss[a, b] > most * both[a, b]:
            break
        products[a] += products[b]
        products[:, a] += products[:, b]
        n[a], squares[a] = n[a] + n[b], squares[a] + squares[b]
        merged[merged == b], barred[b], barred[:, b] = a, True, True
    return _renumbered(merged[labels])


def _merge_distinct(scores: Scores, labels: np.ndarray, k: int) -> np.ndarray:
    """Merge groups that all differ, pair by pair, where the likelihood of their alleles loses
    least.

    Distances among the components overrate rare alleles, and so would merge the wrong ones.
    """
    assert scores.counts is not None
    counts = (_members(labels).T.astype("f4") @ scores.counts).astype(np.intp)
    n, signs = np.arange(counts.sum(0).max() + 1), scores.signs
    n_log_n = n * np.log(n.clip(1))
    fits, merged = n_log_n[counts] @ signs, np.arange(len(counts))
    loss = np.full((len(counts),) * 2, np.inf)

    def compare(a: int, others: np.ndarray) -> None:
        both = n_log_n[counts[a] + counts[others]] @ signs
        loss[a, others] = (fits[a] + fits[others] - both).round(3)

    for a in range(len(counts)):
        compare(a, merged[:a])
    for _ in range(len(counts) - k):
        a, b = divmod(int(loss.argmin()), len(loss))
        counts[a] += counts[b]
        merged[merged == b], fits[a] = a, n_log_n[counts[a]] @ signs
        loss[[a, b]] = loss[:, [a, b]] = np.inf
        compare(a, np.setdiff1d(merged, a))
    return _renumbered(merged[labels])


def nearest(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each point's nearest group, judged without that point and without the groups' own noise."""
    members, squares = _members(labels), (points**2).sum(1, keepdims=True)
    sums, others = members.T @ points, members.sum(0) - members
    towards = points @ sums.T - members * squares
    pairs = (sums**2).sum(1) - members.T @ squares[:, 0] - 2 * members * towards
    distance = pairs / np.maximum(others * (others - 1), 1) - 2 * towards / np.maximum(others, 1)
    return np.where(others < 2, np.inf, distance.round(3)).argmin(1)
