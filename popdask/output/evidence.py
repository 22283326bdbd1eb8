"""The figure of the evidence, and its sentences in the methods paragraph."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from popdask.errors import SettingError
from popdask.output.selection import chosen_models
from popdask.output.style import Drawing, colours, panels, plain, styled
from popdask.reducers import evidence
from popdask.reducers.analysis import Analysis
from popdask.reducers.findings import places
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


def methods(analysis: Analysis) -> Iterator[str]:
    if not (found := evidence.estimates(analysis)):
        return
    yield (
        f"The evidence was estimated from {min(len(one.ladders) for one in found.values())} "
        "independent ladders of 16 tempered chains that swapped with their neighbours, by "
        "Bennett's acceptance ratio, with a standard error over ladders and a uniform prior on "
        "the K tried."
    )
    if doubted := [key for key, one in found.items() if one.doubt]:
        yield f"It failed the checks of reliability, and was not used, for {places(doubted)}."
    for (model, against, k), row in evidence.bayes_factors(analysis).iterrows():
        if k == "all":
            yield (
                f"The log Bayes factor for {model} against {against} was {row.iloc[0]:z.1f} "
                f"(standard error {row.iloc[1]:.2f})."
            )
