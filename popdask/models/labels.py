"""Priors on labels without admixture: equal weights, and LOCPRIOR's weights by location."""

import numpy as np

from popdask.lanes.arrays import Table, lanes_first, table
from popdask.lanes.kernel import Kernel
from popdask.lanes.maths import exp
from popdask.lanes.random import categorical
from popdask.lanes.vector import floats, maximum
from popdask.models.alpha import r_walk
from popdask.models.chains import Chains, Part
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
        self._log_weights = table(chains.k, int(self._group.max()) + 1)
        self._rng = chains.stream("labels")
        self._draw_labels = draw_labels.bind(
            self._rng, fit, self._log_weights, self._group, table(chains.k), self.labels
        )

    def start(self) -> None:
        self._draw_labels()

    def update(self) -> None:
        self._draw_labels()


class LocationLabels(Labels):
    """LOCPRIOR (Hubisz et al. 2009): weights gamma_s ~ Dirichlet(r eta), eta ~ Dirichlet(1).

    r and eta are updated with gamma integrated out, and gamma is then drawn afresh.
    """

    def __init__(self, chains: Chains, rows: np.ndarray, fit: Table, q: Table) -> None:
        assert chains.problem.locations is not None
        super().__init__(chains, rows, fit, q, chains.problem.locations[rows])
        k, sites = self._log_weights.shape[:2]
        self.r = r_walk(chains, sites)
        self.eta = chains.keep("eta", k, fill=1 / k)
        self.gamma = chains.keep("gamma", k, sites)
        one, counts = table(1, fill=1), table(k, sites)
        model = Multinomials(np.array([0, k]), counts, self.eta, self.r.value, one)
        self._count = _count_by_location.bind(q, self._group, counts)
        self._compare_r = [compare_concentrations.bind(model, self.r.proposal, self.r.ratios[0])]
        self._update_eta = update_base.bind(self._rng, model, one, table(sites), int)
        self._draw_gamma = draw_step(self._rng, model, self.gamma, self._log_weights)
        self._period = chains.period(2 * k * sites)

    def update(self) -> None:
        chains = self._chains
        self._count()
        if not chains.holding and chains.due(self._period):
            self._update_eta(chains.sweep // self._period)
            if chains.settings.r is None:
                self.r.update(self._compare_r)
        self._draw_gamma()
        super().update()

    def draw(self) -> dict[str, np.ndarray]:
        gamma = np.ascontiguousarray(lanes_first(self.gamma).swapaxes(1, 2))
        return {"r": self.r.draw(), "eta": lanes_first(self.eta), "gamma": gamma}


@Kernel
def draw_labels(
    rng: Table,
    fit: Table,
    log_weights: Table,
    group: np.ndarray,
    cumulative: Table,
    labels: Table,
) -> None:
    """Draw label k in proportion to exp(log_weights[k, group] + fit[i, k])."""
    k = len(cumulative)
    for i in range(len(labels)):
        top, total = floats(-1e38), floats(0.0)
        for c in range(k):
            cumulative[c] = fit[i, c] + maximum(log_weights[c, group[i]], -1e20)
            top = maximum(top, cumulative[c])
        for c in range(k):
            total = cumulative[c] = total + exp(cumulative[c] - top)
        labels[i] = categorical(rng, cumulative, k)


@Kernel
def _count_by_location(q: Table, location: np.ndarray, counts: Table) -> None:
    for c in range(len(counts)):
        for site in range(counts.shape[1]):
            counts[c, site] = 0.0
    for i in range(len(q)):
        for c in range(len(counts)):
            counts[c, location[i]] += q[i, c]
