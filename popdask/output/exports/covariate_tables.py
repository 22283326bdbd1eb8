"""The exported tables of sites, covariates and cross-validation, as (path, table)."""

import re
from collections.abc import Iterator

import pandas as pd
import xarray as xr

from popdask.reducers import tables
from popdask.reducers.analysis import Analysis
from popdask.reducers.choice_of_k.crossvalidation import ranking, scores
from popdask.reducers.fit import Fit
from popdask.reducers.prediction.coefficients import coefficients
from popdask.reducers.prediction.membership import correlation_table, predicted_q
from popdask.settings.results import ExportOptions

DECIMALS = 6


def site_files(
    analysis: Analysis, q: xr.DataArray, options: ExportOptions, prefix: str
) -> Iterator[tuple[str, pd.DataFrame]]:
    """Mean ancestry by site, or by each column that was asked for."""
    for column in options.group or [None]:
        if (sites := analysis.labels(column)) is not None:
            name = re.sub(r"\W+", "_", f"by_{sites.name}")[:80] if column else "sites"
            yield f"{prefix}{name}.csv", tables.site_table(q, sites).round(DECIMALS)


def covariate_files(
    analysis: Analysis, fits: list[Fit], options: ExportOptions
) -> Iterator[tuple[str, pd.DataFrame]]:
    if scores(analysis):
        yield "crossval.csv", ranking(analysis)
    fits = [fit for fit in fits if "beta" in fit.group and fit.model in analysis.store.problems]
    if fits:
        keys = [(fit.model, fit.k) for fit in fits]
        yield "correlations.csv", correlation_table(analysis, keys, options.mode, options.best)
    for fit in fits:
        stem, solution = f"{fit.model}/k{fit.k}", fit.select(options.mode, options.best)
        q = predicted_q(analysis, fit.model, solution)
        yield f"{stem}/predicted.csv", tables.q_table(q).round(DECIMALS)
        yield from site_files(analysis, q, options, f"{stem}/predicted_")
        found = coefficients(analysis.store.problems[fit.model], solution, options.reference)
        # Not rounded: the effect of a metre, or of its square, is a very small number.
        yield f"{stem}/coefficients.csv", found.table(options.interval)
