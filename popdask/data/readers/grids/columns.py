"""Genotypes from rows whose layout is known. STRUCTURE files and plain tables both end here."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from popdask.data.encoding import numbered, sample_table
from popdask.data.genotypes import Genotypes
from popdask.data.limits import check_size
from popdask.data.readers.alleles import decode
from popdask.data.readers.grids import layout
from popdask.data.readers.grids.rows import Parts
from popdask.data.samples.tables import tidy
from popdask.data.text.cells import Cells
from popdask.data.text.words import Kind, number
from popdask.errors import SettingError, some, suggest
from popdask.settings.reading import ReadOptions


@dataclass(frozen=True, kw_only=True)
class Layout:
    """Where a grid keeps its IDs, other columns and alleles."""

    labels: list[str] | None
    """One for each row of the body."""
    others: dict[str, int]
    """The columns that describe individuals, by name."""
    alleles: np.ndarray
    """The columns of genotypes."""
    names: Sequence[str] | None
    rows_each: int = 1
    columns_each: int = 1
    titles: Sequence[str] = ()
    """The heading of every column, if the file has them."""

    @property
    def num_loci(self) -> int:
        return len(self.alleles) // self.columns_each

    def describe(self) -> str:
        rows = "one row" if self.rows_each == 1 else f"{self.rows_each} rows"
        columns = "one column" if self.columns_each == 1 else f"{self.columns_each} columns"
        others = ["ID"] * (self.labels is not None) + list(self.others)
        return (
            f"other columns: {some(others, 12) or 'none'}; {rows} for each individual; "
            f"{columns} for each locus"
        )


def column_named(name: str, titles: Sequence[str], option: str) -> int:
    """The place of the column that an option names, by its heading or by its number from 1."""
    for same in (str, str.casefold):
        if same(name) in (folded := list(map(same, titles))):
            return folded.index(same(name))
    if name.isdecimal() and 0 < int(name) <= len(titles):
        return int(name) - 1
    # A locus may be named without the mark of its first copy, as Ms1 for Ms1_a.
    marked = re.compile(re.escape(name) + r"[\W_]\w")
    if (place := next((j for j, t in enumerate(titles) if marked.fullmatch(t)), None)) is None:
        hint = suggest(name, filter(None, titles)) if any(titles) else "Give the column's number."
        raise SettingError(f"{option} {name}: there is no such column. {hint}")
    return place


def roles(
    titles: Sequence[str], others: dict[int, str], genotypes: np.ndarray, what: str
) -> list[dict[str, str]]:
    """What each column was taken for, in the order of the file."""

    def name(column: int) -> str:
        title = titles[column] if column < len(titles) else ""
        return f"{column + 1} ({title})" if title else str(column + 1)

    first, last = genotypes[[0, -1]].tolist()
    found = {j: {"columns": name(j), "role": role} for j, role in others.items()}
    found[first] = {"columns": f"{name(first)} to {name(last)}", "role": what}
    return [found[column] for column in sorted(found)]


def copies_stated(options: ReadOptions) -> int | None:
    """How many values the file has for an individual and locus, if the options tell."""
    if options.allele_counts:
        return 1
    return None if options.dominant or options.unknown_dosage else options.ploidy


def read_columns(
    parts: Parts,
    found: Layout,
    options: ReadOptions,
    source: dict[str, Any],
    zero_missing: bool | None = None,
    alleles: Collection[str] = (),
) -> Genotypes:
    """Read the body. See `find_missing` for the last two arguments."""
    grid, each = parts.grid, found.rows_each
    layout.check_runs(grid, parts.body, found.labels, each)
    individuals, loci = len(parts.body) // each, found.num_loci
    check_size(grid.path, individuals, loci, each * found.columns_each)
    if found.labels and each * found.columns_each == 1 and parts.kind is not Kind.GENOTYPE:
        _refuse_scattered_rows(parts, found.labels)
    names = numbered(loci, found.names).tolist()
    samples = _samples(parts, found)
    source = source | {"layout": found.describe(), "has_ids": found.labels is not None}
    rest = np.setdiff1d(np.flatnonzero(parts.used), found.alleles).tolist()
    others = dict.fromkeys(rest, "not used") | {j: name for name, j in found.others.items()}
    if found.labels:
        others |= dict.fromkeys([j for j in rest if j not in found.others.values()][:1], "ID")
    source |= {"roles": roles(found.titles, others, found.alleles, "loci")}
    cells = Cells.gather(grid.path, parts.body, found.alleles)
    if parts.kind is not Kind.GENOTYPE:
        _refuse_shifted_rows(parts, cells)
    return decode(cells, parts.kind, each, samples, names, options, source, zero_missing, alleles)


def _samples(parts: Parts, found: Layout) -> pd.DataFrame:
    step = found.rows_each
    lines = [f"line {row.line}" for row in parts.body[::step]]
    others = pd.DataFrame(
        {name: parts.column(j)[::step] for name, j in found.others.items()}, lines
    )
    tidied = tidy(others, parts.grid.separator, parts.grid.path)
    if "population" in others and parts.grid.separator is None:
        tidied["population"] = others["population"]  # STRUCTURE has no NA, so it is a name
    ids = found.labels[::step] if found.labels else None
    return sample_table(len(parts.body) // step, ids, tidied)


def _refuse_scattered_rows(parts: Parts, labels: list[str]) -> None:
    half = len(labels) // 2
    if half > 1 and len(set(labels)) == half and all(labels.count(x) == 2 for x in labels[:20]):
        again = labels.index(labels[0], 1)
        raise parts.grid.error(
            parts.body[again],
            f"{labels[0]} is here again, and every ID appears twice. Sort the rows by ID, so that "
            "the two rows of each individual stand together.",
        )


def _refuse_shifted_rows(parts: Parts, cells: Cells) -> None:
    """In a spreadsheet, a deleted or an extra cell shows only as blanks at the ends of rows."""
    if "" not in cells.words or cells.codes.shape[1] < 2:
        return
    blank = cells.codes == cells.words.index("")
    if blank[:, :-1].any() or blank[:, -1].all():
        return
    if any(word and not number(word) >= 0 for word in cells.words):
        most = 2 * blank[:, -1].sum() > len(blank)
        raise parts.grid.error(
            parts.body[int((blank[:, -1] != most).argmax())],
            "this row has one value more than the others. Remove it."
            if most
            else "this row is one value short. Restore it, writing the missing code if need be.",
        )
