"""Sorting chains into modes: solutions that differ by more than Monte Carlo noise."""

import numpy as np
import xarray as xr
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from popdask.reducers.alignment.matching import assign, canonical_sequence, columns_first, distances

SAME_SOLUTION = 0.05
"""Chains whose G' is within this of 1 are one mode, however small their noise."""
_NOISE_MARGIN = 2.5
_NEIGHBOUR_MARGIN = 1.6
_WIDEST = 0.25
"""Chains further apart than this are always different modes."""
_MAX_LINKED = 512


def find_modes(q: xr.DataArray, noise: xr.DataArray | None = None) -> xr.DataArray:
    """Each chain's mode, numbered from 1 by size; `attrs["threshold"]` is the G' that parts them.

    Chains are joined by average linkage on 1 - G'. `noise` is the distance that Monte Carlo error
    alone puts between a chain and a replicate. Without it, the distance between nearest
    neighbours stands in.
    """
    columns = columns_first(q)
    waiting = canonical_sequence(columns)
    labels = np.full(len(columns), -1)
    limit = None
    while waiting.size:
        # Linkage is quadratic, so of very many chains only a sample is linked and the rest join
        # them.
        seeds = waiting[:: -(-waiting.size // _MAX_LINKED)]
        apart = distances(columns[seeds])
        limit = limit or _limit(apart, noise)
        found = _link(apart, limit)
        for label in np.unique(found):
            members = np.flatnonzero(found == label)
            centre = seeds[members[apart[np.ix_(members, members)].sum(0).argmin()]]
            labels[seeds[members]] = centre
        waiting = waiting[labels[waiting] < 0]
        if waiting.size:
            centres = np.unique(labels[seeds])
            away = np.stack([_distance_to(columns[c], columns[waiting]) for c in centres])
            labels[waiting] = np.where(away.min(0) <= limit, centres[away.argmin(0)], -1)
            waiting = waiting[labels[waiting] < 0]
    return xr.DataArray(
        _number_by_size(labels, canonical_sequence(columns)),
        dims="chain",
        attrs={"threshold": 1 - (limit or SAME_SOLUTION)},
    )


def _limit(apart: np.ndarray, noise: xr.DataArray | None) -> float:
    # Medians, so that one chain that jumped between modes cannot bridge them.
    if noise is not None:
        limit = _NOISE_MARGIN * np.median(noise)
    elif len(apart) >= 5:
        limit = _NEIGHBOUR_MARGIN * np.median(np.sort(apart)[:, 1])
    else:
        limit = 2 * SAME_SOLUTION
    return float(np.clip(limit, SAME_SOLUTION, _WIDEST))


def _link(apart: np.ndarray, limit: float) -> np.ndarray:
    if len(apart) == 1:
        return np.ones(1, int)
    return fcluster(linkage(squareform(apart, checks=False), "average"), limit, "distance")


def _distance_to(centre: np.ndarray, columns: np.ndarray) -> np.ndarray:
    orders = assign(centre @ columns.transpose(0, 2, 1))
    difference = np.take_along_axis(columns, orders[..., None], 1) - centre
    return np.sqrt((difference**2).sum((1, 2)) / (2 * centre.shape[1]))


def _number_by_size(labels: np.ndarray, sequence: np.ndarray) -> np.ndarray:
    names, first, sizes = np.unique(labels[sequence], return_index=True, return_counts=True)
    numbers = np.argsort(np.lexsort((first, -sizes))) + 1
    return numbers[np.searchsorted(names, labels)]
