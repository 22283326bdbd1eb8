"""How well each individual fits each reference population, with itself left out of its own."""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import gammaln, log_softmax

from popdask.data.dosages import allele_table
from popdask.data.genotypes import MISSING, Genotypes

_DRIFTS = np.geomspace(0.001, 0.7, 16)
_CELLS, _LEAST_UNSAMPLED = 1 << 22, 0.03


class Fits(NamedTuple):
    """The last source is one that was never sampled."""

    log_likelihood: np.ndarray
    """(sample, source)"""
    p_value: np.ndarray
    """(sample, sampled source): the chance that a true member would fit it as badly."""
    shapes: np.ndarray
    """(source, allele): the Dirichlet posterior of the frequencies."""


class _Block:
    """Some loci, as counts of alleles."""

    def __init__(self, genotypes: Genotypes, members: np.ndarray) -> None:
        self.locus, self.starts = genotypes.allele_loci(), genotypes.allele_offsets[:-1]
        self.own = allele_table(genotypes)
        self.typed = (genotypes.calls != MISSING).sum(2, np.float32)
        self.counts, self.totals = (members.T @ x.astype(float) for x in (self.own, self.typed))
        self.even = 1 / np.diff(genotypes.allele_offsets)[self.locus]
        pooled = self.counts.sum(0) + self.even
        self.pooled = pooled / self.by_locus(pooled)[self.locus]

    def by_locus(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self.starts, axis=-1)


def _blocks(genotypes: Genotypes, members: np.ndarray) -> Iterator[_Block]:
    loci = np.flatnonzero(np.diff(genotypes.allele_offsets) > 1)
    count = genotypes.num_alleles * genotypes.num_individuals // _CELLS + 1
    for part in np.array_split(loci, min(count, len(loci))) if len(loci) else ():
        yield _Block(genotypes.take_loci(part), members)


def likeliest_drift(genotypes: Genotypes, source: np.ndarray) -> np.ndarray:
    """Each source's F, the drift of its frequencies from those of all the references."""
    members = source[:, None] == np.arange(source.max() + 1)
    fit = np.zeros((len(_DRIFTS), members.shape[1]))
    for block in _blocks(genotypes, members):
        for row, size in zip(fit, 1 / _DRIFTS - 1, strict=True):
            prior = size * block.pooled
            row += (gammaln(prior + block.counts) - gammaln(prior)).sum(1)
            row -= (gammaln(size + block.totals) - gammaln(size)).sum(1)
    return _DRIFTS[fit.argmax(0)]


def fits(genotypes: Genotypes, source: np.ndarray, drift: np.ndarray | None = None) -> Fits:
    """`source` is counted from 0, and is negative for those who inform none.

    The likelihood is that of Rannala and Mountain (1997), with the F model as the prior on each
    source's frequencies, so that small samples of similar sources do not seem distinct. That prior
    is centred on all the other references.
    """
    drift = likeliest_drift(genotypes, source) if drift is None else drift
    drift = np.append(drift, max(np.median(drift), _LEAST_UNSAMPLED))
    members, size = source[:, None] == np.arange(len(drift)), (1 / drift - 1)[:, None]
    known = np.flatnonzero(source >= 0)
    home = source[known]
    logs, cumulants = np.zeros(members.shape), np.zeros((2, 3, *members.shape))
    posteriors = [np.empty((len(drift), 0))]
    for block in _blocks(genotypes, members):
        shapes, sums = size * block.pooled + block.counts, size + block.totals
        posteriors.append(shapes)
        logs += _log_likelihoods(block, source, size[:, 0], genotypes.ploidy)
        p = shapes / sums[:, block.locus]
        own, typed = block.own[known], block.typed[known][:, block.locus]
        pooled = _pooled_without(block, own, typed)
        others = (pooled * size[home] + block.counts[home] - own) / (
            sums[home][:, block.locus] - typed
        )
        # Two statistics: the likelihood, and its ratio to that in a population never sampled.
        statistics = (
            (np.log(p), np.log(others)),
            (np.log(p / block.pooled), np.log(others / pooled)),
        )
        for found, (scores, left_out) in zip(cumulants, statistics, strict=True):
            found[0, known, home] += (own * (left_out - scores[home])).sum(1)
            scores = scores - block.by_locus(p * scores)[:, block.locus]
            found[0] += block.own @ scores.T
            found[1:] += [block.typed @ block.by_locus(p * scores**n).T for n in (2, 3)]
    tails = [_lower_tail(found, known, home) for found in cumulants]
    whole = np.ones((len(drift), genotypes.num_alleles))
    whole[:, np.diff(genotypes.allele_offsets)[genotypes.allele_loci()] > 1] = np.hstack(posteriors)
    return Fits(logs, np.minimum(2 * np.minimum(*tails), 1)[:, :-1], whole)


