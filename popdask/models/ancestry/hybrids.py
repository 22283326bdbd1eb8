"""Two parental populations and two generations of crosses (Anderson and Thompson 2002).

Each individual is of one class, which gives the chance that a locus has both copies from the first
population, one from each, or both from the second. The classes' shares are Dirichlet.
"""

import numpy as np

from popdask.data.genotypes import Genotypes
from popdask.lanes.arrays import Table, Vector, table
from popdask.lanes.dirichlet import dirichlet_step
from popdask.lanes.kernel import Kernel, inline
from popdask.lanes.maths import empty_product, exp, log, log_product, times
from popdask.lanes.random import categorical, uniform
from popdask.lanes.vector import doubles, floats, fma, maximum, where
from popdask.models.ancestry.base import AncestryModel, MakePrior
from popdask.models.frequencies.allele_frequencies import Frequencies
from popdask.models.likelihoods.pairs import Pairs, copy_at, frequency_of, make_pairs, tally
from popdask.models.runtime.chains import Average, Chains
from popdask.models.table import HYBRID_CLASSES

_ORIGINS = np.array(list(HYBRID_CLASSES.values()), np.float32)
SHARE_PRIOR = np.array([1, 1, 0.25, 0.25, 0.25, 0.25], np.float32)
"""Many samples hold no hybrid of a given class, and small values let the chains learn that."""


class ClassShares:
    """Shares ~ Dirichlet(SHARE_PRIOR + the number of individuals in each class)."""

    def __init__(self, chains: Chains) -> None:
        self.members, self.shares = chains.keep("class_members", 6), table(6)
        self._draw = dirichlet_step(chains.stream("shares"), self.shares[:, None], np.array([0, 6]))

    def update(self) -> None:
        np.add(self.members, SHARE_PRIOR[:, None], out=self.shares)
        self._draw()


class Hybrids(AncestryModel):
    def __init__(
        self,
        chains: Chains,
        genotypes: Genotypes,
        frequencies: Frequencies,
        rows: np.ndarray,
        make_prior: MakePrior,
    ) -> None:
        super().__init__(chains, "q", rows)
        self.prior, self._counts = make_prior(chains), frequencies.counts
        self._posterior, self.log_likelihoods = table(len(rows), 6), table(1, dtype=np.float64)
        self._average = Average(chains, "classes", self._posterior)
        self._draw = draw_classes.bind(
            chains.stream("classes"),
            make_pairs(genotypes.calls[self.rows], genotypes),
            chains.problem.origins.informs[self.rows],
            _ORIGINS,
            self.prior.shares,
            frequencies.p,
            table(6, dtype=np.float64),
            table(6),
            self._posterior,
            self.q,
            self.prior.members,
            frequencies.counts,
            self.log_likelihoods,
            bool,
        )

    def start(self, labels: np.ndarray | None = None) -> None:
        self._place(labels)
        self._posterior[:, :2], self._posterior[:, 2:] = self.q, 0
        self._classify(True)

    def update(self) -> None:
        self.prior.update()
        self._classify(False)

    def _classify(self, given: bool) -> None:
        self._counts.fill(0)
        self.prior.members.fill(0)
        self._draw(given)

    def record(self) -> None:
        super().record()
        self._average.record()

    def means(self) -> dict[str, np.ndarray]:
        mean, size = self._average.mean(), self._chains.problem.genotypes.num_individuals
        found = np.full((len(mean), size, 6), np.nan, np.float32)
        found[:, self.rows] = mean
        return {
            "pure_probability": found[..., :2],
            "f1_probability": found[..., 2],
            "f2_probability": found[..., 3],
            "backcross_probability": found[..., 4:],
        }


@inline
def _chances(pairs: Pairs, i: int, locus: int, p: Table) -> tuple[Vector, Vector, Vector, Vector]:
    """Of a genotype whose copies come from clusters 0 and 0, 0 and 1, 1 and 0, or 1 and 1."""
    first, second = copy_at(pairs, i, locus, 0), copy_at(pairs, i, locus, 1)
    a, b = frequency_of(p, first, 0), frequency_of(p, first, 1)
    c, d = frequency_of(p, second, 0), frequency_of(p, second, 1)
    return a * c, a * d, b * c, b * d


@inline
def _weigh(pairs: Pairs, i: int, origins: np.ndarray, p: Table, logs: Table) -> None:
    for kind in range(6):
        product = empty_product()
        for locus in range(len(pairs.nulls)):
            a, b, c, d = _chances(pairs, i, locus, p)
            mixed = fma(b + c, origins[kind, 1] * np.float32(0.5), d * origins[kind, 2])
            product = times(product, fma(a, origins[kind, 0], mixed))
        logs[kind] = log_product(product)


@Kernel
def draw_classes(
    rng: Table,
    pairs: Pairs,
    informs: np.ndarray,
    origins: np.ndarray,
    shares: Table,
    p: Table,
    logs: Table,
    cumulative: Table,
    posterior: Table,
    q: Table,
    members: Table,
    counts: Table,
    log_likelihood: Table,
    given: bool,
) -> None:
    """Draw each class in proportion to its share times Pr(genotypes | class, P), or from
    `posterior` if that is `given`. Then draw each locus's two origins given the class and P."""
    log_likelihood[0] = doubles(0.0)
    for i in range(len(q)):
        _weigh(pairs, i, origins, p, logs)
        top, total = doubles(-1e300), floats(0.0)
        for kind in range(6):
            top = maximum(top, logs[kind] + log(shares[kind]))
        for kind in range(6):
            if not given:
                posterior[i, kind] = exp(floats(logs[kind] + log(shares[kind]) - top))
            total = cumulative[kind] = total + posterior[i, kind]
        drawn = categorical(rng, cumulative, 6)
        first, mixed, second = floats(0.0), floats(0.0), floats(0.0)
        for kind in range(6):
            posterior[i, kind] /= total
            members[kind] += drawn == kind
            log_likelihood[0] += logs[kind] * doubles(floats(drawn == kind))
            first = where(drawn == kind, origins[kind, 0], first)
            mixed = where(drawn == kind, origins[kind, 1] * np.float32(0.5), mixed)
            second = where(drawn == kind, origins[kind, 2], second)
        q[i, 0], q[i, 1] = first + mixed, second + mixed
        for locus in range(len(pairs.nulls) * informs[i]):
            a, b, c, d = _chances(pairs, i, locus, p)
            a *= first
            b = fma(b, mixed, a)
            c = fma(c, mixed, b)
            target = uniform(rng) * fma(d, second, c)
            other = (target > c) | ((target > a) & (target <= b))
            tally(rng, counts, p, copy_at(pairs, i, locus, 0), floats(target > b))
            tally(rng, counts, p, copy_at(pairs, i, locus, 1), floats(other))
