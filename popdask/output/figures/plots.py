"""Every kind of plot. A new kind is a function here and a name in `settings.results.PLOT_KINDS`."""

from collections.abc import Callable

from matplotlib.axes import Axes

from popdask.output.figures import (
    ancestry,
    assignment,
    covariates,
    curves,
    evidence,
    misfit,
    traces,
)
from popdask.output.figures.geography import distance, maps
from popdask.output.figures.style import Drawing
from popdask.reducers.analysis import Analysis
from popdask.settings.results import PlotOptions

PLOTS: dict[str, Callable[[Analysis, PlotOptions, Axes | None], Drawing]] = {
    "bars": ancestry.bars,
    "modes": ancestry.modes,
    "compare": ancestry.compare,
    "criteria": curves.criteria,
    "evidence": evidence.by_k,
    "traces": traces.traces,
    "r": traces.r,
    "pca": misfit.pca,
    "fst": misfit.fst,
    "residuals": misfit.residuals,
    "map": maps.ancestry,
    "distance": distance.distance,
    "surface": maps.surface,
    "predicted": covariates.predicted,
    "selection": covariates.selection,
    "coefficients": covariates.coefficients,
    "classes": assignment.classes,
}
