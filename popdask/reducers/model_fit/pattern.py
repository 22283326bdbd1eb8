"""The kind of structure that a run found: none, clusters, a gradient, or clusters within one."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from popdask.data.dosages import allele_table, spread_loci
from popdask.data.genotypes import MISSING
from popdask.errors import PopdaskError
from popdask.reducers.analysis import Analysis, remembered
from popdask.reducers.choice_of_k.criteria import featured_k
from popdask.reducers.model_fit.artefacts import explained_by_groups
from popdask.reducers.model_fit.isolation import Units, gradient_and_boundaries
from popdask.reducers.prediction.geography import Places
from popdask.reducers.tables import MIXED

_MOST_UNITS, _MOST_LOCI, _FEWEST_PLACES, _FEWEST_LOCI = 250, 4_000, 4, 5


class Pattern(NamedTuple):
    name: str
    """`none`, `clusters`, `gradient` or `clusters and gradient`."""
    k: int
    tested: bool
    groups: list[list[int]]
    """Within a gradient: the clusters, counted from 1, on each side of the real boundaries."""


@remembered
def compared_units(analysis: Analysis, model: str, k: int) -> tuple[Units, np.ndarray] | str:
    """The units, and their sampling variances summed over alleles; or why there are none.

    They are places if places mostly hold one cluster each, and otherwise individuals.
    """
    if (problem := analysis.store.problems.get(model)) is None:
        return "These results were imported without their genotypes."
    try:
        places = Places.find(problem.genotypes.samples, problem)
    except PopdaskError as error:
        return str(error)
    rows = problem.genotypes.samples.index.get_indexer(places.table.index)
    data = problem.genotypes.take_loci(spread_loci(problem.genotypes, _MOST_LOCI))
    q, unit = analysis.fit(model, k).major.q.to_numpy()[rows], places.numbers()
    if unit.max() + 1 < _FEWEST_PLACES or data.num_loci < _FEWEST_LOCI:
        return f"Distance cannot be tested on under {_FEWEST_PLACES} places or {_FEWEST_LOCI} loci."
    if k > 1 and explained_by_groups(q, pd.Series(unit)).mean() < 0.5:
        unit = np.arange(len(rows))
    kept = unit % -(-(unit.max() + 1) // _MOST_UNITS) == 0
    data, unit = data.take_individuals(rows[kept]), pd.factorize(unit[kept])[0]
    members, locus = np.eye(unit.max() + 1, dtype=np.float32)[unit].T, data.allele_loci()
    counts = members @ allele_table(data)
    copies = (members @ (data.calls != MISSING).sum(2, np.float32))[:, locus]
    mean = counts.sum(0) / copies.sum(0).clip(1)
    centred = (counts - copies * mean) / copies.clip(1)
    own = counts / copies.clip(1)
    noise = np.where(copies > 1, own * (1 - own) / (copies - 1).clip(1), copies * mean * (1 - mean))
    members /= members.sum(1, keepdims=True)
    points = places.in_space(places.table.to_numpy()[kept][members.argmax(1)])
    distance = places.on_ground(cdist(points, points))
    # Scaled so that a unit with missing loci is no less like its neighbours.
    typed = (copies > 0).mean(1, keepdims=True, dtype=np.float32).clip(0.2)
    return Units(centred / typed, locus, distance, members @ q[kept]), (noise / typed**2).sum(1)


@remembered
def pattern(analysis: Analysis, model: str) -> Pattern:
    k = featured_k(analysis, model)
    plain, found = "clusters" if k > 1 else "none", compared_units(analysis, model, k)
    if isinstance(found, str):
        return Pattern(plain, k, False, [])
    gradient, boundaries = gradient_and_boundaries(found[0])
    if not boundaries:
        return Pattern("gradient" if gradient else plain, k, True, [])
    sides = np.unique([b.groups for b in boundaries], axis=1, return_inverse=True)[1].ravel()
    groups = sorted((np.flatnonzero(sides == side) + 1).tolist() for side in set(sides))
    return Pattern("clusters and gradient", k, True, groups)


def main_pattern(analysis: Analysis) -> Pattern | None:
    """That of the first model. Clusters that were given as known origins, or that are the
    parents of hybrids, have none."""
    settings = analysis.store.settings
    if not analysis.originals or (settings and settings.use_pop_info):
        return None
    main = analysis.originals[0]
    crosses = main in analysis.store.problems and analysis.store.problems[main].model.pedigrees
    return None if crosses else pattern(analysis, main)


def looks_like_a_cline(analysis: Analysis, model: str) -> bool:
    """Whether many are mixed and, if there are sites, whole sites are."""
    q, sites = analysis.fit(model, featured_k(analysis, model)).major.q, analysis.labels()
    if (q.values.max(1) < MIXED).mean() < 1 / 3:
        return False
    if sites is None or sites.nunique() == 1:
        return True
    return sites.nunique() > _FEWEST_PLACES and bool(
        explained_by_groups(q.values, sites[q["sample"].values]).mean() > 0.5
    )
