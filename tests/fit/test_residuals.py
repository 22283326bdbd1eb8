"""The check of fit, given the true ancestry. test_fitted_residuals.py uses real chains."""

from dataclasses import replace

import numpy as np
import pytest
from pedigrees import with_relatives
from scipy.stats import binom

from popdask.errors import PopdaskError
from popdask.reducers.residuals import check_fit
from popdask.simulate import populations

SITES = np.repeat(["a1", "a2", "b1", "b2", "c1", "c2"], 15)


def simulated(**options):
    return populations(**{"individuals": 90, "loci": 400, "fst": 0.1, "seed": 1} | options)


def merged(made):
    """The truth with the last two clusters as one."""
    join = np.array([[1, 0], [0, 1], [0, 1]])
    return made.q @ join, made.allele_frequency @ (join / join.sum(axis=0))


def selfed(made):
    return replace(made.genotypes, calls=made.genotypes.calls[..., [0, 0]])


def dominant(made):
    bands = made.genotypes.calls.max(axis=2, keepdims=True).repeat(2, axis=2)
    return replace(made.genotypes, calls=bands, null_alleles=np.zeros(bands.shape[1], int))


def unknown_dosage(made):
    return replace(made.genotypes, dosage_unknown=np.ones(made.genotypes.num_loci, bool))


def mixed_ploidy(made):
    calls = made.genotypes.calls.copy()
    calls[np.isin(SITES, ["a1", "b2"]), :, 2:] = -1
    return replace(made.genotypes, calls=calls)


def patchy(made):
    """Each site lacks a third of the loci, as when libraries are made site by site."""
    calls = made.genotypes.calls.copy()
    calls[(np.random.default_rng(1).random((6, calls.shape[1])) < 1 / 3).repeat(15, axis=0)] = -1
    return replace(made.genotypes, calls=calls)


def unchanged(made):
    return made.genotypes


KINDS = {
    "microsatellites": ({"loci": 10, "alleles": 10, "fst": 0.15}, unchanged),
    "admixed": ({"admixture": 0.2, "missing": 0.2}, unchanged),
    "haploid": ({"ploidy": 1}, unchanged),
    "selfed": ({"loci": 40, "alleles": 10}, selfed),
    "dominant": ({}, dominant),
    "unknown dosage": ({"loci": 30, "alleles": 6, "ploidy": 4}, unknown_dosage),
    "mixed ploidy": ({"ploidy": 4}, mixed_ploidy),
    "patchy": ({}, patchy),
}


@pytest.mark.parametrize("kind", KINDS)
def test_quiet_when_the_model_is_true(kind):
    options, change = KINDS[kind]
    made = [simulated(**options, seed=seed) for seed in range(40)]
    checks = [check_fit(change(m), m.q, m.allele_frequency, SITES) for m in made]
    assert sum(c.missed_structure for c in checks) <= binom.ppf(0.999, 40, 0.002)
    assert sum(len(c.relatives) > 0 for c in checks) <= binom.ppf(0.999, 40, 0.01)
    assert sum(c.pattern_p_value < 0.1 for c in checks) <= binom.ppf(0.999, 40, 0.1)
    assert sum(c.sites["p_value"].min() < 0.1 for c in checks) <= binom.ppf(0.999, 40, 0.1)


@pytest.mark.parametrize("kind", KINDS)
def test_a_merged_pair_shows(kind):
    options, change = KINDS[kind]
    made = simulated(**options)
    sites = made.genotypes.samples["population"]
    check = check_fit(change(made), *merged(made), sites)
    assert sorted(check.misfit_sites) == ["2", "3"]
    assert check.by_site.loc["2", "3"] < 0
    assert check.relatives.empty
    assert "miss some structure" in check.describe()[0]
    assert check_fit(change(made), *merged(made)).missed_structure


def test_the_bias_of_fitting_is_removed():
    """Frequencies fitted to 10 individuals leave their raw residuals correlated by -1/9."""
    made = simulated(individuals=30, loci=20_000, missing=0.1)
    genotypes, q = made.genotypes, made.q
    counts = np.array([genotypes.take_individuals(own > 0).allele_counts() for own in q.T]).T
    copies = (genotypes.calls >= 0).sum(axis=2).T @ q
    fitted = counts / copies.repeat(np.diff(genotypes.allele_offsets), axis=0)
    check = check_fit(genotypes, q, fitted, q.argmax(axis=1))
    noise = np.nanstd(check.correlation)
    assert noise < 0.02
    assert np.abs(check.by_site).max(axis=None) < 4 * noise / np.sqrt(45)


