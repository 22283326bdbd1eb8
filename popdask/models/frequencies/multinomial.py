"""Counts drawn from Dirichlet proportions, with the proportions integrated out for updates.

Tables are (row, column). Each column of each group of rows has proportions
p ~ Dirichlet(concentration[column] * base[row]) and multinomial counts. For allele frequencies a
row is an allele, a group a locus and a column a cluster. For LOCPRIOR without admixture a row is a
cluster and a column a location.

There may be several bases, the nodes of a tree. Node 0 is its root, each other node is
Dirichlet(its concentration * its parent), and each column has a node as its base.
"""

from typing import NamedTuple

import numpy as np

from popdask.lanes.arrays import Table, Vector, table
from popdask.lanes.dirichlet import dirichlet_step
from popdask.lanes.kernel import Kernel, Step, inline
from popdask.lanes.maths import exp, log, log_gamma_ratio, log_rising, log_rising_ratio
from popdask.lanes.vector import doubles, floats, fma, ints, maximum, minimum, sqrt, where
from popdask.models.runtime.chains import in_turn
from popdask.models.runtime.metropolis import accept, jump

_LEAST_PARAMETER = 1e-18  # a product of two must not underflow
_LEAST_BASE = 1e-30
_LONGEST_STEP = 20.0  # in log odds, so that a jump fits between 1 and the least base


class Tree(NamedTuple):
    """Each lane has its own. Nodes are numbered by floats."""

    used: np.ndarray
    """(1,): how many nodes the largest of the lanes' trees has."""
    bases: Table
    """(column,): each column's node."""
    parents: Table
    """(node,): -1 for the root, and for a node that the lane does not use."""
    depths: Table
    """(node,): 0 for the root, and -1 for a node that the lane does not use."""
    concentration: Table
    """(node,)"""


class Multinomials(NamedTuple):
    offsets: np.ndarray
    """Group g has the rows `offsets[g]` up to `offsets[g + 1]`."""
    counts: Table
    base: Table
    """(node, row)"""
    concentration: Table
    power: Table
    """(2,): a power b, which multiplies every count, and an anchor a. The base itself is taken to
    have given a (1 - b) times the counts."""
    tree: Tree


def star(
    offsets: np.ndarray, counts: Table, base: Table, concentration: Table, power: Table
) -> Multinomials:
    """With one base for all columns."""
    tree = Tree(np.ones(1, np.int64), table(counts.shape[1]), table(1), table(1), table(1))
    return Multinomials(offsets, counts, base, concentration, power, tree)


@inline
def _base_at(model: Multinomials, node: Vector, row: int) -> Vector:
    value = model.base[0, row]
    for j in range(1, model.tree.used[0]):
        value = where(node == j, model.base[j, row], value)
    return value


def draw_step(rng: Table, model: Multinomials, out: Table, logs: Table = None) -> Step:
    """A step that draws the proportions from Dirichlet(concentration * base + power * counts)."""
    return in_turn(_add_counts.bind(model, out), dirichlet_step(rng, out, model.offsets, logs))


@Kernel
def _add_counts(model: Multinomials, out: Table) -> None:
    power = model.power[0]
    for row in range(model.offsets[0], model.offsets[-1]):
        for c in range(out.shape[1]):
            base = _base_at(model, model.tree.bases[c], row)
            out[row, c] = fma(model.counts[row, c], power, model.concentration[c] * base)


@Kernel
def compare_concentrations(model: Multinomials, proposal: Table, out: Table) -> None:
    """Write each column's Dirichlet-multinomial log ratio of `proposal` to the present value."""
    offsets, counts, _, concentration, power, tree = model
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
                    base, n, sign = (
                        _base_at(model, tree.bases[c], row),
                        counts[row, c] * power[0],
                        1.0,
                    )
                    size, mass = size + n, mass + base
                else:
                    base, n, sign = mass, size, -1.0
                after = maximum(new * base, _LEAST_PARAMETER)
                ratio += log_rising_ratio(after, maximum(old * base, _LEAST_PARAMETER), n) * sign
            out[c] += ratio


