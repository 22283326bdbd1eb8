"""Priors on labels without admixture: equal weights, and LOCPRIOR's weights by location."""

import numpy as np

from popdask.lanes.arrays import Table, lanes_first, table
from popdask.lanes.kernel import Kernel, Step
from popdask.lanes.maths import exp
from popdask.lanes.random import categorical
from popdask.lanes.vector import floats, fma, maximum
from popdask.models.frequencies.multinomial import (
    base_step,
    compare_concentrations,
    draw_step,
    star,
)
from popdask.models.priors.alpha import r_walk
from popdask.models.runtime.chains import Chains, Part

IMPOSSIBLE = -1e30
"""The fit of a cluster that an individual may not join."""


class Labels(Part):
    """Draws each label in proportion to its weight times exp(fit). Here the weights are equal."""

    def __init__(
        self,
        chains: Chains,
        rows: np.ndarray,
        fit: Table,
        q: Table,
        group: np.ndarray | None = None,
    ) -> None:
        self._chains = chains
        self.group = np.zeros(len(rows), np.int64) if group is None else group.astype(np.int64)
        self.labels = chains.keep("labels", len(rows))
        self.weights = table(int(self.group.max()) + 1, chains.k, fill=1)
        self._rng, self._fit = chains.stream("labels"), fit
        self._draw_labels = self.draw_step(self.weights, self.group)

    def draw_step(self, weights: Table, group: np.ndarray) -> Step:
        scratch = table(self._chains.k)
        return draw_labels.bind(self._rng, self._fit, weights, group, scratch, self.labels)

    def start(self) -> None:
        self._draw_labels()

    def update(self) -> None:
        self.update_weights()
        self._draw_labels()

    def update_weights(self) -> None:
        """Draw the weights given the memberships q."""


class SharedLabels(Labels):
    """Everyone has the same weights, a priori Dirichlet(share_prior)."""

    def __init__(self, chains: Chains, rows: np.ndarray, fit: Table, q: Table) -> None:
        super().__init__(chains, rows, fit, q)
        k, prior = chains.k, table(1, fill=chains.settings.share_prior)
        model = star(
            np.array([0, k]), table(k, 1), table(1, k, fill=1), prior, table(2, fill=[1, 0])
        )
        self._count = _count_by_location.bind(q, self.group, model.counts)
        self._draw_weights = draw_step(self._rng, model, self.weights[0][:, None])

    def update_weights(self) -> None:
        # Equal weights at first, so that no cluster empties before the data have had their say.
        if not self._chains.holding:
            self._count()
            self._draw_weights()


def plain_labels(chains: Chains, rows: np.ndarray, fit: Table, q: Table) -> Labels:
    shared = chains.settings.share_prior and chains.k > 1
    return (SharedLabels if shared else Labels)(chains, rows, fit, q)


class LocationLabels(Labels):
    """LOCPRIOR (Hubisz et al. 2009): weights gamma_s ~ Dirichlet(r eta), eta ~ Dirichlet(1).

    r and eta are updated with gamma integrated out, and gamma is then drawn afresh.
    """

    def __init__(self, chains: Chains, rows: np.ndarray, fit: Table, q: Table) -> None:
        assert chains.problem.locations is not None
        super().__init__(chains, rows, fit, q, chains.problem.locations[rows])
        sites, k = self.weights.shape[:2]
        self.r = r_walk(chains, sites)
        self.eta = chains.keep("eta", k, fill=1 / k)
        self.gamma = chains.keep("gamma", k, sites)
        one, counts = table(2, fill=[1, 0]), table(k, sites)
        model = star(np.array([0, k]), counts, self.eta[None], self.r.value, one)
        self._count = _count_by_location.bind(q, self.group, counts)
        self._compare_r = [compare_concentrations.bind(model, self.r.proposal, self.r.ratios[0])]
        self._update_eta = base_step(self._rng, model, one)
        self._draw_gamma = draw_step(self._rng, model, self.gamma)
        self._by_site = self.gamma.swapaxes(0, 1)
        self._period = chains.period(2 * k * sites)

    def update_weights(self) -> None:
        chains = self._chains
        self._count()
        if not chains.holding and chains.due(self._period):
            self._update_eta(chains.sweep // self._period)
            if chains.settings.r is None:
                self.r.update(self._compare_r)
        self._draw_gamma()
        self.weights[...] = self._by_site

    def draw(self) -> dict[str, np.ndarray]:
        return {
            "r": self.r.draw(),
            "eta": lanes_first(self.eta),
            "gamma": lanes_first(self._by_site),
        }


@Kernel
def draw_labels(
    rng: Table,
    fit: Table,
    weights: Table,
    group: np.ndarray,
    cumulative: Table,
    labels: Table,
) -> None:
    """Draw label k in proportion to weights[group, k] * exp(fit[i, k])."""
    k = len(cumulative)
    for i in range(len(labels)):
        top, total = fit[i, 0], floats(0.0)
        for c in range(1, k):
            top = maximum(top, fit[i, c])
        for c in range(k):
            # Cut at exp(-45), so that its product with a weight is not denormal.
            chance = exp(maximum(fit[i, c] - top, -45.0))
            total = cumulative[c] = fma(chance, weights[group[i], c], total)
        labels[i] = categorical(rng, cumulative, k)


@Kernel
def _count_by_location(q: Table, location: np.ndarray, counts: Table) -> None:
    for c in range(len(counts)):
        for site in range(counts.shape[1]):
            counts[c, site] = 0.0
    for i in range(len(q)):
        for c in range(len(counts)):
            counts[c, location[i]] += q[i, c]
