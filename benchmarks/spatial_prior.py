"""What `smooth(x, y)` gains on weak, spatially ordered data, and what the test of distance costs.

    PYTHONPATH=tests python benchmarks/spatial_prior.py

Two or three populations of 180 individuals hold patches of a square, with a cline between. They
come from msprime, at 12 microsatellites or 100 SNPs.
"""

import time

import designs
import numpy as np
import pandas as pd
from drifted import genotypes_of
from measure import run_parts
from scipy.spatial.distance import cdist
from scipy.special import softmax

import popdask
from popdask.reducers.model_fit.pattern import pattern
from popdask.simulate import similarity

SMOOTH = {"model": "pops-admixture", "covariates": "smooth(x, y)"}


def patches(rng, snps):
    k, loci, places = rng.integers(2, 4), 100 if snps else 12, rng.uniform(-1, 1, (180, 2))
    turns = rng.uniform(0, 7) + 2 * np.pi * np.arange(k) / k
    q = softmax(-5 * cdist(places, 0.6 * np.c_[np.cos(turns), np.sin(turns)]) ** 2, 1)
    pools = designs.coalescent(rng, "star", snps, loci, np.full(k, 0.04), np.zeros(k, int), 0, 360)
    origins = np.array([rng.choice(k, (loci, 2), p=shares) for shares in q])
    copies = np.array(list(pools)).reshape(loci, k, 180, 2).transpose(2, 0, 3, 1)
    return np.take_along_axis(copies, origins[..., None], 3)[..., 0], places, q


def gain():
    rows = []
    with popdask.local_cluster(1) as client:
        for seed in designs.FRESH_SEEDS[:8]:
            rng = np.random.default_rng(seed)
            values, places, q = patches(rng, snps := bool(seed % 2))
            for name, (at, model) in {
                "admixture": (places, {}),
                "smooth": (places, SMOOTH),
                "smooth, shuffled": (rng.permutation(places), SMOOTH),
            }.items():
                data = genotypes_of(values, x=at[:, 0], y=at[:, 1])
                options = {"seed": seed, "client": client, "quiet": True, "overwrite": True}
                found = popdask.run(data, "o.zarr", k=q.shape[1], **options | model).q()
                rows.append((name, snps, 1 - similarity(q, found.to_numpy())))
    table = pd.DataFrame(rows, columns=["model", "snps", "error"])
    return table.pivot_table("error", "model", "snps", margins=True).round(3).to_string()


def cost():
    for family in "map-line", "map-field", "map-islands":
        data, start = designs.make(family, 1000).genotypes, time.perf_counter()
        popdask.run(data, "o.zarr", seed=1, quiet=True, overwrite=True)
        whole, results = time.perf_counter() - start, popdask.open("o.zarr")
        results.best_k()
        start = time.perf_counter()
        pattern(results.analysis, "admixture")
        print(f"{family}: {time.perf_counter() - start:.2f} s of {whole:.1f}")


if __name__ == "__main__":
    run_parts(gain, cost)
