"""How well known populations can be told apart, with each individual left out of its own."""

from itertools import combinations

import numpy as np

from popdask.data.genotypes import MISSING, Genotypes, blocks


def log_likelihoods(genotypes: Genotypes, population: np.ndarray) -> np.ndarray:
    """(sample, population): log Pr(genotype | the population's other members).

    Frequencies are Dirichlet(1 / alleles) a priori, as Rannala and Mountain (1997) have them.
    `population` is counted from 0, and is negative for those who inform none.
    """
    count, (size, _, ploidy) = population.max() + 1, genotypes.calls.shape
    own = (population[:, None] == np.arange(count))[:, None]
    found = np.zeros((size, count))
    for part in blocks(genotypes.num_loci, size * ploidy * count):
        calls, offsets = (
            genotypes.calls[:, part],
            genotypes.allele_offsets[part.start : part.stop + 1],
        )
        typed, prior = calls != MISSING, 1 / np.diff(offsets).clip(1)[:, None]
        rows = np.where(typed, calls + (offsets[:-1] - offsets[0])[:, None], 0)
        known = typed & (population >= 0)[:, None, None]
        cells = (rows * count + population[:, None, None])[known]
        counts = np.bincount(cells, minlength=(offsets[-1] - offsets[0] + 1) * count).reshape(
            -1, count
        )
        totals = typed.sum(2).T @ own[:, 0] - own * typed.sum(2, keepdims=True)
        for copy in range(ploidy):
            same = calls == calls[..., copy, None]
            seen = counts[rows[..., copy]] - own * same.sum(2, keepdims=True) + prior
            seen += same[..., :copy].sum(2, keepdims=True)
            chance = seen / (totals + 1 + typed[..., :copy].sum(2, keepdims=True))
            found += np.log(np.where(typed[..., copy, None], chance, 1)).sum(1)
    return found


def pairwise_accuracy(genotypes: Genotypes, population: np.ndarray) -> dict[tuple[int, int], float]:
    """For each two populations, the share of their members who are likelier in their own."""
    fit, present = log_likelihoods(genotypes, population), np.unique(population[population >= 0])

    def right(own: int, other: int) -> float:
        return float((fit[population == own, own] > fit[population == own, other]).mean())

    return {(a, b): (right(a, b) + right(b, a)) / 2 for a, b in combinations(present.tolist(), 2)}
