"""A reference prior that keeps a ladder's rungs in one arrangement of clusters.

If only the likelihood is tempered, clusters dissolve abruptly at some power, in a first-order
transition. No chain crosses that gap, and the evidence comes out wrong however long the run. So on
the rung with power b, each individual's ancestry comes from the model with probability b, and
otherwise from its own Dirichlet, fitted to the posterior during burn-in. Every rung's prior still
sums to 1, and the top rung is the model itself, so the reference affects only the precision.

The order of the reference's clusters is a random variable too. That is how the estimate counts all
K! labellings, whether or not chains could move between them.

F has a reference too. Tempered counts look less variable than real ones, so the middle rungs would
drive it to 0, where clusters do not differ. A pull towards its posterior value fades along the
ladder.
"""

import math

import numpy as np

from popdask.lanes.arrays import Table, Vector, table
from popdask.lanes.kernel import Kernel, Step, inline
from popdask.lanes.maths import exp, log, log1p, log_rising
from popdask.lanes.random import uniform
from popdask.lanes.vector import absolute, doubles, floats, maximum, where
from popdask.models.runtime.chains import Chains
from popdask.models.runtime.metropolis import Walk

_LEAST_PARAMETER = 1e-25
_LOOSENESS = (
    2.0  # the reference's variance over the posterior's: too wide is safe, too narrow is not
)
_CONCENTRATIONS = 1.0, 1e4
_LEAST_SHARE = 1e-3
_LEAST_LOG_DRIFT = math.log(1e-3)


class ReferencePrior:
    """Stands between a prior on ancestry and the individuals whose `counts` it explains.

    The model's prior learns from `model_counts`, which omit those who follow the reference, and
    individuals draw from `weights`.
    """

    def __init__(self, chains: Chains, counts: Table) -> None:
        self._chains, self._counts, shape = chains, counts, counts.shape[:-1]
        self._shapes = chains.keep("guide", *shape, fill=1)
        self._guided = chains.keep("guided", len(counts))
        self._moments = chains.keep("guide_moments", 3, *shape, dtype=np.float64)
        self._odds = table(len(counts))
        self._rng = chains.stream("guide")
        self.model_counts, self.weights = table(*shape), table(*shape)
        self.mask = _mask.bind(self._guided, counts, self.model_counts)
        self.choose = _choose.bind(self._rng, chains.power, self._odds, self._guided)

    def follow(self, weights: Table, group: np.ndarray) -> tuple[Table, np.ndarray]:
        """Given the model's Dirichlet parameters by group, those to use in their place."""
        self._model = weights, group
        self.blend = _blend.bind(self._guided, self._shapes, weights, group, self.weights)
        return self.weights, np.arange(len(group))

    def compare_step(self, others: Table, out: Table) -> Step:
        """A step that reorders the reference, then writes the log ratio of the prior at
        `others`."""
        inputs = self._rng, self._counts, *self._model, self._chains.power, others
        scratch = table(len(self._odds))
        return reorder_and_compare.bind(*inputs, self._shapes, self._odds, scratch, out, int)

    def observe(self, q: Table) -> None:
        for power, moment in enumerate(self._moments):
            moment += q**power

    def fit(self) -> None:
        """Match each individual's Dirichlet to the mean and variance of the q observed."""
        count, total, squares = np.asarray(self._moments)
        if count.any():
            mean = total / count
            variance = np.maximum((squares / count - mean**2).sum(axis=1), 1e-12)
            concentration = (mean * (1 - mean)).sum(axis=1) / (_LOOSENESS * variance) - 1
            shares = np.maximum(mean, _LEAST_SHARE)
            self._shapes[...] = shares * np.clip(concentration, *_CONCENTRATIONS)[:, None]


class DriftReference:
    """On the rung with power b, F's prior is times exp(-stiffness (1 - b)^2 (log F - centre)^2)."""

    def __init__(self, chains: Chains, walk: Walk, stiffness: float) -> None:
        self._chains, self._walk, self._stiffness = chains, walk, stiffness
        self._centre = chains.keep("drift_centre")
        values = walk.log_proposal, walk.log_value, chains.power, walk.ratios[-1]
        self.compare_proposal = _compare_drifts.bind(self._centre, stiffness, *values)

    def compare_step(self, others: Table, out: Table) -> Step:
        """A step that writes the log ratio of F's prior at the powers `others`."""
        values = self._walk.log_value, self._chains.power, others, out
        return _compare_drift_powers.bind(self._centre, self._stiffness, *values)

    def fit(self) -> None:
        """Centre the reference on the clusters that differ from the ancestor."""
        logs = np.maximum(np.asarray(self._walk.log_value, float), _LEAST_LOG_DRIFT)
        weights = (logs > _LEAST_LOG_DRIFT) + 1e-9
        self._centre[0] = (logs * weights).sum(axis=0) / weights.sum(axis=0)

    def lowest_log_mass(self) -> float:
        """The logarithm of what the lowest rung's prior on F integrates to."""
        from scipy.special import gammainc, logsumexp

        (shape, rate, *_), width = self._walk.prior, 2e-4
        x = -np.arange(width / 2, 20, width)
        prior = shape * (x + math.log(rate)) - rate * np.exp(x) - math.lgamma(shape)
        mass = logsumexp(prior - self._stiffness * (x - float(self._centre[0, 0])) ** 2)
        return len(self._walk.log_value) * (mass + math.log(width / gammainc(shape, rate)))


