"""Pairs of individuals whose residuals agree as those of close relatives would."""

import numpy as np
import pandas as pd
from scipy.special import gammaln, logsumexp

from popdask.data.dosages import Dosages, dosages, rows_per_locus
from popdask.data.genotypes import Genotypes, blocks
from popdask.data.kinship import Kinship

FALSE_ALARM = 0.01
"""The most that the chance of naming any pair can be, among unrelated individuals."""
MAX_PAIRS = 10_000
_MAX_LOCI = 5_000
_FAMILY = 10
# Relatives' residuals correlate by 1/4, 1/2 or 1; the bounds are the geometric means between.
_BOUNDS = 2.0 ** np.array([-2.5, -1.5, -0.5])
_KINDS = np.array(["second-degree", "first-degree", "duplicate"])
# Chances that a pair shares no copy, one copy or the whole genotype by descent: half siblings,
# full siblings, parent and offspring, duplicates. None rules out a mistyped locus.
_SHARING = np.array([[0.5, 0.5, 0], [0.25, 0.5, 0.25], [0.02, 0.98, 0], [0.02, 0, 0.98]])
_RAREST, _DRIFT_ODDS = 1e-3, 10
_REFERENCE_PAIRS = 2_000


def find_relatives(
    genotypes: Genotypes,
    q: np.ndarray,
    allele_frequency: np.ndarray,
    correlation: np.ndarray,
    missed_structure: bool,
) -> pd.DataFrame:
    """Pairs that are highly correlated, and far likelier to be related than not.

    Among unrelated individuals a likelihood ratio exceeds t with chance at most 1/t, however few
    the loci, so a bar of (number of pairs) / `FALSE_ALARM` covers all the pairs at once.
    """
    background = _background(correlation) if missed_structure else np.zeros(len(q))
    first, second = _candidates(correlation, background)
    log_odds = _log_odds(genotypes, q, allele_frequency, first, second)
    sure = log_odds > np.log(len(q) * (len(q) - 1) / 2 / FALSE_ALARM)
    shared = np.maximum(background[first], background[second])
    degree = (correlation[first, second] - shared) / (1 - shared)
    if sure.any() and (kinship := Kinship(genotypes)).outbred:
        # Neighbours in a drifted deme pass the tests above, and fail this one.
        rows, places = np.unique([first[sure], second[sure]], return_inverse=True)
        related = kinship.among(rows)[tuple(places.reshape(2, -1))]
        degree[sure] = np.minimum(degree[sure], related)
        sure[sure] = kinship.evidence(2, related) > np.log(_DRIFT_ODDS * sure.sum())
    first, second = first[sure], second[sure]
    return pd.DataFrame(
        {
            "first": genotypes.ids[first],
            "second": genotypes.ids[second],
            "correlation": correlation[first, second].astype(float),
            "looks_like": _KINDS[np.searchsorted(_BOUNDS[1:], degree[sure])],
            "log10_odds": log_odds[sure] / np.log(10),
        }
    )


