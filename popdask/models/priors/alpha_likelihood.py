"""The likelihood of alpha, with q integrated out, for groups of individuals that share it."""

from typing import NamedTuple

import numpy as np

from popdask.lanes.arrays import WIDTH, Table, Vector, table
from popdask.lanes.indexing import one_lane, registers
from popdask.lanes.kernel import inline
from popdask.lanes.maths import exp, log, log_near_one, log_rising_ratio_after_one
from popdask.lanes.vector import doubles, floats, fma, ints, maximum, minimum
from popdask.models.cost import RATIO_CYCLES

_LOG_CYCLES, _TALLY_CYCLES, _MOVE_CYCLES = 35, 30, 500


class Groups(NamedTuple):
    counts: Table
    """(individual, cluster): copies from each cluster."""
    starts: np.ndarray
    members: np.ndarray
    kind_starts: np.ndarray
    kinds: np.ndarray
    """(kind, 2): one member for each distinct total count in a group, and how many have it."""
    above: Table
    """(group, cluster + 1, j): how many members have over j copies from each cluster, and in all.

    Unless loci are many, one logarithm for each j is far cheaper than a ratio of gamma functions
    for each member. Otherwise there is only j = 0.
    """


def make_groups(
    counts: Table, group: np.ndarray, totals: np.ndarray | None, most: int
) -> tuple[Groups, float]:
    """The groups, and what updating every alpha once costs, in terms of a ratio.

    `totals` are the individuals' sums of counts, if those are fixed. None is above `most`.
    """
    size, k = counts.shape[:2]
    keys = np.stack([group, np.arange(size) if totals is None else totals], axis=1)
    kinds, first, repeats = np.unique(keys, axis=0, return_index=True, return_counts=True)
    members, ends = np.argsort(group, kind="stable"), np.arange(group.max() + 2)
    tallied = (size * _TALLY_CYCLES + most * 2 * (len(ends) - 1) * _LOG_CYCLES) / RATIO_CYCLES
    direct = size + len(kinds)
    groups = Groups(
        counts,
        np.searchsorted(group[members], ends),
        members,
        np.searchsorted(kinds[:, 0], ends),
        np.stack([first, repeats], axis=1),
        table(len(ends) - 1, k + 1, most + 1 if tallied < direct else 1),
    )
    return groups, k * (min(tallied, direct) + (len(ends) - 1) * _MOVE_CYCLES / RATIO_CYCLES)


@inline
def _add_to_histogram(histogram: Table, count: Vector) -> None:
    places = registers(1, ints(0))
    places[0] = ints(minimum(maximum(count, 0.0), len(histogram) - 1)) * WIDTH
    for lane in range(WIDTH):
        one_lane(histogram)[one_lane(places)[lane] + lane] += np.float32(1)


@inline
def tally_groups(groups: Groups) -> None:
    """Bring `above` up to date with the counts."""
    counts, above = groups.counts, groups.above
    k = counts.shape[1]
    for group in range(len(above)):
        for c in range(k + 1):
            for j in range(above.shape[2]):
                above[group, c, j] = 0.0
        for member in range(groups.starts[group], groups.starts[group + 1]):
            own, total = counts[groups.members[member]], floats(0.0)
            for c in range(k + 1):
                count, row = own[c] if c < k else total, above[group, c]
                total += count
                if len(row) == 1:
                    row[0] += count > 0.0
                else:
                    _add_to_histogram(row, count)
        for c in range(k + 1 if above.shape[2] > 1 else 0):
            row, more = above[group, c], floats(0.0)
            for j in range(len(row) - 1, -1, -1):
                row[j], more = more, more + row[j]


@inline
def largest(values: Table) -> Vector:
    top = values[0]
    for c in range(1, len(values)):
        top = maximum(top, values[c])
    return top


@inline
def log_sum(logs: Table) -> Vector:
    top, total = largest(logs), floats(0.0)
    for c in range(len(logs)):
        total += exp(logs[c] - top)
    return top + log(total)


@inline
def compare(groups: Groups, group: int, new: Table, old: Table, first: int, last: int) -> Vector:
    """A group's log-likelihood ratio for log alphas that differ in clusters `first` up to `last`.

    Each count n adds log[alpha (alpha + 1) ... (alpha + n - 1)], and each total takes as much away.
    The first factor comes from the logarithms, so it is right however small alpha is.
    """
    counts, starts, members, kind_starts, kinds, above = groups
    ratio, k = doubles(0.0), len(old)
    for c in range(first, last + 1):
        whole = c == last
        log_new, log_old = (log_sum(new), log_sum(old)) if whole else (new[c], old[c])
        after, before, row = exp(log_new), exp(log_old), above[group, k if whole else c]
        part = row[0] * (log_new - log_old)
        for j in range(1, len(row)):
            scale = 1.0 / (before + j)
            part = fma(row[j], log_near_one((after + j) * scale, (after - before) * scale), part)
        sign = -1.0 if whole else 1.0
        ratio += part * sign
        ends = kind_starts if whole else starts
        for entry in range(ends[group], ends[group + 1] if len(row) == 1 else 0):
            n, weight = floats(-1.0), kinds[entry, 1] if whole else 1
            for column in range(0 if whole else c, k if whole else c + 1):
                n += counts[kinds[entry, 0] if whole else members[entry], column]
            ratio += log_rising_ratio_after_one(after, before, maximum(n, 0.0)) * (sign * weight)
    return ratio
