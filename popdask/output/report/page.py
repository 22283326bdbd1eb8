"""Gathering the sections into the page."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

import popdask
from popdask.errors import counted, span
from popdask.output.report.blocks import Block
from popdask.output.report.sections import (
    ancestry,
    chains,
    covariates,
    data,
    evidence,
    individuals,
    record,
)
from popdask.output.verdict.conclusion import Verdict, reach_verdict
from popdask.output.verdict.wording import model_summary
from popdask.reducers.analysis import Analysis

SECTIONS: dict[str, Callable[[Analysis], Iterable[Block]]] = {
    "Hybrids": individuals.hybrids,
    "Data": data.overview,
    "Convergence": chains.convergence,
    "Choice of K": chains.choice_of_k,
    "Evidence": evidence.overview,
    "Cross-validation": covariates.cross_validation,
    "Ancestry": ancestry.all_k,
    "Geography": covariates.maps,
    "Models compared": ancestry.compared,
    "Locations": ancestry.locations,
    "Covariates": covariates.covariates,
    "Sensitivity": ancestry.sensitivity,
    "Migrants": individuals.migrants,
    "Inbreeding": individuals.inbreeding,
    "Individuals and sites": individuals.tables,
    "Fit": data.fit,
    "Methods": record.methods,
}
"""By title, in the order of the page. The verdict stands above them."""


@cache
def templates() -> Environment:
    return Environment(
        loader=PackageLoader("popdask.output.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def report_html(analysis: Analysis) -> str:
    analysis.require_chains()
    sections = {title: list(section(analysis)) for title, section in SECTIONS.items()}
    chain_count = sum(group.sizes["chain"] for group in analysis.finished.values())
    about = [
        counted(len(analysis.store.samples), "individual"),
        f"K = {span(k for _, k in analysis.finished)}",
        counted(chain_count, "chain"),
        ", ".join(analysis.originals),
    ]
    verdict, picture = reach_verdict(analysis, thorough=True), list(ancestry.supported(analysis))
    return page(analysis.store.path.stem, "Population structure", about, verdict, picture, sections)


def page(
    name: str,
    subject: str,
    about: list[str],
    verdict: Verdict,
    picture: Sequence[Block],
    sections: dict[str, list[Block]],
) -> str:
    filled = {title: blocks for title, blocks in sections.items() if blocks}
    return templates().get_template("report.html").render(
        name=name, subject=subject, about=about, version=popdask.__version__, verdict=verdict,
        picture=picture, sections=filled,
    )  # fmt: skip


def notebook_html(analysis: Analysis) -> str:
    """The verdict and each model's summary."""
    tables = {model: model_summary(analysis, model) for model in analysis.models}
    return (
        templates()
        .get_template("notebook.html")
        .render(verdict=reach_verdict(analysis), tables=tables)
    )