@Kernel
def compare_node_concentrations(model: Multinomials, proposal: Table, out: Table) -> None:
    """Write each node's Dirichlet log ratio of `proposal` to its present concentration."""
    offsets, tree = model.offsets, model.tree
    for j in range(len(out)):
        new, old, total = proposal[j], tree.concentration[j], doubles(0.0)
        whole = log_gamma_ratio(new, old)
        for group in range(len(offsets) - 1 if 0 < j < tree.used[0] else 0):
            if offsets[group + 1] - offsets[group] > 1:
                total += whole
                for row in range(offsets[group], offsets[group + 1]):
                    parent = _base_at(model, tree.parents[j], row)
                    total += _log_density_ratio(new * parent, old * parent, model.base[j, row])
        out[j] = where(tree.depths[j] > 0.0, total, 0.0)


@inline
def _log_density_ratio(new: Vector, old: Vector, value: Vector) -> Vector:
    """One component's share of a Dirichlet's log density at the parameter `new`, less at `old`."""
    new, old = maximum(new, _LEAST_PARAMETER), maximum(old, _LEAST_PARAMETER)
    return (new - old) * log(value) - log_gamma_ratio(new, old)


def start_step(rng: Table, model: Multinomials, prior: Table) -> Step:
    """A step that draws the bases from a rough posterior, as a place to start."""
    weigh = _weigh_counts.bind(model, prior)
    draws = [dirichlet_step(rng, base[:, None], model.offsets) for base in model.base]
    inherit = _inherit.bind(model, int)

    def start() -> None:
        weigh()
        for node in range(model.tree.used[0]):
            inherit(node)
            draws[node]()

    return start


@Kernel
def _weigh_counts(model: Multinomials, prior: Table) -> None:
    """Set each base to the counts below it, each discounted for the drift in between."""
    offsets, counts, base, concentration, _, tree = model
    used, k = tree.used[0], counts.shape[1]
    for group in range(len(offsets) - 1):
        first, last = offsets[group], offsets[group + 1]
        for row in range(first, last):
            for j in range(used):
                base[j, row] = 0.0
            base[0, row] = prior[0]
        for child in range(k + used - 1):
            j = k + used - 1 - child  # the columns, then the nodes from the deepest up
            node = tree.bases[child] if child < k else tree.parents[j]
            size = concentration[child] if child < k else tree.concentration[j]
            total = size
            for row in range(first, last):
                total += counts[row, child] if child < k else base[j, row]
            for row in range(first, last):
                n = counts[row, child] if child < k else base[j, row]
                for above in range(used):
                    base[above, row] += where(
                        node == above, maximum(minimum(n, 1.0), n * size / total), 0.0
                    )


@Kernel
def _inherit(model: Multinomials, node: int) -> None:
    for row in range(model.offsets[0], model.offsets[-1] if node else 0):
        parent = _base_at(model, model.tree.parents[node], row)
        model.base[node, row] += model.tree.concentration[node] * parent


def base_step(rng: Table, model: Multinomials, prior: Table) -> Step:
    """`update_base`, which is then called with its turn."""
    scratch = table(model.counts.shape[1]), table(5, len(model.base))
    return update_base.bind(rng, model, prior, *scratch, int)


@inline
def _at(values: Table, node: Vector, used: int) -> Vector:
    value = values[0]
    for j in range(1, used):
        value = where(node == j, values[j], value)
    return value


@inline
def _add_at(totals: Table, node: Vector, used: int, value: Vector) -> None:
    for j in range(used):
        totals[j] += where(node == j, value, 0.0)


