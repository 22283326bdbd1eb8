"""How well covariates predict the clusters, and which model predicts held-out loci best."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from popdask.data.samples.design import Polynomial
from popdask.errors import listed
from popdask.models.problem import Problem
from popdask.output.look import clusters_in_words
from popdask.output.verdict.findings import Finding, places
from popdask.reducers.analysis import Analysis
from popdask.reducers.choice_of_k.criteria import featured_k
from popdask.reducers.choice_of_k.crossvalidation import ranking, unbeaten_ks, unscored
from popdask.reducers.prediction.coefficients import Coefficients
from popdask.reducers.prediction.membership import correlation, covariate_models


def predictive(analysis: Analysis) -> Iterator[Finding]:
    models, found = covariate_models(analysis), []
    for model in models:
        k = featured_k(analysis, model)
        r, low, high = correlation(analysis, model, analysis.fit(model, k).major)
        if not np.isnan(r):
            found.append(f"{r:z.3f} ({low:z.3f} to {high:z.3f}) under {model} at K = {k}")
    if not found:
        return
    text = (
        "The correlation between estimated membership and that predicted from the covariates "
        f"alone is {listed(found)}. It is measured on the individuals that were fitted, so it "
        "rises with any covariate, useful or not."
    )
    settings = analysis.store.settings
    unranked = len(models) > 1 and settings and not settings.crossval
    if unranked:
        text += " Cross-validation can rank the sets of covariates."
    command = analysis.command("extend", "--crossval") if unranked else None
    yield Finding("Covariates", "note", text, command)


def ranked(analysis: Analysis) -> Iterator[Finding]:
    if waiting := unscored(analysis):
        text = f"Cross-validation has not finished for {places(waiting)}, so they have no score."
        yield Finding("Unfinished", "warning", text, analysis.command("resume"))
    # Each model stands at the K that cross-validation prefers for it.
    keys = [(model, k) for model in analysis.originals for k in unbeaten_ks(analysis, model)[:1]]
    table = ranking(analysis, keys).reset_index()
    for name, members in table.groupby("family", sort=False):
        if len(members) < 2:
            continue
        best, *others = members.to_dict("records")
        among = f"Of the models {name}" if table["family"].nunique() > 1 else "Of the models"
        if best["k"] == 1:
            text = f"{among}, none predicts held-out loci better than a single population does."
            yield Finding("Cross-validation", "note", text)
            continue
        text = f"{among}, {best['model']} at K = {best['k']} predicts held-out loci best."
        if tied := [row["model"] for row in others if row["as_good_as_best"]]:
            text += f" The lead over {listed(tied)} is within the noise; prefer the simplest."
        if beaten := [row for row in others if not row["as_good_as_best"]]:
            gaps = (f"{row['model']} by {row['behind_best']:,.1f}" for row in beaten)
            text += f" It beats {listed(gaps)} in log probability."
        yield Finding("Cross-validation", "note" if tied else "good", text)


def meaning(problem: Problem, found: Coefficients) -> str:
    """How to read the coefficients."""
    reference = clusters_in_words([found.reference], found.draws.sizes["cluster"] + 1)
    chains, of = found.chains, found.of
    if not problem.model.admixed:
        text = f"Effects on the probit scale, against the reference, {reference}."
    else:
        text = f"Effects on the log of expected ancestry, against that from {reference}."
    text += " Each is for one unit of its covariate, and a factor's levels add up to zero."
    if chains < of:
        text += f" They come from the {chains} of {of} chains that have this reference."
    return " ".join([text, *_turned_longitudes(problem)])


def _turned_longitudes(problem: Problem) -> list[str]:
    """Across the date line the coefficients are of longitudes that were moved by a whole turn."""
    assert problem.design
    notes = {}
    for term in problem.design.terms:
        for axis in term.axes if isinstance(term, Polynomial) else ():
            used = axis.standardised(problem.genotypes.samples) * axis.sd + axis.mean
            written = pd.to_numeric(problem.genotypes.samples[axis.column]).to_numpy()
            if axis.wrap_at is not None and np.abs(used - written).max() > 180:
                notes[axis.column] = (
                    f"Here {axis.column} runs without a break from {used.min():g} to "
                    f"{used.max():g}."
                )
    return list(notes.values())
