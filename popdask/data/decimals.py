"""Numbers as spreadsheets write them in different countries."""

import re

_COMMA = re.compile(r"[+-]?(\d+|\d{1,3}([. \u202f']\d{3})+),\d+([eE][+-]?\d+)?")
_POINT = re.compile(r"[+-]?(\d*|\d{1,3}([, \u202f']\d{3})+)\.\d+([eE][+-]?\d+)?")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([,. \u202f'])\d{3}(\1\d{3})*")


def with_decimal_points(columns: list[list[str]], separator: str | None) -> list[list[str]]:
    """Rewrite decimal commas and grouped thousands as plain numbers.

    `1,234` is read as the rest of its column, else the rest of the table, writes its decimals.
    Where nothing tells, it is left as text, to be refused if it is ever used as a number.
    """
    marks = [_marks(set(column)) for column in columns]
    overall = set().union(*marks) or ({","} if separator == ";" else set())
    rewritten = []
    for column, own in zip(columns, marks, strict=True):
        mark = "".join(own or overall)
        plain = {cell: _plain(cell, mark) for cell in set(column)} if len(mark) == 1 else {}
        rewritten.append([plain.get(cell, cell) for cell in column])
    return rewritten


def _marks(cells: set[str]) -> set[str]:
    """The decimal marks in cells that can be read in only one way."""
    clear = [cell for cell in cells if not _GROUPED.fullmatch(cell)]
    return {
        mark for mark, form in ((",", _COMMA), (".", _POINT)) if any(map(form.fullmatch, clear))
    }


def _plain(cell: str, mark: str) -> str:
    decimal = (_COMMA if mark == "," else _POINT).fullmatch(cell)
    # 45.123 beside decimal commas may be a pasted coordinate, so it is never made 45123.
    if decimal or (_GROUPED.fullmatch(cell) and cell.count(".") != 1):
        return re.sub(rf"[^\deE+\-{mark}]", "", cell).replace(",", ".")
    return cell
