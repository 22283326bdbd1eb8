"""The hot loops of plain calls without admixture. They are compiled for each K, to unroll."""

import math

import numpy as np

from popdask.lanes.arrays import Constant, Table
from popdask.lanes.dirichlet import FLOOR
from popdask.lanes.indexing import flat_from, registers
from popdask.lanes.kernel import Kernel, inline
from popdask.lanes.vector import doubles, floats, fma, maximum
from popdask.models.likelihoods.tiles import Tiles

_LOG_FLOOR = math.log(FLOOR)


@inline
def _relative(log_p: Table, row: int, c: int, k: int, power: Table) -> Table:
    own, last = log_p[row, c] * power[0], log_p[row, k - 1] * power[0]
    return maximum(own, _LOG_FLOOR) - maximum(last, _LOG_FLOOR)


@Kernel
def weigh_clusters(
    k: Constant, tiles: Tiles, log_p: Table, power: Table, gains: Table, fit: Table
) -> None:
    """Write power * log Pr(x_i | cluster), less its value for the last cluster, from sparse tiles.

    `gains` is scratch: what each allele adds in place of its locus's commonest.
    """
    offsets, loci, starts, _, entries, _, commonest, _ = tiles
    individuals, width = starts.shape[1] - 1, k - 1
    common, total = registers(k, floats(0.0)), registers(k, floats(0.0))
    for j in range(len(fit)):
        fit[j] = 0.0
    for tile in range(len(loci) - 1):
        first = offsets[loci[tile]]
        for c in range(width):
            common[c] = 0.0
        for locus in range(loci[tile], loci[tile + 1]):
            if offsets[locus + 1] == offsets[locus]:
                continue
            for c in range(width):
                total[c] = _relative(log_p, commonest[locus], c, k, power)
                common[c] = fma(total[c], tiles.ploidy, common[c])
            for row in range(offsets[locus], offsets[locus + 1]):
                for c in range(width):
                    gains[(row - first) * width + c] = _relative(log_p, row, c, k, power) - total[c]
            for c in range(width):
                gains[(commonest[locus] - first) * width + c] = -total[c]
        for i in range(individuals):
            for c in range(width):
                total[c] = common[c]
            for j in range(starts[tile, i], starts[tile, i + 1]):
                row = entries[np.uintp(j)] * width
                for c in range(width):
                    total[c] += gains[row + c]
            for c in range(width):
                fit[i * k + c] += total[c]


@Kernel
def count_alleles(
    k: Constant,
    tiles: Tiles,
    moves: Table,
    movers: np.ndarray,
    tallies: Table,
    copies: Table,
    log_p: Table,
    counts: Table,
    log_likelihood: Table,
) -> None:
    """Apply the moves to the tallies of sparse entries; write the counts and log Pr(X | Z, P)."""
    offsets, loci, starts, _, entries, _, commonest, _ = tiles
    move, rest = registers(k, moves[0]), registers(k, floats(0.0))
    total = doubles(0.0)
    for tile in range(len(loci) - 1):
        tally = flat_from(tallies, offsets[loci[tile]])
        for mover in range(movers[-1]):
            for c in range(k):
                move[c] = moves[mover * k + c]
            for j in range(starts[tile, movers[mover]], starts[tile, movers[mover] + 1]):
                row = entries[np.uintp(j)] * k
                for c in range(k):
                    tally[row + c] += move[c]
        for locus in range(loci[tile], loci[tile + 1]):
            for c in range(k):
                rest[c] = copies[c]
            for row in range(offsets[locus], offsets[locus + 1]):
                for c in range(k):
                    counts[row, c] = tallies[row, c]
                    rest[c] -= counts[row, c]
            for row in range(offsets[locus], offsets[locus + 1]):
                part = floats(0.0)
                for c in range(k):
                    if row == commonest[locus]:
                        counts[row, c] = rest[c]
                    part = fma(counts[row, c], maximum(log_p[row, c], _LOG_FLOOR), part)
                total += part
    log_likelihood[0] = total
