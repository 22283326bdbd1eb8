"""What the studies share: data sets, scores, and a folder of results that lets them resume."""

import argparse
import json
import os
import shutil
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import popdask
from popdask import simulate
from popdask.data.files import new_file

CONTINENTS = "papers/hubisz2009_126x377.str"


def arguments(description):
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("-o", "--output", type=Path, default=Path("benchmarks/results"))
    parser.add_argument("--scheduler", help="a running Dask cluster that can write the output")
    parser.add_argument("--workers", type=int, help="local workers; by default one a core")
    return parser


@contextmanager
def cluster(options):
    from distributed import Client

    with (
        Client(options.scheduler)
        if options.scheduler
        else popdask.local_cluster(options.workers) as client
    ):
        yield client


@cache
def public(name, samples=None):
    """A public data set from the folder that POPDASK_TEST_DATA names."""
    if "POPDASK_TEST_DATA" not in os.environ:
        raise SystemExit(f"Set POPDASK_TEST_DATA to a folder that holds {name}.")
    folder = Path(os.environ["POPDASK_TEST_DATA"])
    return popdask.read(folder / name, samples=samples and folder / samples)


def data_set(design, seed, **options):
    """Genotypes and their true ancestry: a simulation, or loci drawn from the five continents."""
    if design != "continents":
        truth = simulate.by_name(design, seed=seed, **options)
        return truth.genotypes, np.asarray(truth.q)
    whole = public(CONTINENTS)
    loci = np.random.default_rng(seed).permutation(whole.num_loci)[: options["loci"]]
    return whole.take_loci(np.sort(loci)), pd.get_dummies(whole.samples["population"]).to_numpy(
        float
    )


def remembered(path, compute):
    """The JSON at `path`, computed if it is not there. A half-done store beside it resumes."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        store = path.with_suffix(".zarr")
        result = compute(store)
        with new_file(path) as draft:
            draft.write_text(json.dumps(result, default=lambda x: np.asarray(x).tolist()))
        shutil.rmtree(store, ignore_errors=True)
    return json.loads(path.read_text())


def name_of(*parts, **options):
    return "_".join([*map(str, parts), *(f"{n}={v}" for n, v in options.items())]) + ".json"


def scores(results, model, true_q):
    """The similarity at the true K, the K that the verdict chooses, and r."""
    solution = results.sel(model, k=true_q.shape[1])
    found = {"model": model, "similarity": simulate.similarity(true_q, solution.q.to_numpy())}
    if len(results.analysis.ks(model)) > 1:
        found["k"] = results.best_k(model)
    if model.endswith("locprior"):
        found["r"] = float(solution.draws("r")["r"].mean())
    return found
