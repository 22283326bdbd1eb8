"""How often each criterion, and the verdict, picks the true K on simulated data.

Forty data sets: true K from 1 to 5, SNPs or microsatellites, admixed or not, and weak or clear
drift. Each is run under the default model at K = 1 to 6. FOLDER keeps the stores and each one's
answers, so a repeated command goes on where it stopped; delete the JSON files to judge the same
chains again.

    python benchmarks/choice_of_k.py FOLDER [--longer 2] [--first-seed 101]
"""

import argparse
import json
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd

import popdask
from popdask.reducers.choice_of_k.criteria import along_k, choices, tied_for_best
from popdask.reducers.choice_of_k.evidence import TIE, estimates
from popdask.reducers.model_fit.checks import ordination
from popdask.simulate import populations

MARKERS = {"SNPs": {"loci": 60, "alleles": 2}, "microsatellites": {"loci": 12, "alleles": 8}}
DRIFT = {"weak": 0.06, "clear": 0.2}
ADMIXTURE = {"discrete": 0.0, "admixed": 0.15}
RUN = {"k": "1-6", "draws": 20, "ladders": 2}
LENGTHS = {"burnin": 800, "sweeps": 700}
EACH = 15


def answers(path: Path, design: dict[str, Any], **options: Any) -> dict[str, Any]:
    if not path.exists():
        genotypes = populations(
            individuals=EACH * max(design["true_k"], 3), k=design["true_k"], seed=design["seed"],
            fst=DRIFT[design["drift"]], admixture=ADMIXTURE[design["ancestry"]],
            **MARKERS[design["markers"]],
        ).genotypes  # fmt: skip
        # At K = 1 there are still sites, or Puechmaille's counts would have nothing to count.
        if design["true_k"] == 1:
            genotypes.samples["population"] = [str(i // EACH) for i in range(3 * EACH)]
        popdask.evidence(genotypes, path, crossval=True, seed=design["seed"], **RUN, **options)
    elif not popdask.status(path).finished:
        popdask.resume(path, client=options["client"], quiet=True)
    results = popdask.open(path)
    pca = ordination(results.analysis)
    views = choices(results.analysis, "admixture")
    unchecked = along_k({k: one.value for (_, k), one in estimates(results.analysis).items()})
    picks = {choice.name: choice.k for choice in views} | {
        "unchecked_evidence": tied_for_best(unchecked, unchecked * 0, TIE)[0],
        "pca": None if isinstance(pca, str) else pca.k,
        "verdict": results.best_k(),
    }
    return design | {"picks": picks, "values": json.loads(results.criteria().to_json())}


def hit_rates(records: list[dict[str, Any]]) -> pd.DataFrame:
    designs = pd.DataFrame(records)
    picks = pd.DataFrame(designs["picks"].tolist(), dtype=float)
    miss = picks.sub(designs["true_k"], axis=0)
    counts = {"right": miss == 0, "too low": miss < 0, "too high": miss > 0, "none": miss.isna()}
    table = pd.DataFrame({name: found.sum() for name, found in counts.items()})
    single = designs["true_k"] == 1
    table[f"K = 1 ({single.sum()})"] = (miss[single] == 0).sum()
    for column in ("drift", "markers", "ancestry"):
        for name, part in miss[~single].groupby(designs[column]):
            table[f"{name} ({len(part)})"] = (part == 0).sum()
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--longer", type=int, default=1, help="multiplies the burn-in and sweeps")
    parser.add_argument("--first-seed", type=int, default=1)
    given = parser.parse_args()
    given.folder.mkdir(exist_ok=True)
    records = []
    with popdask.local_cluster() as client:
        options = {name: count * given.longer for name, count in LENGTHS.items()}
        options |= {"client": client, "quiet": True}
        cells = product(DRIFT, MARKERS, ADMIXTURE, range(1, 6))
        for seed, cell in enumerate(cells, given.first_seed):
            design = dict(zip(("drift", "markers", "ancestry", "true_k"), cell, strict=True))
            saved = given.folder / f"x{given.longer}-{seed}.json"
            if not saved.exists():
                found = answers(saved.with_suffix(".zarr"), design | {"seed": seed}, **options)
                saved.write_text(json.dumps(found))
                print(seed, *cell, found["picks"], flush=True)
            records.append(json.loads(saved.read_text()))
    print(f"Of {len(records)} data sets:\n{hit_rates(records).to_string()}")


if __name__ == "__main__":
    main()
