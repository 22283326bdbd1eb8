"""Joining a sample table to the individuals: by ID, by site, or on request by order."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from popdask.data.genotypes import Genotypes
from popdask.data.samples import find_column, headings, holds_numbers
from popdask.data.samples.tables import as_labels, as_written, is_fam, tidy
from popdask.data.text.decimals import may_be_thousands
from popdask.data.text.decoding import TextFile
from popdask.data.text.grid import Grid, frame_grid, read_grids
from popdask.errors import PopdaskError, some
from popdask.settings.reading import ReadOptions, listed_tables

Table: TypeAlias = str | PathLike[str] | pd.DataFrame


@dataclass(frozen=True)
class _Link:
    """A column of the table, and what it is matched with: IDs (`own` is None) or a column."""

    column: str
    own: str | None
    wanted: list[str]
    found: list[list[int]]
    """For each individual, the table's rows that match."""

    @property
    def matched(self) -> int:
        return sum(map(bool, self.found))


def join_all(
    genotypes: Genotypes,
    tables: Any,
    options: ReadOptions,
    excused: Callable[[Genotypes], np.ndarray | None] = lambda _: None,
) -> Genotypes:
    """Join one table, or several in turn. `id_column` and `join_by_order` are for the first."""
    for place, table in enumerate(listed_tables(tables)):
        by_order = options.join_by_order and not place
        genotypes = join(
            genotypes,
            table,
            id_column=None if place else options.id_column,
            by_order=by_order,
            excused=None if by_order else excused(genotypes),
            encoding=options.encoding,
        )
    return genotypes


def join(
    genotypes: Genotypes,
    table: Table,
    *,
    id_column: str | None = None,
    by_order: bool = False,
    excused: np.ndarray | None = None,
    encoding: str | None = None,
) -> Genotypes:
    """With the table's columns added. `excused` marks individuals who need no row."""
    if isinstance(table, pd.DataFrame):
        grids = [frame_grid(table, "The sample table")]
    else:
        grids = read_grids(TextFile(table, encoding))
        own_sheet = (str(Path(table).expanduser()), genotypes.source.get("sheet"))
        grids.sort(key=lambda grid: (genotypes.source.get("file"), grid.sheet) == own_sheet)
    needed = np.ones(genotypes.num_individuals, bool) if excused is None else ~excused
    errors = []
    for grid in grids:
        try:
            return _join(genotypes, grid, id_column, by_order, needed)
        except PopdaskError as error:
            errors.append(error)
    raise errors[0]


def _join(
    genotypes: Genotypes, grid: Grid, id_column: str | None, by_order: bool, needed: np.ndarray
) -> Genotypes:
    own = genotypes.samples
    known = {*own.index, *own.get("label", ())}
    labels = as_labels(grid, known)
    table = as_written(grid, known) if labels is None else labels
    notes = list(grid.notes)
    # These two kinds of file are only ever written in the order of the individuals.
    in_order = not genotypes.source.get("has_ids", True) and (labels is not None or is_fam(grid))
    if by_order or in_order:
        if len(table) != len(own):
            raise grid.error(
                None,
                f"joining by order needs one row an individual, but there are {len(table):,} rows "
                f"for {len(own):,} individuals. Check that the two files belong together.",
            )
        rows, how = np.arange(len(own)), "by row order"
        genotypes = _take_ids(genotypes, table)
        if ids := headings.find(table.columns, headings.IDS):
            _refuse_other_order(genotypes.ids.tolist(), table[ids[0]].tolist(), grid)
    else:
        link = _best_link(genotypes, table, grid, id_column)
        rows = _rows(link, table, grid, needed)
        how = f"by {link.column}" + (f", matched with {link.own}" if link.own else "")
        keys = table[link.column].tolist()
        if spare := _unused(keys, link):
            notes.append(f"Rows of {grid.path} that match no individual: {some(spare)}.")
        if link.own in (None, "label") or link.own == link.column:
            table = table.drop(columns=link.column)
    added = tidy(table, grid.separator, grid.path).iloc[rows].set_axis(genotypes.samples.index)
    added.loc[rows < 0] = ""
    added = added.drop(columns=[name for name in added if name.casefold() == "id"])
    merged, replaced = _merge(genotypes.samples, added)
    notes += [
        f"The table's {old} is used; the earlier one is kept as {new}." for old, new in replaced
    ]
    record: dict[str, Any] = {"file": str(grid.path), "joined": how, "columns": list(added)}
    warnings = [
        f"In {grid.path}, {cell} under {name} is read with a decimal point. If the point marks "
        "thousands, remove it."
        for name in added
        if (cell := may_be_thousands(added[name].tolist(), grid.separator))
    ]
    joined = replace(genotypes, samples=merged)
    return joined.noting(tables=[record], notes=notes, warnings=warnings)


