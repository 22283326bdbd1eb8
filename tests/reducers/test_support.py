"""The parts of the rule for K, and leaving one out."""

import math

import numpy as np
import planted
import pytest
from drifted import genotypes_of
from hypothesis import given
from hypothesis import strategies as st

from popdask.reducers.alignment.matching import reproducibility
from popdask.reducers.choice_of_k.levels import main_groups
from popdask.reducers.model_fit.leave_one_out import log_likelihoods


@given(st.integers(0, 10**6), st.integers(2, 5))
def test_reproducibility_needs_no_labels_and_sees_a_spare_cluster(seed, k):
    rng = np.random.default_rng(seed)
    draws = planted.relabelled(rng, planted.noisy(rng, planted.blocks(100, k, 1), 24))
    assert reproducibility(draws.swapaxes(1, 2).reshape(4, 6, k, 100)) > 0.9
    share = rng.random((24, 100, 1)) > 0.5
    spare = np.dstack([draws[..., 1:], draws[..., :1] * share, draws[..., :1] * ~share])
    assert reproducibility(spare.swapaxes(1, 2).reshape(4, 6, k + 1, 100)) < 0.3


def test_levels_need_a_gap():
    rng = np.random.default_rng(1)
    assert main_groups(rng.random((300, 5))) == []
    sisters = rng.random((300, 2))[:, [0, 1, 0, 1, 1]] + rng.normal(0, 0.1, (300, 5))
    assert main_groups(sisters) == [[1, 3], [2, 4, 5]]


def test_leaving_one_out_equals_its_closed_form():
    values = np.array([[1, 1], [1, 2], [2, 3], [3, 3], [3, -9], [1, 2]])[:, None]
    found = log_likelihoods(genotypes_of(values), np.array([0, 0, 0, 1, 1, -1]))
    third = 1 / 3
    assert found[0, 0] == pytest.approx(math.log((1 + third) / 5 * (2 + third) / 6))
    assert found[0, 1] == pytest.approx(math.log(third / 4 * (1 + third) / 5))
    assert found[4, 1] == pytest.approx(math.log((2 + third) / 3))
    assert found[5, 0] == pytest.approx(math.log((3 + third) / 7 * (2 + third) / 8))
