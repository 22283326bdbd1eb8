"""The course of the chains, and the posterior of LOCPRIOR's r."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import LineCollection
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from popdask.errors import SettingError
from popdask.output.figures.style import ACCENT, INK, MUTED, Drawing, panels, plain, styled
from popdask.output.selection import chosen_fit, chosen_ks, chosen_models
from popdask.reducers.analysis import Analysis
from popdask.reducers.summary import R_LEVEL, r_posterior
from popdask.settings.results import PlotOptions

_TRACED = {
    "log_likelihood": "Log-likelihood",
    "r": "r",
    "alpha": "Alpha",
    "fst": "F",
    "recombination_rate": "Rate of ancestry changes",
}
_MAX_CHAINS, _MAX_DRAWS = 16, 200
_SHADES = ("#1f4e79", "#2f7fa8", "#5a6b7b", "#3d9a9e")


@styled
def traces(analysis: Analysis, options: PlotOptions, ax: Axes | None = None) -> Drawing:
    """One panel a quantity and one line a chain."""
    fit = chosen_fit(analysis, options)
    names = [name for name in _TRACED if name in fit.group]
    if not names:
        raise SettingError("These results hold no draws, so there are no traces.")
    chains = slice(None, None, -(-fit.size // _MAX_CHAINS))
    draws = slice(None, None, -(-fit.group.sizes["draw"] // _MAX_DRAWS))
    shown = fit.group[names].isel(chain=chains, draw=draws).reset_coords(drop=True).compute()
    shown = shown.mean("cluster") if "cluster" in shown.dims else shown
    thinning = fit.group.attrs.get("thinning")
    x = (shown["draw"].to_numpy() + 1) * (thinning or 1)
    major = np.isin(shown["chain"], fit.major.group["chain"])
    paint = [_SHADES[i % len(_SHADES)] if usual else ACCENT for i, usual in enumerate(major)]

    figure, axes = panels(options, ax, 40, len(names), 3 if len(names) == 3 else 2)
    for panel, name in zip(axes, names, strict=True):
        values = shown[name].to_numpy()
        lines = np.dstack(np.broadcast_arrays(x, values))
        panel.add_collection(LineCollection(list(lines), colors=paint, linewidths=0.4, alpha=0.55))
        if values.min() > 0 and values.max() > 100 * values.min():
            panel.set_yscale("log")
            _plain_logs(panel.yaxis)
        else:
            panel.yaxis.set_major_locator(MaxNLocator(4))
        panel.autoscale()
        averaged = "cluster" in fit.group[name].dims and fit.k > 1
        panel.set_title(_TRACED[name] + (" (mean of clusters)" if averaged else ""))
        panel.set_xlabel("Sweeps after the burn-in" if thinning else "Draw")
        panel.xaxis.set_major_locator(MaxNLocator(4, integer=True))
    which = f"{len(major)} of the {fit.size}" if len(major) < fit.size else "the"
    caption = f"Traces of {which} chains of {fit.model} at K = {fit.k}."
    if {"alpha", "fst"} & set(names):
        caption += " Alpha and F may wander near zero without harm."
    if not major.all():
        caption += " Red chains are in a minor mode."
    return Drawing(figure, shown.to_dataframe(), caption)


@styled
def r(analysis: Analysis, options: PlotOptions, ax: Axes | None = None) -> Drawing:
    """The distribution of r at each K, for every model that has one."""
    fits = [
        fit
        for model in chosen_models(analysis, options)
        for k in chosen_ks(analysis, options, model)
        if "r" in (fit := analysis.fit(model, k)).group and k > 1
    ]
    if not fits:
        raise SettingError("There are no draws of r: it needs a LOCPRIOR model and K of 2 or more.")
    models = list(dict.fromkeys(fit.model for fit in fits))
    figure, (axes,) = panels(options, ax, 52)
    room = 0.8 / len(models)
    for fit in fits:
        place = models.index(fit.model)
        x, shade = fit.k - 0.4 + (place + 0.5) * room, (INK, ACCENT, *_SHADES)[place % 6]
        logs = np.log(np.maximum(fit.major.draws("r").to_numpy().ravel(), 1e-30))
        if np.ptp(logs) > 0:
            counts, edges = np.histogram(logs, 30, tuple(np.quantile(logs, [0.002, 0.998])))
            width = np.convolve(counts, [1, 2, 3, 2, 1], "same")
            width = width / width.max() * min(room * 0.45, 0.25)
            y = np.exp((edges[1:] + edges[:-1]) / 2)
            axes.fill_betweenx(y, x - width, x + width, color=shade, alpha=0.2, lw=0)
        mean, low, high = r_posterior(fit)
        axes.plot([x, x], [low, high], color=shade)
        first = fit is next(each for each in fits if each.model == fit.model)
        axes.plot(x, mean, "o", color=shade, label=plain(fit.model) if first else None)
    axes.axhline(1, color=MUTED, lw=0.6, ls=(0, (4, 3)))
    ks = sorted({fit.k for fit in fits})
    axes.set(yscale="log", xlabel="K", ylabel="r", xlim=(ks[0] - 0.6, ks[-1] + 0.6), xticks=ks)
    _plain_logs(axes.yaxis)
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, borderaxespad=0, handletextpad=0)
    index = pd.MultiIndex.from_tuples([(fit.model, fit.k) for fit in fits], names=("model", "k"))
    numbers = pd.DataFrame([r_posterior(fit) for fit in fits], index, ["r", "low", "high"])
    caption = (
        f"The posterior of r, with its mean and {R_LEVEL:.0%} interval. Near or below the dashed "
        "line, the sampling locations are informative about ancestry."
    )
    return Drawing(figure, numbers, caption)


def _plain_logs(axis: Axis) -> None:
    """Label a log axis with plain numbers; the default needs the slow typesetter of formulas."""
    low, high = axis.get_data_interval()
    if high < 300 * low:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_locator(NullLocator())
