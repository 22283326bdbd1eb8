"""The sections of maps, covariates and cross-validation."""

from collections.abc import Iterator

from popdask.data.samples import coordinate_columns
from popdask.output.figures.covariates import PREDICTED_KEY, predicted_rows
from popdask.output.look import named
from popdask.output.report.blocks import Block, Fold, Heading, Table, Text, plot
from popdask.output.report.sections.ancestry import bars
from popdask.output.verdict.covariates import meaning
from popdask.output.verdict.wording import worded
from popdask.reducers.analysis import Analysis
from popdask.reducers.choice_of_k.criteria import featured_k
from popdask.reducers.choice_of_k.crossvalidation import ranking, scores
from popdask.reducers.model_fit.pattern import main_pattern
from popdask.reducers.prediction.coefficients import LEVEL, coefficients
from popdask.reducers.prediction.membership import (
    CORRELATION_LEVEL,
    correlation_table,
    covariate_models,
    covariate_problem,
    predicted_q,
)
from popdask.reducers.tables import site_table
from popdask.settings.results import PlotOptions


def _featured(analysis: Analysis, models: list[str]) -> list[tuple[str, int]]:
    return [(model, k) for model in models if (k := featured_k(analysis, model)) > 1]


def maps(analysis: Analysis) -> Iterator[Block]:
    if coordinate_columns(analysis.store.samples):
        for place, (model, k) in enumerate(_featured(analysis, analysis.originals)):
            picture = plot(analysis, "map", model=model, k=k)
            yield Fold(f"{model} at K = {k}", [picture]) if place else picture
        if (found := main_pattern(analysis)) and found.tested:
            yield plot(analysis, "distance")


def covariates(analysis: Analysis) -> Iterator[Block]:
    models = covariate_models(analysis)
    if not (keys := _featured(analysis, models)):
        if models:
            yield Text("With a single cluster there is nothing for covariates to predict.", "note")
        return
    caption = (
        "The correlation of estimated with predicted membership in the major mode, with Fisher's "
        f"{CORRELATION_LEVEL:.0%} interval. It is measured on the individuals that were fitted, "
        "which are not independent, so the interval is only a guide."
    )
    yield Table(correlation_table(analysis, keys, None, None), caption)
    for model, k in keys:
        yield Heading(f"{model} at K = {k}")
        yield from _one_model(analysis, model, k)


def _one_model(analysis: Analysis, model: str, k: int) -> Iterator[Block]:
    (problem, design), solution = covariate_problem(analysis, model), analysis.fit(model, k).major
    yield bars(analysis, predicted_rows(analysis, model, k, PlotOptions()), PREDICTED_KEY, model)
    # A run without coordinates, or a formula that uses none, needs no word about a map.
    if design.columns and not isinstance(
        picture := plot(analysis, "surface", model=model, k=k), Text
    ):
        yield picture
    found = coefficients(problem, solution)
    numbers = found.table()
    shown = numbers.assign(**{c: numbers[c].map("{:.3g}".format) for c in ("mean", "low", "high")})
    caption = f"Posterior means with {LEVEL:.0%} credible intervals. {meaning(problem, found)}"
    yield Fold(
        "Coefficients",
        [
            plot(analysis, "coefficients", model=model, k=k),
            Table(numbers, caption, worded(named(shown, k)), k=k),
        ],
    )
    if (sites := analysis.labels()) is not None:
        table = site_table(predicted_q(analysis, model, solution), sites)
        yield Fold("Predictions by site", [Table(table, "Mean predicted membership.", k=k)])


def cross_validation(analysis: Analysis) -> Iterator[Block]:
    if len({*covariate_models(analysis), *(model for model, _ in scores(analysis))}) > 1:
        yield plot(analysis, "selection")
    if scores(analysis):
        caption = (
            "The mean log probability of one half of the loci, from the best tenth of the chains "
            "fitted to the other half, and then the reverse. Higher is better, within a family. "
            "The error is that of the chains, and does not cover another choice of loci: a score "
            "is as good as the best unless it is lower in both folds, and by more than the noise."
        )
        yield Table(ranking(analysis), caption)
