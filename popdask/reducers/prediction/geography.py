"""Where the samples lie, and what a model predicts between them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr
from scipy.spatial import KDTree

from popdask.data import samples
from popdask.data.samples import EARTH_RADIUS
from popdask.data.samples.design import Axis
from popdask.errors import SettingError, some
from popdask.models.problem import Problem
from popdask.reducers.prediction.membership import predict
from popdask.reducers.solution import Solution
from popdask.reducers.tables import q_table

Extent = tuple[float, float, float, float]
"""West, east, south and north."""
_CELLS, _NEIGHBOURS = 130, 12
_SURFACE_DRAWS = 250


@dataclass(frozen=True, eq=False)
class Places:
    """The individuals that have coordinates. Longitudes run without a break at the date line."""

    table: pd.DataFrame
    """By ID, with the columns of x and y."""
    geographic: bool

    @classmethod
    def find(cls, table: pd.DataFrame, problem: Problem | None = None) -> "Places":
        """The columns named as coordinates, or else those of the model's surface."""
        design = problem.design if problem else None
        terms = design.terms if design else ()
        trends = (term.columns for term in terms if len(term.columns) == 2)
        unnamed = ((columns[0], columns[1], False) for columns in trends)
        found = samples.coordinate_columns(table) or next(unnamed, None)
        if found is None:
            raise SettingError(
                "This needs coordinates, and the run has none. Give --samples a table with "
                "longitude and latitude, or with x and y."
            )
        x, y, geographic = found
        table = table[(table[x] != "") & (table[y] != "")]
        if table.empty:
            raise SettingError(f"This needs coordinates, and {x} or {y} is empty for everyone.")
        values = pd.DataFrame({c: samples.numbers(table, c) for c in (x, y)}, table.index)
        if geographic and values[x].nunique() > 1:
            axis = Axis.fit(table, x)
            values[x] = (axis.standardised(table) * axis.sd + axis.mean).round(9)
        return cls(values, bool(geographic))

    @property
    def columns(self) -> list[str]:
        return list(self.table.columns)

    def numbers(self) -> np.ndarray:
        """Each individual's place, counted from 0."""
        return self.table.groupby(self.columns, sort=False).ngroup().to_numpy()

    def around(self, centre: float) -> "Places":
        """With longitudes moved by whole turns to within half a turn of `centre`."""
        if not self.geographic:
            return self
        x = self.table.iloc[:, 0]
        turned = {self.columns[0]: x - 360 * np.round((x - centre) / 360)}
        return Places(self.table.assign(**turned), True)

    def in_space(self, points: np.ndarray) -> np.ndarray:
        """Points whose straight distances rank as those on the ground do."""
        return samples.on_globe(points) if self.geographic else points

    def on_ground(self, straight: np.ndarray) -> np.ndarray:
        if not self.geographic:
            return straight
        return 2 * EARTH_RADIUS * np.arcsin(np.minimum(straight / (2 * EARTH_RADIUS), 1))

    def usual_reach(self) -> float:
        """A tenth of the distance across the samples, or their spacing if that is more."""
        points = self.in_space(self.table.drop_duplicates().to_numpy())
        end = points[np.linalg.norm(points - points.mean(0), axis=1).argmax()]
        across = self.on_ground(np.linalg.norm(points - end, axis=1)).max()
        spacing = np.median(self.on_ground(KDTree(points).query(points, [2])[0]))
        return float(f"{np.clip(spacing, across / 10, across / 3):.2g}") or 1.0

    def one_for_each(self, sites: pd.Series) -> bool:
        """Whether each site lies at a single place."""
        return bool((self.table.groupby(sites[self.table.index]).nunique() == 1).all(axis=None))


def site_pies(q: xr.DataArray, places: Places, sites: pd.Series | None) -> pd.DataFrame:
    """Each site's mean position, size and mean ancestry. Without sites, each distinct place's."""
    table = places.table.join(q_table(q), how="inner")
    if sites is None or sites.nunique() == 1:
        keys = pd.Series(places.numbers() + 1, places.table.index)[table.index]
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


def grid(extent: Extent, cells: int = _CELLS) -> np.ndarray:
    """(point, 2): the centres of a map's cells, row by row from the south-west."""
    steps = (np.arange(cells) + 0.5) / cells
    x, y = (low + steps * (high - low) for low, high in (extent[:2], extent[2:]))
    return np.column_stack([axis.ravel() for axis in np.meshgrid(x, y)])


def interpolated(q: xr.DataArray, places: Places, extent: Extent, reach: float) -> xr.DataArray:
    """(y, x, cluster): the ancestry of nearby places, weighted by inverse squared distance."""
    table, points = site_pies(q, places, None), grid(extent)
    away, nearest = _neighbours(places, table[places.columns], points, _NEIGHBOURS)
    weights = np.sqrt(table["individuals"].to_numpy())[nearest] / (away**2 + (reach / 10) ** 2)
    if len(table) > _NEIGHBOURS:
        # Weights reach zero at the last neighbour, so that no edge shows where it changes.
        weights *= 1.001 - away / away[:, -1:].clip(1e-9)
    shares = np.einsum("pn,pnk->pk", weights, table.iloc[:, 3:].to_numpy()[nearest])
    return _on_grid(shares / weights.sum(1, keepdims=True), points, away)


def surface(
    problem: Problem, solution: Solution, places: Places, extent: Extent, reach: float
) -> xr.DataArray:
    """(y, x, cluster): predicted membership, which is NaN out of reach of the samples."""
    others, points = borrowed_columns(problem, places), grid(extent)
    spots = places.table.drop_duplicates()
    away, nearest = _neighbours(places, spots, points, 1)
    shares = np.full((len(points), solution.k), np.nan)
    if (rows := away[:, 0] < reach).any():
        table = problem.genotypes.samples.loc[spots.index[nearest[rows, 0]], others]
        table[places.columns] = points[rows]
        shares[rows] = predict(problem, solution, table, _SURFACE_DRAWS)
    return _on_grid(shares, points, away)


def _neighbours(
    places: Places, spots: pd.DataFrame, points: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    tree = KDTree(places.in_space(spots.to_numpy()))
    straight, nearest = tree.query(places.in_space(points), 1 + np.arange(min(count, len(spots))))
    return places.on_ground(straight), nearest


def _on_grid(shares: np.ndarray, points: np.ndarray, away: np.ndarray) -> xr.DataArray:
    """With `away`, the distance to the nearest sample."""
    coords = {
        "y": points[::_CELLS, 1],
        "x": points[:_CELLS, 0],
        "cluster": np.arange(1, shares.shape[1] + 1),
        "away": (("y", "x"), away[:, 0].reshape(_CELLS, _CELLS)),
    }
    return xr.DataArray(shares.reshape(_CELLS, _CELLS, -1), coords, ("y", "x", "cluster"))
