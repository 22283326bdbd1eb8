"""Membership predicted from covariates alone, and how well it matches the estimated one."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import ndtri, softmax

from popdask.data.samples.design import Design, Polynomial
from popdask.errors import SettingError, some
from popdask.models.problem import LARGEST_LOG_ALPHA, Problem
from popdask.reducers.analysis import Analysis, remembered
from popdask.reducers.prediction.probit import class_probabilities
from popdask.reducers.solution import Solution

DRAWS = 1000
"""A prediction is averaged over at most this many draws, evenly spread over the chains."""
CORRELATION_LEVEL = 0.95
_ROWS, _GRID_DRAWS = 20_000, 100
"""A longer table is taken in parts, and with fewer draws."""
_BLOCK = 2**19


class Correlation(NamedTuple):
    """Pearson's correlation, and the ends of Fisher's 95% interval. NaN where undefined."""

    correlation: float
    low: float
    high: float


def covariate_models(analysis: Analysis) -> list[str]:
    """The models with covariates, without their balanced variants."""
    problems = analysis.store.problems
    return [m for m in analysis.originals if m in problems and problems[m].design]


def covariate_problem(analysis: Analysis, model: str) -> tuple[Problem, Design]:
    """A model's problem and design; a `SettingError` if it has no covariates."""
    problem = analysis.store.problems.get(model)
    if problem is None or problem.design is None:
        others = covariate_models(analysis)
        remedy = f"Choose from: {some(others, 20)}." if others else "Run with --covariates."
        raise SettingError(f"{model} has no covariates. {remedy}")
    return problem, problem.design


def predict(
    problem: Problem, solution: Solution, table: pd.DataFrame, draws: int = DRAWS
) -> np.ndarray:
    """(row, cluster): the posterior mean of what `table`'s covariates predict, aligned like Q.

    Each draw is turned into probabilities in its stored order, and only then permuted: the probit
    treats its last cluster differently, so its coefficients cannot be permuted.
    """
    assert problem.design
    if len(table) > _ROWS:
        parts = (table[first : first + _ROWS] for first in range(0, len(table), _ROWS))
        return np.vstack([predict(problem, solution, part, _GRID_DRAWS) for part in parts])
    rows, inverse = np.unique(problem.design.matrix(table), axis=0, return_inverse=True)
    if solution.k == 1:
        return np.ones((len(table), 1))
    beta = solution.group["beta"].transpose("chain", "draw", "coefficient", "cluster").to_numpy()
    order = solution.draw_order.to_numpy().reshape(-1, solution.k)
    used = np.linspace(0, len(order) - 1, min(draws, len(order))).round().astype(int)
    beta, order = beta.reshape(-1, *beta.shape[2:])[used].astype(float), order[used]
    found = np.empty((len(rows), solution.k))
    size = max(1, _BLOCK // order.size)
    for first in range(0, len(rows), size):
        means = rows[first : first + size] @ beta
        if problem.model.admixed:
            shares = softmax(np.minimum(means, LARGEST_LOG_ALPHA), axis=-1)
        else:
            shares = class_probabilities(means[..., :-1])
        found[first : first + size] = np.take_along_axis(shares, order[:, None], -1).mean(0)
    return found[inverse.ravel()]


@remembered
def predicted_q(analysis: Analysis, model: str, solution: Solution) -> xr.DataArray:
    """(sample, cluster): the prediction for the individuals that the model was fitted to."""
    problem, _ = covariate_problem(analysis, model)
    return solution.q.copy(data=predict(problem, solution, problem.genotypes.samples))


def correlate(estimated: np.ndarray, predicted: np.ndarray) -> Correlation:
    """The correlation over all entries of two (sample, cluster) matrices.

    A row's entries add up to 1, so Fisher's interval counts K - 1 of them and not K. At K = 2 the
    second column would otherwise narrow it while repeating the first.
    """
    free = estimated.shape[0] * (estimated.shape[1] - 1)
    if free <= 3 or min(np.ptp(estimated), np.ptp(predicted)) < 1e-9:
        return Correlation(np.nan, np.nan, np.nan)
    r = float(np.corrcoef(estimated.ravel(), predicted.ravel())[0, 1])
    centre = np.arctanh(np.clip(r, -1 + 1e-15, 1 - 1e-15))
    margin = ndtri((1 + CORRELATION_LEVEL) / 2) / np.sqrt(free - 3)
    return Correlation(r, float(np.tanh(centre - margin)), float(np.tanh(centre + margin)))


def correlation(analysis: Analysis, model: str, solution: Solution) -> Correlation:
    return correlate(solution.q.to_numpy(), predicted_q(analysis, model, solution).to_numpy())


def correlation_table(
    analysis: Analysis, keys: list[tuple[str, int]], mode: int | None, best: int | None
) -> pd.DataFrame:
    """For each (model, K): its formula, the chains averaged and the correlation."""
    rows = []
    for model, k in keys:
        solution = analysis.fit(model, k).select(mode, best)
        formula = covariate_problem(analysis, model)[1].formula
        rows.append((model, k, formula, solution.size, *correlation(analysis, model, solution)))
    columns = ["model", "k", "covariates", "chains", *Correlation._fields]
    return pd.DataFrame(rows, columns=columns).set_index(["model", "k"])


def extrapolated(problem: Problem, table: pd.DataFrame) -> list[str]:
    """For each row, the columns whose numbers lie outside the range that was sampled."""
    assert problem.design
    terms = (term for term in problem.design.terms if isinstance(term, Polynomial))
    outside = {}
    for axis in (axis for term in terms for axis in term.axes):
        seen, asked = axis.standardised(problem.genotypes.samples), axis.standardised(table)
        outside[axis.column] = (asked < seen.min() - 1e-9) | (asked > seen.max() + 1e-9)
    if smooth := problem.design.smooth:
        outside |= dict.fromkeys(smooth.columns, smooth.far(table))
    names = np.full(len(table), "", object)
    for column, flags in outside.items():
        names[flags] += f", {column}"
    return [name[2:] for name in names]
