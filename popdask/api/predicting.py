"""Membership predicted at new places, or under changed covariates."""

import re
from collections.abc import Mapping
from os import PathLike
from typing import Any, TypeAlias, Unpack

import pandas as pd

from popdask.data import samples
from popdask.data.files import check_new, write_csv
from popdask.data.samples.design import Design
from popdask.data.samples.tables import read_table, tidy
from popdask.errors import InputError, PopdaskError, SettingError, some
from popdask.output.selection import chosen_covariate_fit
from popdask.output.verdict.chains import unfinished
from popdask.reducers.analysis import NO_SITE, Analysis
from popdask.reducers.prediction import membership as prediction
from popdask.reducers.solution import Solution
from popdask.settings.fields import sort_options
from popdask.settings.keywords import SelectionKeywords
from popdask.settings.results import Selection
from popdask.store.reading import Store

Places: TypeAlias = str | PathLike[str] | pd.DataFrame | Mapping[str, Any]
_OURS = re.compile(r"cluster_\d+|extrapolated")


def predict(
    store: str | PathLike[str],
    at: Places | None = None,
    output: str | PathLike[str] | None = None,
    *,
    overwrite: bool = False,
    **options: Unpack[SelectionKeywords],
) -> pd.DataFrame:
    """Membership from covariates alone, averaged over the posterior of a pops model.

    Parameters
    ----------
    store
        A store with a `pops` or `pops-admixture` model.
    at
        A table with the model's covariates: a file, a DataFrame, or columns by name. By default,
        the individuals that were fitted.
    output
        A CSV file to write the result to.
    **options
        `model`, `k`, `mode` and `best` choose the solution; by default the major mode of the first
        model with covariates, at its supported K. `group` names columns of `at` to average by.

    Returns
    -------
    pandas.DataFrame
        The columns of `at`, then `cluster_1`, ..., and `extrapolated`, which names the covariates
        that lie outside the sampled range. ``attrs["notes"]`` says which solution was used.

    Examples
    --------
    >>> popdask.predict("voles.zarr", {"latitude": [51.0, 52.5]})  # doctest: +SKIP
    """
    (given,) = sort_options(options, Selection)
    which = Selection(**given)
    if output is not None:
        check_new(output, overwrite)
    analysis = Analysis(Store(store))
    fit = chosen_covariate_fit(analysis, which)
    solution = fit.select(which.mode, which.best)
    table = prediction_table(analysis, fit.model, solution, at, which.group)
    table.attrs["notes"] = [
        f"Predicted by {fit.model} at K = {fit.k}, {solution.name} ({solution.size} of {fit.size} "
        "chains).",
        *table.attrs["notes"],
        *(finding.text for finding in unfinished(analysis)),
    ]
    if output is not None:
        write_csv(table.round({c: 6 for c in table if _OURS.fullmatch(c)}), output, overwrite)
    return table


def prediction_table(
    analysis: Analysis, model: str, solution: Solution, at: Places | None, group: tuple[str, ...]
) -> pd.DataFrame:
    """The rows of `at` with their predictions, or the means of these by the `group` columns."""
    problem, design = prediction.covariate_problem(analysis, model)
    table = problem.genotypes.samples.rename_axis("id") if at is None else _read(at, design)
    try:
        shares = prediction.predict(problem, solution, table)
    except (InputError, SettingError) as error:
        raise _about(at, str(error).replace(", or leave them out with --drop", "")) from None
    clusters = [f"cluster_{number}" for number in range(1, solution.k + 1)]
    result = pd.DataFrame(shares, table.index, clusters)
    outside, notes = prediction.extrapolated(problem, table), []
    if count := sum(map(bool, outside)):
        notes.append(
            f"In {count:,} of {len(table):,} rows a covariate lies outside the sampled range. The "
            "prediction there rests on the form of the model alone."
        )
    if group:
        keys = [table[samples.find_column(table, name)].replace("", NO_SITE) for name in group]
        grouped = result.groupby(keys, sort=False, dropna=False)
        result = pd.concat([grouped.size().rename("rows"), grouped.mean()], axis=1)
    elif at is not None:
        # An earlier prediction that is edited and given back must not keep its old answers.
        kept = table[[column for column in table if not _OURS.fullmatch(column)]]
        result = pd.concat([kept, result.assign(extrapolated=outside)], axis=1)
        if isinstance(at, str | PathLike):
            result = result.reset_index(drop=True)
    result.attrs["notes"] = notes
    return result


def _read(at: Places, design: Design) -> pd.DataFrame:
    if isinstance(at, str | PathLike):
        table = read_table(at)
        if table.shape[1] == 1 and not all(samples.has_column(table, c) for c in design.columns):
            # A lone column is read as a list of IDs with no header.
            table = tidy(table[1:].set_axis([table.iloc[0, 0]], axis=1), None)
    else:
        try:
            table = pd.DataFrame(at).rename(columns=str)
        except ValueError:
            raise _about(at, "give a DataFrame, or a list of one length for each column.") from None
    if lacking := [column for column in design.columns if not samples.has_column(table, column)]:
        raise _about(
            at,
            f"there is no column called {some(lacking)}, which the model needs. The columns are: "
            f"{some(table.columns, 20)}.",
        )
    if table.columns.has_duplicates:
        raise _about(at, "two columns have one name. Rename one.")
    if not len(table):
        raise _about(at, "there are no rows to predict for.")
    return table


def _about(at: Places | None, message: str) -> PopdaskError:
    return InputError.at(at if isinstance(at, str | PathLike) else "The table", None, message)
