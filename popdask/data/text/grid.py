"""Rows of cells, from delimited text or from the sheets of a workbook."""

import csv
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pandas as pd

from popdask.data.limits import MAX_WORKBOOK_BYTES, check_rows
from popdask.data.text.cells import Row
from popdask.data.text.decoding import TextFile
from popdask.errors import InputError, PopdaskError

_QUOTED = re.compile(r'"[^"]*"')
_SPACED_WORD = re.compile(r'"([^"]*)"(?!\S)|(\S+)')
_NUMBERS_IN_A_ROW = re.compile(r"(?<![^\s,;])-?\d+( +-?\d+){3}(?![^\s,;])")
_MAX_LINES_IN_A_CELL = 20


@dataclass(frozen=True)
class Grid:
    """The rows of a table that are not blank."""

    path: Path | str
    rows: list[Row]
    separator: str | None = None
    """None for white space; '' where the cells came ready cut."""
    sheet: str | None = None
    comments: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def error(self, row: Row | None, message: str) -> InputError:
        return InputError.at(self.path, row.line if row else None, message)


def read_grids(file: TextFile) -> list[Grid]:
    """One grid for a text file; one for each visible sheet of a workbook that is not empty."""
    if file.start.startswith(b"\xd0\xcf\x11\xe0"):
        raise file.error(None, "this is an old or locked Excel file. Save it as .xlsx or CSV.")
    grids = _sheets(file) if file.start.startswith(b"PK\x03\x04") else [_delimited(file)]
    if not any(grid.rows for grid in grids):
        raise file.error(None, "the file holds no data. Check the path, or save the file again.")
    return [grid for grid in grids if grid.rows]


def frame_grid(frame: pd.DataFrame, name: str) -> Grid:
    """A data frame as a grid. Its index is a column unless it only counts the rows."""
    counting = frame.index.name is None and pd.api.types.is_integer_dtype(frame.index)
    frame = (
        frame
        if counting
        else frame.reset_index(names=frame.index.name or "id", allow_duplicates=True)
    )
    records = chain([frame.columns], frame.itertuples(index=False))
    rows = (Row.of(line, map(_cell_text, cells)) for line, cells in enumerate(records, 1))
    return Grid(name, _collect(name, rows), "")


def first_rows(file: TextFile) -> Grid:
    """The top of a text file, by which to judge one that is too long to read on trust."""
    return _delimited(file, min(2000, len(file.head) - 1))


def _delimited(file: TextFile, most: int | None = None) -> Grid:
    # A hash starts a comment, unless most lines start with one: then it is a part of the IDs.
    plain = [line for line in file.head if not _is_comment(line)]
    commented = len(plain) > 1 or len(file.head) < 3
    sample = plain if commented else file.head
    declared = re.fullmatch(r'"?sep=(.)"?[,;\t]*', file.head[0])
    separator = declared[1] if declared else _find_separator(sample)
    width = len(sample[-1].split(separator)) if sample else 0
    comments: list[str] = []

    def rows() -> Iterator[Row]:
        lines = file.lines()
        if declared:
            next(lines)
        for number, line in lines:
            if commented and _is_comment(line) and not _fills_row(line, separator, width):
                comments.append(line[:200])
            elif '"' not in line:
                yield Row.split(number, line, separator)
            elif separator is None:
                yield Row.of(number, (a or b for a, b in _SPACED_WORD.findall(line)))
            else:
                yield Row.of(number, _quoted_cells(file, number, line, lines, separator))

    kept = _collect(file.path, islice(rows(), most))
    return Grid(file.path, kept, separator, comments=comments, notes=file.notes())


def _is_comment(line: str) -> bool:
    return line.lstrip('" ').startswith("#")


