"""Joining a model to its data: what is refused, and how known origins and variants are read."""

import json
from dataclasses import replace

import numpy as np
import pytest

from popdask import simulate
from popdask.errors import SettingError
from popdask.models.conflicts import refuse_idle
from popdask.models.problem import build_problems
from popdask.settings.run import RunSettings
from popdask.store.problems import from_record, to_record

GENOTYPES = simulate.populations(individuals=12, loci=6, k=3, seed=1).genotypes


def problems(columns=None, fields=None, **options):
    table = GENOTYPES.samples.assign(**{n: np.resize(v, 12) for n, v in (columns or {}).items()})
    genotypes = replace(GENOTYPES, **{"samples": table} | (fields or {}))
    settings = RunSettings(**{"k": 3, "seed": 1} | options)
    refuse_idle(settings)
    return build_problems(genotypes, settings)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"model": "admixture-locprior", "columns": {"population": ["a"]}}, "at least two"),
        (
            {"model": "admixture-locprior", "fields": {"samples": GENOTYPES.samples[[]]}},
            "have none",
        ),
        ({"model": "pops"}, "need --covariates"),
        ({"model": "admixture", "covariates": "1"}, "needs --model pops or pops-admixture"),
        ({"covariates": ["a=1", "A=1"]}, "its own name"),
        ({"covariates": "../a=1"}, "letters, digits"),
        ({"covariates": ["1", "admixture=1"], "model": "pops,pops-admixture"}, "stored as"),
        ({"covariates": "1", "pin": "population=9"}, "no population is 9"),
        ({"alpha": 0.1}, "--no-infer-alpha"),
        ({"r": 1}, "needs --model admixture-locprior or"),
        ({"one_fst": True, "frequencies": "independent"}, "needs --frequencies correlated"),
        (
            {"fst_prior_mean": 0.2, "covariates": "1", "priors": "structure"},
            "needs --frequencies correlated",
        ),
        ({"migration_prior": 0.1}, "needs --use-pop-info"),
        ({"generations_back": 1, "use_pop_info": True, "model": "linkage"}, "needs --model"),
        ({"alpha_prior_shape": 2, "alpha_prior": "uniform"}, "--alpha-prior gamma"),
        ({"infer_alpha": False, "model": "no-admixture"}, "--no-infer-alpha would have no"),
        ({"r": 1, "r_max": 5, "model": "admixture-locprior"}, "--r holds it"),
        ({"ladders": 8}, "needs the evidence"),
        ({"flag": "population"}, "needs --use-pop-info or"),
        ({"model": "linkage"}, "map distances"),
        ({"infer_lambda": True, "lambda_per_cluster": True}, "--frequencies independent"),
        ({"reference_panel": True}, "--flag"),
        ({"use_pop_info": True, "columns": {"flag": ["1", "2"]}}, "must be 0 or 1"),
        ({"use_pop_info": True, "columns": {"population": list("abcd")}}, "-k 4 or more"),
        ({"use_pop_info": True, "model": "admixture,admixture-locprior"}, "Run them apart"),
        ({"evidence": True, "covariates": "1"}, "evidence is not available"),
        (
            {
                "reference_panel": True,
                "balanced": 1,
                "columns": {"flag": ["1"] + ["0"] * 11, "population": list("aaaaaaaaaaab")},
            },
            "leave out all",
        ),
        ({"k": 13}, "more clusters than"),
        ({"k": "3-1"}, "-k takes"),
        ({"k": "1-999999999"}, "at most 100"),
        ({"model": "admixtur"}, "Did you mean admixture"),
        ({"r_max": float("nan")}, "finite"),
        ({"sweeps": 1.5}, "whole number"),
    ],
)
def test_what_makes_no_model_is_refused(arguments, words):
    with pytest.raises(SettingError, match=words):
        problems(**arguments)


def test_numbered_populations_are_those_clusters_and_names_go_in_order():
    columns = {"population": ["3", "1", "7"], "flag": ["1", "1", "1", "0", "0", "0"]}
    origins = problems(columns, use_pop_info=True)["admixture"].origins
    assert origins.home(3)[:3].tolist() == [2, 0, -1] and origins.unknown(3) == ["7"]
    assert origins.governed(3)[:6].tolist() == [True, True, False, False, False, False]
    columns = {"population": ["west", "unknown", "east"], "flag": ["1", "0", "1"]}
    origins = problems(columns, use_pop_info=True, k=2)["admixture"].origins
    assert (origins.names, origins.home(2)[:3].tolist()) == (("west", "east"), [0, -1, 1])


def test_the_origins_at_one_k_do_not_depend_on_the_other_k():
    columns = {"population": ["5", "6"]}
    for ks in ("2", "2,5", "2-7"):
        assert problems(columns, use_pop_info=True, k=ks)["admixture"].origins.governed(2).all()


def test_a_problem_comes_back_from_its_record():
    options = {"model": "pops,admixture-locprior", "covariates": "x + factor(population)"}
    options |= {"balanced": 2, "shuffle_locations": True, "pin": "population=1"}
    found = problems({"x": list("13579")}, start_at_pop_info=True, **options)
    for name, problem in found.items():
        text = json.dumps(to_record(problem), default=np.ndarray.tolist)
        back = from_record(name, json.loads(text), found["pops"].genotypes, problem.settings)
        np.testing.assert_equal(to_record(back), to_record(problem))
        assert back.design == problem.design
        np.testing.assert_equal(back.genotypes.calls, problem.genotypes.calls)


def test_variants_keep_their_individuals_and_locations_together():
    columns = {"population": list("aaaaaaaabbbc")}
    found = problems(columns, model="admixture-locprior", balanced=2, shuffle_locations=True)
    plain, balanced, shuffled = found.values()
    sites = np.array(balanced.location_names)[balanced.locations].tolist()
    assert sites == balanced.genotypes.samples["population"].tolist() == list("aabbc")
    assert sorted(shuffled.locations) == sorted(plain.locations) != shuffled.locations.tolist()
    assert balanced.original == shuffled.original == plain.name


@pytest.mark.parametrize(("distance", "low"), [(2, 1e-4), (50_000, 1e-7)])
def test_the_prior_on_the_rate_reaches_down_to_where_loci_are_linked(distance, low):
    problem = problems(fields={"map_distances": np.full(6, distance)}, model="linkage")["linkage"]
    assert problem.rate_bounds == pytest.approx((low, 10))
