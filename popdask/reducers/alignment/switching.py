"""One pass over a group's draws of Q, which finds and undoes label switching inside chains.

Matching each draw to its chain's mean sharpens that mean even when the draws are pure noise. So a
relabelling is kept only if it passes two tests that noise fails:

1. Labels fitted on half of the individuals also sharpen the other half.
2. The chain, or the typical chain of its group, explains the genotypes better than one population
   does. Under LOCPRIOR and POPS the prior alone makes the two halves move together, so the first
   test is not enough.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import xarray as xr

from popdask.reducers.alignment.matching import assign, reproducibility

MIN_DRAWS = 8
"""With fewer stored draws nothing can be said of a chain's one."""
BLOCK_BYTES = 2**28
TRACE = np.float32(1e-12)
_WATCHED = 32
_ROUNDS = 6
_MOST_CLUSTERS_AT_FULL_COST = 20
"""With more, switching is tested for on a part of the draws."""
_MOST_COMPARED, _COMPARED_DRAWS = 16, 6
_HELD_OUT_SHARE = 0.3
_NEGLIGIBLE = 1e-3
"""A gain in sharpness that no plot would show, and not worth giving up the mean of all sweeps."""


@dataclass(frozen=True)
class _Labelled:
    """A chain's draws under one labelling, reduced to what the later steps need."""

    order: np.ndarray
    mean: np.ndarray
    change: np.ndarray
    watched: np.ndarray


def read_chains(group: xr.Dataset, one_population: float = -np.inf) -> xr.Dataset:
    """Each chain's mean Q, free of label switching, reading a few chains at a time.

    `one_population` is the mean log-likelihood that the chains must pass to be relabelled. With
    draws, the result also has `switched`; `order`, each draw's labels; `change`, from the first
    half's mean to the second's; `noise`, the 1 - G' expected between two such chains; and
    `watched`, the draws of some individuals' Q and of the mean over all, for the convergence
    checks.
    """
    q = group["q_mean"].compute().reset_coords(drop=True).transpose("chain", "sample", "cluster")
    if "q" not in group or group.sizes["draw"] < MIN_DRAWS or group.sizes["cluster"] == 1:
        return xr.Dataset({"q": q})
    shuffled = np.random.default_rng(0).permutation(group.sizes["sample"])
    likelihood = group["log_likelihood_mean"].to_numpy()
    # The best third, so that stuck chains do not count against their K.
    likeliest = np.argsort(-likelihood, kind="stable")[
        : min(max(-(-len(q) // 3), min(len(q), 4)), _MOST_COMPARED)
    ]
    explains = np.maximum(likelihood, np.median(likelihood)) > one_population
    stored, relabelled, few, gains = [], [], [], np.zeros((len(q), 2))
    for chain, draws in enumerate(_each_chain(group["q"])):
        if chain in likeliest:
            few.append(draws[np.linspace(0, len(draws) - 1, _COMPARED_DRAWS).astype(int)])
        unmoved = np.broadcast_to(np.arange(draws.shape[1]), draws.shape[:2])
        stored.append(_labelled(draws, unmoved, shuffled))
        order = None
        if explains[chain] and len(shuffled) >= 4:
            order, gains[chain] = _relabel(draws, shuffled)
        relabelled.append(stored[-1] if order is None else _labelled(draws, order, shuffled))

    # The test is also made on all chains together, so that they are all treated alike.
    fitted, held_out = gains.T
    passes = (held_out > _HELD_OUT_SHARE * fitted) | (
        held_out.sum() > _HELD_OUT_SHARE * fitted.sum()
    )
    switched = passes & (held_out > _NEGLIGIBLE)
    chosen = [b if take else a for a, b, take in zip(stored, relabelled, switched, strict=True)]
    change = np.array([one.change for one in chosen])
    means = np.where(switched[:, None, None], [one.mean.T for one in chosen], q)
    return xr.Dataset(
        {
            "q": q.copy(data=means),
            "switched": ("chain", switched),
            "change": q.copy(data=change),
            # Two whole chains lie apart by 1 / sqrt(2) of the distance between the halves of one.
            "noise": ("chain", np.sqrt((change**2).sum((1, 2)) / (4 * len(shuffled)))),
            "order": (("chain", "draw", "cluster"), np.array([c.order for c in chosen], "i1")),
            "watched": (("chain", "draw", "cluster", "series"), [c.watched for c in chosen]),
        },
        attrs={"reproducibility": reproducibility(np.array(few))}
        | ({"baseline": one_population} if np.isfinite(one_population) else {}),
    )


def _each_chain(q: xr.DataArray) -> Iterator[np.ndarray]:
    """Each chain's draws as (draw, cluster, sample)."""
    step = max(1, BLOCK_BYTES // (q.nbytes // len(q)))
    for start in range(0, len(q), step):
        for draws in q.variable[start : start + step].to_numpy():
            # A small alpha gives denormal numbers, on which arithmetic is very slow.
            yield np.maximum(draws.transpose(0, 2, 1), TRACE, order="C")


def _mean(draws: np.ndarray, order: np.ndarray) -> np.ndarray:
    """The mean (cluster, sample) of the draws under `order`."""
    return draws[np.arange(len(draws))[:, None], order].mean(0)


def _match(draws: np.ndarray, mean: np.ndarray) -> np.ndarray:
    # Centred, to follow who belongs to a cluster and not how large it happens to be.
    contrast = mean - mean.mean(1, keepdims=True)
    # One small product a draw: a large one would wake BLAS's threads, which crawl on a busy node.
    return assign((draws @ contrast.T.copy()).transpose(0, 2, 1))


def _sharpness(mean: np.ndarray) -> float:
    """The variance of Q between individuals, summed over clusters."""
    return float(mean.var(1).sum())


def _relabel(
    draws: np.ndarray, shuffled: np.ndarray
) -> tuple[np.ndarray | None, tuple[float, float]]:
    """Each draw's order, if it helps; and the gain on the fitted and on the held-out half."""
    fitted, held_out = np.sort(shuffled[::2]), shuffled[1::2]
    tried = draws[:: -(-draws.shape[1] // _MOST_CLUSTERS_AT_FULL_COST)]
    half, before = tried.take(fitted, axis=2), tried.mean(0)
    mean = before[:, fitted]
    for step in range(_ROUNDS):
        order = _match(half, mean)
        previous, mean = _sharpness(mean), _mean(half, order)
        # A wholly washed-out mean gains little at first, but many times what it had.
        if _sharpness(mean) - previous <= (0.02 * previous if step else min(0.02 * previous, 1e-4)):
            break
    after = _mean(tried, order)
    gains = [
        _sharpness(after[:, rows]) - _sharpness(before[:, rows]) for rows in (fitted, held_out)
    ]
    return _match(draws, after) if gains[1] > _NEGLIGIBLE else None, (gains[0], gains[1])


def _labelled(draws: np.ndarray, order: np.ndarray, shuffled: np.ndarray) -> _Labelled:
    middle = len(draws) // 2
    early, late = _mean(draws[:middle], order[:middle]), _mean(draws[middle:], order[middle:])
    series = np.dstack([draws.mean(2), draws.take(shuffled[:_WATCHED], axis=2)])
    return _Labelled(
        order=order,
        mean=early + (late - early) * (1 - middle / len(draws)),
        change=(late - early).T,
        watched=series[np.arange(len(draws))[:, None], order],
    )
