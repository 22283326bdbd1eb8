"""Gamma and Dirichlet draws, many at a time.

Marsaglia and Tsang's method rejects a few percent of its proposals, so nearly half of all vectors
would have to wait for some lane. Instead one pass without branches proposes for every lane and
applies a cheap sufficient test. The few lanes left in doubt are gathered into full vectors, and
only those meet the exact test.
"""

from typing import NamedTuple

import numpy as np

from popdask.lanes.arrays import WIDTH, Constant, Table, Vector, flat, table
from popdask.lanes.indexing import one_lane
from popdask.lanes.kernel import Kernel, Step, inline
from popdask.lanes.maths import exp, log, log1p
from popdask.lanes.random import (
    fill_words,
    normal,
    to_log_uniform,
    to_normals,
    to_uniform,
    uniform,
)
from popdask.lanes.vector import (
    floats,
    fma,
    lanes_set,
    lowest_lane,
    maximum,
    minimum,
    polynomial,
    sqrt,
    where,
)

FLOOR = 2.0**-60
"""The least probability drawn. Raising smaller ones to it moves 1e-18 of the posterior's mass,
and keeps the product of two from being denormal."""
LEAST_SHAPE = 1e-28
_BATCH = 80  # vectors drawn at a time, so that the scratch stays in the first-level cache
# (t - t^2/2 + t^3/3 - log(1 + t)) / t^4
_REMAINDER = tuple((-1) ** j / (j + 4) for j in range(10))


class Scratch(NamedTuple):
    words: Table
    normals: Table
    gammas: Table
    log_factors: Table
    gathered: Table
    doubts: np.ndarray
    places: np.ndarray


def dirichlet_step(rng: Table, values: Table, offsets: np.ndarray, logs: Table = None) -> Step:
    """A step that replaces Dirichlet parameters by draws.

    `values` is (row, column). Each column of the rows `offsets[g]` up to `offsets[g + 1]` is one
    distribution. `logs`, if given, gets the draws' logarithms, with no floor.
    """
    width = values.shape[1]
    size = max(_BATCH, int(np.diff(offsets).max(initial=0)) * width) + 1
    scratch = Scratch(
        table(2 * size, dtype=np.int32),
        table(size),
        table(size),
        table(size),
        table(3),
        np.zeros((size, 2), np.int32),
        np.zeros(size * WIDTH, np.int32),
    )
    wanted = logs is not None
    return draw_dirichlets.bind(
        rng, flat(values), flat(logs if wanted else values), offsets, width, scratch, wanted
    )


@inline
def _propose(shape: Vector, x: Vector) -> tuple[Vector, Vector]:
    """The proposal d (1 + t)^3, and t. A shape below 1 is raised by 1."""
    d = shape + where(shape < 1.0, 2 / 3, -1 / 3)
    t = x / sqrt(d * 9.0)
    v = t + 1.0
    return d * v * (v * v), t


@inline
def _settle(rng: Table, shape: Vector, x: Vector, u: Vector) -> Vector:
    """Finish draws whose first proposal used the normal x and the uniform 1 - u."""
    draw = floats(0.0)
    while True:
        proposal, t = _propose(shape, x)
        square = t * t
        direct = (t * polynomial(t, (1.0, -1 / 2, 1 / 3)) - log1p(t)) / (square * square)
        remainder = where(square < 1 / 16, polynomial(t, _REMAINDER), direct)
        accepted = (t > -1.0) & (log1p(-u) < x * x * square * remainder * (-1 / 3))
        draw = where(accepted & (draw == 0.0), proposal, draw)
        if not lanes_set(draw == 0.0):
            return draw
        x, u = normal(rng), uniform(rng)


