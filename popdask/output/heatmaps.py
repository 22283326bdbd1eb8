"""Heat maps of pairwise F_ST, and of the correlations of residuals."""

from collections.abc import Collection

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes

from popdask.output.figures.style import Sheet, plain
from popdask.reducers.residuals import FitCheck

_MAX_NUMBERED = 18
_MAX_TICKS = 60
_MAX_CELLS = 400
_LONGEST_LABEL = 28
_SMALLEST_SCALE = 0.05


def plot_fst(fst: pd.DataFrame, *, colours: str = "Blues", ax: Axes | None = None) -> Axes:
    """A heat map of `pairwise_fst`. `colours` names a matplotlib colour map."""
    values = fst.to_numpy(float, copy=True)
    np.fill_diagonal(values, np.nan)
    label = r"$\Phi_{PT}$" if fst.attrs.get("statistic") == "Phi_PT" else "$F_{ST}$"
    top = np.nanmax(values, initial=0.01)
    return _heat_map(values, list(fst.index), (0, top), f"Pairwise {label}", colours, ax)


def plot_residuals(check: FitCheck, *, colours: str = "RdBu_r", ax: Axes | None = None) -> Axes:
    """A heat map of residual correlations: pale where the model fits.

    With sites it shows their means, and a star marks each site that fits badly. Without, it shows
    individuals: in the order of the pattern that was missed, or else of the file.
    """
    if check.by_site is not None and check.sites is not None and len(check.by_site) > 1:
        values, names = check.by_site.to_numpy(), list(check.by_site.index)
        starred = np.flatnonzero(check.sites["misfit"])
        # Means over a few pairs are noisy, and would wash out the rest if they set the scale.
        solid = check.sites["individuals"].to_numpy() >= min(5, check.sites["individuals"].max())
        limit = np.nanmax(np.abs(values[np.ix_(solid, solid)]), initial=0)
    else:
        size = len(check.ids)
        order = np.argsort(check.pattern) if check.missed_structure else np.arange(size)
        values, starred = _shrunk(check.correlation, order), np.empty(0, int)
        names = list(check.ids[order]) if size <= _MAX_TICKS else []
        limit = np.nanmax(np.abs(values), initial=0)
    # Noise fills any scale that is fitted to it, so a good fit gets a wider one.
    limit = max(_SMALLEST_SCALE, limit if check.missed_structure else min(1, 2 * limit))
    label = "Correlation of residuals"
    ax = _heat_map(values, names, (-limit, limit), label, colours, ax, list(starred))
    if len(starred):
        ax.set_xlabel("* more alike than ancestry explains")
    elif check.missed_structure and len(values) < len(check.ids) and names:
        ax.set_xlabel("A missed pattern lies within sites, where these means hide it")
    elif not names:
        by = "by the pattern in their residuals" if check.missed_structure else "in file order"
        ax.set_xlabel(f"Individuals, {by}")
    return ax


def _shrunk(correlation: np.ndarray, order: np.ndarray) -> np.ndarray:
    """The matrix in that order, as means over runs of individuals if it has too many to draw."""
    starts = np.arange(0, len(order), -(-len(order) // _MAX_CELLS))
    means = np.full((len(starts), len(starts)), np.nan)
    for row, members in zip(means, np.split(order, starts[1:]), strict=True):
        strip = correlation[members][:, order]
        totals, counts = (
            np.add.reduceat(cells.sum(axis=0), starts)
            for cells in (np.nan_to_num(strip), np.isfinite(strip))
        )
        np.divide(totals, counts, out=row, where=counts > 0)
    return means


def _heat_map(
    values: np.ndarray,
    names: list[str],
    limits: tuple[float, float],
    label: str,
    colours: str,
    ax: Axes | None,
    starred: Collection[int] = (),
) -> Axes:
    side = float(np.clip(2 + len(names) / 7, 4.6, 10))
    ax = ax or Sheet(figsize=(side + 1.2, side), layout="constrained").add_subplot()
    palette = colormaps[colours].with_extremes(bad="0.85")
    image = ax.imshow(values, palette, vmin=limits[0], vmax=limits[1], interpolation="none")
    ax.figure.colorbar(image, cax=ax.inset_axes((1.03, 0.15, 0.035, 0.7)), label=label)
    ticks = range(0, len(names), max(1, -(-len(names) // _MAX_TICKS)))
    words = [plain(names[tick], _LONGEST_LABEL) + " *" * (tick in starred) for tick in ticks]
    points = 0.65 * 72 * min(ax.bbox.size) / ax.figure.dpi / max(1, len(ticks))
    size = float(np.clip(points, 4, 9))
    upright = len(words) <= 20 and max(map(len, words), default=0) * size * 0.45 < points
    ax.set_xticks(ticks, words, rotation=0 if upright else 90, fontsize=size)
    ax.set_yticks(ticks, words, fontsize=size)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    if len(values) <= _MAX_NUMBERED:
        for row, column in np.argwhere(np.isfinite(values)):
            value = values[row, column]
            ink = "white" if np.mean(palette(image.norm(value))[:3]) < 0.5 else "black"
            ax.text(column, row, f"{value:z.3f}", ha="center", va="center", color=ink,
                    fontsize=min(8, points / 2.6))  # fmt: skip
    return ax
