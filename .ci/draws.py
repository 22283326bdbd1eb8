"""Prints a digest of each model's chains after a few sweeps, to compare platforms bit for bit."""

import hashlib
import sys
from dataclasses import replace

import numpy as np

import popdask
from popdask.models.problem import build_problems
from popdask.models.runtime.pack import make_pack
from popdask.settings.run import RunSettings

# Whole numbers only, so that the input cannot differ between platforms.
rng = np.random.default_rng(1)
sites = np.arange(30) % 3
calls = 1 + rng.integers(0, 3, (30, 12, 2)) + sites[:, None, None] * rng.integers(0, 2, (30, 12, 2))
genotypes = popdask.read(calls)
samples = genotypes.samples.assign(location=sites.astype(str), x=rng.permutation(30).astype(str))
genotypes = replace(genotypes, samples=samples, map_distances=np.array([-1.0] + [0.5] * 11))

for model in sys.argv[1:]:
    covariates = "x" if model.startswith("pops") else ()
    settings = RunSettings(k=3, model=model, covariates=covariates, burnin=50, sweeps=50, seed=1)
    (problem,) = build_problems(genotypes, settings).values()
    pack = make_pack(problem, 3)
    pack.advance(100)
    values = pack.draw() | pack.means()
    digest = hashlib.sha256(b"".join(values[name].tobytes() for name in sorted(values)))
    print(model, digest.hexdigest()[:16], flush=True)