@inline
def _draw_gammas(rng: Table, shapes: Table, start: int, size: int, scratch: Scratch) -> bool:
    """Draw Gamma(shapes[start + j], rate 1) as `gammas[j] * exp(log_factors[j])`.

    The factors are written only if some shape is below 1, and that is what is returned.
    """
    words, normals, gammas, log_factors, gathered, doubts, places = scratch
    fill_words(rng, words, 2 * size + 1)
    for j in range(0, size, 2):
        normals[j], normals[j + 1] = to_normals(words[size + j], words[size + j + 1])

    # The log acceptance probability is at least -(x t)^2 / (12 min(1, 1 + t)).
    least, vectors = floats(1.0), 0
    for j in range(size):
        shape, x = shapes[start + j], normals[j]
        gammas[j], t = _propose(shape, x)
        least = minimum(least, shape)
        doubt = lanes_set(to_uniform(words[j]) * minimum(t + 1.0, 1.0) * 12.0 <= (x * t) * (x * t))
        doubts[vectors, 0], doubts[vectors, 1] = j * WIDTH, doubt
        vectors += doubt != 0

    count = 0
    while vectors:
        left = 0
        for j in range(vectors):
            base, doubt = doubts[j, 0], doubts[j, 1]
            places[count + j] = base + lowest_lane(doubt)
            doubt &= doubt - 1
            doubts[left, 0], doubts[left, 1] = base, doubt
            left += doubt != 0
        count, vectors = count + vectors, left

    taken = one_lane(gathered)
    for first in range(0, count, WIDTH):
        lanes = min(WIDTH, count - first)
        gathered[0], gathered[1], gathered[2] = 1.0, 0.0, 0.0
        words[size] = 2**30
        for lane in range(lanes):
            place = places[first + lane]
            taken[lane] = one_lane(shapes)[start * WIDTH + place]
            taken[WIDTH + lane] = one_lane(normals)[place]
            one_lane(words)[size * WIDTH + lane] = one_lane(words)[place]
        gathered[2] = _settle(rng, gathered[0], gathered[1], to_uniform(words[size]))
        for lane in range(lanes):
            one_lane(gammas)[places[first + lane]] = taken[2 * WIDTH + lane]

    if not lanes_set(least < 1.0):
        return False
    fill_words(rng, words, size)
    for j in range(size):
        shape = shapes[start + j]
        log_factor = to_log_uniform(words[j]) / maximum(shape, LEAST_SHAPE)
        log_factors[j] = where(shape < 1.0, log_factor, 0.0)
    return True


@Kernel
def draw_dirichlets(
    rng: Table,
    values: Table,
    logs: Table,
    offsets: np.ndarray,
    width: int,
    scratch: Scratch,
    with_logs: Constant,
) -> None:
    """Draw Dirichlet(values) in place, for each column of each group of rows.

    A gamma with shape a below 1 is Gamma(a + 1) U^(1/a). That factor stays in logs until the
    group's largest is taken out, so a group of tiny parameters still gives the right vertex.
    """
    gammas, log_factors = scratch.gammas, scratch.log_factors
    group, groups = 0, len(offsets) - 1
    while group < groups:
        start, end = offsets[group] * width, group + 1
        while end < groups and offsets[end + 1] * width - start <= _BATCH:
            end += 1
        size = offsets[end] * width - start
        small = _draw_gammas(rng, values, start, size, scratch)
        if small:
            for g in range(group, end):
                first, rows = offsets[g] * width - start, offsets[g + 1] - offsets[g]
                for column in range(first, first + width):
                    top = floats(-1e38)
                    for row in range(rows):
                        top = maximum(top, log_factors[column + row * width])
                    for row in range(rows):
                        log_factors[column + row * width] -= top
            for j in range(size):
                log_factor = maximum(log_factors[j], -45.0)
                log_factors[j] -= log_factor
                gammas[j] *= exp(log_factor)
        for g in range(group, end):
            first, rows = offsets[g] * width - start, offsets[g + 1] - offsets[g]
            for column in range(first, first + width):
                total = floats(0.0)
                for row in range(rows):
                    total += gammas[column + row * width]
                scale = 1.0 / total
                for row in range(rows):
                    gammas[column + row * width] *= scale
        for j in range(size):
            values[start + j] = maximum(gammas[j], FLOOR)
            if with_logs:
                logs[start + j] = fma(log_factors[j], 1.0 if small else 0.0, log(gammas[j]))
        group = end
