from dataclasses import replace

import numpy as np
import pack_fits
import pandas as pd
import planted
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats
from scipy.special import softmax

from popdask.errors import SettingError
from popdask.models.table import MODELS
from popdask.output.verdict.covariates import meaning
from popdask.reducers.choice_of_k.crossvalidation import Score, cross_validate
from popdask.reducers.fit import Fit, finished_chains
from popdask.reducers.prediction import membership as prediction
from popdask.reducers.prediction.coefficients import coefficients
from popdask.reducers.prediction.probit import class_probabilities
from popdask.simulate import latitude


@pytest.mark.parametrize(
    ("means", "expected"),
    [((0, 0), (0.375, 0.375, 0.25)), ((1, -0.5, 2), (0.2321, 0.0193, 0.7460, 0.0025))],
)
def test_class_probabilities_have_their_known_values(means, expected):
    assert class_probabilities(np.array(means, float)) == pytest.approx(expected, abs=5e-5)


@given(
    st.lists(st.floats(-4, 4), min_size=1, max_size=12), st.sampled_from([-30, -4, 0, 3, 6, 1e4])
)
def test_class_probabilities_match_adaptive_quadrature(offsets, shift):
    means = np.array(offsets) + shift

    def densities(w):
        below = np.where(np.eye(len(means)), 1, stats.norm.cdf(w - means))
        return stats.norm.pdf(w - means) * below.prod(1)

    exact = integrate.quad_vec(densities, max(0, shift - 12), max(0, shift) + 12, epsabs=1e-7)[0]
    exact = np.r_[exact, stats.norm.cdf(-means).prod()]
    assert class_probabilities(means) == pytest.approx(exact, abs=4e-4)


def test_class_probabilities_match_simulated_labels_at_the_largest_k():
    rng, count = np.random.default_rng(0), 100_000
    means = rng.normal(-1, 0.5, 99)
    labels = np.pad(rng.normal(means, size=(count, 99)), ((0, 0), (0, 1))).argmax(1)
    found = class_probabilities(means)
    error = np.bincount(labels, minlength=100) / count - found
    assert (abs(error) < 4.5 * np.sqrt(found / count)).all()


# One cluster in the south, one in the middle and one in the north, as two chains may tell it.
MIDDLE_LAST = np.array([[-3.0, -3.0, 0], [-6.0, 6.0, 0]])
SOUTH_LAST = np.array([[2.5, 0.5, 0], [5.0, 9.0, 0]])


def fit_of(problem, betas, link):
    """Chains that stand still at the given coefficients."""
    matrix = problem.design.matrix(problem.genotypes.samples)
    q = np.array([link(matrix @ beta) for beta in betas])
    draws = (("chain", "draw", "coefficient", "cluster"), np.stack([betas] * 2, 1))
    group = planted.group(q, -100.0, names=list(problem.genotypes.ids), beta=draws)
    group = group.assign_coords(done=("chain", [True] * len(betas)))
    return Fit(problem.name, finished_chains(group)).best(len(betas))


@pytest.fixture(scope="module")
def problem():
    genotypes = latitude(individuals=80, loci=2, seed=1).genotypes
    table = genotypes.samples
    metres = (5e6 + 1e5 * table["latitude"].astype(float)).astype(str)
    return pack_fits.problem(replace(genotypes, samples=table.assign(north=metres)), "north")


def probit(means):
    return class_probabilities(means[:, :-1])


def test_predictions_are_made_before_permuting(problem):
    solution = fit_of(problem, [MIDDLE_LAST, MIDDLE_LAST[:, [1, 0, 2]], SOUTH_LAST], probit)
    found = prediction.predict(problem, solution, problem.genotypes.samples)
    assert found == pytest.approx(solution.q.values, abs=1e-6)
    assert found[[0, 40, -1]].argmax(1).tolist() == [0, 1, 2]
    one_row = prediction.predict(problem, solution, problem.genotypes.samples[30:31])
    assert one_row[0] == pytest.approx(found[30], abs=1e-6)


