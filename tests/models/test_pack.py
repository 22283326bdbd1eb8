"""What a pack promises apart from its posterior: its likelihood, its state and its draws' bits."""

import os
import platform
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pack_fits
import pytest
from drifted import genotypes_of
from reference import Tiny
from scipy import special, stats

from popdask import simulate
from popdask.data.encoding import encode
from popdask.errors import StoreError
from popdask.models.problem import build_problems
from popdask.models.runtime.pack import SAMPLER_VERSION, make_pack
from popdask.settings.run import RunSettings
from popdask.simulate import populations

COVARIATES = {"covariates": "factor(population)"}
MODELS = {
    "admixture": {"alpha_per_cluster": True, "infer_lambda": True},
    "no-admixture": {"one_fst": True},
    "admixture-locprior": {},
    "no-admixture-locprior": {},
    "pops": COVARIATES | {"pin": "population=1"},
    "pops-admixture": COVARIATES,
    "linkage": {"local_ancestry": True},
}


def example(individuals=30, loci=21, **options):
    options = {"k": 3, "fst": 0.1, "alleles": 4, "missing": 0.1, "seed": 1} | options
    genotypes = simulate.populations(individuals=individuals, loci=loci, **options).genotypes
    samples = genotypes.samples.assign(
        population=np.resize(["1", "2", "3"], individuals), flag=np.resize(["1", "0"], individuals)
    )
    return replace(genotypes, samples=samples, map_distances=np.ones(loci))


def make(genotypes, k=3, role="fit", index=0, **options):
    problem = pack_fits.problem(genotypes, **{"k": k, "seed": 5, "burnin": 20} | options)
    return make_pack(problem, k, role, index)


def results(pack):
    return pack.draw() | pack.means()


def assert_identical(first, second):
    assert first.keys() == second.keys()
    for name in first:
        np.testing.assert_array_equal(first[name], second[name], err_msg=name)


def plain_log_likelihood(pack, genotypes):
    mixed = np.einsum(
        "nik,akn->nia", pack.draw()["q"].astype(float), np.asarray(pack.frequencies.p)
    )
    rows, loci, copies = np.nonzero(genotypes.calls >= 0)
    alleles = genotypes.allele_offsets[loci] + genotypes.calls[rows, loci, copies]
    return np.log(mixed[:, rows, alleles]).sum(1)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("k", [1, 3])
def test_a_pack_gives_what_its_problem_declares(model, k):
    pack = make(example(), k, model=model, **MODELS[model])
    pack.advance(25)
    problem = pack.chains.problem
    declared, labels = problem.variables(k, "fit"), problem.coordinates(k)
    assert results(pack).keys() == declared.keys()
    for name, values in results(pack).items():
        assert values.shape == (16, *(len(labels[d]) for d in declared[name].dims if d in labels))
        assert np.isfinite(values).all()
    np.testing.assert_allclose(pack.means()["q_mean"].sum(-1), 1, rtol=1e-5)


@pytest.mark.parametrize(
    ("model", "role", "options"),
    [(model, "fit", options) for model, options in MODELS.items()]
    + [("admixture", "fold1", {}), ("admixture-locprior", "ladder", {"burnin": 200})]
    + [("no-admixture", "fit", {"use_pop_info": True, "reference_panel": True})],
)
def test_a_chain_restored_at_every_sweep_equals_an_unbroken_one(model, role, options):
    genotypes = example()
    whole, broken = (make(genotypes, role=role, model=model, **options) for _ in range(2))
    sweeps = whole.chains.settings.burnin + 12
    whole.advance(sweeps)
    for _ in range(sweeps):
        broken.advance(1)
        state, broken = broken.state(), make(genotypes, role=role, model=model, **options)
        broken.restore(state)
    assert_identical(results(whole), results(broken))
    assert_identical(whole.state(), broken.state())


@pytest.mark.parametrize("model", ["admixture", "no-admixture"])
def test_threads_change_no_draw_and_blocks_no_likelihood(model):
    genotypes = example(200, 1100)
    one, three = make(genotypes, model=model), make(genotypes, model=model)
    three.threads = 3
    assert three.threads == 3
    one.advance(26)
    three.advance(26)
    assert_identical(results(one), results(three))
    exact = plain_log_likelihood(one, genotypes)
    np.testing.assert_allclose(one.draw()["log_likelihood"], exact, rtol=1e-7)


def test_seeds_packs_and_lanes_all_differ():
    packs = [make(example(), index=1), make(example()), make(example(), seed=6)]
    for pack in packs:
        pack.advance(21)
    assert len({x for pack in packs for x in pack.draw()["log_likelihood"]}) == 48


def awkward(ploidy):
    """Loci with no allele, one allele and 300, and an individual with no data."""
    values = np.random.default_rng(0).integers(1, [[2], [2], [3], [900], [5]], (400, 5, ploidy))
    missing = np.random.default_rng(1).random(values.shape) < 0.2
    missing[:, 0] = missing[7] = True
    genotypes = encode(values, missing)
    return replace(genotypes, samples=example(400).samples.set_axis(genotypes.samples.index))


