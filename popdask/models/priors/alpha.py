"""Priors on admixture proportions: q_i ~ Dirichlet(alpha of i's group).

Alpha is updated with q integrated out, from the counts of each individual's copies in each cluster.
It is held in logs throughout, since on unadmixed data it can fall far below float32's range.
"""

import math

import numpy as np

from popdask.lanes.arrays import Table, lanes_first, table
from popdask.lanes.kernel import Step
from popdask.models.priors.alpha_likelihood import Groups, make_groups
from popdask.models.priors.alpha_moves import (
    compare_gammas,
    compare_scaled,
    exponentiate,
    shift_overall,
    update_alphas,
    update_coefficients,
)
from popdask.models.priors.covariates import CoefficientPrior, distinct_rows, whitening
from popdask.models.problem import LARGEST_LOG_ALPHA
from popdask.models.runtime.chains import Chains, Part
from popdask.models.runtime.metropolis import GammaPrior, Walk

HELD_ALPHA = 0.2
HELD_R = 1.0
_TOGETHER_EVERY, _SMOOTH_TURNS = 3, 3


class AlphaPrior(Part):
    """Alphas that stay where they start. Subclasses infer them.

    The table of models names a prior that is called with the chains, the individuals' rows, their
    counts of copies by cluster, and the sums of those counts if these are fixed.
    """

    moved_at = -1
    """The last sweep on which they were updated."""

    def __init__(self, chains: Chains, group: np.ndarray, start: float) -> None:
        self._chains, self.group = chains, np.array(group, np.int64)
        shape = int(group.max()) + 1, chains.k
        self.log_alpha = chains.keep("log_alpha", *shape, fill=math.log(start))
        self.alpha = table(*shape)
        self.exponentiate: Step = exponentiate.bind(self.log_alpha, self.alpha)

    def _grouped(self, counts: Table, totals: np.ndarray | None) -> Groups:
        most = self._chains.problem.genotypes.calls[0].size
        groups, terms = make_groups(counts, self.group, totals, most)
        self._period = self._chains.period(terms)
        return groups

    def _current(self) -> np.ndarray:
        return np.exp(lanes_first(self.log_alpha, np.float64)).astype(np.float32)

    def draw(self) -> dict[str, np.ndarray]:
        alpha = self._current()[:, 0]
        return {"alpha": alpha if self._chains.settings.alpha_per_cluster else alpha[:, 0]}


class GammaAlpha(AlphaPrior):
    """Alphas with gamma or uniform priors: one for all clusters, or one each."""

    def __init__(
        self,
        chains: Chains,
        group: np.ndarray,
        counts: Table,
        totals: np.ndarray | None,
        prior: tuple[Table, Table, float, float],
        shared: bool,
    ) -> None:
        super().__init__(chains, group, min(HELD_ALPHA, math.exp(prior[2]) / 2))
        self._shared = shared
        steps = chains.step_size("alpha", len(self.alpha), chains.k + 1, fill=1.5)
        self._groups = self._grouped(counts, totals)
        self._move = update_alphas.bind(
            chains.stream("alpha"),
            self._groups,
            *prior,
            shared,
            self.log_alpha,
            steps,
            table(chains.k),
            bool,
            float,
        )

    def update(self) -> None:
        if not self._chains.holding and self._chains.due(self._period):
            self._update_alphas()

    def _update_alphas(self) -> None:
        self.moved_at = self._chains.sweep
        turn = self.moved_at // self._period
        self._move(self._shared or turn % _TOGETHER_EVERY == 0, self._chains.adaptation)


class LocationAlpha(GammaAlpha):
    """LOCPRIOR (Hubisz et al. 2009): alpha_sk ~ Gamma(shape r g_k, rate r), r and g uniform."""

    def __init__(
        self, chains: Chains, rows: np.ndarray, counts: Table, totals: np.ndarray | None
    ) -> None:
        settings, k, locations = chains.settings, chains.k, chains.problem.locations
        assert locations is not None
        self.r = r = r_walk(chains, k)
        start = min(HELD_ALPHA, settings.alpha_max / 2)
        self.overall = g = Walk(
            chains, "overall", GammaPrior.uniform(settings.alpha_max), start, k, shared=False
        )
        prior = g.value, r.value, LARGEST_LOG_ALPHA, 0.0
        super().__init__(chains, locations[rows], counts, totals, prior, shared=False)
        overall = g.prior, g.log_value, g.value
        steps, rng = chains.step_size("shift", k, fill=0.3), chains.stream("shift")
        self._shift = shift_overall.bind(
            rng, self._groups, r.value, *overall, self.log_alpha, steps, table(k), float
        )
        now = r.value, g.value, self.log_alpha
        self._compare_r = [compare_gammas.bind(r.proposal, g.value, *now, r.ratios[0])]
        self._compare_overall = [compare_gammas.bind(r.value, g.proposal, *now, g.ratios[0])]

    def update(self) -> None:
        chains = self._chains
        if chains.due(self._period):
            # The local alphas move while holding too: they are how locations reveal structure.
            self._update_alphas()
            if not chains.holding:
                if chains.sweep // self._period % _TOGETHER_EVERY == 1:
                    self._shift(chains.adaptation)
                self.overall.update(self._compare_overall)
                if chains.settings.r is None:
                    self.r.update(self._compare_r)

    def draw(self) -> dict[str, np.ndarray]:
        return {"r": self.r.draw(), "alpha": self.overall.draw(), "alpha_local": self._current()}


