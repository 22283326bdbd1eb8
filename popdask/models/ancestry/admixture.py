"""Admixture: each individual has proportions q, and each of its allele copies its own cluster."""

from functools import partial

import numpy as np

from popdask.data.genotypes import Genotypes
from popdask.lanes.arrays import Table, flat, table
from popdask.lanes.dirichlet import dirichlet_step
from popdask.lanes.kernel import Kernel, Step
from popdask.models.ancestry.admixed_start import Start
from popdask.models.ancestry.base import AncestryModel, Jobs, MakePrior
from popdask.models.ancestry.q_metropolis import QMove
from popdask.models.ancestry.q_quadratic import QuadraticMove
from popdask.models.frequencies.allele_frequencies import Frequencies
from popdask.models.likelihoods.base import Cohort, Derivatives
from popdask.models.runtime.chains import Chains, in_turn, parts_of

_BLUR = 0.1
_MANY_COPIES, _MOST_CLUSTERS = 300, 20


class Admixture(AncestryModel):
    """q_i ~ Dirichlet(alpha), and each copy comes from cluster k with probability q_ik.

    The copies' clusters Z are never stored: only their counts by allele and by individual are.
    """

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
        self._genotypes, self._frequencies, copies = genotypes, frequencies, genotypes.calls[0].size
        self._quadratic: QuadraticMove | None = None
        totals = self._bind_copies(genotypes, frequencies)
        self.prior = make_prior(chains, self.rows, self.counts, totals)
        rng, offsets = chains.stream("q"), np.arange(len(rows) + 1) * chains.k

        def draw_step(counts: Table, out: Table) -> Step:
            return in_turn(
                _add_counts.bind(self.prior.alpha, self.prior.group, counts, out),
                dirichlet_step(rng, flat(out)[:, None], offsets),
            )

        self._draw_q = draw_step(self.counts, self.q)
        if self._quadratic:
            self._quadratic.bind(self.prior, self._derivatives, self._compare, copies)
            self._move: QMove | QuadraticMove = self._quadratic
        else:
            self._move = QMove(
                chains, self.q, self._proposal, self._ratios, copies, draw_step, self._compare
            )

    def _bind_copies(self, genotypes: Genotypes, frequencies: Frequencies) -> np.ndarray | None:
        """Bind the steps that read genotypes. Returns each individual's total count, if fixed."""
        cohorts = self._cohorts(genotypes, frequencies)
        jobs = Jobs(self._chains, cohorts, genotypes, frequencies)
        self.likelihoods = jobs.likelihoods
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
        fixed = all(part.fixed_copies for part in self.likelihoods)
        many = genotypes.calls[0].size >= _MANY_COPIES and self._chains.k <= _MOST_CLUSTERS
        if (
            many
            and self._chains.stationary
            and all(part.has_derivatives for part in self.likelihoods)
        ):
            self._bind_derivatives(jobs, cohorts)
        return genotypes.copies()[self.rows] if fixed else None

    def _bind_derivatives(self, jobs: Jobs, cohorts: list[Cohort]) -> None:
        self._quadratic = QuadraticMove(self._chains, self.q, self._proposal, self._ratios)
        centre, slope, curvature = self._quadratic.latest
        slopes, add_slopes = parts_of(slope, jobs.count)
        curvatures, add_curvatures = parts_of(curvature, jobs.count)
        found = []
        for cohort, own, likelihood in jobs.parts:
            members = cohorts[cohort].members
            found += likelihood.derivatives(
                centre[members], slopes[own, members], curvatures[own, members]
            )
        find_slopes, find_curvatures, expect = (
            partial(self._chains.run, steps) for steps in zip(*found, strict=True)
        )

        def with_curvatures(turn: int) -> None:
            find_curvatures(turn)
            add_curvatures()

        self._derivatives = Derivatives(in_turn(find_slopes, add_slopes), with_curvatures, expect)

    def start(self, labels: np.ndarray | None = None) -> None:
        self._place(labels)
        if labels is None or not self._quadratic:
            # Gibbs steps are slow to leave an ancestry of exactly 0 or 1, so a start is blurred.
            self.q += _BLUR * (1 / self._chains.k - self.q)
            self._assign_copies()
            return
        start = Start(self._chains, self._genotypes, self.rows, self.q)
        start.settle(labels, self._quadratic, self.prior, self.counts)
        self._derivatives.counts()
        start.draw_frequencies(self._frequencies)
        self._assign_copies()

    def update(self) -> None:
        chains = self._chains
        self.prior.update()
        self.prior.exponentiate()
        moving = chains.due(self._move.every, 1)
        # The move can stand in for the Gibbs draw, unless q was just integrated out.
        if not moving or chains.eager or self.prior.moved_at == chains.sweep:
            self._draw_q()
        if moving:
            self._move_q()
        self._assign_copies()

    def _move_q(self) -> None:
        self._move()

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
