"""The default command on studies whose answer is known, beside STRUCTURE 2.3.4 and fastmixture2.

    PYTHONPATH=tests python benchmarks/known_answers.py [popdask structure fastmixture2 ...]

The peers try each K up to two past the truth. STRUCTURE runs three chains at each, under its
shipped settings, of 5,000 + 5,000 sweeps on microsatellites and 1,000 + 1,000 on SNPs. fastmixture2
takes SNPs only, and chooses K by `--cv 5`. Each peer's similarity is that of its likeliest run of
three. Stop it at any time; it goes on from what is in the output folder.
"""

import re
import subprocess
import tempfile
import time
from functools import partial
from itertools import product
from pathlib import Path

import designs
import numpy as np
import pandas as pd
import peers
import study
from drifted import write_beagle
from scipy.optimize import linear_sum_assignment
from side_by_side import write_plink

import popdask
from popdask.data.reads import CHANCES
from popdask.reducers.model_fit.artefacts import kin_clusters
from popdask.reducers.model_fit.pattern import pattern
from popdask.simulate import similarity


def by_structure(case, seed, _):
    if case.pattern or case.genotypes.likelihoods is not None:
        return {}
    sweeps, ks = 1_000 if case.snps else 5_000, range(1, max(case.k, 2) + 3)
    with tempfile.TemporaryDirectory() as folder:
        run = partial(peers.structure, case.genotypes, Path(folder), burnin=sweeps, sweeps=sweeps)
        runs = {k: [run(k, SEED=seed + n + 1, UPDATEFREQ=100).result for n in range(3)] for k in ks}
    values = pd.DataFrame(
        {k: [r.likelihood[0] - r.likelihood[1] / 2 for r in found] for k, found in runs.items()}
    )
    delta = values.mean().diff().diff().shift(-1).abs() / values.std().clip(lower=0.05)
    return {
        "k": values.mean().idxmax(),
        "delta_k": delta.idxmax(),
        "similarity": similarity(case.q, runs[case.k][values[case.k].argmax()].q),
    }


def by_fastmixture2(case, seed, _):
    if case.pattern or not case.snps:
        return {}
    with tempfile.TemporaryDirectory() as folder:
        if (scores := case.genotypes.likelihoods) is None:
            data = "-b", "s"
            variable = np.diff(case.genotypes.allele_offsets) == 2
            write_plink(case.genotypes.take_loci(variable), Path(folder, "s.bed"))
        else:
            data = "--beagle", write_beagle(Path(folder, "s.gz"), np.log10(CHANCES[scores]))

        def fit(k, *more):
            command = [peers.program("fastmixture2"), *data, "-k", k, "-o", "f", *more]
            subprocess.run(list(map(str, command)), cwd=folder, check=True, capture_output=True)
            log, q = (sorted(Path(folder).glob(f"f*.{end}"))[0] for end in ("log", "Q"))
            found = log.read_text(), np.loadtxt(q, ndmin=2)
            log.unlink(), q.unlink()
            return found

        def number(name, log):
            return float(re.findall(rf"{name}[^:\n]*: *(-?[\d.]+)", log)[-1])

        # It has no cross-validation for likelihoods.
        ks = range(1, case.k + 3) if scores is None else ()
        errors = {k: number("Cross-validation error", fit(k, "--cv", 5)[0]) for k in ks}
        fits = [fit(case.k, "-s", seed + n) for n in range(3)]
    best = max(fits, key=lambda found: number("Final log-likelihood", found[0]))
    return {
        "k": min(errors, key=errors.get, default=None),
        "similarity": similarity(case.q, best[1]),
    }


def by_popdask(case, seed, store, **options):
    """The default run. If its search ended below the true K, that K is added for the similarity."""
    options |= {"quiet": True}
    started = time.perf_counter()
    results = popdask.run(case.genotypes, store, seed=seed, **options)
    found = {"seconds": time.perf_counter() - started, "k": results.best_k()}
    found |= results.choose_k().loc["admixture", "k"].dropna().add_prefix("k_").to_dict()
    found["inbred"] = bool(results.store.settings.inbreeding)
    found["populations"] = found["k"] - len(kin_clusters(results.analysis, "admixture", found["k"]))
    if case.pattern:
        return found | _on_a_map(case, results)
    found["converged"] = bool(results.summary().loc[("admixture", found["k"]), "converged"])
    if ("admixture", case.k) not in results.store.groups:
        results = popdask.extend(store, k=case.k, client=options["client"], quiet=True)
    solution = results.sel(k=case.k).solution
    q, (low, high) = solution.q.to_numpy(), solution.q_interval(0.9).to_numpy()
    truth = case.q[:, np.argsort(linear_sum_assignment(case.q.T @ q, maximize=True)[1])]
    # A true share of exactly 0 or 1 lies in no interval, so each end is given 0.01.
    covered = (low - 0.01 <= truth) & (truth <= high + 0.01)
    return found | {"similarity": similarity(case.q, q), "coverage": covered.mean()}


