"""The options of plots and exports."""

import re
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

from popdask.errors import SettingError
from popdask.settings.fields import About, Options
from popdask.settings.prediction import CoefficientOptions, MapOptions
from popdask.settings.run import MAX_CLUSTERS, parse_k, parse_names

PLOT_KINDS = (
    "bars",
    "modes",
    "compare",
    "criteria",
    "evidence",
    "traces",
    "r",
    "pca",
    "fst",
    "residuals",
    "map",
    "distance",
    "surface",
    "predicted",
    "selection",
    "coefficients",
    "classes",
)
"""Each has a function in `popdask.output.figures.plots.PLOTS`."""
EXPORT_FORMATS = ("csv", "xlsx", "q", "structure")
"""Each has a function in `popdask.output.exports.FORMATS`, or in `popdask.compat.exporting`."""

_MILLIMETRES = {"": 1.0, "mm": 1.0, "cm": 10.0, "in": 25.4}


def parse_length(value: Any) -> Any:
    """`170`, `170mm`, `17cm` or `6.5in` in millimetres."""
    if not isinstance(value, str):
        return value
    if not (match := re.fullmatch(r"\s*(\d+\.?\d*)\s*(mm|cm|in|)\s*", value.lower())):
        raise SettingError(f"A length is written as 170mm, 17cm or 6.5in, not {value!r}.")
    return float(match[1]) * _MILLIMETRES[match[2]]


_which = partial(About, section="Which results")
_bars = partial(About, section="Bars")
_look = partial(About, section="Colours and names")
_size = partial(About, section="Size")


@dataclass(frozen=True, kw_only=True)
class Selection(Options):
    """Which of a store's results to use."""

    model: Annotated[
        tuple[str, ...],
        _which("Models, as summary names them.", parse=parse_names, repeatable=True,
               metavar="NAME[,NAME]"),
    ] = ()  # fmt: skip
    k: Annotated[
        tuple[int, ...],
        _which("Numbers of clusters: 5, 2-5 or 2,4,6.", low=1, high=MAX_CLUSTERS, short="-k",
               parse=parse_k, metavar="K"),
    ] = ()  # fmt: skip
    mode: Annotated[int | None, _which("A mode's number. Default: 1, the major one.", low=1)] = None
    best: Annotated[
        int | None, _which("Average this many chains of highest likelihood, not a mode.", low=1)
    ] = None
    group: Annotated[
        tuple[str, ...],
        _which("One column to group individuals by, or two with the outer first. Default: the "
               "sampling sites.", parse=parse_names, metavar="COLUMN[,COLUMN]"),
    ] = ()  # fmt: skip

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.group) > 2:
            raise SettingError("--group takes one column or two, as in region,site.")


def parse_order(value: Any) -> Any:
    """Comma-separated text, or a list, whose names may then hold commas."""
    return parse_names(value) if isinstance(value, str) else [str(name) for name in value]


@dataclass(frozen=True, kw_only=True)
class LookOptions(Options):
    colors: Annotated[
        tuple[str, ...],
        _look("The clusters' colours, as '#1b9e77,#d95f02' or teal,orange.", parse=parse_order,
              metavar="COLOUR,COLOUR"),
    ] = ()  # fmt: skip
    cluster_names: Annotated[
        tuple[str, ...],
        _look("The clusters' names, at the K that has this many.", parse=parse_order,
              metavar="NAME,NAME"),
    ] = ()  # fmt: skip

    def __post_init__(self) -> None:
        super().__post_init__()
        if "" in self.cluster_names or len(set(self.cluster_names)) < len(self.cluster_names):
            raise SettingError("--cluster-names takes a different name for each cluster.")
        if self.colors:
            from matplotlib.colors import to_hex

            given = [f"#{c}" if re.fullmatch("[0-9a-fA-F]{6}", c) else c for c in self.colors]
            try:
                object.__setattr__(self, "colors", tuple(to_hex(c.lower()) for c in given))
            except ValueError as error:
                raise SettingError(f"--colors: {error}. Write them as '#1b9e77,teal'.") from None


@dataclass(frozen=True, kw_only=True)
class PlotOptions(MapOptions, CoefficientOptions, LookOptions, Selection):
    label_individuals: Annotated[bool, _bars("Write each individual's name under its bar.")] = False
    order: Annotated[
        tuple[str, ...],
        _bars("Groups to put first, in this order. The rest follow as in the input.",
              parse=parse_order, metavar="NAME,NAME"),
    ] = ()  # fmt: skip
    sort: Annotated[
        str | None,
        _bars("The order within a group: input, ancestry, cluster_N, or a column. Default: input, "
              "or ancestry when there are no groups.", metavar="KEY"),
    ] = None  # fmt: skip
    width: Annotated[
        float,
        _size("In millimetres, or as 17cm or 6.5in.", low=50, high=1200, parse=parse_length,
              metavar="LENGTH"),
    ] = 170.0  # fmt: skip
    height: Annotated[
        float | None,
        _size("Default: what the plot needs.", low=20, high=1200, parse=parse_length,
              metavar="LENGTH"),
    ] = None  # fmt: skip
    dpi: Annotated[int, _size("Dots an inch, for PNG.", low=50, high=1200)] = 300


@dataclass(frozen=True, kw_only=True)
class ExportOptions(CoefficientOptions, LookOptions, Selection):
    to: Annotated[
        str,
        About("csv: tables with IDs, and the workbook. xlsx: the workbook of supplementary tables. "
              "q: one plain Q file a chain, for pong and Clumppling. structure: one _f file a "
              "chain, for the tools that read STRUCTURE's.",
              choices=EXPORT_FORMATS, metavar="FORMAT"),
    ] = "csv"  # fmt: skip
    interval: Annotated[
        float, About("The level of the credible intervals.", above=0, high=0.999)
    ] = 0.9


def tails(level: float) -> tuple[float, float]:
    """The quantiles that bound an equal-tailed interval."""
    if not 0 < level < 1:
        raise SettingError(f"An interval's level lies between 0 and 1, as 0.9 does; not {level}.")
    return (1 - level) / 2, (1 + level) / 2