def test_blurred_ancestry_is_not_taken_for_a_missing_cluster():
    made = simulated()
    blurred = 0.5 * made.q + 0.5 * np.random.default_rng(1).dirichlet([0.3] * 3, 90)
    pooled = made.allele_frequency.mean(axis=1, keepdims=True).repeat(3, axis=1)
    check = check_fit(made.genotypes, blurred, pooled, made.q.argmax(axis=1))
    assert check.sites["unresolved"].all()
    assert not check.misfit_sites


def test_repeated_loci_are_not_taken_for_structure():
    """Twenty copies of each locus are the tightest linkage that there can be."""
    alarms = 0
    for seed in range(20):
        made = simulated(loci=100, seed=seed)
        loci, ends = np.arange(100).repeat(20), made.genotypes.allele_offsets
        frequency = np.vstack([made.allele_frequency[ends[at] : ends[at + 1]] for at in loci])
        check = check_fit(made.genotypes.take_loci(loci), made.q, frequency, SITES)
        alarms += check.missed_structure + len(check.relatives)
    assert alarms <= binom.ppf(0.999, 20, 0.012)


@pytest.mark.parametrize("missing", [0, 0.3])
def test_relatives_are_named_with_their_degree(missing):
    made = simulated(individuals=150, loci=6000)
    genotypes = with_relatives(made, missing)
    check = check_fit(genotypes, made.q, made.allele_frequency)
    found = {(p.first, p.second): p.looks_like for p in check.relatives.itertuples()}
    assert found == {
        ("ind1", "ind2"): "first-degree",
        ("ind3", "ind4"): "second-degree",
        ("ind149", "ind150"): "duplicate",
    }
    # Unrelated pairs have a standard deviation of about 0.02 here.
    assert np.allclose(check.relatives["correlation"], [1, 0.5, 0.25], atol=0.07)
    assert not check.missed_structure
    assert "ind1 and ind2 (first-degree)" in check.describe()[1]


def test_a_duplicate_shows_at_few_loci_and_amid_missed_structure():
    made = simulated(loci=12, alleles=10, fst=0.2)
    check = check_fit(with_relatives(made), *merged(made), SITES)
    assert check.missed_structure
    assert check.relatives.iloc[0, :2].tolist() == ["ind89", "ind90"]


def test_a_strongly_drifted_population_is_not_called_a_family():
    made = simulated(loci=2000, fst=0.4)
    assert check_fit(made.genotypes, *merged(made)).relatives.empty


def test_a_missed_population_does_not_raise_its_relatives_degree():
    made = simulated(individuals=150, loci=6000, fst=0.3)
    pooled = made.allele_frequency.mean(axis=1, keepdims=True)
    relatives = check_fit(with_relatives(made), np.ones((150, 1)), pooled).relatives
    assert relatives["correlation"].min() > 0.354
    assert list(relatives["looks_like"]) == ["duplicate", "first-degree", "second-degree"]


def test_empty_clusters_lone_individuals_and_untyped_ones():
    made = simulated()
    calls = made.genotypes.calls.copy()
    calls[5] = -1
    q = np.pad(made.q, ((0, 0), (0, 2)))
    q[0] = [0, 0, 0, 1, 0]
    frequency = made.allele_frequency[:, [0, 1, 2, 0, 0]]
    check = check_fit(replace(made.genotypes, calls=calls), q, frequency, ["lone", "", *SITES[2:]])
    assert np.isnan(check.correlation[[0, 5]]).all()
    assert np.isfinite(check.correlation[1, 6:]).all()
    assert np.allclose(check.correlation, check.correlation.T, atol=1e-5, equal_nan=True)
    assert np.isnan(check.by_site.loc["lone"]).all()
    assert not check.missed_structure


def test_what_cannot_be_checked_is_refused():
    made = simulated(loci=6)
    with pytest.raises(PopdaskError, match="too few variable loci"):
        check_fit(made.genotypes, made.q, made.allele_frequency)
    with pytest.raises(PopdaskError, match="shape"):
        check_fit(made.genotypes, made.q.T, made.allele_frequency)
    with pytest.raises(PopdaskError, match="NaN"):
        check_fit(made.genotypes, made.q * np.nan, made.allele_frequency)
