"""Stacked bars of ancestry: any number of rows over one order of individuals, on one axes."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgba_array
from matplotlib.patches import Patch
from matplotlib.transforms import Transform, offset_copy
from scipy.optimize import isotonic_regression

from popdask.output.figures.arrangement import Arrangement
from popdask.output.figures.style import INK, MM, MUTED, Drawing, colours, panels, plain, styled
from popdask.output.look import chosen_names, named
from popdask.reducers.tables import q_table
from popdask.settings.results import PlotOptions

_PITCH = 1.14
"""From one row to the next, in heights of a row."""
_LETTER = 0.56
"""A letter's usual width, in sizes of its font."""
_LABEL_SIZE, _SMALLEST_LABEL = 7.0, 4.5
_LEADER = {"arrowstyle": "-", "color": MUTED, "linewidth": 0.4, "shrinkA": 0, "shrinkB": 0}
_NAMED_INDIVIDUALS = 60
_IMAGE_COLUMNS, _IMAGE_ROWS = 1600, 100


@dataclass(frozen=True)
class Row:
    q: xr.DataArray
    label: str
    note: str = ""
    """Written on the right."""


@styled
def draw_bars(
    rows: list[Row],
    arrangement: Arrangement,
    options: PlotOptions,
    ax: Axes | None = None,
    *,
    caption: str = "",
    as_image: bool = False,
    key: list[str] | None = None,
) -> Drawing:
    """Bars for the individuals that all rows share. `as_image` keeps a large SVG small, and
    `key` names the colours if they are not clusters."""
    tables = [q_table(row.q) for row in rows]
    for table in tables:
        arrangement = arrangement.only(table.index)
    tables = [table.loc[arrangement.table.index] for table in tables]
    count, k = len(arrangement.table), max(table.shape[1] for table in tables)
    levels = [arrangement.blocks(level) for level in range(arrangement.table.shape[1])]
    each_named = options.label_individuals or (not levels and count <= _NAMED_INDIVIDUALS)
    if each_named:
        levels.append((np.arange(count + 1), arrangement.table.index.tolist()))

    margins = max(len(line) for row in rows for line in row.label.split("\n")) * 4.6 + 55
    if options.label_individuals and ax is None and options.width == PlotOptions.width:
        # A name left out would be worse than a wide figure.
        needed = (count * _SMALLEST_LABEL * 1.15 + margins) / (MM * 72)
        options = replace(options, width=float(np.clip(needed, options.width, 1200)))
    points = options.width * MM * 72 - margins if ax is None else ax.bbox.width * 72 / ax.figure.dpi
    labels = [_Labels(edges, names, max(points, 50)) for edges, names in levels]
    row_height = 30 if len(rows) == 1 else max(10, 20 - len(rows))
    height = len(rows) * row_height + 10 + sum(each.depth for each in labels) / (MM * 72)
    figure, (axes,) = panels(options, ax, height)

    for place, (row, table) in enumerate(zip(rows, tables, strict=True)):
        (_paint if as_image else _outline)(axes, table.to_numpy(), -place * _PITCH)
        _name_row(axes, row, 0.5 - place * _PITCH)
    bottom = -(len(rows) - 1) * _PITCH
    axes.set(xlim=(0, count), ylim=(bottom, 1), xticks=[], yticks=[])
    axes.spines[:].set_visible(False)
    axes.patch.set_gid("bars")
    for each, weight in zip(reversed(labels[: len(labels) - each_named]), (0.7, 1.8), strict=False):
        thin = min(1.0, 40 / len(each.edges))
        axes.vlines(each.edges[1:-1], bottom, 1, color="white", linewidth=weight * thin)
    depth = 0.0
    for each in reversed(labels):
        each.write(axes, depth, bold=depth > 0)
        depth += each.depth
    key = [plain(name) for name in key or chosen_names(k) or ["Cluster 1", *range(2, k + 1)]]
    entry = 20 + _LETTER * _LABEL_SIZE * np.mean([len(name) for name in key])
    axes.legend(
        [Patch(color=colour) for colour in colours(k)], key,
        loc="lower left", bbox_to_anchor=(0, 1), ncols=min(k, max(1, int(points // entry))),
        borderaxespad=0.2, borderpad=0.1, handlelength=0.8, handleheight=0.8, handletextpad=0.4,
        columnspacing=1.0,
    )  # fmt: skip

    columns = [
        named(table).add_prefix(f"{row.label}: ".replace("\n", ", "))
        for row, table in zip(rows, tables, strict=True)
    ]
    numbers = pd.concat([arrangement.table, *columns], axis=1)
    return Drawing(figure, numbers, caption, tuple(table.shape[1] for table in tables))


def _outline(axes: Axes, q: np.ndarray, base: float) -> None:
    """One shape a cluster, each drawn over the one above, so that no seams show between bars."""
    x = np.r_[0, np.repeat(np.arange(len(q) + 1), 2)[1:-1], len(q)]
    tops = (q.cumsum(1) / q.sum(1, keepdims=True)).round(3)
    shapes = []
    for top in tops.T[::-1]:
        y = np.r_[0, np.repeat(top, 2), 0]
        corner = np.r_[True, (y[1:-1] != y[:-2]) | (y[1:-1] != y[2:]), True]
        shapes.append(np.column_stack([x, base + y])[corner])
    paint = colours(q.shape[1])[::-1]
    axes.add_collection(PolyCollection(shapes, facecolors=paint, linewidths=0, antialiaseds=False))


def _paint(axes: Axes, q: np.ndarray, base: float) -> None:
    """The same bars as pixels; where individuals outnumber columns, neighbours are averaged."""
    starts = np.unique(np.linspace(0, len(q), _IMAGE_COLUMNS, endpoint=False).astype(int))
    binned = np.add.reduceat(q, starts)
    tops = binned.cumsum(1)[:, :-1] / binned.sum(1, keepdims=True)
    heights = (np.arange(_IMAGE_ROWS) + 0.5) / _IMAGE_ROWS
    palette = (to_rgba_array(colours(q.shape[1])) * 255).round().astype(np.uint8)
    image = palette[(heights[:, None, None] > tops).sum(2)]
    extent = (0, len(q), base, base + 1)
    axes.imshow(image, extent=extent, origin="lower", aspect="auto", interpolation="none")


def _name_row(axes: Axes, row: Row, y: float) -> None:
    where = {"xycoords": ("axes fraction", "data"), "textcoords": "offset points", "va": "center"}
    label = "\n".join(map(plain, row.label.split("\n")))
    axes.annotate(label, (0, y), (-12, 0), ha="right", **where)  # type: ignore[arg-type]
    axes.vlines(0, y - 0.5, y + 0.5, color=MUTED, lw=0.6, clip_on=False)
    for end, side in ((0, "bottom"), (1, "top")):
        tick = where | {"va": side, "ha": "right", "size": 6, "color": MUTED}
        axes.annotate(str(end), (0, y - 0.5 + end), (-2, 0), annotation_clip=False, **tick)  # type: ignore[arg-type]
    if row.note:
        axes.annotate(row.note, (1, y), (4, 0), color=MUTED, size=6.5, **where)  # type: ignore[arg-type]


class _Labels:
    """The names of one level of groups, laid out so that none overprints another."""

    def __init__(self, edges: np.ndarray, names: list[str], points: float) -> None:
        self.edges, self.names = edges, [plain(name, 30) for name in names]
        self.unit = edges[-1] / points
        """Individuals in one point."""
        lengths = np.array([len(name) for name in self.names]) * _LETTER
        centres = (edges[1:] + edges[:-1]) / 2
        room = np.diff(centres) / self.unit
        self.level = bool((room >= (lengths[1:] + lengths[:-1] + 1) / 2 * _LABEL_SIZE).all())
        fitting = float(np.clip(points / len(names) / 1.1, _SMALLEST_LABEL, _LABEL_SIZE))
        self.size = _LABEL_SIZE if self.level else fitting
        self.shown = np.arange(len(names))
        self.centres = self.places = centres
        if not self.level:
            # If even small type cannot name every group, the largest groups are named.
            most = max(1, int(points / (self.size * 1.1) + 1e-6))
            self.shown = np.sort(np.argsort(-np.diff(edges), kind="stable")[:most])
            self.centres = centres[self.shown]
            steps = (np.arange(len(self.shown)) + 0.5) * self.size * 1.1 * self.unit
            slack = max(0, edges[-1] - steps[-1] - steps[0])
            self.places = np.clip(isotonic_regression(self.centres - steps).x, 0, slack) + steps
        shift = abs(self.places - self.centres).max() / self.unit
        self.moved = shift > 1
        self.gap = min(10 + shift / 4, 30) if self.moved else 5
        self.depth = self.gap + 2 + self.size * (1.0 if self.level else lengths.max())
        """In points."""

    def write(self, axes: Axes, depth: float, bold: bool) -> None:
        def below(points: float) -> Transform:
            base = axes.get_xaxis_transform()
            return offset_copy(base, axes.figure.figure, y=-depth - points, units="points")

        inset = np.minimum(self.unit, np.diff(self.edges) / 4)
        brackets = [
            [(a, 0), (b, 0)]
            for a, b in zip(self.edges[:-1] + inset, self.edges[1:] - inset, strict=True)
        ]
        lines = LineCollection(
            brackets, colors=INK, linewidths=0.6, transform=below(2.5), clip_on=False
        )
        axes.add_collection(lines, autolim=False)
        for index, centre, place in zip(self.shown, self.centres, self.places, strict=True):
            if self.moved:
                axes.annotate(
                    "", (centre, 0), (place, 0), xycoords=below(2.5), annotation_clip=False,
                    textcoords=below(self.gap - 1.5), arrowprops=_LEADER,
                ).set_in_layout(False)  # fmt: skip
            axes.text(
                place, 0, self.names[index], transform=below(self.gap), size=self.size, ha="center",
                va="top", rotation=0 if self.level else 90, weight="bold" if bold else "normal",
            )  # fmt: skip
