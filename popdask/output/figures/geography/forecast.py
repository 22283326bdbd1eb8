"""Maps of a prediction: the present, the future and the change."""

import numpy as np
import pandas as pd
from matplotlib.patches import Patch
from scipy.spatial import KDTree

from popdask.output.figures.geography.frame import Map, frames
from popdask.output.figures.style import INK, Drawing, styled
from popdask.reducers.prediction.geography import Places, grid
from popdask.settings.results import PlotOptions

_CELLS, _MOST_POINTS = 500, 400_000
_HATCH = "/////"


@styled
def forecast(samples: Places, tables: dict[str, pd.DataFrame], options: PlotOptions) -> Drawing:
    """A panel for each of `tables`, which are predictions with the samples' coordinate columns."""
    last, columns = list(tables.values())[-1], samples.columns
    centre = samples.table.iloc[:, 0].mean()

    def located(table: pd.DataFrame) -> Places:
        return Places(table[columns], samples.geographic).around(centre)

    sheets = frames(located(last), options, None, len(tables) + ("change" in last))
    shown = [*tables.items(), ("Change", last)]
    for sheet, (title, table) in zip(sheets, shown, strict=False):
        places = located(table).around(np.mean(sheet.extent[:2]))
        rows = _nearest_rows(sheet, places.table.to_numpy())
        values = table.iloc[rows.ravel()]
        if title == "Change":
            change = np.where(rows < 0, np.nan, values["change"].to_numpy().reshape(rows.shape))
            image = sheet.show(change, cmap="YlOrRd", vmin=0, vmax=1)
            label = "Share that changes"
            sheet.figure.colorbar(image, ax=sheet.axes, label=label, shrink=0.8)  # type: ignore[arg-type]
        else:
            shares = values.filter(regex=r"^cluster_\d+$").to_numpy().reshape(*rows.shape, -1)
            sheet.shade(shares, options.threshold, rows >= 0)
        if (
            outside := (values["extrapolated"] != "").to_numpy().reshape(rows.shape) & (rows >= 0)
        ).any():
            look: dict = {"colors": "none", "hatches": [_HATCH], "origin": "lower", "zorder": 3}
            marks = sheet.axes.contourf(outside, [0.5, 2], extent=sheet.extent, **look)
            marks.set_hatch_linewidth(0.3)
        sheet.dots(samples.around(np.mean(sheet.extent[:2])).table.drop_duplicates().to_numpy())
        sheet.axes.set_title(title)
    hatched = Patch(fill=False, hatch=_HATCH, ec=INK, lw=0.3, label="Extrapolated")
    sheets[0].key(None, shares.shape[2], hatched)
    return Drawing(sheets[0].figure, last, "")


def _nearest_rows(sheet: Map, points: np.ndarray) -> np.ndarray:
    """(y, x): the point whose cell holds each pixel, or -1. Cells are as wide as points are
    apart."""
    used = np.random.default_rng(0).permutation(len(points))[:_MOST_POINTS]
    spots, first = np.unique(points[used], axis=0, return_index=True)
    tree = KDTree(spots)
    apart = tree.query(spots[:: len(spots) // 2000 + 1], [min(5, len(spots))])[0]
    thinned = 2 if len(used) < len(points) else 1
    radius = thinned * 0.75 * np.median(apart) or np.ptp(sheet.extent[:2]) / 20
    found = tree.query(grid(sheet.extent, _CELLS), distance_upper_bound=radius)[1]
    return np.append(used[first], -1)[found].reshape(_CELLS, _CELLS)