def _fills_row(line: str, separator: str | None, width: int) -> bool:
    """Whether a line that starts with a hash is a header or an individual after all."""
    if line.lstrip('"# ').lower().startswith("catalog"):  # the header of Stacks' haplotypes
        return True
    cells = [cell for cell in line.split(separator) if cell.strip()]
    return not line.lstrip('"').startswith(("# ", "##")) and len(cells) > max(1, width // 2)


def _find_separator(lines: list[str]) -> str | None:
    step = max(1, len(lines) // 2000)
    lines = [_QUOTED.sub("q", line) for line in lines[::step]]
    best, best_shape = None, (0, 0)
    for separator in "\t;,|":
        counts = [line.count(separator) for line in lines if separator in line]
        if 2 * len(counts) > len(lines) or (len(counts) > 1 and _ends_with(lines, separator)):
            count, agreeing = Counter(counts).most_common(1)[0]
            # A later separator must be better in both ways, since commas are also decimal marks.
            if best is None or (agreeing > best_shape[0] and count > best_shape[1]):
                best, best_shape = separator, (agreeing, count)
    if best is None or 2 * sum(bool(_NUMBERS_IN_A_ROW.search(x[:500])) for x in lines) > len(lines):
        return None
    if best == "|" and any(re.search(r"\d\|\d+\s+\d+\|\d", line[:500]) for line in lines):
        return None
    return None if best == "\t" and _tabs_only_pad(lines) else best


def _ends_with(lines: list[str], separator: str) -> bool:
    """For a short table under many lines of notes."""
    return lines[-1].count(separator) == lines[-2].count(separator) > 0 and len(lines) < 10


def _tabs_only_pad(lines: list[str]) -> bool:
    """Whether rows typed by hand line up when any white space separates, but not when tabs do."""
    body = lines[min(3, len(lines) // 2) :]
    if len({line.rstrip().count("\t") for line in body}) == 1:
        return False
    return len({len(line.split()) for line in body}) == 1


def _quoted_cells(
    file: TextFile, number: int, line: str, rest: Iterator[tuple[int, str]], separator: str
) -> list[str]:
    def pieces() -> Iterator[str]:
        yield line + "\n"
        for _, (_, more) in zip(range(_MAX_LINES_IN_A_CELL), rest, strict=False):
            yield more + "\n"
        raise csv.Error

    try:
        return next(csv.reader(pieces(), delimiter=separator, skipinitialspace=True))
    except csv.Error:
        raise file.error(number, 'a quotation mark (") is never closed. Remove it.') from None


def _collect(path: Path | str, rows: Iterable[Row]) -> list[Row]:
    kept, cells = [], 0
    for row in rows:
        if row.count:
            kept.append(row)
            cells += len(row)
        check_rows(path, len(kept), cells)
    return kept


def _sheets(file: TextFile) -> list[Grid]:
    from openpyxl import load_workbook

    try:
        with file.path.open("rb") as stream, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and extensions, which are not read
            if sum(p.file_size for p in zipfile.ZipFile(stream).infolist()) > MAX_WORKBOOK_BYTES:
                raise file.error(None, "the workbook unpacks to over 1 GB. Save the sheet as CSV.")
            book = load_workbook(stream, read_only=True, data_only=True)
            return [_sheet(file.path, s) for s in book.worksheets if s.sheet_state == "visible"]
    except PopdaskError:
        raise
    except Exception:  # openpyxl lets through whatever its zip and XML parsers raise
        raise file.error(
            None, "this is not a sound .xlsx workbook. Unzip it, or save it again as .xlsx or CSV."
        ) from None


def _sheet(path: Path, sheet: Any) -> Grid:
    sheet.reset_dimensions()  # some programs declare a wrong size
    records = [
        (line, [_cell_text(cell.value, cell.number_format) for cell in cells])
        for line, cells in enumerate(sheet.iter_rows(), 1)
        if any(cell.value is not None for cell in cells)
    ]
    width = max((len(cells) for _, cells in records), default=0)
    rows = (Row.of(line, cells + [""] * (width - len(cells))) for line, cells in records)
    where = f"{path} (sheet {sheet.title})"
    return Grid(where, _collect(where, rows), "", sheet.title)


def _cell_text(value: Any, number_format: str | None = None) -> str:
    if value is None or pd.isna(value) is True:
        return ""
    if isinstance(value, datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, int) and number_format and set(number_format) == {"0"}:
        return f"{value:0{len(number_format)}d}"  # shown as 007, though stored as 7
    return str(value)
