"""Allele copies laid out for the hot loops.

A tile is a run of loci whose frequencies fit the processor's cache. All individuals pass over one
tile before the next begins, and each has a list of its copies there, with none for missing data.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from popdask.data.genotypes import MISSING
from popdask.lanes.kernel import inline

_VECTORS_A_TILE = 400
_FEWEST_LOCI = 12  # below this, starting on an individual costs more than cache misses do


class Tiles(NamedTuple):
    offsets: np.ndarray
    """(locus + 1,): each locus's first allele, as a row of the whole table of frequencies."""
    loci: np.ndarray
    """(tile + 1,): each tile's first locus."""
    starts: np.ndarray
    """(tile, individual + 1): where each individual's entries begin."""
    singles: np.ndarray
    """(tile, individual): its entries before this one stand for two like copies each."""
    entries: np.ndarray
    """Alleles, counted from their tile's first."""
    totals: np.ndarray
    """(allele,): how many copies each allele has here, counted from the first locus's first."""
    commonest: np.ndarray
    """(locus,): the row of each locus's commonest allele, if the tiles are sparse."""
    ploidy: int

    @property
    def most_rows(self) -> int:
        return int(np.diff(self.offsets[self.loci]).max())

    @property
    def count_type(self) -> type:
        """An integer type that holds any count of one locus's copies."""
        return np.uint16 if self.totals.max(initial=0) < 2**16 else np.int32


@inline
def entries_of(tiles: Tiles, tile: int, i: int) -> tuple[np.ndarray, np.ndarray]:
    """An individual's entries in a tile: those for two like copies, and those for one."""
    start, middle, end = tiles.starts[tile, i], tiles.singles[tile, i], tiles.starts[tile, i + 1]
    return tiles.entries[start:middle], tiles.entries[middle:end]


def make_tiles(calls: np.ndarray, offsets: np.ndarray, k: int, *, sparse: bool = False) -> Tiles:
    """Tile `calls` (individual, locus, copy).

    With `sparse`, copies of each locus's commonest allele have no entry, and a missing copy has an
    entry for that allele instead. Sums over copies are then corrections to a common sum.
    """
    individuals, num_loci, ploidy = calls.shape
    loci = [0]
    while loci[-1] < num_loci:
        fit = np.searchsorted(offsets, offsets[loci[-1]] + min(_VECTORS_A_TILE // k, 256), "right")
        loci.append(min(max(int(fit) - 1, loci[-1] + _FEWEST_LOCI), num_loci))
    narrow = np.diff(offsets[loci]).max() <= 256
    entries = np.empty(calls.size, np.uint8 if narrow else np.int32)
    starts = np.zeros((len(loci) - 1, individuals + 1), np.int64)
    singles = np.zeros((len(loci) - 1, individuals), np.int64)
    totals = np.zeros(offsets[-1] - offsets[0], np.int64)
    commonest = np.zeros(num_loci, np.int64)
    used = 0
    for tile, (first, last) in enumerate(pairwise(loci)):
        local = (offsets[first : last + 1] - offsets[first]).astype(np.int32)
        part = calls[:, first:last].reshape(individuals, (last - first) * ploidy)
        rows, listed = part + np.repeat(local[:-1], ploidy), part != MISSING
        if sparse:
            common = _commonest(np.bincount(rows[listed], minlength=local[-1]), local)
            commonest[first:last] = common + offsets[first]
            common = np.repeat(common, ploidy)
            rows, listed = np.where(listed, rows, common), ~listed | (rows != common)
            listed &= np.repeat(np.diff(local) > 0, ploidy)
        begin = offsets[first] - offsets[0]
        totals[begin : begin + local[-1]] = np.bincount(rows[listed], minlength=local[-1])
        if not sparse and ploidy % 2 == 0:
            twins = listed[:, ::2] & (part[:, ::2] == part[:, 1::2])
            singles[tile] = twins.sum(axis=1)
            rows = np.hstack([rows[:, ::2], rows])
            listed = np.hstack([twins, listed & ~twins.repeat(2, axis=1)])
        starts[tile, 1:] = np.cumsum(listed.sum(axis=1))
        starts[tile] += used
        singles[tile] += starts[tile, :-1]
        entries[used : starts[tile, -1]], used = rows[listed], starts[tile, -1]
    entries.resize(used, refcheck=False)
    return Tiles(offsets, np.array(loci), starts, singles, entries, totals, commonest, ploidy)


def _commonest(counts: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    locus = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
    return np.append(np.lexsort((-counts, locus)), 0)[offsets[:-1]]
