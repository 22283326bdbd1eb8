"""Time and working memory of PCA, F_ST and the check of fit on two large data sets.

python benchmarks/fit_scale.py [snps|microsatellites]

The target is memory that does not grow with the loci: a few matrices over pairs of individuals.
"""

import sys
import time
import tracemalloc
from functools import partial

import numpy as np

from popdask.reducers.model_fit.differentiation import pairwise_fst
from popdask.reducers.model_fit.pca import principal_components
from popdask.reducers.residuals import check_fit
from popdask.simulate import populations

CASES = {
    "snps": {"individuals": 2_000, "loci": 100_000},
    "microsatellites": {"individuals": 5_000, "loci": 20, "alleles": 12},
}
TARGET_MB = 400

for case in sys.argv[1:] or CASES:
    made = populations(**CASES[case], k=5, fst=0.05, missing=0.05, seed=1)
    genotypes, sites = made.genotypes, np.arange(len(made.q)) * 50 // len(made.q)
    for step in (
        partial(principal_components, genotypes),
        partial(pairwise_fst, genotypes, sites),
        partial(check_fit, genotypes, made.q, made.allele_frequency, sites),
    ):
        tracemalloc.start()
        start = time.perf_counter()
        result = step()
        seconds, peak = time.perf_counter() - start, tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        print(f"{case}, {step.func.__name__}: {seconds:.1f} s, {peak:.0f} MB (target {TARGET_MB})")
    print(" ", *result.describe())
