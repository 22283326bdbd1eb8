"""How close estimated ancestry is to the truth, under the best labelling of the clusters."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment

from popdask.errors import SettingError


def similarity(true_q: ArrayLike, q: ArrayLike) -> float:
    """The similarity score of Hubisz et al. (2009): 1 for the truth, 0 for no better than 1/K.

    Both matrices are (sample, cluster). The one with fewer clusters gains empty ones, and the
    uninformative answer spreads each individual evenly over the true clusters.

    >>> similarity([[1, 0], [0, 1]], [[0.25, 0.75], [0.75, 0.25]])
    0.75
    """
    truth, estimate = _checked(true_q, q)
    uninformative = ((truth - 1 / truth.shape[1]) ** 2).sum()
    width = max(truth.shape[1], estimate.shape[1])
    truth, estimate = (np.pad(m, ((0, 0), (0, width - m.shape[1]))) for m in (truth, estimate))
    _, order = linear_sum_assignment(truth.T @ estimate, maximize=True)
    error = ((truth - estimate[:, order]) ** 2).sum()
    if uninformative < 1e-12:  # the even answer is the true one, as at K = 1
        return float(error < 1e-12)
    return float(1 - min(error / uninformative, 1))


def misclassification(true_q: ArrayLike, q: ArrayLike) -> float:
    """The share of individuals whose largest cluster is not their true largest cluster.

    >>> misclassification([[1, 0], [1, 0], [0, 1], [0, 1]], [[0, 1], [0, 1], [1, 0], [0, 1]])
    0.25
    """
    truth, estimate = _checked(true_q, q)
    table = np.zeros((truth.shape[1], estimate.shape[1]))
    np.add.at(table, (truth.argmax(axis=1), estimate.argmax(axis=1)), 1)
    return float(1 - table[linear_sum_assignment(table, maximize=True)].sum() / len(truth))


def _checked(true_q: ArrayLike, q: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    truth, estimate = np.asarray(true_q, dtype=float), np.asarray(q, dtype=float)
    if truth.ndim != 2 or estimate.ndim != 2 or len(truth) != len(estimate) or not truth.size:
        raise SettingError(
            "Give two (individual, cluster) matrices of the same individuals, "
            f"not shapes {truth.shape} and {estimate.shape}."
        )
    if not all(np.allclose(m.sum(axis=1), 1, atol=0.02) for m in (truth, estimate)):
        raise SettingError("Each row of an ancestry matrix must hold shares that add up to 1.")
    return truth, estimate
