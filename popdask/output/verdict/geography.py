"""Whether the clusters explain more than distance does."""

from collections.abc import Iterator

import numpy as np

from popdask.data.samples import coordinate_columns
from popdask.output.look import clusters_in_words
from popdask.output.verdict.findings import Finding
from popdask.reducers.analysis import Analysis
from popdask.reducers.model_fit.isolation import BOUNDARY_SCORE
from popdask.reducers.model_fit.pattern import compared_units, looks_like_a_cline, main_pattern

TOPIC = "Geography"


def headline(analysis: Analysis) -> str:
    """Empty unless there is a gradient."""
    found = main_pattern(analysis)
    if found and found.name == "gradient":
        return (
            "There is a gradient: genotypes change gradually with distance, and there is no "
            "number of populations to report."
        )
    if found and found.groups:
        return (
            f"There are clusters within a gradient: real boundaries part {len(found.groups)} "
            "groups."
        )
    return ""


def distance(analysis: Analysis) -> Iterator[Finding]:
    if (found := main_pattern(analysis)) is None:
        return
    model, k = analysis.originals[0], found.k
    if found.name == "gradient":
        text = "Places further apart differ more, as under isolation by distance."
        if k > 1:
            text += (
                " Distance explains the differences between the clusters, which cut the gradient "
                "at arbitrary points. Report the map and the plot of distances, and not K. A "
                "barrier could still lie in a wide gap between the samples."
            )
        yield Finding(TOPIC, "note", text)
    elif found.groups:
        sides = "; ".join(clusters_in_words(g, k) for g in found.groups)
        text = f"At K = {k}, these groups differ by more than distance explains: {sides}."
        if len(found.groups) < k:
            text += " Within a group, no boundary stands out from the gradient."
        yield Finding(TOPIC, "note", text)
    elif found.tested and k > 1:
        yield Finding(TOPIC, "good", "Isolation by distance does not explain the clusters.")
    elif k > 1 and coordinate_columns(analysis.store.samples):
        yield Finding(TOPIC, "note", str(compared_units(analysis, model, k)))


def cline(analysis: Analysis) -> Iterator[Finding]:
    found, placed = main_pattern(analysis), coordinate_columns(analysis.store.samples)
    if found and found.k > 1 and not placed and looks_like_a_cline(analysis, analysis.originals[0]):
        text = (
            "Many individuals have mixed ancestry, as they would along a cline. Isolation by "
            "distance alone can give such clusters. To test that, run again with --samples and a "
            "table of longitude and latitude."
        )
        yield Finding(TOPIC, "note", text)


def isolates(analysis: Analysis) -> Iterator[Finding]:
    """The test compares places with each other, so it cannot see one place's own drift."""
    if (found := main_pattern(analysis)) and found.name.endswith("gradient") and found.k > 1:
        units = compared_units(analysis, analysis.originals[0], found.k)
        assert not isinstance(units, str)
        q = units[0].q
        if len(alone := np.flatnonzero(((q > 0.5).sum(0) == 1) & (q.max(0) > 0.8)) + 1):
            text = (
                f"At K = {found.k}, these hold one place each: "
                f"{clusters_in_words(alone, found.k)}. "
                "Such a place has drifted on its own, whatever the pattern among the others."
            )
            yield Finding(TOPIC, "note", text)


def methods(analysis: Analysis) -> Iterator[str]:
    if (found := main_pattern(analysis)) and found.tested:
        yield (
            "To tell clusters from isolation by distance, the covariance of allele frequencies "
            "between places was regressed on their distance and on the boundaries between "
            f"clusters, with standard errors over loci; a boundary had to pass {BOUNDARY_SCORE:g} "
            "of them."
        )
        yield {
            "gradient": (
                "We found a gradient with no boundary, so K describes it and counts no populations."
            ),
            "clusters and gradient": (
                f"We found {len(found.groups)} distinct groups within a gradient."
            ),
        }.get(found.name, "We found no gradient.")
