"""From the default command to a converged answer, beside STRUCTURE 2.3.4 and fastmixture2.

    PYTHONPATH=tests python benchmarks/time_to_answer.py [microsatellites one_k search ...]

Every command is run once before it is timed, so that its kernels are compiled.
"""

import subprocess
from pathlib import Path

import numpy as np
import peers
from drifted import read_logs, write_beagle
from measure import popdask_cost, run_parts
from side_by_side import child_seconds, simulated, structure_sweep, write_plink

import popdask
from popdask.simulate import similarity

SNPS = {
    "450 x 20,000, admixed": ((450, 20_000, 2, 4), {"admixture": 0.3}),
    "500 x 20,000, unadmixed": ((500, 20_000, 2, 5), {}),
    "1,000 x 50,000, admixed": ((1_000, 50_000, 2, 6), {"admixture": 0.2}),
}


def default_run(data, *options):
    """Its CPU seconds, its cost, and its results, which must have converged."""
    for _ in range(2):
        before = child_seconds()
        cost = popdask_cost("run", data, *options, "--seed", 1, "-o", "o.zarr", "--overwrite")
    results = popdask.open("o.zarr")
    assert results.summary().loc[("admixture", results.sel().k), "converged"]
    return child_seconds() - before, cost, results


def snp_file(shape, options):
    truth = simulated(*shape, **options)
    write_plink(truth.genotypes.take_loci(np.diff(truth.genotypes.allele_offsets) == 2), "s.bed")
    return truth.q


def fastmixture2(k, *options, data=("-b", "s")):
    before, command = child_seconds(), [peers.program("fastmixture2"), *data, "-o", "f", "-k", k]
    subprocess.run(list(map(str, (*command, *options))), check=True, capture_output=True)
    return child_seconds() - before


def microsatellites():
    """STRUCTURE's 160 chains would take many minutes, so its time is from its sweeps at each K."""
    for k, fst, admixture in ((3, 0.05, 0), (4, 0.05, 0), (4, 0.1, 0.2), (6, 0.1, 0)):
        truth = simulated(240, 12, 10, k, fst=fst, admixture=admixture)
        truth.write("data.str", overwrite=True)
        cpu, cost, results = default_run("data.str", "--workers", 2)
        theirs = sum(structure_sweep(truth.genotypes, n) for n in range(1, 11)) * 30_000 * 16
        print(
            f"K = {k}, F = {fst}, alpha = {admixture}: found K = {results.best_k()}; "
            f"{cpu:.1f} CPU s against {theirs:.0f}, {theirs / cpu:.0f}x; "
            f"{cost.seconds:.1f} s on two cores, {theirs / 2 / cost.seconds:.0f}x"
        )


def beside_five_seeds(name, q, path, data):
    k = q.shape[1]
    theirs = sum(fastmixture2(k, "-s", seed, data=data) for seed in range(5))
    best = max(similarity(q, np.loadtxt(found)) for found in Path().glob(f"f.K{k}.*Q"))
    ours, _, results = default_run(path, "-k", k)
    print(
        f"{name}: {ours:.1f} CPU s against {theirs:.1f} for five seeds, {theirs / ours:.2f}x; "
        f"similarity {similarity(q, results.q().to_numpy()):.4f} against {best:.4f}"
    )


def one_k():
    for name, (shape, options) in SNPS.items():
        beside_five_seeds(name, snp_file(shape, options), "s.bed", ("-b", "s"))


def beagle_file(shape):
    """Half the individuals at 0.7x, and half at 5x."""
    truth, rng = simulated(*shape, admixture=0.3), np.random.default_rng(1)
    depth = rng.choice([0.7, 5], (shape[0], 1))
    write_beagle("s.gz", read_logs(rng, truth.genotypes.calls.sum(2), depth))
    return truth.q


def likelihoods():
    for shape in (200, 20_000, 2, 3), (100, 100_000, 2, 4):
        name = f"{shape[0]} x {shape[1]:,}"
        beside_five_seeds(name, beagle_file(shape), "s.gz", ("--beagle", "s.gz"))


def many_likelihoods():
    beagle_file((200, 500_000, 2, 3))
    cost = popdask_cost("run", "s.gz", "-o", "o.zarr", "--report", "o.html", "--workers", 2)
    return f"K = {popdask.open('o.zarr').best_k()} in {cost}"


def search():
    for name, (shape, options) in list(SNPS.items())[:2]:
        snp_file(shape, options)
        theirs = sum(fastmixture2(k, "--cv", 5) for k in range(1, shape[-1] + 3))
        ours, _, results = default_run("s.bed")
        print(
            f"{name}: found K = {results.best_k()}; {ours:.1f} CPU s against {theirs:.1f}, "
            f"{theirs / ours:.1f}x"
        )


def large():
    snp_file((1_000, 500_000, 2, 4), {"admixture": 0.3})
    cost = popdask_cost("run", "s.bed", "-o", "o.zarr", "--report", "o.html", "--workers", 2)
    return f"K = {popdask.open('o.zarr').best_k()} in {cost}"


def summaries():
    for name, (individuals, sites, options) in {
        "20,000 individuals": (20_000, 3, {}),
        "2,500 sites": (5_000, 2_500, {}),
        "K = 100": (500, 3, {"k": 100, "burnin": 200, "sweeps": 200}),
    }.items():
        genotypes = simulated(individuals, 12, 10, 3).genotypes
        genotypes.samples["population"] = (np.arange(individuals) * sites // individuals).astype(
            str
        )
        popdask.run(genotypes, "o.zarr", seed=1, overwrite=True, quiet=True, **options)
        print(f"{name}: {popdask_cost('summary', 'o.zarr')}")


if __name__ == "__main__":
    run_parts(microsatellites, one_k, search, large, likelihoods, many_likelihoods, summaries)
