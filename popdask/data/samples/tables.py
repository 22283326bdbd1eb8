"""Sample tables: where the header is, and what the columns are called if there is none."""

from collections import Counter
from collections.abc import Collection, Sequence
from os import PathLike
from pathlib import Path

import pandas as pd

from popdask.data.samples import headings
from popdask.data.samples.coordinates import in_degrees
from popdask.data.text.cells import Row
from popdask.data.text.decimals import with_decimal_points
from popdask.data.text.decoding import TextFile
from popdask.data.text.grid import Grid, read_grids
from popdask.data.text.words import NOT_AVAILABLE, NUMBER, has_decimals


def read_table(path: str | PathLike[str]) -> pd.DataFrame:
    """A CSV, TSV or xlsx table (its first sheet) as text, with '' for what is missing."""
    grid = read_grids(TextFile(path))[0]
    return tidy(as_written(grid), grid.separator, grid.path)


def as_written(grid: Grid, known: Collection[str] = ()) -> pd.DataFrame:
    """The grid under its header, indexed by line. `known` holds IDs, which no header holds."""
    known = {name.casefold() for name in known}
    if is_fam(grid):
        return _fam(grid)
    start = _first_row(grid.rows, known)
    first, rows = grid.rows[start], grid.rows[start + 1 :]
    if _is_header(first, rows, known):
        names = first.cells()
        if rows and all(row.extent == len(first) + 1 for row in rows) and grid.separator != ",":
            names = ["id", *names]  # R gives its row names no heading
        rows = [row for row in rows if row.cells() != names]
    else:
        rows = [first, *rows]
        names = _invent_names(rows, known)
    if not rows:
        raise grid.error(first, "the table has a header but no rows. Check the file.")
    cells = [_fit(grid, row, len(names)) for row in rows]
    lines = pd.Index([f"line {row.line}" for row in rows])
    table = pd.DataFrame(cells, index=lines, dtype=str)
    used = [j for j, name in enumerate(names) if name or (table[j] != "").any()]
    return table[used].set_axis(distinct_names([names[j] for j in used]), axis=1)


def is_fam(grid: Grid) -> bool:
    """PLINK's family, ID, two parents, sex and phenotype, with no header."""
    named = str(grid.path).lower().endswith((".fam", ".tfam"))
    return all(
        row.extent == 6 and (named or (row[2] == row[3] == "0" and row[4] in ("0", "1", "2", "-9")))
        for row in grid.rows
    )


def plink_samples(families: list[str], ids: list[str]) -> tuple[list[str], dict[str, list[str]]]:
    """IDs, and the family as the population where it puts individuals into groups."""
    grouping = 1 < len(set(families)) < len(families)
    if len(set(ids)) < len(ids):
        ids = [f"{family}_{name}" for family, name in zip(families, ids, strict=True)]
    return ids, {"population": families} if grouping else {}


def _fam(grid: Grid) -> pd.DataFrame:
    ids, columns = plink_samples(*([row[j] for row in grid.rows] for j in (0, 1)))
    return pd.DataFrame(
        {"id": ids, **columns}, [f"line {row.line}" for row in grid.rows], dtype=str
    )


def as_labels(grid: Grid, known: Collection[str]) -> pd.DataFrame | None:
    """A file with one label on each line and no header: populations if they repeat, else IDs."""
    ragged = grid.separator is None and 4 * sum(r.count == 1 for r in grid.rows) > len(grid.rows)
    if not (ragged or all(row.count == 1 for row in grid.rows)):
        return None
    labels = [" ".join(row.values()) for row in grid.rows]
    headed = headings.describes_samples(labels[0]) and labels[0] not in labels[1:]
    if headed or any(row[0] in known and not row[0].isdecimal() for row in grid.rows):
        return None
    name = "population" if len(set(labels)) < len(labels) else "id"
    return pd.DataFrame({name: labels}, [f"line {row.line}" for row in grid.rows], dtype=str)


