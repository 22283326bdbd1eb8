"""Random allele frequencies, and genotypes drawn from them."""

from collections.abc import Callable

import numpy as np

ROOT_CONCENTRATION = 0.8
"""Hubisz et al. draw the ancestor's frequencies from Dirichlet(0.8, ..., 0.8)."""
_BLOCK_COPIES = 1 << 21


def dirichlet(rng: np.random.Generator, alpha: np.ndarray) -> np.ndarray:
    """One Dirichlet draw along the last axis for each row of `alpha`.

    Gamma(a) is Gamma(a + 1) U^(1/a); taken in logs, tiny parameters cannot underflow a whole row.
    """
    logs = np.log(rng.gamma(alpha + 1)) - rng.exponential(size=alpha.shape) / alpha.clip(1e-300)
    weights = np.exp(logs - logs.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


def root_frequencies(rng: np.random.Generator, loci: int, alleles: int) -> np.ndarray:
    """(locus, allele) frequencies of an ancestral population."""
    return dirichlet(rng, np.full((loci, alleles), ROOT_CONCENTRATION))


def drifted(rng: np.random.Generator, root: np.ndarray, k: int, fst: float) -> np.ndarray:
    """(cluster, locus, allele) frequencies, each Dirichlet(root (1 - F) / F)."""
    copies = np.repeat(root[None], k, axis=0)
    return dirichlet(rng, copies * (1 - fst) / fst) if fst else copies


def categorical(rng: np.random.Generator, shares: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Draws of that shape from `shares`, whose other axes than the last broadcast to it."""
    uniform = rng.random(shape)
    drawn = np.zeros(shape, np.int8)
    for bound in np.moveaxis(shares.cumsum(axis=-1), -1, 0)[:-1]:
        drawn += uniform >= bound
    return drawn


def draw_alleles(
    rng: np.random.Generator,
    frequencies: np.ndarray,
    origins: Callable[[slice], np.ndarray],
    individuals: int,
    ploidy: int,
) -> np.ndarray:
    """(sample, locus, copy) allele indices, drawn in blocks of loci to bound the memory.

    `origins` gives the cluster of each copy in a block, and is asked for the blocks in order.
    """
    loci = frequencies.shape[1]
    drawn = np.zeros((individuals, loci, ploidy), np.int8)
    step = max(1, _BLOCK_COPIES // (individuals * ploidy))
    for start in range(0, loci, step):
        block = slice(start, min(start + step, loci))
        size = block.stop - start
        cells = origins(block).astype(np.intp) * size + np.arange(size)[:, None]
        uniform = rng.random((individuals, size, ploidy))
        for bound in np.moveaxis(frequencies[:, block].cumsum(axis=-1), -1, 0)[:-1]:
            drawn[:, block] += uniform >= bound.ravel()[cells]
    return drawn
