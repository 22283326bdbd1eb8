"""The conclusion in plain words."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from popdask.errors import listed
from popdask.output.look import looking
from popdask.output.verdict import (
    assumptions,
    chains,
    clusters,
    covariates,
    evidence,
    geography,
    hybrids,
    individuals,
    locations,
)
from popdask.output.verdict.findings import Finding
from popdask.reducers.analysis import Analysis
from popdask.reducers.choice_of_k.criteria import supported_k
from popdask.reducers.model_fit.artefacts import kin_clusters
from popdask.reducers.model_fit.pattern import main_pattern

SOURCES: list[Callable[[Analysis], Iterable[Finding]]] = [
    chains.unfinished,
    hybrids.classes,
    geography.distance,
    geography.isolates,
    clusters.supported,
    individuals.alike_origins,
    assumptions.families,
    assumptions.technical,
    assumptions.haplotypes,
    clusters.details,
    geography.cline,
    assumptions.inbreeding,
    assumptions.markers,
    clusters.range_tried,
    evidence.withheld,
    evidence.posterior,
    chains.convergence,
    chains.agreement,
    locations.informative,
    evidence.comparisons,
    locations.variants,
    covariates.predictive,
    covariates.ranked,
    individuals.unknown_origins,
    individuals.unknowns,
    individuals.panel,
    individuals.migrants,
]
"""In the order in which they are read."""
_ABOUT_K = (
    clusters.supported,
    clusters.details,
    clusters.range_tried,
    evidence.posterior,
    chains.agreement,
)
"""These are left unsaid of a gradient."""

_PROVISIONAL = {
    "Unfinished": "the run is unfinished",
    chains.CONVERGENCE: "the chains are too short",
    clusters.TOPIC: "not every K that matters was tried",
    assumptions.TECHNICAL: "a cluster may have a technical cause",
    assumptions.HAPLOTYPES: "the clusters rest on one stretch of a chromosome",
    chains.DISAGREEMENT: "the chains found different solutions",
}


@dataclass(frozen=True, repr=False)
class Verdict:
    conclusion: str
    findings: tuple[Finding, ...]

    @property
    def caveat(self) -> str:
        """Why the conclusion may yet change; empty if nothing suggests that it will."""
        warned = {finding.topic for finding in self.findings if finding.level == "warning"}
        doubts = [why for topic, why in _PROVISIONAL.items() if topic in warned]
        return f"This is provisional: {listed(doubts)}." if doubts else ""

    @property
    def headline(self) -> str:
        return f"{self.conclusion} {self.caveat}".strip()

    @property
    def commands(self) -> list[str]:
        """What to run next, the most pressing first."""
        pressing = sorted(self.findings, key=lambda finding: finding.level != "warning")
        return list(dict.fromkeys(finding.command for finding in pressing if finding.command))

    def __repr__(self) -> str:
        lines = [self.headline, *(f"{found.topic}: {found.text}" for found in self.findings)]
        return "\n".join([*lines, *(f"Next: {command}" for command in self.commands)])


def reach_verdict(analysis: Analysis, thorough: bool = False) -> Verdict:
    """With `thorough`, it includes the checks that take a while on large data."""
    sources = SOURCES.copy()
    if (found := main_pattern(analysis)) and found.name == "gradient":
        sources = [source for source in sources if source not in _ABOUT_K]
    sources.append(partial(individuals.misfit, thorough=thorough))
    with looking(analysis):
        findings = tuple(
            finding for source in sources for finding in _merged(source(analysis), analysis.models)
        )
        return Verdict(_conclusion(analysis, findings), findings)


def _merged(findings: Iterable[Finding], models: list[str]) -> Iterator[Finding]:
    """Say once what is said alike, as `MODEL: ...`, of several models."""
    alike: dict[Finding, list[str]] = {}
    for finding in findings:
        model, _, rest = finding.text.partition(": ")
        if model in models:
            alike.setdefault(replace(finding, text=rest), []).append(model)
        else:
            alike[finding] = []
    for finding, names in alike.items():
        yield replace(finding, text=f"{listed(names)}: {finding.text}") if names else finding


def _conclusion(analysis: Analysis, findings: tuple[Finding, ...]) -> str:
    if not analysis.finished:
        return "No chain has finished yet."
    if special := hybrids.headline(analysis) or geography.headline(analysis):
        return special
    by_k: dict[int, list[str]] = {}
    for model in analysis.originals:
        if k := supported_k(analysis, model):
            by_k.setdefault(k, []).append(model)
    if any(found.topic == individuals.ALIKE and found.level == "warning" for found in findings):
        return "The genotypes cannot tell the given populations apart."
    if not by_k and analysis.store.settings and analysis.store.settings.use_pop_info:
        return "These results take the given populations as known."
    if not by_k and len(ks := {k for _, k in analysis.finished}) == 1:
        return f"These are results for K = {ks.pop()}, which was not compared with any other K."
    if not by_k:
        return "These results cannot say how many clusters there are."
    if list(by_k) == [1]:
        if assumptions.families_found(analysis, by_k[1][0])[1]:
            return "There is no evidence of more than one population, but there are families in it."
        if any(found.topic == "Fit" and found.level == "warning" for found in findings):
            return "The criteria support a single cluster, but the residuals show some structure."
        return "There is no evidence of structure."
    if len(by_k) == 1:
        ((k, (model, *_)),) = by_k.items()
        if k == analysis.ks(model)[-1]:
            return f"There are at least {k} clusters; no larger K was tried."
        if kin := len(kin_clusters(analysis, model, k)):
            return (
                f"There are {k - kin} populations. At K = {k}, the best supported, the other "
                f"{'cluster is a group' if kin == 1 else 'clusters are groups'} of relatives."
            )
        if groups := clusters.levels(analysis, model):
            return f"There are {len(groups)} main groups, which divide into K = {k} clusters."
        return f"The best supported number of clusters is K = {k}."
    views = (f"K = {k} under {listed(models)}" for k, models in sorted(by_k.items()))
    return f"The best supported number of clusters is {', but '.join(views)}."