def _on_a_map(case, results):
    """A barrier is placed if the verdict's two sides hold nine in ten of the right individuals."""
    found = pattern(results.analysis, "admixture")
    right = found.name == case.pattern
    if case.pattern == "clusters and gradient" and found.name.startswith("clusters"):
        q = results.q().to_numpy()
        sides = [q[:, np.subtract(group, 1)].sum(1) for group in found.groups]
        side = np.argmax(sides or q.T, 0)
        right = side.max() == 1 and abs((side == case.q.argmax(1)).mean() - 0.5) > 0.4
    return {"pattern": found.name, "pattern_right": bool(right)}


def programs(client):
    ours = partial(by_popdask, client=client)
    return {
        "popdask": ours,
        "structure": by_structure,
        "fastmixture2": by_fastmixture2,
        "long-chains": lambda case, *rest: ours(case, *rest, k=range(1, case.k + 3), **_long(case)),
        "structure-priors": partial(ours, priors="structure"),
        "crossval": partial(ours, crossval=True),
        "evidence": lambda case, *rest: {} if case.snps else ours(case, *rest, evidence=True),
    }


def _long(case):
    return {"burnin": 500, "sweeps": 1_500} if case.snps else {"burnin": 3_000, "sweeps": 9_000}


def report(rows):
    table = pd.DataFrame(row for row in rows if "k" in row)
    # The verdict does not count a family as a population.
    table["k"] = table.get("populations", table["k"]).fillna(table["k"])
    if "pattern" in table:
        maps, table = table.dropna(subset="pattern"), table[table["pattern"].isna()]
        counts = pd.crosstab(maps["family"], maps["pattern"])
        print(counts.assign(right=maps.groupby("family")["pattern_right"].sum()).to_string())
        if table.empty:
            return
    criteria = [name for name in table if name.startswith("k_") or name in ("k", "delta_k")]
    picks = table.melt(["program", "true_k", "separable"], criteria, "criterion").dropna()
    miss, several = picks["value"] - picks["true_k"], picks["separable"] & (picks["true_k"] > 1)
    counts = {
        "separable": several,
        "right": several & (miss == 0),
        "too low": several & (miss < 0),
        "too high": several & (miss > 0),
        "one population": picks["true_k"] == 1,
        "split": (picks["true_k"] == 1) & (miss > 0),
    }
    print(pd.DataFrame(counts).groupby([picks["program"], picks["criterion"]]).sum().to_string())
    table["right"] = (table["k"] == table["true_k"]).where(table["k"].notna())
    structured = table[table["true_k"] > 1]
    for title, part, value in (
        ("Similarity", structured, "similarity"),
        ("Similarity on SNPs", structured[structured["snps"]], "similarity"),
        ("K right, where separable", table[table["separable"]], "right"),
        ("Coverage of 90% intervals", structured, "coverage"),
        ("Converged at the chosen K", table, "converged"),
        ("Inbreeding modelled", table, "inbred"),
        ("Seconds", table, "seconds"),
    ):
        if value in part:
            means = part.astype({value: float}).pivot_table(
                value, "family", "program", margins=True, sort=False
            )
            print(f"\n{title}\n{means.round(3).to_string()}")


def main():
    parser = study.arguments(__doc__)
    parser.add_argument("programs", nargs="*", default=["popdask", "structure", "fastmixture2"])
    parser.add_argument("--tuning", action="store_true", help="the seeds that chose the defaults")
    parser.add_argument("--seeds", type=int, help="only the first few")
    parser.add_argument("--families", default="", help="only those that match this pattern")
    options, rows = parser.parse_args(), []
    seeds = (designs.TUNING_SEEDS if options.tuning else designs.FRESH_SEEDS)[: options.seeds]
    families = [name for name in designs.FAMILIES if re.match(options.families, name)]
    with study.cluster(options) as client:
        for seed, family in product(seeds, families):
            case = designs.make(family, seed)
            about = {
                "family": family,
                "true_k": case.k,
                "separable": case.separable,
                "snps": case.snps,
            }
            for name in options.programs:
                path = options.output / "known-answers" / name / study.name_of(family, seed)
                found = study.remembered(path, partial(programs(client)[name], case, seed))
                rows.append(about | {"program": name} | found)
    report(rows)


if __name__ == "__main__":
    main()
