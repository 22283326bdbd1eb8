"""The sentences of the verdict. Each source is a function that yields `Finding`s of an analysis."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from popdask.errors import span

Level = Literal["good", "note", "warning"]


@dataclass(frozen=True)
class Finding:
    topic: str
    level: Level
    text: str
    command: str | None = None
    """What to run next."""


def places(keys: Iterable[tuple[str, int]]) -> str:
    """`admixture at K = 2 to 4; linkage at K = 3`."""
    by_model: dict[str, list[int]] = {}
    for model, k in keys:
        by_model.setdefault(model, []).append(k)
    return "; ".join(f"{model} at K = {span(ks)}" for model, ks in by_model.items())
