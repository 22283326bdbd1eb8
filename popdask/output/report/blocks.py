"""What a section is made of. The template has one macro for each, named by its `kind`."""

import base64
import gzip
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import pandas as pd

from popdask.data.files import csv_text
from popdask.errors import PopdaskError, StoreError
from popdask.output.figures.plots import PLOTS
from popdask.output.figures.style import Drawing, colours, svg_text
from popdask.output.look import cluster_names, named
from popdask.output.verdict.wording import heading, worded
from popdask.reducers.analysis import Analysis
from popdask.settings.results import PlotOptions

WIDTH = 190.0
"""Of a full-width figure, in millimetres."""
_MAX_ROWS = 1500
_NUMBER = re.compile(r"-|[-+]?[\d,.]+(e[-+]?\d+)?(%| .*)?")


class Block:
    kind: ClassVar[str]


@dataclass
class Heading(Block):
    kind = "heading"
    text: str


@dataclass
class Text(Block):
    kind = "text"
    text: str
    style: str = ""
    """`note` for small print, and for copying: `quote`, `works` (references) or `code`."""


@dataclass
class Facts(Block):
    kind = "facts"
    values: dict[str, str]


@dataclass
class Fold(Block):
    """Blocks that open on a click."""

    kind = "fold"
    title: str
    blocks: Sequence[Block]


@dataclass
class Menu(Block):
    """One of several pictures at a time, by name."""

    kind = "menu"
    title: str
    pictures: dict[str, Block]
    first: str


@dataclass
class Beside(Block):
    kind = "beside"
    blocks: Sequence[Block]


@dataclass
class Grid(Block):
    """Rows of small squares, each a (CSS class, text, tooltip)."""

    kind = "grid"
    rows: dict[str, list[tuple[str, str, str]]]
    key: dict[str, str]


@dataclass
class Table(Block):
    """A sortable table. `numbers` is what downloads; `shown` may word it differently."""

    kind = "table"
    numbers: pd.DataFrame
    caption: str
    shown: pd.DataFrame | None = None
    highlight: int | None = None
    """A row's position."""
    total: bool = False
    """Whether the last row is of all the others, and so stays last."""
    k: int | None = None
    """Of its clusters, for their names and colours."""
    columns: list[dict[str, Any]] = field(init=False)

    def __post_init__(self) -> None:
        if len(self.numbers) > _MAX_ROWS:
            self.caption += f" The first {_MAX_ROWS:,} rows are shown; the CSV has them all."
        self.numbers = named(self.numbers, self.k)
        shown = worded(self.numbers[:_MAX_ROWS]) if self.shown is None else self.shown[:_MAX_ROWS]
        k = self.k or 0
        paint = dict(zip(map(heading, cluster_names(k)), colours(k), strict=True))
        self.rows = shown.to_numpy().tolist()
        self.csv = _packed_csv(self.numbers)
        self.columns = [
            {
                "name": name,
                "numeric": all(map(_NUMBER.fullmatch, cells)) and name not in ("ID", "Site"),
                "colour": paint.get(name),
            }
            for name, cells in zip(map(str, shown), shown.to_numpy().T, strict=True)
        ]


class Picture(Block):
    kind = "picture"

    def __init__(self, drawing: Drawing, name: str = "") -> None:
        """`name` goes into that of a saved file."""
        numbers = drawing.numbers if drawing.rows else named(drawing.numbers)
        self.caption, self.csv = drawing.caption, _packed_csv(numbers.round(4))
        self.name, self.rows = name, drawing.rows
        self.width = drawing.figure.get_figwidth() * 25.4 / WIDTH
        svg = svg_text(drawing.figure)
        self.svg = re.sub(
            r'(<path (?:id="\w+" )?d=")([^"]+)', _shorter_path, svg[svg.index("<svg") :]
        )
        """Markup from matplotlib, which has escaped all text."""


def plot(analysis: Analysis, kind: str, **options: Any) -> Block:
    """A kind of plot, or the reason why these results cannot give it."""
    options.setdefault("width", WIDTH)
    name = f"{kind} {options.get('model', '')}" + (f" K{options['k']}" if "k" in options else "")
    try:
        return Picture(PLOTS[kind](analysis, PlotOptions(**options), None), name)
    except StoreError:
        raise
    except PopdaskError as error:
        return Text(str(error), "note")


def _shorter_path(match: re.Match[str]) -> str:
    return match[1] + re.sub(r"(?<=\.\d\d)\d+| ?\n|(?<=[A-Z]) ", "", match[2])


def _packed_csv(numbers: pd.DataFrame) -> str:
    return base64.b64encode(gzip.compress(csv_text(numbers).encode(), 6, mtime=0)).decode()
