"""A Metropolis move on q, with the copies' clusters summed out.

Given Z, q moves as if every copy had told its cluster, so Gibbs steps crawl when a copy tells
little, as at SNPs, and when q is near 0. This move draws counts c ~ Multinomial(m, q) of m imagined
copies instead, and proposes q' ~ Dirichlet(alpha + c). That is reversible under the prior,
so only the likelihood decides. With m = 0 it is STRUCTURE's proposal from the prior.
"""

import math
from collections.abc import Callable

from popdask.lanes.arrays import Table, table
from popdask.lanes.kernel import Kernel, Step
from popdask.lanes.random import uniform
from popdask.lanes.vector import floats, ints, lanes_set, maximum, where
from popdask.models.runtime.chains import Chains, in_turn
from popdask.models.runtime.metropolis import accept, adapted

_MOST_IMAGINED = 1 / 8  # of an individual's copies; beyond that, Gibbs steps do as well
_SCALES = 1.0, 0.25, 1.0, 3.0  # taken in turn, since the best m depends on where q is

_PERIODS = (2_000, 4), (8_000, 2), (math.inf, 1)
"""Sweeps between moves, by an individual's copies. The more there are, the slower Gibbs steps
mix."""


class QMove:
    """Each individual's m adapts during burn-in, as a step size of 1 / sqrt(m).

    `draw_step` binds a Dirichlet draw given counts, and `compare` writes the proposal's `ratios`.
    """

    def __init__(
        self,
        chains: Chains,
        q: Table,
        proposal: Table,
        ratios: Table,
        copies: int,
        draw_step: Callable[[Table, Table], Step],
        compare: Step,
    ) -> None:
        self._chains, counts = chains, table(len(q), chains.k)
        least = max(copies * _MOST_IMAGINED, 2.0) ** -0.5
        rng, steps = chains.stream("founders"), chains.step_size("q", len(q), fill=2 * least)
        self._draw = draw_counts.bind(rng, q, steps, table(chains.k), counts, float)
        self._propose = in_turn(draw_step(counts, proposal), compare)
        self._decide = accept_proposals.bind(rng, ratios, proposal, q, steps, least, float)
        self.every = next(period for most, period in _PERIODS if copies < most)

    def __call__(self) -> None:
        self._draw(_SCALES[self._chains.sweep // self.every % len(_SCALES)])
        self._propose()
        self._decide(self._chains.adaptation)


@Kernel
def draw_counts(
    rng: Table, q: Table, steps: Table, cumulative: Table, out: Table, scale: float
) -> None:
    """Draw Multinomial(m, q_i), where m is scale / step^2 rounded up or down at random."""
    k = len(cumulative)
    for i in range(len(q)):
        total, size = floats(0.0), floats(ints(scale / (steps[i] * steps[i]) + uniform(rng)))
        for c in range(k):
            total = cumulative[c] = total + q[i, c]
            out[i, c] = 0.0
        drawn = 0
        while lanes_set(size > drawn):
            target, drawn = where(size > drawn, uniform(rng) * total, 0.0), drawn + 1
            for c in range(k - 1):
                out[i, c] += target > cumulative[c]
        # So far `out` counts the copies beyond each cluster.
        for c in range(k):
            size, out[i, c] = out[i, c], size - out[i, c]


@Kernel
def accept_proposals(
    rng: Table,
    ratios: Table,
    proposal: Table,
    q: Table,
    steps: Table,
    least: float,
    adaptation: float,
) -> None:
    """Move each q to its proposal with probability min(1, exp(ratio))."""
    for i in range(len(q)):
        accepted = accept(rng, ratios[i])
        if adaptation:
            steps[i] = maximum(adapted(steps[i], accepted, adaptation), least)
        for c in range(q.shape[1]):
            q[i, c] = where(accepted, proposal[i, c], q[i, c])
