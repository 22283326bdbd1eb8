"""The time to find modes and align chains, and the time and size of a report.

    PYTHONPATH=tests python benchmarks/alignment.py [STORE]

Without a store of 2 models x 10 K x 16 chains, one is made first from simulated microsatellites.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import planted

import popdask
from popdask.reducers.alignment.matching import align_chains, h_prime, permute
from popdask.reducers.alignment.modes import find_modes
from popdask.simulate import populations


def show(what, figure, target, unit):
    verdict = "met" if figure < target else "MISSED"
    print(f"{what}: {figure:.2f} {unit} (target: under {target} {unit}, {verdict})")


def seconds_to_align(sets):
    start = time.perf_counter()
    for q, truth in sets:
        modes = find_modes(q).values
        assert (modes == truth).all()
        for number in (1, 2):
            members = q[modes == number]
            h_prime(permute(members, align_chains(members)))
    return time.perf_counter() - start


def main(folder):
    rng = np.random.default_rng(1)
    small = [planted.two_modes(rng, 237, k) for k in range(2, 7)]
    show("Modes of 14 and 6 at K = 2 to 6", seconds_to_align(small), 0.5, "s")
    large = [planted.two_modes(rng, 517, 9, sizes=(400, 112))]
    show("512 chains of 517 individuals at K = 9", seconds_to_align(large), 5, "s")

    store = sys.argv[1] if sys.argv[1:] else folder / "run.zarr"
    if not sys.argv[1:]:
        data = populations(individuals=237, loci=9, alleles=12, k=5, fst=0.1, seed=1).genotypes
        options = {"burnin": 1000, "sweeps": 3000, "seed": 1, "quiet": True}
        popdask.run(data, store, k="1-10", model="admixture,admixture-locprior", **options)
    report, start = folder / "report.html", time.perf_counter()
    subprocess.run([sys.executable, "-m", "popdask_cli", "report", store, "-o", report], check=True)
    show("popdask report, with start-up", time.perf_counter() - start, 10, "s")
    show("Its size", report.stat().st_size / 1e6, 5, "MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