def _pooled_without(block: _Block, own: np.ndarray, typed: np.ndarray) -> np.ndarray:
    return (block.counts.sum(0) + block.even - own) / (block.totals.sum(0)[block.locus] + 1 - typed)


def _log_likelihoods(
    block: _Block, source: np.ndarray, size: np.ndarray, ploidy: int
) -> np.ndarray:
    """Only the alleles that an individual carries are visited."""
    row, allele = np.nonzero(block.own)
    own, locus = block.own[row, allele], block.locus[allele]
    known, typed = source[row] >= 0, block.typed[row, locus]
    pooled = (block.counts.sum(0)[allele] + block.even[allele] - known * own) / (
        block.totals.sum(0)[locus] + 1 - known * typed
    )
    found = np.zeros((len(source), len(size)))
    repeats = [own > copy for copy in range(ploidy)]
    for number, weight in enumerate(size):
        inside = source == number
        shapes = weight * pooled + block.counts[number, allele] - inside[row] * own
        chances = np.prod([np.where(on, shapes + n, 1) for n, on in enumerate(repeats)], axis=0)
        found[:, number] = np.bincount(row, np.log(chances), len(source))
        sums = weight + block.totals[number] - inside[:, None] * block.typed
        each = [np.where(block.typed > copy, sums + copy, 1) for copy in range(ploidy)]
        found[:, number] -= np.log(np.prod(each, axis=0)).sum(1)
    return found


def _lower_tail(cumulants: np.ndarray, known: np.ndarray, home: np.ndarray) -> np.ndarray:
    """From three cumulants, matched to how the references fit their own sources.

    Frequencies from few references fit new members worse than they expect to, which moves the
    centre. Linkage, inbreeding and typing errors widen the spread.
    """
    excess, variance, third = cumulants[0], cumulants[1].clip(1e-9), cumulants[2]
    sources = range(excess.shape[1])
    rates = pd.Series((excess / variance)[known, home]).groupby(home).median()
    z = (
        excess - rates.reindex(sources, fill_value=0).clip(upper=0).to_numpy() * variance
    ) / variance**0.5
    spread = max(1.0, stats.median_abs_deviation(z[known, home], scale="normal"))
    spread *= np.sqrt(1 + 1.5 / np.bincount(home, minlength=len(sources)).clip(1))
    # A skew above 0 would give the lower tail an end, beyond which everything was impossible.
    skew = (third / variance**1.5).clip(-2, -0.01)
    return stats.pearson3.cdf(z, skew, 0, spread)


def pairwise_accuracy(genotypes: Genotypes, source: np.ndarray) -> dict[tuple[int, int], float]:
    """For each two sources, the share of their members who are likelier in their own."""
    fit, present = fits(genotypes, source).log_likelihood, np.unique(source[source >= 0])

    def right(own: int, other: int) -> float:
        return float((fit[source == own, own] > fit[source == own, other]).mean())

    return {(a, b): (right(a, b) + right(b, a)) / 2 for a, b in combinations(present.tolist(), 2)}


def calibrating_power(log_likelihood: np.ndarray, source: np.ndarray) -> float:
    """The power on the likelihoods, at most 1, that best predicts the references' own sources.

    Linked loci and relatives make likelihoods too sure. It is 1 unless another is far better.
    """
    powers, rows = np.linspace(1, 0.05, 20), np.arange(len(source))
    scores = [log_softmax(t * log_likelihood, 1)[rows, source].clip(-15).sum() for t in powers]
    return float(powers[np.argmax(scores)]) if max(scores) > scores[0] + 2 else 1.0
