"""Principal components of genotypes, for the PCA and for the chains' starts."""

from collections.abc import Callable, Iterator

import numpy as np

from popdask.data.dosages import Dosages, dosages, rows_per_locus
from popdask.data.genotypes import Genotypes, blocks
from popdask.data.reads import CHANCES

Blocks = Iterator[np.ndarray]
RARE = 2.0
"""Added to the individuals that carry an allele when it is weighted, lest the rarest dominate."""
_MAX_VECTORS = 1_000


def degrees_of_freedom(genotypes: Genotypes) -> float:
    """How many independent frequencies the loci are worth. A rare allele counts for a part."""
    counts, locus = genotypes.allele_counts(), genotypes.allele_loci()
    frequency = counts / np.bincount(locus, counts).clip(1)[locus]
    weight = frequency / (frequency + RARE / genotypes.num_individuals)
    total, squares = ((weight**power * (1 - frequency)).sum() for power in (1, 2))
    return max(round(total**2 / max(squares, 1e-9), 3), 1.0)


def centred(genotypes: Genotypes, scale: Callable[[Dosages, np.ndarray], np.ndarray]) -> Blocks:
    """(row, sample) blocks of each individual's allele frequencies, less their mean; 0 if missing.

    `scale` gives each row's factor from the block and the rows' means.
    """
    for block in dosages(genotypes):
        typed = block.copies > 0
        shares = block.counts / block.copies.clip(1)
        mean = shares.sum(axis=1) / typed.sum(axis=1, dtype=np.float32).clip(1)
        shares -= mean[:, None]
        shares *= typed
        shares *= scale(block, mean)[:, None]
        yield shares


def standardised(genotypes: Genotypes) -> Blocks:
    """`centred`, with each row in about its standard deviations."""

    def scale(block: Dosages, mean: np.ndarray) -> np.ndarray:
        variance = np.where(block.weight == 2, mean * (1 - mean), mean)
        return 1 / np.sqrt(variance + RARE / genotypes.num_individuals)

    return centred(genotypes, scale)


def read_residuals(genotypes: Genotypes) -> Blocks:
    """(locus, sample) blocks of each individual's expected allele frequency given all its reads,
    less the locus's, in standard deviations. They shrink to 0 with the depth."""
    assert genotypes.likelihoods is not None
    size, counts = genotypes.num_individuals, genotypes.allele_counts().reshape(-1, 2) + 0.5
    frequencies = (counts / counts.sum(1, keepdims=True)).astype(np.float32)
    for loci in blocks(genotypes.num_loci, 3 * size):
        a, b = frequencies[loci].T
        none, one, two = np.moveaxis(CHANCES[genotypes.likelihoods[:, loci]], 2, 0)
        none, one, two = none * a * a, one * a * b, two * b * b
        yield (((one + two) / (none + 2 * one + two) - b) / np.sqrt(a * b + RARE / size)).T


def cross_products(genotypes: Genotypes, parts: Blocks) -> tuple[np.ndarray, np.ndarray | None]:
    """Between individuals or, if they are fewer, between rows; and then also the matrix itself."""
    individuals, rows = genotypes.num_individuals, rows_per_locus(genotypes).sum()
    if 0 < rows < individuals:
        matrix = np.concatenate(list(parts)).astype(float)
        return matrix @ matrix.T, matrix
    product = np.zeros((individuals, individuals) if rows else (1, 1))
    for block in parts:
        product += block.T @ block
    return product, None


def decompose(genotypes: Genotypes, parts: Blocks) -> tuple[np.ndarray, np.ndarray]:
    """Positive eigenvalues, largest first, and individuals' unit eigenvectors."""
    product, matrix = cross_products(genotypes, parts)
    values, vectors = np.linalg.eigh(product)
    positive = np.flatnonzero(values > 1e-6 * max(values[-1], 1))[::-1]  # the rest is rounding
    values, vectors = values[positive], vectors[:, positive[:_MAX_VECTORS]]
    if matrix is not None:
        vectors = matrix.T @ vectors / np.sqrt(values[:_MAX_VECTORS])
    return values, vectors
