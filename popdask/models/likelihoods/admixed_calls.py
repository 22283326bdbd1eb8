"""The hot loops of plain calls with admixture. They are compiled for each K, to unroll."""

from typing import NamedTuple

import numpy as np

from popdask.lanes.arrays import WIDTH, Constant, Table, Vector, table
from popdask.lanes.indexing import flat_from, registers
from popdask.lanes.kernel import Kernel, inline
from popdask.lanes.maths import LOG_2, empty_product, log, log_product, times
from popdask.lanes.random import fill_words, uniform
from popdask.lanes.vector import doubles, floats, fma, from_tally, to_bits, to_tally
from popdask.models.likelihoods.tiles import Tiles, entries_of

# A copy's probability is at least 2^-60. Scaled by 2^30, four multiply without leaving float32.
_SCALE_BITS = 30
_SCALE = 2.0**_SCALE_BITS
_FEWEST_WORDS = 32
# With more clusters their running sums spill, and are better formed for a batch of copies at once.
_MOST_IN_REGISTERS, _BATCH = 6, 8


class _Scratch(NamedTuple):
    words: Table
    halves: Table
    """The same random bits, 16 at a time."""
    chances: Table
    """Likelihood of each copy drawn since the random bits were last refilled."""
    sums: Table
    by_allele: Table
    by_individual: Table


def scratch_for(tiles: Tiles, individuals: int, k: int) -> _Scratch:
    words = table(max(_FEWEST_WORDS, np.diff(tiles.starts).max(initial=0)), dtype=np.int32)
    return _Scratch(
        words,
        words.view(np.uint16).reshape(-1, WIDTH),
        table(2 * len(words) + 3),
        table(_BATCH * k),
        table(tiles.most_rows * k, dtype=tiles.count_type),
        table(max(individuals * k, 1), dtype=tiles.count_type),
    )


@inline
def _assign_entries(
    k: Constant,
    copies: Constant,
    entries: np.ndarray,
    weights: Table,
    frequencies: Table,
    scratch: _Scratch,
    used: int,
    low_bits: Vector,
    beyond: Table,
) -> int:
    """Draw and tally `copies` copies for each entry. Returns the new count of `halves` used."""
    sums = registers(k, floats(0.0)) if k <= _MOST_IN_REGISTERS else scratch.sums
    batch, targets = len(sums) // k, registers(copies, floats(0.0))
    for first in range(0, len(entries), batch):
        count = min(batch, len(entries) - first) if batch > 1 else 1
        for j in range(count):
            row = entries[np.uintp(first + j)] * k
            total = sums[j * k] = weights[0] * frequencies[row]
            for c in range(1, k):
                total = sums[j * k + c] = fma(weights[c], frequencies[row + c], total)
        for j in range(count):
            row, total = entries[np.uintp(first + j)] * k, sums[j * k + k - 1]
            for copy in range(copies):
                targets[copy] = fma(floats(scratch.halves[used]), 2.0**-16, low_bits) * total
                scratch.chances[used], used = total, used + 1
            for c in range(k - 1):
                # Positive floats are in the order of their bits, and more units compare integers.
                passed = to_tally(to_bits(targets[0]) > to_bits(sums[j * k + c]))
                if copies == 2:
                    passed += to_tally(to_bits(targets[1]) > to_bits(sums[j * k + c]))
                beyond[c] += passed
                scratch.by_allele[row + c] += passed
    return used


@inline
def _log_chances(chances: Table, count: int) -> Vector:
    product = empty_product()
    chances[count] = chances[count + 1] = chances[count + 2] = 1.0
    for j in range(0, count, 4):
        product = times(product, (chances[j] * chances[j + 1]) * (chances[j + 2] * chances[j + 3]))
    return log_product((product[0], product[1] - count * _SCALE_BITS))


