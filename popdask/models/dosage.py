"""Genotypes that a call leaves open: null alleles, dominant markers, polyploids of unknown dosage.

A call that shows s alleles in c copies surely holds one copy of each. Those go the usual way. The
other c - s are hidden: each is one of the alleles shown, or the null. Their possible combinations
are summed over for likelihoods, and one is drawn for the counts.
"""

import math
from collections import Counter
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from popdask.data.genotypes import MISSING, NO_NULL, Genotypes
from popdask.lanes.arrays import Table, Vector, table
from popdask.lanes.kernel import Kernel, inline
from popdask.lanes.maths import empty_product, log_product, times
from popdask.lanes.random import categorical, uniform
from popdask.lanes.vector import doubles, floats, fma, where
from popdask.models.refusals import ambiguous_loci
from popdask.settings.run import MAX_CLUSTERS


class Hidden(NamedTuple):
    starts: np.ndarray
    """(individual + 1,): where each individual's open calls begin."""
    options: np.ndarray
    """(call, option): the alleles that a hidden copy may be, as rows of P."""
    kind: np.ndarray
    kinds: np.ndarray
    """(kind, 4): the numbers of options and of hidden copies, and the range of combinations."""
    combinations: np.ndarray
    """(combination, copy): the option that each hidden copy takes."""
    orderings: np.ndarray
    """(combination,): the ordered genotypes that it stands for, over those of the alleles shown."""
    shares: Table
    cumulative: Table
    by_cluster: Table


