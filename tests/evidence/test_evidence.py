import json
import math
import shutil
from collections import Counter

import numpy as np
import pandas as pd
import pytest
import zarr
from hypothesis import given
from hypothesis import strategies as st

import popdask
from popdask.reducers.choice_of_k.evidence import Estimate, over_k, posterior_over_k
from popdask.simulate import populations

SHORT = {"burnin": 600, "sweeps": 1500, "draws": 30, "seed": 1, "quiet": True}
PLAIN, LOCATED = "no-admixture", "no-admixture-locprior"


def around(value, error):
    return Estimate(value + error * math.sqrt(3) * np.array([-1, -1, 1, 1]), 0.5)


def two_sites(**options):
    return populations(individuals=40, loci=8, alleles=6, k=2, fst=0.2, seed=3, **options).genotypes


def run(client, path, genotypes, **options):
    options = SHORT | {"frequencies": "independent"} | options
    return popdask.evidence(genotypes, path, client=client, **options)


@pytest.fixture(scope="module")
def results(client, tmp_path_factory):
    path = tmp_path_factory.mktemp("evidence") / "out.zarr"
    return run(client, path, two_sites(), k="1-3", model=[PLAIN, LOCATED])


def said(results, topic):
    return " ".join(found.text for found in results.verdict().findings if found.topic == topic)


def test_one_cluster_of_real_cats_matches_the_closed_form(client, public_data, tmp_path):
    cats = popdask.read(public_data / "corpus" / "nancycats.str")
    exact = 0.0
    for calls in cats.calls.transpose(1, 0, 2):
        counts = Counter(calls[calls >= 0].tolist()).values()
        exact += math.lgamma(len(counts)) - math.lgamma(len(counts) + sum(counts))
        exact += sum(math.lgamma(1 + count) for count in counts)
    flat = {"frequencies": "independent", "infer_lambda": False}
    found = run(client, tmp_path / "cats.zarr", cats, k=1, sweeps=100, **flat).evidence().iloc[0]
    # At K = 1 nothing is random, which leaves the rounding of float32 terms.
    assert found["log_evidence"] == pytest.approx(exact, rel=2e-6)
    assert found["doubt"] == ""


@given(st.lists(st.tuples(st.floats(-1e6, 0), st.floats(0, 1)), min_size=2, max_size=6))
def test_the_posterior_adds_up_and_follows_the_evidence(pairs):
    table = posterior_over_k({k: around(*pair) for k, pair in enumerate(pairs, 1)})
    assert table["posterior"].sum() == pytest.approx(1)
    by_evidence = table["posterior"].to_numpy()[np.argsort([value for value, _ in pairs])]
    assert (np.diff(by_evidence) > -1e-6).all()
    assert (table["posterior_low"] <= table["posterior_high"]).all()


def test_errors_are_carried_into_the_posterior_and_over_k():
    one, two = around(-100, 0), around(-100 + math.log(3), 0.2)
    assert two.error == pytest.approx(0.2)
    row = posterior_over_k({1: one, 2: two}).loc[2]
    reach = 0.2 * 2.353  # Student's t with three degrees of freedom, at 95%
    assert row["posterior"] == pytest.approx(0.75)
    assert row["posterior_low"] == pytest.approx(3 / (3 + math.exp(reach)), abs=0.015)
    assert over_k([one, two]) == pytest.approx((-100 + math.log(2), 0.15))


def test_each_sign_of_trouble_is_named():
    assert Estimate(np.array([0, 0.5]), 0.5).doubt == ""
    assert Estimate(np.array([0, 30]), 0.5).doubt == "too noisy"
    assert Estimate(np.array([0, np.nan]), 0.5).doubt == "too noisy"
    assert Estimate(np.array([0, 0.5]), 0.002).doubt == "too coarse"


