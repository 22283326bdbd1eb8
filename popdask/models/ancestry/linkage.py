"""The linkage model (Falush et al. 2003): ancestry runs along chromosomes in stretches.

Between loci a distance d apart, a strand keeps its cluster with probability exp(-rate d), and
otherwise draws one afresh from q. Counting those fresh draws makes q and alpha conjugate, just as
they are without linkage.

A haplotype's state is its cluster. An unphased diploid's is the pair of its strands' clusters, and
the same code serves both: a haplotype has a second strand with one state and no alleles.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from popdask.data.genotypes import Genotypes
from popdask.lanes.arrays import Constant, Table, Vector, lanes_first, table
from popdask.lanes.indexing import registers
from popdask.lanes.kernel import Kernel, inline
from popdask.lanes.maths import empty_product, log_product, one_minus_exp, pick, times
from popdask.lanes.random import uniform
from popdask.lanes.vector import doubles, floats, fma, maximum, where
from popdask.models.ancestry.admixture import Admixture
from popdask.models.frequencies.allele_frequencies import Frequencies
from popdask.models.likelihoods.pairs import Pairs, copy_at, frequency_of, make_pairs, tally
from popdask.models.runtime.chains import in_turn
from popdask.models.runtime.metropolis import GammaPrior, Walk

_RATE_EVERY = 4
# Floors on q, on a state's probability and on a genotype's, which keep their products normal.
_LEAST_Q, _LEAST_STATE, _LEAST_EMISSION = 2.0**-36, 2.0**-64, 2.0**-56


class _Strands(NamedTuple):
    pairs: Pairs
    phase: np.ndarray
    """(individual, locus), or (1, 1) for one half throughout."""
    markov: bool
    states: Table
    """(locus, first strand x second strand): the forward probabilities."""
    cumulative: Table


class Linkage(Admixture):
    """Admixture whose copies are assigned by forward filtering and backward sampling."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._move.every = 16  # a move costs two passes of the filter

    def _bind_copies(self, genotypes: Genotypes, frequencies: Frequencies) -> None:
        chains, problem, p = self._chains, self._chains.problem, frequencies.p
        k, loci = chains.k, genotypes.num_loci
        paired = genotypes.ploidy == 2 and not genotypes.phased
        cohorts = self._cohorts(genotypes, frequencies)
        low, high = problem.rate_bounds
        start = float(np.clip(1 / problem.typical_distance, low * 1.001, high / 1.001))
        self.rate = Walk(chains, "rate", GammaPrior.of(0, 0, high, low), start, jobs=len(cohorts))
        distances = np.array(genotypes.map_distances, np.float32)
        distances[0] = -1
        fresh, proposed = table(loci), table(loci)
        self._set_fresh = _fresh_draw_chances.bind(distances, self.rate.value, fresh)
        set_proposed = _fresh_draw_chances.bind(distances, self.rate.proposal, proposed)
        wanted = chains.settings.local_ancestry
        self._local = chains.keep("local", len(self.rows), loci * wanted, genotypes.ploidy, k)
        self.log_likelihoods = table(len(cohorts), 1, dtype=np.float64)
        compare_rates, compare, assign = [set_proposed], [], []
        for job, cohort in enumerate(cohorts):
            members, known = cohort.members, genotypes.phase is not None
            phase = (
                np.full((1, 1), 0.5)
                if genotypes.phase is None
                else genotypes.phase[self.rows[members]]
            )
            strands = _Strands(
                make_pairs(cohort.calls, genotypes),
                np.array(phase, np.float32, order="C"),
                genotypes.markov_phase or not known,
                table(loci, k * k if paired else k),
                table(2 * k * k),
            )
            now, ratios = (self.q[members], fresh, p), self._ratios[members]
            out = (
                cohort.counts,
                self.counts[members],
                self._local[members],
                self.log_likelihoods[job],
            )
            rng = chains.stream(cohort.name)
            assign.append(assign_strands.bind(rng, k, paired, strands, *now, *out, bool))
            unused = table(1, dtype=np.float64)
            compare.append(
                compare_strands.bind(
                    k, paired, strands, self._proposal[members], fresh, *now, ratios, unused
                )
            )
            compare_rates.append(
                compare_strands.bind(
                    k, paired, strands, now[0], proposed, *now, ratios, self.rate.ratios[job]
                )
            )
        self._compare_rates = [in_turn(*compare_rates)]
        self._compare, self._assign = partial(chains.run, compare), partial(chains.run, assign)

    def _move_q(self) -> None:
        self._set_fresh()
        super()._move_q()

    def _assign_copies(self) -> None:
        chains = self._chains
        if chains.kept == 0:
            self._local.fill(0)
        if chains.sweep and not chains.holding and chains.due(_RATE_EVERY):
            self._set_fresh()
            self.rate.update(self._compare_rates)
        self._set_fresh()
        super()._assign_copies()

    def draw(self) -> dict[str, np.ndarray]:
        return super().draw() | {"recombination_rate": self.rate.draw()}

    def means(self) -> dict[str, np.ndarray]:
        if not self._local.size:
            return {}
        local = lanes_first(self._local)[:, np.argsort(self.rows)]
        return {"local_ancestry": local / max(self._chains.kept, 1)}


