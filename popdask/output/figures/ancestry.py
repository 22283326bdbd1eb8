"""The plots made of bars: a model over K, its modes, and models side by side."""

from matplotlib.axes import Axes

from popdask.errors import SettingError
from popdask.output.figures.arrangement import arrange
from popdask.output.figures.bars import Row, draw_bars
from popdask.output.figures.style import Drawing
from popdask.output.selection import chosen_ks, chosen_model, chosen_models
from popdask.reducers.analysis import Analysis
from popdask.reducers.choice_of_k.criteria import featured_k
from popdask.reducers.fit import Fit
from popdask.reducers.solution import Solution
from popdask.settings.results import PlotOptions

KEY = "Each thin bar is an individual, divided by its estimated share in each cluster."
MAX_MODES = 6
"""Shown at one K; the tables list them all."""


def row(fit: Fit, solution: Solution, label: str) -> Row:
    return Row(
        solution.q, label, f"{solution.size} of {fit.size}\nchains" * (solution.size < fit.size)
    )


def mode_rows(fit: Fit, limit: int = MAX_MODES) -> list[Row]:
    return [row(fit, mode, f"K = {fit.k}\n{mode.name}") for mode in fit.modes[:limit]]


def bars(analysis: Analysis, options: PlotOptions, ax: Axes | None = None) -> Drawing:
    """One row for each K, and for each model if several are named."""
    if len(options.model) > 1:
        return _side_by_side(
            analysis, options, ax, analysis.ks(analysis.find_model(options.model[0]))
        )
    model = chosen_model(analysis, options)
    fits = [analysis.fit(model, k) for k in chosen_ks(analysis, options, model)]
    rows = [row(fit, fit.select(options.mode, options.best), f"K = {fit.k}") for fit in fits]
    return _draw(analysis, rows, options, ax, f"Ancestry under {model}.")


def modes(analysis: Analysis, options: PlotOptions, ax: Axes | None = None) -> Drawing:
    """One row for each mode."""
    model = chosen_model(analysis, options)
    fits = [analysis.fit(model, k) for k in chosen_ks(analysis, options, model)]
    rows = [each for fit in fits for each in mode_rows(fit)]
    return _draw(analysis, rows, options, ax, f"The main modes of {model}.")


def compare(analysis: Analysis, options: PlotOptions, ax: Axes | None = None) -> Drawing:
    """Models in matching colours, by default at the largest K that any of them supports."""
    models = chosen_models(analysis, options)
    if len(models) < 2:
        raise SettingError("There is only one model here, and a comparison needs two.")
    return _side_by_side(analysis, options, ax, [comparison_k(analysis, models)])


def comparison_k(analysis: Analysis, models: list[str]) -> int:
    """The K, among those that all the models have, nearest to the largest that any supports."""
    shared = set.intersection(*(set(analysis.ks(model)) for model in models))
    if not shared:
        raise SettingError(f"{' and '.join(models)} have no K in common.")
    wanted = max(2, *(featured_k(analysis, model) for model in models))
    return min(sorted(shared), key=lambda k: abs(k - wanted))


def _side_by_side(
    analysis: Analysis, options: PlotOptions, ax: Axes | None, default: list[int]
) -> Drawing:
    ks = options.k or [k for k in default if k > 1] or default
    fits = [analysis.fit(model, k) for k in ks for model in chosen_models(analysis, options)]
    rows = [row(f, f.select(options.mode, options.best), f"{f.model}\nK = {f.k}") for f in fits]
    return _draw(analysis, rows, options, ax, "The models in the same colours and order.")


def _draw(
    analysis: Analysis, rows: list[Row], options: PlotOptions, ax: Axes | None, caption: str
) -> Drawing:
    finest = max(rows, key=lambda each: each.q.sizes["cluster"])
    arrangement = arrange(analysis, options, finest.q)
    return draw_bars(rows, arrangement, options, ax, caption=f"{caption} {KEY}")
