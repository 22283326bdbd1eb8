"""What all maps share: the frame, coastlines, a scale bar, shading and the key."""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.patches import Patch, PathPatch
from matplotlib.path import Path
from matplotlib.ticker import FuncFormatter, MaxNLocator
from mpl_toolkits.axes_grid1.anchored_artists import AnchoredSizeBar

from popdask.data.samples import EARTH_RADIUS
from popdask.errors import SettingError
from popdask.output.figures.geography.coastlines import coast, shores
from popdask.output.figures.style import INK, MUTED, colours, panels, plain
from popdask.output.look import cluster_names
from popdask.reducers.prediction.geography import Extent, Places
from popdask.settings.results import PlotOptions

_LAND, _MARGIN = "#f1f2f4", 0.1


@dataclass(frozen=True)
class Map:
    figure: Figure
    axes: Axes
    places: Places
    extent: Extent
    stretch: float
    """The length on paper of a unit of x, in units of y."""
    note: str
    """For the caption."""

    def shade(self, shares: np.ndarray, threshold: float, near: np.ndarray | float = 1.0) -> None:
        """Colour a grid of (y, x, cluster) by the leading cluster, as strongly as it leads."""
        shares = np.nan_to_num(shares)
        ranked = np.sort(np.dstack([shares, np.full(shares.shape[:2], threshold)]))
        lead = (shares.max(2) - ranked[..., -2]).clip(0) / (1 - threshold)
        image = to_rgba_array(colours(shares.shape[2]))[shares.argmax(2)]
        image[..., 3] = 0.8 * np.sqrt(lead.clip(0, 1)) * np.clip(near, 0, 1)
        self.show(image)

    def show(self, image: np.ndarray, **look: object) -> object:
        placed = {"extent": self.extent, "origin": "lower", "aspect": 1 / self.stretch}
        return self.axes.imshow(image, interpolation="bilinear", zorder=1.5, **placed, **look)  # type: ignore[arg-type]

    def dots(self, points: np.ndarray) -> None:
        size = 3.2 if len(points) <= 200 else 1.8
        look = {"ms": size, "color": INK, "mec": "white", "mew": size / 7, "zorder": 4}
        self.axes.plot(*points.T, "o", scalex=False, scaley=False, **look)  # type: ignore[arg-type]

    def key(self, ax: Axes | None, k: int, *more: Patch) -> None:
        patches = [
            Patch(color=c, label=plain(n))
            for c, n in zip(colours(k), cluster_names(k), strict=True)
        ]
        look = {"ncols": -(-k // 20), "handlelength": 0.9, "handleheight": 0.9}
        if ax is None:
            # The layout makes no reliable room for a legend of axes whose proportions are fixed.
            self.figure.legend(handles=[*patches, *more], loc="outside right center", **look)
        else:
            ax.legend(handles=[*patches, *more], loc="center left", bbox_to_anchor=(1, 0.5), **look)


def frames(places: Places, options: PlotOptions, ax: Axes | None, count: int = 1) -> list[Map]:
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
    shape = (north - south) / ((east - west) * stretch)
    columns = count if shape > 0.7 else 1
    height = np.clip((options.width - 50) / columns * shape + 16, 40, 150 / (count // columns))
    figure, found = panels(options, ax, float(height), count, columns)
    note = ""
    for axes in found:
        axes.set(xlim=extent[:2], ylim=extent[2:], aspect=1 / stretch)
        axes.spines[:].set_visible(True)
        for axis, column, sides in zip(
            (axes.xaxis, axes.yaxis), places.columns, ("WE", "SN"), strict=True
        ):
            axis.set_major_locator(MaxNLocator(6 if count == 1 else 3, steps=[1, 2, 3, 5, 10]))
            if places.geographic:
                axis.set_major_formatter(_degrees(sides))
            else:
                axis.set_label_text(plain(column))
        if places.geographic:
            note = _draw_scale(axes, extent) + _draw_shores(axes, extent)
    return [Map(figure, axes, places, extent, stretch, note) for axes in found]


def _degrees(sides: str) -> FuncFormatter:
    def label(value: float, _: int) -> str:
        value = round((value + 180) % 360 - 180, 6)
        return f"{abs(value):.8g}°{sides[int(value > 0)] if value % 180 else ''}"

    return FuncFormatter(label)


def _draw_scale(axes: Axes, extent: Extent) -> str:
    km_a_degree = np.radians(EARTH_RADIUS) * np.cos(np.radians(np.mean(extent[2:])))
    quarter = km_a_degree * (extent[1] - extent[0]) / 4
    lengths = np.array([1, 2, 5]) * 10 ** np.floor(np.log10(quarter))
    km = lengths[lengths <= quarter].max()
    look = {"frameon": False, "label_top": True, "sep": 2, "fontproperties": {"size": 6}}
    bar = AnchoredSizeBar(
        axes.transData, km / km_a_degree, f"{km:,g} km", "lower left", 0.4, **look
    )
    axes.add_artist(bar)
    return " The scale holds at the middle latitude."


def _draw_shores(axes: Axes, extent: Extent) -> str:
    if not (outlines := shores(extent)):
        return ""
    paint = [_LAND if dry else "white" for _, dry in outlines]
    shapes = PolyCollection([points for points, _ in outlines], facecolors=paint, linewidths=0)
    axes.add_collection(shapes, autolim=False)
    lines = Path.make_compound_path(*(coast(points) for points, _ in outlines))
    axes.add_artist(PathPatch(lines, fill=False, color=MUTED, lw=0.3, zorder=2))
    return " Coastlines: GSHHG."