def split_hidden(calls: np.ndarray, genotypes: Genotypes) -> tuple[np.ndarray, Hidden | None]:
    """The calls with their hidden copies set to missing, and those copies."""
    loci = np.flatnonzero(ambiguous_loci(genotypes))
    if not len(loci):
        return calls, None
    nulls, ploidy = null_alleles(genotypes)[loci], genotypes.ploidy
    values = -np.sort(-calls[:, loci], axis=2)
    present = values != MISSING
    shown = present & (values != nulls[:, None]) & (np.diff(values, axis=2, prepend=-2) != 0)
    count, has_null = shown.sum(axis=2), nulls != NO_NULL
    hidden = present.sum(axis=2) - count
    individual, locus = np.nonzero((hidden > 0) & (count > 0) & (count + has_null > 1))
    if not len(individual):
        return calls, None
    certain = -np.sort(-np.where(shown, values, MISSING)[individual, locus], axis=1)
    calls = calls.copy()
    calls[individual, loci[locus]] = certain
    count, hidden = count[individual, locus], hidden[individual, locus]
    options = certain.astype(np.int32)
    options[np.arange(len(locus)), count] = nulls[locus]
    options += genotypes.allele_offsets[loci[locus], None].astype(np.int32)

    keys, kind = np.unique((count * 2 + has_null[locus]) * ploidy + hidden, return_inverse=True)
    kinds, combinations = [], []
    orderings: list[float] = []
    for key in keys:
        (size, null), copies = divmod(key // ploidy, 2), key % ploidy
        first = len(orderings)
        for chosen in combinations_with_replacement(range(size + null), copies):
            dosages = Counter([*range(size), *chosen]).values()
            combinations.append(chosen + (0,) * (ploidy - copies))
            orderings.append(
                math.perm(size + copies, copies) / math.prod(map(math.factorial, dosages))
            )
        kinds.append((size + null, copies, first, len(orderings)))
    return calls, Hidden(
        np.searchsorted(individual, np.arange(len(calls) + 1)),
        options,
        kind.astype(np.int32),
        np.array(kinds),
        np.array(combinations),
        np.array(orderings, np.float32),
        table(ploidy),
        table(len(orderings)),
        table(MAX_CLUSTERS),
    )


def null_alleles(genotypes: Genotypes) -> np.ndarray:
    """Each locus's null allele, or `NO_NULL`."""
    given = genotypes.null_alleles
    return np.full(genotypes.num_loci, NO_NULL) if given is None else given.astype(np.int64)


@inline
def _mix(hidden: Hidden, call: int, q: Table, p: Table) -> None:
    """Set `shares` to each option's frequency for someone with ancestry q."""
    for option in range(hidden.kinds[hidden.kind[call], 0]):
        frequencies, total = p[hidden.options[call, option]], floats(0.0)
        for c in range(len(q)):
            total = fma(q[c], frequencies[c], total)
        hidden.shares[option] = total


@inline
def _times_hidden(
    product: tuple[Vector, Vector], hidden: Hidden, call: int
) -> tuple[Vector, Vector]:
    """The product times the hidden copies' probability. `cumulative` gets their combinations'."""
    kind, shares = hidden.kinds[hidden.kind[call]], hidden.shares
    options, copies, first, last = kind[0], kind[1], kind[2], kind[3]
    if copies > 1:
        # Scaled to sum to 1, so that their powers do not underflow.
        scale = floats(0.0)
        for option in range(options):
            scale += shares[option]
        for option in range(options):
            shares[option] /= scale
        for _ in range(copies):
            product = times(product, scale)
    total = floats(0.0)
    for combination in range(first, last):
        weight = floats(hidden.orderings[combination])
        for copy in range(copies):
            weight *= shares[hidden.combinations[combination, copy]]
        total = hidden.cumulative[combination - first] = total + weight
    return times(product, total)


@Kernel
def assign_hidden(
    rng: Table,
    hidden: Hidden,
    q: Table,
    p: Table,
    allele_counts: Table,
    ancestry_counts: Table,
    log_likelihood: Table,
) -> None:
    """Draw the hidden copies' alleles given q and P, then their clusters.

    Adds to `allele_counts`, and overwrites the other two outputs.
    """
    k, by_cluster, total_log = p.shape[1], hidden.by_cluster, doubles(0.0)
    for i in range(len(q)):
        product = empty_product()
        for c in range(k):
            ancestry_counts[i, c] = 0.0
        for call in range(hidden.starts[i], hidden.starts[i + 1]):
            _mix(hidden, call, q[i], p)
            product = _times_hidden(product, hidden, call)
            kind, rows = hidden.kinds[hidden.kind[call]], hidden.options[call]
            options, copies, first, last = kind[0], kind[1], kind[2], kind[3]
            drawn = categorical(rng, hidden.cumulative, last - first) + first
            for copy in range(copies):
                chosen, total = floats(0.0), floats(0.0)
                for combination in range(first, last):
                    taken = hidden.combinations[combination, copy]
                    chosen = where(drawn == combination, taken, chosen)
                for c in range(k):
                    frequency = p[rows[0], c]
                    for option in range(1, options):
                        frequency = where(chosen == option, p[rows[option], c], frequency)
                    total = by_cluster[c] = fma(q[i, c], frequency, total)
                origin = categorical(rng, by_cluster, k)
                for c in range(k):
                    ancestry_counts[i, c] += origin == c
                    for option in range(options):
                        allele_counts[rows[option], c] += (origin == c) & (chosen == option)
        total_log += log_product(product)
    log_likelihood[0] = total_log


@Kernel
def compare_hidden(hidden: Hidden, proposal: Table, q: Table, p: Table, ratios: Table) -> None:
    """Write the hidden copies' share of log Pr(x_i | P, proposal) - log Pr(x_i | P, q)."""
    for i in range(len(q)):
        ratio = doubles(0.0)
        for ancestry, sign in ((proposal[i], 1.0), (q[i], -1.0)):
            product = empty_product()
            for call in range(hidden.starts[i], hidden.starts[i + 1]):
                _mix(hidden, call, ancestry, p)
                product = _times_hidden(product, hidden, call)
            ratio += log_product(product) * sign
        ratios[i] = ratio


@Kernel
def weigh_hidden(hidden: Hidden, p: Table, fit: Table) -> None:
    """Write the hidden copies' share of log Pr(x_i | cluster)."""
    for i in range(len(fit)):
        for c in range(p.shape[1]):
            product = empty_product()
            for call in range(hidden.starts[i], hidden.starts[i + 1]):
                for option in range(hidden.kinds[hidden.kind[call], 0]):
                    hidden.shares[option] = p[hidden.options[call, option], c]
                product = _times_hidden(product, hidden, call)
            fit[i, c] = log_product(product)


class Pairs(NamedTuple):
    """Calls for the models that take a diploid's two copies together.

    The second copy of an apparent homozygote A is A or the null. Since either copy could be the
    null, giving the second the frequency p_A + 2 p_null sums over all three genotypes.
    """

    calls: np.ndarray
    offsets: np.ndarray
    nulls: np.ndarray


def make_pairs(calls: np.ndarray, genotypes: Genotypes) -> Pairs:
    offsets = np.array(genotypes.allele_offsets, np.int64)
    return Pairs(np.require(calls, requirements=["C", "W"]), offsets, null_alleles(genotypes))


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
