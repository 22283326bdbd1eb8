"""The plots that check the clusters against the genotypes: PCA, F_ST and residuals."""

import pandas as pd
from matplotlib.axes import Axes

from popdask.errors import PopdaskError
from popdask.output.figures.ordination import plot_pca
from popdask.output.figures.style import Drawing, colours, panels, plain, styled
from popdask.output.heatmaps import plot_fst, plot_residuals
from popdask.output.look import chosen_names
from popdask.output.selection import chosen_fit
from popdask.reducers.analysis import Analysis
from popdask.reducers.model_fit.checks import differentiation, ordination, residual_check
from popdask.settings.results import PlotOptions

_SHAPE = 0.75


@styled
def pca(analysis: Analysis, options: PlotOptions, ax: Axes | None = None) -> Drawing:
    if isinstance(result := ordination(analysis), str):
        raise PopdaskError(result)
    fit = chosen_fit(analysis, options)
    if analysis.variant(fit.model) == "balanced":
        raise PopdaskError("The PCA shows every individual. Choose a model that is not balanced.")
    figure, (axes,) = panels(options, ax, options.width * _SHAPE)
    q = fit.select(options.mode, options.best).q.to_numpy()
    plot_pca(result, q, colours=colours(fit.k), ax=axes)
    if legend := axes.get_legend():
        for text, name in zip(legend.get_texts(), chosen_names(fit.k), strict=False):
            text.set_text(plain(name))
    caption = (
        "Principal components of the genotypes, which use no model. Individuals have the colour "
        f"of their main cluster under {fit.model} at K = {fit.k}."
    )
    return Drawing(figure, result.scores.rename_axis("id"), caption)


@styled
def fst(analysis: Analysis, options: PlotOptions, ax: Axes | None = None) -> Drawing:
    if isinstance(result := differentiation(analysis), str):
        raise PopdaskError(result)
    figure, (axes,) = panels(options, ax, options.width * _SHAPE)
    plot_fst(result, ax=axes)
    caption = f"{result.attrs['statistic']} between each pair of sampling sites."
    return Drawing(figure, result.rename_axis("site"), caption)


@styled
def residuals(analysis: Analysis, options: PlotOptions, ax: Axes | None = None) -> Drawing:
    fit = chosen_fit(analysis, options)
    if isinstance(check := residual_check(analysis, fit.model, fit.k), str):
        raise PopdaskError(check)
    figure, (axes,) = panels(options, ax, options.width * _SHAPE)
    plot_residuals(check, ax=axes)
    caption = (
        f"Correlations of genotype residuals under {fit.model} at K = {fit.k}. They are near zero "
        "where the model fits; a positive block is missed structure, and a lone cell is kinship."
    )
    numbers = check.relatives if check.by_site is None else check.by_site.rename_axis("site")
    return Drawing(figure, pd.DataFrame(numbers), caption)