@Kernel
def assign_copies(
    rng: Table,
    k: Constant,
    tiles: Tiles,
    q: Table,
    p: Table,
    scratch: _Scratch,
    allele_counts: Table,
    ancestry_counts: Table,
    log_likelihood: Table,
    with_likelihood: bool,
) -> None:
    """Draw each copy's cluster in proportion to q_ik p_kx, and overwrite the two count tables.

    What is tallied is how many copies fell beyond each cluster, which takes one comparison and
    no selection. A copy's uniform has 16 bits of its own. The bits below those are shared with its
    neighbours, so each copy's distribution is exact and two depend on each other only when both
    fall within 2^-16 of a boundary.
    """
    offsets, loci, totals = tiles.offsets, tiles.loci, tiles.totals
    words, halves, chances, _, by_allele, by_individual = scratch
    individuals = len(ancestry_counts)
    weights, beyond = registers(k, floats(0.0)), registers(k, by_individual[0])
    for j in range(len(by_individual)):
        by_individual[j] = 0
    fill_words(rng, words, len(words))
    used, low_bits, total_log = 0, uniform(rng) * 2.0**-16, doubles(0.0)
    for tile in range(len(loci) - 1):
        first, rows = offsets[loci[tile]], offsets[loci[tile + 1]] - offsets[loci[tile]]
        frequencies = flat_from(p, first)
        for j in range(rows * k):
            by_allele[j] = 0
        for i in range(individuals):
            twins, others = entries_of(tiles, tile, i)
            size = 2 * len(twins) + len(others)
            if used + size > len(halves):
                total_log += _log_chances(chances, used if with_likelihood else 0)
                fill_words(rng, words, (used + 1) // 2)
                used, low_bits = 0, uniform(rng) * 2.0**-16
            for c in range(k):
                weights[c], beyond[c] = q[i * k + c] * _SCALE, by_individual[i * k + c]
            used = _assign_entries(
                k, 2, twins, weights, frequencies, scratch, used, low_bits, beyond
            )
            used = _assign_entries(
                k, 1, others, weights, frequencies, scratch, used, low_bits, beyond
            )
            for c in range(k - 1):
                by_individual[i * k + c] = beyond[c]
            by_individual[i * k + k - 1] += size
        for row in range(rows):
            before = floats(totals[first - offsets[0] + row])
            for c in range(k):
                after = from_tally(by_allele[row * k + c])
                allele_counts[first + row, c], before = before - after, after
    for i in range(individuals):
        before = floats(by_individual[i * k + k - 1])
        for c in range(k):
            after = from_tally(by_individual[i * k + c]) if c < k - 1 else floats(0.0)
            ancestry_counts[i, c], before = before - after, after
    log_likelihood[0] = total_log + _log_chances(chances, used if with_likelihood else 0)


@inline
def _log_ratio(
    k: Constant, entries: np.ndarray, new: Table, old: Table, frequencies: Table
) -> Vector:
    above, below = empty_product(), empty_product()
    run_above, run_below = floats(1.0), floats(1.0)
    for j in range(len(entries)):
        row = entries[j] * k
        after, before = new[0] * frequencies[row], old[0] * frequencies[row]
        for c in range(1, k):
            after = fma(new[c], frequencies[row + c], after)
            before = fma(old[c], frequencies[row + c], before)
        run_above, run_below = run_above * after, run_below * before
        if j & 3 == 3:
            above, below = times(above, run_above), times(below, run_below)
            run_above, run_below = floats(1.0), floats(1.0)
    above, below = times(above, run_above), times(below, run_below)
    return fma(floats(above[1] - below[1]), LOG_2, log(above[0] / below[0]))


@Kernel
def compare_ancestries(
    k: Constant, tiles: Tiles, proposal: Table, q: Table, p: Table, ratios: Table
) -> None:
    """Write each individual's log Pr(x | P, proposal) - log Pr(x | P, q)."""
    offsets, loci = tiles.offsets, tiles.loci
    new, old = registers(k, floats(0.0)), registers(k, floats(0.0))
    for i in range(len(ratios)):
        ratios[i] = 0.0
    for tile in range(len(loci) - 1):
        frequencies = flat_from(p, offsets[loci[tile]])
        for i in range(len(ratios)):
            for c in range(k):
                new[c], old[c] = proposal[i * k + c] * _SCALE, q[i * k + c] * _SCALE
            twins, others = entries_of(tiles, tile, i)
            ratio = _log_ratio(k, twins, new, old, frequencies) * 2.0
            ratios[i] += ratio + _log_ratio(k, others, new, old, frequencies)


@inline
def _add_slopes(
    k: Constant, entries: np.ndarray, centre: Table, frequencies: Table, copies: float, out: Table
) -> None:
    for j in range(len(entries)):
        row = entries[np.uintp(j)] * k
        total = centre[0] * frequencies[row]
        for c in range(1, k):
            total = fma(centre[c], frequencies[row + c], total)
        scale = copies / total
        for c in range(k):
            out[c] = fma(frequencies[row + c], scale, out[c])


@Kernel
def find_slopes(k: Constant, tiles: Tiles, centre: Table, p: Table, slopes: Table) -> None:
    """Write the gradient of each individual's log-likelihood at `centre`, less its mean."""
    own, sums = registers(k, floats(0.0)), registers(k, floats(0.0))
    for j in range(len(slopes)):
        slopes[j] = 0.0
    for tile in range(len(tiles.loci) - 1):
        frequencies = flat_from(p, tiles.offsets[tiles.loci[tile]])
        for i in range(len(slopes) // k):
            twins, others = entries_of(tiles, tile, i)
            for c in range(k):
                own[c], sums[c] = centre[i * k + c], -(2 * len(twins) + len(others))
            _add_slopes(k, twins, own, frequencies, 2.0, sums)
            _add_slopes(k, others, own, frequencies, 1.0, sums)
            for c in range(k):
                slopes[i * k + c] += sums[c]


@Kernel
def find_curvatures(
    tiles: Tiles, centre: Table, p: Table, scores: Table, out: Table, every: int, turn: int
) -> None:
    """Write minus the Hessian at `centre`, as estimated from one tile in `every`."""
    k, count = len(scores), len(tiles.loci) - 1
    chosen = range(turn % min(every, count), count, every)
    for i in range(len(out)):
        for c in range(k):
            for d in range(k):
                out[i, c, d] = 0.0
    for tile in chosen:
        first = tiles.offsets[tiles.loci[tile]]
        for i in range(len(out)):
            for j in range(tiles.starts[tile, i], tiles.starts[tile, i + 1]):
                frequencies, total = p[first + tiles.entries[j]], floats(0.0)
                for c in range(k):
                    total = fma(centre[i, c], frequencies[c], total)
                scale, copies = (
                    1.0 / total,
                    (1 + (j < tiles.singles[tile, i])) * count / len(chosen),
                )
                for c in range(k):
                    scores[c] = fma(frequencies[c], scale, -1.0)
                    weighted = scores[c] * copies
                    for d in range(c + 1):
                        out[i, c, d] = fma(weighted, scores[d], out[i, c, d])
    for i in range(len(out)):
        for c in range(k):
            for d in range(c):
                out[i, d, c] = out[i, c, d]


@Kernel
def expect_counts(tiles: Tiles, q: Table, out: Table) -> None:
    """Write each allele's copies, shared among the clusters in proportion to q alone."""
    for row in range(tiles.offsets[0], tiles.offsets[-1]):
        for c in range(q.shape[1]):
            out[row, c] = 0.0
    for tile in range(len(tiles.loci) - 1):
        first = tiles.offsets[tiles.loci[tile]]
        for i in range(len(q)):
            for j in range(tiles.starts[tile, i], tiles.starts[tile, i + 1]):
                row, copies = out[first + tiles.entries[j]], 1.0 + (j < tiles.singles[tile, i])
                for c in range(q.shape[1]):
                    row[c] = fma(q[i, c], copies, row[c])
