"""Priors on labels without admixture: equal weights, and LOCPRIOR's weights by location."""

import numpy as np

from popdask.lanes.arrays import Table, lanes_first, table
from popdask.lanes.kernel import Kernel
from popdask.lanes.maths import exp
from popdask.lanes.random import categorical
from popdask.lanes.vector import floats, fma, maximum
from popdask.models.alpha import r_walk
from popdask.models.chains import Chains, Part
from popdask.models.guide import Guide
from popdask.models.multinomial import (
    Multinomials,
    compare_concentrations,
    draw_step,
    update_base,
)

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
        self._group = np.zeros(len(rows), np.int64) if group is None else group.astype(np.int64)
        self.labels = chains.keep("labels", len(rows))
        self._weights = table(int(self._group.max()) + 1, chains.k, fill=1)
        self._rng = chains.stream("labels")
        self.guide = Guide(chains, q) if chains.tempered and chains.k > 1 else None
        weights = self._weights, self._group
        if self.guide:
            weights = self.guide.follow(*weights)
        self._draw_labels = draw_labels.bind(self._rng, fit, *weights, table(chains.k), self.labels)

    def start(self) -> None:
        Labels.update(self)

    def update(self) -> None:
        if self.guide:
            self.guide.blend()
        self._draw_labels()


class LocationLabels(Labels):
    """LOCPRIOR (Hubisz et al. 2009): weights gamma_s ~ Dirichlet(r eta), eta ~ Dirichlet(1).

    r and eta are updated with gamma integrated out, and gamma is then drawn afresh.
    """

    def __init__(self, chains: Chains, rows: np.ndarray, fit: Table, q: Table) -> None:
        assert chains.problem.locations is not None
        super().__init__(chains, rows, fit, q, chains.problem.locations[rows])
        sites, k = self._weights.shape[:2]
        self.r = r_walk(chains, sites)
        self.eta = chains.keep("eta", k, fill=1 / k)
        self.gamma = chains.keep("gamma", k, sites)
        one, counts = table(2, fill=[1, 0]), table(k, sites)
        model = Multinomials(np.array([0, k]), counts, self.eta, self.r.value, one)
        members = self.guide.unguided_counts if self.guide else q
        self._count = _count_by_location.bind(members, self._group, counts)
        self._compare_r = [compare_concentrations.bind(model, self.r.proposal, self.r.ratios[0])]
        self._update_eta = update_base.bind(self._rng, model, one, table(sites), int)
        self._draw_gamma = draw_step(self._rng, model, self.gamma)
        self._by_site = self.gamma.swapaxes(0, 1)
        self._period = chains.period(2 * k * sites)

    def update(self) -> None:
        chains = self._chains
        if self.guide:
            self.guide.mask()
        self._count()
        if not chains.holding and chains.due(self._period):
            self._update_eta(chains.sweep // self._period)
            if chains.settings.r is None:
                self.r.update(self._compare_r)
        self._draw_gamma()
        self._weights[...] = self._by_site
        super().update()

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
