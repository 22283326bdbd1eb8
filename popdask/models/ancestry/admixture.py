"""Admixture: each individual has proportions q, and each of its allele copies its own cluster."""

import numpy as np

from popdask.data.genotypes import MISSING, Genotypes
from popdask.lanes.arrays import Table, flat, table
from popdask.lanes.dirichlet import dirichlet_step
from popdask.lanes.kernel import Kernel, Step
from popdask.models.ancestry.base import AncestryModel, Jobs, MakePrior
from popdask.models.ancestry.q_metropolis import QMove
from popdask.models.frequencies.allele_frequencies import Frequencies
from popdask.models.runtime.chains import Chains, in_turn, parts_of

_BLUR = 0.1


class Admixture(AncestryModel):
    """q_i ~ Dirichlet(alpha), and each copy comes from cluster k with probability q_ik.

    The copies' clusters Z are never stored: only their counts by allele and by individual are.
    """

    _move_periods: tuple[tuple[float, int], ...] = (2_000, 4), (8_000, 2), (np.inf, 1)
    """Sweeps between Metropolis moves on q. The more copies each has, the slower Gibbs steps
    mix."""

    def __init__(
        self,
        chains: Chains,
        genotypes: Genotypes,
        frequencies: Frequencies,
        rows: np.ndarray,
        make_prior: MakePrior,
    ) -> None:
        super().__init__(chains, "q", rows)
        shape = len(rows), chains.k
        self.counts = chains.keep("ancestry_counts", *shape)
        self._proposal, self._ratios = table(*shape), table(len(rows))
        totals = self._bind_copies(genotypes, frequencies)
        self.prior = make_prior(chains, self.rows, self.counts, totals)
        rng, offsets = chains.stream("q"), np.arange(len(rows) + 1) * chains.k

        def draw_step(counts: Table, out: Table) -> Step:
            return in_turn(
                _add_counts.bind(self.prior.alpha, self.prior.group, counts, out),
                dirichlet_step(rng, flat(out)[:, None], offsets),
            )

        copies = genotypes.calls[0].size
        self._move_every = next(period for most, period in self._move_periods if copies < most)
        self._move = QMove(chains, self.q, self._proposal, self._ratios, copies)
        self._draw_q = draw_step(self.counts, self.q)
        self._propose = draw_step(self._move.counts, self._proposal)

    def _bind_copies(self, genotypes: Genotypes, frequencies: Frequencies) -> np.ndarray | None:
        """Bind the steps that read genotypes. Returns each individual's total count, if fixed."""
        cohorts = self._cohorts(genotypes, frequencies)
        jobs = Jobs(self._chains, cohorts, genotypes, frequencies)
        counts, add_counts = parts_of(self.counts, jobs.count)
        ratios, add_ratios = parts_of(self._ratios, jobs.count)
        self.log_likelihoods = table(len(cohorts), jobs.count, 1, dtype=np.float64)
        for cohort, own, likelihood in jobs.parts:
            members = cohorts[cohort].members
            inputs = self.q[members], self._proposal[members]
            outputs = ratios[own, members], counts[own, members], self.log_likelihoods[cohort, own]
            jobs.add(likelihood, likelihood.with_admixture(*inputs, *outputs))

        def assign(with_likelihood: bool) -> None:
            jobs.assign(with_likelihood)
            add_counts()

        self._compare: Step = in_turn(jobs.score, add_ratios)
        self._assign: Step = assign
        return np.array([np.count_nonzero(genotypes.calls[row] != MISSING) for row in self.rows])

    def start(self, labels: np.ndarray | None = None) -> None:
        self._place(labels)
        # Gibbs steps are slow to leave an ancestry of exactly 0 or 1, so a start is blurred.
        self.q += _BLUR * (1 / self._chains.k - self.q)
        self._assign_copies()

    def update(self) -> None:
        chains = self._chains
        self.prior.update()
        self.prior.exponentiate()
        moving = chains.due(self._move_every, 1)
        # The move can stand in for the Gibbs draw, unless q was just integrated out.
        if not moving or chains.eager or self.prior.moved_at == chains.sweep:
            self._draw_q()
        if moving:
            self._move_q()
        self._assign_copies()

    def _move_q(self) -> None:
        self._move.draw_counts(self._chains.sweep // self._move_every)
        self._propose()
        self._compare()
        self._move.decide()

    def _assign_copies(self) -> None:
        self._assign(self._chains.needs_likelihood)

    def draw(self) -> dict[str, np.ndarray]:
        return self.prior.draw()


@Kernel
def _add_counts(alpha: Table, group: np.ndarray, counts: Table, out: Table) -> None:
    for i in range(len(out)):
        prior = alpha[group[i]]
        for c in range(out.shape[1]):
            out[i, c] = prior[c] + counts[i, c]
