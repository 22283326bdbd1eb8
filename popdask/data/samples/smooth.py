"""A smooth surface over two coordinates, as the leading components of a Gaussian process.

Its columns are scaled so that coefficients of variance 1 give a surface of variance 1. The chains
learn that variance, and so how much the surface bends.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from popdask.data import samples
from popdask.errors import SettingError

_COMPONENTS, _KNOTS = 24, 150
_RANGE = 0.2
"""Of the Matérn covariance, as a share of the distance across the samples."""


@dataclass(frozen=True, eq=False)
class Smooth:
    columns: tuple[str, ...]
    geographic: bool
    knots: Any
    """(knot, 2 or 3): sampled places, in units of the range."""
    scale: float
    weights: Any
    """(1 + knot, component): a constant, and each knot's covariance with a place."""

    @classmethod
    def fit(cls, table: pd.DataFrame, columns: list[str]) -> "Smooth":
        found = samples.coordinate_columns(table[columns])
        columns, geographic = (list(found[:2]), found[2]) if found else (columns, False)
        points = _points(table, tuple(columns), geographic)
        if len(places := np.unique(points, axis=0)) < 3:
            raise SettingError(f"smooth({', '.join(columns)}) needs at least three places.")
        chosen, away = [], _distances(places, places[:1])[:, 0]
        for _ in range(min(_KNOTS, len(places))):
            chosen.append(places[away.argmax()])
            apart = _distances(places, chosen[-1][None])[:, 0]
            away = np.minimum(away, apart) if len(chosen) > 1 else apart
        scale = float(np.float32(_RANGE * np.linalg.norm(chosen[0] - chosen[1])))
        knots = (np.array(chosen) / scale).round(6)
        # Unequal nuggets part the equal eigenvalues of a regular grid, which LAPACK orders freely.
        nuggets = np.diag(np.linspace(1e-3, 3e-3, len(knots)))
        whiten = np.linalg.inv(np.linalg.cholesky(_matern(knots, knots) + nuggets)).T
        near = _matern(points / scale, knots)
        _, sizes, turn = np.linalg.svd((near - near.mean(0)) @ whiten, full_matrices=False)
        count = min(_COMPONENTS, len(places) - 1)
        weights = whiten @ turn[:count].T * np.sqrt(len(table) / (sizes[:count] ** 2).sum())
        weights *= np.where(np.linspace(1, 2, len(knots)) ** 3 @ weights < 0, -1, 1)
        weights = np.vstack([-near.mean(0) @ weights, weights]).round(6)
        return cls(tuple(columns), geographic, knots.tolist(), scale, weights.tolist())

    @property
    def names(self) -> list[str]:
        return [f"smooth {number + 1}" for number in range(len(self.weights[0]))]

    @property
    def user_names(self) -> list[str]:
        """None: a component means nothing alone, and the map shows their sum."""
        return []

    def unscale(self) -> np.ndarray:
        return np.zeros((1, len(self.names)))

    def matrix(self, table: pd.DataFrame) -> np.ndarray:
        weights = np.array(self.weights)
        return weights[0] + _matern(self._points(table), np.array(self.knots)) @ weights[1:]

    def far(self, table: pd.DataFrame) -> np.ndarray:
        """Which rows lie so far from every sample that the surface says little of them."""
        from scipy.spatial import KDTree

        return KDTree(self.knots).query(self._points(table))[0] > 1

    def _points(self, table: pd.DataFrame) -> np.ndarray:
        return _points(table, self.columns, self.geographic) / self.scale


def _points(table: pd.DataFrame, columns: tuple[str, ...], geographic: bool) -> np.ndarray:
    points = np.column_stack([samples.numbers(table, column) for column in columns])
    return samples.on_globe(points) if geographic else points


def _distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.sqrt(sum((a[:, None] - b) ** 2 for a, b in zip(first.T, second.T, strict=True)))


def _matern(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    distance = _distances(first, second)
    return (1 + distance) * np.exp(-distance)
