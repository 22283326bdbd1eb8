"""Sweeps of one chain per CPU second: popdask over STRUCTURE 2.3.4, side by side.

    PYTHONPATH=tests python benchmarks/sweeps.py

Simulated shapes have F = 0.05 and 3% missing data. The real files need POPDASK_TEST_DATA.
"""

import os
from dataclasses import replace

import numpy as np
import pandas as pd
import study
from scipy.stats import gmean
from side_by_side import popdask_sweep, simulated, structure_sweep

from popdask import simulate

SHAPES = [(100, 10, 4, 5), (240, 15, 10, 4), (250, 100, 2, 5), (512, 678, 10, 9), (500, 5000, 2, 4)]
FILES = {
    "corpus/nancycats.str": 4,
    "papers/hubisz2009_126x377.str": 5,
    "papers/jay2011_517x678.str": 9,
}
INDEPENDENT = {"frequencies": "independent"}
MODELS = {
    "admixture": {},
    "with LOCPRIOR": {"model": "admixture-locprior"},
    "no admixture": {"model": "no-admixture"},
    "with LOCPRIOR ": {"model": "no-admixture-locprior"},
    "independent": {"model": "no-admixture"} | INDEPENDENT,
    "POPS": {"model": "pops", "covariates": "factor(population)"} | INDEPENDENT,
}


def data_sets():
    for individuals, loci, alleles, k in SHAPES:
        name = f"{individuals} x {loci}, {alleles} alleles, K = {k}"
        yield name, simulated(individuals, loci, alleles, k).genotypes, k
    for path, k in FILES.items() if "POPDASK_TEST_DATA" in os.environ else ():
        yield f"{path.split('/')[1]}, K = {k}", study.public(path), k


def other_models():
    snps, microsatellites = simulated(250, 100, 2, 3, fst=0.2), simulated(240, 15, 10, 4, fst=0.1)
    calls = snps.genotypes.calls.max(axis=2, keepdims=True).repeat(2, axis=2)
    dominant = replace(snps.genotypes, calls=calls, null_alleles=np.zeros(100, int))
    tetraploid = simulated(240, 15, 10, 4, ploidy=4).genotypes
    yield "known origins", microsatellites.genotypes, 4, {"use_pop_info": True}
    yield "dominant markers", dominant, 3, {}
    yield "dominant, no admixture", dominant, 3, {"model": "no-admixture"}
    yield "unknown dosage", replace(tetraploid, dosage_unknown=np.ones(15, bool)), 4, {}
    for name, phased in (("phased", True), ("unphased", False)):
        linked = simulate.linked(k=3, missing=0.03, phased=phased, seed=1).genotypes
        yield f"linkage, {name}", linked, 3, {"model": "linkage"}


def main():
    ratios = {}
    for name, genotypes, k in data_sets():
        ours = {m: popdask_sweep(genotypes, k, **options) for m, options in MODELS.items()}
        ratios[name] = {m: structure_sweep(genotypes, k, **MODELS[m]) / ours[m] for m in MODELS}
        print(
            f"{name}: admixture {ours['admixture'] / genotypes.calls.size * 1e9:.2f} ns a copy; "
            f"a POPS sweep costs {ours['POPS'] / ours['independent']:.2f} plain ones",
            flush=True,
        )
    table = pd.DataFrame(ratios).T
    table.loc["geometric mean"] = gmean(table)
    print(table.round().astype(int).to_string())
    for name, genotypes, k, options in other_models():
        ratio = structure_sweep(genotypes, k, **options) / popdask_sweep(genotypes, k, **options)
        print(f"{name}: {ratio:.0f}x", flush=True)


if __name__ == "__main__":
    main()
