"""The vector maths against scipy, over the whole range that the samplers use."""

import math

import numpy as np
import pytest
from scipy import special

from popdask.lanes import maths
from popdask.lanes.arrays import WIDTH, Constant, Table, table
from popdask.lanes.kernel import Kernel
from popdask.lanes.vector import floats

EPSILON = 2.0**-23
NAMES = [
    "log", "log1p", "exp", "sin", "cos", "log_rising", "log_gamma_ratio", "log_gamma_peak",
    "log_rising_ratio", "log_rising_ratio_after_one", "scaled_tail", "tail_quantile",
]  # fmt: skip


@Kernel
def apply_all(x: Table, y: Table, z: Table, out: Table):
    for j in range(len(x)):
        out[0, j], out[1, j], out[2, j] = maths.log(x[j]), maths.log1p(x[j]), maths.exp(x[j])
        out[3, j], out[4, j] = maths.sin_cos_pi(x[j])
        out[5, j] = maths.log_rising(x[j], y[j])
        out[6, j] = maths.log_gamma_ratio(x[j], y[j])
        out[7, j] = maths.log_gamma_peak(x[j])
        out[8, j] = maths.log_rising_ratio(x[j], y[j], z[j])
        out[9, j] = maths.log_rising_ratio_after_one(x[j], y[j], z[j])
        out[10, j], out[11, j] = maths.scaled_tail(x[j]), maths.tail_quantile(x[j])


def evaluate(name, *arguments):
    """The function's values, then its arguments as float32 saw them."""
    tables = [table(len(arguments[0]) // WIDTH, fill=1) for _ in range(3)]
    for lanes, values in zip(tables, arguments, strict=False):
        lanes[...] = values.reshape(-1, WIDTH)
    out = table(len(NAMES), len(tables[0]))
    apply_all(*tables, out)
    return [
        np.asarray(t, float).ravel() for t in (out[NAMES.index(name)], *tables[: len(arguments)])
    ]


def spread(low, high, seed=0, size=8000):
    return np.exp(np.random.default_rng(seed).uniform(np.log(low), np.log(high), size))


def both_signs(low, high):
    return np.concatenate([spread(low, high), -spread(low, high)])


@pytest.mark.parametrize(
    ("name", "x", "exact", "relative", "absolute"),
    [
        ("log", spread(1.2e-38, 3e38), np.log, 2, 0),
        ("log", spread(0.5, 2), np.log, 2, 0),
        ("log1p", spread(1e-30, 1e30), np.log1p, 3, 0),
        ("log1p", -spread(1e-30, 0.9999), np.log1p, 3, 0),
        ("exp", both_signs(1e-8, 80), np.exp, 3, 0),
        ("sin", both_signs(1e-9, 0.5), lambda t: np.sin(np.pi * t), 3, 0),
        ("cos", both_signs(1e-9, 0.5), lambda t: np.cos(np.pi * t), 0, 2),
        ("scaled_tail", spread(1e-6, 1e3), lambda x: special.erfcx(x / 2**0.5) / 2, 8, 0),
        ("tail_quantile", -spread(np.log(2), 1e8), lambda p: -special.ndtri_exp(p), 8, 8),
    ],
)
def test_functions_of_one_argument(name, x, exact, relative, absolute):
    got, x = evaluate(name, x)
    np.testing.assert_allclose(got, exact(x), rtol=relative * EPSILON, atol=absolute * EPSILON)


def test_exp_of_zero_is_one_so_that_steps_stop_adapting():
    assert (evaluate("exp", np.zeros(WIDTH))[0] == 1).all()


def test_log_gamma_peak():
    got, a = evaluate("log_gamma_peak", spread(1e-20, 1e6))
    exact = a * np.log(a) - a - special.gammaln(a) + math.log(2 * math.pi) / 2
    np.testing.assert_allclose(got, exact, rtol=4 * EPSILON, atol=8 * EPSILON)


def exact_log_rising(a, n):
    """Through the beta function, which scipy keeps accurate when one argument is huge."""
    safe = np.maximum(n, 1e-30)
    return np.where(n > 0, special.gammaln(safe) - special.betaln(a, safe), 0)


def test_log_rising_and_log_gamma_ratio():
    got, a, n = evaluate("log_rising", spread(1e-15, 1e10), spread(1e-3, 1e5, seed=1))
    exact = exact_log_rising(a, n)
    assert (abs(got - exact) < 8 * EPSILON * (abs(exact) + n + 1)).all()
    got, new, old = evaluate("log_gamma_ratio", spread(1e-6, 1e4), spread(1e-6, 1e4, seed=1))
    exact = special.gammaln(new) - special.gammaln(old)
    assert (abs(got - exact) < 8 * EPSILON * (abs(exact) + abs(new - old) + 1)).all()


@pytest.mark.parametrize("step", [1e-3, 0.3, 10])
@pytest.mark.parametrize(
    ("name", "shift"), [("log_rising_ratio", 0), ("log_rising_ratio_after_one", 1)]
)
def test_the_error_of_a_ratio_shrinks_with_the_step(name, shift, step):
    rng = np.random.default_rng(2)
    old = spread(1e-15, 1e10, size=1600)
    new = np.clip(old * np.exp(step * rng.normal(size=old.size)), 1e-15, 1e10)
    got, new, old, n = evaluate(name, new, old, np.floor(spread(0.5, 2e4, 3, old.size)))
    exact = np.array(
        [
            np.log((a + shift + np.arange(m)) / (b + shift + np.arange(m))).sum()
            for a, b, m in zip(new, old, n, strict=True)
        ]
    )
    size = abs(exact) + np.minimum(n, abs(new - old))
    assert (abs(got - exact) < 8 * EPSILON * (size + 0.25)).all()


@pytest.mark.parametrize("n", [1e-4, 0.3, 7.5])
def test_ratios_take_tempered_counts(n):
    arguments = spread(1e-6, 1e3), spread(1e-6, 1e3, seed=1), np.full(8000, n)
    got, new, old, n = evaluate("log_rising_ratio", *arguments)
    exact = exact_log_rising(new, n) - exact_log_rising(old, n)
    np.testing.assert_allclose(got, exact, rtol=8 * EPSILON, atol=16 * EPSILON)


@Kernel
def multiply_all(x: Table, repeats: Constant, out: Table):
    product = maths.empty_product()
    for _ in range(repeats):
        for j in range(len(x)):
            product = maths.times(product, floats(x[j]))
    out[0] = maths.log_product(product)


def test_a_long_product_does_not_underflow():
    x, out = table(500), table(1, dtype=np.float64)
    x[...] = spread(1e-36, 1).reshape(-1, WIDTH)
    multiply_all(x, 20, out)
    np.testing.assert_allclose(out[0], 20 * np.log(np.asarray(x, float)).sum(0), atol=1e-3, rtol=0)
