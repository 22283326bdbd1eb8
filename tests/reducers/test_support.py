"""The parts of the rule for K, and leaving one out."""

import numpy as np
import planted
import pytest
from drifted import drifted, sample
from hypothesis import given
from hypothesis import strategies as st

from popdask.reducers.alignment.matching import reproducibility
from popdask.reducers.choice_of_k.levels import main_groups, typed_in_all
from popdask.reducers.choice_of_k.neighbours import Neighbours
from popdask.simulate import populations


@given(st.integers(0, 10**6), st.integers(2, 5))
def test_reproducibility_needs_no_labels_and_sees_a_spare_cluster(seed, k):
    rng = np.random.default_rng(seed)
    draws = planted.relabelled(rng, planted.noisy(rng, planted.blocks(100, k, 1), 24))
    assert reproducibility(draws.swapaxes(1, 2).reshape(4, 6, k, 100)) > 0.9
    share = rng.random((24, 100, 1)) > 0.5
    spare = np.dstack([draws[..., 1:], draws[..., :1] * share, draws[..., :1] * ~share])
    assert reproducibility(spare.swapaxes(1, 2).reshape(4, 6, k + 1, 100)) < 0.3


@given(st.integers(0, 10**6), st.integers(2, 4), st.booleans())
def test_drifted_demes_inflate_a_contrast_that_keeps_them_whole(seed, size, with_sites):
    rng = np.random.default_rng(seed)
    root = rng.dirichlet([4, 4], 1_000)
    genotypes = sample(rng, [drifted(rng, root, 0.2) for _ in range(20)], [size] * 20)
    contrast = np.repeat([1, -1], 10 * size) / np.sqrt(20 * size)
    neighbours = Neighbours(genotypes, genotypes.samples["population"] if with_sites else None)
    # Members of a deme correlate by 2F / (1 + F).
    expected = 1 + (size - 1) / 3
    assert neighbours.inflation(np.ones((20 * size, 1)), contrast) == pytest.approx(expected, 0.1)


@given(st.integers(0, 10**6), st.integers(6, 40), st.floats(0.02, 0.3))
def test_a_true_population_has_no_inflation(seed, size, fst):
    rng = np.random.default_rng(seed)
    root = rng.dirichlet([4, 4], 400)
    genotypes = sample(rng, [drifted(rng, root, fst) for _ in range(2)], [size, 40])
    contrast = np.repeat([1 / size, -1 / 40], [size, 40])
    contrast /= np.linalg.norm(contrast)
    assert Neighbours(genotypes, None).inflation(np.ones((size + 40, 1)), contrast) < 1.25


def test_levels_need_a_gap():
    rng = np.random.default_rng(1)
    assert main_groups(rng.random((300, 5))) == []
    sisters = rng.random((300, 2))[:, [0, 1, 0, 1, 1]] + rng.normal(0, 0.1, (300, 5))
    assert main_groups(sisters) == [[1, 3], [2, 4, 5]]


@pytest.mark.parametrize(("missing", "used"), [(0.2, True), (0.63, False)])
def test_levels_are_not_judged_on_a_handful_of_loci(missing, used):
    truth = populations(individuals=90, loci=2_000, missing=missing, seed=1)
    assert typed_in_all(truth.genotypes, truth.q).any() == used
