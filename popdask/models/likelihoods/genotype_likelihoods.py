"""SNPs that are known only through sequence reads (Skotte et al. 2013).

Pr(reads | q, P) is the sum over the three genotypes of their likelihoods times their
Hardy-Weinberg probabilities. A genotype is then drawn, and its copies counted as if seen.
"""

from typing import NamedTuple

import numpy as np

from popdask.data.reads import CHANCES
from popdask.lanes.arrays import Constant, Table, Vector, table
from popdask.lanes.indexing import registers
from popdask.lanes.kernel import Kernel, Step, inline
from popdask.lanes.maths import empty_product, log_product, times
from popdask.lanes.random import fill_words, to_uniform
from popdask.lanes.vector import doubles, floats, fma, where
from popdask.models.frequencies.allele_frequencies import Frequencies
from popdask.models.likelihoods.admixed_calls import expect_counts
from popdask.models.likelihoods.base import Cohort, Derivatives, Likelihood, Moves
from popdask.models.likelihoods.tiles import make_tiles
from popdask.models.runtime.chains import Chains

_TILE = 48
_LOCI_FOR_CURVATURE = 2_000
_LEAST = 1e-12  # of an allele's frequency, so that its square is not denormal


class Reads(NamedTuple):
    """A block of loci."""

    scores: np.ndarray
    """(individual, locus, 3): `Genotypes.likelihoods`, of all loci."""
    chances: np.ndarray
    first: int
    last: int
    present: np.ndarray
    """Scratch for `_with_reads`."""


