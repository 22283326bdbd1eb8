"""What is concluded from real runs."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from reference import UNCUT

import popdask
from popdask.errors import StoreError
from popdask.output.verdict import individuals
from popdask.simulate import populations, similarity


def test_three_populations(results, truth):
    assert results.best_k("admixture-locprior") == 3
    assert similarity(truth.q, results.q("admixture", 3).values) > 0.9
    assert results.compare("admixture", "admixture-locprior", 3)["moved"].mean() < 0.1
    verdict = str(results.verdict())
    assert "locations are informative" in verdict
    assert "balanced subsample of 24 individuals" in verdict
    assert "With the locations shuffled" in verdict


def test_variants_match_their_original_and_have_no_vote(results):
    balanced = results.q("admixture-balanced", 3)
    assert len(balanced) == 24
    assert abs(balanced - results.q("admixture", 3).loc[balanced.index]).to_numpy().mean() < 0.1
    assert set(results.choose_k().index.unique("model")) == {"admixture", "admixture-locprior"}


def test_one_order_serves_every_variable(results, truth):
    solution = results.sel("admixture-locprior", 3)
    order = (truth.q.T @ solution.q.values).argmax(0)
    assert (
        abs(solution.allele_frequencies().values - truth.allele_frequency[:, order]).mean() < 0.06
    )
    local = solution.draws("alpha_local")["alpha_local"].mean(("chain", "draw"))
    assert (local.argmax("cluster") == solution.by_site().values[:, 1:].argmax(1)).all()


@pytest.mark.slow
def test_summary_as_json_and_as_text(results, cli):
    printed = json.loads(cli("summary", results.path, "--json").stdout, parse_constant=pytest.fail)
    row = next(r for r in printed["summary"] if (r["model"], r["k"]) == ("admixture-locprior", 3))
    group = results.store.group("admixture-locprior", 3)
    penalised = group["log_likelihood_mean"] - group["log_likelihood_variance"] / 2
    assert row["penalised_likelihood"] == pytest.approx(float(penalised.mean()))
    assert row["r_low"] < row["r"] < row["r_high"]
    text = cli("summary", results.path).stdout
    assert f"{row['penalised_likelihood']:,.1f}" in text
    assert printed["verdict"]["headline"] in text


def test_chains_that_are_too_short(run):
    weak = populations(individuals=90, loci=20, alleles=6, k=3, fst=0.02, seed=1)
    verdict = run(weak.genotypes, k="1-3", burnin=20, sweeps=100).verdict()
    assert "too short" in verdict.headline
    assert "--unconverged" in verdict.commands[0]


@pytest.mark.slow
@pytest.mark.parametrize("model", ["admixture", "admixture-locprior", "no-admixture-locprior"])
def test_no_structure_is_found_where_there_is_none(run, model):
    panmictic = populations(individuals=80, loci=30, k=2, fst=0, seed=1)
    options = {"k": "1-3", "model": model, "burnin": 10_000, "sweeps": 20_000, "draws": 200}
    for priors in ({}, UNCUT):
        results = run(panmictic.genotypes, **options | priors)
        assert results.verdict().headline == "There is no evidence of structure."
    # Under the papers' priors spare clusters are alike, and relabelling must not set them apart.
    for k in (2, 3):
        assert results.q(k=k).std().max() < 0.05


def test_a_planted_migrant_is_listed(run, tmp_path):
    genotypes = populations(individuals=40, loci=30, alleles=5, k=2, fst=0.3, seed=1).genotypes
    samples = genotypes.samples.copy()
    migrant = samples.index[0]
    samples.loc[migrant, "population"] = "2"
    results = run(replace(genotypes, samples=samples), k=2, use_pop_info=True)
    table = results.sel().migrants()
    np.testing.assert_allclose(table.drop(columns="most_likely").sum(axis=1), 1, atol=1e-4)
    assert table.query("most_likely != 'resident'")["most_likely"].to_dict() == {
        migrant: "migrant from cluster 1"
    }
    assert f"migrant ancestry: {migrant}." in str(results.verdict())
    assert tmp_path / "admixture/k2/migrants.csv" in results.export(tmp_path)
    assert "migrant from cluster 1" in results.report(tmp_path / "r.html").read_text("utf-8")


@pytest.mark.slow
@pytest.mark.parametrize("options", [{"k": 1}, {"k": "1-3", "replicates": 1}, {"k": 2, "draws": 1}])
def test_the_least_that_can_be_run(run, truth, tmp_path, options):
    results = run(replace(truth.genotypes, samples=truth.genotypes.samples[[]]), **options)
    assert "nan" not in f"{results!r} {results.methods()} {results._repr_html_()}".lower().split()
    assert results.verdict().conclusion in results.report(tmp_path / "r.html").read_text("utf-8")
    assert (tmp_path / "summary.csv") in results.export(tmp_path)


def test_unfinished_chains_are_left_out_and_named(run, truth, tmp_path):
    path = shutil.copytree(run(truth.genotypes, k="1-3", replicates=20).path, tmp_path / "s.zarr")
    for flag in ("k2/done/c.1", "k3/done/c.0", "k3/done/c.1"):
        (path / "admixture" / flag).unlink()
    results = popdask.open(path)
    assert results.summary()["chains"].tolist() == [20, 16, 0]
    assert "24 of 60 chains are unfinished" in results.report(tmp_path / "r.html").read_text(
        "utf-8"
    )
    assert results.verdict().commands[0].startswith("popdask resume")
    with pytest.raises(StoreError, match="popdask resume"):
        results.q(k=3)
    for flag in path.glob("admixture/*/done/c.*"):
        flag.unlink()
    assert "No chain has finished yet." in repr(popdask.open(path))


def test_a_population_of_unknown_origin_is_named(run, truth):
    table = truth.genotypes.samples.assign(population=np.repeat(["5", "6", "6"], 15))
    results = run(replace(truth.genotypes, samples=table), k="2,5", use_pop_info=True)
    assert len(results.sel(k=2).migrants()) == 45 and len(results.sel(k=5).migrants()) == 15
    named = "At K = 5, the origin of individuals from population 6 was treated as unknown"
    assert named in repr(results.verdict()) and named in results.methods()


def test_linkage_claims_no_test_for_migrants(run):
    linked = popdask.simulate.linked(individuals=20, loci=30, seed=1).genotypes
    results = run(linked, k=2, model="linkage", use_pop_info=True)
    assert "were held in their populations" in results.methods()
    assert "migrant" not in results.methods() and "resident" not in repr(results.verdict())


def test_a_report_leaves_the_verdict_alone_and_all_draws_are_given(
    run, truth, tmp_path, monkeypatch
):
    monkeypatch.setattr(individuals, "_QUICK_CHECK", 0)
    results = run(truth.genotypes, k=2, sweeps=1200, draws=1200)
    before = results.verdict()
    results.report(tmp_path / "report.html")
    assert results.verdict() == before
    assert results.sel().draws("log_likelihood").sizes["draw"] == 1200