@pytest.mark.parametrize("ploidy", [1, 3])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"model": "no-admixture"},
        {"k": 1},
        {"reference_panel": True},
        {"model": "no-admixture", "reference_panel": True},
    ],
)
def test_the_likelihood_and_its_moments_are_structures(options, ploidy):
    genotypes = awkward(ploidy)
    pack, trace, total = make(genotypes, **options), [], 0
    pack.advance(20)
    for _ in range(12):
        pack.advance(1)
        trace.append(pack.draw()["log_likelihood"])
        total += pack.draw()["q"]
    np.testing.assert_allclose(trace[-1], plain_log_likelihood(pack, genotypes), rtol=1e-6)
    means = pack.means()
    np.testing.assert_allclose(means["log_likelihood_mean"], np.mean(trace, 0))
    np.testing.assert_allclose(means["log_likelihood_variance"], np.var(trace, 0, ddof=1))
    np.testing.assert_allclose(means["q_mean"], total / 12, atol=1e-6)
    informing = genotypes.take_individuals(pack.chains.problem.origins.informs)
    counts = np.asarray(pack.frequencies.counts)
    assert counts.min() >= 0
    np.testing.assert_array_equal(counts.sum(1).T, [informing.allele_counts()] * 16)


@pytest.mark.slow
@pytest.mark.parametrize("model", ["admixture", "no-admixture"])
def test_counts_do_not_overflow_sixteen_bits(model):
    for shape in ((70_000, 1, 2), (2, 70_000, 2)):
        values = np.random.default_rng(0).random(shape) < 0.49
        genotypes = encode(values.astype(int), np.zeros(shape, bool))
        pack = make(genotypes, k=2, model=model, burnin=0, start_at_pop_info=False)
        pack.advance(2)
        counts = np.asarray(pack.frequencies.counts)
        assert counts.min() >= 0
        np.testing.assert_array_equal(counts.sum(1)[:, 0], genotypes.allele_counts())
        if model == "admixture":
            assert (np.asarray(pack.ancestries[0].counts).sum(1) == shape[1] * 2).all()


def test_a_dominant_phenotype_has_probability_a_squared_plus_twice_a_n():
    markers = {"null_alleles": np.array([0, 0])}
    tiny = Tiny({"model": "admixture"}, sizes=(2, 2), markers=markers)
    tiny.missing[:] = False
    bands = np.random.default_rng(0).integers(2, size=(5, 2))
    pack = tiny.pack_for(np.stack([bands, bands], -1))
    pack.advance(3)
    null = np.einsum("nik,lkn->nil", pack.draw()["q"], np.asarray(pack.frequencies.p)[[0, 2]])
    exact = np.log(np.where(bands, 1 - null**2, null**2)).sum((1, 2))
    np.testing.assert_allclose(pack.draw()["log_likelihood"], exact, rtol=1e-4)


