"""Posteriors and evidence on tiny data, against enumeration, quadrature and plain Monte Carlo."""

import itertools
from collections import Counter

import numpy as np
import pytest
from enumeration import LEVEL, log_multinomial, p_value, quadrature
from reference import UNCUT, Tiny
from scipy import integrate, special, stats

from popdask import simulate
from popdask.models.ancestry import q_metropolis
from popdask.models.frequencies import allele_frequencies
from popdask.models.priors import probit
from popdask.models.problem import build_problems
from popdask.models.runtime.pack import make_pack
from popdask.models.tempering import rungs
from popdask.settings.run import RunSettings

SIZES = (2, 2, 2)
TEN = np.array(
    [
        [[int(copy) for copy in locus] for locus in individual.split()]
        for individual in (
            "00 00 01", "11 11 10", "00 01 00", "11 10 11", "01 11 11",
            "00 00 00", "11 11 11", "10 00 00", "11 01 11", "01 11 01",
        )
    ]
)  # fmt: skip
INDEPENDENT = {"frequencies": "independent"}
ONE_FST = {"frequencies": "correlated", "one_fst": True, "fst_prior_mean": 0.3, "fst_prior_sd": 0.2}
MODELS = {
    f"{model}/{name}": options | {"model": model, "r_max": 5}
    for model in ("no-admixture", "no-admixture-locprior")
    for name, options in {"independent": INDEPENDENT, "correlated": ONE_FST}.items()
}


def allele_counts(tiny, members):
    """(labelling, locus, cluster, allele)"""
    present = np.eye(2)[TEN[: tiny.individuals]] * ~tiny.missing[..., None]
    return np.einsum("zik,ilca->zlka", members, present).astype(int)


def likelihoods(tiny, members):
    """Pr(X | Z) for each labelling."""
    counts = allele_counts(tiny, members)
    if tiny.problem.frequencies == "independent":
        return np.exp(log_multinomial(counts, np.ones(2)).sum((1, 2)))
    (u, u_weights), (e, e_weights) = quadrature(16), quadrature(20)
    law = stats.gamma((0.3 / 0.2) ** 2, scale=0.2**2 / 0.3)
    grid = np.moveaxis(np.indices((21, 21)), 0, -1)[:, :, None]
    total = 0
    for fst, weight in zip(law.ppf(u * law.cdf(1)), u_weights, strict=True):
        table = np.exp(log_multinomial(grid, np.stack([e, 1 - e], -1) * (1 / fst - 1)))
        total += weight * (table[counts[..., 0], counts[..., 1]].prod(2) @ e_weights).prod(1)
    return total


def priors(tiny, members):
    """Pr(Z) for each labelling, and Pr(Z) E[r | Z]."""
    if tiny.model == "no-admixture":
        return np.full((2, len(members)), float(tiny.k) ** -tiny.individuals)
    by_site = np.einsum("zik,is->zsk", members, np.eye(2)[tiny.site])
    distinct, which = np.unique(by_site, axis=0, return_inverse=True)
    nodes, weights = quadrature(16)
    eta, eta_weights = np.ones((1, 1)), np.ones(1)
    for size in range(1, tiny.k):  # stick breaking: each new share is Beta(1, size)
        eta = np.array([[x, *(1 - x) * rest] for x in nodes for rest in eta])
        eta_weights = np.outer(weights * size * (1 - nodes) ** (size - 1), eta_weights).ravel()
    r = 5 * nodes
    chance = np.exp(log_multinomial(distinct[:, :, None, None], r[:, None, None] * eta).sum(1))
    return np.array([chance @ eta_weights @ (weights * x) for x in (1, r)])[:, which.ravel()]


def labellings(tiny):
    return np.eye(tiny.k)[list(itertools.product(range(tiny.k), repeat=tiny.individuals))]


def chain_means(tiny, statistics, draws=1500):
    """Each statistic's mean in each of 32 independent chains."""
    means = []
    for index in range(2):
        pack, total = tiny.pack_for(TEN[: tiny.individuals], index=index), 0
        pack.advance(tiny.settings.burnin)
        for _ in range(draws):
            pack.advance(4)
            total += statistics(pack.draw())
        means.append(total / draws)
    return np.concatenate(means)


