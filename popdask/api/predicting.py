"""Membership predicted at new places, or under changed covariates."""

import re
from collections.abc import Mapping
from contextlib import suppress
from os import PathLike
from typing import Any, TypeAlias, Unpack

import numpy as np
import pandas as pd

from popdask.data import samples
from popdask.data.files import check_new, write_csv
from popdask.data.samples.design import Design, Factor
from popdask.data.samples.rasters import Grid, is_raster, named_layers
from popdask.data.samples.tables import read_table, tidy
from popdask.errors import InputError, PopdaskError, SettingError, some
from popdask.models.problem import Problem
from popdask.output.look import looking
from popdask.output.selection import chosen_covariate_fit
from popdask.output.verdict.chains import unfinished
from popdask.reducers.analysis import NO_SITE, Analysis
from popdask.reducers.prediction import geography
from popdask.reducers.prediction import membership as prediction
from popdask.reducers.solution import Solution
from popdask.settings.fields import sort_options
from popdask.settings.keywords import SelectionKeywords
from popdask.settings.results import PlotOptions, Selection
from popdask.store.reading import Store

Places: TypeAlias = str | PathLike[str] | pd.DataFrame | Mapping[str, Any] | list[str]
_OURS = re.compile(r"cluster_\d+|extrapolated|change")


def predict(
    store: str | PathLike[str],
    at: Places | None = None,
    output: str | PathLike[str] | None = None,
    *,
    present: Places | None = None,
    map: str | PathLike[str] | None = None,
    overwrite: bool = False,
    **options: Unpack[SelectionKeywords],
) -> pd.DataFrame:
    """Membership from covariates alone, averaged over the posterior of a pops model.

    Parameters
    ----------
    store
        A store with a `pops` or `pops-admixture` model.
    at
        The model's covariates. A table is a file, a DataFrame, or columns by name. A grid is a
        GeoTIFF, or one for each covariate by name. By default, the individuals that were fitted.
    output
        A CSV file to write the result to or, for a grid, a GeoTIFF.
    present
        Today's covariates at the same places, if `at` is a forecast.
    map
        A .pdf, .svg or .png file to draw the prediction in, with the present and the change.
    **options
        `model`, `k`, `mode` and `best` choose the solution; by default the major mode of the best
        model with covariates, at its supported K. `group` names columns of `at` to average by.

    Returns
    -------
    pandas.DataFrame
        The columns of `at`, then `cluster_1`, ..., and `extrapolated`, which names the covariates
        that lie outside the sampled range. With `present`, `change` is the share of membership
        that moves. ``attrs["notes"]`` says which solution was used.

    Examples
    --------
    >>> popdask.predict("voles.zarr", {"latitude": [51.0, 52.5]})  # doctest: +SKIP
    >>> popdask.predict("voles.zarr", {"temp": "2080.tif"}, "voles_2080.tif")  # doctest: +SKIP
    """
    (given,) = sort_options(options, Selection)
    which = Selection(**given)
    for path in filter(None, (output, map)):
        check_new(path, overwrite)
    if (present is not None or map) and (at is None or which.group):
        raise SettingError("--present and --map need --at, and cannot go with --group.")
    if is_raster(output) and (which.group or not named_layers(at)):
        raise SettingError("A GeoTIFF is written only for rasters, without --group. Name a CSV.")
    analysis = Analysis(Store(store))
    fit = chosen_covariate_fit(analysis, which)
    solution, problem = fit.select(which.mode, which.best), analysis.store.problems[fit.model]
    grid, source = _cells(at, problem)
    table = prediction_table(analysis, fit.model, solution, source, which.group)
    notes = [
        f"Predicted by {fit.model} at K = {fit.k}, {solution.name} ({solution.size} of {fit.size} "
        "chains).",
        *table.attrs["notes"],
        *(finding.text for finding in unfinished(analysis)),
    ]
    panels = {"Prediction": table}
    if present is not None:
        today = prediction_table(analysis, fit.model, solution, _cells(present, problem)[1], ())
        table["change"] = _change(today, table)
        panels = {"Present": today, "Future": table}
    if map:
        with looking(analysis):
            _draw(problem, panels, map, overwrite)
    if output and grid and is_raster(output):
        bands = table[[column for column in table if _OURS.fullmatch(column)]]
        grid.write(bands.assign(extrapolated=bands["extrapolated"] != ""), output, overwrite)
    elif output:
        write_csv(table.round({c: 6 for c in table if _OURS.fullmatch(c)}), output, overwrite)
    table.attrs["notes"] = notes
    return table


