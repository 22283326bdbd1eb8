"""The sections of tables by individual and by site, at each model's supported K."""

from collections.abc import Iterator

import pandas as pd

from popdask.output.look import named
from popdask.output.report.blocks import Block, Fold, Heading, Table, Text, plot
from popdask.output.verdict.wording import worded
from popdask.reducers.analysis import Analysis
from popdask.reducers.assignment.classes import class_power, class_table, classified
from popdask.reducers.assignment.pedigrees import checked_migrants
from popdask.reducers.choice_of_k.criteria import featured_k
from popdask.reducers.fit import Fit
from popdask.reducers.solution import Solution
from popdask.reducers.tables import (
    ADMIXED,
    MIXED,
    has_intervals,
    inbreeding_by_cluster,
    inbreeding_table,
    interval_table,
    q_table,
    site_table,
    unusual_individuals,
)

_LEVEL = 0.9


def _featured(analysis: Analysis) -> list[Fit]:
    fits = [analysis.fit(model, featured_k(analysis, model)) for model in analysis.originals]
    return [fit for fit in fits if fit.k > 1]


def _with_sites(table: pd.DataFrame, sites: pd.Series | None) -> pd.DataFrame:
    return table if sites is None else table.assign(site=sites)[["site", *table]]


def hybrids(analysis: Analysis) -> Iterator[Block]:
    for fit in classified(analysis):
        yield plot(analysis, "classes", model=fit.model)
        table = _with_sites(class_table(fit.major), analysis.labels())
        yield Table(table, "Each individual's likeliest class, and the probability of each.")
        caption = "Power: where individuals simulated from the parental frequencies are put."
        yield Table(class_power(analysis, fit), caption)


def migrants(analysis: Analysis) -> Iterator[Block]:
    for fit in _featured(analysis):
        if analysis.sought_migrants(fit):
            yield Heading(f"{fit.model} at K = {fit.k}")
            table = checked_migrants(analysis, fit.model, fit.major).sort_values(
                "resident", kind="stable"
            )
            caption = (
                "For each individual of known origin, the probability that it is a resident, a "
                "migrant, or has a parent or an earlier ancestor from another cluster. The least "
                "likely residents come first."
            )
            yield Table(_with_sites(table, analysis.labels()), caption)


def inbreeding(analysis: Analysis) -> Iterator[Block]:
    for model in analysis.originals:
        if "inbreeding" in (fit := analysis.fit(model, featured_k(analysis, model))).group:
            yield Heading(f"{model} at K = {fit.k}")
            caption = "Mean inbreeding f, and the selfing rate 2f / (1 + f) that would maintain it."
            yield Table(inbreeding_by_cluster(fit.major), caption, k=fit.k)
            each = _with_sites(inbreeding_table(fit.major), analysis.labels())
            yield Fold("Every individual", [Table(each, "The posterior mean of f.")])


def tables(analysis: Analysis) -> Iterator[Block]:
    sites = analysis.labels()
    for fit in _featured(analysis):
        yield Heading(f"{fit.model} at K = {fit.k}")
        if sites is not None:
            yield Table(site_table(fit.major.q, sites), "Mean ancestry by sampling site.", k=fit.k)
        yield Fold("Every individual", [_individuals(fit.major, sites)])
        unusual = unusual_individuals(fit.major, sites, _LEVEL)
        rule = (
            f"Admixed: the {_LEVEL:.0%} intervals in two clusters lie above {ADMIXED:.0%}. Unlike "
            f"its site: {MIXED:.0%} or more from a cluster other than the one that holds most of "
            "its site's ancestry."
        )
        listing = Table(unusual, rule, k=fit.k) if len(unusual) else Text(f"None. {rule}", "note")
        yield Fold(f"Admixed individuals and possible migrants ({len(unusual):,})", [listing])


def _individuals(solution: Solution, sites: pd.Series | None) -> Table:
    q = q_table(solution.q)
    if not has_intervals(solution):
        return Table(
            _with_sites(q, sites), "Mean ancestry, or probability of membership.", k=solution.k
        )
    numbers = interval_table(solution, _LEVEL)
    words = {
        name: [
            f"{m:.2f} ({a:.2f} to {b:.2f})"
            for m, a, b in numbers[[name, f"{name}_low", f"{name}_high"]].to_numpy()
        ]
        for name in q
    }
    shown = worded(named(_with_sites(pd.DataFrame(words, q.index), sites)))
    return Table(
        _with_sites(numbers.round(4), sites),
        f"Mean ancestry with its {_LEVEL:.0%} credible interval.",
        shown,
        k=solution.k,
    )