def compare_with_enumeration(model):
    tiny = Tiny(MODELS[model] | {"burnin": 400}, individuals=6, sizes=SIZES)
    members, (first, second) = labellings(tiny), np.triu_indices(6, 1)
    prior, r_moment = priors(tiny, members) * likelihoods(tiny, members)

    def together(q):
        return (q[:, first] * q[:, second]).sum(-1)

    exact = prior @ together(members) / prior.sum()
    if model.startswith("no-admixture/"):
        return p_value(chain_means(tiny, lambda draw: together(draw["q"])), exact)
    sampled = chain_means(tiny, lambda draw: np.c_[together(draw["q"]), draw["r"]])
    return p_value(sampled, np.append(exact, r_moment.sum() / prior.sum()))


@pytest.mark.parametrize("model", MODELS)
def test_who_clusters_together_and_r_match_enumeration(model):
    assert compare_with_enumeration(model) > LEVEL


@pytest.mark.slow
def test_enumeration_catches_a_planted_error(plant):
    plant(allele_frequencies, "compare_concentrations", "mass, size, -1.0", "mass, size, -0.9")
    assert compare_with_enumeration("no-admixture/correlated") < LEVEL


def test_pops_matches_quadrature():
    options = {"model": "pops", "covariates": "x", "beta_prior_sd": 1.5, "burnin": 400}
    tiny = Tiny(options, k=2, individuals=6, sizes=SIZES)
    nodes, weights = special.roots_hermitenorm(150)
    beta = 1.5 * np.array(list(itertools.product(nodes, nodes)))
    means = beta @ tiny.problem.design.matrix(tiny.table).T
    members = labellings(tiny)
    joint = np.exp(
        members[..., 0] @ special.log_ndtr(means).T + members[..., 1] @ special.log_ndtr(-means).T
    )
    joint *= np.outer(weights, weights).ravel() * likelihoods(tiny, members)[:, None]

    # Swapping the two clusters negates beta, so only even functions say anything.
    def even(beta):
        return np.c_[beta**2, beta.prod(1)]

    def with_first(q):
        return (q[:, 1:] * q[:, :1]).sum(-1)

    exact = np.append(joint.sum(0) @ even(beta), joint.sum(1) @ with_first(members)) / joint.sum()
    sampled = chain_means(
        tiny, lambda draw: np.c_[even(draw["beta"][..., 0]), with_first(draw["q"])]
    )
    assert p_value(sampled, exact) > LEVEL


@pytest.mark.slow
def test_quadrature_catches_a_planted_error(plant):
    plant(probit, "update_probit", "reach = sqrt(centre * centre", "reach = sqrt(0.0")
    with pytest.raises(AssertionError):
        test_pops_matches_quadrature()


@pytest.mark.parametrize("lambda_", [0.01, 0.02])
def test_an_unseen_allele_matches_quadrature_under_a_tiny_lambda(lambda_):
    options = {"lambda_": lambda_, "fst_prior_mean": 0.05, "fst_prior_sd": 1e-5, "burnin": 400}
    tiny = Tiny(options, k=1, individuals=30, sizes=(2, 2))
    tiny.missing[:] = False
    pack = tiny.pack_for(np.zeros((30, 2, 2), int))
    pack.advance(100_000)

    def moment(power):
        def chance(e):
            return e**power * np.prod((19 * (1 - e) + np.arange(60)) / (19 + np.arange(60)))

        return integrate.quad(chance, 0, 1, weight="alg", wvar=(lambda_ - 1,) * 2)[0]

    # The sampler stops at 1e-30, which takes off this much of the prior's mass near 0.
    exact = moment(1) / (moment(0) - 1e-30**lambda_ / lambda_)
    assert p_value(pack.means()["ancestral_frequency"][:, 1::2], np.full(2, exact)) > LEVEL


