"""Inbred diploids: at each locus, with the individual's probability f, both copies are one copy.

A heterozygote then has 1 - f times its usual probability. A homozygote's first copy is a plain
call, and its second has the probability f + (1 - f) m, where m is the allele's frequency given q.
"""

import numpy as np

from popdask.data.genotypes import MISSING
from popdask.lanes.arrays import Table, Vector, table
from popdask.lanes.kernel import Kernel, Step, inline
from popdask.lanes.maths import empty_product, log, log_product, times
from popdask.lanes.random import uniform
from popdask.lanes.vector import doubles, floats, fma, maximum
from popdask.models.frequencies.allele_frequencies import Frequencies
from popdask.models.frequencies.multinomial import (
    base_step,
    compare_concentrations,
    draw_step,
    star,
)
from popdask.models.likelihoods.base import Cohort, Derivatives, Likelihood, Moves
from popdask.models.likelihoods.tiles import Tiles, entries_of, make_tiles
from popdask.models.runtime.chains import Average, Chains, in_turn
from popdask.models.runtime.metropolis import GammaPrior, Walk

CONCENTRATION = GammaPrior.of(2, 0.5, high=1e4)


def split_homozygotes(calls: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The calls without homozygotes' second copies, and those copies."""
    alike, seen = calls[..., :1] == calls[..., 1:], calls.copy()
    seen[..., 1:][alike] = MISSING
    return seen, np.where(alike, calls[..., 1:], MISSING)


class Inbreeding(Likelihood):
    """f_i ~ Beta(c m, c (1 - m)), with m uniform and a gamma prior on c.

    m and c are updated with f integrated out, and f is then drawn afresh.
    """

    has_derivatives = adds_to_counts = True
    fixed_copies = False

    def __init__(
        self, chains: Chains, cohort: Cohort, second: np.ndarray, frequencies: Frequencies
    ) -> None:
        self._chains, self._p, self._counts = chains, frequencies.p, cohort.counts
        self._tiles = make_tiles(second, frequencies.offsets, chains.k)
        homozygous = (second != MISSING).sum((1, 2))
        self._heterozygous = (cohort.calls != MISSING).all(2).sum(1) - homozygous
        share = self._heterozygous / (self._heterozygous + homozygous).clip(1)
        start = (share / max(2 * share.mean(), share.max(), 0.1)).clip(0.02, 0.98)
        self._f = chains.keep("inbreeding", 2, len(second), fill=[1 - start, start])
        """f and 1 - f."""
        self._average = Average(chains, "inbreeding", self._f[0])
        self._rng, self._loci = chains.stream("inbreeding"), table(2, len(second))
        size = Walk(chains, "inbreeding_size", CONCENTRATION, 2.0, len(second))
        mean, one = chains.keep("inbreeding_mean", 1, 2, fill=0.5), table(2, fill=[1, 0])
        model = star(np.array([0, 2]), self._loci, mean, size.value, one)
        self._size = size, [compare_concentrations.bind(model, size.proposal, size.ratios[0])]
        self._update_mean = base_step(self._rng, model, one)
        self._draw_f = draw_step(self._rng, model, self._f)

    def _assign(self, q: Table, counts: Table, log_likelihood: Table) -> Step:
        inputs = self._tiles, self._heterozygous, self._f, q, self._p, table(self._chains.k)
        outputs = self._loci, self._counts, counts, log_likelihood
        assign = assign_second_copies.bind(self._rng, *inputs, *outputs)

        def step(*_: bool) -> None:
            assign()
            if self._chains.due(4):
                self._update_mean(0)
                self._size[0].update(self._size[1])
            self._draw_f()

        return step

    def with_admixture(
        self, q: Table, proposal: Table, ratios: Table, counts: Table, log_likelihoods: Table
    ) -> list[tuple[Step, Step]]:
        compare = compare_second_copies.bind(self._tiles, self._f, proposal, q, self._p, ratios[0])
        return [(compare, self._assign(q, counts[0], log_likelihoods[0]))]

    def without_admixture(
        self, q: Table, moves: Moves, fits: Table, log_likelihoods: Table
    ) -> list[tuple[Step, Step]]:
        weigh = weigh_second_copies.bind(self._tiles, self._f, self._p, fits[0])
        return [(weigh, self._assign(q, table(*q.shape[:-1]), log_likelihoods[0]))]

    def derivatives(self, centre: Table, slopes: Table, curvatures: Table) -> list[Derivatives]:
        """The curvature is left to the plain copies, which have most of it."""
        slope = find_slopes.bind(self._tiles, self._f, centre, self._p, slopes[0])
        return [Derivatives(slope, lambda _: None, in_turn())]

    def record(self) -> None:
        self._average.record()

    def means(self) -> dict[str, np.ndarray]:
        return {"inbreeding": self._average.mean()}


@inline
def _chance(f: Table, i: int, q: Table, frequencies: Table) -> Vector:
    mixed = floats(0.0)
    for c in range(len(q)):
        mixed = fma(q[c], frequencies[c], mixed)
    return fma(f[1, i], mixed, f[0, i])


@Kernel
def assign_second_copies(
    rng: Table,
    tiles: Tiles,
    heterozygous: np.ndarray,
    f: Table,
    q: Table,
    p: Table,
    cumulative: Table,
    loci: Table,
    allele_counts: Table,
    ancestry_counts: Table,
    log_likelihood: Table,
) -> None:
    """Draw whether each second copy is the first, with weight f, or comes from cluster k, with
    weight (1 - f) q_k p_k. `loci` gets each individual's numbers of the two kinds of locus."""
    k, total_log = len(cumulative), doubles(0.0)
    for i in range(len(q)):
        loci[0, i], loci[1, i] = 0.0, heterozygous[i]
        total_log += doubles(log(f[1, i])) * heterozygous[i]
        for c in range(k):
            ancestry_counts[i, c] = 0.0
    for tile in range(len(tiles.loci) - 1):
        first, product = tiles.offsets[tiles.loci[tile]], empty_product()
        for i in range(len(q)):
            for entry in entries_of(tiles, tile, i)[1]:
                row, total = first + entry, f[0, i]
                for c in range(k):
                    total = cumulative[c] = fma(q[i, c] * f[1, i], p[row, c], total)
                product, target = times(product, total), uniform(rng) * total
                beyond = floats(target > f[0, i])
                loci[0, i] += 1.0 - beyond
                loci[1, i] += beyond
                for c in range(k):
                    further = floats(target > cumulative[c])
                    allele_counts[row, c] += beyond - further
                    ancestry_counts[i, c] += beyond - further
                    beyond = further
        total_log += log_product(product)
    log_likelihood[0] = total_log


@Kernel
def compare_second_copies(
    tiles: Tiles, f: Table, proposal: Table, q: Table, p: Table, ratios: Table
) -> None:
    """Write the second copies' share of log Pr(x_i | P, proposal) - log Pr(x_i | P, q)."""
    for i in range(len(q)):
        ratios[i] = 0.0
    for tile in range(len(tiles.loci) - 1):
        first = tiles.offsets[tiles.loci[tile]]
        for i in range(len(q)):
            product = empty_product()
            for entry in entries_of(tiles, tile, i)[1]:
                own = p[first + entry]
                product = times(product, _chance(f, i, proposal[i], own) / _chance(f, i, q[i], own))
            ratios[i] += floats(log_product(product))


@Kernel
def weigh_second_copies(tiles: Tiles, f: Table, p: Table, fit: Table) -> None:
    """Write the second copies' share of log Pr(x_i | cluster)."""
    k = p.shape[1]
    for i in range(len(fit)):
        for c in range(k):
            fit[i, c] = 0.0
    for tile in range(len(tiles.loci) - 1):
        first = tiles.offsets[tiles.loci[tile]]
        for i in range(len(fit)):
            for c in range(k):
                product = empty_product()
                for entry in entries_of(tiles, tile, i)[1]:
                    product = times(product, fma(f[1, i], p[first + entry, c], f[0, i]))
                fit[i, c] += floats(log_product(product))


@Kernel
def find_slopes(tiles: Tiles, f: Table, centre: Table, p: Table, slopes: Table) -> None:
    """Write the gradient of the second copies' log-likelihood at `centre`, less a constant."""
    k = p.shape[1]
    for i in range(len(slopes)):
        for c in range(k):
            slopes[i, c] = 0.0
    for tile in range(len(tiles.loci) - 1):
        first = tiles.offsets[tiles.loci[tile]]
        for i in range(len(slopes)):
            for entry in entries_of(tiles, tile, i)[1]:
                own = p[first + entry]
                scale = f[1, i] / maximum(_chance(f, i, centre[i], own), 1e-9)
                for c in range(k):
                    slopes[i, c] = fma(own[c] - own[0], scale, slopes[i, c])