@pytest.mark.parametrize("model", ["admixture", "no-admixture"])
def test_a_reference_panel_matches_a_plain_sampler(model):
    options = {"reference_panel": True, "frequencies": "independent", "infer_alpha": False}
    tiny = Tiny(options | {"model": model, "alpha": 0.5}, k=2, sizes=(2, 2, 2))
    rng = np.random.default_rng(0)
    calls = np.array([0, 1, 0, 1, 1])[:, None, None] ^ (rng.random((5, 3, 2)) < 0.1)
    seen, informs = np.eye(2)[calls] * ~tiny.missing[..., None], tiny.problem.origins.informs

    def with_first(q):
        return (q[:, 1:] * q[:, :1]).sum(-1)

    worlds, sweeps = 400, 152
    z, plain = np.eye(2)[rng.integers(2, size=(worlds, 5, 3, 2))], 0
    q = np.full((worlds, 5, 2), 0.5)
    for sweep in range(-50, sweeps):
        p = rng.gamma(1 + np.einsum("wilck,ilca->wlka", z[:, informs], seen[informs]))
        chance = (
            np.einsum("wlka,ilca->wilck", p / p.sum(-1, keepdims=True), seen)
            + tiny.missing[..., None]
        )
        # With feedback cut there is no joint posterior, so the order of the moves is the model.
        if model == "admixture" and sweep % 4 == 1:
            size = rng.random((worlds, 5)) + (0.5, 0.125, 0.5, 1.5)[sweep // 4 % 4]
            proposal = rng.gamma(0.5 + rng.multinomial(size.astype(int), q))
            proposal /= proposal.sum(-1, keepdims=True)
            new, old = ((chance * x[:, :, None, None]).sum(-1).prod((2, 3)) for x in (proposal, q))
            q = np.where((rng.random((worlds, 5)) * old < new)[..., None], proposal, q)
        elif model == "admixture":
            q = rng.gamma(0.5 + np.einsum("wilck,ilca->wik", z, seen))
            q /= q.sum(-1, keepdims=True)
        else:
            odds = chance.prod((2, 3))
            q = np.eye(2)[(rng.random((worlds, 5)) * odds.sum(-1) > odds[..., 0]).astype(int)]
        weights = chance * q[:, :, None, None]
        z = np.eye(2)[(rng.random(z.shape[:-1]) * weights.sum(-1) > weights[..., 0]).astype(int)]
        plain += with_first(q) / sweeps * (sweep >= 0)
    pack, ours = tiny.pack_for(calls), 0
    pack.advance(50)
    for _ in range(3000):
        pack.advance(1)
        ours += with_first(pack.draw()["q"]) / 3000
    assert stats.ttest_ind(ours, plain, equal_var=False).pvalue.min() > 1e-4 / 4


def test_the_validation_score_is_the_dirichlet_multinomial_of_the_other_half():
    genotypes = example()
    pack = make(genotypes, role="fold0", model="no-admixture", lambda_=0.6)
    pack.advance(21)
    training, held_out = pack.chains.problem.split_loci()
    assert sorted([*training, *held_out]) == list(range(21))
    q, exact = np.asarray(pack.ancestries[0].q), 0
    for locus in held_out:
        size = np.diff(genotypes.allele_offsets)[locus]
        counts = np.einsum(
            "ikn,ica->nka", q, genotypes.calls[:, locus, :, None] == np.arange(size)
        ).astype(float)
        exact += (special.gammaln(0.6 + counts) - special.gammaln(0.6)).sum((1, 2))
        exact -= (special.gammaln(0.6 * size + counts.sum(2)) - special.gammaln(0.6 * size)).sum(1)
    np.testing.assert_allclose(pack.means()["validation_score"], exact, rtol=1e-6)


def test_pinned_individuals_never_leave_the_reference_cluster():
    pack = make(example(), model="pops", **MODELS["pops"])
    pack.advance(200)
    assert (pack.means()["q_mean"][:, ::3, -1] == 1).all()


DIGEST = """
import hashlib, runpy, sys
tests = runpy.run_path(sys.argv[1])
digest = hashlib.sha256()
for model in ("admixture-locprior", "pops"):
    pack = tests["make"](tests["example"](), model=model, **tests["MODELS"][model])
    pack.advance(300)
    for values in tests["results"](pack).values():
        digest.update(values.tobytes())
print(digest.hexdigest())
"""


@pytest.mark.slow
@pytest.mark.skipif(platform.machine() != "x86_64", reason="names x86 instruction sets")
def test_a_seed_gives_the_same_bits_with_fewer_instructions():
    def digest(**limits):
        environment = os.environ | limits | {"PYTHONPATH": os.pathsep.join(sys.path)}
        command = [sys.executable, "-c", DIGEST, __file__]
        return subprocess.run(command, env=environment, check=True, capture_output=True).stdout

    avx2 = digest(NUMBA_CPU_NAME="haswell", NUMBA_CPU_FEATURES="+avx2,+fma")
    sse2 = digest(NUMBA_CPU_NAME="x86-64", NUMBA_CPU_FEATURES="+sse2")
    assert digest() == avx2 == sse2


def test_a_balanced_subset_may_lack_a_level_of_a_factor():
    genotypes = example()
    genotypes.samples["zone"] = ["a", "rare"] + ["a", "b"] * 14
    settings = RunSettings(k=3, covariates="zone", balanced=3, seed=5, burnin=0)
    problem = build_problems(genotypes, settings)["pops-balanced"]
    assert "rare" not in set(problem.genotypes.samples["zone"])
    pack = make_pack(problem, 3)
    pack.advance(20)
    assert np.isfinite(pack.draw()["beta"]).all()


def test_a_rate_explores_a_narrow_prior_without_any_burn_in():
    bounds = {"log10_rate_min": -2, "log10_rate_max": -1.9}
    blank = replace(example(), calls=np.full_like(example().calls, -1))
    pack, rates = make(blank, model="linkage", burnin=0, **bounds), []
    for _ in range(20):
        pack.advance(200)
        rates.append(np.log10(pack.draw()["recombination_rate"]))
    assert stats.kstest(np.ravel(rates), "uniform", (-2, 0.1)).pvalue > 1e-4


def test_a_large_r_does_not_hold_alpha_where_it_started():
    genotypes = example()
    blank = replace(genotypes, calls=np.full_like(genotypes.calls, -1))
    pack = make(blank, model="admixture-locprior", r=1e5, burnin=2000)
    pack.advance(2001)
    assert stats.kstest(pack.draw()["alpha"].ravel(), "uniform", (0, 10)).pvalue > 1e-4


def test_a_checkpoint_from_a_later_sampler_is_refused():
    pack = make(example())
    with pytest.raises(StoreError, match="later popdask"):
        pack.restore(pack.state() | {"sampler": SAMPLER_VERSION + 1})


def test_the_quadratic_is_held_in_kept_sweeps_whoever_has_no_genotypes():
    values = (
        populations(individuals=20, loci=200, alleles=2, k=2, fst=0.2, seed=1).genotypes.calls + 1
    )
    values[0] = -1
    pack = make_pack(pack_fits.problem(genotypes_of(values), burnin=20), 2)
    pack.advance(20)
    centre = np.array(pack.ancestries[0]._quadratic.fitted.centre)
    pack.advance(10)
    assert (pack.ancestries[0]._quadratic.fitted.centre == centre).all()
