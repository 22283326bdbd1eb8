"""The hot loops of admixture at unlinked loci. They are compiled for each K, to unroll."""

from typing import NamedTuple

import numpy as np

from popdask.lanes.arrays import WIDTH, Constant, Table, flat, table
from popdask.lanes.indexing import flat_from, registers
from popdask.lanes.kernel import Kernel, Step
from popdask.lanes.maths import LOG_2, empty_product, log, log_product, times
from popdask.lanes.random import fill_words, uniform
from popdask.lanes.vector import floats, fma, from_tally, to_tally
from popdask.models.tiles import Tiles, make_tiles

# A copy's probability is at least 2^-60. Scaled by 2^30, four multiply without leaving float32.
_SCALE_BITS = 30
_SCALE = 2.0**_SCALE_BITS
_FEWEST_WORDS = 64


class _Scratch(NamedTuple):
    words: Table
    halves: Table
    by_allele: Table
    by_individual: Table


def bind(
    rng: Table,
    calls: np.ndarray,
    offsets: np.ndarray,
    inputs: tuple[Table, Table, Table],
    outputs: tuple[Table, Table, Table],
    ratios: Table,
) -> tuple[Step, Step]:
    """`assign_copies` and `compare_ancestries`, bound to one block of loci."""
    q, proposal, p = inputs
    k = p.shape[1]
    tiles = make_tiles(calls, offsets, k)
    words = table(max(_FEWEST_WORDS, np.diff(tiles.starts).max(initial=0)), dtype=np.int32)
    scratch = _Scratch(
        words,
        words.view(np.uint16).reshape(-1, WIDTH),
        table(tiles.most_rows * k, dtype=tiles.count_type),
        table(max(len(q) * k, 1), dtype=tiles.count_type),
    )
    return (
        assign_copies.bind(rng, k, tiles, flat(q), p, scratch, *outputs, bool),
        compare_ancestries.bind(k, tiles, flat(proposal), flat(q), p, ratios),
    )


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
    offsets, loci, starts, entries, totals, _, _ = tiles
    words, halves, by_allele, by_individual = scratch
    individuals = len(ancestry_counts)
    weights, partial = registers(k, floats(0.0)), registers(k, floats(0.0))
    beyond = registers(k, by_individual[0])
    for j in range(len(by_individual)):
        by_individual[j] = 0
    used, low_bits, total_log = len(halves), floats(0.0), log_product(empty_product())
    for tile in range(len(loci) - 1):
        first, rows = offsets[loci[tile]], offsets[loci[tile + 1]] - offsets[loci[tile]]
        frequencies, product = flat_from(p, first), empty_product()
        for j in range(rows * k):
            by_allele[j] = 0
        for i in range(individuals):
            start, size = starts[tile, i], starts[tile, i + 1] - starts[tile, i]
            if used + size > len(halves):
                fill_words(rng, words, (used + 1) // 2)
                used, low_bits = 0, uniform(rng) * 2.0**-16
            for c in range(k):
                weights[c], beyond[c] = q[i * k + c] * _SCALE, by_individual[i * k + c]
            run = floats(1.0)
            for j in range(size):
                row = entries[np.uintp(start + j)] * k
                total = partial[0] = weights[0] * frequencies[row]
                for c in range(1, k):
                    total = partial[c] = fma(weights[c], frequencies[row + c], total)
                target = fma(floats(halves[used + j]), 2.0**-16, low_bits) * total
                for c in range(k - 1):
                    passed = to_tally(target > partial[c])
                    beyond[c] += passed
                    by_allele[row + c] += passed
                run *= total
                if j & 3 == 3:
                    product, run = times(product, run) if with_likelihood else product, floats(1.0)
            product, used = times(product, run), used + size
            for c in range(k - 1):
                by_individual[i * k + c] = beyond[c]
            by_individual[i * k + k - 1] += size
        total_log += log_product(product)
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
    log_likelihood[0] = total_log - len(entries) * _SCALE_BITS * LOG_2


@Kernel
def compare_ancestries(
    k: Constant, tiles: Tiles, proposal: Table, q: Table, p: Table, ratios: Table
) -> None:
    """Write each individual's log Pr(x | P, proposal) - log Pr(x | P, q)."""
    offsets, loci, starts, entries, _, _, _ = tiles
    new, old = registers(k, floats(0.0)), registers(k, floats(0.0))
    for i in range(len(ratios)):
        ratios[i] = 0.0
    for tile in range(len(loci) - 1):
        frequencies = flat_from(p, offsets[loci[tile]])
        for i in range(len(ratios)):
            for c in range(k):
                new[c], old[c] = proposal[i * k + c] * _SCALE, q[i * k + c] * _SCALE
            above, below = empty_product(), empty_product()
            start, run_above, run_below = starts[tile, i], floats(1.0), floats(1.0)
            for j in range(starts[tile, i + 1] - start):
                row = entries[np.uintp(start + j)] * k
                after, before = new[0] * frequencies[row], old[0] * frequencies[row]
                for c in range(1, k):
                    after = fma(new[c], frequencies[row + c], after)
                    before = fma(old[c], frequencies[row + c], before)
                run_above, run_below = run_above * after, run_below * before
                if j & 3 == 3:
                    above, below = times(above, run_above), times(below, run_below)
                    run_above, run_below = floats(1.0), floats(1.0)
            above, below = times(above, run_above), times(below, run_below)
            ratios[i] += fma(floats(above[1] - below[1]), LOG_2, log(above[0] / below[0]))
