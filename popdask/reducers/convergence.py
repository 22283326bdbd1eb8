"""R-hat and effective sample size, from arviz-stats, of the quantities that users publish.

Alpha and F are left out. Where a cluster is surplus they wander over many orders of magnitude
with no effect on any result. For the same reason Q is judged as it is, and not by its ranks.
"""

from collections.abc import Mapping

import numpy as np
import xarray as xr

from popdask.reducers.alignment.switching import MIN_DRAWS
from popdask.settings.run import PRECISION

MAX_RHAT = 1.1
MIN_ESS = 100
MIN_ESS_PER_CHAIN = 20
"""A mode of fewer than five chains is held to this in place of `MIN_ESS`."""
_SAME_Q = 0.02
"""Half-chains whose means have a smaller SD agree for every purpose, whatever their R-hat."""
SAME_FIT = 0.003
"""Likewise for the log-likelihood, as a share of what the clusters gain over one population. With
many loci it follows F and lambda, which may drift for thousands of sweeps while Q stands still."""
FEWEST_FOR_SAME_FIT = 150
"""Kept sweeps. In fewer, the first fast drift would inflate the variance, and so ln P(D)."""
_LEAST_SETTLED = 3
_WORST_OF_MANY = 2
"""The worst of many series looks worse than it is, and is given this much more room."""
TARGETS = (
    f"an R-hat of at most {MAX_RHAT} and {MIN_ESS} effective samples, or "
    f"{1 + (MAX_RHAT - 1) * _WORST_OF_MANY:.1f} and {MIN_ESS // _WORST_OF_MANY} for the least "
    "settled entries of Q, unless the chains' means hardly differ"
)


def assess(
    series: Mapping[str, xr.DataArray],
    precision: float | None = None,
    q_error: float = 0,
    same_fit: float = 0,
) -> xr.Dataset:
    """`rhat`, `ess` and `settled` for each quantity, given as (chain, draw, ...).

    R-hat is the split R-hat, so it also finds drift in a single chain. Of a quantity with many
    series, the least settled are judged. A quantity with too few draws is left out.

    With a `precision`, Q's error must be within it, and the effective sizes grow to match.
    The log-likelihood also passes if its half-chains' means have an SD below `same_fit`.
    """
    same = {"Q": _SAME_Q, "log-likelihood": same_fit}
    scale = (PRECISION / precision) ** 2 if precision else 1
    rows = {
        name: _judge(values.to_numpy().astype(float), scale, same.get(name, 0))
        for name, values in series.items()
        if values.sizes["draw"] >= MIN_DRAWS
    }
    if precision and "Q" in rows:
        rows["Q"] = (*rows["Q"][:2], rows["Q"][2] and q_error <= precision)
    columns = {"rhat": float, "ess": float, "settled": bool}
    return xr.Dataset(
        {
            column: ("quantity", np.array([row[i] for row in rows.values()], kind))
            for i, (column, kind) in enumerate(columns.items())
        },
        {"quantity": list(rows)},
    )


def effective_size(draws: np.ndarray) -> float:
    """The effective sample size for the mean of one (chain, draw) series."""
    from arviz_stats.base import array_stats

    return float(array_stats.ess(draws, method="mean"))


def _judge(values: np.ndarray, scale: float, same: float) -> tuple[float, float, bool]:
    from arviz_stats.base import array_stats

    chains, draws = values.shape[:2]
    many = values.ndim > 2
    values = values.reshape(chains, draws, -1)
    # Split here, since arviz-stats gives no R-hat for a single chain.
    halves = np.concatenate([values[:, : draws // 2], values[:, -(draws // 2) :]])
    spread = halves.mean(1).std(0, ddof=1)
    worst = np.argsort(spread)[-_LEAST_SETTLED:]
    worst = worst[np.ptp(halves[..., worst], axis=(0, 1)) > 0]
    if not worst.size:
        return 1.0, chains * draws, True
    with np.errstate(divide="ignore"):
        rhat = np.median(array_stats.rhat(halves[..., worst], 0, 1, method="identity"))
    ess = np.median([effective_size(values[..., i]) for i in worst])
    # Few stored draws cap the effective size, however long the chains were.
    needed = min(scale * min(MIN_ESS, MIN_ESS_PER_CHAIN * chains), chains * draws / 3)
    allowed = max(MAX_RHAT, np.sqrt(1 + 8 / draws))
    if many:
        needed, allowed = needed / _WORST_OF_MANY, 1 + (allowed - 1) * _WORST_OF_MANY
    settled = (rhat <= allowed and ess >= needed) or spread.max() < same
    return float(rhat), float(ess), bool(settled)
