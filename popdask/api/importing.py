"""Results of STRUCTURE and its kin, made into a store."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Unpack

import numpy as np
import pandas as pd

from popdask.api.results import Results
from popdask.compat import importing
from popdask.compat.finding import find_files, find_runs
from popdask.compat.logs import logged_scores
from popdask.data.genotypes import Genotypes
from popdask.data.samples.joining import join_all
from popdask.errors import SettingError, some
from popdask.settings.compat import TABLE_OPTIONS, ImportOptions
from popdask.settings.fields import flag, sort_options
from popdask.settings.keywords import ImportKeywords
from popdask.settings.reading import ReadOptions
from popdask.store.writing import fresh_path, require_free, write_finished

Source = str | PathLike[str]


def import_results(
    source: Source | Iterable[Source],
    output: Source | None = None,
    *,
    quiet: bool = False,
    **options: Unpack[ImportKeywords],
) -> Results:
    """Make a store of old results, to align, plot and report them like a run's.

    Parameters
    ----------
    source
        Folders, which are searched to any depth, or files: STRUCTURE's `_f` files, files of Q
        that end in `_q`, `.Q`, `.meanQ` or `.qopt`, CLUMPP's output, or Q as CSV. All must come
        from one data set. Runs whose settings differ become different models. Scores are taken
        from the logs of ADMIXTURE, NGSadmix and fastStructure.
    output
        The store to create. By default, a fresh name in the current folder.
    quiet
        Print nothing.
    **options
        `samples`, `id_column`, `join_by_order` and `encoding`, as for `popdask.read`;
        `different_loci`; `overwrite`.

    Examples
    --------
    >>> popdask.import_results("Results", "cats.zarr").report("cats.html")  # doctest: +SKIP
    """
    own, reading = sort_options(options, ImportOptions, ReadOptions)
    if foreign := [flag(name) for name in reading if name not in TABLE_OPTIONS]:
        raise SettingError(f"An import reads no genotypes, so it takes no {some(foreign)}.")
    chosen = ImportOptions(**own)
    table = ReadOptions(**reading)
    given = [source] if isinstance(source, str | PathLike) else source
    sources = [Path(one).expanduser() for one in given]
    path = Path(output).expanduser().absolute() if output else fresh_path("imported", ".zarr")
    require_free(path, overwrite=chosen.overwrite)

    files = find_files(sources)
    runs, repeats = importing.without_repeats(find_runs(sources, files, table.encoding))
    scores = {} if chosen.different_loci else logged_scores(runs, files)
    importing.require_one_data_set(runs, chosen.different_loci)
    samples, has_ids = importing.individuals(runs)
    notes = []
    if table.samples:
        joined = join_all(_without_loci(samples, has_ids), options["samples"], table)
        samples, notes = joined.samples, joined.source["notes"] + joined.source["warnings"]
    if repeats:
        notes.append(f"Left out, as each repeats another run with the same seed: {some(repeats)}.")
    groups = {}
    for model, members in importing.sort_into_models(runs).items():
        ks = sorted({run.k for run in members})
        for k in ks:
            replicates = [run for run in members if run.k == k]
            groups[model, k] = importing.group_of(
                replicates, samples.index, not chosen.different_loci
            )
            for name, by_run in scores.items():
                if values := [value for run in replicates for value in by_run.get(run, ())]:
                    groups[model, k].attrs[name] = values
        notes.append(f"{model}: K = {some(ks, 30)}, from {len(members):,} of the files")
        if lacking := [run.path for run in members if run.parameters and not run.likelihood]:
            notes.append(f"These give no likelihood, so their K has none: {some(lacking)}.")
    imported = {"imported_files": len(runs), "repeats_left_out": len(repeats)}
    write_finished(path, samples, groups, {"input": imported}, overwrite=chosen.overwrite)
    if not quiet:
        print(f"{len(samples):,} individuals", *notes, f"Wrote {path}", sep="\n")
    return Results(path)


def _without_loci(samples: pd.DataFrame, has_ids: bool) -> Genotypes:
    """Tables are joined to genotypes, and old results hold none."""
    return Genotypes(
        calls=np.empty((len(samples), 0, 1), np.int8),
        allele_offsets=np.zeros(1, int),
        allele_names=np.empty(0, str),
        locus_names=np.empty(0, str),
        samples=samples,
        source={"has_ids": has_ids},
    )
