"""The parts of the rule for K, and leaving one out."""

import numpy as np
import planted
from hypothesis import given
from hypothesis import strategies as st

from popdask.reducers.alignment.matching import reproducibility
from popdask.reducers.choice_of_k.levels import main_groups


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
