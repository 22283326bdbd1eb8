"""Numbers as spreadsheets write them in different countries."""

import re
from collections.abc import Collection

_COMMA = re.compile(r"[+-]?(\d+|\d{1,3}([. \u202f']\d{3})+),\d+([eE][+-]?\d+)?")
_POINT = re.compile(r"[+-]?(\d*|\d{1,3}([, \u202f']\d{3})+)\.\d+([eE][+-]?\d+)?")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([,. \u202f'])\d{3}(\1\d{3})*")
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}[,.]\d{3}")


def with_decimal_points(column: list[str], separator: str | None) -> list[str]:
    """Rewrite decimal commas and grouped thousands as plain numbers.

    `1,234` and `1.234` are read as the rest of their own column writes numbers. Where it does not
    tell, `1.234` stays as it is, and `1,234` stays text, to be refused if it is used as a number.
    """
    cells = set(column)
    marks = _marks(cells)
    if not marks and not any(map(_EITHER.fullmatch, cells)):
        marks = {"."}
    elif not marks and separator == ";" and not any("." in c or _is_hundreds(c) for c in cells):
        marks = {","}
    plain = {cell: _plain(cell, *marks) for cell in cells} if len(marks) == 1 else {}
    return [plain.get(cell, cell) for cell in column]


def may_be_thousands(column: Collection[str], separator: str | None) -> str | None:
    """A cell such as 1.200 among hundreds, from a spreadsheet that writes decimal commas."""
    cells = set(column)
    if separator != ";" or _marks(cells) or not any(map(_is_hundreds, cells)):
        return None
    return next((cell for cell in column if "." in cell and _EITHER.fullmatch(cell)), None)


def _is_hundreds(cell: str) -> bool:
    return bool(re.fullmatch(r"[+-]?[0-9]{3}", cell))


def _marks(cells: set[str]) -> set[str]:
    """The decimal marks that cells show, where they can be read in only one way."""
    clear = [cell for cell in cells if not _EITHER.fullmatch(cell)]
    millions = {match[1] for cell in clear if (match := _GROUPED.fullmatch(cell))}
    return {
        mark
        for mark, other, form in ((",", ".", _COMMA), (".", ",", _POINT))
        if other in millions or any(map(form.fullmatch, clear))
    }


def _plain(cell: str, mark: str) -> str:
    decimal = (_COMMA if mark == "," else _POINT).fullmatch(cell)
    if decimal or _GROUPED.fullmatch(cell):
        return re.sub(rf"[^\deE+\-{mark}]", "", cell).replace(",", ".")
    return cell