def move_on_q_alone(size):
    """Gibbs draws would hide an error in the move, so here P is held and they are left out."""
    tiny = Tiny({"infer_alpha": False, "alpha": 0.4} | INDEPENDENT, individuals=4, sizes=SIZES)
    pack, sampled, moves = tiny.pack_for(TEN[:4]), 0, 20_000
    pack.advance(1)
    pack.chains.state["q_step"][...] = size**-0.5
    for move in range(moves):
        pack.chains.set_sweep(move)
        pack.ancestries[0]._move_q()
        sampled += np.asarray(pack.ancestries[0].q, float) ** 2 / moves

    # Breaking a stick twice makes Dirichlet(alpha) a product of two of Jacobi's weights.
    (x, x_weights), (y, y_weights) = (special.roots_sh_jacobi(8, a - 1, 0.4) for a in (1.2, 0.8))
    q = np.array([[a, (1 - a) * b, (1 - a) * (1 - b)] for a in x for b in y])
    exact = []
    for p in np.moveaxis(np.asarray(pack.frequencies.p), -1, 0):
        theta = {"q": q[:, None].repeat(4, 1), "p": p[None]}
        weights = (
            tiny.chances(theta, TEN[:4]).prod((2, 3)).T * np.outer(x_weights, y_weights).ravel()
        )
        exact.append(weights @ q**2 / weights.sum(1, keepdims=True))
    errors = (np.moveaxis(sampled, -1, 0) - exact).reshape(16, -1)
    # Each lane has its own P, so an error is signed by which way the data pull from the prior.
    pull = np.sign(np.array(exact) - 0.4 * 1.4 / (1.2 * 2.2)).reshape(16, -1)
    return p_value(np.c_[errors, (errors * pull).mean(1)], np.zeros(13))


@pytest.mark.parametrize("size", [0.5, 6])
def test_the_move_on_q_matches_quadrature(size):
    assert move_on_q_alone(size) > LEVEL


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kernel", "right", "wrong"),
    [
        ("accept_proposals", "ratios[i]", "ratios[i] * 0.9"),
        ("draw_counts", "total + q[i, c]", "total + q[i, c] + 0.01"),
    ],
)
def test_quadrature_catches_an_error_planted_in_the_move_on_q(kernel, right, wrong, plant):
    plant(q_metropolis, kernel, right, wrong)
    assert move_on_q_alone(6) < LEVEL


def ladders(tiny, calls, count=8):
    estimates = []
    for index in range(count):
        pack = tiny.pack_for(calls, role="ladder", index=index)
        pack.advance(5000)
        estimates.append(pack.means()["log_evidence"])
    return np.mean(estimates), stats.sem(estimates)


def assert_agree(estimate, error, exact, exact_error=2e-3, at_most=0.3):
    # With 8 ladders the error is itself uncertain, so the bound is Student's.
    bound = stats.t.isf(LEVEL, 7) * error + stats.norm.isf(LEVEL) * exact_error
    print(f"estimate {estimate:.4f} +- {error:.4f}, exact {exact:.4f} +- {exact_error:.4f}")
    assert abs(estimate - exact) < min(bound, at_most)


@pytest.mark.slow
@pytest.mark.parametrize("k", [1, 2, 3])
@pytest.mark.parametrize("model", MODELS)
def test_the_evidence_matches_enumeration_on_ten_individuals(model, k):
    tiny = Tiny(MODELS[model] | {"burnin": 1000}, k=k, individuals=10, sizes=SIZES)
    members = labellings(tiny)
    exact = np.log(priors(tiny, members)[0] @ likelihoods(tiny, members))
    assert_agree(*ladders(tiny, TEN), exact, 2e-4)


