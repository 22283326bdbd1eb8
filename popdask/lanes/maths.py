"""Functions of float32 vectors. The polynomials are minimax fits, good to float32's precision."""

import math

from popdask.lanes.arrays import Table, Vector
from popdask.lanes.kernel import inline
from popdask.lanes.vector import (
    absolute,
    doubles,
    floats,
    fma,
    from_bits,
    ints,
    maximum,
    minimum,
    polynomial,
    sqrt,
    to_bits,
    where,
)

LOG_2 = math.log(2)
_MANTISSA, _ONE, _ROOT_HALF = 0x007FFFFF, 0x3F800000, 0x3F3504F3
_ROUNDER = 1.5 * 2**23  # adding it leaves the nearest whole number in the low bits

# (log(1 + f) - f) / f^2 for 1 + f between sqrt(1/2) and sqrt(2)
_LOG = (-0.499999831, 0.333339333, -0.250025835, 0.199634757, -0.165517919, 0.148837022,
        -0.144268566, 0.0897944389)  # fmt: skip
# (exp(r) - 1) / r for |r| up to log(2) / 2
_EXP = (1.00000005, 0.499990992, 0.166663465, 0.04190414, 0.00838031111)
# sin(pi t) / t and cos(pi t), in t^2, for |t| up to 1/2
_SIN = (3.14159264, -5.16771007, 2.55007742, -0.598290898, 0.0776571621)
_COS = (0.999999952, -4.9347928, 4.05841109, -1.33187578, 0.219688994)
# x times the error of Stirling's formula for log-gamma, in 1 / x, for x of 1 and more
_STIRLING = (0.0833322501, 2.11595479e-05, -0.00291224026, 0.000366450154, 0.000412543645,
             -0.000158713647)  # fmt: skip
# Pr(Z > x) exp(x^2 / 2) / t, in t = 4 / (4 + x), for x of 0 and more
_MILLS = (0.0997355666, 0.0997364386, 0.0934662123, 0.0816044152, 0.0589687756, 0.0637171515,
          -0.0317480371, 0.0956274516, -0.0808936907, 0.0197856994)  # fmt: skip
# s - x, where Pr(Z > x) = exp(-s^2 / 2), in 1 / sqrt(1 + s) - 1/2, for x of 0 and more
_QUANTILE = (0.713379657, 2.25530327, 1.66540128, 1.24832461, 2.76914479, 3.44871883, 7.50051764,
             13.1869527, 28.882898, -2.72712896, -126.519264, -162.302186)  # fmt: skip


@inline
def _split(x: Vector) -> tuple[Vector, Vector]:
    """e and f such that x = 2^e (1 + f), with 1 + f between sqrt(1/2) and sqrt(2)."""
    shifted = to_bits(x) - _ROOT_HALF
    return shifted >> 23, from_bits((shifted & _MANTISSA) + _ROOT_HALF) - 1.0


@inline
def _join_log(exponent: Vector, f: Vector) -> Vector:
    return fma(floats(exponent), LOG_2, fma(f * f, polynomial(f, _LOG), f))


@inline
def log(x: Vector) -> Vector:
    """For x of 1e-38 and more; 0 gives about -88."""
    exponent, f = _split(x)
    return _join_log(exponent, f)


@inline
def log_near_one(x: Vector, excess: Vector) -> Vector:
    """log x, where `excess` is x - 1 computed without cancellation."""
    exponent, f = _split(x)
    return _join_log(exponent, where(exponent == 0, excess, f))


@inline
def log1p(x: Vector) -> Vector:
    return log_near_one(x + 1.0, x)


@inline
def exp(x: Vector) -> Vector:
    """Clamped to exp(-80) and exp(80), so that neither it nor a modest multiple is denormal."""
    x = minimum(maximum(x, -80.0), 80.0)
    rounded = fma(x, 1 / LOG_2, _ROUNDER)
    n = rounded - _ROUNDER
    r = fma(n, 0.693359375 - LOG_2, fma(n, -0.693359375, x))
    return from_bits(to_bits(fma(r, polynomial(r, _EXP), 1.0)) + (to_bits(rounded) << 23))


@inline
def one_minus_exp(x: Vector) -> Vector:
    """1 - exp(x) for x of 0 and less, without cancellation near 0."""
    series = x * polynomial(maximum(x, -1.0), (-1.0, -1 / 2, -1 / 6, -1 / 24, -1 / 120, -1 / 720))
    return where(x > -0.25, series, 1.0 - exp(x))


