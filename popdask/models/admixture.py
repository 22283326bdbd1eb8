"""Admixture: each individual has proportions q, and each of its allele copies its own cluster."""

import numpy as np

from popdask.data.genotypes import MISSING, Genotypes
from popdask.lanes.arrays import Table, flat, table
from popdask.lanes.dirichlet import FLOOR, dirichlet_step
from popdask.lanes.kernel import Kernel, Step
from popdask.lanes.maths import exp
from popdask.lanes.vector import maximum
from popdask.models import dosage, unlinked
from popdask.models.alpha import make_alpha_prior
from popdask.models.chains import Chains, in_turn, parts_of
from popdask.models.cohorts import Ancestry
from popdask.models.founders import FounderMove
from popdask.models.frequencies import Frequencies
from popdask.models.guide import Guide

_BLUR = 0.1


class Admixture(Ancestry):
    """q_i ~ Dirichlet(alpha), and each copy comes from cluster k with probability q_ik.

    The copies' clusters Z are never stored: only their counts by allele and by individual are.
    """

    _move_periods: tuple[tuple[float, int], ...] = (2_000, 4), (8_000, 2), (np.inf, 1)
    """Sweeps between founder moves, by an individual's copies. The more, the slower Gibbs steps."""

    def __init__(
        self, chains: Chains, genotypes: Genotypes, frequencies: Frequencies, rows: np.ndarray
    ) -> None:
        super().__init__(chains, "q", rows)
        shape = len(rows), chains.k
        self.counts = chains.keep("ancestry_counts", *shape)
        self._proposal, self._ratios = table(*shape), table(len(rows))
        self._assign: list[Step] = []
        self._after_assign: list[Step] = []
        self._compare: list[Step] = []
        self._after_compare: list[Step] = []
        totals = self._bind_copies(genotypes, frequencies)
        if chains.tempered:
            self.guide = Guide(chains, self.counts)
            self.prior = make_alpha_prior(chains, self.rows, self.guide.unguided_counts, None)
            alphas = self.guide.follow(self.prior.alpha, self.prior.group)
        else:
            self.prior = make_alpha_prior(chains, self.rows, self.counts, totals)
            alphas = self.prior.alpha, self.prior.group

        rng, offsets = chains.stream("q"), np.arange(len(rows) + 1) * chains.k

        def draw_step(counts: Table, out: Table) -> Step:
            return in_turn(
                _add_counts.bind(*alphas, counts, out),
                dirichlet_step(rng, flat(out)[:, None], offsets),
            )

        copies = genotypes.calls[0].size
        self._move_every = next(period for most, period in self._move_periods if copies < most)
        self._move = FounderMove(chains, self.q, self._proposal, self._ratios, copies)
        self._draw_q = draw_step(self.counts, self.q)
        self._propose = draw_step(self._move.founders, self._proposal)
        if self.guide:
            temper = _temper.bind(flat(frequencies.log_p), chains.power, flat(frequencies.p))
            self._draw_q = in_turn(temper, self.guide.blend, self._draw_q)

    def _bind_copies(self, genotypes: Genotypes, frequencies: Frequencies) -> np.ndarray | None:
        """Bind the steps that read genotypes. Returns each individual's total count, if fixed."""
        chains, p = self._chains, frequencies.p
        cohorts = self._cohorts(genotypes, frequencies)
        jobs = len(frequencies.blocks) + any(cohort.hidden for cohort in cohorts)
        counts, add_counts = parts_of(self.counts, jobs)
        ratios, self._after_compare = parts_of(self._ratios, jobs)
        self.log_likelihoods = table(len(cohorts), jobs, 1, dtype=np.float64)
        for cohort, log_likelihoods in zip(cohorts, self.log_likelihoods, strict=True):
            members = cohort.members
            q, proposal = self.q[members], self._proposal[members]
            for job, block in enumerate(frequencies.blocks):
                assign, compare = unlinked.bind(
                    chains.stream(f"{cohort.name}{job}"),
                    cohort.calls[:, block],
                    frequencies.offsets_of(block),
                    (q, proposal, p),
                    (cohort.counts, counts[job, members], log_likelihoods[job]),
                    ratios[job, members],
                )
                self._assign.append(assign)
                self._compare.append(compare)
            if hidden := cohort.hidden:
                rng = chains.stream(f"{cohort.name}_hidden")
                out = cohort.counts, counts[-1, members], log_likelihoods[-1]
                self._after_assign.append(dosage.assign_hidden.bind(rng, hidden, q, p, *out))
                self._compare.append(
                    dosage.compare_hidden.bind(hidden, proposal, q, p, ratios[-1, members])
                )
        self._after_assign += add_counts
        return np.array([np.count_nonzero(genotypes.calls[row] != MISSING) for row in self.rows])

    def start(self, labels: np.ndarray | None = None) -> None:
        self._place(labels)
        # Gibbs steps leave a vertex slowly, so a start is blurred.
        self.q += _BLUR * (1 / self._chains.k - self.q)
        self._assign_copies()

    def update(self) -> None:
        chains = self._chains
        if self.guide:
            self.guide.mask()
        self.prior.update()
        self.prior.exponentiate()
        moving = chains.due(self._move_every, 1)
        # The move can stand in for the Gibbs draw, unless q was just integrated out.
        if not moving or chains.eager or self.guide or self.prior.moved_at == chains.sweep:
            self._draw_q()
        if moving:
            self._move_q()
        self._assign_copies()

    def _move_q(self) -> None:
        self._move.draw_founders(self._chains.sweep // self._move_every)
        self._propose()
        self._chains.run(self._compare)
        for step in self._after_compare:
            step()
        self._move.decide()

    def _assign_copies(self) -> None:
        self._chains.run(self._assign, self._chains.kept >= 0 or self._chains.tempered)
        for step in self._after_assign:
            step()

    def draw(self) -> dict[str, np.ndarray]:
        return self.prior.draw()


@Kernel
def _add_counts(alpha: Table, group: np.ndarray, counts: Table, out: Table) -> None:
    for i in range(len(out)):
        prior = alpha[group[i]]
        for c in range(out.shape[1]):
            out[i, c] = prior[c] + counts[i, c]


@Kernel
def _temper(log_p: Table, power: Table, p: Table) -> None:
    for j in range(len(p)):
        p[j] = maximum(exp(log_p[j] * power[0]), FLOOR)