@pytest.mark.slow
@pytest.mark.parametrize("k", [2, 3])
def test_the_evidence_with_admixture_matches_enumeration_on_ten_haploids(k):
    options = INDEPENDENT | {"infer_alpha": False, "alpha": 0.3, "burnin": 1000}
    tiny = Tiny(options, k=k, ploidy=1, individuals=10, sizes=(2, 2))
    calls = TEN[:, :2, :1]
    # The sum over every copy's cluster, merging assignments that give the same allele counts.
    states = {(0,) * (4 * k): 1.0}
    for alleles, missing in zip(calls[..., 0], tiny.missing[..., 0], strict=True):
        loci, grown = np.flatnonzero(~missing), Counter()
        for clusters in itertools.product(range(k), repeat=len(loci)):
            chance = np.exp(log_multinomial(np.bincount(clusters, minlength=k), np.full(k, 0.3)))
            cells = [(int(n) * k + c) * 2 + alleles[n] for n, c in zip(loci, clusters, strict=True)]
            for state, weight in states.items():
                grown[tuple(n + (cell in cells) for cell, n in enumerate(state))] += weight * chance
        states = grown
    counts = np.array(list(states)).reshape(-1, 2 * k, 2)
    exact = np.exp(log_multinomial(counts, np.ones(2)).sum(1)) @ list(states.values())
    assert_agree(*ladders(tiny, calls), np.log(exact), 2e-4)


@pytest.mark.slow
@pytest.mark.parametrize("k", [2, 3])
def test_the_evidence_of_clear_clusters_is_that_of_the_true_labels_in_any_order(k):
    truth = simulate.populations(individuals=60, loci=500, k=k, fst=0.1, seed=1)
    settings = RunSettings(k=k, model="no-admixture", burnin=1000, seed=1, **INDEPENDENT | UNCUT)
    (problem,) = build_problems(truth.genotypes, settings).values()
    variable = np.diff(truth.genotypes.allele_offsets) == 2
    counts = np.einsum("ik,ilca->lka", truth.q, np.eye(2)[truth.genotypes.calls[:, variable]])
    exact = log_multinomial(counts, np.ones(2)).sum() - 60 * np.log(k) + special.gammaln(k + 1)
    packs = [make_pack(problem, k, "ladder", index) for index in range(8)]
    for pack in packs:
        pack.advance(3000)
    estimates = [pack.means()["log_evidence"] for pack in packs]
    # Missing the other labellings would cost log K!.
    assert_agree(np.mean(estimates), stats.sem(estimates), exact, at_most=special.gammaln(k + 1))


@pytest.mark.slow
def test_a_wider_prior_on_alpha_costs_the_evidence_exactly_its_width():
    genotypes = simulate.populations(
        individuals=20, loci=20, alleles=4, k=2, fst=0.4, seed=1
    ).genotypes

    def estimates(alpha_max):
        settings = RunSettings(k=2, alpha_max=alpha_max, burnin=3000, seed=1, **INDEPENDENT | UNCUT)
        (problem,) = build_problems(genotypes, settings).values()
        for index in range(8):
            pack = make_pack(problem, 2, "ladder", index)
            pack.advance(8000)
            yield pack.means()["log_evidence"] + np.log(alpha_max)

    assert stats.ttest_ind(list(estimates(1)), list(estimates(100)), equal_var=False).pvalue > LEVEL


def averaged_over_the_prior(tiny):
    theta = tiny.prior(np.random.default_rng(0), 400_000)
    chances = tiny.chances(theta, TEN[: tiny.individuals]).prod((1, 2, 3))
    return np.log(chances.mean()), stats.sem(chances) / chances.mean()


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {"alpha_max": 0.5, "infer_lambda": True, "fst_prior_mean": 0.3, "fst_prior_sd": 0.2},
        {"priors": "popdask"},
        {"priors": "popdask", "model": "no-admixture"},
        {"model": "admixture-locprior"},
        INDEPENDENT | {"model": "admixture-locprior", "r_max": 2, "alpha_max": 1, "lambda_": 0.3},
        {"model": "no-admixture-locprior", "infer_lambda": True},
        {"model": "pops-admixture", "covariates": "x"},
    ],
)
def test_the_evidence_matches_plain_monte_carlo(options):
    tiny = Tiny(options | {"burnin": 1000}, k=2, individuals=4, sizes=SIZES)
    assert_agree(*ladders(tiny, TEN[:4]), *averaged_over_the_prior(tiny))


@pytest.mark.slow
def test_the_evidence_tests_catch_a_planted_error(plant):
    plant(rungs, "compare_powers", "* powers[1] * log(base)", "* powers[1] * log(base) * 0.9")
    with pytest.raises(AssertionError):
        test_the_evidence_matches_enumeration_on_ten_individuals("no-admixture/correlated", 2)
