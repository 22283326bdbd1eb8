"""Chains find structure that is there, from their default starts."""

import numpy as np
import pack_fits
import pandas as pd
import pytest
from drifted import genotypes_of

import popdask
from popdask import simulate
from popdask.models.runtime.pack import make_pack

MODELS = ["admixture", "no-admixture", "admixture-locprior", "no-admixture-locprior"]


def chain_means(genotypes, k, burnin, sweeps, **options):
    pack = make_pack(pack_fits.problem(genotypes, k=k, burnin=burnin, sweeps=sweeps, **options), k)
    pack.advance(burnin + sweeps)
    return pack.means()


def worst_similarity(true_q, means):
    return min(simulate.similarity(true_q, q) for q in means["q_mean"])


@pytest.mark.slow
@pytest.mark.parametrize("model", MODELS)
def test_no_chain_is_trapped_without_structure_on_weak_data(model):
    truth = simulate.populations(individuals=100, loci=100, k=2, fst=0.03, seed=1)
    means = chain_means(truth.genotypes, 2, 10_000, 20_000, model=model)
    assert worst_similarity(truth.q, means) > 0.5


@pytest.mark.parametrize("model", MODELS)
def test_every_chain_finds_the_five_continents(public_data, model):
    genotypes = popdask.read(public_data / "papers/hubisz2009_126x377.str")
    true_q = pd.get_dummies(genotypes.samples["population"]).to_numpy(float)
    assert worst_similarity(true_q, chain_means(genotypes, 5, 200, 50, model=model)) > 0.95


@pytest.mark.slow
@pytest.mark.parametrize("phased", [False, True])
def test_linkage_recovers_the_rate_and_ancestry_along_the_chromosome(phased):
    truth = simulate.linked(fst=0.3, phased=phased, seed=1)
    problem = pack_fits.problem(truth.genotypes, model="linkage", local_ancestry=True)
    pack = make_pack(problem, 2)
    pack.advance(400)
    rates = pack.draw()["recombination_rate"]
    assert abs(rates.mean() - 0.05) < 4 * rates.std()
    local, true_count = pack.means()["local_ancestry"][0, ..., 0].sum(2), np.sum(truth.origins, 2)
    flat = pack.means()["q_mean"][0, :, :1].repeat(local.shape[1], 1)
    found, unlinked = (abs(np.corrcoef(x.ravel(), true_count.ravel())[0, 1]) for x in (local, flat))
    assert found > unlinked + 0.1


@pytest.mark.parametrize("guide", ["use_pop_info", "start_at_pop_info"])
def test_with_known_origins_every_chain_starts_near_the_truth(guide):
    """Clusters 1 and 2 are known. The third is not, and some of everyone's origins are hidden."""
    truth = simulate.populations(individuals=120, loci=6_000, k=3, fst=0.1, admixture=0.1, seed=1)
    home, pure = truth.q.argmax(1), truth.q.max(1) > 0.99
    truth.genotypes.samples["population"] = np.where(pure & (home < 2), (home + 1).astype(str), "")
    found = chain_means(truth.genotypes, 3, 2, 4, draws=2, **{guide: True})["q_mean"]
    assert np.abs(found - truth.q).mean((1, 2)).max() < 0.02


def test_one_known_individual_draws_its_population_after_it():
    truth = simulate.populations(individuals=40, loci=500, k=2, fst=0.15, seed=1)
    truth.genotypes.samples["flag"] = np.where(np.isin(np.arange(40), [*range(10), 20]), "1", "0")
    means = chain_means(truth.genotypes, 2, 2, 4, draws=2, model="no-admixture", use_pop_info=True)
    assert np.abs(means["q_mean"] - truth.q).max() < 0.1


def test_a_panel_of_clones_can_start():
    values = np.random.default_rng(1).integers(1, 3, (210, 200, 2))
    values[:200] = 1
    genotypes = genotypes_of(values, flag=np.arange(210) < 200)
    means = chain_means(genotypes, 2, 2, 4, draws=2, reference_panel=True)
    assert np.allclose(means["q_mean"].sum(-1), 1, atol=1e-4)