def test_the_evidence_finds_two_clusters_and_that_locations_matter(results):
    table = results.evidence()
    assert (table["doubt"] == "").all()
    assert table.loc[(PLAIN, 2), "posterior"] > 0.95
    assert results.choose_k().loc[(PLAIN, "log_evidence"), "k"] == results.best_k() == 2
    # Labels that are certain cost 40 log 2 without locations, and much less with them.
    factor = results.bayes_factors().loc[(LOCATED, PLAIN, "all"), "log_bayes_factor"]
    assert 10 < factor < 40 * math.log(2) + 1
    assert "very strong evidence that the locations matter" in said(results, "Locations")


def test_shuffled_locations_do_not_matter_and_covariates_are_compared(client, tmp_path):
    genotypes = two_sites()
    genotypes.samples["side"] = "valley " + genotypes.samples["population"]
    genotypes.samples["population"] = ["a", "b"] * 20
    options = {"k": 2, "covariates": {"none": "1", "side": "side"}}
    found = run(
        client, tmp_path / "a.zarr", genotypes, model=[PLAIN, LOCATED, "pops-admixture"], **options
    )
    factors = found.bayes_factors()["log_bayes_factor"]
    assert factors[LOCATED, PLAIN, "all"] < 0
    assert factors["pops-admixture-side", "pops-admixture-none", "all"] > 5
    assert "pops-admixture-side does better" in said(found, "Covariates")


def test_it_reaches_every_output(results, cli, tmp_path):
    value = results.evidence().loc[(PLAIN, 2), "log_evidence"]
    assert f"{value:,.1f}" in cli("summary", results.path).stdout
    as_json = json.loads(json.dumps(results.as_dict(), allow_nan=False))
    assert as_json["evidence"][1]["log_evidence"] == pytest.approx(value)
    assert as_json["summary"][1]["log_evidence"] == pytest.approx(value)
    results.export(tmp_path / "csv")
    assert pd.read_csv(tmp_path / "csv/evidence.csv")["log_evidence"][1] == pytest.approx(value)
    assert "log Bayes factor" in results.methods()
    assert "Posterior probability" in results.report(tmp_path / "report.html").read_text()


def test_a_doubtful_estimate_is_used_nowhere(results, tmp_path):
    path = shutil.copytree(results.path, tmp_path / "copy.zarr")
    zarr.open_array(path / PLAIN / "k3" / "log_evidence")[0] += 500
    doubted = popdask.open(path)
    table = doubted.evidence().loc[PLAIN]
    assert table.loc[3, "doubt"] == "too noisy" and np.isnan(table.loc[3, "log_evidence"])
    # The evidence was still rising at K = 2, so K = 3 might be the best.
    assert table["posterior"].isna().all()
    assert doubted.bayes_factors().index.get_level_values("k").tolist() == ["2"]
    assert np.isnan(doubted.choose_k().loc[(PLAIN, "log_evidence"), "k"])
    assert doubted.best_k() == doubted.choose_k().loc[(PLAIN, "penalised_likelihood"), "k"]
    assert f"withheld for {PLAIN} at K = 3" in said(doubted, "Evidence")
    assert "--burnin 10000" in said(doubted, "Evidence")
    assert "withheld" in doubted.report(tmp_path / "report.html").read_text()


def test_without_structure_a_near_tie_goes_to_one_cluster(client, tmp_path):
    genotypes = populations(individuals=40, loci=8, alleles=6, k=1, seed=2).genotypes
    found = run(client, tmp_path / "a.zarr", genotypes, k="1-3", frequencies="correlated")
    assert found.evidence()["posterior"].max() < 0.6
    assert found.choose_k().loc[("admixture", "log_evidence"), "k"] == 1


def test_ladders_that_agree_on_no_structure_are_checked_against_the_chains(client, tmp_path):
    found = run(client, tmp_path / "a.zarr", two_sites(), k="1-2", frequencies="correlated")
    group = found.path / "admixture" / "k2"
    single = found.evidence().loc[("admixture", 1), "log_evidence"]
    zarr.open_array(group / "log_evidence")[:] = single
    zarr.open_array(group / "rung_swap_rate")[:, :-1] = 0.7
    assert popdask.open(found.path).evidence()["doubt"].tolist() == ["", "missed structure"]
