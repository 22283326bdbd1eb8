"""Counts drawn from Dirichlet proportions, with the proportions integrated out for updates.

Tables are (row, column). Each column of each group of rows has proportions
p ~ Dirichlet(concentration[column] * base[row]) and multinomial counts. For allele frequencies a
row is an allele, a group a locus and a column a cluster. For LOCPRIOR without admixture a row is a
cluster and a column a location.
"""

from typing import NamedTuple

import numpy as np

from popdask.lanes.arrays import Table
from popdask.lanes.dirichlet import dirichlet_step
from popdask.lanes.kernel import Kernel, Step
from popdask.lanes.maths import exp, log, log_rising, log_rising_ratio
from popdask.lanes.vector import doubles, floats, fma, maximum, minimum, sqrt, where
from popdask.models.runtime.chains import in_turn
from popdask.models.runtime.metropolis import accept, jump

_LEAST_PARAMETER = 1e-18  # a product of two must not underflow
_LEAST_BASE = 1e-30
_LONGEST_STEP = 20.0  # in log odds, so that a jump fits between 1 and the least base


class Multinomials(NamedTuple):
    offsets: np.ndarray
    """Group g has the rows `offsets[g]` up to `offsets[g + 1]`."""
    counts: Table
    base: Table
    concentration: Table
    power: Table
    """(2,): a power b, which multiplies every count, and an anchor a. The base itself is taken to
    have given a (1 - b) times the counts."""


def draw_step(rng: Table, model: Multinomials, out: Table, logs: Table = None) -> Step:
    """A step that draws the proportions from Dirichlet(concentration * base + power * counts)."""
    return in_turn(_add_counts.bind(model, out), dirichlet_step(rng, out, model.offsets, logs))


@Kernel
def _add_counts(model: Multinomials, out: Table) -> None:
    power = model.power[0]
    for row in range(model.offsets[0], model.offsets[-1]):
        base = model.base[row]
        for c in range(out.shape[1]):
            out[row, c] = fma(model.counts[row, c], power, model.concentration[c] * base)


@Kernel
def compare_concentrations(model: Multinomials, proposal: Table, out: Table) -> None:
    """Write each column's Dirichlet-multinomial log ratio of `proposal` to the present value."""
    offsets, counts, bases, concentration, power = model
    for c in range(len(out)):
        out[c] = 0.0
    for group in range(len(offsets) - 1):
        first, last = offsets[group], offsets[group + 1]
        if last - first < 2:
            continue
        for c in range(len(out)):
            new, old = proposal[c], concentration[c]
            ratio, size, mass = floats(0.0), floats(0.0), floats(0.0)
            for row in range(first, last + 1):
                # The group's total is one more term, of opposite sign.
                if row < last:
                    base, n, sign = bases[row], counts[row, c] * power[0], 1.0
                    size, mass = size + n, mass + base
                else:
                    base, n, sign = mass, size, -1.0
                after = maximum(new * base, _LEAST_PARAMETER)
                ratio += log_rising_ratio(after, maximum(old * base, _LEAST_PARAMETER), n) * sign
            out[c] += ratio


@Kernel
def update_base(rng: Table, model: Multinomials, prior: Table, weights: Table, turn: int) -> None:
    """Metropolis steps on each group's base, a priori Dirichlet(prior[0]).

    Rows are paired, differently each `turn`, and a pair's split takes a step in log odds.
    The step is sized from the counts, which this update does not change.
    `weights` is scratch, one for each column.
    """
    offsets, counts, base, concentration, powers = model
    power, anchor = powers[0], (1.0 - powers[0]) * powers[1]
    for group in range(len(offsets) - 1):
        first, size = offsets[group], offsets[group + 1] - offsets[group]
        if size < 2:
            continue
        for c in range(len(weights)):
            total = floats(0.0)
            for row in range(first, first + size):
                total += counts[row, c]
            weights[c] = concentration[c] / fma(total, power, concentration[c])
        for a in range(first, first + size):
            b = first + (turn - (a - first) + size) % size if size > 2 else first + 1
            if b <= a:
                continue
            lead_a, lead_b = prior[0], prior[0]
            known_a, known_b = floats(0.0), floats(0.0)
            for c in range(len(weights)):
                m, n = counts[a, c] * power, counts[b, c] * power
                lead_a, lead_b = (
                    fma(counts[a, c], anchor, lead_a),
                    fma(counts[b, c], anchor, lead_b),
                )
                known_a += maximum(minimum(m, 1.0), m * weights[c])
                known_b += maximum(minimum(n, 1.0), n * weights[c])
            u, v = 1.0 / (lead_a + known_a), 1.0 / (lead_b + known_b)
            old_a, old_b = base[a], base[b]
            step = minimum(2.2 * sqrt(fma(u, u, u) + fma(v, v, v)), _LONGEST_STEP)
            moved = old_a * exp(jump(rng) * step)
            scale = (old_a + old_b) / (moved + old_b)
            new_a, new_b = moved * scale, old_b * scale
            ratio = lead_a * log(new_a / old_a) + lead_b * log(scale)
            for row, new, old in ((a, new_a, old_a), (b, new_b, old_b)):
                for c in range(len(weights)):
                    after = maximum(concentration[c] * new, _LEAST_PARAMETER)
                    before = maximum(concentration[c] * old, _LEAST_PARAMETER)
                    ratio += log_rising_ratio(after, before, counts[row, c] * power)
            accepted = accept(rng, ratio) & (minimum(new_a, new_b) > _LEAST_BASE)
            base[a], base[b] = where(accepted, new_a, old_a), where(accepted, new_b, old_b)
        # Rounding would otherwise let the sum wander from 1 over millions of sweeps.
        total = floats(0.0)
        for row in range(first, first + size):
            total += base[row]
        for row in range(first, first + size):
            base[row] /= total


@Kernel
def compare_powers(model: Multinomials, others: Table, out: Table) -> None:
    """Write the log ratio of the counts' probability at each power in `others` to the present."""
    offsets, counts, bases, concentration, powers = model
    for side in range(len(others)):
        low, high = minimum(others[side], powers[0]), maximum(others[side], powers[0])
        gain = doubles(0.0)
        for group in range(len(offsets) - 1):
            for c in range(len(concentration)):
                ratio, size, mass = floats(0.0), floats(0.0), floats(0.0)
                for row in range(offsets[group], offsets[group + 1]):
                    n, base = counts[row, c], bases[row]
                    shape = maximum(fma(n, low, concentration[c] * base), _LEAST_PARAMETER)
                    ratio += log_rising(shape, n * (high - low))
                    ratio -= n * (high - low) * powers[1] * log(base)
                    size, mass = size + n, mass + base
                shape = maximum(fma(size, low, concentration[c] * mass), _LEAST_PARAMETER)
                gain += ratio - log_rising(shape, size * (high - low))
        out[side] = where(others[side] > powers[0], gain, -gain)
