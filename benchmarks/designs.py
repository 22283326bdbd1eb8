"""Studies whose answer is known. A family and a seed fix everything: sizes, markers and genotypes.

Families that start with `coalescent` come from msprime, and share no model with popdask. Those that
start with `human` are populations of the HGDP-CEPH panel. Those that start with `map` have
coordinates. The rest drift by Dirichlet draws.
"""

from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations

import landscapes
import numpy as np
import pandas as pd
import study
from drifted import read_logs

from popdask.data.dosages import allele_table
from popdask.data.encoding import encode, numbered, without_unseen_alleles
from popdask.data.genotypes import Genotypes
from popdask.data.reads import from_scores, scores_of

_SIZE = 5_000
"""The effective size of every population under the coalescent."""
_REGIONS = [
    ["Yoruba", "Mandenka"], ["MbutiPygmies"], ["French", "Sardinian", "Basque", "Russian"],
    ["Han", "Japanese"], ["NewGuinea"], ["Maya"], ["Surui"], ["Karitiana"],
]  # fmt: skip
_SINGLE = ["French", "Sardinian", "Basque", "Russian", "Han", "Japanese", "Yoruba", "Mandenka"]


@dataclass(frozen=True, eq=False)
class Study:
    genotypes: Genotypes
    q: np.ndarray
    pattern: str | None = None
    """What the verdict should open with, for a study with coordinates."""
    tags: np.ndarray | None = None
    """Each locus's RAD tag, if there are tags."""

    @property
    def k(self):
        return self.q.shape[1]

    @property
    def snps(self):
        return np.diff(self.genotypes.allele_offsets).max() <= 2

    @property
    def separable(self):
        """Whether the true populations can be told apart, by a rule that uses no clustering.

        Given everyone else's true ancestry, nine in ten of each population's members must be
        likelier there than in any one other population.
        """
        counts, locus = allele_table(self.genotypes), self.genotypes.allele_loci()
        same_locus = np.eye(self.genotypes.num_loci, dtype="f4")[locus]
        fit, prior = np.empty(self.q.shape), 1 / np.diff(self.genotypes.allele_offsets)[locus]
        for c, share in enumerate(self.q.T):
            others = share @ counts - share[:, None] * counts + prior
            fit[:, c] = (counts * np.log(others / (others @ same_locus)[:, locus])).sum(1)
        members = [self.q[:, c] > 2 / 3 for c in range(self.k)]
        return all(rows.sum() >= 5 for rows in members) and all(
            (fit[members[a], a] > fit[members[a], b]).mean() >= 0.9
            for pair in combinations(range(self.k), 2)
            for a, b in (pair, pair[::-1])
        )


