"""A Metropolis move on q for many loci, where an individual's log-likelihood is nearly quadratic.

The quadratic is taken about a fixed centre, so it does not depend on q. Many cheap steps that are
reversible under the prior times the quadratic give a proposal almost independent of q. The true
likelihood then accepts or rejects it, which makes the move exact (Liu's surrogate transitions).
"""

import math
from typing import NamedTuple

import numpy as np

from popdask.lanes.arrays import Table, Vector, table
from popdask.lanes.dirichlet import FLOOR, LEAST_SHAPE
from popdask.lanes.kernel import Kernel, Step, inline
from popdask.lanes.maths import exp, log, pick
from popdask.lanes.random import categorical, log_uniform, normal, uniform
from popdask.lanes.vector import floats, fma, lanes_set, maximum, minimum, sqrt, where
from popdask.models.ancestry.q_metropolis import accept_proposals
from popdask.models.likelihoods.base import Derivatives
from popdask.models.priors.alpha import AlphaPrior
from popdask.models.runtime.chains import Chains
from popdask.models.runtime.metropolis import accept

_FORGETTING = 0.35
_NEAR_ZERO = 2.5  # in standard deviations: how far from 0 the prior's own proposals reach


class Quadratic(NamedTuple):
    """slope . (q - centre) - (q - centre)' curvature (q - centre) / 2, for each individual."""

    centre: Table
    slope: Table
    curvature: Table