def _refuse_other_order(ours: list[str], theirs: list[str], grid: Grid) -> None:
    if ours != theirs and sorted(ours) == sorted(theirs):
        raise grid.error(
            None, "the table has the individuals' IDs, in another order. Leave --join-by-order out."
        )


def _take_ids(genotypes: Genotypes, table: pd.DataFrame) -> Genotypes:
    """A file without IDs takes those of a table that is joined by order."""
    named = headings.find(table.columns, headings.IDS)
    if genotypes.source.get("has_ids", True) or not named:
        return genotypes
    ids = pd.Index(table[named[0]].tolist(), name="id")
    if not ids.is_unique or "" in ids:
        return genotypes
    source = genotypes.source | {"has_ids": True}
    return replace(genotypes, samples=genotypes.samples.set_axis(ids), source=source)


def _best_link(
    genotypes: Genotypes, table: pd.DataFrame, grid: Grid, id_column: str | None
) -> _Link:
    own = genotypes.samples
    columns = [find_column(table, id_column)] if id_column else list(table.columns)
    has_ids = genotypes.source.get("has_ids", True)
    by_id = [_link(table, column, None, own.index) for column in columns] if has_ids else []
    if "label" in own:
        by_id += [_link(table, column, "label", own["label"]) for column in columns]
    # Numbers match by chance, so a column of them counts only if it is named or placed as a key.
    id_names = headings.find(columns, headings.IDS)
    sites = headings.find(columns, headings.SITES)
    keys = id_names or [c for c in columns if headings.describes_samples(c) and "id" in c.lower()]
    keys = columns if id_column else keys or [c for c in columns[:1] if c not in sites]
    by_id = [x for x in by_id if x.column in keys or not _all_digits(x.wanted)]
    by_site = [
        _link(table, column, name, own[name])
        for name in own.columns
        for column in columns
        if name != "label" and _may_be_sites(table, column, own, name, sites, bool(id_column))
    ]
    person, site = _most_matches(by_id, grid), _most_matches(by_site, grid)
    # Where a few IDs are also names of sites, the same column matches more as sites.
    if person and not (site and site.column == person.column and site.matched > person.matched):
        return person
    if site:
        return site
    theirs = some(table[(id_names or columns)[0]], 3)
    ours = f"the genotypes have {some(own.index, 3)}" if has_ids else "the genotypes have no IDs"
    raise grid.error(
        None,
        f"no column matches the individuals' IDs or sites: the table has {theirs}, and {ours}. "
        "Make the IDs agree or, if the rows are in the order of the individuals, add "
        "--join-by-order.",
    )


def _most_matches(links: list[_Link], grid: Grid) -> _Link | None:
    best = max(links, key=lambda link: link.matched, default=None)
    if best is None or not best.matched:
        return None
    rivals = [
        x.column
        for x in links
        if x.own == best.own and x.matched == best.matched and x.found != best.found
    ]
    if rivals:
        raise grid.error(
            None, f"{best.column} or {some(rivals)} could be the key. Give --id-column."
        )
    return best


