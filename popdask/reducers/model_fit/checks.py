"""The checks that go back to the genotypes, each computed once for an analysis.

Each gives its result, or a sentence that says why these data cannot support it.
"""

import pandas as pd

from popdask.data.dosages import spread_loci
from popdask.errors import PopdaskError
from popdask.reducers.analysis import Analysis, remembered
from popdask.reducers.frequencies import cluster_frequencies
from popdask.reducers.model_fit.differentiation import pairwise_fst
from popdask.reducers.model_fit.diversity import site_diversity
from popdask.reducers.model_fit.pca import Pca, principal_components
from popdask.reducers.residuals import FitCheck, check_fit

_ENOUGH_LOCI = 5_000
"""These find the smallest misfit that is worth a mention."""
_NO_GENOTYPES = "These results were imported without their genotypes."


@remembered
def ordination(analysis: Analysis) -> Pca | str:
    if (genotypes := analysis.store.genotypes) is None:
        return _NO_GENOTYPES
    try:
        return principal_components(genotypes)
    except PopdaskError as error:
        return str(error)


@remembered
def diversity(analysis: Analysis) -> pd.DataFrame:
    """By site, where the sites group the individuals. It needs the genotypes."""
    assert analysis.store.genotypes is not None
    sites = analysis.labels()
    grouped = sites is not None and 1 < sites.nunique() <= len(sites) / 2
    return site_diversity(analysis.store.genotypes, sites if grouped else None)


@remembered
def differentiation(analysis: Analysis) -> pd.DataFrame | str:
    if (genotypes := analysis.store.genotypes) is None:
        return _NO_GENOTYPES
    if (sites := analysis.labels()) is None:
        return "Pairwise F_ST needs sampling sites. Give them with --samples and --location."
    try:
        return pairwise_fst(genotypes, sites.tolist())
    except PopdaskError as error:
        return str(error)


@remembered
def residual_check(analysis: Analysis, model: str, k: int) -> FitCheck | str:
    if model not in analysis.store.problems:
        return _NO_GENOTYPES
    genotypes, sites = analysis.store.problems[model].genotypes, analysis.labels()
    solution = analysis.fit(model, k).major
    try:
        frequency = cluster_frequencies(solution, genotypes)
        if frequency.isnull().any():
            return "Cluster labels switched in every chain, so the allele frequencies are unknown."
        labels = None if sites is None else sites[genotypes.samples.index].tolist()
        kept = spread_loci(genotypes, max(_ENOUGH_LOCI, genotypes.num_loci // 20))
        frequency = frequency[kept[genotypes.allele_loci()]]
        return check_fit(genotypes.take_loci(kept), solution.q.values, frequency.values, labels)
    except PopdaskError as error:
        return str(error)
