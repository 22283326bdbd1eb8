"""Results as files for spreadsheets and for other programs.

A format is a function that yields (path within the folder, contents): a table for a CSV file, text
or bytes. A new one also needs its name in `settings.results.EXPORT_FORMATS`.
"""

import re
from collections.abc import Callable, Iterator

import pandas as pd

from popdask.errors import SettingError
from popdask.output.exports.covariate_tables import DECIMALS, covariate_files, site_files
from popdask.output.exports.workbook import data_tables, workbook
from popdask.output.look import named
from popdask.output.selection import chosen_models
from popdask.reducers import tables
from popdask.reducers.analysis import Analysis
from popdask.reducers.assignment.classes import class_power, class_table, classified
from popdask.reducers.assignment.pedigrees import checked_migrants
from popdask.reducers.choice_of_k import evidence
from popdask.reducers.fit import Fit
from popdask.reducers.frequencies import frequency_table
from popdask.reducers.summary import criteria_table, preference_table, summary_table
from popdask.settings.results import ExportOptions

Files = Iterator[tuple[str, pd.DataFrame | str | bytes]]


def chosen_fits(analysis: Analysis, options: ExportOptions) -> list[Fit]:
    models = chosen_models(analysis, options)
    return [analysis.fit(model, k) for model in models for k in options.k or analysis.ks(model)]


def csv_files(analysis: Analysis, options: ExportOptions) -> Files:
    """`MODEL/kK.csv` is Q by individual; the other tables of that K are in `MODEL/kK/`."""
    for path, table in _tables(analysis, options):
        k = re.search(r"/k(\d+)", path)
        yield path, named(table, int(k[1])) if k else table
    yield from workbook_files(analysis, options)


def workbook_files(analysis: Analysis, options: ExportOptions) -> Files:
    yield "tables.xlsx", workbook(analysis, options)


def _tables(analysis: Analysis, options: ExportOptions) -> Iterator[tuple[str, pd.DataFrame]]:
    for name, table in data_tables(analysis).items():
        yield f"{name.lower().replace('_', '')}.csv", table
    yield "summary.csv", summary_table(analysis)
    yield "preferred_k.csv", preference_table(analysis)
    if len(by_k := evidence.evidence_table(analysis)):
        yield "evidence.csv", by_k
    if len(factors := evidence.bayes_factors(analysis)):
        yield "bayes_factors.csv", factors
    yield "individuals.csv", analysis.store.samples.rename_axis("id")
    for model in chosen_models(analysis, options):
        if not analysis.variant(model):
            yield f"{model}/criteria.csv", criteria_table(analysis, model)
    yield from covariate_files(analysis, chosen_fits(analysis, options), options)
    for fit in chosen_fits(analysis, options):
        stem, solution = f"{fit.model}/k{fit.k}", fit.select(options.mode, options.best)
        yield f"{stem}.csv", tables.q_table(solution.q).round(8)
        yield from site_files(analysis, solution.q, options, f"{stem}/")
        yield f"{stem}/modes.csv", tables.mode_table(fit)
        yield f"{stem}/chains.csv", tables.chain_table(fit)
        for number, mode in enumerate(fit.modes, 1):
            if len(fit.modes) > 1:
                yield f"{stem}/mode_{number}.csv", tables.q_table(mode.q).round(DECIMALS)
        if tables.has_intervals(solution):
            intervals = tables.interval_table(solution, options.interval)
            yield f"{stem}/intervals.csv", intervals.round(DECIMALS)
        if "inbreeding" in fit.group:
            yield f"{stem}/inbreeding.csv", tables.inbreeding_table(solution).round(DECIMALS)
            yield f"{stem}/selfing.csv", tables.inbreeding_by_cluster(solution).round(DECIMALS)
        if analysis.sought_migrants(fit):
            yield (
                f"{stem}/migrants.csv",
                checked_migrants(analysis, fit.model, solution).round(DECIMALS),
            )
        if fit in classified(analysis):
            yield f"{stem}/classes.csv", class_table(solution).round(DECIMALS)
            yield f"{stem}/power.csv", class_power(analysis, fit)
        if problem := analysis.store.problems.get(fit.model):
            frequencies = frequency_table(solution, problem.genotypes)
            yield f"{stem}/allele_frequencies.csv", frequencies.round(DECIMALS)


def q_files(analysis: Analysis, options: ExportOptions) -> Files:
    """For each model, every chain's aligned Q, pong's file map, and lists of IDs and sites."""
    if options.mode or options.best:
        raise SettingError("--to q writes every chain, so it takes neither --mode nor --best.")
    for model in chosen_models(analysis, options):
        # Neither pong nor Clumppling takes K = 1 beside other K.
        ks = options.k or [k for k in analysis.ks(model) if k > 1] or [1]
        entries = []
        for fit in (analysis.fit(model, k) for k in ks):
            for q in (chain for mode in fit.modes for chain in mode.chain_q.astype(float)):
                run = f"k{fit.k}_chain{int(q['chain'])}"
                table = tables.q_table(q / q.sum("cluster"))
                yield (
                    f"{model}/q/{run}.Q",
                    table.to_csv(
                        sep=" ", float_format="%.8f", header=False, index=False, lineterminator="\n"
                    ),
                )
                entries.append((fit.k, int(q["chain"]), f"{run}\t{fit.k}\tq/{run}.Q"))
        yield f"{model}/filemap.txt", _lines(line for *_, line in sorted(entries))
        yield f"{model}/ids.csv", pd.DataFrame(index=table.index)
        if (sites := analysis.labels(options.group[-1] if options.group else None)) is not None:
            # Both programs split a line at white space.
            yield (
                f"{model}/sites.txt",
                _lines(sites[table.index].str.replace(r"\s", "_", regex=True)),
            )


def _lines(lines: Iterator[str] | pd.Series) -> str:
    return "".join(f"{line}\n" for line in lines)


FORMATS: dict[str, Callable[[Analysis, ExportOptions], Files]] = {
    "csv": csv_files,
    "xlsx": workbook_files,
    "q": q_files,
}
