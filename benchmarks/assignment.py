"""Assignment and hybrid classes on known answers: calibration, exclusion, accuracy and time.

    PYTHONPATH=tests python benchmarks/assignment.py [sources exclusion hybrids new_samples speed]

Half of the populations in `sources` and `exclusion` come from msprime.
"""

from itertools import product

import designs
import numpy as np
import pandas as pd
from drifted import alleles, crosses, drifted, genotypes_of
from measure import popdask_cost, run_parts
from side_by_side import simulated, write_plink

import popdask
from popdask.data.writing import write_structure
from popdask.models.table import HYBRID_CLASSES

SEEDS = range(2000, 2040)


def populations(rng, seed, sizes, loci, fst, snps=False):
    source, k = (designs.dirichlet, designs.coalescent)[seed % 2], len(sizes)
    pools = source(rng, "star", snps, loci, np.full(k, fst), np.zeros(k, int), 0, 2 * sizes)
    return np.stack([np.concatenate(pool).reshape(-1, 2) for pool in pools], 1)


def assigned(rng, seed, unknowns, references, **markers):
    """`references` is each source's number of them; a source may have none."""
    sizes = unknowns + references
    truth = np.repeat([f"s{n}" for n in range(len(sizes))], sizes)
    known = np.concatenate([np.arange(size) < n for size, n in zip(sizes, references, strict=True)])
    data = genotypes_of(
        populations(rng, seed, sizes, **markers), population=np.where(known, truth, "")
    )
    found = popdask.assign(data)
    return found.assignments.assign(truth=truth[~known]), found.proportions


def calibration(probability, right):
    bins = pd.cut(np.asarray(probability), [0, 0.5, 0.7, 0.85, 0.95, 1.001])
    table = pd.DataFrame({"given": np.asarray(probability), "right": np.asarray(right)})
    return table.groupby(bins, observed=True).agg(["mean", "size"]).round(3).to_string()


def sources():
    tables, covered = [], []
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        k, snps = rng.integers(3, 9), seed % 4 > 1
        unknowns = rng.multinomial(150, rng.dirichlet(np.ones(k)))
        markers = {"loci": 100 if snps else 12, "fst": rng.uniform(0.01, 0.05), "snps": snps}
        table, shares = assigned(rng, seed, unknowns, rng.integers(15, 60, k), **markers)
        if "low" not in shares:
            continue
        tables.append(table[~table["excluded"]])
        shares = shares[:-1]
        covered += list((shares["low"] <= unknowns / 150) & (unknowns / 150 <= shares["high"]))
    table = pd.concat(tables)
    print(calibration(table["probability"], table["assigned"] == table["truth"]))
    return (
        f"excluded {1 - len(table) / 150 / len(tables):.2%}; intervals covered "
        f"{np.mean(covered):.0%}"
    )


def exclusion():
    for (start, name), count in product(enumerate(["Dirichlet", "msprime"]), (2, 20)):
        sizes = np.array([50, 50, 50, count]), np.array([40, 40, 40, 0])
        table = pd.concat(
            assigned(np.random.default_rng(seed), seed, *sizes, loci=24, fst=0.1)[0]
            for seed in SEEDS[start::2]
        )
        members, strangers = table.groupby(table["truth"] == "s3")["excluded"].mean()
        print(f"{name}: {members:.2%} of members and {strangers:.1%} of {count} strangers excluded")


def hybrids():
    kinds, names = np.repeat(range(6), [40, 40, 10, 10, 10, 10]), np.array(list(HYBRID_CLASSES))
    with popdask.local_cluster(1) as client:
        for loci, fst in (60, 0.25), (20, 0.15):
            given, right, promised = [], [], []
            for seed in SEEDS[:20]:
                rng = np.random.default_rng(seed)
                root = rng.dirichlet(np.ones(8), loci)
                data = genotypes_of(crosses(rng, [drifted(rng, root, fst) for _ in "ab"], kinds))
                options = {"seed": seed, "client": client, "quiet": True, "overwrite": True}
                found = popdask.run(data, "o.zarr", model="hybrids", **options).sel()
                chances = found.classes()[names].to_numpy()
                if chances[:40, 0].mean() < 0.5:
                    chances = chances[:, [1, 0, 2, 3, 5, 4]]
                given.append(chances.max(1))
                right.append(chances.argmax(1) == kinds)
                promised.append(np.diag(found.power())[2:].mean())
            print(
                f"{loci} loci, F = {fst}: {np.mean(right):.1%} right; of the hybrids "
                f"{np.mean(right, 0)[80:].mean():.1%}, where the power was {np.mean(promised):.1%}"
            )
            print(calibration(np.ravel(given), np.ravel(right)))


def new_samples():
    with popdask.local_cluster(1) as client:
        for family in "admixed", "coalescent-admixed", "coalescent-islands", "human":
            gaps = []
            for seed in SEEDS[:6]:
                case = designs.make(family, seed)
                new = np.arange(len(case.q)) % 5 == 1
                options = {"k": case.k, "seed": seed, "client": client, "quiet": True}
                whole, part = (
                    popdask.run(data, name, overwrite=True, **options).q().to_numpy()
                    for data, name in (
                        (case.genotypes, "a"),
                        (case.genotypes.take_individuals(~new), "b"),
                    )
                )
                found = popdask.assign(case.genotypes.take_individuals(new), to="b").ancestry
                expected = whole[new][:, (part.T @ whole[~new]).argmax(1)]
                gaps.append(np.abs(found.to_numpy()[:, : case.k] - expected).mean())
            print(f"{family}: mean difference {np.mean(gaps):.4f}, at most {max(gaps):.4f}")


def speed():
    rng = np.random.default_rng(1)
    root = rng.dirichlet(np.ones(2), 300)
    values = np.concatenate([alleles(rng, drifted(rng, root, 0.05), 70) for _ in range(50)])
    sites = np.where(np.arange(3500) % 70 < 50, np.arange(3500) // 70 + 1, 0)
    write_structure(genotypes_of(values, population=sites), "a.str")
    print("1,000 unknowns, 50 sources:", popdask_cost("assign", "a.str", "--unknown", 0, "-o", "a"))
    data = simulated(1_400, 20_000, 2, 4, admixture=0.3).genotypes
    for name, rows in ("old", np.arange(400)), ("new", np.arange(400, 1_400)):
        write_plink(data.take_individuals(rows), f"{name}.bed")
    popdask_cost("run", "old.bed", "-k", 4, "-o", "o.zarr")
    print("1,000 new samples:", popdask_cost("assign", "new.bed", "--to", "o.zarr", "-o", "b"))


if __name__ == "__main__":
    run_parts(sources, exclusion, hybrids, new_samples, speed)
