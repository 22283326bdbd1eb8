"""The sources of a mixed sample and their proportions, learnt together (Pella and Masuda 2001).

The last source is one that was never sampled, so its frequencies come from the mixture alone.
"""

import math

import numpy as np
from scipy.special import gammaln

from popdask.data.dosages import allele_table, spread_loci
from popdask.data.genotypes import MISSING, Genotypes
from popdask.lanes.kernel import Kernel, inline

CONCENTRATIONS = np.geomspace(0.03, 10, 12)
"""The references' proportions are symmetric Dirichlet, with each of these equally likely."""
UNSAMPLED = 0.1, 2.0
"""The beta prior on the share of the unsampled source."""
_WORK, _SWEEPS, _START_LOCI = 1e9, (100, 2_000), 2_000


def sample_mixture(
    genotypes: Genotypes,
    shapes: np.ndarray,
    possible: np.ndarray,
    start: np.ndarray,
    power: float,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Each individual's probability of each source, and (draw, source) proportions.

    `shapes` is (source, allele): the Dirichlet distributions of the frequencies, given the
    references. `possible` is (individual, source), and `power` is put on the likelihood.
    """
    size, count, grid = len(start), len(shapes) - 1, CONCENTRATIONS
    calls, offsets = np.array(genotypes.calls), np.array(genotypes.allele_offsets, np.int64)
    sums = np.array([np.bincount(genotypes.allele_loci(), row, calls.shape[1]) for row in shapes])
    sources, chances = np.full(size, -1), np.eye(count + 1)[start]
    log_shares, uniforms = np.zeros(count + 1), np.full(size, 0.5)
    inputs = calls, offsets, np.array(shapes), sums, np.array(possible), log_shares, uniforms
    draw = draw_sources.bind(*inputs, power, sources, chances)
    draw()
    work = possible[possible.sum(1) > 1].sum() * calls[0].size
    sweeps = int(np.clip(_WORK / max(work, 1), *_SWEEPS))
    total, draws = np.zeros(chances.shape), np.empty((sweeps, count + 1))
    for sweep in range(-sweeps // 4, sweeps):
        *counts, strangers = np.bincount(sources, minlength=count + 1)
        # The concentration is drawn with the proportions integrated out.
        fit = gammaln(count * grid) - gammaln(count * grid + size - strangers)
        fit += (gammaln(grid[:, None] + counts) - gammaln(grid[:, None])).sum(1)
        concentration = grid[np.argmax(fit + rng.gumbel(size=len(grid)))]
        unsampled = rng.beta(UNSAMPLED[0] + strangers, UNSAMPLED[1] + size - strangers)
        shares = np.append((1 - unsampled) * rng.dirichlet(concentration + counts), unsampled)
        log_shares[:], uniforms[:] = np.log(shares.clip(1e-300)), rng.random(size)
        draw()
        if sweep >= 0:
            total += chances
            draws[sweep] = shares
    return total / sweeps, draws


def with_strangers(genotypes: Genotypes, shapes: np.ndarray, start: np.ndarray) -> np.ndarray:
    """`start`, with a group moved to the unsampled source if that is far likelier.

    Members of a source's unsampled sister each fit that source, and only together fit a source of
    their own, so moves of one at a time never find them. Tried are all of a source's individuals,
    and those at either end of their first principal component.
    """
    locus, last = genotypes.allele_loci(), len(shapes) - 1
    few = genotypes.take_loci(spread_loci(genotypes, _START_LOCI))

    def counts(rows: np.ndarray) -> np.ndarray:
        return genotypes.take_individuals(rows).allele_counts()

    def fit(source: int, found: np.ndarray) -> float:
        totals = np.bincount(locus, shapes[source] + found)
        return gammaln(shapes[source] + found).sum() - gammaln(totals[totals > 0]).sum()

    strangers, best = counts(np.flatnonzero(start == last)), (0.0, np.empty(0, int))
    for source in np.flatnonzero(np.bincount(start)[:last] > 2).tolist():
        rows = np.flatnonzero(start == source)
        table, everyone = allele_table(few.take_individuals(rows)), counts(rows)
        table -= table.mean(0)
        score = np.linalg.eigh(table @ table.T)[1][:, -1]
        cut = (score[score > 0].sum() / max((score > 0).sum(), 1) + score[score <= 0].mean()) / 2
        before = fit(source, everyone) + fit(last, strangers)
        for group in rows, rows[score > cut], rows[score <= cut]:
            moved = counts(group)
            gain = fit(source, everyone - moved) + fit(last, strangers + moved) - before
            # Less what it costs to say who is moved.
            best = max(best, (gain - len(rows), group), key=lambda pair: pair[0])
    return np.where(np.isin(np.arange(len(start)), best[1]), last, start)


@Kernel
def draw_sources(
    calls: np.ndarray,
    offsets: np.ndarray,
    shapes: np.ndarray,
    sums: np.ndarray,
    possible: np.ndarray,
    log_shares: np.ndarray,
    uniforms: np.ndarray,
    power: float,
    sources: np.ndarray,
    chances: np.ndarray,
) -> None:
    """Draw each source in proportion to its share times the Dirichlet-multinomial chance of the
    genotypes given the source's other members. One with no source yet takes it from `chances`."""
    for i in range(len(calls)):
        old, row, choices = sources[i], chances[i], 0
        for source in range(len(row)):
            choices += possible[i, source]
        if old >= 0 and choices == 1:
            continue
        if old >= 0:
            _count(calls[i], offsets, shapes[old], sums[old], -1.0)
            top, total = -math.inf, 0.0
            for source in range(len(row)):
                row[source] = -math.inf
                if possible[i, source]:
                    fit = _log_chance(calls[i], offsets, shapes[source], sums[source])
                    row[source] = power * fit + log_shares[source]
                top = max(top, row[source])
            for source in range(len(row)):
                row[source] = math.exp(row[source] - top)
                total += row[source]
            for source in range(len(row)):
                row[source] /= total
        sources[i], below = 0, 0.0
        for source in range(len(row) - 1):
            below += row[source]
            sources[i] += below < uniforms[i]
        _count(calls[i], offsets, shapes[sources[i]], sums[sources[i]], 1.0)


@inline
def _count(
    calls: np.ndarray, offsets: np.ndarray, shapes: np.ndarray, sums: np.ndarray, step: float
) -> None:
    for locus in range(len(calls)):
        for copy in range(calls.shape[1]):
            if calls[locus, copy] != MISSING:
                shapes[offsets[locus] + calls[locus, copy]] += step
                sums[locus] += step


@inline
def _log_chance(
    calls: np.ndarray, offsets: np.ndarray, shapes: np.ndarray, sums: np.ndarray
) -> float:
    log, product = 0.0, 1.0
    for locus in range(len(calls)):
        total = sums[locus]
        for copy in range(calls.shape[1]):
            if calls[locus, copy] != MISSING:
                seen = shapes[offsets[locus] + calls[locus, copy]]
                for earlier in range(copy):
                    seen += calls[locus, earlier] == calls[locus, copy]
                product *= seen / total
                total += 1
        if product < 1e-150:
            log, product = log + math.log(product), 1.0
    return log + math.log(product)
