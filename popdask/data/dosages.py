"""Genotypes as matrices of allele counts, a block of loci at a time, for products through BLAS."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from popdask.data.genotypes import MISSING, NO_NULL, Genotypes, blocks
from popdask.errors import SettingError

MAX_SIDE = 10_000
"""The most rows of a square matrix that PCA, F_ST and the check of fit will hold."""
_BLAS_DEPTH = 256


@dataclass(frozen=True, eq=False)
class Dosages:
    """A block of loci, with one row for each allele and one column for each individual.

    The second allele of a locus with two says nothing new, so it has no row and the first has
    `weight` 2. Where a phenotype hides the genotype (recessive alleles, unknown dosage), a count
    is 1 or 0 for an allele shown or not, out of 1.
    """

    counts: np.ndarray
    """(row, sample) float32."""
    copies: np.ndarray
    """(row, sample) float32: what the count is out of; 0 where the locus is missing."""
    ploidy: np.ndarray
    """(row, sample): the allele copies behind the call."""
    locus: np.ndarray
    allele: np.ndarray
    """(row,): an index into all the alleles of all loci."""
    weight: np.ndarray
    phenotype: np.ndarray
    null: np.ndarray

    def expected(self, q: np.ndarray, allele_frequency: np.ndarray) -> np.ndarray:
        """(row, sample): the mean of counts / copies, given ancestry and frequencies."""
        return self.shown(allele_frequency[self.allele] @ q.T, self.ploidy)

    def shown(self, frequency: np.ndarray, ploidy: np.ndarray) -> np.ndarray:
        """Turn rows of allele frequencies, in place, into chances of showing at phenotypes."""
        dominant = self.phenotype & ~self.null
        frequency[dominant] = 1 - (1 - frequency[dominant]) ** ploidy[dominant]
        frequency[self.null] **= ploidy[self.null]
        return frequency


def rows_per_locus(genotypes: Genotypes) -> np.ndarray:
    """(locus,): the rows that each locus has; none if it has only one allele."""
    alleles = np.diff(genotypes.allele_offsets)
    mirrored = alleles == 2
    if genotypes.dosage_unknown is not None:
        # Two codominant alleles of unknown dosage show in three ways, which takes two rows.
        mirrored &= ~genotypes.ambiguous_loci() | (genotypes.nulls() != NO_NULL)
    return np.where(alleles < 2, 0, alleles - mirrored)


def dosages(genotypes: Genotypes, loci: np.ndarray | None = None) -> Iterator[Dosages]:
    """Blocks that cover these loci (by default all), in order."""
    rows, hidden = rows_per_locus(genotypes), genotypes.ambiguous_loci()
    nulls = genotypes.nulls()
    loci = np.flatnonzero(rows) if loci is None else loci[rows[loci] > 0]
    if not len(loci):
        return
    depth = max(_BLAS_DEPTH, (1 << 21) // genotypes.num_individuals)
    cuts = np.flatnonzero(np.diff(np.cumsum(rows[loci]) // depth)) + 1
    for part in np.split(loci, cuts):
        local = np.repeat(np.arange(len(part)), rows[part])
        locus = part[local]
        index = np.arange(len(local)) - np.searchsorted(local, local)
        calls = np.ascontiguousarray(genotypes.calls.take(part, axis=1).transpose(2, 1, 0))
        ploidy = (calls != MISSING).sum(axis=0, dtype=np.int8)[local]
        counts = np.zeros(ploidy.shape, np.int8)
        for copy in calls:
            counts += copy[local] == index.astype(copy.dtype)[:, None]
        phenotype, copies = hidden[locus], ploidy.astype(np.float32)
        counts[phenotype], copies[phenotype] = counts[phenotype] > 0, ploidy[phenotype] > 0
        yield Dosages(
            counts=counts.astype(np.float32),
            copies=copies,
            ploidy=ploidy,
            locus=locus,
            allele=genotypes.allele_offsets[locus] + index,
            weight=np.where(rows[locus] == 1, 2, 1).astype(np.float32),
            phenotype=phenotype,
            null=phenotype & (index == nulls[locus]),
        )


def allele_table(genotypes: Genotypes) -> np.ndarray:
    """(sample, allele) float32: each individual's copies of every allele, as they are called."""
    counts = np.zeros((genotypes.num_individuals, genotypes.num_alleles), np.float32)
    for row, calls in zip(counts, genotypes.calls, strict=True):
        alleles = (calls + genotypes.allele_offsets[:-1, None])[calls != MISSING]
        row += np.bincount(alleles, minlength=len(row))
    return counts


class Gram:
    """The sum of block.T @ block over (row, sample) blocks, kept in one float32 matrix."""

    def __init__(self, size: int) -> None:
        self._upper = np.zeros((size, size), np.float32, order="F")

    def add(self, block: np.ndarray) -> None:
        from scipy.linalg.blas import ssyrk  # workers import this module, and scipy loads slowly

        self._upper = ssyrk(1.0, block.T, beta=1.0, c=self._upper, overwrite_c=True)

    def finish(self) -> np.ndarray:
        """The symmetric matrix. Nothing may be added afterwards."""
        matrix = self._upper.T
        for rows in blocks(len(matrix), len(matrix)):
            matrix[rows, rows] += np.tril(matrix[rows, rows], -1).T
            matrix[rows, rows.stop :] = matrix[rows.stop :, rows].T
        return matrix


def site_codes(sites: ArrayLike, individuals: int) -> tuple[np.ndarray, pd.Index]:
    """Each individual's index into the sites, or -1 for a blank; and the sites, as first met."""
    labels = pd.Series(np.asarray(sites, dtype=object).ravel())
    if len(labels) != individuals:
        raise SettingError(f"There are {len(labels):,} sites for {individuals:,} individuals.")
    codes, names = pd.factorize(labels.astype(str).where(labels.notna() & (labels != "")))
    return codes, pd.Index(names, name="site")


def spread_loci(genotypes: Genotypes, most: int) -> np.ndarray:
    """(locus,) bool: up to `most` of the variable loci, evenly spaced."""
    variable, kept = (
        np.flatnonzero(np.diff(genotypes.allele_offsets) > 1),
        np.zeros(genotypes.num_loci, bool),
    )
    kept[variable[np.linspace(0, len(variable) - 1, min(most, len(variable))).astype(int)]] = True
    return kept
