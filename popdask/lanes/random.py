"""Random numbers: one xoshiro128+ stream in each lane.

A stream is a table of four words. Hot loops fill a buffer with `fill_words` and turn its words into
draws; elsewhere a draw steps the stream itself.
"""

import numpy as np

from popdask.lanes.arrays import WIDTH, Table, Vector, table
from popdask.lanes.kernel import inline
from popdask.lanes.maths import log, log_near_one, sin_cos_pi
from popdask.lanes.vector import floats, fma, from_bits, shift_right, sqrt, to_bits, where

_SIGN = -(2**31)


def stream(seed: np.random.SeedSequence) -> Table:
    """A new stream in each lane."""
    state = table(4, dtype=np.int32)
    state[...] = seed.generate_state(4 * WIDTH).view(np.int32).reshape(4, WIDTH)
    return state


@inline
def _advance(a: Vector, b: Vector, c: Vector, d: Vector) -> tuple[Vector, Vector, Vector, Vector]:
    c, d = c ^ a, d ^ b
    return a ^ d, b ^ c, c ^ (b << 9), (d << 11) | shift_right(d, 21)


@inline
def next_word(rng: Table) -> Vector:
    """32 random bits a lane. The generator's weakest bits are the lowest, which matter least."""
    a, d = rng[0], rng[3]
    rng[0], rng[1], rng[2], rng[3] = _advance(a, rng[1], rng[2], d)
    return a + d


@inline
def fill_words(rng: Table, words: Table, count: int) -> None:
    """Overwrite the first `count` words, with the stream held in registers meanwhile."""
    a, b, c, d = rng[0], rng[1], rng[2], rng[3]
    for j in range(count):
        words[j] = a + d
        a, b, c, d = _advance(a, b, c, d)
    rng[0], rng[1], rng[2], rng[3] = a, b, c, d


@inline
def to_uniform(word: Vector) -> Vector:
    """Uniform on (0, 1]."""
    return fma(floats(shift_right(word, 1)), 2.0**-31, 2.0**-32)


@inline
def to_log_uniform(word: Vector) -> Vector:
    """The logarithm of a uniform, resolved to 2^-32 near both 0 and 1."""
    v = fma(floats(word), 2.0**-32, 2.0**-33)
    return log_near_one(where(v > 0.0, v, v + 1.0), v)


@inline
def to_normals(first: Vector, second: Vector) -> tuple[Vector, Vector]:
    """Two independent standard normals, by Box and Muller's method."""
    radius = sqrt(log(to_uniform(first)) * -2.0)
    sine, cosine = sin_cos_pi(floats(second << 1) * 2.0**-32)
    return radius * sine, from_bits(to_bits(radius * cosine) ^ (second & _SIGN))


@inline
def uniform(rng: Table) -> Vector:
    return to_uniform(next_word(rng))


@inline
def log_uniform(rng: Table) -> Vector:
    return to_log_uniform(next_word(rng))


@inline
def normal(rng: Table) -> Vector:
    return to_normals(next_word(rng), next_word(rng))[0]


@inline
def categorical(rng: Table, cumulative: Table, size: int) -> Vector:
    """An index below `size`, as a float, drawn in proportion to the steps of `cumulative`."""
    target = uniform(rng) * cumulative[size - 1]
    index = floats(0.0)
    for j in range(size - 1):
        index += where(target > cumulative[j], 1.0, 0.0)
    return index
