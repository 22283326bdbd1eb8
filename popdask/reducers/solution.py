"""A solution: chains that are averaged together, with one order of clusters for every variable."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import xarray as xr

from popdask.errors import StoreError, some
from popdask.reducers.alignment.matching import h_prime, permute
from popdask.reducers.alignment.switching import BLOCK_BYTES
from popdask.reducers.convergence import FEWEST_FOR_SAME_FIT, SAME_FIT, assess
from popdask.settings.results import tails

_POOLED_DRAWS = 4000
"""Enough draws for an interval on Q."""
_HELD = 0.98
"""A label that a cluster kept for this share of the draws has a mean that can be trusted."""


@dataclass(frozen=True, eq=False)
class Solution:
    """One mode of a model at one K, or its best chains by likelihood."""

    group: xr.Dataset
    """These chains as stored, read lazily."""
    chains: xr.Dataset
    """These chains, as `read_chains` gives them."""
    order: xr.DataArray
    """(chain, cluster): the column of `chains` that holds each cluster."""
    share: float
    """Of the finished chains."""
    name: str
    precision: float | None = None
    """The Monte Carlo error of Q that the run aimed at, if it chose its own length."""

    @property
    def k(self) -> int:
        return self.order.sizes["cluster"]

    @property
    def size(self) -> int:
        return self.order.sizes["chain"]

    @cached_property
    def chain_q(self) -> xr.DataArray:
        """Each chain's mean ancestry, aligned: (chain, sample, cluster)."""
        return permute(self.chains["q"], self.order)

    @cached_property
    def q(self) -> xr.DataArray:
        """The mean ancestry, (sample, cluster)."""
        q = self.chain_q.astype(float).mean("chain")
        return (q / q.sum("cluster")).rename("q")

    @cached_property
    def q_error(self) -> float:
        """The Monte Carlo standard error of `q`; NaN without draws.

        It is the root mean square, over individuals, of the error of the least certain share. The
        chains' halves are taken as independent estimates.
        """
        if "change" not in self.chains:
            return np.nan
        means, change = (
            self.chain_q.to_numpy(),
            permute(self.chains["change"], self.order).to_numpy(),
        )
        halves = np.concatenate([means - change / 2, means + change / 2])
        return float(np.sqrt(halves.var(0, ddof=1).max(1).mean() / len(halves)))

    @cached_property
    def similarity(self) -> float:
        """CLUMPP's H' of these chains. NaN for a single chain."""
        return h_prime(self.chain_q)

    @cached_property
    def draw_order(self) -> xr.DataArray:
        """(chain, draw, cluster): the stored column that holds each cluster at each draw."""
        if "order" in self.chains:
            return permute(self.chains["order"], self.order)
        return self.order.expand_dims(draw=self.group.sizes.get("draw", 1), axis=1)

    @cached_property
    def convergence(self) -> xr.Dataset:
        """R-hat and effective sample size of what is published; see `convergence.assess`."""
        series = {}
        if "log_likelihood" in self.group:
            series["log-likelihood"] = self.group["log_likelihood"]
        if "r" in self.group and self.k > 1:
            series["r"] = self.group["r"]
        if "watched" in self.chains:
            series["Q"] = permute(self.chains["watched"], self.order)
        gain = (
            self.likelihood() - self.chains.attrs.get("baseline", np.inf) if self.k > 1 else np.inf
        )
        patient = self.precision and self.group.attrs["sweeps"] >= FEWEST_FOR_SAME_FIT
        return assess(series, self.precision, self.q_error, SAME_FIT * gain if patient else 0)

    def likelihood(self, name: str = "log_likelihood_mean") -> float:
        """The mean over chains of a stored likelihood, or NaN if the store has none."""
        return float(self.group[name].to_numpy().mean()) if name in self.group else np.nan

    def draws(self, name: str) -> xr.DataArray:
        """A variable with dimensions chain and draw, aligned like `q`."""
        return permute(self._stored(name), self.draw_order)

    def mean(self, name: str) -> xr.DataArray:
        """The posterior mean of any stored variable, aligned like `q`.

        A mean that the sampler took over all sweeps, such as `allele_frequency`, blends the
        clusters whose labels switched. Each cluster's is therefore taken from the chains in which
        it kept one label, and is NaN if there are none.
        """
        if name in ("q", "q_mean"):
            return self.q
        values = self._stored(name)
        if "draw" in values.dims:
            return self.draws(name).astype(float).mean(("chain", "draw"))
        if "cluster" not in values.dims:
            return values.astype(float).mean("chain", skipna=False)
        orders = self.draw_order.to_numpy()
        usual = np.median(orders, axis=1).astype(int)
        held = (orders == usual[:, None]).mean(1) >= _HELD
        total: xr.DataArray | float = 0.0
        weights, order = (xr.DataArray(x, dims=("chain", "cluster")) for x in (held * 1.0, usual))
        # A chunk holds many chains, so reading them one by one would read it many times.
        step = max(1, BLOCK_BYTES // (8 * values.nbytes // self.size))
        for chains in (slice(start, start + step) for start in range(0, self.size, step)):
            aligned = permute(values[chains], order[chains]).reset_coords(drop=True)
            total = total + xr.dot(aligned, weights[chains], dim="chain")
        counts = xr.DataArray(held.sum(0), dims="cluster")
        return (total / counts.where(counts > 0)).rename(name)

    def q_interval(self, level: float = 0.9) -> xr.DataArray:
        """Equal-tailed credible intervals, (bound, sample, cluster), from the stored draws."""
        ends, q = tails(level), self._stored("q")
        step = -(-self.size * q.sizes["draw"] // _POOLED_DRAWS)
        q, order = q[:, ::step], self.draw_order[:, ::step]
        rows = max(1, BLOCK_BYTES // (q.nbytes // q.sizes["sample"]))
        bounds = []
        for start in range(0, q.sizes["sample"], rows):
            block = permute(q[:, :, start : start + rows], order).to_numpy()
            pooled = np.ascontiguousarray(np.moveaxis(block.reshape(-1, *block.shape[2:]), 0, -1))
            bounds.append(np.quantile(pooled, ends, axis=-1))
        coords = {"bound": ["low", "high"], "sample": q["sample"], "cluster": q["cluster"]}
        return xr.DataArray(np.hstack(bounds).astype(float), coords, tuple(coords), name="q")

    def _stored(self, name: str) -> xr.DataArray:
        if name not in self.group:
            raise StoreError(f"This fit has no draws of {name}. It holds {some(self.group, 20)}.")
        return self.group[name]
