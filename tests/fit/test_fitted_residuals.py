"""The check of fit on real chains, whose ancestry and frequencies are estimates."""

import numpy as np
import pytest
from pack_fits import best_chain
from pedigrees import with_relatives
from scipy.stats import binom

import popdask
from popdask.reducers.residuals import check_fit
from popdask.simulate import populations

pytestmark = pytest.mark.slow
MARKERS = {"SNPs": {"loci": 400}, "microsatellites": {"loci": 40, "alleles": 10}}


def checked(genotypes, k, **options):
    return check_fit(
        genotypes, *best_chain(genotypes, k, **options), genotypes.samples["population"]
    )


@pytest.mark.parametrize("markers", MARKERS)
def test_flat_at_the_true_k_and_the_merged_pair_shows_below_it(markers):
    genotypes = populations(
        individuals=90, fst=0.1, missing=0.05, seed=1, **MARKERS[markers]
    ).genotypes
    flat = checked(genotypes, 3)
    assert not flat.missed_structure
    assert flat.relatives.empty
    assert np.abs(flat.by_site).max(axis=None) < 4 * np.nanstd(flat.correlation) / np.sqrt(435)

    q, frequency = best_chain(genotypes, 2)
    short = check_fit(genotypes, q, frequency, genotypes.samples["population"])
    ancestry = dict(zip("123", q[:, 0].reshape(3, 30).mean(axis=1), strict=True))
    pair = min(("12", "13", "23"), key=lambda p: abs(ancestry[p[0]] - ancestry[p[1]]))
    assert sorted(short.misfit_sites[:2]) == list(pair)
    assert short.by_site.loc[pair[0], pair[1]] < -0.03
    assert short.pattern_p_value < 0.001
    assert short.relatives.empty


def test_planted_siblings_show():
    check = checked(with_relatives(populations(individuals=90, loci=800, fst=0.1, seed=1)), 3)
    found = {(p.first, p.second): p.looks_like for p in check.relatives.itertuples()}
    found.pop(("ind3", "ind4"), None)  # half siblings are at the edge of what 800 SNPs show
    assert found == {("ind1", "ind2"): "first-degree", ("ind89", "ind90"): "duplicate"}
    assert not check.missed_structure


@pytest.mark.parametrize("model", ["admixture", "no-admixture", "admixture-locprior"])
def test_quiet_with_ten_microsatellites(model):
    made = [populations(loci=10, alleles=10, fst=0.05, seed=seed) for seed in range(20)]
    checks = [checked(m.genotypes, 3, model=model) for m in made]
    alarms = sum(c.missed_structure or len(c.relatives) > 0 for c in checks)
    assert alarms <= binom.ppf(0.999, 20, 0.012)


def test_five_continents_do_not_fit_in_four_clusters(public_data):
    genotypes = popdask.read(public_data / "papers/hubisz2009_126x377.str")
    four, five = checked(genotypes, 4), checked(genotypes, 5)
    assert len(four.misfit_sites) >= 2
    assert not five.misfit_sites
