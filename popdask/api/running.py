"""Starting a run, continuing it and following it.

Libraries are imported late, so that the workers' process can start first and load its own
beside them.
"""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, ParamSpec, TypeAlias, TypeVar, Unpack

from popdask.cluster.interrupts import insistent_interrupts
from popdask.cluster.local import WorkerLauncher
from popdask.errors import SettingError, say
from popdask.settings.cluster import PLACES, ClusterOptions, OutputOptions
from popdask.settings.compat import ProjectOptions
from popdask.settings.fields import read_toml, sort_options
from popdask.settings.keywords import ExtendKeywords, ResumeKeywords, RunKeywords
from popdask.settings.reading import ReadOptions
from popdask.settings.run import RunSettings

if TYPE_CHECKING:
    from distributed import Client

    from popdask.api.results import Results
    from popdask.api.run_steps import RunSteps
    from popdask.data.genotypes import Genotypes
    from popdask.store.status import Status

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")
StorePath: TypeAlias = str | PathLike[str]
MaybeNone: TypeAlias = Any
"""Marks a result that is None only when asked to be, and need not be checked otherwise."""


def run(
    data: Any = None,
    output: StorePath | None = None,
    *,
    client: "Client | None" = None,
    config: StorePath | None = None,
    quiet: bool = False,
    on_read: "Callable[[Genotypes], None] | None" = None,
    **options: Unpack[RunKeywords],
) -> "Results | MaybeNone":
    """Fit models to genotypes, into a new store.

    Given the same data and settings as an unfinished store at `output`, it resumes that store.

    Parameters
    ----------
    data
        A genotype file, an array, an xarray Dataset, or what `popdask.read` returned. With
        `mainparams`, the default is its INFILE.
    output
        The store to create. By default, a fresh name in the current folder.
    client
        A Dask client whose workers can write `output`. By default a local cluster is started.
    config
        A TOML file of options. Keywords override it.
    quiet
        Print nothing.
    on_read
        Called with the genotypes before the run starts, in place of printing what was read.
    **options
        Any option of ``popdask run``, with ``_`` for ``-``. None is required: without `k`
        the run searches for K, and without `burnin` and `sweeps` it finds its own length.
        `mainparams` is a parameter file of STRUCTURE, which all other options override.

    Returns
    -------
    Results
        The store, opened. None with `dry_run` or `detach`, which leave nothing to show yet.

    Examples
    --------
    >>> results = popdask.run("cats.str", "cats.zarr", k="1-6", seed=1)  # doctest: +SKIP
    """
    from popdask.compat.error_lines import naming_lines
    from popdask.compat.project import Project

    groups = (ReadOptions, RunSettings, ClusterOptions, OutputOptions, ProjectOptions)
    given = sort_options({**options, "output": output}, *groups)
    filed = sort_options(read_toml(Path(config).expanduser()) if config else {}, *groups)
    if client or given[2].keys() & set(PLACES):
        filed[2] = {name: value for name, value in filed[2].items() if name not in PLACES}
    reading, settings, where, files, old = (a | b for a, b in zip(filed, given, strict=True))
    project = Project.read(ProjectOptions(**old), reading | settings) if old else None
    if project:
        data, files["output"] = project.data(data), project.store(files.get("output"))
        reading, settings = project.reading | reading, project.settings | settings
        if not quiet:
            say("".join(f"{note}\n" for note in project.notes))
    if data is None:
        raise SettingError("Give the genotype file, or an old project's --mainparams.")
    with naming_lines(project, data, reading):
        ReadOptions(**reading)
        checked = RunSettings(**settings)
        with _steps(where, files, client, quiet) as steps:
            return steps.start(data, reading, checked, on_read)


def _with(
    setting: str, doc: str, verb: Callable[_Arguments, _Result]
) -> Callable[_Arguments, _Result]:
    def with_setting(*arguments: _Arguments.args, **options: _Arguments.kwargs) -> _Result:
        options[setting] = True
        return verb(*arguments, **options)

    with_setting.__name__, with_setting.__doc__ = setting, doc
    return with_setting


crossval = _with("crossval", "As `run`, and also score each model and K on held-out data.", run)
evidence = _with("evidence", "As `run`, and also estimate log Pr(data | model, K).", run)


def resume(
    store: StorePath,
    *,
    client: "Client | None" = None,
    quiet: bool = False,
    **options: Unpack[ResumeKeywords],
) -> "Results | MaybeNone":
    """Finish a store's run, and compute again whatever is damaged.

    `options` say where to run, and may ask for a `report`. The settings come from the store.
    """
    where, files = sort_options(options, ClusterOptions, OutputOptions)
    with _steps(where, files, client, quiet, store) as steps:
        return steps.resume()


def extend(
    store: StorePath,
    *,
    unconverged: bool = False,
    cancel: bool = False,
    client: "Client | None" = None,
    quiet: bool = False,
    **options: Unpack[ExtendKeywords],
) -> "Results | MaybeNone":
    """Add to a store. The result equals a run that had asked for everything at once.

    Until an extension has finished, the store reads as it did before, and a later call may lower
    the new totals again.

    Parameters
    ----------
    store
        A store that `run` wrote.
    unconverged
        Give more sweeps only to the models and K that have not converged; twice as many, unless
        `sweeps` is given.
    cancel
        Give up an unfinished extension, and put the store back as it was before.
    **options
        `k`, `model` and `covariates` add to what is there. `replicates`, `sweeps` and `ladders`
        are new totals. ``crossval=True`` and ``evidence=True`` add those analyses. The other
        options are those of `resume`.

    Examples
    --------
    >>> popdask.extend("cats.zarr", k="7-8", replicates=32)  # doctest: +SKIP
    """
    changes, where, files = sort_options(options, RunSettings, ClusterOptions, OutputOptions)
    if cancel and (changes or unconverged):
        raise SettingError("--cancel gives up an extension, and adds nothing. Give it alone.")
    if not (changes or unconverged or cancel):
        raise SettingError("Say what to add, such as -k 8, --replicates 32 or --sweeps 100000.")
    with _steps(where, files, client, quiet, store) as steps:
        return steps.cancel() if cancel else steps.extend(changes, unconverged)


def status(store: StorePath) -> "Status":
    """How far a store's run has come, and whether it is still going. Safe during a run."""
    from popdask.store.status import read_status

    return read_status(Path(store).expanduser().absolute())


@contextmanager
def _steps(
    where: Mapping[str, Any],
    files: Mapping[str, Any],
    client: "Client | None",
    quiet: bool,
    store: StorePath | None = None,
) -> Iterator["RunSteps"]:
    cluster, outputs = ClusterOptions(**where), OutputOptions(**files)
    if store is not None:
        if outputs.output:
            raise SettingError("A store is continued in place. To keep it as it is, copy it first.")
        outputs = replace(outputs, output=os.fspath(store))
    if client and cluster.places:
        raise SettingError(f"Give either a client or {cluster.places[0]}.")
    if cluster.detach and not (client or cluster.scheduler):
        raise SettingError("--detach needs --scheduler: a cluster that outlives this command.")
    if cluster.detach and outputs.report:
        raise SettingError("With --detach, write the report afterwards with popdask report.")
    local = not (client or cluster.scheduler or cluster.cluster or cluster.dry_run)
    with insistent_interrupts(), WorkerLauncher() if local else nullcontext() as launcher:
        from popdask.api.run_steps import RunSteps

        yield RunSteps(cluster, outputs, client, launcher, quiet)
