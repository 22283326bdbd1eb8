"""Individuals of known origin, and the migrants among them (STRUCTURE's USEPOPINFO).

With prior probability 1 - nu an individual is a resident of its home cluster. Otherwise one
ancestor g generations back came from another cluster, with a weight that doubles each generation.
For g = 0 both copies at a locus are foreign. Later, one of the two is, with probability 2^(1-g).
"""

import numpy as np

from popdask.data.genotypes import Genotypes
from popdask.lanes.arrays import Constant, Table, Vector, flat, table
from popdask.lanes.indexing import registers
from popdask.lanes.kernel import Kernel, inline
from popdask.lanes.maths import empty_product, exp, log_product, times
from popdask.lanes.random import categorical, uniform
from popdask.lanes.vector import doubles, floats, fma, ints, lanes_set, maximum, where
from popdask.models.ancestry.base import AncestryModel, rows_of
from popdask.models.frequencies.allele_frequencies import Frequencies
from popdask.models.likelihoods.pairs import Pairs, copy_at, frequency_of, make_pairs, tally
from popdask.models.priors.labels import IMPOSSIBLE
from popdask.models.runtime.chains import Average, Chains


class Migrants(AncestryModel):
    """Draws each individual's pedigree given P, then its copies' clusters given that."""

    def __init__(
        self, chains: Chains, genotypes: Genotypes, frequencies: Frequencies, rows: np.ndarray
    ) -> None:
        super().__init__(chains, "pedigree_q", rows)
        settings, k = chains.settings, chains.k
        self._home = chains.problem.origins.home(k)[self.rows].astype(np.int64)
        generations = settings.generations_back + 1
        migration = settings.migration_prior if chains.problem.uses("migration_prior") else 0
        weights = 2.0 ** np.arange(generations) * migration / ((k - 1) * (2**generations - 1))
        with np.errstate(divide="ignore"):
            self._log_prior = np.maximum(np.log(np.append(weights, 1 - migration)), IMPOSSIBLE)
        self._posterior = table(len(rows), k, generations)
        self._average = Average(chains, "pedigrees", self._posterior)
        self.log_likelihoods = table(1, dtype=np.float64)
        self._counts, self._alone = frequencies.counts, len(rows) == genotypes.num_individuals
        self._draw = draw_pedigrees.bind(
            chains.stream("pedigrees"),
            generations,
            make_pairs(rows_of(genotypes.calls, self.rows), genotypes),
            self._home,
            self._log_prior,
            frequencies.p,
            table(k * generations, dtype=np.float64),
            table(k * generations),
            flat(self._posterior),
            self.q,
            frequencies.counts,
            self.log_likelihoods,
        )

    def start(self, labels: np.ndarray | None = None) -> None:
        prior = self._log_prior.copy()
        self._log_prior[:-1], self._log_prior[-1] = IMPOSSIBLE, 0
        self.update()
        self._log_prior[:] = prior

    def update(self) -> None:
        if self._alone:
            self._counts.fill(0)
        self._draw()

    def record(self) -> None:
        super().record()
        self._average.record()

    def means(self) -> dict[str, np.ndarray]:
        posterior, everyone = self._average.mean(), np.arange(len(self.rows))
        lanes, _, k, generations = posterior.shape
        individuals = self._chains.problem.genotypes.num_individuals
        resident = np.full((lanes, individuals), np.nan, np.float32)
        migrant = np.full((lanes, individuals, generations, k), np.nan, np.float32)
        resident[:, self.rows] = posterior[:, everyone, self._home, 0]
        posterior[:, everyone, self._home] = 0
        migrant[:, self.rows] = posterior.swapaxes(2, 3)
        return {"resident_probability": resident, "migrant_probability": migrant}


