"""Start-up, single chains, threads and starts. Name parts to run only those.

PYTHONPATH=tests python benchmarks/whole_runs.py [start_up one_chain ...]
"""

import os
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import study
from measure import popdask_cost, run_parts
from side_by_side import (
    pack_of,
    run_structure,
    simulated,
)

from popdask.models.runtime.pack import make_pack


def start_up():
    shortest = min(popdask_cost("--help").seconds for _ in range(5))
    run = "run", Path(os.environ["POPDASK_TEST_DATA"]) / "corpus" / "nancycats.str", "--seed", 1
    empty = os.environ | {"POPDASK_CACHE_DIR": str(Path("cache").absolute())}
    cold, warm = (popdask_cost(*run, env=empty).seconds for _ in range(2))
    return f"--help {shortest:.2f} s; compiling adds {cold - warm:.1f} s to a search on the cats"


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


if __name__ == "__main__":
    run_parts(start_up, one_chain, threads, best_mode)
