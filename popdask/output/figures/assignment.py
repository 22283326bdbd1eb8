"""Probabilities of hybrid classes and of sources, and the references' confusion."""

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes

from popdask.errors import SettingError
from popdask.output.figures.arrangement import Arrangement, arrange
from popdask.output.figures.bars import Row, draw_bars
from popdask.output.figures.style import INK, Drawing, panels, plain, styled
from popdask.output.verdict.hybrids import class_in_words
from popdask.reducers.analysis import Analysis
from popdask.reducers.assignment.classes import class_table, classified
from popdask.reducers.assignment.sources import LEVEL
from popdask.settings.results import PlotOptions


def _shares(table: pd.DataFrame) -> xr.DataArray:
    return xr.DataArray(table.to_numpy(float), {"sample": list(table.index)}, ("sample", "cluster"))


def classes(analysis: Analysis, options: PlotOptions, ax: Axes | None = None) -> Drawing:
    if not (fits := classified(analysis)):
        raise SettingError("There are no hybrid classes here. Run with --model hybrids.")
    table = class_table(fits[0].select(options.mode, options.best)).drop(columns="class")
    q, caption = _shares(table), "Each individual's probability of each hybrid class."
    key = [class_in_words(name) for name in table]
    rows, order = [Row(q, "Probability")], arrange(analysis, options, q)
    figure = draw_bars(rows, order, options, ax, key=key).figure
    return Drawing(figure, table.loc[order.table.index], caption, (len(key),))


def shares(table: pd.DataFrame, label: str, options: PlotOptions, caption: str) -> Drawing:
    """Bars of individuals by the columns of `table`, grouped by the largest."""
    q = table.to_numpy()
    order = Arrangement(table.iloc[np.lexsort([-q.max(1), q.argmax(1)]), :0])
    figure = draw_bars([Row(_shares(table), label)], order, options, key=list(table)).figure
    return Drawing(figure, table.loc[order.table.index], caption, (q.shape[1],))


@styled
def proportions(table: pd.DataFrame, options: PlotOptions) -> Drawing:
    figure, (axes,) = panels(options, None, 18 + 4 * len(table))
    places = np.arange(len(table))
    axes.hlines(places, table["low"], table["high"], color=INK, lw=0.9)
    axes.plot(table["proportion"], places, "o", color=INK, clip_on=False)
    axes.set_yticks(places, [plain(name) for name in table.index], color=INK)
    axes.set(xlim=(0, None), ylim=(len(table) - 0.5, -0.5), xlabel="Share of the mixture")
    return Drawing(figure, table, f"Each source's share, with its {LEVEL:.0%} credible interval.")
