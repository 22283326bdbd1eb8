"""Clusters that are not populations: families, haplotypes, and traces of the laboratory."""

import re

import numpy as np
import pandas as pd

from popdask.data.kinship import Kinship
from popdask.data.linkage import redundancy
from popdask.reducers.analysis import Analysis, remembered

_CORE = 0.75
"""A cluster's core has this share of the most ancestry that anyone has from it."""
_BATCH = re.compile(r"(?<![a-z])(batch|plate|lane|run|library|lab|flow.?cell|platform)s?(?![a-z])")
_FOLLOWS = 0.5
_STRETCHES, _SHORT = 10, 10**6
"""A stretch is a tenth of the loci, or all if they lie within so many base pairs."""
MISSING_DATA = "the share of missing data"


@remembered
def _kinship(analysis: Analysis, model: str) -> Kinship | None:
    genotypes = analysis.store.problems[model].genotypes
    usable = genotypes.likelihoods is None and genotypes.num_individuals > 2
    return Kinship(genotypes) if usable else None


@remembered
def kin_clusters(analysis: Analysis, model: str, k: int) -> dict[int, str]:
    """The clusters, counted from 0, that are each one `family` or one `clone`."""
    if k == 1 or model not in analysis.store.problems or not (kin := _kinship(analysis, model)):
        return {}
    q = analysis.fit(model, k).major.q.to_numpy()
    cores = (q > _CORE * q.max(0)) & (q == q.max(1, keepdims=True))
    return {c: kind for c in range(k) if (kind := kin.kind(np.flatnonzero(cores[:, c])))}


def explained_by_groups(values: np.ndarray, groups: pd.Series) -> np.ndarray:
    """Each column's share of variance between groups, adjusted, since many small groups explain
    part of anything."""
    table, size = pd.DataFrame(values), len(groups)
    within = (table - table.groupby(groups.to_numpy()).transform("mean")).pow(2).sum()
    left = within / max(size - groups.nunique(), 1) / table.var().clip(lower=1e-12)
    return (1 - left.to_numpy()).clip(0) * (groups.nunique() < size)


def technical_causes(analysis: Analysis, model: str, k: int) -> dict[str, tuple[int, float]]:
    """What explains a cluster as well as the sites do: that cluster, and the share explained."""
    if k == 1 or model not in analysis.store.problems:
        return {}
    genotypes, sites = analysis.store.problems[model].genotypes, analysis.labels()
    q, table = analysis.fit(model, k).major.q.to_numpy(), genotypes.samples
    measures = {MISSING_DATA: genotypes.untyped().mean(1)}
    if depth := genotypes.source.get("read_depth"):
        measures["read depth"] = np.log1p([depth[name] for name in genotypes.ids])
    shares = {
        name: np.array([np.corrcoef(x, column)[0, 1] ** 2 for column in q.T])
        for name, x in measures.items()
        if x.std() > 0.01 and q.std(0).all()
    }
    for column in table:
        if _BATCH.search(column.lower()) and column != analysis.site_column:
            shares[f"the column {column}"] = explained_by_groups(q, table[column])
    rival = 0 if sites is None else explained_by_groups(q, sites[table.index])
    strong = {name: x * (x > np.maximum(_FOLLOWS, rival - 0.05)) for name, x in shares.items()}
    return {name: (int(x.argmax()), float(x.max())) for name, x in strong.items() if x.any()}


def confining_stretch(analysis: Analysis, model: str, k: int) -> slice | None:
    """The loci of one stretch of a chromosome, if the clusters differ mostly there.

    Thinning spares such loci, since it cannot tell what they share from population structure.
    """
    genotypes = analysis.store.problems[model].genotypes if k > 1 else None
    if not genotypes or genotypes.positions is None or not genotypes.has_map:
        return None
    starts = np.flatnonzero(np.asarray(genotypes.map_distances) < 0)
    if len(starts) == 1 and np.ptp(genotypes.positions) < _SHORT and redundancy(genotypes) > 0.1:
        return slice(0, genotypes.num_loci)
    if (width := genotypes.num_loci // _STRETCHES) < _STRETCHES:
        return None
    solution = analysis.fit(model, k).major
    p = np.nan_to_num(solution.mean("allele_frequency").transpose("allele", "cluster").to_numpy())
    shares = solution.q.mean("sample").to_numpy()
    mean = p @ shares
    spread = (p - mean[:, None]) ** 2 @ shares / (mean + 0.01)
    below = np.append(0, spread.cumsum())[genotypes.allele_offsets]
    # A stretch ends with its chromosome.
    first = np.arange(genotypes.num_loci)
    last = np.append(starts, len(first))[np.searchsorted(starts, first, "right")].clip(
        max=first + width
    )
    best = (held := below[last] - below[first]).argmax()
    return slice(int(best), int(last[best])) if held[best] > _FOLLOWS * below[-1] else None
