"""What the covariates do: predicted bars, the two criteria of selection, and coefficients."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from scipy.ndimage import gaussian_filter1d

from popdask.errors import SettingError
from popdask.output.figures.ancestry import comparison_k, row
from popdask.output.figures.arrangement import arrange
from popdask.output.figures.bars import Row, draw_bars
from popdask.output.figures.style import (
    ACCENT,
    FAINT,
    INK,
    MUTED,
    Drawing,
    colours,
    panels,
    plain,
    styled,
)
from popdask.output.look import cluster_names, clusters_in_words
from popdask.output.selection import chosen_covariate_fit, chosen_covariate_models, chosen_models
from popdask.output.verdict.covariates import meaning
from popdask.reducers.analysis import Analysis
from popdask.reducers.choice_of_k.crossvalidation import ranking, scores
from popdask.reducers.prediction import coefficients as regression
from popdask.reducers.prediction.membership import (
    CORRELATION_LEVEL,
    correlation,
    correlation_table,
    covariate_models,
    predicted_q,
)
from popdask.settings.results import PlotOptions

PREDICTED_KEY = (
    "Membership estimated from genotypes and covariates, above that predicted from the covariates "
    "alone."
)
MAX_PANELS = 48
_BINS = 120


def predicted_rows(analysis: Analysis, model: str, k: int, options: PlotOptions) -> list[Row]:
    fit = analysis.fit(model, k)
    solution = fit.select(options.mode, options.best)
    r = correlation(analysis, model, solution).correlation
    note = "" if np.isnan(r) else f"correlation\n{r:z.3f}"
    return [
        row(fit, solution, f"{model}\nK = {k}, estimated"),
        Row(predicted_q(analysis, model, solution), f"{model}\nK = {k}, predicted", note),
    ]


def predicted(analysis: Analysis, options: PlotOptions, ax: Axes | None = None) -> Drawing:
    """Estimated over predicted bars for each model with covariates (Jay et al., Figure 4)."""
    models = chosen_covariate_models(analysis, options)
    ks = options.k or [comparison_k(analysis, models)]
    rows = [each for k in ks for m in models for each in predicted_rows(analysis, m, k, options)]
    finest = max(rows, key=lambda each: each.q.sizes["cluster"])
    return draw_bars(rows, arrange(analysis, options, finest.q), options, ax, caption=PREDICTED_KEY)


@styled
def selection(analysis: Analysis, options: PlotOptions, ax: Axes | None = None) -> Drawing:
    """The correlation and the cross-validation score of each model (Jay et al., Figure 5)."""
    scored = {model for model, _ in scores(analysis)}
    regressions = covariate_models(analysis)
    models = [m for m in chosen_models(analysis, options) if m in scored or m in regressions]
    if not models:
        raise SettingError(
            "There are neither covariates nor cross-validation scores to compare. Run: "
            f"{analysis.command('extend', '--crossval')}"
        )
    if len(options.k) > 1:
        raise SettingError("This plot shows one K at a time. Give one number to -k.")
    k = options.k[0] if options.k else comparison_k(analysis, models)
    keys = [(model, analysis.fit(model, k).k) for model in models]
    fitted = [key for key in keys if key[0] in regressions]
    correlations = correlation_table(analysis, fitted, options.mode, options.best)
    ranks = ranking(analysis, keys)

    views = []
    if correlations["correlation"].notna().any():
        views.append(
            (
                "Correlation",
                "Estimated with predicted membership",
                correlations[["correlation", "low", "high"]],
            )
        )
    for name, members in ranks.groupby("family", sort=False):
        score, error = members["validation_score"], members["validation_score_error"].fillna(0)
        title = "Cross-validation" + f", {name}" * (ranks["family"].nunique() > 1)
        bounds = pd.concat([score, score - error, score + error], axis=1)
        views.append((title, "Log probability of held-out loci", bounds))
    if not views:
        raise SettingError(f"At K = {k} there is no prediction to judge. Choose another -k.")
    columns = 1 if options.width < 130 else 2
    figure, axes = panels(options, ax, 22 + 5 * len(models), len(views), columns)
    for panel, (title, label, bounds) in zip(axes, views, strict=True):
        _dots(
            panel, bounds.loc[[key for key in keys if key in bounds.index]], title != "Correlation"
        )
        panel.set(title=title, xlabel=label)
    caption = (
        f"The models at K = {k}; further right is better. Lines are Fisher's "
        f"{CORRELATION_LEVEL:.0%} interval of a correlation, and one bootstrap SD over chains on "
        "each side of a score. A red ring marks the best score. Scores in different panels cannot "
        "be compared."
    )
    return Drawing(figure, pd.concat([correlations, ranks], axis=1), caption)


def _dots(axes: Axes, bounds: pd.DataFrame, ring: bool) -> None:
    (value, low, high), places = bounds.to_numpy(float).T, np.arange(len(bounds))
    axes.hlines(places, low, high, color=INK, lw=0.9)
    axes.plot(value, places, "o", color=INK)
    if ring and len(value) > 1:
        axes.plot(value.max(), value.argmax(), "o", ms=9, mfc="none", mec=ACCENT, mew=1.2)
    axes.set_yticks(places, [plain(model, 30) for model, _ in bounds.index], color=INK)
    axes.set_ylim(len(bounds) - 0.5, -0.5)
    axes.grid(axis="y", color=FAINT, lw=0.5)
    axes.set_axisbelow(True)
    axes.margins(x=0.1)
    axes.xaxis.set_major_locator(MaxNLocator(4))


@styled
def coefficients(analysis: Analysis, options: PlotOptions, ax: Axes | None = None) -> Drawing:
    """One panel a coefficient, with each cluster's posterior density (Jay et al., Figure 1)."""
    fit = chosen_covariate_fit(analysis, options)
    solution = fit.select(options.mode, options.best)
    problem = analysis.store.problems[fit.model]
    found = regression.coefficients(problem, solution, options.reference)
    names, clusters = found.draws["coefficient"].values, found.draws["cluster"].values
    if len(names) > MAX_PANELS:
        raise SettingError(
            f"{fit.model} has {len(names)} coefficients, and a figure holds {MAX_PANELS}. "
            "popdask export writes them all as a table."
        )
    columns = int(np.clip(options.width // 42, 1, 3 if len(names) in (5, 6, 9) else 4))
    figure, axes = panels(options, ax, 30 if len(names) > columns else 42, len(names), columns)
    letters = int(options.width / min(columns, len(names)) / 1.55)
    paint = [colours(fit.k)[cluster - 1] for cluster in clusters]
    for panel, name, draws in zip(axes, names, found.draws.values.swapaxes(0, 1), strict=True):
        for values, colour in zip(draws.T, paint, strict=True):
            panel.plot(*_density(values), color=colour, lw=0.9)
        panel.axvline(0, color=MUTED, lw=0.6, ls=":", zorder=0)
        panel.set(yticks=[], ylim=(0, None))
        lines = name.removesuffix("]").split("[", 1)  # a factor above its level
        panel.set_title("\n".join(plain(line, letters) for line in lines), size=7)
        panel.spines["left"].set_visible(False)
        panel.xaxis.set_major_locator(MaxNLocator(3))
    labels = [plain(cluster_names(fit.k)[cluster - 1]) for cluster in clusters]
    handles = [Line2D([], [], color=colour) for colour in paint]
    title = f"Against the reference, {plain(clusters_in_words([found.reference], fit.k))}"
    key = {"ncols": min(len(paint), 2 * columns), "handlelength": 1.2, "title_fontsize": 7}
    if ax is None:
        figure.legend(handles, labels, title=title, loc="outside upper center", **key)
    else:
        ax.legend(handles, labels, title=title, loc="lower center", bbox_to_anchor=(0.5, 1), **key)
    caption = f"Posterior densities of the coefficients of {fit.model} at K = {fit.k}."
    return Drawing(figure, found.table(), f"{caption} {meaning(problem, found)}")


def _density(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A Gaussian kernel estimate on bins, with Scott's bandwidth."""
    bandwidth = float(values.std()) * len(values) ** -0.2 or 1e-9
    limits = values.min() - 3 * bandwidth, values.max() + 3 * bandwidth
    heights, edges = np.histogram(values, _BINS, limits, density=True)
    smooth = gaussian_filter1d(heights, bandwidth / (edges[1] - edges[0]), mode="constant")
    return (edges[1:] + edges[:-1]) / 2, smooth
