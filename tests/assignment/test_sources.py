"""Assignment to references, against closed forms and known answers."""

import math

import numpy as np
import pandas as pd
import pytest
from drifted import alleles, drifted, genotypes_of
from hypothesis import given, settings
from hypothesis import strategies as st

import popdask
from popdask.errors import PopdaskError
from popdask.reducers.assignment.references import fits


def test_leaving_one_out_equals_its_closed_form():
    values = np.array([[1, 1], [1, 2], [2, 3], [3, 3], [3, -9], [1, 2]])[:, None]
    found = fits(genotypes_of(values), np.array([0, 0, 0, 1, 1, -1]), np.full(2, 0.25))[0]
    # The prior has a weight of 3, and is centred on the other references' counts plus a third.
    one = 3 * (1 + 1 / 3) / 8
    assert found[0, 0] == pytest.approx(math.log((1 + one) / 7 * (2 + one) / 8))
    assert found[0, 1] == pytest.approx(math.log(one / 6 * (1 + one) / 7))
    assert found[4, 1] == pytest.approx(math.log((2 + 3 * (3 + 1 / 3) / 9) / 5))
    assert found[5, 0] == pytest.approx(math.log((3 + 1) / 9 * (2 + 3 * (2 + 1 / 3) / 10) / 10))


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(1, 4))
def test_a_reference_left_out_is_an_unknown(seed, ploidy):
    rng = np.random.default_rng(seed)
    data, source = genotypes_of(rng.integers(-1, 4, (9, 5, ploidy))), np.arange(9) % 3
    inside, outside = (fits(data, s, np.full(3, 0.1))[0] for s in (source, np.r_[-1, source[1:]]))
    assert inside[0] == pytest.approx(outside[0])


def study(fst=0.1, **columns):
    """Three sources of 30 references and 20 unknowns each, and 10 strangers."""
    rng = np.random.default_rng(1)
    root, sizes = rng.dirichlet(np.ones(8), 24), (50, 50, 50, 10)
    values = np.concatenate([alleles(rng, drifted(rng, root, fst), size) for size in sizes])
    truth = np.repeat(["North", "=South", "East", ""], sizes)
    given = np.where(np.arange(160) % 50 < 30, truth, "")
    more = {
        name: pd.Series(given).map(groups).fillna("").values for name, groups in columns.items()
    }
    return genotypes_of(values, population=given, **more), truth[given == ""]


def test_unknowns_get_their_source_and_strangers_none(tmp_path):
    data, truth = study()
    found = popdask.assign(data, tmp_path / "out")
    assert (found.assignments["assigned"] == truth).mean() > 0.95
    assert found.assignments["excluded"][truth == ""].sum() >= 8
    shares = np.array([2, 2, 2, 1]) / 7
    assert ((found.proportions["low"] < shares) & (found.proportions["high"] > shares)).all()
    written = pd.read_csv(tmp_path / "out/assignments.csv")
    assert list(written)[:4] == ["id", "assigned", "probability", "excluded"]
    assert "'=South" in set(written["assigned"])
    assert "Fishery Bulletin" in (tmp_path / "out/report.html").read_text("utf-8")
    with pytest.raises(PopdaskError, match="exists already"):
        popdask.assign(data, tmp_path / "out")


def test_sources_pool_into_groups():
    data, truth = study(region={"North": "Cold", "East": "Cold", "=South": "Warm"})
    found = popdask.assign(data, groups="region").assignments
    assert (found["assigned"][np.isin(truth, ["North", "East"])] == "Cold").mean() > 0.95


def test_references_that_are_alike_are_the_headline():
    found = popdask.assign(study(1e-6)[0])
    assert "cannot be told apart" in found.verdict().headline
    assert found.assignments["probability"].isna().all()


def test_known_files(public_data, cli, tmp_path):
    folder = public_data / "cases/answers"
    cli("assign", folder / "unknowns.csv", "-o", tmp_path / "out")
    found = pd.read_csv(tmp_path / "out/assignments.csv", index_col="id")
    truth = pd.read_csv(folder / "unknowns.csv", index_col="id")["truth"][found.index]
    assert (found["assigned"].fillna("Ghost") == truth).mean() >= 0.95
    alike = popdask.assign(folder / "one_population_three_labels.csv")
    assert "cannot be told apart" in alike.verdict().headline


def snps(rng, populations, sizes, names):
    values = np.concatenate([alleles(rng, *pair) for pair in zip(populations, sizes, strict=True)])
    return genotypes_of(values, population=np.repeat(names, sizes))


def test_members_of_a_source_with_few_references_are_not_excluded():
    rng = np.random.default_rng(1)
    a, b, c = (drifted(rng, np.full((2_000, 2), 0.5), 0.1) for _ in range(3))
    found = popdask.assign(snps(rng, [a, b, c, c], [60, 60, 4, 50], [*"abc", ""]))
    assert (found.assignments["assigned"] == "c").mean() >= 0.96


def test_an_unsampled_sister_is_found_by_its_members_together():
    rng = np.random.default_rng(1)
    a, b = (drifted(rng, np.full((2_000, 2), 0.5), 0.1) for _ in range(2))
    data = snps(rng, [a, b, a, drifted(rng, a, 0.1)], [40, 40, 30, 10], [*"ab", "", ""])
    excluded = popdask.assign(data).assignments["excluded"]
    assert excluded[30:].all() and excluded[:30].sum() <= 1
