"""Principal components of genotypes, scaled and tested as smartpca does, and k-means on them."""

import warnings
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.cluster.vq import kmeans2
from scipy.linalg import eigh

from popdask.data.components import Blocks, centred, cross_products, decompose
from popdask.data.dosages import MAX_SIDE, Dosages, rows_per_locus
from popdask.data.genotypes import Genotypes, blocks
from popdask.errors import InputError
from popdask.reducers.model_fit import tracy_widom
from popdask.settings.ordination import PcaOptions

SIGNIFICANCE = 0.05
_MAX_TESTED = 99
_KMEANS_STARTS = 20
_SHUFFLES = 19


@dataclass(frozen=True, eq=False, kw_only=True)
class Pca:
    """Individuals on the leading components, and the clusters that those suggest."""

    scores: pd.DataFrame
    """(individual, component). Each column's sum of squares is its eigenvalue."""
    components: pd.DataFrame
    """For each component: eigenvalue, variance_share, tracy_widom and p_value."""
    significant: int
    """How many leading components have p <= 0.05 and an eigenvalue above `shuffled_eigenvalue`."""
    shuffled_eigenvalue: float
    """The largest eigenvalue in any shuffled copy of the data; 0 if none was made."""
    k: int
    clusters: pd.Series
    """Each individual's k-means cluster, from 1, in order of first appearance."""
    normalised: bool

    @property
    def q(self) -> np.ndarray:
        """(sample, cluster): the clusters as 0/1 memberships."""
        return np.eye(self.k)[self.clusters.to_numpy() - 1]


def principal_components(genotypes: Genotypes, options: PcaOptions | None = None) -> Pca:
    """PCA of allele counts, with a missing genotype set to the mean.

    Eigenvalues are scaled to add up to the number of individuals less one, as smartpca's are.
    """
    options = options or PcaOptions()
    rows = rows_per_locus(genotypes)
    snps = bool(2 * (rows == 1).sum() > (rows > 0).sum())
    normalise = snps if options.normalise is None else options.normalise
    if min(rows.sum(), genotypes.num_individuals) > MAX_SIDE:
        raise InputError(
            f"PCA takes at most {MAX_SIDE:,} individuals, or else at most {MAX_SIDE:,} alleles. "
            "Choose fewer individuals with --keep."
        )
    values, vectors = decompose(genotypes, _centred(genotypes, normalise))
    if not len(values):
        raise InputError("The individuals do not differ at any locus, so there is no PCA.")
    unit = values.sum() / (genotypes.num_individuals - 1)
    values /= unit

    statistics = tracy_widom.statistics(values, max(_MAX_TESTED, options.components))
    significant = 0
    while (
        significant < _MAX_TESTED
        and tracy_widom.upper_tail(statistics[significant]) <= SIGNIFICANCE
    ):
        significant += 1
    # The Tracy-Widom law assumes markers of equal variance. On microsatellites it finds structure
    # in about half of all data sets that have none, so there a component must also beat shuffles.
    shuffles = options.shuffles
    if shuffles is None:
        shuffles = 0 if snps and normalise else _SHUFFLES
    shuffled = _shuffled_eigenvalue(genotypes, normalise, shuffles * bool(significant)) / unit
    significant = min(significant, int((values > shuffled).sum()))
    k = options.k or significant + 1

    kept = min(options.components, len(values))
    leading = vectors[:, : max(kept, k - 1)]
    leading = leading * np.sign(leading[np.abs(leading).argmax(axis=0), range(leading.shape[1])])
    names = pd.Index([f"PC{number + 1}" for number in range(kept)], name="component")
    ids = pd.Index(genotypes.ids, name="id")
    components = {
        "eigenvalue": values[:kept],
        "variance_share": values[:kept] / values.sum(),
        "tracy_widom": statistics[:kept],
        "p_value": [tracy_widom.upper_tail(statistic) for statistic in statistics[:kept]],
    }
    return Pca(
        scores=pd.DataFrame(leading[:, :kept] * np.sqrt(values[:kept]), ids, names.rename(None)),
        components=pd.DataFrame(components, names),
        significant=significant,
        shuffled_eigenvalue=float(shuffled),
        k=k,
        clusters=pd.Series(_k_means(leading[:, : k - 1], k) + 1, ids, name="cluster"),
        normalised=normalise,
    )


def _centred(genotypes: Genotypes, normalise: bool) -> Blocks:
    def scale(block: Dosages, mean: np.ndarray) -> np.ndarray:
        if not normalise:
            return np.sqrt(block.weight)
        # 1/p for each allele; a row that stands for two has 1/p + 1/(1 - p).
        variance = np.where(block.weight == 2, mean * (1 - mean), mean)
        return np.divide(1, np.sqrt(variance), out=np.zeros_like(mean), where=variance > 0)

    return centred(genotypes, scale)


def _shuffled_eigenvalue(genotypes: Genotypes, normalise: bool, shuffles: int) -> float:
    """The largest eigenvalue met when each locus's genotypes are dealt out again at random."""
    rng, largest = np.random.default_rng(0), 0.0
    individuals = genotypes.num_individuals
    for _ in range(shuffles):
        calls = np.empty_like(genotypes.calls)
        for loci in blocks(genotypes.num_loci, individuals):
            order = rng.random((individuals, loci.stop - loci.start, 1)).argsort(axis=0)
            calls[:, loci] = np.take_along_axis(genotypes.calls[:, loci], order, axis=0)
        product, _ = cross_products(genotypes, _centred(replace(genotypes, calls=calls), normalise))
        last = len(product) - 1
        largest = max(largest, eigh(product, eigvals_only=True, subset_by_index=(last, last))[0])
    return largest


def _k_means(points: np.ndarray, k: int) -> np.ndarray:
    """Labels from 0 with the least sum of squares over several starts; the same on every call."""
    if k == 1:
        return np.zeros(len(points), int)
    distinct, labels = np.unique(points.round(6), axis=0, return_inverse=True)
    if k > len(distinct):
        raise InputError(f"The individuals make only {len(distinct)} distinct points. Lower -k.")
    rng, least = np.random.default_rng(0), np.inf
    for _ in range(_KMEANS_STARTS):
        with warnings.catch_warnings():
            # A start that empties a cluster simply loses to the others.
            warnings.filterwarnings("ignore", "One of the clusters is empty")
            centres, found = kmeans2(points, k, iter=30, minit="++", seed=rng)
        if (squares := ((points - centres[found]) ** 2).sum()) < least:
            least, labels = squares, found
    return pd.factorize(labels)[0]
