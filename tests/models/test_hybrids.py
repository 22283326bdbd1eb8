"""The model of hybrid classes, against a sum over every hidden state of three diploids."""

import itertools

import numpy as np
import pytest
from enumeration import LEVEL, log_multinomial, p_value
from reference import CLASS_PRIOR, CLASSES, Tiny

from popdask.models.ancestry import hybrids

CALLS = np.array([[[0, 0], [0, 0]], [[0, 1], [0, 1]], [[1, 1], [1, 0]]])


def exact():
    """Each individual's chance of being pure, F1 and F2, which no swap of the labels changes."""
    origins = np.array(list(itertools.product((0, 1), repeat=12))).reshape(-1, 3, 2, 2)
    counts = np.einsum("silck,ilca->slka", np.eye(2)[origins], np.eye(2)[CALLS])
    data = np.exp(log_multinomial(counts, np.full(2, 0.3)).sum((1, 2)))
    given = (CLASSES * [1, 0.5, 1])[:, origins.sum(3)].prod(3)
    total = np.zeros((3, 6))
    for kinds in itertools.product(range(6), repeat=3):
        prior = np.exp(log_multinomial(np.bincount(kinds, minlength=6), CLASS_PRIOR))
        total[range(3), kinds] += prior * data @ given[kinds, :, range(3)].prod(0)
    total /= total.sum(1, keepdims=True)
    return np.r_[total[:, :2].sum(1), total[:, 2], total[:, 3]]


@pytest.mark.parametrize("planted", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_the_classes_have_their_exact_posterior(planted, plant):
    if planted:
        plant(hybrids, "draw_classes", "floats(target > b)", "floats(target > a)")
    options = {"model": "hybrids", "frequencies": "independent", "lambda_": 0.3, "burnin": 200}
    tiny = Tiny(options, k=2, individuals=3, sizes=(2, 2))
    tiny.missing[...] = False
    pack = tiny.pack_for(CALLS)
    pack.advance(20_000)
    means = pack.means()
    found = [means["pure_probability"].sum(2), means["f1_probability"], means["f2_probability"]]
    assert (p_value(np.hstack(found), exact()) < LEVEL) == planted
