from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from popdask.data.encoding import encode
from popdask.errors import SettingError
from popdask.reducers.model_fit.differentiation import pairwise_fst
from popdask.simulate import populations


def genotypes_of(values):
    values = np.array(values)
    return encode(values, values < 0)


def test_by_hand():
    """Within a: 2 of 4 pairs differ; within b: none. Between: 12 of 16."""
    genotypes = genotypes_of([[[1, 1]], [[1, 2]], [[2, 2]], [[2, 2]], [[3, 3]], [[1, 1]]])
    fst = pairwise_fst(genotypes, ["a", "a", "b", "b", "alone", ""])
    assert list(fst) == list(fst.index) == ["a", "b", "alone"]
    assert fst.loc["a", "b"] == fst.loc["b", "a"] == pytest.approx(1 - 0.25 / 0.75)
    assert np.isnan(fst.loc["a", "alone"])
    assert fst.attrs["statistic"] == "F_ST"


@given(st.integers(1, 4), st.integers(2, 5), st.integers(0, 1000))
def test_equals_a_count_of_unlike_pairs(ploidy, alleles, seed):
    rng = np.random.default_rng(seed)
    values = rng.integers(-1, alleles, (9, 6, ploidy))
    sites = np.array(list("aaaabbbcc"))

    def unlike(pairs):
        return np.mean([x != y for i, j in pairs for x, y in product(i[i >= 0], j[j >= 0])])

    within = between = 0
    for locus in values.swapaxes(0, 1):
        a, b = ([call for call in locus[sites == s] if call.max() >= 0] for s in "ab")
        if min(len(a), len(b)) > 1:
            within += (unlike(combinations(a, 2)) + unlike(combinations(b, 2))) / 2
            between += unlike(product(a, b))
    fst = pairwise_fst(genotypes_of(values), sites)
    assert fst.loc["a", "b"] == pytest.approx(1 - within / between)


def test_equals_weir_and_cockerhams_theta_for_equal_samples():
    genotypes = populations(individuals=40, k=2, loci=8, alleles=5, seed=1).genotypes
    has = (genotypes.calls[..., None] == np.arange(5)).reshape(2, 20, 8, 2, 5).astype(float)
    individual = has.mean(axis=3)
    site = individual.mean(axis=1)
    among_sites = 40 * site.var(axis=0).sum() * 2
    among_individuals = 2 * ((individual - site[:, None]) ** 2).sum() / 38
    within = ((has - individual[:, :, :, None]) ** 2).sum() / 40
    a = (among_sites - among_individuals) / 40
    theta = a / (a + (among_individuals - within) / 2 + within)
    assert pairwise_fst(genotypes, genotypes.samples["population"]).iloc[0, 1] == pytest.approx(
        theta
    )


@pytest.mark.parametrize(("ploidy", "alleles"), [(1, 2), (2, 8), (4, 2)])
def test_recovers_the_simulated_drift(ploidy, alleles):
    estimates = []
    for seed in range(20):
        genotypes = populations(
            individuals=12, k=2, loci=500, fst=0.1, alleles=alleles, ploidy=ploidy, missing=0.2,
            seed=seed,
        ).genotypes  # fmt: skip
        estimates.append(pairwise_fst(genotypes, genotypes.samples["population"]).iloc[0, 1])
    assert abs(np.mean(estimates) - 0.1) < 4 * np.std(estimates) / np.sqrt(20)


def test_phenotypes_give_phi_pt():
    """Shown alleles {1}, {1, 2} against {2}, {2}: distances 1 and 0 within, 2 2 1 1 between."""
    genotypes = genotypes_of([[[1, 1, 1]], [[1, 1, 2]], [[2, 2, 2]], [[2, 2, 2]]])
    fst = pairwise_fst(replace(genotypes, dosage_unknown=np.array([True])), list("aabb"))
    assert fst.loc["a", "b"] == pytest.approx(1 - 0.5 / 1.5)
    assert fst.attrs["statistic"] == "Phi_PT"


def test_one_site_is_refused():
    with pytest.raises(SettingError, match="--location"):
        pairwise_fst(populations(seed=1).genotypes, ["a"] * 120)
