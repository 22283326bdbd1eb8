"""Matching cluster labels between estimates of Q, and CLUMPP's measures of their agreement.

An *order* lists, for each cluster as we number it, the column that holds it in the estimate.
"""

from collections.abc import Iterable

import numpy as np
import xarray as xr
from scipy.optimize import linear_sum_assignment

_STARTS = 8
_MAX_COMPARED = 1000
"""H' is a mean over pairs, which this many evenly spaced chains give to three decimals."""


def assign(overlap: np.ndarray) -> np.ndarray:
    """The order with the largest total for each square matrix of (..., our cluster, column)."""
    k = overlap.shape[-1]
    costs = -overlap.reshape(-1, k, k).astype(np.float64)
    orders = costs.argmin(-1)
    # Where every row's favourite column is its own, that is the optimum already.
    clashes = np.flatnonzero((np.sort(orders) != np.arange(k)).any(-1))
    if clashes.size:
        orders[clashes] = [linear_sum_assignment(cost)[1] for cost in costs[clashes]]
    return orders.reshape(overlap.shape[:-1])


def permute(values: xr.DataArray, order: xr.DataArray) -> xr.DataArray:
    """`values` with its clusters taken in `order`, which may vary by chain and by draw."""
    if "cluster" not in values.dims:
        return values
    spread = {dim: values.sizes[dim] if dim in order.dims else 1 for dim in values.dims}
    index = order.transpose(*(dim for dim in values.dims if dim in order.dims)).to_numpy()
    index = index.reshape(tuple(spread.values()))
    return values.copy(
        data=np.take_along_axis(values.values, index, values.get_axis_num("cluster"))
    )


def columns_first(q: xr.DataArray) -> np.ndarray:
    """Q as (chain, cluster, sample), in which overlaps are one matrix product."""
    return np.ascontiguousarray(q.transpose("chain", "cluster", "sample"), dtype=np.float64)


def canonical_sequence(columns: np.ndarray) -> np.ndarray:
    """The chains, sharpest first: a sequence that depends neither on labels nor on their order."""
    sharpness = np.sort(columns**2, axis=1).sum(1)
    return np.lexsort((sharpness @ np.arange(sharpness.shape[1]), -sharpness.sum(1)))


