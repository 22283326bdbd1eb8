"""Geweke's test for combinations of model parts, and for errors planted in their kernels."""

import numpy as np
import pytest
from geweke import LEVEL, geweke
from reference import Tiny

from popdask.models import table
from popdask.models.ancestry import admixture, hybrids, linkage, migrants, q_metropolis, q_quadratic
from popdask.models.frequencies import allele_frequencies, multinomial
from popdask.models.likelihoods import genotype_likelihoods, hidden_copies, inbreeding
from popdask.models.priors import alpha, covariates, probit
from popdask.models.runtime import metropolis

WIDE = {"frequencies": "correlated", "fst_prior_mean": 0.3, "fst_prior_sd": 0.2}
FREQUENCIES = {
    "independent": {"frequencies": "independent", "lambda_": 0.7},
    "lambda": {"frequencies": "independent", "infer_lambda": True},
    "lambdas": {"frequencies": "independent", "infer_lambda": True, "lambda_per_cluster": True},
    "default-fst": {"frequencies": "correlated"},
    "one-fst": WIDE | {"one_fst": True},
    "fst-and-lambda": WIDE | {"infer_lambda": True},
}
COVARIATES = {"covariates": "x + factor(population)", "beta_prior_sd": 1.5}
ANCESTRIES = {
    "no-admixture": {"model": "no-admixture"},
    "no-admixture-locprior": {"model": "no-admixture-locprior", "r_max": 6},
    "fixed-alpha": {"infer_alpha": False, "alpha": 0.3},
    "alpha": {},
    "alphas": {"alpha_per_cluster": True, "alpha_max": 2},
    "gamma-alpha": {"alpha_prior": "gamma", "alpha_prior_shape": 0.6, "alpha_prior_scale": 0.5},
    "admixture-locprior": {"model": "admixture-locprior", "r_max": 4, "alpha_max": 2},
    "pops": {"model": "pops"} | COVARIATES,
    "pops-admixture": {"model": "pops-admixture"} | COVARIATES,
}
INDEPENDENT, ALPHA = FREQUENCIES["independent"], ANCESTRIES["alpha"]
LINKED = {"model": "linkage", "alpha_max": 0.4}
MAP = {"map_distances": np.array([-1, 2, 0.5, 8])}
PHASE = {"phase": np.random.default_rng(0).choice([0, 0.2, 0.9, 1], (5, 4))}
NULLS = {"null_alleles": np.array([0, 2, -1, 1])}
DOSAGE = {"null_alleles": np.array([0, -1, -1, -1]), "dosage_unknown": np.ones(4, bool)}
MIGRANTS = {"use_pop_info": True, "migration_prior": 0.5, "alpha_max": 2}
INBRED, READS = {"inbreeding": True}, {"reads": 2, "sizes": (2,) * 4}
SMOOTH = {"covariates": "smooth(x, y) + population"}
DEFAULTS = {"priors": "popdask"}
MODELS = {name: {"covariates": "x"} if "pops" in name else {} for name in table.MODELS}

NAMED = "alpha/one-fst", "alphas/one-fst", "no-admixture/one-fst", "admixture-locprior/default-fst"

CASES = (
    {
        f"{ancestry}/{frequencies}": (first | second, {})
        for a, (ancestry, first) in enumerate(ANCESTRIES.items())
        for f, (frequencies, second) in enumerate(FREQUENCIES.items())
        # The parts meet only in the allele counts, so each ancestry takes half of the other priors.
        if not f or (a + f) % 2 or f"{ancestry}/{frequencies}" in NAMED
    }
    | {
        f"defaults/{model}": (DEFAULTS | {"model": model} | more, {"markers": MAP})
        for model, more in MODELS.items()
    }
    | {
        "defaults/hybrids": (DEFAULTS | {"model": "hybrids"}, {"k": 2}),
        "hybrids/nulls": (INDEPENDENT | {"model": "hybrids"}, {"k": 2, "markers": NULLS}),
        "defaults/deep-tree": (DEFAULTS, {"k": 4}),
        "wide-tree": (DEFAULTS | WIDE | {"frequencies": "nested", "share_prior": 0.7}, {"k": 4}),
        "uneven-labels": (INDEPENDENT | {"model": "no-admixture", "share_prior": 0.5}, {}),
        "structure-priors": ({"fst_min": 0.003}, {}),
        "default-locprior": ({"model": "admixture-locprior"}, {}),
        "paper-locprior": ({"model": "no-admixture-locprior", "r_max": 1000}, {}),
        "fixed-r": ({"model": "admixture-locprior", "r": 0.5, "alpha_max": 1}, {}),
        "large-r": ({"model": "admixture-locprior", "r": 1000, "alpha_max": 2}, {}),
        "haploid": (ALPHA | WIDE, {"ploidy": 1, "k": 2}),
        "triploid": (WIDE | {"model": "no-admixture"}, {"ploidy": 3, "k": 2}),
        "nulls": (ALPHA | WIDE, {"markers": NULLS}),
        "nulls/no-admixture": (INDEPENDENT | {"model": "no-admixture"}, {"markers": NULLS}),
        "dosage": (ALPHA | INDEPENDENT, {"ploidy": 4, "markers": DOSAGE}),
        "dosage/pops": (ANCESTRIES["pops"] | WIDE, {"ploidy": 4, "markers": DOSAGE}),
        "inbred": (DEFAULTS | INBRED, {}),
        "inbred/no-admixture": (INDEPENDENT | INBRED | {"model": "no-admixture"}, {}),
        "inbred/locprior": (ANCESTRIES["admixture-locprior"] | WIDE | INBRED, {}),
        "reads": (DEFAULTS, READS),
        "reads/no-admixture": (INDEPENDENT | {"model": "no-admixture"}, READS),
        "reads/pops": (ANCESTRIES["pops"] | WIDE, READS),
        "smooth": (DEFAULTS | SMOOTH | {"model": "pops"}, {}),
        "smooth/admixture": (DEFAULTS | SMOOTH | {"model": "pops-admixture"}, {}),
        "migrants": (MIGRANTS | WIDE, {}),
        "migrants/no-admixture": (MIGRANTS | INDEPENDENT | {"model": "no-admixture"}, {}),
        "migrants/haploid": (MIGRANTS | INDEPENDENT, {"ploidy": 1}),
        "migrants/nulls": (MIGRANTS | INDEPENDENT, {"markers": NULLS}),
        "linkage/unphased": (LINKED | WIDE, {"markers": MAP}),
        "linkage/phased": (LINKED | INDEPENDENT, {"markers": MAP | {"phased": True}}),
        "linkage/haploid": (
            LINKED | INDEPENDENT | {"alpha_per_cluster": True},
            {"ploidy": 1, "markers": MAP},
        ),
        "linkage/phase": (LINKED | INDEPENDENT, {"markers": MAP | PHASE}),
        "linkage/markov": (LINKED | INDEPENDENT, {"markers": MAP | PHASE | {"markov_phase": True}}),
        "linkage/nulls": (LINKED | INDEPENDENT, {"markers": MAP | NULLS}),
    }
)
QUICK = {
    "defaults/admixture",
    "admixture-locprior/default-fst",
    "no-admixture-locprior/independent",
}


