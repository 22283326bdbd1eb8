"""The exact test of Hardy-Weinberg proportions, within sites."""

import numpy as np

from popdask.data.genotypes import Genotypes

_TIE = 1e-9
"""Log probabilities this close are equal."""


def in_proportion(genotypes: Genotypes, sites: np.ndarray, least: float) -> np.ndarray:
    """(locus,) bool: no site gives a p-value below `least`. Site -1 is nobody's, and is not tested.

    Where a site has more than two alleles, each is tested against the rest, and `least` is divided
    by their number.
    """
    alleles = np.diff(genotypes.allele_offsets)
    members = [np.flatnonzero(sites == site) for site in range(sites.max() + 1)]
    smallest = np.ones((len(members), genotypes.num_loci))
    seen = np.zeros(smallest.shape, np.int16)
    for allele in range(alleles.max()):
        # The second of two alleles gives the same test as the first.
        loci = np.flatnonzero(alleles > (max(allele, 2) if allele else 1))
        if not len(loci):
            continue
        part = genotypes if allele == 0 else genotypes.take_loci(loci)
        counts = part.copies_of(np.full(part.num_loci, allele))
        for site, rows in enumerate(members):
            tallies = _tally(counts, rows)
            none, one, two = tallies[:, loci] if allele == 0 else tallies
            smallest[site, loci] = np.minimum(smallest[site, loci], p_values(none, one, two, least))
            seen[site, loci] += one + two > 0
    return (smallest * np.where(seen > 2, seen, 1)).min(axis=0, initial=1) >= least


def _tally(counts: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """(3, locus): how many of these individuals have 0, 1 and 2 copies."""
    tallies = np.zeros((3, counts.shape[1]), np.int64)
    for part in np.array_split(rows, -(-len(rows) // 255)):
        small = np.zeros(tallies.shape, np.uint8)
        for row in part.tolist():
            small += (counts[row] == np.arange(3, dtype=np.int8)[:, None]).view(np.uint8)
        tallies += small
    return tallies


def p_values(none: np.ndarray, one: np.ndarray, two: np.ndarray, below: float = 1.0) -> np.ndarray:
    """The chance, given the allele counts, of a number of heterozygotes no likelier than `one`.

    A p-value that is surely not under `below` is given as a lower bound, which is much quicker.

    >>> p_values(np.array([1]), np.array([0]), np.array([1])).round(4).tolist()
    [0.3333]
    """
    size, rare = none + one + two, one + 2 * np.minimum(none, two)
    log_factorial = np.cumsum(np.log(np.arange(2 * size.max() + 1).clip(1)))

    def log_chance(n: np.ndarray, copies: np.ndarray, mixed: np.ndarray) -> np.ndarray:
        pure = (copies - mixed) // 2
        ways = log_factorial[n] - log_factorial[pure] - log_factorial[n - mixed - pure]
        orders = log_factorial[2 * n] - log_factorial[copies] - log_factorial[2 * n - copies]
        return ways - log_factorial[mixed] + mixed * np.log(2) - orders

    observed = log_chance(size, rare, one)
    values = np.exp(observed)
    open_ = np.flatnonzero(values < below)
    keys = (size[open_] * len(log_factorial) + rare[open_]) * len(log_factorial) + one[open_]
    _, first, kind = np.unique(keys, return_index=True, return_inverse=True)
    sums = np.empty(len(first))
    for part in np.array_split(np.arange(len(first)), 1 + len(first) * size.max() // 200_000):
        tests = open_[first[part], None]
        mixed = rare[tests] - 2 * np.arange(rare[tests].max(initial=0) // 2 + 1)
        logs = log_chance(size[tests], rare[tests], np.where(mixed < 0, rare[tests], mixed))
        sums[part] = np.exp(logs).sum(1, where=(mixed >= 0) & (logs <= observed[tests] + _TIE))
    values[open_] = sums[kind]
    return values.clip(max=1)