class RegressionAlpha(AlphaPrior):
    """log alpha_ik = v_i . beta_k, with independent normal priors on the coefficients."""

    def __init__(
        self, chains: Chains, rows: np.ndarray, counts: Table, totals: np.ndarray | None
    ) -> None:
        assert chains.problem.design
        design = chains.problem.design.matrix(chains.problem.genotypes.samples)[rows]
        distinct, group = distinct_rows(design)
        super().__init__(chains, group, HELD_ALPHA)
        size, k, sd = design.shape[1], chains.k, chains.settings.beta_prior_sd
        self.beta = chains.keep("beta", size, k)
        self.beta[0] = math.log(HELD_ALPHA)
        self._prior = prior = CoefficientPrior(chains, self.beta)
        groups, self._proposal = self._grouped(counts, totals), table(len(distinct), k)
        self._move = update_coefficients.bind(
            chains.stream("beta"),
            groups,
            distinct,
            np.ascontiguousarray(whitening(design, sd).T, np.float32),
            prior.normals,
            self.beta,
            self.log_alpha,
            chains.step_size("beta", size, k + 1, fill=1.5),
            self._proposal,
            int,
            float,
        )
        if walk := prior.walk:
            inputs = groups, distinct, prior.normals.fixed, self.beta, walk.proposal, walk.value
            outputs = self._proposal, walk.ratios[0]
            self._compare_scaled = compare_scaled.bind(*inputs, self.log_alpha, *outputs)

    def update(self) -> None:
        chains, turns = self._chains, _SMOOTH_TURNS if self._prior.walk else 1
        for step in range(turns):
            # The first direction is the intercept. It sets how admixed people are, so it is held.
            turn = (chains.sweep * turns + step) % len(self.beta)
            if turn or not chains.holding:
                self.moved_at = chains.sweep
                self._move(turn, chains.adaptation)
        if (walk := self._prior.walk) and chains.due(2):
            self._prior.update()
            # Given the coefficients their SD can barely move, so they are also scaled with it.
            before = np.array(walk.value)
            walk.update([self._compare_scaled])
            self.beta[self._prior.normals.fixed :] *= walk.value / before
            np.copyto(self.log_alpha, self._proposal, where=walk.value[0] != before[0])

    def draw(self) -> dict[str, np.ndarray]:
        return {"beta": lanes_first(self.beta)} | self._prior.draw()


def r_walk(chains: Chains, columns: int) -> Walk:
    """LOCPRIOR's r, uniform up to r_max."""
    settings = chains.settings
    start = settings.r or min(HELD_R, settings.r_max / 2)
    return Walk(chains, "r", GammaPrior.uniform(settings.r_max), start, columns)


def plain_alpha(
    chains: Chains, rows: np.ndarray, counts: Table, totals: np.ndarray | None
) -> AlphaPrior:
    """The same alphas for everyone: fixed, or with a uniform or gamma prior."""
    settings, k = chains.settings, chains.k
    everyone = np.zeros(len(rows), int)
    if not settings.infer_alpha:
        return AlphaPrior(chains, everyone, settings.alpha)
    if settings.alpha_prior == "gamma":
        rate = 1 / settings.alpha_prior_scale
        mean, log_high = settings.alpha_prior_shape / rate, LARGEST_LOG_ALPHA
    else:
        # A power of two, so that mean times rate is exactly the uniform's shape of 1.
        rate = 2.0**-60
        mean, log_high = 1 / rate, math.log(settings.alpha_max)
    sum_power = 0.0
    if chains.problem.uses("share_prior") and (share := settings.share_prior):
        # The gamma prior is then on the mean alpha, and the alphas' shares are Dirichlet.
        sum_power, rate = settings.alpha_prior_shape - k * share, rate / k
        mean = share / rate
    prior = table(k, fill=mean), table(k, fill=rate), log_high, sum_power
    return GammaAlpha(chains, everyone, counts, totals, prior, not settings.alpha_per_cluster)