def simulated(rng, source, shape, strength=1.0, uneven=False, admixed=False, large=False, **given):
    """`shape` is how the populations are related: one, star, nested or islands. `k` and
    `snp_count` are drawn unless they are given."""
    snps = rng.random() < 0.5
    loci = int(np.exp(rng.uniform(*np.log([150, 700] if snps else [10, 40]))))
    k = int(rng.choice([2, 2, 3, 3, 4, 4, 5, 6, 7, 8]))
    k = {"one": 1, "nested": max(k, 3)}.get(shape, min(k, 5) if uneven or admixed else k)
    k, snps, loci = given.get("k", k), snps or "snp_count" in given, given.get("snp_count", loci)
    sizes = np.full(k, rng.integers(*{1: (30, 160), 2: (20, 60), 3: (18, 45)}.get(k, (14, 26))))
    if large:
        k, admixed = int(rng.integers(1, 6)), rng.random() < 0.4
        sizes = np.full(k, rng.integers(200, 500) // (k * (1 + admixed)))
        admixed &= k > 1
    if uneven:
        sizes = rng.permutation([rng.integers(70, 130), *rng.integers(8, 22, k - 1)])
    site = np.repeat(np.arange(k), sizes)
    q = np.eye(k)[site]
    if admixed:
        q = rng.dirichlet(np.full(k, rng.uniform(0.1, 0.5)), 2 * len(q))
        if rng.random() < 0.5:
            q[::2] = np.eye(k)[site]
        site = q.argmax(1)
    elif k == 1:
        site = np.arange(len(q)) % 4
    # Drift is scaled to the markers, so that `strength` means about the same for all.
    drift = strength * rng.uniform(0.7, 1.5) * (0.9 if snps else 0.42) / np.sqrt(loci)
    drift = drift * rng.uniform(0.6, 1.6, k) * (1.6 if admixed else 1)
    groups = np.arange(k) % max(2, int(np.ceil(k / rng.choice([2, 2, 3]))))
    deep = rng.uniform(0.1, 0.2) if shape == "nested" else 0
    origins = np.array([rng.choice(k, (loci, 2), p=shares) for shares in q])
    pools = source(
        rng, shape, snps, loci, drift, groups, deep, 2 * len(q) if admixed else 2 * sizes
    )
    values = np.empty(origins.shape, int)
    for locus, pool in enumerate(pools):
        for c in range(k):
            own = origins[:, locus] == c
            values[:, locus][own] = pool[c][: own.sum()]
    return _study(rng, values, q, site)


def _study(rng, values, q, site, pattern=None, **columns):
    lost = rng.random((*values.shape[:2], 1)) < rng.choice([0, 0.03, 0.2]) * rng.uniform(
        0.3, 1.7, (len(q), 1, 1)
    )
    table = pd.DataFrame({"population": site + 1} | columns).astype(str)
    ids = [f"ind{i + 1}" for i in range(len(q))]
    genotypes = encode(values + 1, np.broadcast_to(lost, values.shape), ids=ids, samples=table)
    return Study(genotypes.take_loci(np.diff(genotypes.allele_offsets) > 1), q, pattern)


def dirichlet(rng, shape, snps, loci, drift, groups, deep, copies):
    """For each locus, a list of each population's allele copies."""

    def drifted(base, fst):
        return rng.dirichlet(np.maximum(base * (1 - fst) / fst, 1e-3)) if fst else base

    evenness = rng.choice([0.4, 1.0])
    for _ in range(loci):
        root = rng.dirichlet(np.full(2 if snps else rng.integers(5, 14), evenness))
        root = 0.94 * root + 0.06 / len(root)
        parents = [drifted(root, deep) for _ in range(groups.max() + 1)]
        yield [
            rng.choice(len(root), n, p=drifted(parents[g], f))
            for g, f, n in zip(groups, drift, np.broadcast_to(copies, len(drift)), strict=True)
        ]


def coalescent(rng, shape, snps, loci, drift, groups, deep, copies):
    import msprime

    k, copies = len(drift), np.broadcast_to(copies, len(drift))
    if shape == "islands":
        rate = (1 / drift.mean() - 1) / (4 * _SIZE * k)
        demography = msprime.Demography.island_model([_SIZE] * k, rate)
    else:
        time = 2 * _SIZE * drift.mean()
        demography = msprime.Demography.isolated_model(_SIZE * drift.mean() / drift)
        parents = [f"group{g}" for g in np.unique(groups)]
        for g, name in enumerate(parents):
            demography.add_population(name=name, initial_size=_SIZE)
            derived = np.flatnonzero(groups == g).tolist()
            demography.add_population_split(time, derived=derived, ancestral=name)
        demography.add_population(name="root", initial_size=_SIZE)
        demography.add_population_split(
            time + 2 * _SIZE * deep + 1, derived=parents, ancestral="root"
        )
    samples = [msprime.SampleSet(int(n), c, ploidy=1) for c, n in enumerate(copies)]
    trees = msprime.sim_ancestry(
        samples, demography=demography, num_replicates=50 * loci, random_seed=rng.integers(1, 2**31)
    )
    rarest, steps = rng.choice([0, 0.02, 0.05]), rng.uniform(3, 15) / (4 * _SIZE)
    stepwise = msprime.TPM(p=0.9, m=0.4, lo=1, hi=60, root_distribution=np.eye(60)[30])
    model, rate = (msprime.BinaryMutationModel(), 0.5 / _SIZE) if snps else (stepwise, steps)
    for _ in range(loci):
        found = []
        while not found:
            mutated = msprime.sim_mutations(
                next(trees), rate, model=model, discrete_genome=not snps,
                random_seed=rng.integers(1, 2**31),
            )  # fmt: skip
            found = [
                row
                for row in mutated.genotype_matrix()
                if not snps or rarest < row.mean() < 1 - rarest
            ]
        yield np.split(found[rng.integers(len(found))], np.cumsum(copies)[:-1])


def linked(rng, k=None):
    """Several SNPs on each RAD tag, or dense SNPs along a few chromosomes; at times out of
    order."""
    import msprime

    k = k or int(rng.integers(2, 5))
    size, tags = int(rng.integers(40, 160)) // k + 10, rng.random() < 0.6
    demography = msprime.Demography.isolated_model([_SIZE] * k)
    demography.add_population(name="root", initial_size=_SIZE)
    split = 2 * _SIZE * rng.uniform(0.03, 0.08)
    demography.add_population_split(split, derived=list(range(k)), ancestral="root")
    parts = int(np.exp(rng.uniform(*np.log([150, 1_200])))) if tags else int(rng.integers(3, 12))
    trees = msprime.sim_ancestry(
        dict.fromkeys(range(k), size), demography=demography, num_replicates=parts,
        sequence_length=1e6, recombination_rate=0 if tags else rng.uniform(0.5e-8, 2e-8),
        random_seed=rng.integers(1, 2**31),
    )  # fmt: skip
    rate = rng.uniform(0.5, 1.5) * (1 if tags else 100) / (4e6 * _SIZE)
    mutate = partial(msprime.sim_mutations, rate=rate, model="binary", discrete_genome=False)
    by_part = [mutate(t, random_seed=rng.integers(1, 2**31)).genotype_matrix() for t in trees]
    rows, part = np.vstack(by_part), np.arange(parts).repeat(list(map(len, by_part)))
    kept = np.flatnonzero(np.abs(rows.mean(1) - 0.5) < 0.5 - rng.choice([0, 0.02, 0.05]))
    kept = rng.permutation(kept) if tags and rng.random() < 0.25 else kept
    site = np.repeat(np.arange(k), size)
    values = rows[kept].reshape(len(kept), -1, 2).swapaxes(0, 1)
    case = _study(rng, values, np.eye(k)[site], site if k > 1 else np.arange(size) % 4)
    variable = np.isin(numbered(len(kept), None), case.genotypes.locus_names)
    return replace(case, tags=part[kept][variable] if tags else None)


def selfing(rng, source):
    """One to three clear populations. Each generation of selfing halves the heterozygotes."""
    case = simulated(rng, source, "star", 1.8, k=int(rng.integers(1, 4)))
    calls = case.genotypes.calls.copy()
    generations = rng.geometric(1 - rng.uniform(0.5, 0.99), len(calls)) - 1
    fixed = rng.random(calls.shape[:2]) > 0.5 ** generations[:, None]
    calls[fixed] = np.take_along_axis(calls[fixed], rng.integers(2, size=(fixed.sum(), 1)), 1)
    return Study(without_unseen_alleles(replace(case.genotypes, calls=calls)), case.q)


def families(rng):
    """One to three clear populations, in which a few broods of full or half siblings were
    caught."""
    case = simulated(rng, coalescent, "star", 1.8, k=int(rng.integers(1, 4)))
    calls, q = [case.genotypes.calls], [case.q]
    loci = np.arange(case.genotypes.num_loci)
    for home in rng.integers(case.k, size=rng.integers(1, 4)):
        size, locals_ = rng.integers(6, 20), np.flatnonzero(case.q[:, home])
        mother, *fathers = rng.permutation(locals_)[: rng.choice([2, 2, 4])]
        parents = np.c_[np.full(size, mother), rng.choice(fathers, size)][:, None]
        young = calls[0][parents, loci[:, None], rng.integers(2, size=(size, len(loci), 2))]
        calls.append(young)
        q.append(np.eye(case.k)[np.full(size, home)])
    values, truth = np.concatenate(calls), np.concatenate(q)
    values[(values < 0).any(2)] = -1
    table = pd.DataFrame({"population": (truth.argmax(1) + 1).astype(str)})
    ids = [f"ind{i + 1}" for i in range(len(truth))]
    return Study(encode(values + 1, values < 0, ids=ids, samples=table), truth)


def demes(rng):
    """One to three clear regions, each of many drifted sites at which two to four were caught."""
    snps, k, size = rng.random() < 0.5, rng.integers(1, 4), rng.integers(2, 5)
    loci = int(rng.integers(200, 1_500) if snps else rng.integers(12, 40))
    region = np.arange(k).repeat(rng.integers(40, 120) // size // k + 5)
    drift = np.full(len(region), rng.uniform(0.04, 0.2))
    pools = dirichlet(rng, "nested", snps, loci, drift, region, 0.12, 2 * size)
    values = np.array(list(pools)).reshape(loci, -1, 2).swapaxes(0, 1)
    site = np.arange(len(region)).repeat(size)
    return _study(rng, values, np.eye(k)[region[site]], site)


def low_coverage(rng, k=None):
    """Likelihoods from reads with 1% of errors: half the individuals at 0.7x, and half at 5x."""
    k = k or int(rng.integers(2, 5))
    loci, admixed = int(rng.integers(1_500, 5_000)), k > 1 and rng.random() < 0.5
    case = simulated(rng, coalescent, "star", 4, admixed=admixed, k=k, snp_count=loci)
    calls = case.genotypes.calls
    depth = rng.choice([0.7, 5], (len(calls), 1)) * (calls[..., 0] >= 0)
    logs = read_logs(rng, calls.sum(2).clip(0), depth)
    alleles = np.tile(["A", "C"], (calls.shape[1], 1))
    reads = from_scores(scores_of(logs), alleles, case.genotypes.samples, None, {"file": ""})
    return Study(reads, case.q)


def landscape(rng, pattern, source, **options):
    snps = rng.random() < 0.5
    shape = (rng.integers(200, 700), 2) if snps else (rng.integers(12, 30), 8)
    frequencies, places, group = source(
        rng, rng.dirichlet(np.full(shape[1], 2), shape[0]), **options
    )
    site = np.arange(len(places)).repeat(max(int(rng.integers(120, 240)) // len(places), 1))
    values = (rng.random((len(site), shape[0], 2, 1)) > frequencies.cumsum(2)[site, :, None]).sum(3)
    x, y = places[site].round(3).T
    return _study(rng, values, np.eye(group.max() + 1)[group[site]], site, pattern, x=x, y=y)


def gradient(source, **options):
    return partial(landscape, pattern="gradient", source=source, **options)


def barrier(dimensions):
    options = {"source": landscapes.stepping_stones, "dimensions": dimensions, "barrier": True}
    return partial(landscape, pattern="clusters and gradient", **options)


def human(rng, single=False):
    whole = study.public("papers/hgdp_1056x377.str", samples="papers/hgdp_1056x377.samples.csv")
    regions = rng.permutation(len(_REGIONS))[: rng.integers(2, 6)]
    names = [rng.choice(_SINGLE)] if single else [rng.choice(_REGIONS[r]) for r in regions]
    rows = [np.flatnonzero(whole.samples["population"] == name) for name in names]
    loci = rng.permutation(whole.num_loci)[: int(np.exp(rng.uniform(*np.log([15, 150]))))]
    genotypes = whole.take_individuals(np.concatenate(rows)).take_loci(np.sort(loci))
    site = np.repeat(np.arange(len(rows)), list(map(len, rows)))
    table = pd.DataFrame({"population": (site + 1).astype(str)}, genotypes.samples.index)
    genotypes = replace(without_unseen_alleles(genotypes), samples=table)
    return Study(genotypes, np.eye(len(rows))[site])


FAMILIES = {
    "one": lambda rng: simulated(rng, dirichlet, "one"),
    "clear": lambda rng: simulated(rng, dirichlet, "star", 1.4),
    "weak": lambda rng: simulated(rng, dirichlet, "star", 0.55),
    "uneven": lambda rng: simulated(rng, dirichlet, "star", uneven=True),
    "nested": lambda rng: simulated(rng, dirichlet, "nested", 0.8),
    "admixed": lambda rng: simulated(rng, dirichlet, "star", 1.4, admixed=True),
    "large": lambda rng: simulated(rng, dirichlet, "star", 0.8, large=True),
    "coalescent-one": lambda rng: simulated(rng, coalescent, "one"),
    "coalescent-islands": lambda rng: simulated(rng, coalescent, "islands"),
    "coalescent-uneven": lambda rng: simulated(rng, coalescent, "star", uneven=True),
    "coalescent-nested": lambda rng: simulated(rng, coalescent, "nested", 0.8),
    "coalescent-admixed": lambda rng: simulated(rng, coalescent, "star", 1.4, admixed=True),
    "coalescent-large": lambda rng: simulated(rng, coalescent, "star", 0.8, large=True),
    "coalescent-linked-one": lambda rng: linked(rng, 1),
    "coalescent-linked": linked,
    "selfing": lambda rng: selfing(rng, dirichlet),
    "coalescent-selfing": lambda rng: selfing(rng, coalescent),
    "coalescent-families": families,
    "demes": demes,
    "coalescent-reads-one": lambda rng: low_coverage(rng, 1),
    "coalescent-reads": low_coverage,
    "human-one": lambda rng: human(rng, single=True),
    "human": human,
    "map-line": gradient(landscapes.stepping_stones, dimensions=1),
    "map-plane": gradient(landscapes.stepping_stones, dimensions=2),
    "map-plane-clumped": gradient(landscapes.stepping_stones, dimensions=2, clumped=True),
    "map-field": gradient(landscapes.random_field),
    "map-field-clumped": gradient(landscapes.random_field, clumped=True),
    "map-line-barrier": barrier(1),
    "map-plane-barrier": barrier(2),
    "map-islands": partial(landscape, pattern="clusters", source=landscapes.islands),
}
TUNING_SEEDS, FRESH_SEEDS = range(16), range(1000, 1016)
"""The defaults were chosen on the first. The second are only ever reported."""


def make(family, seed):
    return FAMILIES[family](np.random.default_rng([seed, *family.encode()]))
