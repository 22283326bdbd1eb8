"""The random draws against their distributions. Each test fails by chance once in 10,000 seeds."""

import numpy as np
import pytest
from scipy import special, stats

from popdask.lanes import random
from popdask.lanes.arrays import WIDTH, Table, table
from popdask.lanes.dirichlet import FLOOR, dirichlet_step
from popdask.lanes.kernel import Kernel

LEVEL = 1e-4


def new_stream():
    return random.stream(np.random.SeedSequence(1))


@Kernel
def draw_all(rng: Table, weights: Table, words: Table, out: Table):
    random.fill_words(rng, words, len(words))
    for j in range(out.shape[1]):
        out[0, j], out[1, j] = random.uniform(rng), random.log_uniform(rng)
        out[2, j], out[3, j] = random.to_normals(random.next_word(rng), random.next_word(rng))
        out[4, j] = random.categorical(rng, weights, len(weights))


@pytest.fixture(scope="module")
def draws():
    words, out = table(50, dtype=np.int32), table(5, 50_000)
    draw_all(new_stream(), table(4, fill=[1, 1, 3, 10]), words, out)
    return np.asarray(words).view(np.uint32), np.asarray(out, float)


def test_the_words_are_xoshiro128_plus(draws):
    s = [int(word) for word in np.asarray(new_stream()).view(np.uint32)[:, 5]]
    for word in draws[0][:, 5]:
        assert word == (s[0] + s[3]) % 2**32
        t = (s[1] << 9) % 2**32
        s[2] ^= s[0]
        s[3] ^= s[1]
        s[1] ^= s[2]
        s[0] ^= s[3]
        s[2] ^= t
        s[3] = (s[3] << 11 | s[3] >> 21) % 2**32


def test_continuous_draws(draws):
    uniform, log_uniform, first, second, _ = draws[1].reshape(5, -1)
    for values, name, arguments in [
        (uniform, "uniform", ()),
        (-log_uniform, "expon", ()),
        (first, "norm", ()),
        (second, "norm", ()),
        ((first + second) / 2**0.5, "norm", ()),
        (first**2 + second**2, "chi2", (2,)),
    ]:
        assert stats.kstest(values, name, arguments).pvalue > LEVEL / 6, name


def test_lanes_and_successive_draws_are_uncorrelated(draws):
    uniform = draws[1][0]
    correlations = np.corrcoef(np.hstack([uniform[1:], uniform[:-1]]).T) - np.eye(2 * WIDTH)
    assert abs(correlations).max() * len(uniform) ** 0.5 < stats.norm.isf(LEVEL / 1000)


def test_categorical(draws):
    counts = np.bincount(draws[1][4].astype(int).ravel())
    assert counts[1] == 0
    assert stats.chisquare(counts[[0, 2, 3]], counts.sum() * np.array([0.1, 0.2, 0.7]))[1] > LEVEL


def dirichlets(shapes, groups=20_000):
    values = table(groups, len(shapes), fill=shapes).reshape(-1, 1, WIDTH)
    logs = table(len(values), 1)
    dirichlet_step(new_stream(), values, np.arange(groups + 1) * len(shapes), logs)()
    return [
        np.asarray(x, float)
        .reshape(groups, len(shapes), WIDTH)
        .swapaxes(0, 1)
        .reshape(len(shapes), -1)
        for x in (values, logs)
    ]


@pytest.mark.parametrize(
    "shapes",
    [
        (1, 1),
        (0.3, 2),
        (0.999, 1.001),
        (1, 5e3),
        (2.5, 7, 40),
        (1e5, 3e5),
        (1e8, 2e8),
        (0.2, 0.5, 9),
    ],
)
def test_dirichlet_margins(shapes):
    values, logs = dirichlets(shapes)
    np.testing.assert_allclose(values.sum(0), 1, rtol=1e-6)
    np.testing.assert_allclose(np.maximum(np.exp(logs), FLOOR), values, rtol=2e-5)
    assert stats.kstest(values[0], "beta", (shapes[0], sum(shapes[1:]))).pvalue > LEVEL


@pytest.mark.parametrize("shapes", [(1e-3, 3e-3), (1e-12, 3e-12), (1e-20, 3e-20), (0.01, 4)])
def test_tiny_parameters_give_the_right_vertex_and_logarithm(shapes):
    values, logs = dirichlets(shapes)
    exact = special.digamma(shapes[0]) - special.digamma(sum(shapes))
    assert stats.ttest_1samp(logs[0], exact).pvalue > LEVEL / 2
    assert stats.ttest_1samp(values[0], shapes[0] / sum(shapes)).pvalue > LEVEL / 2


def test_groups_may_be_empty_or_longer_than_a_batch_and_columns_are_separate():
    offsets = np.array([0, 0, 1, 301, 301, 304])
    values = table(304, 3, fill=0.7)
    dirichlet_step(new_stream(), values, offsets)()
    np.testing.assert_allclose(np.add.reduceat(values, [0, 1, 301]), 1, rtol=1e-5)
    assert stats.kstest(np.asarray(values[1:301]).ravel(), "beta", (0.7, 0.7 * 299)).pvalue > LEVEL
