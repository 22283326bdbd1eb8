"""Pruning by r², as PLINK's --indep-pairwise does it, and thinning by distance."""

import numpy as np

from popdask.data.genotypes import Genotypes
from popdask.data.readers.positions import UNPLACED

_BLOCK_WORDS = 1 << 15
_SLACK = 1 + 2.0**-44
"""PLINK's allowance for rounding, where r² or a frequency equals the one it is held against."""


def spaced(chromosomes: np.ndarray, positions: np.ndarray, gap: int) -> np.ndarray:
    """(locus,) bool: each chromosome's first locus, and each next that is `gap` bases further."""
    kept, last = np.isin(chromosomes, UNPLACED), ("", 0)
    order = np.lexsort((positions, chromosomes))
    places = zip(chromosomes[order].tolist(), positions[order].tolist(), strict=True)
    for locus, place in zip(order.tolist(), places, strict=True):
        if place[0] != last[0] or place[1] - last[1] >= gap:
            kept[locus], last = True, place
    return kept


def step_of(window: int) -> int:
    return max(1, window // 10)


def pruned(genotypes: Genotypes, commonest: np.ndarray, limit: float, window: int) -> np.ndarray:
    """(locus,) bool: variable loci, of which no two in a window have an r² above `limit`.

    r is between counts of each locus's `commonest` allele, over the individuals typed at both. Of
    two such loci, the one with the rarer minor allele goes, or else the later.
    """
    typed, planes = _as_bits(genotypes.copies_of(commonest), genotypes.ploidy)
    sizes = _count(typed).astype(np.int64)
    tallies = [_count(plane).astype(np.int64) for plane in planes]
    totals = sum(tallies)
    varies = sizes * sum((2 * n + 1) * tally for n, tally in enumerate(tallies)) > totals**2
    shares = totals / np.maximum(genotypes.ploidy * sizes, 1)
    minor = np.minimum(shares, 1 - shares)
    kept = np.zeros(genotypes.num_loci, bool)
    names, positions = genotypes.chromosomes, genotypes.positions
    if names is None or positions is None:
        order, ends = np.arange(len(kept)), [len(kept)]
    else:
        order = np.lexsort((positions, names))
        ends = [*(np.flatnonzero(names[order][1:] != names[order][:-1]) + 1).tolist(), len(kept)]
    whole = sizes.min() == genotypes.num_individuals
    links = _links(typed[:, order], planes[:, :, order], limit * _SLACK, window, whole)
    for start, end in zip([0, *ends], ends, strict=False):
        loci = order[start:end]
        kept[loci] = _prune(links[start:end], minor[loci].tolist(), varies[loci].tolist(), window)
    return kept


def _as_bits(counts: np.ndarray, ploidy: int) -> tuple[np.ndarray, np.ndarray]:
    """(word, locus), a bit an individual: who is typed, and who has at least 1, 2, ... copies."""
    packed = np.zeros((ploidy + 1, -(-len(counts) // 64), 8, counts.shape[1]), np.uint8)
    for least, plane in enumerate(packed.reshape(ploidy + 1, -1, counts.shape[1])):
        for row, own in enumerate(counts):
            plane[row // 8] += plane[row // 8] + (own >= least).view(np.uint8)
    words = packed.swapaxes(2, 3).copy().view(np.uint64)[..., 0]
    return words[0], words[1:]


def _count(bits: np.ndarray) -> np.ndarray:
    return np.bitwise_count(bits).sum(axis=-2, dtype=np.uint16 if bits.shape[-2] < 1024 else int)


def _links(
    typed: np.ndarray, planes: np.ndarray, limit: float, window: int, whole: bool
) -> list[int]:
    """For each locus, a number whose bit d is set if it is linked to the locus d further on."""
    loci, step = typed.shape[1], max(window, _BLOCK_WORDS // len(typed))
    linked = np.zeros((window, loci), bool)
    # A count is the sum of its planes, and its square their sum with the weights 1, 3, 5, ...
    weights = np.array([np.ones(len(planes)), 2.0 * np.arange(len(planes)) + 1])
    for start in range(0, loci, step):
        seen, own = (bits[..., start : start + step + window].copy() for bits in (typed, planes))
        sizes, moments = _count(seen).astype(float), weights @ _count(own)
        for lag in range(1, min(window, seen.shape[1])):
            size = min(step, seen.shape[1] - lag)
            a, b = slice(size), slice(lag, lag + size)
            if whole:
                n, (x, xx), (y, yy) = sizes[a], moments[:, a], moments[:, b]
            else:
                n = _count(seen[:, a] & seen[:, b]).astype(float)
                x, xx = weights @ _count(own[..., a] & seen[:, b])
                y, yy = weights @ _count(own[..., b] & seen[:, a])
            xy = sum(weights[0] @ _count(own[..., a] & plane[:, b]) for plane in own)
            spread = (n * xx - x * x) * (n * yy - y * y)
            linked[lag, start : start + size] = (n * xy - x * y) ** 2 > limit * spread
    links, some = [0] * loci, np.flatnonzero(linked.any(axis=0))
    rows = np.packbits(linked[:, some], axis=0, bitorder="little").T.copy()
    for locus, row in zip(
        some.tolist(), rows.view(f"V{rows.shape[1]}").ravel().tolist(), strict=True
    ):
        links[locus] = int.from_bytes(row, "little")
    return links


def _prune(links: list[int], minor: list[float], kept: list[bool], window: int) -> list[bool]:
    """In each window, every locus in turn is held against the first that it is linked to."""
    step, alive, end = step_of(window), 0, 0
    linking: list[int] = []
    for start in range(0, len(kept), step):
        # Bit d of `alive` stands for the locus at start + d.
        alive >>= step
        added = range(end, end := min(start + window, len(kept)))
        alive |= sum(1 << (locus - start) for locus in added if kept[locus])
        linking = [x for x in (*linking, *added) if x >= start and kept[x] and links[x]]
        pending = linking
        while pending:
            again = []
            for locus in pending:
                if kept[locus] and (found := links[locus] & (alive >> (locus - start))):
                    other = locus + (found & -found).bit_length() - 1
                    lost = locus if minor[locus] * _SLACK < minor[other] else other
                    kept[lost], alive = False, alive ^ (1 << (lost - start))
                    again.append(locus)
            pending = again
        if end == len(kept):
            break
    return kept
