"""Tracy-Widom tests of leading eigenvalues, as smartpca makes them."""

import numpy as np
from scipy.special import airy, roots_legendre

_NODES = 48
_MIN_EIGENVALUES = 10


def upper_tail(statistic: float) -> float:
    """Pr(X > statistic) under the Tracy-Widom law for real matrices.

    The distribution function is the Fredholm determinant of the kernel Ai(statistic + x + y) on
    x, y > 0. Gauss-Legendre quadrature makes it a small matrix, and summing logs over that
    matrix's eigenvalues keeps the far tail precise.

    >>> round(upper_tail(0.9793), 4)
    0.05
    """
    if not -8 < statistic < 100:  # beyond these the tail is 1 or 0 in floating point
        return np.nan if np.isnan(statistic) else float(statistic < 0)
    nodes, weights = roots_legendre(_NODES)
    half = (6 - min(statistic, 0)) / 1.5
    x, root = half * (nodes + 1), np.sqrt(half * weights)
    kernel = root[:, None] * airy(statistic + x[:, None] + x)[0] * root
    return float(-np.expm1(np.log1p(-np.linalg.eigvalsh(kernel).clip(max=1 - 1e-16)).sum()))


def statistics(eigenvalues: np.ndarray, count: int) -> np.ndarray:
    """The statistics of the first `count` of all the positive eigenvalues, largest first.

    Each is tested against those after it, whose spread gives an effective number of markers.
    With too few after it, the statistic is NaN.
    """
    result = np.full(count, np.nan)
    for index in range(min(count, len(eigenvalues) - _MIN_EIGENVALUES + 1)):
        rest = eigenvalues[index:] / eigenvalues[index:].mean()
        size, spread = len(rest), rest.var()
        if spread > 1e-10 and (markers := (size + 2) / spread) > 1:
            roots = np.sqrt([markers - 1, size])
            scale = roots.sum() / markers * (1 / roots).sum() ** (1 / 3)
            result[index] = (rest[0] - roots.sum() ** 2 / markers) / scale
    return result
