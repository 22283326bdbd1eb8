"""What a plot or an export shows when the user names no model or no K."""

from dataclasses import replace

import numpy as np

from popdask.data.samples import coordinate_columns
from popdask.errors import SettingError
from popdask.reducers.analysis import Analysis
from popdask.reducers.choice_of_k.criteria import featured_k
from popdask.reducers.choice_of_k.crossvalidation import family, ranking
from popdask.reducers.fit import Fit
from popdask.reducers.prediction.membership import correlation, covariate_models, covariate_problem
from popdask.settings.results import Selection


def chosen_models(analysis: Analysis, options: Selection) -> list[str]:
    """The models named, or all."""
    analysis.require_chains()
    return list(dict.fromkeys(map(analysis.find_model, options.model))) or analysis.models


def chosen_model(analysis: Analysis, options: Selection) -> str:
    """The one model named, or the first."""
    if len(options.model) > 1:
        raise SettingError("This takes one model at a time. Give one name to --model.")
    return chosen_models(analysis, options)[0]


def chosen_ks(analysis: Analysis, options: Selection, model: str) -> list[int]:
    """The K named, or all that have more than one cluster to show."""
    return list(options.k) or [k for k in analysis.ks(model) if k > 1] or [1]


def chosen_fit(analysis: Analysis, options: Selection) -> Fit:
    """The one model and K named; by default the first model at its supported K."""
    if len(options.k) > 1:
        raise SettingError("This takes one K at a time. Give one number to -k.")
    model = chosen_model(analysis, options)
    return analysis.fit(model, options.k[0] if options.k else featured_k(analysis, model))


def chosen_covariate_models(analysis: Analysis, options: Selection) -> list[str]:
    """The models named, which must have covariates, or all that have."""
    models = chosen_models(analysis, options)
    if not options.model:
        models = covariate_models(analysis) or models
    return [covariate_problem(analysis, model)[0].name for model in models]


def chosen_covariate_fit(analysis: Analysis, options: Selection, spatial: bool = False) -> Fit:
    """As `chosen_fit`, where the default is the best model with covariates.

    That is the one of highest correlation, among those that cross-validation has not rejected.
    Models with and without admixture cannot be compared, so the first model settles which.
    With `spatial`, models that use the coordinates come first.
    """
    models = chosen_covariate_models(analysis, options)
    if options.model:
        return chosen_fit(analysis, options)
    fits = [chosen_fit(analysis, replace(options, model=(model,))) for model in models]
    scored = ranking(analysis, [(fit.model, fit.k) for fit in fits])["as_good_as_best"]
    coordinates = set(coordinate_columns(analysis.store.samples) or ()) if spatial else set()

    def merit(fit: Fit) -> tuple[bool, bool, bool, float]:
        return (
            bool(coordinates & set(covariate_problem(analysis, fit.model)[1].columns)),
            family(analysis, fit.model) == family(analysis, models[0]),
            scored.get((fit.model, fit.k), True),
            np.nan_to_num(correlation(analysis, fit.model, fit.major).correlation, nan=-1),
        )

    return max(fits, key=merit)
