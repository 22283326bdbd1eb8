"""The regression coefficients of the pops models, in the units of the user's covariates."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from popdask.errors import SettingError, some
from popdask.models.problem import Problem
from popdask.reducers.solution import Solution
from popdask.settings.results import tails

LEVEL = 0.9


@dataclass(frozen=True, eq=False)
class Coefficients:
    """Pooled draws that share one reference cluster."""

    draws: xr.DataArray
    """(draw, coefficient, cluster). The reference has no column."""
    reference: int
    chains: int
    """How many chains gave draws."""
    of: int
    """How many chains the solution has."""

    def table(self, level: float = LEVEL) -> pd.DataFrame:
        """By cluster and coefficient: the mean and the ends of the equal-tailed interval."""
        values = self.draws.transpose("draw", "cluster", "coefficient")
        names = ["cluster", "coefficient"]
        index = pd.MultiIndex.from_product([values[n].values.tolist() for n in names], names=names)
        flat = values.to_numpy().reshape(len(values), -1)
        low, high = np.quantile(flat, tails(level), axis=0)
        table = pd.DataFrame({"mean": flat.mean(0), "low": low, "high": high}, index)
        return table.assign(reference_cluster=self.reference, chains=self.chains)


def coefficients(
    problem: Problem, solution: Solution, reference: int | None = None
) -> Coefficients:
    """A solution's coefficients, aligned like its Q.

    Under `pops`, chains may give the part of the reference to different clusters, and probit
    coefficients cannot be converted from one reference to another. Only the draws with one
    reference are pooled: `reference`, or the most common. Under `pops-admixture` only
    differences between clusters change ancestry, so the coefficients of `reference`, or of the
    largest cluster, are subtracted.
    """
    assert problem.design
    k = solution.k
    if k == 1:
        raise SettingError("At K = 1 there is nothing to predict, so there are no coefficients.")
    if reference is not None and reference not in range(1, k + 1):
        raise SettingError(f"--reference must be a cluster from 1 to {k}, not {reference}.")
    beta = solution.draws("beta").transpose("chain", "draw", "coefficient", "cluster").to_numpy()
    used = np.ones(beta.shape[:2], bool)
    if not problem.model.admixed:
        references = solution.draw_order.to_numpy().argmax(-1) + 1
        reference = reference or int(np.bincount(references.ravel()).argmax())
        used = references == reference
        if not used.any():
            raise SettingError(
                f"None of these chains has cluster {reference} as its reference. Choose from "
                f"{some(np.unique(references), 20)}, or run again with --pin."
            )
    reference = reference or int(solution.q.to_numpy().sum(0).argmax()) + 1
    pooled = problem.design.to_user_scale(beta[used].astype(float), axis=1)
    coords = {"coefficient": problem.design.user_names, "cluster": np.arange(1, k + 1)}
    draws = xr.DataArray(pooled, coords, ("draw", "coefficient", "cluster"), name="beta")
    draws = (draws - draws.sel(cluster=reference, drop=True)).drop_sel(cluster=reference)
    chains = int(used.any(1).sum())
    return Coefficients(draws, reference, chains, len(used))
