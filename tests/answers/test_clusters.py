"""The default run on kinds of data that mislead STRUCTURE's priors and the classic criteria."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from drifted import drifted, sample

import popdask
from popdask.simulate import populations, similarity

pytestmark = pytest.mark.slow


def truth_of(results):
    return pd.get_dummies(results.store.samples["population"]).to_numpy(float)


@pytest.mark.parametrize("seed", [1, 2])
def test_admixed_people_on_few_loci_are_two_clusters(default, answers, seed):
    results = default(answers / "central_asia.str", seed=seed)
    french, han = results.q().groupby(results.store.samples["population"]).mean().values[:2, 0]
    assert results.best_k() == 2 and abs(french - han) > 0.65


def test_structures_priors_give_its_answer_however_long_the_chains(default, answers):
    options = {"k": "1-2", "burnin": 5_000, "sweeps": 10_000, "priors": "structure"}
    results = default(answers / "central_asia.str", **options)
    assert results.summary()["penalised_likelihood"].diff().iloc[1] > 20


@pytest.mark.parametrize("seed", [1, 2])
def test_a_family_does_not_displace_a_continent(default, answers, seed):
    results = default(answers / "three_continents.str", seed=seed)
    assert results.best_k() == 3 and similarity(truth_of(results), results.q().values) > 0.6


def test_small_populations_beside_a_large_one(default):
    rng = np.random.default_rng(1)
    root = rng.dirichlet(np.ones(8), 20)
    results = default(sample(rng, [drifted(rng, root, 0.08) for _ in range(3)], [120, 15, 14]))
    assert results.best_k() == 3 and similarity(truth_of(results), results.q().values) > 0.9


def test_pairs_of_sisters_are_two_levels(default):
    rng = np.random.default_rng(1)
    root = rng.dirichlet(np.ones(2), 500)
    parents = [drifted(rng, root, 0.15) for _ in range(3)]
    results = default(sample(rng, [drifted(rng, p, 0.04) for p in parents * 2], [18] * 6))
    assert (
        results.verdict().headline == "There are 3 main groups, which divide into K = 6 clusters."
    )
    assert similarity(truth_of(results), results.q().values) > 0.9


@pytest.mark.parametrize(
    "shape", [(300, 12, 10), (60, 300, 2), (100, 20_000, 2)], ids=["large", "snps", "many-snps"]
)
def test_one_population_is_not_split(default, shape):
    individuals, loci, alleles = shape
    one = populations(individuals=individuals, loci=loci, alleles=alleles, k=1, seed=3)
    results = default(one.genotypes)
    assert results.verdict().headline == "There is no evidence of structure."
    assert results.analysis.ks("admixture") == [1, 2, 3, 4]


def test_cross_validation_finds_admixed_clusters(default):
    truth = populations(individuals=150, loci=30, alleles=8, k=3, fst=0.12, admixture=0.3, seed=1)
    chosen = default(truth.genotypes, crossval=True).choose_k().loc["admixture", "k"]
    assert chosen["validation_score"] == 3


def test_arbitrary_labels_on_one_population_are_seen_through(default):
    one = populations(individuals=60, loci=15, alleles=8, k=1, seed=1).genotypes
    labelled = replace(one, samples=one.samples.assign(population=np.repeat(list("abc"), 20)))
    verdict = default(labelled, use_pop_info=True).verdict()
    assert verdict.headline == "The genotypes cannot tell the given populations apart."


def test_a_gap_in_k_is_named(default):
    truth = populations(individuals=60, loci=20, alleles=8, k=3, fst=0.2, seed=1)
    verdict = default(truth.genotypes, k="1,2,4,5").verdict()
    assert "K = 3 was not tried" in repr(verdict) and verdict.caveat


def test_a_species_with_little_diversity_is_not_taken_for_a_family(default, public_data):
    results = default(public_data / "corpus" / "sucker.bed")
    assert results.best_k() == 3 and "is one family" not in repr(results.verdict())


@pytest.mark.parametrize("name", ["nancycats.str", "sucker_plink.recode.strct_in"])
def test_real_files_need_no_second_command(default, public_data, name):
    results = default(popdask.read(public_data / "corpus" / name))
    assert results.verdict().commands == []
    assert results.summary().loc[("admixture", results.best_k()), "converged"]
