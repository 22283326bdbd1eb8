"""popdask beside STRUCTURE 2.3.4 on the same weak data sets: similarity to the truth, and K chosen.

    PYTHONPATH=tests python benchmarks/weak_data.py

STRUCTURE runs one chain at each K and popdask one pack, of equal length, each under its default
priors. Stop it at any time; it goes on from what is in the output folder.
"""

from functools import partial

import pandas as pd
import peers
import study

import popdask
from popdask import simulate

POINTS = [
    # design, its options, ancestry model, K tried, burn-in, kept sweeps, data sets
    ("continents", {"loci": 6}, "admixture", (3, 4, 5, 6), 20_000, 10_000, 10),
    ("many-locations", {"fst": 0.1}, "admixture", (3, 4, 5, 6), 10_000, 5_000, 8),
    ("two-populations", {"fst": 0.015}, "no-admixture", (1, 2, 3), 6_000, 3_000, 8),
    ("two-populations", {"fst": 0.03}, "admixture", (1, 2, 3), 6_000, 3_000, 4),
]


def by_structure(genotypes, true_q, model, ks, burnin, sweeps, seed, folder):
    settings = {
        "NOADMIX": int(model.startswith("no-")),
        "LOCPRIOR": int(model.endswith("locprior")),
    }
    runs = {
        k: peers.structure(
            genotypes, folder, k, burnin, sweeps, LOCISPOP=1, SEED=seed + 1, **settings
        )
        for k in ks
    }
    penalised = {
        k: run.result.likelihood[0] - run.result.likelihood[1] / 2 for k, run in runs.items()
    }
    return {
        "model": model,
        "similarity": simulate.similarity(true_q, runs[true_q.shape[1]].q),
        "k": max(ks, key=penalised.get),
    }


def by_popdask(client, genotypes, true_q, model, ks, burnin, sweeps, seed, store):
    lengths = {"k": ks, "burnin": burnin, "sweeps": sweeps, "seed": seed}
    results = popdask.run(genotypes, store, model=model, client=client, quiet=True, **lengths)
    highest = results.criteria()["penalised_likelihood"].idxmax()
    return study.scores(results, model, true_q) | {"highest": highest}


def rows(folder, program, analyse):
    for design, options, base, *lengths, count in POINTS:
        for seed in range(count):
            genotypes, true_q = study.data_set(design, seed, **options)
            for model in (base, f"{base}-locprior"):
                path = folder / program / study.name_of(design, model, seed, **options)
                found = study.remembered(
                    path, partial(analyse, genotypes, true_q, model, *lengths, seed)
                )
                point = f"{design} {options}"
                yield found | {
                    "point": point,
                    "program": program,
                    "right": found["k"] == true_q.shape[1],
                    "highest": found.get("highest", found["k"]) == true_q.shape[1],
                }


def main():
    options = study.arguments(__doc__).parse_args()
    folder = options.output / "weak-data"
    found = list(rows(folder, "STRUCTURE", by_structure))
    with study.cluster(options) as client:
        found += rows(folder, "popdask", partial(by_popdask, client))
    groups = pd.DataFrame(found).groupby(["point", "model", "program"], sort=False)
    table = groups.agg(
        similarity=("similarity", "mean"),
        true_k=("right", "sum"),
        true_k_with_no_ties=("highest", "sum"),
        of=("right", "size"),
    )
    print(table.unstack().round(3).to_string())


if __name__ == "__main__":
    main()
