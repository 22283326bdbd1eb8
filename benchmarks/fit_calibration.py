"""How often the check of fit and the PCA's count of clusters are right, on simulated data.

PYTHONPATH=tests python benchmarks/fit_calibration.py [DATA_SETS]

Prints the two tables of docs/fit.md.
"""

import sys

import numpy as np
from drifted import drifted, sample
from pack_fits import best_chain
from pedigrees import with_relatives

import popdask
from popdask.reducers.residuals import check_fit
from popdask.simulate import populations

SEEDS = range(int(sys.argv[1]) if sys.argv[1:] else 40)
FITS = {
    "10 microsatellites, F 0.03": {"loci": 10, "alleles": 10, "fst": 0.03},
    "10 microsatellites, F 0.05": {"loci": 10, "alleles": 10, "fst": 0.05},
    "10 microsatellites, F 0.1, admixed": {"loci": 10, "alleles": 10, "fst": 0.1, "admixture": 0.2},
    "40 microsatellites, F 0.05": {"loci": 40, "alleles": 10, "fst": 0.05},
    "300 SNPs, F 0.05, 10% missing": {"loci": 300, "fst": 0.05, "missing": 0.1},
}


def checked(genotypes, k):
    return check_fit(genotypes, *best_chain(genotypes, k), genotypes.samples["population"])


def outcomes(made):
    true, short, planted = (
        checked(made.genotypes, 3),
        checked(made.genotypes, 2),
        checked(with_relatives(made), 3),
    )
    named = set(zip(planted.relatives["first"], planted.relatives["second"], strict=True))
    pairs = [("ind1", "ind2"), ("ind119", "ind120")]
    return (
        true.missed_structure,
        true.sites["unresolved"].any(),
        len(true.relatives) > 0,
        short.missed_structure,
        *(pair in named for pair in pairs),
    )


print(
    f"Of {len(SEEDS)}: false structure, unresolved, false relatives, merged pair, sibs, duplicate"
)
for name, options in FITS.items():
    counts = np.sum([outcomes(populations(**options, seed=seed)) for seed in SEEDS], axis=0)
    print("", name, *counts, "", sep=" | ", flush=True)


def demes_of_two(rng, loci, alleles):
    root = rng.dirichlet(np.ones(alleles), loci)
    return sample(rng, [drifted(rng, root, 0.25) for _ in range(30)], [2] * 30)


for markers in (20, 10), (300, 2):
    false = sum(
        len(checked(demes_of_two(np.random.default_rng(s), *markers), 1).relatives) > 0
        for s in SEEDS
    )
    print(f"False relatives among 30 demes of two at F = 0.25, {markers[0]} loci: {false}")

print(f"Of {len(SEEDS)} single populations, split by: Tracy-Widom alone, the default")
for individuals, loci, alleles in [(100, 100, 2), (100, 10, 4), (100, 10, 10), (500, 20, 10)]:
    data = [
        populations(individuals=individuals, loci=loci, alleles=alleles, k=1, seed=seed).genotypes
        for seed in SEEDS
    ]
    split = [sum(popdask.pca(g, shuffles=n, k=1).significant > 0 for g in data) for n in (0, None)]
    print("", individuals, loci, alleles, *split, "", sep=" | ", flush=True)
