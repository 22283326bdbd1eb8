"""Hybrid classes and known populations, from the run to the report."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from drifted import crosses, drifted, genotypes_of

import popdask
from popdask.errors import PopdaskError
from popdask.models.table import HYBRID_CLASSES
from popdask.reducers.assignment.classes import power

KINDS = np.repeat(range(6), [30, 30, 5, 5, 5, 5])
TRUTH = np.array(list(HYBRID_CLASSES))[KINDS]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    rng = np.random.default_rng(1)
    root = rng.dirichlet(np.ones(8), 80)
    values = crosses(rng, [drifted(rng, root, 0.3) for _ in range(2)], KINDS)
    with popdask.local_cluster(1) as client:

        def run(population, loci=80, **options):
            data, path = (
                genotypes_of(values[:, :loci], population=population),
                tmp_path_factory.mktemp("h"),
            )
            return popdask.run(data, path / "a.zarr", seed=1, client=client, quiet=True, **options)

        yield run


def test_classes_are_found_without_known_parents(run, tmp_path):
    results = run(["all"] * 80, model="hybrids")
    results.export(tmp_path)
    found = pd.read_csv(tmp_path / "hybrids/k2/classes.csv")["class"]
    swapped = found.str.translate(str.maketrans("12", "21")).where(found.str.len() > 2, found)
    assert max((found == TRUTH).mean(), (swapped == TRUTH).mean()) > 0.95
    assert results.verdict().headline == "20 of 80 individuals are hybrids."
    assert np.diag(results.sel().power()).min() > 0.9
    assert "Anderson EC" in results.report(tmp_path / "a.html").read_text("utf-8")


def test_known_parents_name_the_classes(run):
    known = np.where(np.arange(80) % 2, "", np.array(["wild", "farm", *[""] * 4])[KINDS])
    results = run(known, model="hybrids", use_pop_info=True)
    assert (results.sel().classes()["class"] == TRUTH).mean() > 0.95
    assert list(results.q()) == ["wild", "farm"] and "backcross to farm" in repr(results.verdict())


def test_few_loci_have_little_power(run):
    results = run(["all"] * 80, 5, model="hybrids")
    assert np.diag(results.sel().power())[2:].mean() < 0.7
    assert [f.level for f in results.verdict().findings if f.topic == "Power"] == ["warning"]


def test_one_locus_classes_nobody(run):
    assert "at least 0.9: none." in repr(run(["all"] * 80, 1, model="hybrids").verdict())


def test_no_pedigree_of_a_migrant_fits_an_f2(run):
    results = run(np.where(np.isin(KINDS, [1, 5]), "farm", "wild"), use_pop_info=True)
    found = results.sel().migrants()["most_likely"]
    assert set(found[TRUTH == "F2"]) == {"no pedigree fits"}
    assert set(found[TRUTH == "F1"]) == {"parent from farm"} and set(found[:60]) == {"resident"}


@pytest.mark.parametrize(
    ("options", "message"), [({"k": 3}, "two parental"), ({"use_pop_info": True}, "nobody to")]
)
def test_what_makes_no_sense_is_refused(run, options, message):
    with pytest.raises(PopdaskError, match=message):
        run(["wild", "farm"] * 40, model="hybrids", **options)


def test_dominance_costs_power():
    p = np.tile([[0.9, 0.1], [0.1, 0.9]], 10)
    data = genotypes_of(np.tile([[[1, 1]], [[2, 2]]], (1, 10, 1)))
    whole, hidden = (
        np.diag(power(replace(data, null_alleles=nulls), p, np.full(2, 100)))[2:].mean()
        for nulls in (None, np.zeros(10, int))
    )
    assert hidden < whole - 0.1
