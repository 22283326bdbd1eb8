"""Where the samples lie, and what a model predicts between them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr
from scipy.spatial import KDTree

from popdask.data import samples
from popdask.data.samples.design import Axis, Polynomial
from popdask.errors import SettingError, some
from popdask.models.problem import Problem
from popdask.reducers.prediction.membership import predict
from popdask.reducers.solution import Solution
from popdask.reducers.tables import q_table

Extent = tuple[float, float, float, float]
"""West, east, south and north."""
EARTH_RADIUS = 6371.0
_CELLS = 110
_SURFACE_DRAWS = 250


@dataclass(frozen=True, eq=False)
class Places:
    """The individuals that have coordinates. Longitudes run without a break at the date line."""

    table: pd.DataFrame
    """By ID, with the columns of x and y."""
    geographic: bool

    @classmethod
    def find(cls, table: pd.DataFrame, problem: Problem | None = None) -> "Places":
        """The columns named as coordinates, or else those of the model's trend surface."""
        design = problem.design if problem else None
        terms = design.terms if design else ()
        trends = (t.columns for t in terms if isinstance(t, Polynomial) and len(t.axes) == 2)
        unnamed = ((columns[0], columns[1], False) for columns in trends)
        found = samples.coordinate_columns(table) or next(unnamed, None)
        if found is None:
            raise SettingError(
                "A map needs coordinates, and this run has none. Give --samples a table with "
                "longitude and latitude, or with x and y."
            )
        x, y, geographic = found
        table = table[(table[x] != "") & (table[y] != "")]
        if table.empty:
            raise SettingError(f"A map needs coordinates, and {x} or {y} is empty for everyone.")
        values = pd.DataFrame({c: samples.numbers(table, c) for c in (x, y)}, table.index)
        if geographic and values[x].nunique() > 1:
            axis = Axis.fit(table, x)
            values[x] = (axis.standardised(table) * axis.sd + axis.mean).round(9)
        return cls(values, bool(geographic))

    @property
    def columns(self) -> list[str]:
        return list(self.table.columns)

    def around(self, centre: float) -> "Places":
        """With longitudes moved by whole turns to within half a turn of `centre`."""
        if not self.geographic:
            return self
        x = self.table.iloc[:, 0]
        turned = {self.columns[0]: x - 360 * np.round((x - centre) / 360)}
        return Places(self.table.assign(**turned), True)

    def in_space(self, points: np.ndarray) -> np.ndarray:
        """Points whose straight distances rank as those on the ground do."""
        if not self.geographic:
            return points
        east, north = np.radians(points).T
        unit = [np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)]
        return EARTH_RADIUS * np.column_stack(unit)

    def on_ground(self, straight: np.ndarray) -> np.ndarray:
        if not self.geographic:
            return straight
        return 2 * EARTH_RADIUS * np.arcsin(np.minimum(straight / (2 * EARTH_RADIUS), 1))

    def usual_reach(self) -> float:
        """A tenth of the distance across the samples, to two figures."""
        points = self.in_space(self.table.to_numpy())
        end = points[np.linalg.norm(points - points.mean(0), axis=1).argmax()]
        return float(f"{self.on_ground(np.linalg.norm(points - end, axis=1)).max() / 10:.2g}")


def site_pies(q: xr.DataArray, places: Places, sites: pd.Series | None) -> pd.DataFrame:
    """Each site's mean position, size and mean ancestry. Without sites, each distinct place's."""
    table = places.table.join(q_table(q), how="inner")
    if sites is None or sites.nunique() == 1:
        keys = places.table.groupby(places.columns, sort=False).ngroup()[table.index] + 1
    else:
        keys = sites[table.index]
    grouped = table.groupby(keys.to_numpy(), sort=False)
    return pd.concat([grouped.size().rename("individuals"), grouped.mean()], axis=1).rename_axis(
        "site"
    )


def borrowed_columns(problem: Problem, places: Places) -> list[str]:
    """The covariates that a point on the map takes from the nearest sample."""
    assert problem.design
    others = [column for column in problem.design.columns if column not in places.columns]
    if len(others) == len(problem.design.columns):
        raise SettingError(
            f"{problem.name} does not use {' or '.join(places.columns)}, so it predicts no "
            "surface. For a table of places and their covariates, use popdask predict."
        )
    table = problem.genotypes.samples
    by_place = table[others].groupby([places.table[column] for column in places.columns])
    if varying := [column for column in others if (by_place[column].nunique() > 1).any()]:
        raise SettingError(
            f"{problem.name} predicts no single surface, because {some(varying)} differs between "
            "individuals at one place. Give the values that you want to popdask predict."
        )
    return others


def surface(
    problem: Problem, solution: Solution, places: Places, extent: Extent, reach: float
) -> xr.DataArray:
    """(y, x, cluster): predicted membership on a grid, and `near`, which is positive within reach.

    It is NaN well out of reach. A margin is computed too, so that the edge can be drawn smoothly.
    """
    others = borrowed_columns(problem, places)
    x, y = np.linspace(*extent[:2], _CELLS), np.linspace(*extent[2:], _CELLS)
    points = np.column_stack([axis.ravel() for axis in np.meshgrid(x, y)])
    spots = places.table.drop_duplicates()
    straight, nearest = KDTree(places.in_space(spots.to_numpy())).query(places.in_space(points))
    room = (reach - places.on_ground(straight)).reshape(_CELLS, _CELLS)
    wanted = np.lib.stride_tricks.sliding_window_view(np.pad(room > 0, 1), (3, 3)).any((2, 3))
    rows = wanted.ravel()
    shares = np.full((len(points), solution.k), np.nan)
    if rows.any():
        table = problem.genotypes.samples.loc[spots.index[nearest[rows]], others]
        table[places.columns] = points[rows]
        shares[rows] = predict(problem, solution, table, _SURFACE_DRAWS)
    return xr.DataArray(
        shares.reshape(_CELLS, _CELLS, -1),
        {"y": y, "x": x, "cluster": np.arange(1, solution.k + 1), "near": (("y", "x"), room)},
        ("y", "x", "cluster"),
    )
