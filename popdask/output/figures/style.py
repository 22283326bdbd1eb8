"""What all figures share: colours, type, sizes in millimetres, and saving."""

import io
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, wraps
from os import PathLike
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.ft2font import FT2Font
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.text import Text

from popdask.data.files import write_new
from popdask.errors import SettingError
from popdask.output.look import chosen_colours
from popdask.settings.results import PlotOptions

MM = 1 / 25.4
INK, MUTED, FAINT, ACCENT = "#1f2933", "#66717e", "#d9dee4", "#b8322b"
FORMATS = ("pdf", "svg", "png")
_MAX_PIXELS = 3e8
# Okabe and Ito's seven colours, then five from Paul Tol's schemes.
_PALETTE = (
    "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00",
    "#f0e442", "#332288", "#bbbbbb", "#882255", "#aaddcc", "#666633",
)  # fmt: skip

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def colours(k: int) -> list[str]:
    """The user's colours, then ours. Past twelve these return, lighter and darker by turns."""
    found = []
    for cluster in range(k + len(chosen := chosen_colours())):
        turn, place = divmod(cluster, len(_PALETTE))
        blend = 0.0 if turn == 0 else (0.5, 0.68)[turn % 2] / (1 + (turn - 1) // 2 * 0.5)
        red, green, blue = (1 - blend) * np.array(to_rgb(_PALETTE[place])) + blend * (turn % 2)
        found.append(to_hex((red, green, blue)))
    return [*chosen, *(colour for colour in found if colour not in chosen)][:k]


def plain(text: object, limit: int = 40) -> str:
    """A user's text as a label: on one line, of bounded length, and never read as mathematics."""
    line = "".join(c if c.isprintable() else " " for c in str(text))
    return (line if len(line) <= limit else line[: limit - 1] + "…").replace("$", r"\$")


@cache
def _style() -> dict[str, Any]:
    installed = {font.name for font in fontManager.ttflist}
    faces = [name for name in ("Arial", "Liberation Sans") if name in installed]
    return {
        "font.family": [*faces[:1], "DejaVu Sans", "sans-serif"],
        "font.sans-serif": ["Arial", "Helvetica", "DejaVu Sans"],
        "font.size": 8,
        "text.color": INK,
        "text.usetex": False,
        "axes.titlesize": 8.5,
        "axes.titleweight": "bold",
        "axes.titlelocation": "left",
        "axes.labelcolor": INK,
        "axes.edgecolor": MUTED,
        "axes.linewidth": 0.6,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.formatter.useoffset": False,
        "axes.formatter.limits": (-5, 10),
        "legend.frameon": False,
        "legend.fontsize": 7,
        "lines.linewidth": 1.1,
        "lines.markersize": 3.5,
        "svg.fonttype": "none",
        "svg.hashsalt": "popdask",
        "pdf.fonttype": 42,
    } | {
        f"{axis}tick.{name}": value
        for axis in "xy"
        for name, value in {
            "color": MUTED,
            "labelsize": 7,
            "major.width": 0.6,
            "major.size": 2.5,
        }.items()
    }


def styled(draw: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Run `draw` in popdask's style, leaving the user's matplotlib settings as they were."""

    @wraps(draw)
    def in_style(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        with mpl.rc_context(_style()):  # type: ignore[arg-type]
            return draw(*arguments, **options)

    return in_style


class Sheet(Figure):
    """A figure that keeps its style when saved, and shows in a notebook without pyplot."""

    @styled
    def savefig(self, *arguments: Any, **options: Any) -> None:
        if options.get("format") != "svg" and (lacking := _find_fonts(self)):
            print(f"No font on this computer has {lacking[:10]}; save an SVG.", file=sys.stderr)
        with _any_letters():
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        picture = io.BytesIO()
        self.savefig(picture, format="png", dpi=130)
        return picture.getvalue()


@dataclass(frozen=True)
class Drawing:
    """A figure with the numbers that it shows and a caption."""

    figure: Figure
    numbers: pd.DataFrame
    caption: str
    rows: tuple[int, ...] = ()
    """For bars: how many of the last columns of `numbers` belong to each row."""


def panels(
    options: PlotOptions, ax: Axes | None, height: float, count: int = 1, columns: int = 1
) -> tuple[Figure, list[Axes]]:
    """`count` axes: on a new figure whose rows are `height` mm high, or in the place of `ax`."""
    columns = min(columns, count)
    rows = -(-count // columns)
    if ax is None:
        size = (options.width * MM, (options.height or height * rows) * MM)
        figure = Sheet(size, layout=ConstrainedLayoutEngine(h_pad=0.06, w_pad=0.06, compress=True))
        grid = figure.add_gridspec(rows, columns, wspace=0.06, hspace=0.06)
        return figure, [figure.add_subplot(grid[divmod(i, columns)]) for i in range(count)]
    owner = ax.figure.figure
    assert isinstance(owner, Figure)
    if count == 1:
        return owner, [ax]
    ax.set_axis_off()
    cells = [divmod(i, columns) for i in range(count)]
    boxes = [
        ((c + 0.15) / columns, 1 - (r + 0.85) / rows, 0.8 / columns, 0.7 / rows) for r, c in cells
    ]
    return owner, [ax.inset_axes(box) for box in boxes]


def figure_format(path: str | PathLike[str]) -> str:
    if (suffix := Path(path).suffix.lower().lstrip(".")) not in FORMATS:
        raise SettingError(
            f"A figure's name must end in .pdf, .svg or .png, which {path} does not."
        )
    return suffix


def save(figure: Figure, path: str | PathLike[str], dpi: int, overwrite: bool = False) -> None:
    kind = figure_format(path)
    if kind == "png" and np.prod(figure.get_size_inches() * dpi) > _MAX_PIXELS:
        raise SettingError("That PNG would be too large. Lower --dpi, or save a PDF.")
    # Drawn in memory, since matplotlib's PDF writer does not survive a full disk.
    figure.savefig(picture := io.BytesIO(), format=kind, dpi=dpi)
    write_new(picture.getvalue(), path, overwrite)


@styled
def svg_text(figure: Figure) -> str:
    """A figure that is needed no further, as SVG. It is drawn once, where `savefig` draws twice."""
    text = io.StringIO()
    figure.set_dpi(200)
    with _any_letters():
        anonymous = dict.fromkeys(("Date", "Creator", "Format", "Type"))
        FigureCanvasSVG(figure).print_svg(text, metadata=anonymous)
    return text.getvalue()


def _find_fonts(figure: Figure) -> str:
    """Give the figure's text the installed fonts that its letters need. Returns those that none
    has."""
    texts, families = figure.findobj(Text), list[str]()
    lacking = {letter for text in texts for letter in text.get_text() if letter > "\u024f"}
    regular = (
        f for f in fontManager.ttflist if f.style == "normal" and "Last Resort" not in f.name
    )
    for font in sorted(regular, key=lambda font: (font.name != "DejaVu Sans", font.name)):
        with suppress(OSError, RuntimeError):
            if has := {c for c in lacking if ord(c) in _letters(font.fname)}:
                families, lacking = [*families, font.name], lacking - has
    for text in texts if families else ():
        text.set_fontfamily([*text.get_fontfamily(), *families])
    return "".join(sorted(lacking))


@cache
def _letters(file: str) -> frozenset[int]:
    return frozenset(FT2Font(file).get_charmap())


@contextmanager
def _any_letters() -> Iterator[None]:
    """Missing letters are told of once, and in an SVG the viewer's fonts supply them."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield
