from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from popdask.errors import SettingError
from popdask.simulate import misclassification, similarity

TRUTH = np.eye(2)[[0, 0, 1, 1]]


def test_similarity_by_hand():
    assert similarity(TRUTH, TRUTH[:, ::-1]) == 1
    assert similarity(TRUTH, np.full((4, 2), 0.5)) == 0
    assert similarity(TRUTH, 0.1 + 0.8 * TRUTH) == pytest.approx(1 - 0.02 / 0.5)
    assert similarity(TRUTH, np.eye(2)[[0, 0, 0, 0]]) == 0


def test_scores_take_another_number_of_clusters():
    split = np.eye(3)[[0, 0, 0, 0, 1, 1, 1, 2]]
    truth = np.eye(2)[[0, 0, 0, 0, 1, 1, 1, 1]]
    assert similarity(truth, split) == pytest.approx(1 - 2 / 4)
    assert misclassification(truth, split) == misclassification(split, truth) == 1 / 8
    assert similarity(truth, np.ones((8, 1))) == 0
    assert similarity(np.ones((8, 1)), np.ones((8, 1))) == 1
    assert similarity(np.ones((8, 1)), truth) == 0


@given(st.integers(2, 5), st.integers(0, 1000))
def test_assignment_finds_the_best_of_all_permutations(k, seed):
    rng = np.random.default_rng(seed)
    truth, noise = rng.dirichlet([0.2] * k, (2, 15))
    q = (0.6 * truth + 0.4 * noise)[:, rng.permutation(k)]
    orders = [list(order) for order in permutations(range(k))]
    least, even = min(((truth - q[:, o]) ** 2).sum() for o in orders), ((truth - 1 / k) ** 2).sum()
    assert similarity(truth, q) == pytest.approx(1 - min(least, even) / even)
    wrong = min((truth.argmax(1) != q[:, o].argmax(1)).mean() for o in orders)
    assert misclassification(truth, q) == pytest.approx(wrong)


@pytest.mark.parametrize("q", [TRUTH[:3], TRUTH[:, 0], TRUTH * np.nan, TRUTH * 100])
@pytest.mark.parametrize("score", [similarity, misclassification])
def test_what_is_not_ancestry_is_refused(score, q):
    with pytest.raises(SettingError):
        score(TRUTH, q)
