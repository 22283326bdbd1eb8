"""Metropolis steps: the test, the adaptation of step sizes, and a walk for positive parameters."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from popdask.lanes.arrays import Constant, Table, Vector, lanes_first, table
from popdask.lanes.kernel import Kernel, Step, inline
from popdask.lanes.maths import exp
from popdask.lanes.random import log_uniform, uniform
from popdask.lanes.vector import doubles, floats, fma, maximum, minimum, where
from popdask.models.runtime.chains import Chains

_TARGET_ACCEPTANCE = 0.35
_SHORTEST, _LONGEST = 0.5, 1.43
_LARGEST_STEP = 3.0
_LEAP_SHARE = 0.25
# At this concentration a cluster's frequencies equal the ancestor's to five digits.
LARGEST_CONCENTRATION = 1e10


class GammaPrior(NamedTuple):
    """Gamma(shape, rate), cut to an interval. Shape 1 and rate 0 make it uniform."""

    shape: float
    rate: float
    log_low: float
    log_high: float

    @classmethod
    def of(cls, shape: float, rate: float, high: float, low: float = 0) -> "GammaPrior":
        return cls(float(shape), float(rate), math.log(low) if low else -1e30, math.log(high))

    @classmethod
    def uniform(cls, high: float) -> "GammaPrior":
        # The mass cut off is 1e-12, and parameters stay far from float32's limits.
        return cls.of(1, 0, high, high * 1e-12)


@inline
def accept(rng: Table, log_ratio: Vector) -> Vector:
    """The lanes that accept. A ratio of NaN is rejected."""
    return log_uniform(rng) < log_ratio


@inline
def jump(rng: Table) -> Vector:
    """A step of either sign and of about unit length, uniform between `_SHORTEST` and `_LONGEST`.

    Unlike a normal step it wastes no proposals near 0, so a walk mixes faster. In a bounded range
    the caller must keep its scale below half the width, or a chain could have nowhere to go.
    """
    spread = fma(uniform(rng), 2.0, -1.0) * (_LONGEST - _SHORTEST)
    return spread + where(spread > 0.0, _SHORTEST, -_SHORTEST)


@inline
def adapted(step: Vector, accepted: Vector, adaptation: float) -> Vector:
    """A step size nudged towards the target acceptance rate; unchanged if `adaptation` is 0."""
    error = where(accepted, 1 - _TARGET_ACCEPTANCE, -_TARGET_ACCEPTANCE)
    return minimum(step * exp(error * adaptation), _LARGEST_STEP)


class _State(NamedTuple):
    log_value: Table
    log_proposal: Table
    step: Table
    leapt: Table
    value: Table
    proposal: Table


@inline
def _shown(log_value: Vector, drift: Constant) -> Vector:
    if drift:
        return minimum(maximum(exp(-log_value) - 1.0, 1e-7), LARGEST_CONCENTRATION)
    return exp(log_value)


@Kernel
def _show(log_value: Table, value: Table, drift: Constant) -> None:
    for c in range(len(value)):
        value[c] = _shown(log_value[c % len(log_value)], drift)


@Kernel
def _propose(rng: Table, state: _State, prior: GammaPrior, drift: Constant) -> None:
    """A step in the logarithm or, now and then, a leap to a draw with density x^(shape-1).

    A prior with a small shape spreads over hundreds of units of log x, which steps cannot cross.
    """
    leap_share = _LEAP_SHARE if 0 < prior.shape < 0.5 and prior.log_low < -20 else 0.0
    widest = (prior.log_high - prior.log_low) / 2
    for j in range(len(state.log_value)):
        old = state.log_value[j]
        state.leapt[j] = uniform(rng) < leap_share
        leap = prior.log_high + log_uniform(rng) / prior.shape
        new = where(state.leapt[j] > 0.0, leap, old + minimum(state.step[j], widest) * jump(rng))
        state.log_proposal[j] = new
    for c in range(len(state.value)):
        inside = minimum(state.log_proposal[c % len(state.log_value)], prior.log_high)
        state.proposal[c] = _shown(maximum(inside, prior.log_low), drift)


@Kernel
def _decide(rng: Table, state: _State, prior: GammaPrior, ratios: Table, adaptation: float) -> None:
    """Accept or reject, given the log-likelihood ratios of each job and column."""
    count = len(state.log_value)
    for j in range(count):
        old, new, leapt = state.log_value[j], state.log_proposal[j], state.leapt[j] > 0.0
        total = doubles(0.0)
        for job in range(len(ratios)):
            for c in range(j, len(state.value), count):
                total += ratios[job, c]
        ratio = where(leapt, 0.0, (new - old) * prior.shape) - (exp(new) - exp(old)) * prior.rate
        inside = (new > prior.log_low) & (new < prior.log_high)
        accepted = inside & accept(rng, ratio + floats(total))
        state.log_value[j] = where(accepted, new, old)
        state.step[j] = where(leapt, state.step[j], adapted(state.step[j], accepted, adaptation))
        for c in range(j, len(state.value), count):
            state.value[c] = where(accepted, state.proposal[c], state.value[c])


class Walk:
    """A positive parameter with a gamma or uniform prior, sampled on the log scale.

    It has a value for each of `columns`: its own, or one `shared` by all. Given the rest of the
    model the columns must be independent. The likelihood is left to jobs that compare `proposal`
    with `value` and write to their row of `ratios`. With `drift` the parameter is F, and those two
    tables hold the concentration (1 - F) / F.
    """

    def __init__(
        self,
        chains: Chains,
        name: str,
        prior: GammaPrior,
        start: float,
        columns: int = 1,
        *,
        shared: bool = True,
        jobs: int = 1,
        drift: bool = False,
    ) -> None:
        self._chains, self._shared, self.prior = chains, shared, prior
        count = 1 if shared else columns
        self.log_value = chains.keep(f"log_{name}", count, fill=math.log(start))
        self.value = chains.keep(name, columns, fill=1 / start - 1 if drift else start)
        self.proposal = table(columns)
        self.ratios = table(jobs, columns, dtype=np.float64)
        self.log_proposal = table(count)
        self._step = step = chains.step_size(name, count, fill=0.5)
        self._log_start = math.log(start)
        self._show = _show.bind(self.log_value, self.value, drift)
        state = _State(
            self.log_value, self.log_proposal, step, table(count), self.value, self.proposal
        )
        rng = chains.stream(name)
        self._propose = _propose.bind(rng, state, prior, drift)
        self._decide = _decide.bind(rng, state, prior, self.ratios, float)
        floored = prior._replace(log_low=max(math.log(start), prior.log_low))
        self._decide_above = _decide.bind(rng, state, floored, self.ratios, float)

    def update(self, jobs: Sequence[Step]) -> None:
        """One Metropolis step. While the chains are holding, it may not go below its start."""
        self._propose()
        self._chains.run(jobs)
        (self._decide_above if self._chains.holding else self._decide)(self._chains.adaptation)

    def place(self, values: np.ndarray, step: float) -> None:
        """Start again from these (column, lane) values, or the nearest that are allowed."""
        low = self._log_start if self._chains.holding else -math.inf
        logs = np.log(values.mean(0, keepdims=True) if self._shared else values).round(3)
        self.log_value[...] = logs.clip(
            max(low, self.prior.log_low) + 0.01, self.prior.log_high - 0.01
        )
        self._step[...] = step
        self._show()

    def draw(self) -> np.ndarray:
        values = np.exp(lanes_first(self.log_value, np.float64)).astype(np.float32)
        return values[:, 0] if self._shared else values