def test_only_chains_with_one_reference_are_pooled(problem):
    solution = fit_of(problem, [MIDDLE_LAST, MIDDLE_LAST[:, [1, 0, 2]], SOUTH_LAST], probit)
    north = problem.genotypes.samples["north"].astype(float)
    usual, other = coefficients(problem, solution), coefficients(problem, solution, 1)
    assert (usual.reference, usual.chains, other.reference, other.chains) == (2, 2, 1, 1)
    assert "cluster 2" in meaning(problem, usual) and "2 of 3 chains" in meaning(problem, usual)
    for found, clusters, beta in ((usual, (1, 3), MIDDLE_LAST), (other, (2, 3), SOUTH_LAST)):
        for cluster, (intercept, slope) in zip(clusters, beta.T, strict=False):
            slope = slope / north.std(ddof=0)
            expected = np.array([intercept - slope * north.mean(), slope])
            for column in ("mean", "low", "high"):
                assert found.table().loc[cluster, column].values == pytest.approx(expected)
    with pytest.raises(SettingError, match="Choose from 1, 2"):
        coefficients(problem, solution, 3)


def test_with_admixture_the_prediction_is_the_dirichlet_mean(problem):
    problem = replace(problem, model=MODELS["pops-admixture"])
    beta = SOUTH_LAST + np.array([[9.0], [1.0]])

    def expected_ancestry(means):
        return softmax(np.minimum(means, 15), axis=1)

    solution = fit_of(problem, [beta, beta[:, ::-1]], expected_ancestry)
    found = prediction.predict(problem, solution, problem.genotypes.samples)
    assert found == pytest.approx(solution.q.values)
    plain, against = (coefficients(problem, solution, reference) for reference in (None, 1))
    assert plain.reference == solution.q.sum("sample").idxmax() == 2 and plain.chains == 2
    means = plain.table()["mean"]
    assert against.table()["mean"][3].values == pytest.approx((means[3] - means[1]).values)


def test_fishers_interval_counts_each_individual_once_at_two_clusters():
    x, y = np.random.default_rng(0).random((2, 50))
    # Centred on a half, so that the pooled correlation is that of one column.
    x, y = x - x.mean() + 0.5, (x + y - (x + y).mean()) / 2 + 0.5
    theirs = stats.pearsonr(x, y)
    ours = prediction.correlate(np.c_[x, 1 - x], np.c_[y, 1 - y])
    assert ours == pytest.approx((theirs.statistic, *theirs.confidence_interval(0.95)))
    assert np.isnan(prediction.correlate(np.c_[x, 1 - x], np.full((50, 2), 0.5))).all()


def test_chains_are_chosen_by_training_and_not_by_validation():
    training = np.array([np.arange(20.0), -np.arange(20.0)])
    validation = np.array([-np.arange(20.0), 10 * np.arange(20.0)])
    score = cross_validate(training, validation)
    assert (score.folds, score.value, score.chains) == ((-18.5, 5.0), -6.75, 2)
    assert np.isnan(cross_validate(training[:, :1], validation[:, :1]).error)


@given(st.integers(1, 60), st.integers(0, 100))
def test_the_order_of_chains_does_not_matter(count, seed):
    rng = np.random.default_rng(seed)
    training, validation = rng.normal(size=(2, 2, count)).round(1)
    order = rng.permutation(count)
    one, other = (cross_validate(training[:, o], validation[:, o]) for o in (slice(None), order))
    pd.testing.assert_series_equal(pd.Series(vars(one)), pd.Series(vars(other)))


def test_the_bootstrap_gives_the_spread_between_repeated_runs():
    rng, found = np.random.default_rng(0), []
    for _ in range(200):
        training = rng.normal(size=(2, 64))
        found.append(cross_validate(training, training + rng.normal(size=(2, 64))))
    spread = np.std([score.value for score in found], ddof=1)
    error = np.sqrt(np.mean([score.error**2 for score in found]))
    assert error == pytest.approx(spread, rel=3 / np.sqrt(2 * 200))


def test_a_win_needs_both_folds_and_a_margin():
    base = Score((0.0, 0.0), 1.0, 2)
    assert Score((5.0, 5.0), 1.0, 2).beats(base)
    assert not Score((30.0, -1.0), 1.0, 2).beats(base)
    assert not Score((5.0, 5.0), 3.0, 2).beats(base)
