"""Maps: pies at the sampling sites, and the surface that a model's covariates predict."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch, PathPatch
from matplotlib.path import Path
from matplotlib.ticker import FuncFormatter, MaxNLocator

from popdask.errors import SettingError, counted, some
from popdask.output.figures.coastlines import coast, shores
from popdask.output.figures.style import INK, MUTED, Drawing, colours, panels, plain, styled
from popdask.output.selection import chosen_covariate_fit, chosen_fit
from popdask.reducers.analysis import Analysis
from popdask.reducers.prediction import geography
from popdask.reducers.prediction.geography import Extent, Places
from popdask.settings.results import PlotOptions

GREY = "#eceef1"
_MARGIN = 0.1
_MOST_SPREAD, _MOST_NAMED, _MOST_AS_SHAPES = 200, 15, 1000
"""Counts of pies."""


@dataclass(frozen=True)
class _Map:
    figure: Figure
    axes: Axes
    places: Places
    extent: Extent
    stretch: float
    """The length on paper of a unit of x, in units of y."""
    note: str


@styled
def pies(analysis: Analysis, options: PlotOptions, ax: Axes | None = None) -> Drawing:
    """Estimated ancestry at each site, under any model."""
    fit = chosen_fit(analysis, options)
    q = fit.select(options.mode, options.best).q
    places = Places.find(analysis.store.samples, analysis.store.problems.get(fit.model))
    sites = analysis.labels(options.group[-1] if options.group else None)
    sheet = _frame(places, options, ax, land=True)
    table = geography.site_pies(q, sheet.places, sites)
    named = sites is not None and 1 < sites.nunique() <= _MOST_NAMED
    _draw_pies(sheet, table, fit.k, named)
    _key(sheet, ax, fit.k)
    caption = (
        f"Mean estimated ancestry at each site under {fit.model} at K = {fit.k}. A pie that would "
        f"hide another is moved aside, with a line to its place.{sheet.note}"
    )
    if absent := q.sizes["sample"] - int(table["individuals"].sum()):
        caption += f" Left out for lack of coordinates: {counted(absent, 'individual')}."
    return Drawing(sheet.figure, table, caption)


@styled
def surface(analysis: Analysis, options: PlotOptions, ax: Axes | None = None) -> Drawing:
    """Each place in the colour of the cluster that is predicted there (Jay et al., Figure 6)."""
    fit = chosen_covariate_fit(analysis, options)
    problem, solution = analysis.store.problems[fit.model], fit.select(options.mode, options.best)
    places = Places.find(problem.genotypes.samples, problem)
    borrowed = geography.borrowed_columns(problem, places)
    reach = options.reach or places.usual_reach()
    sheet = _frame(places, options, ax, land=False)
    shares = geography.surface(problem, solution, sheet.places, sheet.extent, reach)

    axes, values = sheet.axes, np.nan_to_num(shares.to_numpy())
    axes.set_facecolor(GREY)
    for cluster, colour in enumerate(colours(fit.k)):
        rival = np.delete(values, cluster, -1).max(-1, initial=options.threshold)
        lead = np.minimum(values[..., cluster] - rival, shares["near"].to_numpy() / reach)
        if lead.max() > 0:
            axes.contourf(shares["x"], shares["y"], lead, [0, 2], colors=[colour], zorder=1)
    spots = sheet.places.table.drop_duplicates().to_numpy()
    size = 3.2 if len(spots) <= _MOST_SPREAD else 1.8
    axes.plot(*spots.T, "o", ms=size, color=INK, mec="white", mew=size / 7, zorder=4)
    distance = f"{reach:,g}{' km' * places.geographic}"
    _key(sheet, ax, fit.k, f"None above {options.threshold:g}, or no\nsample within {distance}")
    caption = (
        f"Membership predicted by {fit.model} at K = {fit.k}. A place has the colour of the "
        f"leading cluster if that passes {options.threshold:g}, and is grey otherwise or if no "
        f"sample (dots) lies within {distance}.{sheet.note}"
    )
    if borrowed:
        rule = f"Taken from the nearest sample: {some(borrowed)}"
        axes.set_title(plain(rule, 90), weight="normal", size=7)
        caption += f" {rule}."
    cells = shares.where(shares["near"] > 0).transpose("x", "y", "cluster").to_series()
    numbers = cells.dropna().unstack("cluster")
    numbers = numbers.add_prefix("cluster_").rename_axis(places.columns).rename_axis(columns=None)
    return Drawing(sheet.figure, numbers, caption)


def _frame(places: Places, options: PlotOptions, ax: Axes | None, land: bool) -> _Map:
    """Axes of true proportions at their middle, with coastlines if the places are on the globe."""
    if options.extent:
        west, east, south, north = options.extent
        places = places.around((west + east) / 2)
        x, y = places.table.to_numpy().T
        if not ((west <= x) & (x <= east) & (south <= y) & (y <= north)).any():
            raise SettingError(
                f"No sample lies within --extent, which takes west,east,south,north. They span "
                f"{x.min():g},{x.max():g},{y.min():g},{y.max():g}."
            )
    else:
        low, high = places.table.min().to_numpy(), places.table.max().to_numpy()
        longer = (high - low).max() or 1.0
        # A transect still gets a map with some breadth.
        half = np.maximum(high - low, longer / 4) / 2 + _MARGIN * longer
        (west, south), (east, north) = (low + high) / 2 - half, (low + high) / 2 + half
    stretch = 1.0
    if places.geographic:
        south, north = max(south, -90), min(north, 90)
        stretch = max(0.1, np.cos(np.radians((south + north) / 2)))
    extent = west, east, south, north
    height = (options.width - 50) * (north - south) / ((east - west) * stretch) + 14
    figure, (axes,) = panels(options, ax, float(np.clip(height, 45, 135)))
    if ax is None:
        figure.set_layout_engine("compressed")
    axes.set(xlim=extent[:2], ylim=extent[2:], aspect=1 / stretch)
    axes.spines[:].set_visible(True)
    for axis, column, sides in zip(
        (axes.xaxis, axes.yaxis), places.columns, ("WE", "SN"), strict=True
    ):
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 3, 5, 10]))
        if places.geographic:
            axis.set_major_formatter(_degrees(sides))
        else:
            axis.set_label_text(plain(column))
    note = _draw_shores(axes, extent, land) if places.geographic else ""
    return _Map(figure, axes, places, extent, stretch, note)


def _degrees(sides: str) -> FuncFormatter:
    def label(value: float, _: int) -> str:
        value = round((value + 180) % 360 - 180, 6)
        return f"{abs(value):.8g}°{sides[int(value > 0)] if value % 180 else ''}"

    return FuncFormatter(label)


def _draw_shores(axes: Axes, extent: Extent, land: bool) -> str:
    """Draw them, and give a sentence for the caption."""
    outlines = shores(extent)
    if outlines is None:
        return " For coastlines, install popdask with its extra called maps."
    if not outlines:
        return ""
    if land:
        paint = [GREY if dry else "white" for _, dry in outlines]
        shapes = PolyCollection([points for points, _ in outlines], facecolors=paint, linewidths=0)
        axes.add_collection(shapes, autolim=False)
    lines = Path.make_compound_path(*(coast(points) for points, _ in outlines))
    axes.add_artist(PathPatch(lines, fill=False, color=MUTED if land else INK, lw=0.3, zorder=2))
    return " Coastlines: GSHHG."


def _draw_pies(sheet: _Map, table: pd.DataFrame, k: int, named: bool) -> None:
    scale = np.array([sheet.stretch, 1.0])
    low, high = np.array(sheet.extent).reshape(2, 2).T * scale
    homes = table[sheet.places.columns].to_numpy() * scale
    inside = ((homes >= low) & (homes <= high)).all(1)
    table, homes = table[inside], homes[inside]
    if table.empty:
        return
    radius = min(0.021 * (high - low).max(), 0.15 * np.sqrt((high - low).prod() / len(table)))
    centres = homes
    if len(homes) <= _MOST_SPREAD:
        centres = spread(homes, 2.15 * radius, low + radius, high - radius)
    moved = np.linalg.norm(centres - homes, axis=1) > radius
    leaders = list(np.stack([homes, centres], 1)[moved] / scale)
    sheet.axes.add_collection(LineCollection(leaders, colors=INK, linewidths=0.4, zorder=3))
    sheet.axes.plot(*(homes[moved] / scale).T, "o", ms=1.3, color=INK, mew=0, zorder=3)

    shapes, paint, palette = [], [], colours(k)
    for centre, shares in zip(centres, table.iloc[:, -k:].to_numpy(), strict=True):
        ends = np.cumsum(shares)
        for cluster in np.flatnonzero(shares > 0.002):
            angles = np.linspace(
                ends[cluster] - shares[cluster], ends[cluster], 2 + int(32 * shares[cluster])
            )
            rim = np.column_stack([np.sin(2 * np.pi * angles), np.cos(2 * np.pi * angles)])
            shapes.append(np.vstack([centre, centre + radius * rim]) / scale)
            paint.append(palette[cluster])
    wedges = PolyCollection(shapes, facecolors=paint, linewidths=0, zorder=4)
    wedges.set_rasterized(len(table) > _MOST_AS_SHAPES)
    sheet.axes.add_collection(wedges, autolim=False)
    for name, centre in zip(table.index, centres, strict=True) if named else ():
        x, y = (centre - np.array([0, 1.15 * radius])) / scale
        sheet.axes.text(x, y, plain(name, 20), size=6, ha="center", va="top", zorder=5)


def spread(homes: np.ndarray, apart: float, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Points near `homes` and within the bounds, pushed until they lie about `apart` or more."""
    # Sites that share their coordinates need a direction in which to part.
    turns = 2.4 * np.arange(len(homes))
    points = homes + 1e-3 * apart * np.column_stack([np.cos(turns), np.sin(turns)])
    for _ in range(200):
        between = points[:, None] - points
        distance = np.linalg.norm(between, axis=2) + apart * (np.eye(len(points)) + 1e-9)
        overlap = np.maximum(apart - distance, 0)
        if overlap.max() < 0.02 * apart:
            break
        push = (between * (overlap / distance)[..., None]).sum(1)
        points = np.clip(points + 0.4 * push, low, high)
    return points


def _key(sheet: _Map, ax: Axes | None, k: int, grey: str = "") -> None:
    patches = [Patch(color=colour, label=f"Cluster {n}") for n, colour in enumerate(colours(k), 1)]
    if grey:
        patches.append(Patch(facecolor=GREY, edgecolor=MUTED, linewidth=0.4, label=grey))
    look = {"ncols": -(-k // 20), "handlelength": 0.9, "handleheight": 0.9, "handletextpad": 0.5}
    if ax is None:
        # The layout makes no reliable room for a legend of axes whose proportions are fixed.
        sheet.figure.legend(handles=patches, loc="outside right center", **look)
    else:
        ax.legend(handles=patches, loc="center left", bbox_to_anchor=(1, 0.5), **look)
