"""Small studies built from explicit allele frequencies, (locus, allele)."""

import gzip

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


def brood(rng, mother, father, size):
    """Full siblings, from two individuals' (locus, copy) alleles."""
    loci = np.arange(len(mother))
    picks = rng.integers(2, size=(2, size, len(loci)))
    return np.stack([mother[loci, picks[0]], father[loci, picks[1]]], -1)


def inbred(rng, values, f):
    return np.where(rng.random((*values.shape[:2], 1)) < f, values[..., :1], values)


def read_logs(rng, dosages, depth):
    """(individual, locus, 3) log10 likelihoods of the reads, of which 1% are wrong."""
    reads, chances = rng.poisson(depth, dosages.shape), np.array([0.01, 0.5, 0.99])
    second = rng.binomial(reads, chances[dosages])[..., None]
    return second * np.log10(chances) + (reads[..., None] - second) * np.log10(1 - chances)


def write_beagle(path, logs):
    names = [f"Ind{i}" for i in range(len(logs)) for _ in range(3)]
    with (gzip.open if str(path).endswith(".gz") else open)(path, "wt") as file:
        print("marker", "allele1", "allele2", *names, sep="\t", file=file)
        row = "\t%.6f" * len(names)
        for locus in range(logs.shape[1]):
            chances = 10 ** logs[:, locus]
            chances /= chances.sum(1, keepdims=True)
            print(f"chr1_{locus + 1}\t0\t1" + row % tuple(chances.ravel().tolist()), file=file)
    return path


def crosses(rng, parents, kinds):
    """Individuals of the hybrid classes `kinds`, bred from gametes of two parental populations."""
    size = len(kinds)
    pools = [alleles(rng, frequencies, size) for frequencies in parents]
    gametes = np.array([[0, 0], [1, 1], [0, 1], [0.5, 0.5], [0, 0.5], [1, 0.5]])[kinds]
    return np.where(rng.random(pools[0].shape) < gametes[:, None], pools[1], pools[0])
