"""Chains with a known answer, for the tests of the reducers and of what they feed."""

import numpy as np
import pandas as pd
import xarray as xr

from popdask.store.writing import write_finished

DIMS = ("chain", "sample", "cluster")


def blocks(samples, k, purity=0.9):
    """Ancestry in `k` consecutive blocks of individuals."""
    members = np.eye(k)[np.arange(samples) * k // samples]
    return purity * members + (1 - purity) / k


def noisy(rng, q, copies, concentration=300):
    shares = rng.gamma(concentration * q + 1e-3, size=(copies, *q.shape))
    return shares / shares.sum(-1, keepdims=True)


def relabelled(rng, chains):
    return np.stack([chain[..., rng.permutation(chain.shape[-1])] for chain in chains])


def two_modes(rng, samples, k, sizes=(14, 6), concentration=300):
    """Noisy copies of two solutions, shuffled, with each copy's mode."""
    first = blocks(samples, k)
    second = np.roll(first, samples // (2 * k), axis=0)
    copies = [noisy(rng, q, n, concentration) for q, n in zip((first, second), sizes, strict=True)]
    order = rng.permutation(sum(sizes))
    q = relabelled(rng, np.concatenate(copies))[order]
    return xr.DataArray(q, dims=DIMS), np.repeat([1, 2], sizes)[order]


def ids(samples):
    return [f"id{number}" for number in range(samples)]


def group(q_mean, likelihood=None, *, draws=None, names=None, **variables):
    """A group as the store holds it. `likelihood` is each chain's penalised likelihood."""
    chains, samples, k = np.shape(q_mean)
    coords = {"chain": range(chains), "sample": names or ids(samples), "cluster": range(1, k + 1)}
    variables["q_mean"] = (DIMS, np.asarray(q_mean))
    if likelihood is not None:
        variables["log_likelihood_mean"] = ("chain", np.broadcast_to(likelihood, chains) + 20.0)
        variables["log_likelihood_variance"] = ("chain", np.full(chains, 40.0))
    if draws is not None:
        variables["q"] = (("chain", "draw", "sample", "cluster"), np.float32(draws))
    return xr.Dataset(variables, coords)


def store(path, groups, **columns):
    """A real store of finished groups, keyed by (model, K)."""
    names = next(iter(groups.values()))["sample"].values.tolist()
    write_finished(path, pd.DataFrame(columns, pd.Index(names, name="id"), dtype=str), groups, {})
    return path


def three_populations(path, names=None, ks=(1, 2, 3, 4, 5), chains=6, **columns):
    """Results whose likelihood levels off at K = 3, with no draws."""
    rng = np.random.default_rng(0)
    truth = blocks(60, 3)
    solutions = {1: np.ones((60, 1)), 2: truth @ [[1, 0], [1, 0], [0, 1]], 3: truth}
    groups = {}
    for k in ks:
        q = solutions.get(
            k, np.hstack([0.97 * truth, np.full((60, max(1, k - 3)), 0.03 / max(1, k - 3))])
        )
        likelihood = {1: -1500, 2: -1300}.get(k, -1000 - 5 * k) + rng.normal(0, 1, chains)
        groups["admixture", k] = group(
            relabelled(rng, noisy(rng, q, chains, 3000)), likelihood, names=names
        )
    return store(path, groups, **columns)