def prediction_table(
    analysis: Analysis, model: str, solution: Solution, at: Places | None, group: tuple[str, ...]
) -> pd.DataFrame:
    """The rows of `at` with their predictions, or the means of these by the `group` columns."""
    problem, design = prediction.covariate_problem(analysis, model)
    table = problem.genotypes.samples.rename_axis("id") if at is None else _read(at, design)
    try:
        shares = prediction.predict(problem, solution, table)
        outside, notes = prediction.extrapolated(problem, table), []
    except (InputError, SettingError) as error:
        raise _about(at, str(error).replace(", or leave them out with --drop", "")) from None
    clusters = [f"cluster_{number}" for number in range(1, solution.k + 1)]
    result = pd.DataFrame(shares, table.index, clusters)
    used = {samples.find_column(table, column) for column in design.columns}
    if at is not None and (idle := [c for c in table if c not in used and not _OURS.fullmatch(c)]):
        notes.append(f"{model} does not use {some(idle, 10)}; its formula is {design.formula}.")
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


def _cells(at: Places | None, problem: Problem) -> tuple[Grid | None, Places | None]:
    """If `at` names rasters, their grid and its cells as a table with the samples' coordinates."""
    if not (layers := named_layers(at)):
        if isinstance(at, list) and len(at) != 1:
            raise SettingError("Give one table, or a GeoTIFF for each covariate.")
        return None, at[0] if isinstance(at, list) else at
    assert problem.design
    places = None
    with suppress(SettingError):
        places = geography.Places.find(problem.genotypes.samples, problem)
    columns = places.columns if places else []
    grid = Grid.read(layers, [name for name in problem.design.columns if name not in columns])
    table = grid.table
    if places:
        table[columns] = centres = grid.centres(places.geographic)
        apart = (centres.min(0) > places.table.max()) | (centres.max(0) < places.table.min())
        if not places.geographic and apart.any():
            raise SettingError(
                f"The raster does not overlap the samples. Put it in the projection of their "
                f"{' and '.join(columns)}."
            )
    for term in problem.design.terms:
        if isinstance(term, Factor) and pd.api.types.is_float_dtype(table.get(term.column)):
            table[term.column] = table[term.column].map("{:.10g}".format)
    return grid, table


def _located(table: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    """With the samples' coordinate columns, as numbers."""
    found = samples.coordinate_columns(table)
    own = columns if found is None or all(samples.has_column(table, c) for c in columns) else found
    return table.assign(
        **{name: samples.numbers(table, str(c)) for name, c in zip(columns, own, strict=False)}
    )


def _change(today: pd.DataFrame, future: pd.DataFrame) -> np.ndarray:
    """The share of membership that moves. Rows are matched by place, or else by their order."""
    before, after = (table.filter(regex=r"^cluster_\d+$") for table in (today, future))
    if samples.coordinate_columns(today) and samples.coordinate_columns(future):
        then, now = (
            pd.MultiIndex.from_frame(_located(table, ["x", "y"])[["x", "y"]].round(6))
            for table in (today, future)
        )
        before = before.set_axis(then).groupby(level=[0, 1]).mean().reindex(now)
    elif not today.index.equals(future.index):
        before = after * np.nan
    if before.isna().all(axis=None):
        raise SettingError("The present and the forecast have no place in common. Use one grid.")
    return np.abs(after.to_numpy() - before.to_numpy()).sum(1) / 2


def _draw(
    problem: Problem, panels: dict[str, pd.DataFrame], path: str | PathLike[str], overwrite: bool
) -> None:
    from popdask.output.figures.geography.forecast import forecast
    from popdask.output.figures.style import save

    places, options = (
        geography.Places.find(problem.genotypes.samples, problem),
        PlotOptions(width=240),
    )
    located = {title: _located(table, places.columns) for title, table in panels.items()}
    save(forecast(places, located, options).figure, path, options.dpi, overwrite)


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
            f"{some(table.columns, 20)}. Name a raster as in --at {lacking[0]}=FILE.tif, or choose "
            "another --model.",
        )
    if table.columns.has_duplicates:
        raise _about(at, "two columns have one name. Rename one.")
    if not len(table):
        raise _about(at, "there are no rows to predict for.")
    return table


def _about(at: Places | None, message: str) -> PopdaskError:
    return InputError.at(at if isinstance(at, str | PathLike) else "The table", None, message)