@inline
def _move_pair(
    rng: Table,
    model: Multinomials,
    prior: Table,
    weights: Table,
    scratch: Table,
    pair: tuple[int, int],
    odd: int,
) -> None:
    """One step on the split between two rows, in every node whose depth is `odd`, or else even."""
    _, counts, base, concentration, powers, tree = model
    used, power, ratio = tree.used[0], powers[0], scratch[4]
    # For each row of the pair: the prior's parameter, and about how many counts bear on it.
    for side in range(2):
        row, lead, known = pair[side], scratch[side], scratch[2 + side]
        lead[0], known[0] = prior[0], 0.0
        for j in range(1, used):
            lead[j], known[j] = tree.concentration[j] * _base_at(model, tree.parents[j], row), 0.0
        for j in range(1, used):
            _add_at(
                known, tree.parents[j], used, maximum(tree.concentration[j] * base[j, row], 1.0)
            )
        for c in range(len(weights)):
            n = counts[row, c] * power
            lead[0] = fma(counts[row, c], (1.0 - power) * powers[1], lead[0])
            _add_at(known, tree.bases[c], used, maximum(minimum(n, 1.0), n * weights[c]))
    new_a, new_b = scratch[2], scratch[3]
    for j in range(used):
        u, v = 1.0 / (scratch[0, j] + scratch[2, j]), 1.0 / (scratch[1, j] + scratch[3, j])
        step = minimum(2.2 * sqrt(fma(u, u, u) + fma(v, v, v)), _LONGEST_STEP) * jump(rng)
        moving = (ints(tree.depths[j]) & 1 == odd) & (tree.depths[j] >= 0.0)
        old_a, old_b = base[j, pair[0]], base[j, pair[1]]
        moved = old_a * exp(where(moving, step, 0.0))
        scale = (old_a + old_b) / (moved + old_b)
        new_a[j], new_b[j] = moved * scale, old_b * scale
        lead_b = scratch[1, j]
        ratio[j] = scratch[0, j] * log(new_a[j] / old_a) + lead_b * log(scale)
    for side in range(2):
        row, new = pair[side], scratch[2 + side]
        for c in range(len(weights)):
            node = tree.bases[c]
            after = maximum(concentration[c] * _at(new, node, used), _LEAST_PARAMETER)
            before = maximum(concentration[c] * _base_at(model, node, row), _LEAST_PARAMETER)
            _add_at(ratio, node, used, log_rising_ratio(after, before, counts[row, c] * power))
        for j in range(1, used):
            node, size = tree.parents[j], tree.concentration[j]
            after, before = size * _at(new, node, used), size * _base_at(model, node, row)
            _add_at(ratio, node, used, _log_density_ratio(after, before, base[j, row]))
    for j in range(used):
        accepted = accept(rng, ratio[j]) & (minimum(new_a[j], new_b[j]) > _LEAST_BASE)
        base[j, pair[0]] = where(accepted, new_a[j], base[j, pair[0]])
        base[j, pair[1]] = where(accepted, new_b[j], base[j, pair[1]])


@Kernel
def update_base(
    rng: Table, model: Multinomials, prior: Table, weights: Table, scratch: Table, turn: int
) -> None:
    """Metropolis steps on each group's bases, of which the root is a priori Dirichlet(prior[0]).

    Rows are paired, differently each `turn`, and a pair's split takes a step in log odds. Nodes of
    even depth are independent given those of odd depth, so the two kinds move in turn. A step is
    sized from the counts and from nodes of the other kind, which it does not change.
    """
    offsets, counts, base, concentration, powers, tree = model
    for group in range(len(offsets) - 1):
        first, size = offsets[group], offsets[group + 1] - offsets[group]
        if size < 2:
            continue
        for c in range(len(weights)):
            total = floats(0.0)
            for row in range(first, first + size):
                total += counts[row, c]
            weights[c] = concentration[c] / fma(total, powers[0], concentration[c])
        for a in range(first, first + size):
            b = first + (turn - (a - first) + size) % size if size > 2 else first + 1
            for odd in range(min(tree.used[0], 2) if b > a else 0):
                _move_pair(rng, model, prior, weights, scratch, (a, b), odd)
        # Rounding would otherwise let the sum wander from 1 over millions of sweeps.
        for j in range(tree.used[0]):
            total = floats(0.0)
            for row in range(first, first + size):
                total += base[j, row]
            for row in range(first, first + size):
                base[j, row] /= total


@Kernel
def compare_powers(model: Multinomials, others: Table, out: Table) -> None:
    """Write the log ratio of the counts' probability at each power in `others` to the present."""
    offsets, counts, bases, concentration, powers, _ = model
    for side in range(len(others)):
        low, high = minimum(others[side], powers[0]), maximum(others[side], powers[0])
        gain = doubles(0.0)
        for group in range(len(offsets) - 1):
            for c in range(len(concentration)):
                ratio, size, mass = floats(0.0), floats(0.0), floats(0.0)
                for row in range(offsets[group], offsets[group + 1]):
                    n, base = counts[row, c], bases[0, row]
                    shape = maximum(fma(n, low, concentration[c] * base), _LEAST_PARAMETER)
                    ratio += log_rising(shape, n * (high - low))
                    ratio -= n * (high - low) * powers[1] * log(base)
                    size, mass = size + n, mass + base
                shape = maximum(fma(size, low, concentration[c] * mass), _LEAST_PARAMETER)
                gain += ratio - log_rising(shape, size * (high - low))
        out[side] = where(others[side] > powers[0], gain, -gain)
