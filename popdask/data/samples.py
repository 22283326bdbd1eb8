"""Columns of the sample table, as labels, numbers or coordinates."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from popdask.data.tables import read_table
from popdask.errors import InputError, SettingError, some, suggest

__all__ = [
    "coordinate_columns",
    "find_column",
    "labels",
    "location_column",
    "numbers",
    "read_table",
]

SITE_NAMES = ("location", "population", "site", "pop", "locality")
_COORDINATES = (
    (("longitude", "long", "lon", "lng"), ("latitude", "lat"), True),
    (("x", "easting"), ("y", "northing"), False),
)


def find_column(table: pd.DataFrame, name: str) -> str:
    """The column called `name`, in any letter case."""
    if name in table.columns:
        return name
    if found := first_column(table.columns, [fold(name)]):
        return found
    if table.columns.empty:
        raise SettingError(f"There is no column called {name}. Give a table with --samples.")
    raise SettingError(f"There is no column called {name}. {suggest(name, table.columns)}")


def fold(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def first_column(columns: Iterable[str], names: Iterable[str]) -> str | None:
    folded = {fold(column): column for column in reversed(list(columns))}
    return next((folded[name] for name in names if name in folded), None)


def location_column(table: pd.DataFrame, name: str | None = None) -> str | None:
    """The column of sampling locations."""
    return find_column(table, name) if name else first_column(table.columns, SITE_NAMES)


def labels(table: pd.DataFrame, column: str) -> tuple[np.ndarray, list[str]]:
    """Each row's index into the column's distinct values, and those, in order of appearance."""
    codes, names = pd.factorize(table[find_column(table, column)])
    if "" in names:
        raise InputError(f"{column} is empty for {some(table.index[names[codes] == ''])}.")
    return codes, list(names)


def numbers(table: pd.DataFrame, column: str) -> np.ndarray:
    """The column as numbers."""
    values = pd.to_numeric(table[find_column(table, column)], errors="coerce").to_numpy(float)
    if (bad := ~np.isfinite(values)).any():
        raise InputError(f"{column} is not a number for {some(table.index[bad])}.")
    return values


def coordinate_columns(table: pd.DataFrame) -> tuple[str, str, bool] | None:
    """The columns of x and y, and whether they are longitude and latitude."""
    for across, up, geographic in _COORDINATES:
        x, y = first_column(table.columns, across), first_column(table.columns, up)
        if x and y:
            return x, y, geographic
    return None


def has_column(table: pd.DataFrame, name: str) -> bool:
    return first_column(table.columns, [fold(name)]) is not None


def is_longitude(table: pd.DataFrame, column: str) -> bool:
    return fold(column) in _COORDINATES[0][0]


def holds_numbers(table: pd.DataFrame, column: str) -> bool:
    return bool(pd.to_numeric(table[column], errors="coerce").notna().mean() > 0.5)
