"""Studies with coordinates: gradients, barriers within them, and islands.

Stepping stones drift forwards in time under Wright and Fisher's model, and random fields are
logistic Gaussian processes. Each function gives allele frequencies (place, locus, allele), the
places, and each place's true population.
"""

import numpy as np
from scipy.spatial.distance import cdist


def stepping_stones(rng, root, dimensions, barrier=False, clumped=False):
    length = int(rng.integers(*{1: (10, 24), 2: (8, 13)}[dimensions])) * (1 + clumped)
    places = np.indices((length, 1 if dimensions == 1 else rng.integers(4, 8))).reshape(2, -1).T
    side = (places[:, 0] >= rng.integers(0.3 * length, 0.7 * length + 1)) * barrier
    moves = (cdist(places, places) == 1) * rng.uniform(0.08, 0.2) / dimensions
    moves[side[:, None] != side] /= 30
    moves += np.diag(1 - moves.sum(1))
    frequencies, copies = (
        np.tile(root, (len(places), 1, 1)),
        int(rng.integers(300, 700) / dimensions**2),
    )
    for _ in range(200):
        mixed = 0.998 * np.tensordot(moves, frequencies, 1) + 0.002 * root
        frequencies = rng.multinomial(copies, mixed / mixed.sum(2, keepdims=True)) / copies
    kept = rng.permutation(len(places))[: rng.integers(20, 45)]
    if clumped:
        centres = places[np.linspace(0, len(places) - 1, rng.integers(3, 6)).astype(int)]
        kept = np.unique(np.argsort(cdist(centres, places), axis=1)[:, : 2 + 2 * dimensions])
    return frequencies[kept], 10.0 * places[kept], side[kept].astype(int)


def random_field(rng, root, clumped=False):
    places = rng.uniform(0, 100, (rng.choice([15, 30, 150]), 2)) * [1, rng.uniform(0.4, 1)]
    if clumped:
        places = places[np.arange(len(places)) % rng.integers(4, 7)] + rng.normal(
            0, 5, places.shape
        )
    kernel = np.exp(-((cdist(places, places) / rng.uniform(30, 120)) ** rng.uniform(1, 1.8)))
    noise = rng.normal(0, rng.uniform(0.5, 1.1), (len(places), *root.shape))
    weights = root * np.exp(
        np.tensordot(np.linalg.cholesky(kernel + 1e-9 * np.eye(len(places))), noise, 1)
    )
    return weights / weights.sum(2, keepdims=True), places, np.zeros(len(places), int)


def islands(rng, root):
    """Populations with no gradient: side by side, or far apart, and at one site each or several."""
    k = int(rng.integers(2, 7))
    centres, group = rng.uniform(0, 100, (k, 2)), np.arange(k).repeat(rng.choice([1, 3, 5, 30]))
    places = centres[group] + rng.normal(0, rng.choice([2, 6, 12]), (len(group), 2))
    sizes = 1 / (rng.uniform(0.04, 0.15) * rng.uniform(0.6, 1.5, (k, 1, 1))) - 1
    weights = rng.gamma(sizes * root) + 1e-9
    return (weights / weights.sum(2, keepdims=True))[group], places, group
