"""The criteria against K."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from popdask.errors import SettingError
from popdask.output.figures.style import ACCENT, INK, MUTED, Drawing, panels, styled
from popdask.output.selection import chosen_model
from popdask.output.verdict.wording import CRITERIA, label
from popdask.reducers.analysis import Analysis
from popdask.reducers.choice_of_k.criteria import Choice, choices
from popdask.reducers.summary import criteria_table
from popdask.settings.results import PlotOptions

_MARKERS = "os^D"


@styled
def criteria(analysis: Analysis, options: PlotOptions, ax: Axes | None = None) -> Drawing:
    """One panel for each criterion that has values, on the same axis of K."""
    model = chosen_model(analysis, options)
    by_panel: dict[str, list[Choice]] = {}
    for choice in choices(analysis, model):
        if choice.values.notnull().any():
            by_panel.setdefault(CRITERIA[choice.name][1], []).append(choice)
    if not by_panel:
        reasons = dict.fromkeys(choice.why for choice in choices(analysis, model))
        raise SettingError(f"No criterion for K has values: {'; '.join(reasons)}.")
    ks = analysis.ks(model)
    columns = 1 if options.width < 110 else 2 if len(by_panel) == 4 else 3
    figure, axes = panels(options, ax, 56, len(by_panel), columns)
    for panel, (title, members) in zip(axes, by_panel.items(), strict=True):
        (_curve if len(members) == 1 else _counts)(panel, members)
        panel.set(title=title, xlabel="K", xlim=(ks[0] - 0.5, ks[-1] + 0.5))
        panel.xaxis.set_major_locator(MaxNLocator(11, integer=True, min_n_ticks=1))
    caption = (
        f"Criteria for K under {model}. Grey points are single chains (triangles lie below the "
        "axis), the line follows the best mode, and a red ring marks the K that a "
        "criterion prefers."
    )
    if CRITERIA["support"][1] in by_panel:
        caption += (
            " A new cluster counts if its gain is above the dashed line, unless the chains "
            "disagree on it (hollow points) or it holds only a few individuals."
        )
    return Drawing(figure, criteria_table(analysis, model), caption)


def _curve(axes: Axes, members: list[Choice]) -> None:
    (choice,) = members
    k, values = choice.values["k"].to_numpy(), choice.values.to_numpy()
    if choice.name == "support":
        axes.axhline(1, color=MUTED, lw=0.6, ls=(0, (4, 3)))
        unsure = (
            choice.others["reproducibility"] <= choice.others["reproducibility_needed"]
        ).values
        axes.plot(k[unsure], values[unsure], "o", mfc="white", mec=INK, ms=3.4, mew=0.7, zorder=3)
    if choice.points:
        x = [at + np.linspace(-0.18, 0.18, len(v) + 2)[1:-1] for at, v in choice.points.items()]
        y = np.concatenate(list(choice.points.values()))
        # One stuck chain far below the rest would flatten the curve, so it is shown at the edge.
        floor = min(values.min() - max(np.ptp(values), 10) / 2, np.quantile(y, 0.1))
        for marker, shown in (("o", y >= floor), ("v", y < floor)):
            at = np.concatenate(x)[shown], np.maximum(y[shown], floor)
            axes.plot(*at, marker, color=MUTED, alpha=0.45, ms=2.6, mew=0)
    if choice.error is not None:
        axes.vlines(k, values - 2 * choice.error, values + 2 * choice.error, color=INK, lw=0.7)
    axes.plot(k, values, "o-", color=INK, ms=3)
    if choice.k is not None and choice.values.sel(k=choice.k).notnull():
        axes.plot(
            choice.k, choice.values.sel(k=choice.k), "o", ms=9, mfc="none", mec=ACCENT, mew=1.2
        )
    axes.margins(y=0.08)
    axes.yaxis.set_major_locator(MaxNLocator(5))
    if choice.name == "support":
        axes.set_yscale("symlog", linthresh=1)
        axes.set_ylim(-0.1, 2 * max(np.nanmax(values), 1))
        axes.yaxis.set_major_formatter("{x:g}")


def _counts(axes: Axes, members: list[Choice]) -> None:
    """Whole numbers often coincide, so each criterion is shifted a little."""
    shifts = np.linspace(-0.21, 0.21, len(members))
    for place, (choice, shift) in enumerate(zip(members, shifts, strict=True)):
        axes.plot(
            choice.values["k"] + shift, choice.values, _MARKERS[place % len(_MARKERS)],
            color=INK, mfc="white" if place % 2 else INK, ms=2.8, mew=0.6, label=label(choice),
        )  # fmt: skip
    top = max(float(choice.values.max()) for choice in members)
    axes.set_ylim(-0.4, 1.3 * top + 0.8)
    axes.yaxis.set_major_locator(MaxNLocator(6, integer=True))
    axes.legend(loc="upper left", ncols=2, handletextpad=0, columnspacing=0.4, borderaxespad=0)
