"""Whole commands and large data. Name parts to run only those.

PYTHONPATH=tests python benchmarks/whole_runs.py [start_up default_run ...]
"""

import os
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import peers
import study
from bed_reader import to_bed
from measure import popdask_cost, run_parts
from side_by_side import child_seconds, pack_of, run_structure, simulated, structure_sweep

import popdask
from popdask import simulate
from popdask.models.runtime.pack import make_pack


def public(name):
    return Path(os.environ["POPDASK_TEST_DATA"]) / "papers" / name


def start_up():
    shortest = min(popdask_cost("--help").seconds for _ in range(5))
    run = (
        "run",
        public("hubisz2009_126x377.str"),
        "-k",
        "1-7",
        "--model",
        "admixture,admixture-locprior",
    )
    empty = os.environ | {"POPDASK_CACHE_DIR": str(Path("cache").absolute())}
    cold, warm = (
        popdask_cost(*run, "--burnin", 4, "--sweeps", 2, "-o", name, env=empty).seconds
        for name in ("cold.zarr", "warm.zarr")
    )
    return (
        f"--help {shortest:.2f} s; compiling for two models at K = 1 to 7 adds {cold - warm:.1f} s"
    )


def default_run():
    """STRUCTURE's 160 chains would take many minutes, so its time is from its sweeps at each K."""
    truth = simulated(250, 12, 10, 4)
    truth.write("data.str")
    run = "run", "data.str", "-k", "1-10", "--workers", 2
    popdask_cost(*run, "--burnin", 4, "--sweeps", 2, "-o", "warm.zarr")
    ours = popdask_cost(*run, "-o", "timed.zarr").seconds
    theirs = sum(structure_sweep(truth.genotypes, k) for k in range(1, 11)) * 30_000 * 16 / 2
    return f"{ours:.1f} s against {theirs:.0f} s for STRUCTURE on two cores: {theirs / ours:.0f}x"


def one_chain():
    stand_in, lines = Path(sys.executable).with_name("popdask-structure"), []
    for shape, lengths in {
        (250, 100, 2, 5): (10_000, 20_000),
        (100, 10, 8, 2): (1000, 1000),
    }.items():
        genotypes, k = simulated(*shape).genotypes, shape[-1]
        run_structure(genotypes, k, 4, 2, stand_in)
        theirs, ours = (run_structure(genotypes, k, *lengths, p)[0] for p in (None, stand_in))
        lines.append(
            f"{shape}, {lengths}: popdask-structure {ours:.1f} s, STRUCTURE {theirs:.1f} s"
        )
    return "\n".join(lines)


def threads():
    pack, seconds = pack_of(simulated(500, 5000, 2, 4).genotypes, 4, burnin=0), {}
    for pack.threads in (1, 2, 1, 2):
        start = time.perf_counter()
        pack.advance(100)
        seconds[pack.threads] = time.perf_counter() - start
    return f"one pack on two cores is {seconds[1] / seconds[2]:.2f} times as fast as on one"


def write_plink(genotypes, path):
    to_bed(path, np.where(genotypes.calls[..., 0] < 0, -127, genotypes.calls.sum(2, dtype="i1")))


def best_mode():
    """Plain starts freeze within a few sweeps; 200 are run to be sure."""
    genotypes, options = study.public("papers/jay2011_517x678.str"), {"frequencies": "independent"}
    problem = pack_of(genotypes, 9, model="no-admixture", burnin=150, **options).chains.problem
    plain = replace(problem, settings=replace(problem.settings, burnin=0))

    def final(pack):
        pack.advance(200)
        return pack.draw()["log_likelihood"]

    ours = final(make_pack(problem, 9))
    theirs = np.concatenate([final(make_pack(plain, 9, index=index)) for index in range(32)])[:500]
    return (
        f"16 chains reach {ours.min():,.0f} to {ours.max():,.0f}; "
        f"the best of 500 plain starts reaches {theirs.max():,.0f}"
    )


def fastmixture():
    """popdask's chains are extended until the summary says that they have converged.

    Both times are CPU seconds on one core. fastmixture's is that of its whole command, and
    popdask's that of a whole `run` of the final length.
    """
    lines = []
    for admixture, model in ((0.0, "no-admixture"), (0.0, "admixture"), (0.3, "admixture")):
        truth = simulated(500, 5000, 2, 4, admixture=admixture)
        write_plink(
            truth.genotypes.take_loci(np.diff(truth.genotypes.allele_offsets) == 2), "s.bed"
        )
        before, options = (
            child_seconds(),
            ["--bfile", "s", "--K", "4", "--threads", "1", "--out", "f"],
        )
        subprocess.run([peers.program("fastmixture"), *options], check=True, capture_output=True)
        theirs = child_seconds() - before, np.loadtxt(next(Path().glob("f.K4*.Q")))

        burnin, sweeps = 60, 50
        same = {"k": 4, "model": model, "burnin": burnin, "seed": 1, "overwrite": True}
        results = popdask.run("s.bed", "o.zarr", sweeps=sweeps, draws=25, quiet=True, **same)
        while not results.summary()["converged"].all():
            results = popdask.extend("o.zarr", sweeps=(sweeps := sweeps + 50), quiet=True)
        before, lengths = (
            child_seconds(),
            ["--burnin", burnin, "--sweeps", sweeps, "--draws", sweeps // 2],
        )
        popdask_cost(
            "run", "s.bed", "-k", 4, "--model", model, *lengths, "--seed", 1, "--workers", 1
        )
        ours = child_seconds() - before, results.q().to_numpy()
        figures = (
            f"{s:.1f} s, similarity {simulate.similarity(truth.q, q):.3f}"
            for s, q in (ours, theirs)
        )
        lines.append(
            f"alpha {admixture}, {model}, {burnin} + {sweeps} sweeps: "
            + "; fastmixture ".join(figures)
        )
    return "\n".join(lines)


if __name__ == "__main__":
    run_parts(start_up, default_run, one_chain, threads, best_mode, fastmixture)
