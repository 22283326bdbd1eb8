"""Label switching, modes, intervals and convergence, on draws whose answer is known."""

import numpy as np
import planted
import pytest
from scipy import signal, stats

from popdask.errors import SettingError
from popdask.reducers import solution
from popdask.reducers.alignment import switching
from popdask.reducers.fit import Fit, finished_chains
from popdask.reducers.frequencies import cluster_frequencies, one_population_likelihood
from popdask.reducers.summary import converged, unsettled
from popdask.simulate import populations, similarity

CHAINS, DRAWS = 6, 200
DRAWN = ("chain", "draw")


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def fit_of(draws, one_population=-np.inf, likelihood=-1000.0, **variables):
    group = planted.group(draws.mean(1), likelihood, draws=draws, **variables)
    group = group.assign_coords(done=("chain", np.ones(len(draws), bool)))
    group = finished_chains(group)
    return Fit("admixture", group, switching.read_chains(group, one_population))


def draws_of(rng, q, concentration=5):
    return planted.noisy(rng, q, CHAINS * DRAWS, concentration).reshape(CHAINS, DRAWS, *q.shape)


def switches(rng, k, every):
    orders = rng.random((CHAINS, DRAWS // every, k)).argsort(-1)
    return np.repeat(orders, every, axis=1)


@pytest.mark.parametrize(("k", "every"), [(2, 1), (3, 1), (3, 50), (5, 10)])
def test_switching_does_not_wash_out_structure(rng, k, every):
    truth, orders = planted.blocks(60, k, 0.7), switches(rng, k, every)
    draws = np.take_along_axis(draws_of(rng, truth), orders[:, :, None], -1)
    fst = np.linspace(0.1, 0.5, k)
    fit = fit_of(draws, fst=((*DRAWN, "cluster"), fst[orders]))
    assert (fit.switched, len(fit.modes)) == (CHAINS, 1)
    # One entry's standard error over 1,200 draws is 0.006.
    np.testing.assert_allclose(fit.major.q, truth, atol=0.03)
    np.testing.assert_allclose(fit.major.mean("fst"), fst)


@pytest.mark.parametrize("alpha", [0.01, 1.0])
@pytest.mark.parametrize("k", [2, 4])
def test_the_cure_makes_no_structure_out_of_noise(rng, k, alpha):
    fit = fit_of(rng.dirichlet([alpha] * k, (CHAINS, DRAWS, 60)))
    assert (fit.switched, len(fit.modes)) == (0, 1)
    assert abs(fit.major.q - 1 / k).max() < 5 * 0.5 / np.sqrt(CHAINS * DRAWS)


def test_the_cure_makes_no_structure_out_of_a_location_prior(rng):
    """Each draw gives each site its own ancestry, and explains no more than one population."""
    draws = np.repeat(rng.dirichlet([0.5, 0.5], (CHAINS, DRAWS, 2)), 30, axis=2)
    assert fit_of(draws, one_population=-970).switched == 0
    assert fit_of(draws, one_population=-1200).switched == CHAINS


def test_a_steady_chain_keeps_its_mean_over_all_sweeps(rng):
    draws = draws_of(rng, planted.blocks(40, 3))
    fit = fit_of(draws)
    assert fit.switched == 0
    np.testing.assert_array_equal(fit.chains["q"], draws.mean(1))


def test_frequencies_follow_q_and_survive_switching(rng):
    data = populations(individuals=300, loci=20, k=2, fst=0.3, seed=1)
    frequency, steady = data.allele_frequency, draws_of(rng, 0.001 + 0.998 * data.q, 100)

    def frequencies(orders):
        draws = np.take_along_axis(steady, orders[:, :, None], -1)
        means = frequency[:, orders].mean(2).transpose(1, 0, 2)
        fit = fit_of(draws, allele_frequency=(("chain", "allele", "cluster"), means))
        return cluster_frequencies(fit.major, data.genotypes)

    orders = switches(rng, 2, 1)
    refitted = frequencies(orders)
    assert refitted.attrs["refitted"] == [1, 2]
    np.testing.assert_allclose(refitted, frequency, atol=4 * 0.5 / np.sqrt(300))
    orders[:2] = [[[1, 0]], [[0, 1]]]
    np.testing.assert_allclose(frequencies(orders), frequency)


def test_modes_are_never_averaged_and_the_best_chains_are(rng):
    first = planted.blocks(60, 2)
    draws = draws_of(rng, first)
    draws[4:] = np.roll(draws[4:], 15, axis=2)
    fit = fit_of(draws, likelihood=np.array([-9, -8, -7, -6, -1, -2.0]))
    assert [(mode.size, mode.share) for mode in fit.modes] == [(4, 4 / 6), (2, 2 / 6)]
    assert similarity(first, fit.major.q.values) > 0.95
    assert fit.modes[1].likelihood("penalised_likelihood") == -1.5
    assert fit.best(3).group["chain"].values.tolist() == [3, 4, 5]
    np.testing.assert_allclose(fit.best(2).q, fit.modes[1].q)
    with pytest.raises(SettingError, match="no mode 3"):
        fit.select(mode=3)


def test_intervals_match_the_beta_and_do_not_depend_on_the_size_of_a_block(rng, monkeypatch):
    truth = planted.blocks(20, 2, 0.6)
    draws = planted.relabelled(rng, draws_of(rng, truth, 20))
    whole = fit_of(draws).major.q_interval(0.9)
    exact = stats.beta.ppf([[[0.05]], [[0.95]]], 20 * truth, 20 * (1 - truth))
    np.testing.assert_allclose(whole, exact, atol=0.03)  # four standard errors in the long tail
    for module in (solution, switching):
        monkeypatch.setattr(module, "BLOCK_BYTES", 30_000)
    np.testing.assert_array_equal(fit_of(draws).major.q_interval(0.9), whole)


def test_convergence(rng):
    draws, noise = draws_of(rng, planted.blocks(30, 2)), rng.normal(size=(CHAINS, DRAWS))

    def judged(likelihood, draws=draws):
        return fit_of(draws, log_likelihood=(DRAWN, likelihood))

    check = judged(noise).major.convergence.sel(quantity="log-likelihood")
    assert check["rhat"] == pytest.approx(1, abs=0.01)
    assert check["ess"] == pytest.approx(CHAINS * DRAWS, rel=0.25)
    assert converged(judged(noise))
    assert unsettled(judged(signal.lfilter([1], [1, -0.98], noise))) == ["log-likelihood"]
    assert unsettled(judged(noise + np.linspace(0, 3, DRAWS))) == ["log-likelihood"]
    assert unsettled(judged(noise[:1] + np.linspace(0, 3, DRAWS), draws[:1])) == ["log-likelihood"]
    fading = np.linspace(0, 1, DRAWS)[:, None, None]
    assert unsettled(judged(noise, fading * draws + (1 - fading) / 2)) == ["Q"]
    assert converged(judged(noise[:, :4], draws[:, :4])) is None


def test_one_population_likelihood_matches_simulation(rng):
    genotypes = populations(individuals=30, loci=6, alleles=4, missing=0.1, seed=2).genotypes
    counts = np.split(genotypes.allele_counts(), genotypes.allele_offsets[1:-1])
    simulated = sum(np.log(rng.dirichlet(n + 1, 40_000)) @ n for n in counts)
    mean, variance = one_population_likelihood(genotypes)
    assert mean == pytest.approx(simulated.mean(), abs=4 * simulated.std() / 200)
    assert variance == pytest.approx(simulated.var(), rel=0.04)