def run(case):
    options, shape = CASES[case]
    return geweke(Tiny(options, **shape))


@pytest.mark.parametrize(
    "case", [pytest.param(case, marks=() if case in QUICK else pytest.mark.slow) for case in CASES]
)
def test_the_sampler_keeps_the_joint_distribution(case):
    p_value, statistic = run(case)
    assert p_value > LEVEL, statistic


@pytest.mark.slow
@pytest.mark.parametrize("period", [1, 2])
def test_it_is_kept_with_the_frequent_moves_that_many_loci_get(period, monkeypatch):
    monkeypatch.setattr(q_metropolis, "_PERIODS", ((np.inf, period),))
    p_value, statistic = run("alpha/one-fst")
    assert p_value > LEVEL, statistic


@pytest.fixture
def quadratic(monkeypatch):
    monkeypatch.setattr(admixture, "_MANY_COPIES", 0)


@pytest.mark.slow
@pytest.mark.parametrize(
    "case",
    [
        "defaults/admixture",
        "alphas/one-fst",
        "defaults/admixture-locprior",
        "haploid",
        "inbred",
        "reads",
    ],
)
def test_it_is_kept_with_the_quadratic_move(case, quadratic):
    p_value, statistic = run(case)
    assert p_value > LEVEL, statistic


@pytest.mark.slow
def test_an_error_planted_in_the_quadratic_move_is_caught(quadratic, plant):
    plant(q_quadratic, "explore", "gains[i] = gain", "gains[i] = 0.0")
    assert run("fixed-alpha/independent")[0] < LEVEL


@pytest.mark.slow
@pytest.mark.parametrize(
    ("case", "module", "kernel", "right", "wrong"),
    [
        ("no-admixture-locprior/independent", metropolis, "_decide", "* prior.shape", "* 0.8"),
        ("alpha/independent", alpha, "update_alphas", "[c] * change -", "[c] * change * 1.2 -"),
        ("admixture-locprior/independent", alpha, "compare_gammas", "* len(log_alpha)", "* 2.3"),
        ("no-admixture/one-fst", multinomial, "update_base", "lead_b * log(scale)", "0.0"),
        ("wide-tree", allele_frequencies, "compare_node_concentrations", "+= whole", "+= 0.0"),
        ("fixed-alpha/independent", q_metropolis, "accept_proposals", "ratios[i]", "floats(0.0)"),
        ("pops/independent", probit, "update_probit", "height - mean[group[i]]", "height"),
        ("smooth", covariates, "compare_sds", "change * 0.5", "change * 0.25"),
        ("smooth/admixture", alpha, "compare_scaled", "[0] = ratio", "[0] = ratio * -1.0"),
        ("nulls", hidden_copies, "assign_hidden", "hidden.orderings[combination]", "1.0"),
        ("inbred/no-admixture", inbreeding, "assign_second_copies", "q[i, c] * f[1, i]", "q[i, c]"),
        ("reads", genotype_likelihoods, "assign_genotypes", "np.float32(2)", "np.float32(0.5)"),
        ("migrants/no-admixture", migrants, "draw_pedigrees", "mixed, each,", "resident, each,"),
        ("hybrids/nulls", hybrids, "draw_classes", "members[kind] += drawn == kind", "pass"),
        ("linkage/phased", linkage, "assign_strands", "<= drawn", "<= drawn * 4.0"),
    ],
)  # fmt: skip
def test_a_planted_error_is_caught(case, module, kernel, right, wrong, plant):
    plant(module, kernel, right, wrong)
    assert run(case)[0] < LEVEL
