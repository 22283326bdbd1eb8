"""The individuals and loci that --keep, --drop and --drop-loci name."""

import os
from collections.abc import Sequence

import numpy as np
import pandas as pd

from popdask.data.samples import find_column
from popdask.data.samples.tables import as_written
from popdask.data.text.decoding import TextFile
from popdask.data.text.grid import read_grids
from popdask.errors import SettingError, some, suggest


def names_column(who: str) -> bool:
    return "=" in who and not os.path.isfile(who)  # noqa: PTH113 (Path raises on a long name)


def chosen(
    table: pd.DataFrame, entries: Sequence[str], option: str, encoding: str | None
) -> np.ndarray:
    """Which rows of a table of individuals, or of loci, the entries name."""
    found = np.zeros(len(table), bool)
    owner, key = ("locus", "name") if table.index.name == "locus" else ("individual", "ID")
    for who in entries:
        values, what, listed = table.index.to_series(), key, who
        if names_column(who):
            name, _, listed = who.partition("=")
            what = find_column(table, name)
            values = table[what]
        known = set(values)
        if listed in known:
            names = [listed]
        elif what == key and os.path.isfile(who):  # noqa: PTH113
            names = _names_in_file(TextFile(who, encoding), known)
        else:
            names = [name.strip() for name in listed.split(",")]
        if unknown := [name for name in names if name not in known]:
            raise SettingError(
                f"{option} {who}: no {owner} has the {what} {some(unknown)}. "
                f"{suggest(unknown[0], known)}"
            )
        found |= values.isin(names).to_numpy()
    return found


def _names_in_file(file: TextFile, known: set[str]) -> list[str]:
    grid = read_grids(file)[0]
    # vcftools lists loci by chromosome and position.
    if len(places := [f"{row[0]}:{row[1]}" for row in grid.rows]) and places[-1] in known:
        return places[not grid.rows[0][1].isdecimal() :]
    table = as_written(grid, known)
    best = max(table.columns, key=lambda column: table[column].isin(known).sum())
    return [name for name in table[best].tolist() if name]