def align_chains(q: xr.DataArray) -> xr.DataArray:
    """The order (chain, cluster) that brings the chains closest to one another in least squares.

    Each chain in turn is matched to the sum of the others by optimal assignment until none moves.
    The best of several starts is kept.
    """
    columns = columns_first(q)
    sequence = canonical_sequence(columns)
    columns = columns[sequence]
    starts = np.unique(np.linspace(0, len(columns) - 1, _STARTS).astype(int))
    starts = starts[: max(2, 200 // columns.shape[1])]  # A descent's cost grows with K cubed.
    best, orders = -1.0, None
    for start in starts:
        found, total, moved = _descend(columns, columns[start])
        if (total**2).sum() > best * (1 + 1e-12):
            best, orders = (total**2).sum(), found[:, by_position(total.T)]
        if not moved and len(columns) > _STARTS:
            break  # One chain predicted the consensus of many: other starts would end there too.
    assert orders is not None
    return xr.DataArray(orders[np.argsort(sequence)], dims=("chain", "cluster"))


def _descend(columns: np.ndarray, start: np.ndarray) -> tuple[np.ndarray, np.ndarray, bool]:
    orders = assign(start @ columns.transpose(0, 2, 1))
    total = np.take_along_axis(columns, orders[..., None], 1).sum(0)
    rows, moved, settled = np.arange(len(start)), False, False
    while not settled:
        settled = True
        for chain, order in zip(columns, orders, strict=True):
            others = total - chain[order]
            overlap = others @ chain.T
            better = linear_sum_assignment(overlap, maximize=True)[1]
            if overlap[rows, better].sum() > overlap[rows, order].sum() + 1e-9:
                order[:], total = better, others + chain[better]
                moved, settled = True, False
    return orders, total, moved


def by_position(q: np.ndarray) -> np.ndarray:
    """The columns of (sample, cluster), in the order in which their members come in the input."""
    weight = q**2
    return np.argsort(np.arange(len(q)) @ weight / (weight.sum(0) + 1e-30), kind="stable")


def follow(q: xr.DataArray, guides: Iterable[tuple[float, xr.DataArray]]) -> np.ndarray:
    """The order in which `q` best continues the numbering of some weighted guides.

    A guide may have fewer clusters, and other individuals. Where a cluster splits, the larger part
    keeps its number; new clusters take the next numbers, by position.
    """
    start = by_position(q.to_numpy())
    k = len(start)
    overlap, guided = np.zeros((k, k)), 0
    for weight, guide in guides:
        theirs, ours = xr.align(guide, q, join="inner", exclude="cluster")
        overlap[: guide.sizes["cluster"]] += weight * theirs.values.T @ ours.values[:, start]
        guided = max(guided, guide.sizes["cluster"])
    matched = linear_sum_assignment(overlap[:guided], maximize=True)[1]
    return start[np.concatenate([matched, np.setdiff1d(np.arange(k), matched)])]


def distances(columns: np.ndarray) -> np.ndarray:
    """1 - G' for every pair of (chain, cluster, sample), each pair under its own best match."""
    chains, k, samples = columns.shape
    squares = (columns**2).sum((1, 2))
    squared = np.zeros((chains, chains))
    for first in range(chains - 1):
        later = columns[first + 1 :]
        overlap = (later.reshape(-1, samples) @ columns[first].T).reshape(-1, k, k)
        shared = np.take_along_axis(overlap, assign(overlap)[..., None], -1).sum((1, 2))
        squared[first, first + 1 :] = squares[first] + squares[first + 1 :] - 2 * shared
    return np.sqrt(np.maximum(squared + squared.T, 0) / (2 * samples))


def g_prime(first: xr.DataArray, second: xr.DataArray) -> float:
    """CLUMPP's G' of two aligned Q over the individuals they share: 1 when equal, 0 at worst."""
    difference = first - second
    return float(1 - np.sqrt((difference**2).sum() / (2 * difference.sizes["sample"])))


def h_prime(q: xr.DataArray) -> float:
    """CLUMPP's H', the mean G' over all pairs of aligned chains. NaN for a single chain."""
    if q.sizes["chain"] < 2:
        return np.nan
    flat = columns_first(q[:: -(-len(q) // _MAX_COMPARED)])
    flat = flat.reshape(len(flat), -1)
    flat = flat - flat.mean(0)
    overlap = flat @ flat.T
    first, second = np.triu_indices(len(flat), 1)
    squared = overlap[first, first] + overlap[second, second] - 2 * overlap[first, second]
    return float(1 - np.sqrt(np.maximum(squared, 0) / (2 * q.sizes["sample"])).mean())


def reproducibility(draws: np.ndarray) -> float:
    """How well independent draws of Q agree on their least certain contrast, from 0 to 1.

    It is their smallest canonical correlation, which needs no labels. A cluster that is empty, or
    shares its members with another at random, makes it 0. `draws` is (chain, draw, cluster,
    sample).
    """
    chains, count, k, _ = draws.shape
    centred = draws - draws.mean(3, keepdims=True, dtype=float)
    variances, axes = np.linalg.eigh(centred @ centred.swapaxes(2, 3))
    # Adding one individual's worth of variance keeps traces of ancestry from counting.
    white = axes.swapaxes(2, 3) @ centred / np.sqrt(variances.clip(0) + 1)[..., None]
    others = [np.roll(white, shift, 0) for shift in range(1, min(chains, 4))]
    pairs = [white @ other.swapaxes(2, 3) for other in others or [np.roll(white, count // 2, 1)]]
    return float(np.median(np.linalg.svd(np.array(pairs), compute_uv=False)[..., k - 2]))
