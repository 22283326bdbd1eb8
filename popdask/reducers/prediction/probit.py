"""Class probabilities of the multinomial probit.

Cluster k wins if its W ~ Normal(mean_k, 1) is positive and the largest, so

    Pr(k) = integral over w > 0 of  phi(w - mean_k) / Phi(w - mean_k)  prod_j Phi(w - mean_j)

and the reference wins with probability prod_j Phi(-mean_j).
"""

from functools import cache

import numpy as np
from scipy.special import ndtr

_REACH = 5.0
"""The largest W lies within this of the largest mean, but for one time in a million."""
_LOWEST = -6.0
_NODES = 32
_STEPS = 1024
"""Means are rounded to this many steps a unit, which moves a probability by under 0.0004."""
_BLOCK = 4096


def class_probabilities(means: np.ndarray) -> np.ndarray:
    """(..., K) from the means (..., K - 1) of all clusters but the reference, which comes last.

    >>> class_probabilities(np.zeros(2)).round(3).tolist()
    [0.375, 0.375, 0.25]
    """
    columns = np.ascontiguousarray(means.reshape(-1, means.shape[-1]).T)
    start = np.maximum(columns.max(0) - _REACH, 0)
    rows = np.rint((np.maximum(columns - start, _LOWEST) - _LOWEST) * _STEPS).astype(np.intp)
    below, weighted_ratio = _tables()
    found = np.empty((len(columns) + 1, len(start)))
    found[-1] = ndtr(-columns).prod(0)
    size = max(1, _BLOCK // len(columns))
    for first in range(0, len(start), size):
        block = rows[:, first : first + size]
        found[:-1, first : first + size] = np.einsum(
            "kpn,pn->kp", weighted_ratio.take(block, 0), below.take(block, 0).prod(0)
        )
    return (found / found.sum(0)).T.reshape(*means.shape[:-1], -1)


@cache
def _tables() -> tuple[np.ndarray, np.ndarray]:
    """Phi, and phi / Phi times the Gauss-Legendre weight, as (mean, node).

    Both are measured from the start of the range of integration, so one table serves every
    place and draw. A map needs millions of them.
    """
    nodes, weights = np.polynomial.legendre.leggauss(_NODES)
    means = _LOWEST + np.arange((_REACH - _LOWEST) * _STEPS + 1) / _STEPS
    gap = _REACH * (nodes + 1) - means[:, None]
    below, density = ndtr(gap), np.exp(-(gap**2) / 2) / np.sqrt(2 * np.pi)
    # Traces of density would make denormal products, on which arithmetic is very slow.
    ratio = np.where(density > 1e-12, _REACH * weights * density / below, 0)
    return below.astype(np.float32), ratio.astype(np.float32)
