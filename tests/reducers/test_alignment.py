from itertools import combinations, permutations, product

import numpy as np
import planted
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from popdask.reducers.alignment import matching as alignment
from popdask.reducers.alignment.matching import (
    align_chains,
    assign,
    follow,
    g_prime,
    h_prime,
    permute,
)
from popdask.reducers.alignment.modes import find_modes

seeds = st.integers(0, 2**32)


def chains(values):
    return xr.DataArray(values, dims=planted.DIMS)


def spread(q):
    return ((q - q.mean(0)) ** 2).sum()


@given(seeds, st.integers(1, 5))
def test_assignment_equals_exhaustive_search(seed, k):
    overlaps = np.random.default_rng(seed).random((4, k, k))
    for overlap, order in zip(overlaps, assign(overlaps), strict=True):
        best = max(overlap[range(k), other].sum() for other in permutations(range(k)))
        assert overlap[range(k), order].sum() == pytest.approx(best)


@given(seeds, st.sampled_from([(2, 5), (3, 3), (4, 3), (3, 4), (7, 2)]), st.sampled_from([1, 30]))
def test_alignment_equals_exhaustive_search(seed, shape, concentration):
    rng, (count, k) = np.random.default_rng(seed), shape
    truth = rng.dirichlet([0.5] * k, 12)
    q = planted.relabelled(rng, planted.noisy(rng, truth, count, concentration))
    best = min(
        spread(np.stack([q[0], *(c[:, order] for c, order in zip(q[1:], orders, strict=True))]))
        for orders in product(permutations(range(k)), repeat=count - 1)
    )
    assert spread(permute(chains(q), align_chains(chains(q))).values) == pytest.approx(best)


@given(seeds, st.integers(2, 6), st.integers(2, 12))
def test_alignment_depends_neither_on_labels_nor_on_the_order_of_chains(seed, k, count):
    rng = np.random.default_rng(seed)
    q = chains(rng.dirichlet([0.5] * k, (count, 15)))
    sequence = rng.permutation(count)
    other = chains(planted.relabelled(rng, q.values[sequence]))
    expected = permute(q, align_chains(q))[sequence]
    np.testing.assert_allclose(permute(other, align_chains(other)), expected)


def test_similarities_by_hand():
    q = chains([[[1, 0], [1, 0]], [[1, 0], [0, 1]], [[0, 1], [0, 1]]])
    half = 1 - np.sqrt(2) / 2
    assert [g_prime(q[0], other) for other in q] == pytest.approx([1, half, 0])
    assert h_prime(q) == pytest.approx(2 * half / 3)
    assert np.isnan(h_prime(q[:1]))


@given(seeds)
def test_distances_are_one_less_g_prime_under_the_best_labels(seed):
    q = chains(np.random.default_rng(seed).dirichlet([0.5] * 3, (4, 9)))
    apart = alignment.distances(alignment.columns_first(q))
    for a, b in combinations(range(4), 2):
        best = max(g_prime(q[a], q[b][:, list(order)]) for order in permutations(range(3)))
        assert apart[a, b] == apart[b, a] == pytest.approx(1 - best)


def test_the_larger_part_of_a_split_cluster_keeps_its_number():
    def ancestry(labels):
        return xr.DataArray(
            np.eye(max(labels) + 1)[labels], {"sample": range(8)}, ("sample", "cluster")
        )

    coarse, fine = ancestry([0, 0, 0, 0, 1, 1, 1, 1]), ancestry([3, 1, 1, 1, 0, 0, 0, 2])
    assert follow(fine, [(1.0, coarse)]).tolist() == [1, 0, 3, 2]
    assert follow(fine[1:7], [(1.0, coarse)]).tolist()[:2] == [1, 0]


@pytest.mark.parametrize("k", range(2, 7))
@pytest.mark.parametrize("concentration", [15, 100, 5000])
def test_planted_modes_are_recovered(k, concentration):
    q, truth = planted.two_modes(np.random.default_rng(k), 237, k, concentration=concentration)
    assert find_modes(q).values.tolist() == truth.tolist()


@given(seeds, st.integers(2, 5))
def test_modes_depend_neither_on_labels_nor_on_the_order_of_chains(seed, k):
    rng = np.random.default_rng(seed)
    q, _ = planted.two_modes(rng, 40, k, sizes=(4, 4))
    sequence = rng.permutation(8)
    other = chains(planted.relabelled(rng, q.values[sequence]))
    assert (find_modes(other) == find_modes(q)[sequence]).all()


def test_the_same_difference_is_noise_or_a_mode_according_to_the_chains_noise():
    q = chains([planted.blocks(30, 2, purity) for purity in (0.9, 0.9, 0.9, 0.7, 0.7)])
    assert find_modes(q, xr.DataArray([0.005] * 5)).values.tolist() == [1, 1, 1, 2, 2]
    assert find_modes(q, xr.DataArray([0.08] * 5)).values.tolist() == [1] * 5


def test_more_chains_than_are_linked_at_once():
    q, truth = planted.two_modes(
        np.random.default_rng(0), 24, 2, sizes=(598, 2), concentration=3000
    )
    assert find_modes(q).values.tolist() == truth.tolist()