class GenotypeLikelihoods(Likelihood):
    has_derivatives = True
    fixed_copies = False

    def __init__(
        self, chains: Chains, cohort: Cohort, scores: np.ndarray, frequencies: Frequencies
    ) -> None:
        self._chains, self._cohort, self._frequencies = chains, cohort, frequencies
        scores = np.require(scores, requirements=["C", "W"])
        self._blocks = [
            Reads(scores, CHANCES, b.start, b.stop, np.zeros(_TILE, np.uint32))
            for b in frequencies.blocks
        ]
        self.jobs = len(self._blocks)

    def _assign(self, job: int, q: Table, counts: Table, log_likelihood: Table) -> Step:
        rng = self._chains.stream(f"{self._cohort.name}{job}")
        inputs = self._chains.k, self._blocks[job], q, self._frequencies.p
        outputs = self._cohort.counts, counts, log_likelihood
        step = assign_genotypes.bind(rng, table(3 * _TILE, dtype=np.int32), *inputs, *outputs)
        return lambda *_: step()

    def with_admixture(
        self, q: Table, proposal: Table, ratios: Table, counts: Table, log_likelihoods: Table
    ) -> list[tuple[Step, Step]]:
        k, p = self._chains.k, self._frequencies.p
        return [
            (
                compare_reads.bind(k, reads, proposal, q, p, ratios[job]),
                self._assign(job, q, counts[job], log_likelihoods[job]),
            )
            for job, reads in enumerate(self._blocks)
        ]

    def without_admixture(
        self, q: Table, moves: Moves, fits: Table, log_likelihoods: Table
    ) -> list[tuple[Step, Step]]:
        return [
            (
                weigh_reads.bind(reads, self._frequencies.p, fits[job]),
                self._assign(job, q, table(*q.shape[:-1]), log_likelihoods[job]),
            )
            for job, reads in enumerate(self._blocks)
        ]

    def derivatives(self, centre: Table, slopes: Table, curvatures: Table) -> list[Derivatives]:
        k, frequencies, (*_, calls, counts) = self._chains.k, self._frequencies, self._cohort
        every = -(-calls.shape[1] // _LOCI_FOR_CURVATURE)

        def steps(job: int, block: slice) -> Derivatives:
            def expect() -> None:
                expect_counts(
                    make_tiles(calls[:, block], frequencies.offsets_of(block), k), centre, counts
                )

            inputs = k, self._blocks[job], centre, frequencies.p
            curvature = find_curvatures.bind(*inputs, curvatures[job], every, int)
            return Derivatives(find_slopes.bind(*inputs, slopes[job]), curvature, expect)

        return [steps(*pair) for pair in enumerate(frequencies.blocks)]


@inline
def _has_reads(reads: Reads, i: int, locus: int) -> bool:
    return reads.scores[i, locus, 0] | reads.scores[i, locus, 1] | reads.scores[i, locus, 2] > 0


@inline
def _with_reads(reads: Reads, i: int, tile: int) -> int:
    """List in `present` the tile's loci at which i has reads, and count them.

    At low depth, a branch at each locus would often be mispredicted.
    """
    count = 0
    for locus in range(tile, min(tile + _TILE, reads.last)):
        reads.present[count] = locus
        count += _has_reads(reads, i, locus)
    return count


@inline
def _weights(
    reads: Reads, i: int, locus: int, a: Vector, b: Vector
) -> tuple[Vector, Vector, Vector]:
    """Running sums over the genotypes aa, ab and bb, given the two alleles' frequencies."""
    chances, scores = reads.chances, reads.scores
    none = a * a * chances[scores[i, locus, 0]]
    one = fma(a * b, chances[scores[i, locus, 1]] * np.float32(2), none)
    return none, one, fma(b * b, chances[scores[i, locus, 2]], one)


@inline
def _mix(k: Constant, q: Table, p: Table, locus: int) -> tuple[Vector, Vector]:
    a = b = floats(_LEAST)
    for c in range(k):
        a, b = fma(q[c], p[2 * locus, c], a), fma(q[c], p[2 * locus + 1, c], b)
    return a, b


@inline
def _how_many(first: Vector, second: Vector) -> Vector:
    count = where(first, 1.0, 0.0)
    return where(second, count + 1.0, count)


@inline
def _take_differences(k: Constant, counts: Table, first: int, last: int) -> None:
    for row in range(first, last):
        for c in range(k - 1):
            counts[row, c] -= counts[row, c + 1]


@Kernel
def assign_genotypes(
    rng: Table,
    words: Table,
    k: Constant,
    reads: Reads,
    q: Table,
    p: Table,
    allele_counts: Table,
    ancestry_counts: Table,
    log_likelihood: Table,
) -> None:
    """Draw each genotype given its reads, q and P; then each copy's cluster in proportion to
    q_ik p_kx. Overwrites the outputs."""
    sums_a, sums_b = registers(k, floats(0.0)), registers(k, floats(0.0))
    own, total_log = registers(k, floats(0.0)), doubles(0.0)
    for c in range(k):
        for row in range(2 * reads.first, 2 * reads.last):
            allele_counts[row, c] = 0.0
        for i in range(len(q)):
            ancestry_counts[i, c] = 0.0
    for tile in range(reads.first, reads.last, _TILE):
        product = empty_product()
        for i in range(len(q)):
            count = _with_reads(reads, i, tile)
            fill_words(rng, words, 3 * count)
            for c in range(k):
                own[c] = ancestry_counts[i, c]
            for j in range(count):
                locus = reads.present[j]
                a = b = floats(_LEAST)
                for c in range(k):
                    a = sums_a[c] = fma(q[i, c], p[2 * locus, c], a)
                    b = sums_b[c] = fma(q[i, c], p[2 * locus + 1, c], b)
                none, one, total = _weights(reads, i, locus, a, b)
                product, genotype = times(product, total), to_uniform(words[3 * j]) * total
                first_is_b, second_is_b = genotype > none, genotype > one
                first, second = to_uniform(words[3 * j + 1]), to_uniform(words[3 * j + 2])
                a_targets = where(first_is_b, 0.0, first * a), where(second_is_b, 0.0, second * a)
                b_targets = where(first_is_b, first * b, 0.0), where(second_is_b, second * b, 0.0)
                bs = _how_many(first_is_b, second_is_b)
                allele_counts[2 * locus, 0] += 2.0 - bs
                allele_counts[2 * locus + 1, 0] += bs
                for c in range(k - 1):
                    x = _how_many(a_targets[0] > sums_a[c], a_targets[1] > sums_a[c])
                    y = _how_many(b_targets[0] > sums_b[c], b_targets[1] > sums_b[c])
                    allele_counts[2 * locus, c + 1] += x
                    allele_counts[2 * locus + 1, c + 1] += y
                    own[c + 1] += x + y
            own[0] += 2 * count
            for c in range(k):
                ancestry_counts[i, c] = own[c]
        total_log += log_product(product)
    log_likelihood[0] = total_log
    # So far a cluster's count includes those of the clusters after it.
    _take_differences(k, allele_counts, 2 * reads.first, 2 * reads.last)
    _take_differences(k, ancestry_counts, 0, len(q))


@Kernel
def compare_reads(
    k: Constant, reads: Reads, proposal: Table, q: Table, p: Table, ratios: Table
) -> None:
    """Write each individual's log Pr(reads | P, proposal) - log Pr(reads | P, q)."""
    for i in range(len(q)):
        ratios[i] = 0.0
    for tile in range(reads.first, reads.last, _TILE):
        for i in range(len(q)):
            product = empty_product()
            for j in range(_with_reads(reads, i, tile)):
                locus = reads.present[j]
                a, b = _mix(k, proposal[i], p, locus)
                after = _weights(reads, i, locus, a, b)[2]
                a, b = _mix(k, q[i], p, locus)
                product = times(product, after / _weights(reads, i, locus, a, b)[2])
            ratios[i] += floats(log_product(product))


@Kernel
def weigh_reads(reads: Reads, p: Table, fit: Table) -> None:
    """Write each individual's log Pr(reads | cluster)."""
    for i in range(len(fit)):
        for c in range(p.shape[1]):
            fit[i, c] = 0.0
    for tile in range(reads.first, reads.last, _TILE):
        for i in range(len(fit)):
            for c in range(p.shape[1]):
                product = empty_product()
                for locus in range(tile, min(tile + _TILE, reads.last)):
                    a, b = p[2 * locus, c] + _LEAST, p[2 * locus + 1, c] + _LEAST
                    product = times(product, _weights(reads, i, locus, a, b)[2])
                fit[i, c] += floats(log_product(product))


@inline
def _score(
    k: Constant, reads: Reads, i: int, locus: int, centre: Table, p: Table
) -> tuple[Vector, Vector]:
    """The derivative of log Pr(reads) in the second allele's frequency, and that frequency."""
    a, b = _mix(k, centre[i], p, locus)
    none, one, total = _weights(reads, i, locus, a, b)
    return ((total - none) + (total - one)) / (total * b) - (none + one) / (total * a), b


@Kernel
def find_slopes(k: Constant, reads: Reads, centre: Table, p: Table, slopes: Table) -> None:
    """Write the gradient of each individual's log-likelihood at `centre`, less its mean."""
    own = registers(k, floats(0.0))
    for i in range(len(slopes)):
        for c in range(k):
            slopes[i, c] = 0.0
    for tile in range(reads.first, reads.last, _TILE):
        for i in range(len(slopes)):
            for c in range(k):
                own[c] = slopes[i, c]
            for j in range(_with_reads(reads, i, tile)):
                locus = reads.present[j]
                score, mean = _score(k, reads, i, locus, centre, p)
                for c in range(k):
                    own[c] = fma(p[2 * locus + 1, c] - mean, score, own[c])
            for c in range(k):
                slopes[i, c] = own[c]


@Kernel
def find_curvatures(
    k: Constant, reads: Reads, centre: Table, p: Table, out: Table, every: int, turn: int
) -> None:
    """Write the squared scores at `centre`, as estimated from one locus in `every`."""
    scores = registers(k, floats(0.0))
    for i in range(len(out)):
        for c in range(k):
            for d in range(k):
                out[i, c, d] = 0.0
        for locus in range(reads.first + turn % every, reads.last, every):
            if _has_reads(reads, i, locus):
                score, mean = _score(k, reads, i, locus, centre, p)
                for c in range(k):
                    scores[c] = (p[2 * locus + 1, c] - mean) * score
                for c in range(k):
                    for d in range(k):
                        out[i, c, d] = fma(scores[c] * every, scores[d], out[i, c, d])
