"""What stands out among individuals: migrants, and what the model fails to explain."""

from collections.abc import Iterator

from popdask.errors import some
from popdask.reducers.analysis import Analysis
from popdask.reducers.checks import residual_check
from popdask.reducers.criteria import featured_k, richest_model
from popdask.reducers.findings import Finding, Level, counted
from popdask.reducers.tables import migrant_table

_QUICK_CHECK = 2e10
"""Individuals squared times alleles. A larger check of fit is left to the report."""


def migrants(analysis: Analysis) -> Iterator[Finding]:
    for model in analysis.originals:
        fit = analysis.fit(model, featured_k(analysis, model))
        if "migrant_probability" not in fit.group or fit.k == 1:
            continue
        table = migrant_table(fit.major)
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


def misfit(analysis: Analysis) -> Iterator[Finding]:
    """The check of fit, for the model that supports the most clusters."""
    genotypes = analysis.store.genotypes
    if genotypes is None or not analysis.originals:
        return
    model = richest_model(analysis)
    k = featured_k(analysis, model)
    large = genotypes.num_individuals**2 * genotypes.num_alleles > _QUICK_CHECK
    if large and not analysis.thorough:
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
        yield Finding("Fit", level, f"{model} at K = {k}: {' '.join(check.describe())}")
