import numpy as np
import planted
import pytest

import popdask
from popdask.data.encoding import encode
from popdask.reducers.choice_of_k.criteria import along_k, tied_for_best
from popdask.reducers.model_fit.diversity import site_diversity

SITES = np.repeat(["north", "middle", "south"], 20)

# Three runs at each K from 1 to 5, and the Delta K that StructureHarvester, as shipped in
# structure-threader 1.3.11, wrote to evanno.txt for result files holding these likelihoods.
RUNS = [
    [-7736.1, -7738.0, -7736.3],
    [-7491.8, -7492.6, -7493.7],
    [-7355.2, -7362.5, -7372.1],
    [-7510.0, -7224.0, -7241.0],
    [-7205.4, -7405.7, -7212.2],
]
HARVESTER = [np.nan, 120.203328, 10.755803, 0.076664, np.nan]


def with_likelihoods(tmp_path, runs, **columns):
    groups = {
        ("admixture", k): planted.group([planted.blocks(60, k)] * len(values), np.array(values))
        for k, values in runs.items()
    }
    return popdask.open(planted.store(tmp_path / "s.zarr", groups, **columns))


def test_delta_k_equals_structure_harvester(tmp_path):
    results = with_likelihoods(tmp_path, dict(enumerate(RUNS, 1)))
    np.testing.assert_allclose(results.criteria()["delta_k"], HARVESTER, atol=1e-6)
    summary = results.summary()
    np.testing.assert_allclose(summary["penalised_likelihood"], np.mean(RUNS, 1))
    np.testing.assert_allclose(summary["penalised_likelihood_sd"], np.std(RUNS, 1, ddof=1))


@pytest.mark.parametrize(
    ("runs", "why"),
    [
        ({1: [-9.0, -8], 2: [-5.0, -4], 4: [-5.0, -4]}, "three consecutive K"),
        ({1: [-9.0, -8], 2: [-4.0, -3], 3: [-5.0, -4]}, "no peak"),
        ({1: [-9.0], 2: [-4.0], 3: [-5.0]}, "two or more chains that differ at K = 2"),
        ({1: [-9.0, -8], 2: [-4.0, -4], 3: [-5.0, -4]}, "chains that differ at K = 2"),
    ],
)
def test_an_undefined_criterion_says_why_and_spoils_nothing(tmp_path, runs, why):
    preferred = with_likelihoods(tmp_path, runs).choose_k().loc["admixture"]
    assert why in preferred.loc["delta_k", "note"]
    assert "sampling sites" in preferred.loc["MedMeaK", "note"]
    assert preferred["k"].dropna().to_dict() == {"penalised_likelihood": 2}


def test_the_smaller_k_wins_a_tie():
    values = along_k({1: -100, 2: -58, 3: -51.5, 4: -50})
    assert tied_for_best(values, 0 * values) == [3, 4]
    assert tied_for_best(values, 0 * values + 3) == [2, 3, 4]
    assert tied_for_best(values, along_k({1: 1, 2: 1, 3: 1, 4: 500})) == [3, 4]
    assert tied_for_best(values, along_k({1: 500, 2: 1, 3: 1, 4: 1})) == [3, 4]


def test_stuck_chains_do_not_count_against_their_k(tmp_path):
    good, stuck = planted.blocks(60, 2), np.roll(planted.blocks(60, 2), 15, axis=0)
    groups = {
        ("admixture", 1): planted.group(np.ones((4, 60, 1)), np.array([-100, -101, -100, -101.0])),
        ("admixture", 2): planted.group(
            [good, good, stuck, stuck], np.array([-50, -51, -400, -401.0])
        ),
    }
    results = popdask.open(planted.store(tmp_path / "s.zarr", groups))
    assert results.best_k() == 2
    assert results.criteria().loc[2, "penalised_likelihood"] == -50.5


def test_puechmaille_by_hand(tmp_path):
    # The second site leans to cluster 2 by its median (0.6) but not by its mean (0.4).
    leaning = np.array([[1, 0], [1, 0], [1, 0], [0.4, 0.6], [0.4, 0.6], [1, 0]])
    groups = {
        ("admixture", 1): planted.group(np.ones((3, 6, 1))),
        ("admixture", 2): planted.group([leaning, leaning[:, ::-1], planted.blocks(6, 2)]),
    }
    results = popdask.open(planted.store(tmp_path / "s.zarr", groups, site=list("aaabbb")))
    counts = results.criteria().loc[2, ["MedMeaK", "MaxMeaK", "MedMedK", "MaxMedK"]]
    assert counts.tolist() == [1, 2, 2, 2]
    assert "no likelihoods are stored" in str(results.verdict())


def test_a_cluster_keeps_its_number_across_k_and_models(tmp_path):
    rng, members = np.random.default_rng(0), np.repeat(range(4), [25, 5, 20, 10])
    merged = {2: np.array([0, 0, 1, 1]), 4: np.arange(4)}
    groups = {
        (model, k): planted.group(planted.relabelled(rng, [np.eye(k)[merged[k][members]]] * 3))
        for model in ("admixture", "no-admixture")
        for k in merged
    }
    results = popdask.open(planted.store(tmp_path / "s.zarr", groups))
    for model in results.models:
        assert results.q(model, 2).values.argmax(1)[[0, 25, 30, 50]].tolist() == [0, 0, 1, 1]
        assert results.q(model, 4).values.argmax(1)[[0, 25, 30, 50]].tolist() == [0, 2, 1, 3]


@pytest.mark.parametrize(
    ("ks", "words"),
    [
        ((1, 2, 3, 4, 5), ["clusters is K = 3.", "agree on K = 3", "cannot be checked"]),
        ((1, 2, 3), ["largest tried", "provisional"]),
        ((2, 3, 4, 5), ["clusters is K = 3."]),
        ((3, 4, 5), ["smallest tried", "provisional"]),
        ((3,), ["K = 3 only"]),
    ],
)
def test_verdicts(tmp_path, ks, words):
    verdict = popdask.open(
        planted.three_populations(tmp_path / "s.zarr", ks=ks, site=SITES)
    ).verdict()
    assert [word for word in words if word not in str(verdict)] == []
    assert verdict.commands == []  # Imported results cannot be extended.


def test_criteria_that_disagree_are_named(tmp_path):
    runs = {1: [-900.0, -901], 2: [-500.0, -501], 3: [-400.0, -401], 4: [-450.0, -451]}
    verdict = str(with_likelihoods(tmp_path, runs).verdict())
    assert "prefers K = 3. Of the other criteria, ΔK prefers K = 2." in verdict


def test_diversity_by_hand():
    values = np.array([[1, 1], [1, 2], [2, 2], [1, 1], [0, 0]])[:, None]
    row = site_diversity(encode(values, values == 0), None).iloc[0]
    diversity = 1 - (5**2 + 3**2) / 8**2
    within = 4 / 3 * (diversity - 0.25 / 8)
    assert row.tolist() == pytest.approx([5, 0.2, 2, 0.25, 8 / 7 * diversity, 1 - 0.25 / within])
