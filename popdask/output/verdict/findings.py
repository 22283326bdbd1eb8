"""The sentences of the verdict. Each source is a function that yields `Finding`s of an analysis."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

Level = Literal["good", "note", "warning"]


@dataclass(frozen=True)
class Finding:
    topic: str
    level: Level
    text: str
    command: str | None = None
    """What to run next."""


def listed(items: Iterable[object]) -> str:
    """`a, b and c`."""
    *first, last = map(str, items)
    return f"{', '.join(first)} and {last}" if first else last


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def span(ks: Iterable[int]) -> str:
    """`1 to 4, 6 and 7`."""
    parts: list[object] = []
    for _, run in groupby(enumerate(sorted(set(ks))), lambda pair: pair[1] - pair[0]):
        values = [k for _, k in run]
        parts += values if len(values) < 3 else [f"{values[0]} to {values[-1]}"]
    return listed(parts)


def places(keys: Iterable[tuple[str, int]]) -> str:
    """`admixture at K = 2 to 4; linkage at K = 3`."""
    by_model: dict[str, list[int]] = {}
    for model, k in keys:
        by_model.setdefault(model, []).append(k)
    return "; ".join(f"{model} at K = {span(ks)}" for model, ks in by_model.items())
