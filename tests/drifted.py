"""Small studies built from explicit allele frequencies, (locus, allele)."""

import numpy as np
import pandas as pd

from popdask.data.encoding import encode


def drifted(rng, frequencies, fst):
    shapes = np.maximum(frequencies * (1 - fst) / fst, 1e-3)
    return np.array([rng.dirichlet(row) for row in shapes])


def alleles(rng, frequencies, size):
    """(individual, locus, copy), counted from 1."""
    chances = rng.random((size, len(frequencies), 2, 1))
    return 1 + (chances > frequencies.cumsum(1)[:, None, :-1]).sum(-1)


def genotypes_of(values, **columns):
    ids = [f"ind{i + 1}" for i in range(len(values))]
    table = pd.DataFrame(columns, range(len(values))).astype(str)
    return encode(values, values < 0, ids=ids, samples=table)


def sample(rng, populations, sizes, **columns):
    values = np.concatenate([alleles(rng, *pair) for pair in zip(populations, sizes, strict=True)])
    return genotypes_of(values, population=np.repeat(np.arange(len(sizes)) + 1, sizes), **columns)