def _may_be_sites(
    table: pd.DataFrame, column: str, own: pd.DataFrame, name: str, sites: list[str], asked: bool
) -> bool:
    is_site = bool(headings.find([name], headings.SITES))
    alike = asked or name.casefold() == column.casefold() or (is_site and column in sites)
    if not (alike or (is_site and not holds_numbers(own, name))):
        return False
    # A table with one row a site names each site once.
    return not table[column][table[column] != ""].duplicated().any() or (
        alike and is_site and not table.drop_duplicates()[column].duplicated().any()
    )


def _all_digits(names: Iterable[str]) -> bool:
    return all(name.isdecimal() for name in names)


def _link(table: pd.DataFrame, column: str, own: str | None, names: Iterable[str]) -> _Link:
    """Match exactly or, where that leaves no doubt, apart from letter case and _ for a space."""
    wanted = list(names)
    exact: dict[str, list[int]] = {}
    loose: dict[str, list[int]] = {}
    ours = set(wanted)
    for row, cell in enumerate(table[column].tolist()):
        if cell in ours:
            exact.setdefault(cell, []).append(row)
        else:
            loose.setdefault(_loose(cell), []).append(row)
    exact.pop("", None)
    loose.pop("", None)
    spellings = Counter(_loose(name) for name in ours - exact.keys())
    found = [
        exact.get(name) or (loose.get(_loose(name), []) if spellings[_loose(name)] == 1 else [])
        for name in wanted
    ]
    return _Link(column, own, wanted, found)


def _loose(name: str) -> str:
    return "_".join(name.casefold().split())


def _rows(link: _Link, table: pd.DataFrame, grid: Grid, needed: np.ndarray) -> np.ndarray:
    """Each individual's row of the table, or -1."""
    # By name, so that a site's rows are compared once and not for each of its individuals.
    pairs = dict(compress(zip(link.wanted, link.found, strict=True), needed)).items()
    what = link.own or "ID"
    repeated = {
        name: f"{name} ({some(table.index[rows], 3)})"
        for name, rows in pairs
        if len(rows) > 1 and len(table.iloc[rows].drop_duplicates()) > 1
    }
    if repeated:
        raise grid.error(
            None,
            f"{link.column} repeats, with different values: {some(repeated.values())}. Keep one "
            f"row for each {what}.",
        )
    if absent := [name for name, rows in pairs if not rows]:
        spare = _unused(table[link.column].tolist(), link)
        hint = f" Rows that match nothing: {some(spare)}." if spare else ""
        raise grid.error(
            None,
            f"there is no row for {what} {some(absent, 20)}.{hint} Add the rows, mend their "
            "spelling, or leave those individuals out with --drop.",
        )
    return np.array([rows[0] if rows else -1 for rows in link.found])


def _unused(keys: Sequence[str], link: _Link) -> list[str]:
    used = {
        row for rows in dict(zip(link.wanted, link.found, strict=True)).values() for row in rows
    }
    return [key for row, key in enumerate(keys) if key and row not in used]


def _merge(own: pd.DataFrame, added: pd.DataFrame) -> tuple[pd.DataFrame, list[tuple[str, str]]]:
    """The table's columns win their names; one that they displace is kept as file_NAME."""
    theirs = {name.casefold(): name for name in added}
    if "population" not in theirs and (like := headings.find(added.columns, headings.POPULATIONS)):
        theirs["population"] = like[0]
    replaced = []
    for name in list(own.columns):
        if rival := theirs.get(name.casefold()):
            if own[name].tolist() == added[rival].tolist():
                own = own.drop(columns=name)
                continue
            new = f"file_{name}"
            while new in own or new in added:
                new += "_"
            own = own.rename(columns={name: new})
            replaced.append((rival, new))
    merged = pd.concat([own, added], axis=1)
    return merged.rename(columns={theirs.get("population"): "population"}), replaced
