"""How clusters are related: the shape of their tree, estimated from their allele counts.

A star, in which all clusters drift from one ancestor, expects every two to be far apart. It then
prefers to merge close sisters, however clearly they differ. A node above the sisters mends that.
"""

from typing import NamedTuple

import numpy as np

_LEAST_BRANCH = 0.5
"""A node is kept if its branch is at least this share of its children's."""
_MOST_ALLELES = 20_000
_DRIFTS = 1e-4, 0.6


class Shape(NamedTuple):
    """One lane's tree. Clusters come first, then the nodes from the root down."""

    parents: np.ndarray
    """Each one's parent, as a number among the nodes; -1 for the root and for unused nodes."""
    depths: np.ndarray
    drifts: np.ndarray
    """F along the branch above each."""


def shared_drift(counts: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """(lane, cluster, cluster): the covariance of frequencies about their mean, on F's scale.

    `counts` is (allele, cluster, lane). What sampling adds to the variances is taken off.
    """
    sizes = np.diff(offsets)
    loci = np.flatnonzero(sizes > 1)[:: -(-int(offsets[-1]) // _MOST_ALLELES)]
    locus = np.repeat(np.arange(len(loci)), sizes[loci])
    starts = np.searchsorted(locus, np.arange(len(loci)))
    counts = np.asarray(counts)[np.arange(len(locus)) + (offsets[loci] - starts)[locus]]
    counts = counts.transpose(2, 1, 0).astype(float, order="C")
    totals = np.add.reduceat(counts, starts, axis=2)[..., locus]
    pooled = (counts.sum(1, keepdims=True) + 0.5) / (totals.sum(1, keepdims=True) + 1)
    frequency, k = (counts + pooled) / (totals + 1), counts.shape[1]
    noise = (frequency * (1 - frequency) / (totals + 1)).sum(2)[..., None] * np.eye(k)
    mean, centring = frequency.mean(1, keepdims=True), np.eye(k) - 1 / k
    frequency -= mean
    covariance = frequency @ frequency.swapaxes(1, 2) - centring @ noise @ centring
    # Rounded, so that the last bits of a matrix product cannot change a tree.
    return (covariance / ((mean * (1 - mean)).sum(2, keepdims=True) + 1e-9)).round(7)


def estimate_shape(covariance: np.ndarray, nodes: int) -> Shape:
    """Join the groups that share the most drift, then keep up to `nodes` of the clearest joins."""
    k = len(covariance)
    if k == 1:
        return Shape(np.array([0, -1]), np.array([1, 0]), np.full(2, _DRIFTS[0]))
    height, parent = np.append(covariance.diagonal(), np.zeros(k - 1)), np.full(2 * k - 1, -1)
    shared, sizes, names = covariance - 1e9 * np.eye(k), np.ones(k), np.arange(k)
    for node in range(k, 2 * k - 1):
        a, b = np.unravel_index(shared.argmax(), shared.shape)
        height[node], parent[names[[a, b]]] = shared[a, b], node
        shared[a] = shared[:, a] = sizes[[a, b]] @ shared[[a, b]] / (sizes[a] + sizes[b])
        shared[b] = shared[:, b] = shared[a, a] = -1e9
        sizes[a], names[a] = sizes[a] + sizes[b], node
    inner = np.arange(k, 2 * k - 2)
    below = (
        np.array([height[:k][_under(parent, int(node))[:k]].mean() for node in inner])
        - height[inner]
    )
    clearness = (height[inner] - height[parent[inner]]) / np.maximum(below, _DRIFTS[0])
    best = np.argsort(-clearness, kind="stable")[: nodes - 1]
    kept = [2 * k - 2, *np.sort(inner[best[clearness[best] > _LEAST_BRANCH]])[::-1]]
    shape = Shape(np.full(k + nodes, -1), np.full(k + nodes, -1), np.full(k + nodes, 0.05))
    shape.depths[k] = 0
    for place, own in (*list(enumerate(kept, k))[1:], *enumerate(range(k))):
        above = parent[own]
        while above not in kept:
            above = parent[above]
        shape.parents[place] = kept.index(above)
        shape.depths[place] = shape.depths[k + kept.index(above)] + 1
        shape.drifts[place] = np.clip(height[own] - height[above], *_DRIFTS)
    return shape


def _under(parent: np.ndarray, node: int) -> np.ndarray:
    """Which of the clusters and joins descend from `node`. Parents come after their children."""
    found = np.arange(len(parent)) == node
    for child in range(node - 1, -1, -1):
        found[child] = found[parent[child]]
    return found
