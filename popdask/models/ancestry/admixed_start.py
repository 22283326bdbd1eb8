"""A start for admixture with many loci, close enough to the posterior that burn-in is short.

Sweeps over the genotypes are slow to find how far the clusters lie beyond the individuals, and how
small alpha is. So these are first found in a model of each individual's position among the
principal components: normal about its mixture of the clusters' positions. A sweep of that model
costs as much as a few loci do.
"""

import numpy as np

from popdask.lanes.arrays import Table, table
from popdask.lanes.kernel import Kernel
from popdask.lanes.random import stream, uniform
from popdask.lanes.vector import floats, fma, ints, maximum
from popdask.models.ancestry.q_quadratic import Quadratic, QuadraticMove
from popdask.models.priors.alpha import AlphaPrior
from popdask.models.runtime.chains import Chains

_SWEEPS, _PRIOR_ALONE = (140, 600), 20
_RIDGE = 0.05
"""Of the weight on a cluster's own frequencies, so that an empty cluster's stay defined."""


def settle(
    chains: Chains,
    positions: np.ndarray,
    move: QuadraticMove,
    prior: AlphaPrior,
    q: Table,
    counts: Table,
    copies: np.ndarray,
) -> None:
    """Run q and its prior on `positions`, which are (individual, axis, lane) with unit noise."""
    points, k = table(*positions.shape[:2]), chains.k
    points[...] = positions
    precision = (copies / copies.mean()).astype(np.float32)
    fit = _fit_corners.bind(points, precision, q, table(k, k), table(2, k, k), move.fitted)
    count = _round_counts.bind(
        stream(chains.seed("settling")), q, copies.astype(np.float32), counts
    )
    for sweep in range(int(np.clip(copies.mean() / 60, *_SWEEPS))):
        # The prior first learns the groups' sizes. Equal ones would tear a large group apart.
        if sweep >= _PRIOR_ALONE:
            fit()
            move.wander()
        count()
        with chains.rehearsing(sweep):
            prior.update()
        prior.exponentiate()
    move.fitted.curvature[...] = 0


def unmix(counts: Table, q: Table, offsets: np.ndarray) -> None:
    """Turn counts that were shared out by q into those that least-squares frequencies imply."""
    shares = np.asarray(q, float).T
    overlap = shares @ shares.swapaxes(1, 2)
    sizes, k = overlap.sum(2, keepdims=True) + 1e-6, q.shape[1]
    inverse = np.linalg.inv((overlap / sizes + _RIDGE * np.eye(k)) / (1 + _RIDGE))
    weights = table(k, k)
    weights[...] = inverse.transpose(1, 2, 0).round(3)
    _unmix(offsets, weights, table(3, k), counts)


@Kernel
def _unmix(offsets: np.ndarray, weights: Table, scratch: Table, counts: Table) -> None:
    k, totals, mixed = len(weights), scratch[0], scratch[1]
    for locus in range(len(offsets) - 1):
        for c in range(k):
            totals[c] = 1e-6
            for row in range(offsets[locus], offsets[locus + 1]):
                totals[c] += counts[row, c]
        for row in range(offsets[locus], offsets[locus + 1]):
            for c in range(k):
                mixed[c] = counts[row, c] / totals[c]
            for c in range(k):
                frequency = floats(0.0)
                for d in range(k):
                    frequency = fma(weights[c, d], mixed[d], frequency)
                counts[row, c] = maximum(frequency, mixed[c] * 0.05) * totals[c]


@Kernel
def _fit_corners(
    points: Table, precision: np.ndarray, q: Table, corners: Table, sums: Table, out: Quadratic
) -> None:
    """Regress the points on q for the clusters' positions, and write each one's log-likelihood."""
    k, axes, overlap, pull = q.shape[1], points.shape[1], sums[0], sums[1]
    for c in range(k):
        for d in range(k):
            overlap[c, d], pull[c, d] = 1e-3 * (c == d), 0.0
    for i in range(len(q)):
        for c in range(k):
            # Products of two floored shares would be denormal.
            weight = maximum(q[i, c], 1e-9) * precision[i]
            for d in range(k):
                overlap[c, d] = fma(weight, q[i, d], overlap[c, d])
            for a in range(axes):
                pull[c, a] = fma(weight, points[i, a], pull[c, a])
    for _ in range(8):
        for c in range(k):
            for a in range(axes):
                left = pull[c, a]
                for d in range(k):
                    left -= overlap[c, d] * corners[d, a]
                corners[c, a] += left / overlap[c, c]
    for c in range(k):
        for d in range(k):
            overlap[c, d] = 0.0
            for a in range(axes):
                overlap[c, d] = fma(corners[c, a], corners[d, a], overlap[c, d])
    for i in range(len(q)):
        for c in range(k):
            slope = floats(0.0)
            for a in range(axes):
                slope = fma(corners[c, a], points[i, a], slope)
            for d in range(k):
                slope -= overlap[c, d] * q[i, d]
                out.curvature[i, c, d] = overlap[c, d] * precision[i]
            out.centre[i, c], out.slope[i, c] = q[i, c], slope * precision[i]


@Kernel
def _round_counts(rng: Table, q: Table, copies: np.ndarray, out: Table) -> None:
    for i in range(len(q)):
        for c in range(q.shape[1]):
            out[i, c] = floats(ints(fma(q[i, c], copies[i], uniform(rng) * 0.999)))