@Kernel
def _fresh_draw_chances(distances: np.ndarray, rate: Table, out: Table) -> None:
    for locus in range(len(out)):
        linked = distances[locus] >= 0
        out[locus] = one_minus_exp(rate[0] * -distances[locus]) if linked else floats(1.0)


@inline
def _phase(paired: Constant, strands: _Strands, i: int, locus: int) -> tuple[float, float]:
    """The chances that the strands keep their order from the last locus, and match the copies'."""
    if not paired:
        return 1.0, 1.0
    given = strands.phase[0, 0] if strands.phase.size == 1 else strands.phase[i, locus]
    return (float(given), 1.0) if strands.markov else (1.0, float(given))


@inline
def _forward(
    k: Constant,
    paired: Constant,
    strands: _Strands,
    i: int,
    copy: int,
    q: Table,
    fresh: Table,
    p: Table,
) -> Vector:
    """Fill `states` with each locus's state given the alleles up to it; return log Pr(alleles)."""
    width = k if paired else 1
    share, a, b = registers(k, floats(0.0)), registers(k, floats(0.0)), registers(k, floats(0.0))
    rows, columns = registers(k, floats(0.0)), registers(k, floats(0.0))
    for c in range(k):
        share[c] = maximum(q[c], _LEAST_Q)
    for n in range(k * width):
        strands.states[0, n] = 0.0
    product = empty_product()
    for locus in range(len(strands.states)):
        keep, match = _phase(paired, strands, i, locus)
        before, now = strands.states[max(locus - 1, 0)], strands.states[locus]
        first, second = copy_at(strands.pairs, i, locus, copy), (-1, -1)
        if paired:
            second = copy_at(strands.pairs, i, locus, 1)
        for c in range(k):
            a[c], b[c], columns[c] = frequency_of(p, first, c), frequency_of(p, second, c), 0.0
        new, old, total = fresh[locus], 1.0 - fresh[locus], floats(0.0)
        for c in range(k if paired else 0):
            rows[c] = 0.0
            for d in range(k):
                value = before[c * k + d]
                if keep < 1:
                    value = fma(value, keep, before[d * k + c] * (1 - keep))
                now[c * k + d], rows[c], columns[d] = value, rows[c] + value, columns[d] + value
        for d in range(k if paired else 0):
            columns[d] = fma(columns[d], old, share[d] * new) * new
        for c in range(k):
            for d in range(width):
                if paired:
                    value = fma(rows[c] * (old * new), share[d], share[c] * columns[d])
                    value = fma(now[c * k + d], old * old, value)
                else:
                    value = fma(before[c], old, share[c] * new)
                emission = a[c] * b[d]
                if match < 1:
                    emission = fma(emission, match, b[c] * a[d] * (1 - match))
                value = maximum(value, _LEAST_STATE) * maximum(emission, _LEAST_EMISSION)
                now[c * width + d], total = value, total + value
        product, scale = times(product, total), 1.0 / total
        for n in range(k * width):
            now[n] = maximum(now[n] * scale, _LEAST_STATE)
    return log_product(product)


@inline
def _step_back(
    rng: Table,
    k: int,
    width: int,
    states: Table,
    ahead: tuple[Table, Table],
    cumulative: Table,
    keep: float,
) -> tuple[Vector, Vector, Vector]:
    """Draw a state in proportion to `states` times each strand's chance of what followed it.

    Those chances are `ahead`. Also returns whether the strands changed order.
    """
    sides, total, n = 2 if keep < 1 else 1, floats(0.0), 0
    for side in range(sides):
        for c in range(k):
            lead = ahead[side][c] * (1 - keep if side else keep)
            for d in range(width):
                total = cumulative[n] = fma(states[c * width + d] * lead, ahead[1 - side][d], total)
                n += 1
    target, n = uniform(rng) * total, 0
    first, second, swapped = floats(0.0), floats(0.0), floats(0.0)
    for side in range(sides):
        for c in range(k):
            for d in range(width):
                if n:
                    passed = target > cumulative[n - 1]
                    first, second = where(passed, c, first), where(passed, d, second)
                    swapped = where(passed, side, swapped)
                n += 1
    return first, second, swapped


