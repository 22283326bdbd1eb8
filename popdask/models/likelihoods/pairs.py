"""Calls for the models that take a diploid's two copies together."""

from typing import NamedTuple

import numpy as np

from popdask.data.genotypes import MISSING, NO_NULL, Genotypes
from popdask.lanes.arrays import Table, Vector
from popdask.lanes.kernel import inline
from popdask.lanes.random import uniform
from popdask.lanes.vector import floats, fma


class Pairs(NamedTuple):
    """The second copy of an apparent homozygote A is A or the null allele.

    Since either copy could be the null, giving the second the frequency p_A + 2 p_null sums
    over all three genotypes.
    """

    calls: np.ndarray
    offsets: np.ndarray
    nulls: np.ndarray


def make_pairs(calls: np.ndarray, genotypes: Genotypes) -> Pairs:
    offsets = np.array(genotypes.allele_offsets, np.int64)
    return Pairs(np.require(calls, requirements=["C", "W"]), offsets, genotypes.nulls())


@inline
def copy_at(pairs: Pairs, i: int, locus: int, copy: int) -> tuple[int, int]:
    """A copy's row of P, and the null's if it may be that instead. Each is -1 if there is none."""
    if copy >= pairs.calls.shape[2] or pairs.calls[i, locus, copy] == MISSING:
        return -1, -1
    allele, null = pairs.calls[i, locus, copy], pairs.nulls[locus]
    unsure = copy == 1 and null != NO_NULL and allele != null and allele == pairs.calls[i, locus, 0]
    return pairs.offsets[locus] + allele, pairs.offsets[locus] + null if unsure else -1


@inline
def frequency_of(p: Table, copy: tuple[int, int], c: int) -> Vector:
    """The probability of a copy from `copy_at` in cluster c; 1 if it is missing."""
    allele, null = copy
    if allele < 0:
        return floats(1.0)
    return p[allele, c] if null < 0 else fma(p[null, c], 2.0, p[allele, c])


@inline
def tally(rng: Table, counts: Table, p: Table, copy: tuple[int, int], origin: Vector) -> None:
    """Count a copy from `copy_at` in each lane's cluster `origin`, as the null if so drawn."""
    allele, null = copy
    if null >= 0:
        u = uniform(rng)
        for c in range(p.shape[1]):
            is_null = u * frequency_of(p, copy, c) > p[allele, c]
            counts[null, c] += (origin == c) & is_null
            counts[allele, c] += (origin == c) & ~is_null
    elif allele >= 0:
        for c in range(p.shape[1]):
            counts[allele, c] += origin == c