@inline
def _pull(centre: Table, stiffness: float, x: Vector, power: Vector) -> Vector:
    distance = (x - centre[0]) * (1.0 - power)
    return distance * distance * -stiffness


@Kernel
def _compare_drifts(
    centre: Table, stiffness: float, new: Table, old: Table, power: Table, out: Table
) -> None:
    for c in range(len(new)):
        after = _pull(centre, stiffness, new[c], power[0])
        out[c] = after - _pull(centre, stiffness, old[c], power[0])


@Kernel
def _compare_drift_powers(
    centre: Table, stiffness: float, logs: Table, power: Table, others: Table, out: Table
) -> None:
    for side in range(len(others)):
        out[side] = 0.0
        for c in range(len(logs)):
            there = _pull(centre, stiffness, logs[c], others[side])
            out[side] += there - _pull(centre, stiffness, logs[c], power[0])


@Kernel
def _mask(guided: Table, counts: Table, out: Table) -> None:
    for i in range(len(out)):
        for c in range(out.shape[1]):
            out[i, c] = where(guided[i] > 0.0, 0.0, counts[i, c])


@Kernel
def _blend(guided: Table, shapes: Table, weights: Table, group: np.ndarray, out: Table) -> None:
    for i in range(len(out)):
        for c in range(out.shape[1]):
            out[i, c] = where(guided[i] > 0.0, shapes[i, c], weights[group[i], c])


@Kernel
def _choose(rng: Table, power: Table, odds: Table, guided: Table) -> None:
    """Draw who follows the reference, given the log `odds` of their counts under it and the
    model."""
    for i in range(len(guided)):
        weight = (1.0 - power[0]) * exp(odds[i])
        guided[i] = uniform(rng) * (weight + power[0]) > power[0]


@inline
def _log_multinomial(shapes: Table, counts: Table) -> Vector:
    value, mass, size = floats(0.0), floats(0.0), floats(0.0)
    for c in range(len(counts)):
        value += log_rising(maximum(shapes[c], _LEAST_PARAMETER), counts[c])
        mass, size = mass + shapes[c], size + counts[c]
    return value - log_rising(mass, size)


@inline
def _log_mixture(power: Vector, odds: Table) -> Vector:
    """The log prior of everyone's counts on a rung, over that under the model alone."""
    total = doubles(0.0)
    guide, model = (
        where(power < 1.0, log(1.0 - power), -1e30),
        where(power > 0.0, log(power), -1e30),
    )
    for i in range(len(odds)):
        guided = odds[i] + guide
        total += maximum(guided, model) + log1p(exp(-absolute(guided - model)))
    return total


@Kernel
def reorder_and_compare(
    rng: Table,
    counts: Table,
    weights: Table,
    group: np.ndarray,
    power: Table,
    others: Table,
    shapes: Table,
    odds: Table,
    proposed: Table,
    out: Table,
    turn: int,
) -> None:
    """Draw whether to swap pairs of the reference's clusters, with q and who follows it summed
    out."""
    k = counts.shape[1]
    for i in range(len(odds)):
        odds[i] = _log_multinomial(shapes[i], counts[i]) - _log_multinomial(
            weights[group[i]], counts[i]
        )
    now = _log_mixture(power[0], odds)
    for a in range(k if k > 2 else 1):
        b = (a + 1 + turn % (k - 1)) % k
        for i in range(len(odds)):
            proposed[i] = odds[i]
            for shape, old, new in ((shapes[i, a], a, b), (shapes[i, b], b, a)):
                proposed[i] += log_rising(shape, counts[i, new]) - log_rising(shape, counts[i, old])
        then = _log_mixture(power[0], proposed)
        swap = uniform(rng) * (exp(floats(then - now)) + 1.0) > 1.0
        now = where(swap, then, now)
        for i in range(len(odds)):
            first, second = shapes[i, a], shapes[i, b]
            shapes[i, a], shapes[i, b] = where(swap, second, first), where(swap, first, second)
            odds[i] = where(swap, proposed[i], odds[i])
    for side in range(len(others)):
        out[side] = _log_mixture(others[side], odds) - now
