"""Latitudes and longitudes as people type them, made into decimal degrees."""

import re
from pathlib import Path

import pandas as pd

from popdask.data.samples import headings
from popdask.data.text.words import NUMBER
from popdask.errors import InputError

_PART = r"(\d+(?:[.,]\d+)?)"
_MARKS = "\\s:\xb0\xba\u02da'\"`\xb4\u2018\u2019\u201c\u201d\u2032\u2033"
_ANGLE = re.compile(
    rf"([NSEW]?)\s*([+\-\u2013]?){_PART}(?:(?:[{_MARKS}]|DEG|D)+{_PART}"
    rf"(?:[{_MARKS}M]+{_PART})?)?(?:[{_MARKS}M]|DEG)*([NSEW]?)"
)
_METRES = 1000
"""Columns that are headed as degrees, but reach this size throughout, hold a projection."""
STAND_INS = (-999, -9999, -99999)
"""Codes for a missing number."""


def in_degrees(cells: pd.Series, where: Path | str) -> list[str]:
    """A column that is headed as a latitude or a longitude, and indexed by line."""
    heading = str(cells.name)
    latitude = headings.key(heading) in headings.LATITUDES
    sides, limit = ("NS", 90) if latitude else ("EW", 360)
    filled = [cell for cell in dict.fromkeys(cells) if re.search(r"\d", cell)]
    plain = {cell: float(cell.replace(",", ".")) for cell in filled if NUMBER.fullmatch(cell)}
    filled = [cell for cell in filled if plain.get(cell) not in STAND_INS]
    if all(abs(plain.get(cell, 0)) > _METRES for cell in filled):
        return cells.tolist()
    usual = headings.hemisphere(heading)
    signed = {value > 0 for cell in filled if (value := plain.get(cell))}

    def convert(cell: str) -> str:
        value, side = (plain[cell], "") if cell in plain else _angle(cell)
        if (side and side not in sides) or abs(value) > limit:
            raise ValueError(
                f"cannot be a {'latitude' if latitude else 'longitude'}. Mend it or, if the "
                "columns of latitude and longitude are swapped, exchange their headings."
            )
        if (side in ("N", "E") and value < 0) or (usual in ("S", "W") and len(signed) > 1):
            raise ValueError("has both a sign and a hemisphere, which disagree. Keep one of them.")
        turned = (side or usual) in ("S", "W") and value > 0
        if cell in plain and not turned:
            return cell.replace(",", ".")
        return f"{-value if turned else value:.10g}"

    converted = {}
    for cell in filled:
        try:
            converted[cell] = convert(cell)
        except ValueError as error:
            line = cells.index[cells.tolist().index(cell)]
            raise InputError(f"{where}, {line}: {cell!r}, under {heading}, {error}") from None
    return [converted.get(cell, cell) for cell in cells]


def _angle(cell: str) -> tuple[float, str]:
    """Signed degrees, and the hemisphere's letter if there is one."""
    # In 41d10m30s the last letter stands for seconds, and not for south.
    text = re.sub(r"(m\s*[\d.,]+)s", r"\1", cell).upper()
    if match := _ANGLE.fullmatch(text):
        before, sign, *written, after = match.groups()
        parts = [float(part.replace(",", ".")) for part in written if part]
        sound = all(part < 60 for part in parts[1:]) and not any(part % 1 for part in parts[:-1])
        if sound and not (before and after):
            degrees = sum(part / 60**place for place, part in enumerate(parts))
            return degrees if sign in ("", "+") else -degrees, before or after
    raise ValueError("is no angle. Write it as -41.175, or as 41\xb010'30\"S.")