def _background(correlation: np.ndarray) -> np.ndarray:
    """(sample,): the likeness that comes of belonging to a population that the clusters missed.

    It is the correlation with the tenth closest individual, which few families would reach.
    """
    size = len(correlation)
    rank = min(_FAMILY, max(2, size // 4))
    background = np.empty(size)
    for rows in blocks(size, size):
        background[rows] = np.partition(np.nan_to_num(correlation[rows]), -rank)[:, -rank]
    return background.clip(0, 0.5)  # the cap keeps the members of a large clone in sight


def _candidates(correlation: np.ndarray, background: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The pairs that stand out from both members' backgrounds, the most correlated first."""
    size = len(correlation)
    bar = _BOUNDS[0] + (1 - _BOUNDS[0]) * background
    cells = np.empty(0, np.intp)
    for rows in blocks(size, size):
        high = np.triu(correlation[rows] >= np.maximum(bar[rows, None], bar), rows.start + 1)
        cells = np.concatenate([cells, np.flatnonzero(high) + rows.start * size])
        cells = cells[np.argsort(-correlation.ravel()[cells], kind="stable")[:MAX_PAIRS]]
    return np.divmod(cells, size)


def _log_odds(
    genotypes: Genotypes,
    q: np.ndarray,
    allele_frequency: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
) -> np.ndarray:
    """The log likelihood ratio of related to unrelated, averaged over the kinds of relative."""
    totals = np.zeros((len(_SHARING), len(first)))
    if not len(first):
        return totals[0]
    loci = np.flatnonzero(rows_per_locus(genotypes))
    loci = loci[:: -(-len(loci) // _MAX_LOCI)]
    inbreeding = _inbreeding(genotypes, q, allele_frequency, loci)
    for block in dosages(genotypes, loci):
        chance = block.expected(q, allele_frequency)
        # A row that stands for two alleles is opened out again.
        rows = np.repeat(np.arange(len(chance)), block.weight.astype(int))
        mirror = (np.diff(rows, prepend=-1) == 0)[:, None]
        counts = np.where(mirror, (block.copies - block.counts)[rows], block.counts[rows])
        chance = np.where(mirror, 1 - chance[rows], chance[rows]).clip(_RAREST, 1 - _RAREST)
        for pairs in blocks(len(first), len(rows)):
            one, whole = _ratios(
                block, rows, counts, chance, first[pairs], second[pairs], inbreeding
            )
            for total, (none, half, both) in zip(totals, _SHARING, strict=True):
                total[pairs] += np.log(none + half * one + both * whole).sum(axis=0)
    totals /= _redundancy(genotypes, q, allele_frequency, loci)
    return logsumexp(totals, axis=0) - np.log(len(totals))


def _ratios(
    block: Dosages,
    rows: np.ndarray,
    counts: np.ndarray,
    chance: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    inbreeding: float,
) -> tuple[np.ndarray, np.ndarray]:
    """(locus, pair): how much likelier the second's genotype is if one copy, or all, are shared."""
    starts = np.flatnonzero(np.diff(block.locus[rows], prepend=-1))

    def by_locus(values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, starts, dtype=float)

    x, y, p = counts[:, first], counts[:, second], chance[:, second]
    x_copies, y_copies = (block.copies[rows[starts]][:, who] for who in (first, second))
    one = by_locus(x * y / p) / (x_copies * y_copies).clip(1)

    log_outbred = gammaln(y_copies + 1) + by_locus(y * np.log(p) - gammaln(y + 1))
    homozygous = by_locus(y > 0) == 1
    genotype = (1 - inbreeding) * np.exp(log_outbred) + inbreeding * homozygous * by_locus(
        p * (y > 0)
    )
    whole = np.where(x_copies == y_copies, (by_locus(x != y) == 0) / genotype.clip(1e-30), one)

    phenotype = block.phenotype[rows[starts]]
    if phenotype.any():
        # Each allele's presence is a trait with two states; a mean of valid ratios is valid.
        traits = by_locus((x == y) / np.where(y > 0, p, 1 - p)) / by_locus(np.ones((len(x), 1)))
        one[phenotype] = whole[phenotype] = traits[phenotype]
    untyped = x_copies * y_copies == 0
    one[untyped] = whole[untyped] = 1
    return one, whole


def _inbreeding(
    genotypes: Genotypes, q: np.ndarray, allele_frequency: np.ndarray, loci: np.ndarray
) -> float:
    """The shortfall of heterozygotes. Without it, two selfed plants would pass for duplicates."""
    seen = expected = 0.0
    for block in dosages(genotypes, loci):
        chance = block.expected(q, allele_frequency)
        seen += block.weight @ (block.counts * (block.copies - block.counts)).sum(axis=1)
        pairs = block.copies * (block.copies - 1)
        expected += block.weight @ (pairs * chance * (1 - chance)).sum(axis=1)
    return float(np.clip(1 - seen / expected, 0, 0.99)) if expected else 0.0


def _redundancy(
    genotypes: Genotypes, q: np.ndarray, allele_frequency: np.ndarray, loci: np.ndarray
) -> float:
    """How many times over linked loci tell the same thing; 1 for independent loci.

    It is the variance of a random pair's summed residual products, over what independent loci
    would give. Half the loci are subtracted, so that real likeness cancels.
    """
    rng = np.random.default_rng(0)
    first = rng.integers(len(q), size=_REFERENCE_PAIRS)
    second = (first + rng.integers(1, len(q), size=_REFERENCE_PAIRS)) % len(q)
    sums, squares = np.zeros(_REFERENCE_PAIRS), 0.0
    for block in dosages(genotypes, loci):
        residuals = block.counts - block.copies * block.expected(q, allele_frequency)
        starts = np.flatnonzero(np.diff(block.locus, prepend=-1))
        sign = np.where(block.locus[starts] < loci[len(loci) // 2], 1, -1) * block.weight[starts]
        for pairs in blocks(_REFERENCE_PAIRS, len(residuals)):
            products = residuals[:, first[pairs]] * residuals[:, second[pairs]]
            by_locus = sign[:, None] * np.add.reduceat(products, starts)
            sums[pairs] += by_locus.sum(axis=0)
            squares += (by_locus**2).sum()
    return max(1.0, (sums**2).sum() / squares) if squares else 1.0
