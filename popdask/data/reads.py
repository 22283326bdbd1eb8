"""Genotype likelihoods from sequence reads, held in three bytes a genotype.

Genotypes called from few reads lack heterozygotes, so that depth would pass for ancestry. The
chains use the likelihoods. Everything else uses one read's allele for each genotype, which is
equally right at any depth.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from popdask.data.encoding import numbered
from popdask.data.genotypes import MISSING, Genotypes, blocks
from popdask.data.limits import check_size

_STEPS = 40
"""A score is this many times minus the base-ten logarithm of a likelihood over the greatest."""
CHANCES = (10.0 ** (-np.arange(256) / _STEPS)).astype(np.float32)
_LOG_2, _USUAL_READ = np.log10(2) * _STEPS, 2.2 * _STEPS


def scores_of(logs: np.ndarray) -> np.ndarray:
    """From (..., 3) base-ten logarithms of likelihoods, on any scale."""
    return np.rint((logs.max(-1, keepdims=True) - logs) * _STEPS).clip(0, 255).astype(np.uint8)


def from_scores(
    scores: np.ndarray,
    alleles: np.ndarray,
    samples: pd.DataFrame,
    names: Any,
    source: dict[str, Any],
) -> Genotypes:
    """`scores` is (sample, locus, 3), for no, one and two copies of the second of (locus, 2)."""
    check_size(source["file"], len(scores), len(alleles), 2)
    swapped = alleles[:, 0] > alleles[:, 1]
    scores[:, swapped] = scores[:, swapped, ::-1]
    note = (
        "Genotype likelihoods are used, and not called genotypes. Counts of missing data, PCA and "
        "F_ST rest on one read of each genotype."
    )
    genotypes = Genotypes(
        calls=_one_read_each(scores),
        allele_offsets=2 * np.arange(len(alleles) + 1),
        allele_names=np.sort(alleles, axis=1).ravel(),
        locus_names=numbered(len(alleles), names),
        samples=samples,
        source=source,
    )
    return replace(genotypes, likelihoods=scores).noting(notes=[note])


def _one_read_each(scores: np.ndarray) -> np.ndarray:
    """Diploid calls whose first copy is a read's allele, and whose second is missing.

    A read of one allele costs the other homozygote `each`, and the heterozygote log 2. So the two
    differences from the heterozygote's score give the numbers of reads, up to a common factor.
    """
    some = scores[:, :: -(-scores.shape[1] // 2_000)].reshape(-1, 3).astype(float)
    single = some[(np.abs(some[:, 1] - _LOG_2) < 2) & (some[:, ::2].min(1) == 0)]
    each = np.float32(np.median(single.max(1)) - _LOG_2 if len(single) else _USUAL_READ)
    calls, rng = np.full((*scores.shape[:2], 2), MISSING, np.int8), np.random.default_rng(0)
    for rows in blocks(len(scores), scores[0].size):
        none, one, two = np.moveaxis(scores[rows], 2, 0).astype(np.float32, order="C")
        first = (each * (two - one) + np.float32(_LOG_2) * (none - one)).clip(0)
        second = (each * (none - one) + np.float32(_LOG_2) * (two - one)).clip(0)
        # Past the cap the scores no longer count reads, but the genotype is then a sure homozygote.
        for own, other, sure in (
            (first, second, (none == 0) & (two == 255)),
            (second, first, (two == 0) & (none == 255)),
        ):
            own[sure], other[sure] = 1, 0
        drawn = rng.random(one.shape, np.float32) * (first + second) < second
        calls[rows, :, 0] = np.where(first + second > 0, drawn, MISSING)
    return calls
