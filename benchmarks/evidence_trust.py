"""How far short ladders are from the truth, by what the checks of trust say of them.

Four ladders of 600 + 1,200 sweeps are compared, on simulated data, with two that are eight times as
long and have another seed. FILE keeps the ladders, so a repeated command only judges them again.

    python benchmarks/evidence_trust.py FILE.json
"""

import json
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from popdask.data.genotypes import Genotypes
from popdask.models.problem import build_problems
from popdask.models.runtime.pack import make_pack
from popdask.reducers.choice_of_k.evidence import Estimate
from popdask.settings.run import RunSettings
from popdask.simulate import populations

SHAPES = [(40, 8, 6), (80, 12, 8)]
"""Individuals, loci and alleles."""
DRIFT = (0.04, 0.1, 0.25)
MODELS = [("no-admixture", "independent"), ("admixture", "correlated")]
TRUE_K, TRIED = 3, (2, 3, 4)


def climb(genotypes: Genotypes, k: int, ladders: int, scale: int, **model: str) -> list[list]:
    settings = RunSettings(
        k=k, evidence=True, burnin=600 * scale, sweeps=1200 * scale, seed=scale, **model
    )
    (problem,) = build_problems(genotypes, settings).values()
    packs = [make_pack(problem, k, "ladder", index) for index in range(ladders)]
    for pack in packs:
        pack.advance(settings.burnin + settings.sweeps)
    names = ("log_evidence", "rung_power", "rung_swap_rate")
    return [[pack.means()[name].tolist() for pack in packs] for name in names]


def main(file: Path) -> None:
    kept = json.loads(file.read_text()) if file.exists() else {}
    rows = {}
    for (size, loci, alleles), fst, (model, frequencies), k in product(
        SHAPES, DRIFT, MODELS, TRIED
    ):
        if (name := f"{size}x{loci} F={fst} {model} K={k}") not in kept:
            genotypes = populations(
                individuals=size, loci=loci, alleles=alleles, k=TRUE_K, fst=fst, seed=3
            ).genotypes
            kept[name] = [
                climb(genotypes, k, *length, model=model, frequencies=frequencies)
                for length in ((4, 1), (2, 8))
            ]
            file.write_text(json.dumps(kept))
        short, long = (
            Estimate(np.array(values), np.nanmin(swaps)) for values, _, swaps in kept[name]
        )
        rows[name] = {
            "doubt": short.doubt or "trusted",
            "miss": abs(short.value - long.value),
            "error": short.error,
            "long_error": long.error,
            "swap_rate": short.swap_rate,
            "long_doubt": long.doubt or "trusted",
        }
    table = pd.DataFrame(rows).T.infer_objects()
    print(table.round(2).to_string())
    print(table.groupby("doubt")["miss"].agg(["count", "median", "max"]).round(2))
    print(table["long_doubt"].value_counts().to_string())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