@Kernel
def assign_strands(
    rng: Table,
    k: Constant,
    paired: Constant,
    strands: _Strands,
    q: Table,
    fresh: Table,
    p: Table,
    allele_counts: Table,
    ancestry_counts: Table,
    local: Table,
    log_likelihood: Table,
    kept: bool,
) -> None:
    """Draw every strand's clusters and fresh draws given q, P and the rate.

    Overwrites the two count tables and log Pr(X | P, Q, rate). On `kept` sweeps each copy's cluster
    is added to `local`, unless that has no loci.
    """
    pairs, states = strands.pairs, strands.states
    count, width = 2 if paired else 1, k if paired else 1
    share, draws = registers(k, floats(0.0)), registers(k, floats(0.0))
    ahead = registers(k, floats(0.0)), registers(k, floats(0.0))
    a, b = registers(k, floats(0.0)), registers(k, floats(0.0))
    for row in range(len(p)):
        for c in range(k):
            allele_counts[row, c] = 0.0
    total_log = doubles(0.0)
    for i in range(len(q)):
        for c in range(k):
            share[c], draws[c] = maximum(q[i, c], _LEAST_Q), 0.0
        for copy in range(0, pairs.calls.shape[2], count):
            total_log += _forward(k, paired, strands, i, copy, q[i], fresh, p)
            for c in range(k):
                ahead[0][c], ahead[1][c] = 1.0, 1.0
            z, keep, new = (floats(0.0), floats(0.0)), 1.0, floats(1.0)
            for locus in range(len(states) - 1, -2, -1):
                one, two, swapped = _step_back(
                    rng, k, width, states[max(locus, 0)], ahead, strands.cumulative, keep
                )
                came = where(swapped > 0.0, two, one), where(swapped > 0.0, one, two)
                for strand in range(count if locus < len(states) - 1 else 0):
                    drawn = new * pick(share, z[strand])
                    stayed = where(came[strand] == z[strand], 1.0 - new, 0.0)
                    was_drawn = uniform(rng) * (drawn + stayed) <= drawn
                    for c in range(k):
                        draws[c] += was_drawn & (z[strand] == c)
                if locus < 0:
                    break
                z, new = (one, two), fresh[locus]
                keep, match = _phase(paired, strands, i, locus)
                origins = z
                if match < 1:
                    for c in range(k):
                        a[c] = frequency_of(p, copy_at(pairs, i, locus, 0), c)
                        b[c] = frequency_of(p, copy_at(pairs, i, locus, 1), c)
                    straight = pick(a, one) * pick(b, two) * match
                    crossed = pick(a, two) * pick(b, one) * (1 - match)
                    cross = uniform(rng) * (straight + crossed) > straight
                    origins = where(cross, two, one), where(cross, one, two)
                for strand in range(count):
                    found = copy_at(pairs, i, locus, copy + strand)
                    tally(rng, allele_counts, p, found, origins[strand])
                    drawn = new * pick(share, z[strand])
                    for c in range(k):
                        ahead[strand][c] = where(z[strand] == c, drawn + (1.0 - new), drawn)
                        if kept and local.shape[1]:
                            local[i, locus, copy + strand, c] += origins[strand] == c
        for c in range(k):
            ancestry_counts[i, c] = draws[c]
    log_likelihood[0] = total_log


@Kernel
def compare_strands(
    k: Constant,
    paired: Constant,
    strands: _Strands,
    new_q: Table,
    new_fresh: Table,
    q: Table,
    fresh: Table,
    p: Table,
    ratios: Table,
    total: Table,
) -> None:
    """Write each individual's log-likelihood ratio of a new q or rate to the old, and their sum."""
    total[0] = 0.0
    for i in range(len(q)):
        ratio = doubles(0.0)
        for copy in range(0, strands.pairs.calls.shape[2], 2 if paired else 1):
            for ancestry, chances, sign in ((new_q[i], new_fresh, 1.0), (q[i], fresh, -1.0)):
                ratio += _forward(k, paired, strands, i, copy, ancestry, chances, p) * sign
        ratios[i] = ratio
        total[0] += ratio
