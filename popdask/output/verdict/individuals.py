"""What stands out among individuals: migrants, and what the model fails to explain."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np

from popdask.errors import counted, some, span
from popdask.output.verdict.findings import Finding, Level
from popdask.output.verdict.model_fit import describe_fit
from popdask.reducers.analysis import Analysis
from popdask.reducers.assignment.pedigrees import NONE_FITS, checked_migrants
from popdask.reducers.assignment.references import pairwise_accuracy
from popdask.reducers.assignment.sources import find_sources
from popdask.reducers.choice_of_k.criteria import featured_k, richest_model
from popdask.reducers.model_fit.checks import residual_check
from popdask.settings.assignment import AssignOptions

ALIKE = "Given populations"
_DISTINCT = 0.75
_QUICK_CHECK = 2e10
"""Individuals squared times alleles. A larger check of fit is left to the report."""


def unknown_origins(analysis: Analysis) -> Iterator[Finding]:
    problem = next(iter(analysis.store.problems.values()), None)
    if problem is None or not problem.settings.use_pop_info:
        return
    ks = [k for k in problem.settings.k if k > 1]
    for names, alike in groupby(ks, problem.origins.unknown):
        if names:
            text = (
                f"At K = {span(alike)}, the origin of individuals from population {some(names)} "
                "was treated as unknown, since a population's number was taken as its cluster's."
            )
            yield Finding("Known origins", "warning", text)


def alike_origins(analysis: Analysis) -> Iterator[Finding]:
    """Known origins draw solid blocks whether or not the genotypes differ."""
    problem = next(iter(analysis.store.problems.values()), None)
    if problem is None or not problem.settings.use_pop_info or len(problem.origins.names) < 2:
        return
    origins = problem.origins
    accuracy = pairwise_accuracy(
        problem.genotypes, np.where(origins.trusted, origins.population, -1)
    )
    if alike := {pair: share for pair, share in accuracy.items() if share < _DISTINCT}:
        pairs = (
            f"{origins.names[a]} and {origins.names[b]} ({share:.0%})"
            for (a, b), share in alike.items()
        )
        text = (
            f"These given populations can hardly be told apart: {some(pairs)}. Each figure is the "
            "share of their members that the genotypes place in the right one of the two, and "
            "guessing gives 50%. Their bars show the labels that you gave, and are no evidence."
        )
        topic = ALIKE if len(alike) == len(accuracy) else "Known origins"
        yield Finding(topic, "warning", text)


def unknowns(analysis: Analysis) -> Iterator[Finding]:
    """A run shares everyone out among its clusters, even those who come from none of them."""
    problem = next(iter(analysis.store.problems.values()), None)
    if problem is None or not problem.settings.use_pop_info or problem.model.pedigrees:
        return
    data, origins = problem.genotypes, problem.origins
    source = np.where(origins.trusted, origins.population, -1)
    if (source < 0).any() and len(origins.names) > 1 and not data.ambiguous_loci().any():
        text = (
            f"popdask assign gives the source of the {counted((source < 0).sum(), 'individual')} "
            "of unknown origin, with its probability."
        )
        table = find_sources(
            data, source, list(origins.names), AssignOptions.exclusion, 1
        ).assignments
        strangers = table.index[table["excluded"]]
        if len(strangers):
            text += (
                f" No known population fits {some(strangers, 10)}. They may be hybrids, or come "
                "from elsewhere, and then their ancestry here means little."
            )
        yield Finding("Unknowns", "warning" if len(strangers) else "note", text)


def panel(analysis: Analysis) -> Iterator[Finding]:
    problem = next(iter(analysis.store.problems.values()), None)
    if problem and problem.model.admixed and not problem.origins.informs.all():
        text = (
            "As in STRUCTURE, individuals outside the reference panel look more admixed than they "
            "are, most of all if the panel is small or its populations are close. popdask assign "
            "with --to, on a run of the panel alone, has no such bias."
        )
        yield Finding("Reference panel", "warning", text)


def migrants(analysis: Analysis) -> Iterator[Finding]:
    for model in analysis.originals:
        fit = analysis.fit(model, featured_k(analysis, model))
        if not analysis.sought_migrants(fit):
            continue
        table = checked_migrants(analysis, model, fit.major)
        foreign = table.index[table["resident"] < 0.5]
        known = f"{counted(len(table), 'individual')} of known origin"
        if len(foreign):
            text = (
                f"{model} at K = {fit.k}: of {known}, {len(foreign):,} probably "
                f"{'has' if len(foreign) == 1 else 'have'} migrant ancestry: {some(foreign)}."
            )
        else:
            text = f"{model} at K = {fit.k}: each of the {known} is probably a resident."
        yield Finding("Migrants", "note", text)
        if len(unfit := table.index[table["most_likely"] == NONE_FITS]):
            text = (
                f"{model}: none of the pedigrees tested fits {some(unfit)}, so ignore their "
                "probabilities. They look like offspring of hybrids, which --model hybrids classes."
            )
            yield Finding("Migrants", "warning", text)


def misfit(analysis: Analysis, thorough: bool) -> Iterator[Finding]:
    """The check of fit, for the model that supports the most clusters."""
    genotypes = analysis.store.genotypes
    if genotypes is None or not analysis.originals:
        return
    model = richest_model(analysis)
    k = featured_k(analysis, model)
    large = genotypes.num_individuals**2 * min(genotypes.num_alleles, 10_000) > _QUICK_CHECK
    if large and not thorough:
        text = (
            "For data of this size, the check for missed structure and relatives is in the report."
        )
        yield Finding("Fit", "note", text, analysis.command("report"))
        return
    check = residual_check(analysis, model, k)
    if isinstance(check, str):
        yield Finding("Fit", "note", f"The fit was not checked. {check}")
    else:
        level: Level = (
            "warning" if check.missed_structure else "note" if len(check.relatives) else "good"
        )
        yield Finding("Fit", level, f"{model} at K = {k}: {' '.join(describe_fit(check))}")
