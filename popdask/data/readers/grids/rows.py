"""Telling the rows of individuals from the titles and header rows above them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from popdask.data.readers.alleles import fits, main_kind
from popdask.data.samples import headings
from popdask.data.text.cells import Row
from popdask.data.text.grid import Grid
from popdask.data.text.words import Kind, kind_of, number

_MOST_HEADER_ROWS = 40
_ROWS_SAMPLED = 60
_TOTALS = ("total", "totals", "grandtotal", "sum", "mean", "average")


@dataclass(frozen=True)
class Parts:
    """A grid cut in two: the rows above the individuals, and theirs."""

    grid: Grid
    above: list[Row]
    body: list[Row]
    kind: Kind

    @cached_property
    def used(self) -> np.ndarray:
        """(column,) bool: which columns hold anything in the rows of individuals."""
        used = np.zeros(max(map(len, self.body)), bool)
        for row in self.body:
            used[: len(row)] |= row.filled()
        return used[: max(row.extent for row in self.body)]

    def check_widths(self, width: int | None = None) -> None:
        """Refuse the first row with cells too few, or more than the others."""
        usual = Counter(row.extent for row in self.body).most_common(1)[0][0]
        width = len(self.used) if width is None else width
        short = [row for row in self.body if len(row) < width]
        if not short:
            return
        long = [row for row in self.body if row.extent > usual]
        if long and 2 * len(short) > len(self.body):
            row = long[0]
            found, remedy = row.extent, "Remove the extra ones; an ID may hold no separator."
        else:
            row, usual = short[0], width
            found, remedy = len(row), "Restore the lost ones, writing -9 for a missing allele."
        raise self.grid.error(row, f"there are {found} values, but {usual} are expected. {remedy}")

    def share_fitting(self, column: int) -> float:
        """The share of a column's values that could be alleles; 1 if it has none."""
        step = max(1, len(self.body) // 500)
        cells = Counter(row[column] for row in self.body[::step])
        typed = {word: count for word, count in cells.items() if kind_of(word) is not Kind.GAP}
        fitting = sum(count for word, count in typed.items() if fits(word, self.kind))
        return fitting / sum(typed.values()) if typed else 1.0

    def is_mostly_alleles(self) -> bool:
        sample = self.body[:: max(1, len(self.body) // _ROWS_SAMPLED)]
        return bool(np.mean([_share_fitting(row, self.kind) for row in sample]) >= 0.5)

    def column(self, column: int) -> list[str]:
        return [row[column] for row in self.body]


def split(grid: Grid, header_rows: int | None = None) -> Parts:
    """Find the first individual. Rows after it stay in the body, to be refused if they are odd."""
    rows = grid.rows
    later = rows[min(len(rows) // 2, _MOST_HEADER_ROWS) :]
    sample = later[:: max(1, len(later) // _ROWS_SAMPLED)]
    kind = main_kind(Counter(word for row in sample for word in _late_cells(row)))
    start = header_rows if header_rows is not None else _first_individual(rows, sample, kind)
    body = without_footer(rows[start:])
    if not any(row.count > 1 and _share_fitting(row, kind) for row in body):
        raise grid.error(
            None, "no rows of genotypes were found. Check that this is the file of genotypes."
        )
    if start and (header := rows[start - 1].cells()) and is_wordy(rows[start - 1], kind):
        body = [row for row in body if row[0] != header[0] or row.cells() != header]
    return Parts(grid, rows[:start], body, kind)


def without_footer(rows: list[Row]) -> list[Row]:
    """Without a spreadsheet's totals, or a sentence, under the last individual."""
    end = len(rows)
    while end > 2 and rows[0].count > 2:
        first = rows[end - 1].values()[0]
        is_sentence = rows[end - 1].count == 1 and first.count(" ") > 1
        if not is_sentence and headings.fold(first) not in _TOTALS:
            break
        end -= 1
    return rows[:end]


def is_wordy(row: Row, kind: Kind, usual: float = 1.0) -> bool:
    """Whether a row has words where individuals have alleles. They fit to the share `usual`."""
    return _share_fitting(row, kind) < usual / 2


def counts_up(cells: Sequence[str]) -> bool:
    """Whether cells run 1, 2, 3, ... or 0, 1, 2, ..."""
    values = np.array([number(cell) for cell in cells])
    return len(values) >= 2 and values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def _late_cells(row: Row) -> list[str]:
    """Some filled cells from the later two thirds of a row, which are mostly genotypes."""
    filled = np.flatnonzero(row.filled())
    late = filled[-(-len(filled) // 3) if len(filled) > 1 else 0 :]
    return row.cells(late[:: max(1, len(late) // 200)])


def _share_fitting(row: Row, kind: Kind) -> float:
    cells = _late_cells(row)
    return sum(fits(word, kind) for word in cells) / len(cells)


def _first_individual(rows: list[Row], sample: list[Row], kind: Kind) -> int:
    usual = float(np.median([_share_fitting(row, kind) for row in sample]))
    counts = Counter(row.count for row in sample)
    count = counts.most_common(1)[0][0]
    # Where blanks stand for missing alleles, the number of filled cells says little.
    even = 10 * counts[count] >= 9 * len(sample) and not any(
        row.count < count <= len(row) for row in sample
    )
    length = min(
        Counter(len(row) for row in sample).most_common(1)[0][0], max(r.extent for r in sample)
    )
    named = 2 * sum(kind_of(row[0]) is Kind.TEXT for row in sample) >= len(sample)
    started = 2 * sum(bool(row[0]) for row in sample) >= len(sample)
    after_names = False
    for position, row in enumerate(rows[:_MOST_HEADER_ROWS]):
        labelled = kind_of(row[0]) is Kind.TEXT
        if _names_columns(row, rows[position + 1 :], kind, after_names):
            after_names = True
        elif (after_names and _has_words_and_alleles(row, rows[position - 1], count, kind)) or (
            after_names and named and labelled and (row.count < 4 or not is_wordy(row, kind, usual))
        ):
            return position
        elif is_wordy(row, kind, usual) or row.count == 1 < count:
            after_names = after_names or (row.count > 1 and 3 * row.count >= count)
        elif labelled and named:
            # A short first individual must be refused, not passed over as a title.
            if 2 * row.count >= count or sum(kind_of(w) is Kind.TEXT for w in row.words) < 2:
                return position
        else:
            starts_oddly = (started and not row[0]) or (named and not _same_shape(row, count, even))
            fewer = even and row.count < count and not (after_names and row.count < row.extent)
            numbers_loci = position == 0 and row.count > 3 and counts_up(row.values())
            if not (starts_oddly or fewer or numbers_loci or len(row) < length):
                return position
    return min(len(rows), _MOST_HEADER_ROWS)


def _has_words_and_alleles(row: Row, header: Row, count: int, kind: Kind) -> bool:
    """Under a full header, a row with some alleles is an individual, however long its remarks."""
    full = bool(row[0]) and header.extent >= max(count, row.extent)
    return full and Kind.TEXT in map(kind_of, row.words) and _share_fitting(row, kind) > 0


def _same_shape(row: Row, count: int, even: bool) -> bool:
    return bool(row[0]) and (row.count == count or (not even and row.extent >= count))


def _names_columns(row: Row, below: list[Row], kind: Kind, after_names: bool) -> bool:
    """A header such as `ID, Pop, 1, 2, 3`, whose locus names could pass for alleles."""
    if kind_of(row[0]) is not Kind.TEXT or not below or row[0] == below[0][0]:
        return False
    if headings.key(row[0]) in (*headings.IDS, *headings.POPULATIONS) and row.count > 1:
        return True
    cells = _late_cells(row)
    if (
        after_names
        or len(below) < 10
        or len(set(cells)) < max(5, len(cells) / 2)
        or is_wordy(row, kind)
    ):
        return False
    seen = {word for other in below[1:_ROWS_SAMPLED] for word in _late_cells(other)}
    own, next_row = (np.mean([w in seen for w in late]) for late in (cells, _late_cells(below[0])))
    return bool(
        own <= 0.2
        and next_row == 1
        and (len(seen) <= 12 or (kind is Kind.WHOLE and max(map(len, seen)) <= 3))
    )
