"""Numbers as spreadsheets write them in different countries."""

import re

from popdask.data.samples import headings

_COMMA = re.compile(r"[+-]?(\d+|\d{1,3}([. \u202f']\d{3})+),\d+([eE][+-]?\d+)?")
_POINT = re.compile(r"[+-]?(\d*|\d{1,3}([, \u202f']\d{3})+)\.\d+([eE][+-]?\d+)?")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([,. \u202f'])\d{3}(\1\d{3})*")


def with_decimal_points(
    columns: dict[str, list[str]], separator: str | None
) -> dict[str, list[str]]:
    """Rewrite decimal commas and grouped thousands as plain numbers.

    `1,234` and `1.234` are read as the rest of the column, else of the table, writes decimals.
    Where nothing tells, `1,234` is left as text, to be refused if it is ever used as a number.
    """
    marks = {name: _marks(set(column)) for name, column in columns.items()}
    overall = set().union(*marks.values())
    degrees = headings.find(columns, (*headings.LATITUDES, *headings.LONGITUDES))
    rewritten = {}
    for name, column in columns.items():
        cells = set(column)
        found = marks[name] or overall or ({","} if separator == ";" else set())
        grouped = {cell for cell in cells if _GROUPED.fullmatch(cell)}
        if not marks[name] and any(cell.count(".") == 1 for cell in grouped):
            # 45.123 was pasted in, unless it stands for 45123 among other hundreds.
            hundreds = any(re.fullmatch(r"[0-9]{3}", cell) for cell in cells)
            if not (hundreds or overall):
                found = {"."}
        plain = {cell: _plain(cell, *found) for cell in cells} if len(found) == 1 else {}
        if name in degrees:  # no degree reaches a thousand, so either mark is a decimal one
            plain |= {cell: cell.replace(",", ".") for cell in grouped}
        rewritten[name] = [plain.get(cell, cell) for cell in column]
    return rewritten


def _marks(cells: set[str]) -> set[str]:
    """The decimal marks in cells that can be read in only one way."""
    clear = [cell for cell in cells if not _GROUPED.fullmatch(cell)]
    return {
        mark for mark, form in ((",", _COMMA), (".", _POINT)) if any(map(form.fullmatch, clear))
    }


def _plain(cell: str, mark: str) -> str:
    decimal = (_COMMA if mark == "," else _POINT).fullmatch(cell)
    if decimal or _GROUPED.fullmatch(cell):
        return re.sub(rf"[^\deE+\-{mark}]", "", cell).replace(",", ".")
    return cell