@inline
def _weigh(
    generations: Constant, pairs: Pairs, i: int, home: int, c: int, p: Table, out: Table
) -> None:
    """Write log Pr(x_i | an ancestor from c) for each generation. c = home gives a resident's."""
    mantissas, exponents = registers(generations, floats(0.0)), registers(generations, ints(0))
    for g in range(generations):
        mantissas[g], exponents[g] = empty_product()
    for locus in range(len(pairs.nulls)):
        first, second = copy_at(pairs, i, locus, 0), copy_at(pairs, i, locus, 1)
        a_home, b_home = frequency_of(p, first, home), frequency_of(p, second, home)
        a_away, b_away = frequency_of(p, first, c), frequency_of(p, second, c)
        mixed, resident = fma(a_away, b_home, a_home * b_away), a_home * b_home
        for g in range(generations):
            each = 1 / (1 << g)
            chance = fma(mixed, each, resident * (1 - 2 * each)) if g else a_away * b_away
            mantissas[g], exponents[g] = times((mantissas[g], exponents[g]), chance)
    for g in range(generations):
        out[c * generations + g] = log_product((mantissas[g], exponents[g]))


@inline
def _assign(
    rng: Table,
    pairs: Pairs,
    i: int,
    home: int,
    source: Vector,
    share: Vector,
    p: Table,
    counts: Table,
) -> Vector:
    """Draw and count the copies' clusters, given a `share` of ancestry from `source`.

    Returns STRUCTURE's log-likelihood, which takes that share as an admixture proportion.
    """
    product, anyone_foreign = empty_product(), lanes_set(share > 0.0)
    whole = floats(share == 1.0)
    each = share - whole
    for locus in range(len(pairs.nulls)):
        first, second = copy_at(pairs, i, locus, 0), copy_at(pairs, i, locus, 1)
        a, b = frequency_of(p, first, home), frequency_of(p, second, home)
        a_origin = b_origin = floats(home)
        if anyone_foreign:
            a_away, b_away = a, b
            for c in range(p.shape[1]):
                a_away = where(source == c, frequency_of(p, first, c), a_away)
                b_away = where(source == c, frequency_of(p, second, c), b_away)
            a_foreign = each * a_away * b
            one_foreign = fma(each * a, b_away, a_foreign)
            target = uniform(rng) * fma((1.0 - each * 2.0) * a, b, one_foreign)
            a_origin = where((target <= a_foreign) | (whole > 0.0), source, a_origin)
            b_foreign = (target > a_foreign) & (target <= one_foreign)
            b_origin = where(b_foreign | (whole > 0.0), source, b_origin)
            a, b = fma(share, a_away, (1.0 - share) * a), fma(share, b_away, (1.0 - share) * b)
        product = times(product, a * b)
        tally(rng, counts, p, first, a_origin)
        tally(rng, counts, p, second, b_origin)
    return log_product(product)


@Kernel
def draw_pedigrees(
    rng: Table,
    generations: Constant,
    pairs: Pairs,
    homes: np.ndarray,
    log_prior: np.ndarray,
    p: Table,
    logs: Table,
    cumulative: Table,
    posterior: Table,
    q: Table,
    counts: Table,
    log_likelihood: Table,
) -> None:
    """Draw each pedigree from its posterior given P, and add its copies to `counts`.

    `posterior` is (individual, cluster, generation), with the resident at (home, 0). `log_prior`
    has each generation's weight, then the resident's.
    """
    k, size, total_log = p.shape[1], len(logs), doubles(0.0)
    for i in range(len(homes)):
        home, top = homes[i], doubles(-1e300)
        for c in range(k):
            _weigh(generations, pairs, i, home, c, p, logs)
            for g in range(generations):
                prior = log_prior[g] if c != home else IMPOSSIBLE if g else log_prior[generations]
                logs[c * generations + g] += prior
                top = maximum(top, logs[c * generations + g])
        total = floats(0.0)
        for j in range(size):
            posterior[i * size + j] = exp(floats(logs[j] - top))
            total = cumulative[j] = total + posterior[i * size + j]
        drawn = categorical(rng, cumulative, size)
        source, share = floats(home), floats(0.0)
        for j in range(size):
            posterior[i * size + j] /= total
            if j // generations != home:
                source = where(drawn == j, j // generations, source)
                share = where(drawn == j, 1 / (1 << j % generations), share)
        for c in range(k):
            q[i, c] = 1.0 - share if c == home else where(source == c, share, 0.0)
        total_log += _assign(rng, pairs, i, home, source, share, p, counts)
    log_likelihood[0] = total_log
