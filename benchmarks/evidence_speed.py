"""The CPU time that popdask and MavericK need for the same standard error of the evidence.

Both fit the same model to the same data: K = 2, independent frequencies with lambda = 1 and, under
admixture, alpha held at 1. A Monte Carlo variance falls in proportion to time, so CPU time times
squared error does not depend on the length of a run. Each error is the SD of independent repeats.
Both discard a tenth of their sweeps. popdask's imports and compilation are not counted.

    POPDASK_PEERS=$(.ci/peers.sh) python benchmarks/evidence_speed.py [REPEATS]
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from popdask.data.genotypes import Genotypes
from popdask.data.writing import write_structure
from popdask.models.problem import build_problems
from popdask.models.runtime.pack import make_pack
from popdask.settings.run import RunSettings
from popdask.simulate import populations

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from peers import program
from side_by_side import child_seconds

K, TARGET, ERROR = 2, 20, 0.05
RUNGS = 20
"""Enough that the bias of MavericK's trapezoid rule is small beside its noise."""


def ladders(genotypes: Genotypes, model: str, repeats: int) -> tuple[np.ndarray, float]:
    """Each repeat's estimate, and the CPU seconds of one."""
    settings = RunSettings(
        k=K, model=model, priors="structure", frequencies="independent", infer_alpha=False,
        evidence=True,
        burnin=400, sweeps=3600, seed=1,
    )  # fmt: skip
    (problem,) = build_problems(genotypes, settings).values()
    make_pack(problem, K, "ladder", repeats).advance(settings.burnin + 10)
    estimates, started = [], time.process_time()
    for index in range(repeats):
        pack = make_pack(problem, K, "ladder", index)
        pack.advance(settings.burnin + settings.sweeps)
        estimates.append(pack.means()["log_evidence"])
    return np.array(estimates), (time.process_time() - started) / repeats


def maverick(genotypes: Genotypes, model: str, repeats: int) -> tuple[np.ndarray, float]:
    parameters = {
        "popCol_on": "t", "ploidy": 2, "missingData": -9, "Kmin": K, "Kmax": K,
        "admix_on": "t" if model == "admixture" else "f", "fixAlpha_on": "t", "alpha": 1.0,
        "mainRepeats": 1, "mainBurnin": 1, "mainSamples": 10, "outputQmatrix_ind_on": "f",
        "thermodynamic_on": "t", "thermodynamicRungs": RUNGS, "thermodynamicBurnin": 40,
        "thermodynamicSamples": 360,
    }  # fmt: skip
    executable, estimates = program("MavericK"), []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_structure(genotypes, folder / "named.str")
        (folder / "data.txt").write_text((folder / "named.str").read_text().partition("\n")[2])
        lines = (f"{key}\t{value}\n" for key, value in parameters.items())
        # MavericK skips the first line of its parameters.
        (folder / "parameters.txt").write_text("".join(["# parameters\n", *lines]))
        files = ["-masterRoot", f"{folder}/", "-data", "data.txt", "-parameters", "parameters.txt"]
        started = child_seconds()
        for _ in range(repeats):
            subprocess.run([executable, *files], check=True, capture_output=True)
            estimates.append(pd.read_csv(folder / "outputEvidence.csv")["logEvidence_TI"].item())
    seconds = child_seconds() - started
    return np.array(estimates), seconds / repeats


def sequential(genotypes: Genotypes, rng: np.random.Generator, size: int = 15_000) -> float:
    """The admixture evidence by sequential Monte Carlo over allele copies: a third opinion."""
    offsets, each, total = genotypes.allele_offsets, np.arange(size), 0.0
    by_allele = np.ones((size, genotypes.num_alleles, K), np.int8)
    by_locus = np.tile(np.diff(offsets).astype(np.int8)[:, None], (size, 1, K))
    for calls in rng.permutation(genotypes.calls):
        own, weight = np.ones((size, K)), np.ones(size)
        for (locus, _), call in np.ndenumerate(calls):
            allele = offsets[locus] + call
            odds = own / own.sum(1, keepdims=True) * by_allele[:, allele] / by_locus[:, locus]
            weight *= odds.sum(1)
            cluster = (odds / rng.exponential(size=odds.shape)).argmax(1)
            for counts in (own, by_allele[:, allele], by_locus[:, locus]):
                counts[each, cluster] += 1
        total += np.log(weight.mean())
        kept = rng.choice(size, size, p=weight / weight.sum())
        by_allele, by_locus = by_allele[kept], by_locus[kept]
    return total


def main(repeats: int = 30) -> None:
    genotypes = populations(individuals=30, loci=8, alleles=4, k=K, fst=0.15, seed=1).genotypes
    doubt = stats.f.ppf(0.95, repeats - 1, repeats - 1)
    for model in ("no-admixture", "admixture"):
        print(f"{model}: 30 individuals, 8 loci, K = {K}, {repeats} repeats")
        costs, means, errors = [], [], []
        for name, estimate in (("MavericK", maverick), ("popdask", ladders)):
            values, seconds = estimate(genotypes, model, repeats)
            costs.append(seconds * values.var(ddof=1) / ERROR**2)
            means.append(values.mean())
            errors.append(stats.sem(values))
            print(
                f"  {name:8}  log evidence {means[-1]:.3f} +- {errors[-1]:.3f}; one repeat has SD "
                f"{values.std(ddof=1):.3f} and takes {seconds:.2f} s, so an error of {ERROR} "
                f"takes {costs[-1]:.2f} s"
            )
        gap, ratio = means[1] - means[0], costs[0] / costs[1]
        print(f"  They differ by {gap:.3f}, or {abs(gap) / np.hypot(*errors):.1f} standard errors.")
        print(
            f"  popdask is {ratio:.1f}x as fast (90% interval {ratio / doubt:.1f} to "
            f"{ratio * doubt:.1f}); target {TARGET}x"
        )
    rng = np.random.default_rng(0)
    third = [sequential(genotypes, rng) for _ in range(6)]
    print(f"  Sequential Monte Carlo gives {np.mean(third):.2f} +- {stats.sem(third):.2f}.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
