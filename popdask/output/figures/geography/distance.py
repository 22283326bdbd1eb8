"""Genetic against geographic distance."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from popdask.errors import SettingError
from popdask.output.figures.style import ACCENT, MUTED, Drawing, colours, panels, styled
from popdask.output.selection import chosen_fit
from popdask.reducers.analysis import Analysis
from popdask.reducers.model_fit.pattern import compared_units, pattern
from popdask.reducers.prediction.geography import Places
from popdask.settings.results import PlotOptions

_KINDS = {
    "Within a cluster": colours(1)[0],
    "Between clusters": MUTED,
    "Across a real boundary": ACCENT,
}
_MOST_DOTS, _BINS = 1500, 12


@styled
def distance(analysis: Analysis, options: PlotOptions, ax: Axes | None = None) -> Drawing:
    fit = chosen_fit(analysis, options)
    if isinstance(found := compared_units(analysis, fit.model, fit.k), str):
        raise SettingError(found)
    (units, noise), tested = found, pattern(analysis, fit.model)
    products = units.frequencies @ units.frequencies.T
    own, (a, b) = np.diag(products) - noise, np.triu_indices(len(noise), 1)
    cluster = units.q.argmax(1) + 1
    kind = (cluster[a] != cluster[b]).astype(int)
    for group in tested.groups if tested.k == fit.k else ():
        kind[np.isin(cluster[a], group) != np.isin(cluster[b], group)] = 2
    pairs = pd.DataFrame(
        {
            "geographic": units.distance[a, b],
            "genetic": (own[a] + own[b] - 2 * products[a, b]) / (2 * units.locus[-1] + 2),
            "pair": np.array(list(_KINDS))[kind],
        }
    )
    dots = pairs.sample(min(_MOST_DOTS, len(pairs)), random_state=0)
    figure, (axes,) = panels(options, ax, 75)
    bins = pd.cut(pairs["geographic"], _BINS, labels=False)
    for name, members in pairs.groupby("pair"):
        look, x, y = {"color": _KINDS[str(name)]}, "geographic", "genetic"
        chosen = dots[dots["pair"] == name]
        axes.plot(x, y, "o", data=chosen, ms=2.5, mew=0, alpha=0.4, label="_", **look)  # type: ignore[arg-type]
        means = members.groupby(bins)[[x, y]].mean()
        axes.plot(x, y, data=means, lw=1.6, label=name, zorder=3, **look)  # type: ignore[arg-type]
    on_globe = Places.find(analysis.store.samples, analysis.store.problems[fit.model]).geographic
    axes.set(xlabel=f"Geographic distance{' (km)' * on_globe}", ylabel="Genetic distance")
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3)
    caption = (
        "Nei's minimum distance between pairs of places, or of individuals where places are "
        f"mixed, by their main clusters under {fit.model} at K = {fit.k}. Lines are means. Under a "
        "plain gradient they lie on one rising curve; a boundary lifts the pairs that it parts."
    )
    return Drawing(figure, dots, caption)
