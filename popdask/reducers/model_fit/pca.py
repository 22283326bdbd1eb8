"""Principal components of genotypes, scaled and tested as smartpca does, and k-means on them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.linalg import eigh

from popdask.data.dosages import MAX_SIDE, Gram, dosages, k_means, rows_per_locus
from popdask.data.genotypes import Genotypes, blocks
from popdask.errors import InputError
from popdask.reducers.model_fit import tracy_widom
from popdask.settings.ordination import PcaOptions

SIGNIFICANCE = 0.05
_MAX_TESTED = 99
_KMEANS_STARTS = 20
_SHUFFLES = 19
_MAX_VECTORS = 1_000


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
    values, vectors = _decompose(genotypes, normalise)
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


def _centred(genotypes: Genotypes, normalise: bool) -> Iterator[np.ndarray]:
    """(row, sample) blocks of each individual's allele frequencies, less their mean."""
    for block in dosages(genotypes):
        typed = block.copies > 0
        shares = block.counts / block.copies.clip(1)
        mean = shares.sum(axis=1) / typed.sum(axis=1, dtype=np.float32).clip(1)
        scale = np.sqrt(block.weight)
        if normalise:
            # 1/p for each allele; a row that stands for two has 1/p + 1/(1 - p).
            variance = np.where(block.weight == 2, mean * (1 - mean), mean)
            scale = np.divide(1, np.sqrt(variance), out=np.zeros_like(mean), where=variance > 0)
        shares -= mean[:, None]
        shares *= typed
        shares *= scale[:, None]
        yield shares


def _product(genotypes: Genotypes, normalise: bool) -> tuple[np.ndarray, np.ndarray | None]:
    """Cross-products of individuals or, if they are fewer, of alleles with the centred matrix."""
    individuals, rows = genotypes.num_individuals, rows_per_locus(genotypes).sum()
    if min(rows, individuals) > MAX_SIDE:
        raise InputError(
            f"PCA takes at most {MAX_SIDE:,} individuals, or else at most {MAX_SIDE:,} alleles. "
            "Choose fewer individuals with --keep."
        )
    if 0 < rows < individuals:
        centred = np.concatenate(list(_centred(genotypes, normalise)))
        return centred @ centred.T, centred
    gram = Gram(individuals if rows else 1)
    for block in _centred(genotypes, normalise):
        gram.add(block)
    return gram.finish(), None


def _decompose(genotypes: Genotypes, normalise: bool) -> tuple[np.ndarray, np.ndarray]:
    """Positive eigenvalues, largest first, and individuals' unit eigenvectors."""
    product, centred = _product(genotypes, normalise)
    if not product.trace() > 1e-6:
        raise InputError("The individuals do not differ at any locus, so there is no PCA.")
    values, vectors = eigh(product.astype(float), overwrite_a=True, check_finite=False)
    positive = np.flatnonzero(values > 1e-6 * values[-1])[::-1]  # the rest is float32's rounding
    values, vectors = values[positive], vectors[:, positive[:_MAX_VECTORS]]
    if centred is not None:
        vectors = centred.T @ vectors.astype(np.float32) / np.sqrt(values[:_MAX_VECTORS])
    return values, vectors


def _shuffled_eigenvalue(genotypes: Genotypes, normalise: bool, shuffles: int) -> float:
    """The largest eigenvalue met when each locus's genotypes are dealt out again at random."""
    rng, largest = np.random.default_rng(0), 0.0
    individuals = genotypes.num_individuals
    for _ in range(shuffles):
        calls = np.empty_like(genotypes.calls)
        for loci in blocks(genotypes.num_loci, individuals):
            order = rng.random((individuals, loci.stop - loci.start, 1)).argsort(axis=0)
            calls[:, loci] = np.take_along_axis(genotypes.calls[:, loci], order, axis=0)
        product, _ = _product(replace(genotypes, calls=calls), normalise)
        last = len(product) - 1
        largest = max(largest, eigh(product, eigvals_only=True, subset_by_index=(last, last))[0])
    return largest


def _k_means(points: np.ndarray, k: int) -> np.ndarray:
    """Labels from 0 with the least sum of squares over several starts; the same on every call."""
    if k == 1:
        return np.zeros(len(points), int)
    if k > (distinct := len(np.unique(points.round(6), axis=0))):
        raise InputError(f"The individuals make only {distinct} distinct points. Lower -k.")
    rng, table = np.random.default_rng(0), pd.DataFrame(points)

    def squares(labels: np.ndarray) -> float:
        return ((table - table.groupby(labels).transform("mean")) ** 2).to_numpy().sum()

    # Unit eigenvectors shrink as individuals are added, and `k_means` rounds its distances.
    starts = (k_means(points * np.sqrt(len(points)), k, rng) for _ in range(_KMEANS_STARTS))
    return pd.factorize(min(starts, key=squares))[0]