@inline
def sin_cos_pi(t: Vector) -> tuple[Vector, Vector]:
    """sin(pi t) and cos(pi t), for |t| up to 1/2."""
    square = t * t
    return t * polynomial(square, _SIN), polynomial(square, _COS)


@inline
def _stirling_error(inverse: Vector) -> Vector:
    return inverse * polynomial(inverse, _STIRLING)


@inline
def log_rising(a: Vector, n: Vector) -> Vector:
    """lgamma(a + n) - lgamma(a), for a > 0 and n >= 0. It does not cancel when a is large."""
    x = a + 1.0
    inverse = 1.0 / x
    error = _stirling_error(1.0 / (x + n)) - _stirling_error(inverse)
    return fma(a + 0.5, log1p(n * inverse), fma(n, log(x + n) - 1.0, error)) - log1p(n / a)


@inline
def log_gamma_ratio(new: Vector, old: Vector) -> Vector:
    """lgamma(new) - lgamma(old)."""
    size = log_rising(minimum(new, old), absolute(new - old))
    return where(new > old, size, -size)


@inline
def log_gamma_peak(a: Vector) -> Vector:
    """a log a - a - lgamma(a) + log(2 pi) / 2: the height of the density of a gamma's logarithm."""
    x = a + 1.0
    inverse = 1.0 / x
    return fma(a + 0.5, log_near_one(a * inverse, -inverse), 0.5 * log(a) + 1.0) - _stirling_error(
        inverse
    )


@inline
def log_rising_ratio_after_one(new: Vector, old: Vector, n: Vector) -> Vector:
    """log_rising(new + 1, n) - log_rising(old + 1, n), for new, old and n of 0 and more.

    Acceptance ratios add up millions of these. Each of the three logarithms here is of a ratio,
    so the error stays in proportion to the step, not to the log-gammas themselves.
    """
    low, step = minimum(new, old) + 1.0, absolute(new - old)
    high = low + step
    by_low, by_high = 1.0 / low, 1.0 / high
    by_low_n, by_high_n = 1.0 / (low + n), 1.0 / (high + n)
    share, growth = n * by_high, step * by_low_n
    cross = log_near_one((share + 1.0) * (low * by_low_n), -(share * growth))
    error = (_stirling_error(by_high_n) - _stirling_error(by_high)) - (
        _stirling_error(by_low_n) - _stirling_error(by_low)
    )
    size = fma(step, log1p(share), fma(low - 0.5, cross, fma(n, log1p(growth), error)))
    return where(new > old, size, -size)


@inline
def log_rising_ratio(new: Vector, old: Vector, n: Vector) -> Vector:
    """log_rising(new, n) - log_rising(old, n), for new and old above 0 and n of 0 and more."""
    scale = 1.0 / (old * (new + n))
    first = log_near_one(new * (old + n) * scale, n * (new - old) * scale)
    return log_rising_ratio_after_one(new, old, n) + first


@inline
def scaled_tail(x: Vector) -> Vector:
    """Pr(Z > x) exp(x^2 / 2) for a standard normal Z, and x of 0 and more."""
    t = 4.0 / (x + 4.0)
    return t * polynomial(t, _MILLS)


@inline
def tail_quantile(log_p: Vector) -> Vector:
    """The x with log Pr(Z > x) = log_p, for a probability of 1/2 and less."""
    s = sqrt(log_p * -2.0)
    return s - polynomial(1.0 / sqrt(s + 1.0) - 0.5, _QUANTILE)


@inline
def empty_product() -> tuple[Vector, Vector]:
    """A long product, held as a mantissa and an exponent so that it cannot underflow."""
    return floats(1.0), ints(0)


@inline
def times(product: tuple[Vector, Vector], x: Vector) -> tuple[Vector, Vector]:
    """The product times x, which must lie between 2^-125 and 2^125."""
    bits = to_bits(product[0] * x)
    return from_bits((bits & _MANTISSA) | _ONE), product[1] + ((bits >> 23) - 127)


@inline
def log_product(product: tuple[Vector, Vector]) -> Vector:
    """The product's logarithm, in float64."""
    return doubles(product[1]) * LOG_2 + log(product[0])


@inline
def pick(values: Table, index: Vector) -> Vector:
    """In each lane, the element that `index`, a whole number held as a float, points to."""
    picked = values[0]
    for c in range(1, len(values)):
        picked = where(index == c, values[c], picked)
    return picked
