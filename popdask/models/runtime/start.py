"""Where chains begin when the data are strong enough to hold them in the first mode they meet.

From a random start, chance decides which populations share a cluster, and no later sweep undoes
it. So each lane groups the individuals, by k-means from its own random seeds on the leading
principal components, into more groups than needed, and merges the most alike until K are left. This
precedes the burn-in and has no bearing on the posterior.
"""

import numpy as np

from popdask.data.dosages import allele_table, k_means
from popdask.data.genotypes import MISSING, Genotypes
from popdask.lanes.arrays import WIDTH
from popdask.models.runtime.chains import Chains

_FEWEST_COPIES = 60  # of one individual; with fewer, chains move between modes by themselves
_MOST_CELLS, _MOST_ALLELES = 10_000_000, 20_000
_MOST_CLUSTERS = 30
_SPARE = 2.5
_POWER_STEPS = 6


def wants_clustered_start(chains: Chains, genotypes: Genotypes) -> bool:
    settings = chains.settings
    guided = settings.start_at_pop_info or settings.use_pop_info or settings.reference_panel
    strong = genotypes.calls[0].size >= _FEWEST_COPIES
    return strong and not guided and 1 < chains.k <= _MOST_CLUSTERS and settings.burnin > 0


def clustered_start(chains: Chains, genotypes: Genotypes) -> np.ndarray:
    """(individual, lane): a label below K for everyone."""
    alleles = genotypes.num_alleles
    stride = max(genotypes.num_individuals * alleles / _MOST_CELLS, alleles / _MOST_ALLELES)
    if stride > 1:
        genotypes = genotypes.take_loci(np.arange(0, genotypes.num_loci, stride).astype(int))
    rng, k, pinned = np.random.default_rng(chains.seed("start")), chains.k, chains.problem.pinned
    groups = min(int(_SPARE * k), genotypes.num_individuals)
    dosages = allele_table(genotypes)
    scores = _scores(dosages, genotypes, groups, rng)
    labels = np.empty((len(scores), WIDTH), np.intp)
    for lane in range(WIDTH):
        group = k_means(scores, groups, rng)
        counts = (np.eye(groups, dtype=np.float32)[group].T @ dosages).astype(np.intp)
        label = rng.permutation(k)[merge(counts, genotypes.allele_offsets, k)][group]
        labels[:, lane] = (
            label if pinned is None else label - np.bincount(label[pinned]).argmax() - 1
        )
    return labels % k


def _scores(
    dosages: np.ndarray, genotypes: Genotypes, count: int, rng: np.random.Generator
) -> np.ndarray:
    """The leading components, by subspace iteration, each shrunk by the size of the least.

    It is done in float64, so that the processor's rounding is far too small to change a label.
    """
    locus = genotypes.allele_loci()
    called = (genotypes.calls != MISSING).sum(axis=2, dtype=np.uint8)
    totals = dosages.sum(axis=0, dtype=float)
    frequency = totals / np.maximum(called.sum(axis=0), 1)[locus]
    centred = called[:, locus] * -frequency
    centred += dosages
    centred /= np.sqrt(frequency + 1 / len(dosages))
    basis = rng.normal(size=(len(centred), min(count + 4, len(centred))))
    for _ in range(_POWER_STEPS):
        basis = np.linalg.qr(centred @ (centred.T @ basis))[0]
    loadings = centred.T @ basis
    variances, rotation = np.linalg.eigh(loadings.T @ loadings)
    return basis @ rotation * (variances - variances[0]) / np.sqrt(np.maximum(variances, 1e-6))


def merge(counts: np.ndarray, offsets: np.ndarray, k: int) -> np.ndarray:
    """Each cluster's label after merging, pair by pair, where the likelihood loses least.

    `counts` is (cluster, allele).
    """
    totals = np.diff(np.pad(counts.cumsum(axis=1), ((0, 0), (1, 0)))[:, offsets], axis=1)
    cells, alleles = np.hstack([counts, totals]), counts.shape[1]
    n = np.arange(totals.sum(axis=0).max() + 1)
    n_log_n = n * np.log(np.maximum(n, 1))

    def best_fit(rows: np.ndarray) -> np.ndarray:
        terms = n_log_n[rows]
        return terms[:, :alleles].sum(axis=1) - terms[:, alleles:].sum(axis=1)

    def losses(cluster: int, others: np.ndarray) -> np.ndarray:
        # Rounded, so that the last bits of a logarithm cannot decide between equal losses.
        return np.round(fits[cluster] + fits[others] - best_fit(cells[cluster] + cells[others]), 4)

    fits, label = best_fit(cells), np.arange(len(cells))
    loss = np.full((len(cells),) * 2, np.inf)
    for cluster in range(len(cells)):
        loss[cluster, :cluster] = losses(cluster, label[:cluster])
    for _ in range(len(cells) - k):
        gone, kept = np.unravel_index(loss.argmin(), loss.shape)
        cells[kept] += cells[gone]
        label[label == gone], fits[kept] = kept, best_fit(cells[[kept]])[0]
        loss[[gone, kept]] = loss[:, [gone, kept]] = np.inf
        others = np.setdiff1d(label, kept)
        loss[kept, others] = losses(int(kept), others)
    return np.unique(label, return_inverse=True)[1]
