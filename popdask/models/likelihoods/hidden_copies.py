"""Genotypes that a call leaves open: null alleles, dominant markers, polyploids of unknown dosage.

A call that shows s alleles in c copies surely holds one copy of each. Those are plain calls. The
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
from popdask.lanes.kernel import Kernel, Step, inline
from popdask.lanes.maths import empty_product, log_product, times
from popdask.lanes.random import categorical
from popdask.lanes.vector import doubles, floats, fma, where
from popdask.models.likelihoods.base import Cohort, Likelihood, Moves
from popdask.models.runtime.chains import Chains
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
    loci = np.flatnonzero(genotypes.ambiguous_loci())
    if not len(loci):
        return calls, None
    nulls, ploidy = genotypes.nulls()[loci], genotypes.ploidy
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


class HiddenCopies(Likelihood):
    adds_to_counts = True

    def __init__(self, chains: Chains, cohort: Cohort, hidden: Hidden, p: Table) -> None:
        self._hidden, self._p, self._counts = hidden, p, cohort.counts
        self._rng = chains.stream(f"{cohort.name}_hidden")

    def _assign(self, q: Table, counts: Table, log_likelihood: Table) -> Step:
        outputs = self._counts, counts, log_likelihood
        step = assign_hidden.bind(self._rng, self._hidden, q, self._p, *outputs)
        return lambda *_: step()

    def with_admixture(
        self, q: Table, proposal: Table, ratios: Table, counts: Table, log_likelihoods: Table
    ) -> list[tuple[Step, Step]]:
        compare = compare_hidden.bind(self._hidden, proposal, q, self._p, ratios[0])
        return [(compare, self._assign(q, counts[0], log_likelihoods[0]))]

    def without_admixture(
        self, q: Table, moves: Moves, fits: Table, log_likelihoods: Table
    ) -> list[tuple[Step, Step]]:
        weigh = weigh_hidden.bind(self._hidden, self._p, fits[0])
        return [(weigh, self._assign(q, table(*q.shape[:-1]), log_likelihoods[0]))]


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