class QuadraticMove:
    """Centres and curvatures follow the chain during burn-in, and are then fixed."""

    def __init__(self, chains: Chains, q: Table, proposal: Table, ratios: Table) -> None:
        self._chains, self._q, self._proposal, self._ratios = chains, q, proposal, ratios
        size, k = q.shape[:2]
        self.fitted = Quadratic(
            chains.keep("q_centre", size, k, fill=1 / k),
            table(size, k),
            chains.keep("q_curvature", size, k, k),
        )
        self.latest = self.fitted._replace(curvature=table(size, k, k))

    def bind(self, prior: AlphaPrior, derivatives: Derivatives, compare: Step, copies: int) -> None:
        self._derivatives, self._compare = derivatives, compare
        rng, k, q = self._chains.stream("quadratic"), self._chains.k, self._q
        self._blur, self._passes = (
            min(2 / math.sqrt(copies), 0.5),
            int(np.clip(copies // 500, 3, 8)),
        )
        self.every = 1 if copies >= 4_000 else 2
        gains, scratch = table(len(q)), table(3, k)
        self._explore = explore.bind(
            rng, self.fitted, prior.alpha, prior.group, q, scratch, self._proposal, gains, int
        )
        self._gains = gains
        self._decide = accept_proposals.bind(
            rng, self._ratios, self._proposal, q, table(len(q)), 0.0, 0.0
        )

    def wander(self) -> None:
        """Move q under the quadratic alone. Only a start may do this."""
        self._explore(1)
        self._q[...] = self._proposal

    def __call__(self) -> None:
        centre, _, curvature = self.fitted
        if (fresh := not curvature.any()) or self._chains.kept < 0:
            weight = 1.0 if fresh else _FORGETTING
            # Kept off the edges, where a rare allele would make the derivatives huge.
            centre += weight * (self._q + self._blur * (1 / self._chains.k - self._q) - centre)
            self._derivatives.curvature(self._chains.sweep)
            curvature += weight * (self.latest.curvature - curvature)
        self._derivatives.slope()
        self._explore(self._passes)
        self._compare()
        self._ratios -= self._gains
        self._decide()


@inline
def _log_weight(
    split: tuple[Vector, Vector],
    shapes: tuple[Vector, Vector],
    heights: tuple[Vector, Vector],
    normal_: tuple[Vector, Vector, Vector],
    reach: Vector,
) -> Vector:
    """log(proposal density / target density) at a split of ancestry, up to a constant.

    Each power law cancels its own side's prior, so a share that is at the floor does no harm.
    """
    z = (split[0] - normal_[0]) / normal_[1]
    own, other = (1.0 - shapes[0]) * log(split[0]), (1.0 - shapes[1]) * log(split[1])
    middle = own + other + normal_[2]
    low = where(split[0] <= reach, fma(z * 0.5, z, heights[0] + other), -1e30)
    high = where(split[1] <= reach, fma(z * 0.5, z, heights[1] + own), -1e30)
    top = maximum(middle, maximum(low, high))
    return top + log(exp(middle - top) + exp(low - top) + exp(high - top))


@Kernel
def explore(
    rng: Table,
    quadratic: Quadratic,
    alpha: Table,
    group: np.ndarray,
    q: Table,
    scratch: Table,
    out: Table,
    gains: Table,
    passes: int,
) -> None:
    """From q, take steps that are reversible under Dirichlet(alpha) times exp(quadratic).

    Writes where they end, and what the quadratic gained. Each step draws anew how ancestry is split
    between a cluster and a pivot, which is one that the centre favours. Half the proposals are
    normal, from the quadratic, and a quarter are the prior's power law near either end.
    """
    k, slope, cumulative, along = q.shape[1], scratch[0], scratch[1], scratch[2]
    for i in range(len(q)):
        centre, curvature, shapes, now = (
            quadratic.centre[i],
            quadratic.curvature[i],
            alpha[group[i]],
            out[i],
        )
        total, gain = floats(0.0), floats(0.0)
        for c in range(k):
            total = cumulative[c] = total + centre[c]
            now[c], slope[c] = maximum(q[i, c], FLOOR), quadratic.slope[i, c]
            for d in range(k):
                slope[c] -= curvature[c, d] * (q[i, d] - centre[d])
        for _ in range(passes):
            pivot, backwards = categorical(rng, cumulative, k), lanes_set(uniform(rng) > 0.5) & 1
            for c in range(k):
                along[c] = pick(curvature[c], pivot)
            shape, own = maximum(pick(shapes, pivot), LEAST_SHAPE), pick(along, pivot)
            for turn in range(k):
                c = k - 1 - turn if backwards else turn
                x, rest, both = now[c], pick(now, pivot), (maximum(shapes[c], LEAST_SHAPE), shape)
                rise, bend = slope[c] - pick(slope, pivot), own + curvature[c, c] - along[c] * 2.0
                # A flat direction still needs a proposal, so the normal is never wider than 1.
                width = maximum(bend, 1.0)
                mean, sd = x + (rise + (width - bend) * (0.5 - x)) / width, 1.0 / sqrt(width)
                reach, kind = minimum(sd * _NEAR_ZERO, x + rest), uniform(rng)
                log_reach, normal_ = log(reach), (mean, sd, -log(sd * math.sqrt(math.pi / 2)))
                heights = log(both[0]) - both[0] * log_reach, log(shape) - shape * log_reach
                power = where(kind > 0.75, shape, both[0])
                small = maximum(reach * exp(log_uniform(rng) / power), FLOOR)
                new = where(kind > 0.5, small, fma(normal(rng), sd, mean))
                left = (x + rest) - new
                new, left = where(kind > 0.75, left, new), where(kind > 0.75, new, left)
                allowed = (minimum(new, left) >= FLOOR) & ~(pivot == c)
                change, proposed = new - x, (maximum(new, FLOOR), maximum(left, FLOOR))
                ratio = _log_weight((x, rest), both, heights, normal_, reach)
                ratio -= _log_weight(proposed, both, heights, normal_, reach)
                ratio += (width - bend) * change * ((new + x) * 0.5 - 0.5)
                allowed &= accept(rng, ratio)
                change = where(allowed, change, 0.0)
                gain += change * (rise - change * bend * 0.5)
                now[c] = where(allowed, new, x)
                for d in range(k):
                    now[d] = where(allowed & (pivot == d), left, now[d])
                    slope[d] -= change * (curvature[c, d] - along[d])
        gains[i] = gain