def tidy(
    table: pd.DataFrame, separator: str | None, where: Path | str = "The table"
) -> pd.DataFrame:
    """With '' for NA, decimal points and decimal degrees. IDs stay as they were written."""
    table = table.copy()
    ids = headings.find(table.columns, headings.IDS)
    degrees = headings.find(table.columns, (*headings.LATITUDES, *headings.LONGITUDES))
    if list(map(headings.key, degrees)) == ["long"]:
        degrees = []  # With no latitude, it is more likely a length.
    for name in table.columns.difference(ids, sort=False):
        table[name] = ["" if cell in NOT_AVAILABLE else cell for cell in table[name].tolist()]
        if name in degrees:
            table[name] = in_degrees(table[name], where)
        table[name] = with_decimal_points(table[name].tolist(), separator)
    return table


def distinct_names(names: Sequence[str]) -> list[str]:
    """Name the columns that have no heading, and number those that repeat one."""
    taken: dict[str, str] = {}
    for position, name in enumerate(names, 1):
        name = headings.standard(name) or f"column_{position}"
        while name.casefold() in taken:
            name += f"_{position}"
        taken[name.casefold()] = name
    return list(taken.values())


def _first_row(rows: list[Row], known: Collection[str]) -> int:
    """The first row after any titles."""
    usual = Counter(row.count for row in rows[-200:] if row.count > 1).most_common(1)
    width = usual[0][0] if usual else 1
    ranks = []
    for row in rows[:30]:
        wide = row.count >= min(width, max(2, width - 1)) and not row[0].endswith(":")
        named = wide and any(map(headings.describes_samples, row.values()))
        fits = wide and row.count in (width, width - 1, rows[-1].extent, len(rows[-1]))
        ranks.append((named and fits, named, wide and row.count >= width, wide))
        if wide and row[0].casefold() in known:
            break
    return ranks.index(max(ranks))


def _is_header(first: Row, rows: list[Row], known: Collection[str]) -> bool:
    if headings.key(first[0]) in headings.IDS:
        return True
    if first[0].casefold() in known or all(map(NUMBER.fullmatch, first.values())):
        return False
    if any(map(headings.describes_samples, first.values())):
        return True
    if any(word.casefold() in known for word in first.words if not word.isdecimal()):
        return False
    recurs = any(
        cell and any(row[j] == cell for row in rows) for j, cell in enumerate(first.cells())
    )
    return not (recurs or any(map(has_decimals, first.words)) or first.count == 1)


def _invent_names(rows: list[Row], known: Collection[str]) -> list[str]:
    """For a population map (ID, population, ...) or a file of coordinates."""
    width = max(row.extent for row in rows)
    numeric = [all(NUMBER.fullmatch(row[j]) for row in rows) for j in range(width)]
    fractions = [j for j in range(width) if any(has_decimals(row[j]) for row in rows)]
    placed = width >= 2 and all(numeric[-2:]) and bool(fractions) and fractions[0] >= width - 2
    count = width - 2 * placed
    names = ["id", "population", *(f"column_{j + 1}" for j in range(2, count))][:count]
    ids = [
        len({row[j].casefold() for row in rows}.intersection(known)) for j in range(min(count, 2))
    ]
    if ids and ids[-1] > ids[0] and 2 * ids[-1] > len(rows):
        names[:2] = "population", "id"
    return names + ["x", "y"] * placed


def _fit(grid: Grid, row: Row, width: int) -> list[str]:
    cells = row.cells()
    if row.extent > width:
        raise grid.error(
            row,
            f"there are {row.extent} values for {width} columns. If a value holds the separator "
            "(a space or a comma), put it in quotation marks, or save the table with tabs.",
        )
    if grid.separator is None and 1 < len(cells) < width:
        raise grid.error(
            row,
            f"there are {len(cells)} values for {width} columns. Write NA for a missing value, "
            "or save the table as CSV.",
        )
    return (cells + [""] * width)[:width]
