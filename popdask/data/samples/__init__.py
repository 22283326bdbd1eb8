"""Columns of the sample table, as labels, numbers or coordinates."""

import re

import numpy as np
import pandas as pd

from popdask.data.samples import headings
from popdask.data.samples.coordinates import STAND_INS
from popdask.errors import InputError, SettingError, some, suggest

__all__ = [
    "coordinate_columns",
    "find_column",
    "has_column",
    "holds_numbers",
    "is_longitude",
    "labels",
    "location_column",
    "numbers",
    "on_globe",
]

EARTH_RADIUS = 6371.0


def find_column(table: pd.DataFrame, name: str) -> str:
    """The column called `name`, in any letter case."""
    if found := _matches(table, name):
        return found[0]
    if table.columns.empty:
        raise SettingError(f"There is no column called {name}. Give a table with --samples.")
    raise SettingError(f"There is no column called {name}. {suggest(name, table.columns)}")


def has_column(table: pd.DataFrame, name: str) -> bool:
    return bool(_matches(table, name))


def _matches(table: pd.DataFrame, name: str) -> list[str]:
    name = name.strip()
    for same in (str, str.casefold, lambda text: re.sub(r"[\s_]+", "_", text.casefold())):
        if found := [column for column in table.columns if same(column) == same(name)]:
            return found
    if headings.fold(name) in headings.POPULATIONS:
        return headings.find(table.columns, headings.POPULATIONS)
    for names in (headings.LATITUDES, headings.LONGITUDES):
        if headings.key(name) in names:
            return headings.find(table.columns, names)
    return [column for column in table.columns if column == headings.standard(name)]


def location_column(table: pd.DataFrame, name: str | None = None) -> str | None:
    """The column of sampling locations: `name`, else location, population or one like them.

    A column with one value for everyone, or another for each, gives way to one that groups them.
    """
    if name:
        return find_column(table, name)
    found = headings.find(table.columns, headings.SITES)
    grouping = [column for column in found if 1 < table[column].nunique() < len(table)]
    return next(iter(grouping or found), None)


def labels(table: pd.DataFrame, column: str) -> tuple[np.ndarray, list[str]]:
    """Each row's index into the column's distinct values, and those, in order of appearance."""
    column = find_column(table, column)
    codes, distinct = pd.factorize(_filled(table, column))
    names = list(distinct)
    spellings: dict[str, str] = {}
    for name in names:
        other = spellings.setdefault(" ".join(name.casefold().split()), name)
        if other != name and len(name) > 2:
            raise InputError(
                f"{column} holds both {other!r} and {name!r}. Spell them alike if they are one, "
                "or give them clearly different names."
            )
    return codes, names


def numbers(table: pd.DataFrame, column: str) -> np.ndarray:
    """The column as numbers."""
    column = find_column(table, column)
    # A grid has millions of cells, which are numbers already.
    ready = pd.api.types.is_float_dtype(table[column]) and table[column].notna().all()
    cells = table[column] if ready else _filled(table, column)
    values = _floats(cells)
    if (bad := ~np.isfinite(values)).any():
        raise InputError(
            f"{column} is not a plain number for {some(table.index[bad])}: the first is "
            f"{cells[bad].iloc[0]!r}. Write numbers as 1234.5, with no unit and no mark between "
            f"thousands. If the values are categories, use factor({column})."
        )
    stand_in = np.isin(values, STAND_INS)
    if stand_in.any() and values[~stand_in].min(initial=0) > values[stand_in].max() / 2:
        raise InputError(
            f"{column} is {values[stand_in][0]:.0f} for {some(table.index[stand_in])}, which "
            "looks like a code for a missing value. Fill it in, or leave them out with --drop."
        )
    return values


def holds_numbers(table: pd.DataFrame, column: str) -> bool:
    """Whether a column is meant as numbers, so that a slip or a unit is refused, not a level."""
    cells = [cell for cell in table[column].astype(str).tolist() if cell]
    return 2 * sum(bool(re.match(r"[<>~]?\s*[+-]?[.,]?\d", cell)) for cell in cells) >= len(cells)


def coordinate_columns(table: pd.DataFrame) -> tuple[str, str, bool] | None:
    """The columns of x and y, and whether they are longitude and latitude."""
    for across, up in (
        (headings.LONGITUDES, headings.LATITUDES),
        (headings.EASTINGS, headings.NORTHINGS),
    ):
        x, y = headings.find(table.columns, across), headings.find(table.columns, up)
        if x and y:
            degrees = not (np.abs(_floats(table[y[0]])) > 90).any()
            return x[0], y[0], degrees and is_longitude(table, x[0])
    return None


def on_globe(degrees: np.ndarray) -> np.ndarray:
    """(point, 3) in km from the Earth's centre, from (point, longitude and latitude)."""
    east, north = np.radians(degrees).T
    unit = [np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)]
    return EARTH_RADIUS * np.column_stack(unit)


def is_longitude(table: pd.DataFrame, column: str) -> bool:
    """Whether a column is named as a longitude and holds degrees."""
    named = headings.key(column) in headings.LONGITUDES
    return named and not (np.abs(_floats(table[column])) > 360).any()


def _floats(cells: pd.Series) -> np.ndarray:
    return np.asarray(pd.to_numeric(cells, errors="coerce"), float)


def _filled(table: pd.DataFrame, column: str) -> pd.Series:
    cells = table[column].astype(object).where(table[column].notna(), "").astype(str)
    if (blank := (cells == "").to_numpy()).any():
        raise InputError(
            f"{column} is empty or NA for {some(table.index[blank])}. Fill it in, or leave them "
            "out with --drop."
        )
    return cells
