"""The figure of the evidence."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from popdask.errors import SettingError
from popdask.output.figures.style import Drawing, colours, panels, plain, styled
from popdask.output.selection import chosen_models
from popdask.reducers.analysis import Analysis
from popdask.reducers.choice_of_k import evidence
from popdask.settings.results import PlotOptions


@styled
def by_k(analysis: Analysis, options: PlotOptions, ax: Axes | None = None) -> Drawing:
    """Every model's log evidence on one scale, and beside it the posterior over K."""
    table = evidence.evidence_table(analysis)
    if table.empty:
        raise SettingError(f"There is no evidence. Run: {analysis.command('extend', '--evidence')}")
    models = [m for m in chosen_models(analysis, options) if evidence.trusted(analysis, m)]
    if not models:
        raise SettingError("No estimate of the evidence can be trusted. The summary says why.")
    table = table.loc[models]
    ks = table.index.get_level_values("k")
    count = 1 + table["posterior"].notna().any()
    figure, axes = panels(options, ax, 62, count, 1 if options.width < 110 else 2)
    width = 0.8 / len(models)
    for place, (model, colour) in enumerate(zip(models, colours(len(models)), strict=True)):
        rows = table.loc[model]
        shift = (place - (len(models) - 1) / 2) * width
        axes[0].errorbar(
            rows.index + shift / 5, rows["log_evidence"], 2 * rows["log_evidence_error"],
            fmt="o-", color=colour, elinewidth=0.7, label=plain(model),
        )  # fmt: skip
        if rows["posterior"].notna().any():
            x = rows.index + shift
            axes[1].bar(x, rows["posterior"], 0.9 * width, color=colour)
            axes[1].vlines(x, rows["posterior_low"], rows["posterior_high"], "black", lw=0.7)
            axes[1].set_ylim(0, 1.02)
    for panel, title in zip(axes, ("Log evidence", "Posterior probability"), strict=False):
        panel.set(title=title, xlabel="K", xlim=(ks.min() - 0.5, ks.max() + 0.5))
        panel.xaxis.set_major_locator(MaxNLocator(11, integer=True, min_n_ticks=1))
    axes[0].legend()
    caption = "The log evidence with two standard errors"
    if count > 1:
        caption += f", and each model's posterior over K with its {evidence.LEVEL:.0%} interval"
    gaps = " A K with no point is withheld." * bool(np.isnan(table["log_evidence"]).any())
    return Drawing(figure, table.drop(columns="doubt"), f"{caption}.{gaps}")
