"""The commands that start, continue and follow a run."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from popdask.api import running as api
from popdask.models.table import MODELS
from popdask.settings.cluster import EXTENDABLE, ClusterOptions, OutputOptions
from popdask.settings.compat import ProjectOptions
from popdask.settings.reading import ReadOptions
from popdask.settings.run import RunSettings
from popdask_cli import checking, results
from popdask_cli.options import with_options

commands = typer.Typer()

Data = Annotated[
    Path | None,
    typer.Argument(help="The genotype file; or --mainparams names it.", show_default=False),
]
Store = Annotated[Path, typer.Argument(help="The store of a run.", show_default=False)]
Config = Annotated[
    Path | None, typer.Option(metavar="RUN.toml", help="Options in a file. Flags override it.")
]

run_options = with_options(OutputOptions, RunSettings, ClusterOptions, ReadOptions, ProjectOptions)
# A model that is added brings its own settings.
_ADDED = {*EXTENDABLE, *(name for model in MODELS.values() for name in model.settings)}
_ADDED -= {"crossval", "evidence", "use_pop_info", "migration_prior", "generations_back"}
cluster_options = with_options(ClusterOptions)
report_options = with_options(OutputOptions, only=("report", "overwrite"))


@commands.command()
@run_options
def run(data: Data = None, config: Config = None, **options: Any) -> None:
    """Fit models to genotypes, into a new store."""
    _conclude(api.run, data, config=config, on_read=checking.show_short, **options)


@commands.command()
@run_options
def crossval(data: Data = None, config: Config = None, **options: Any) -> None:
    """Run, and also score each model and K on held-out loci."""
    _conclude(api.crossval, data, config=config, on_read=checking.show_short, **options)


@commands.command()
@run_options
def evidence(data: Data = None, config: Config = None, **options: Any) -> None:
    """Run, and also estimate the evidence for each model and K."""
    _conclude(api.evidence, data, config=config, on_read=checking.show_short, **options)


@commands.command()
def status(
    store: Store, as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False
) -> None:
    """Show how far a run has come, while it goes on or afterwards."""
    found = api.status(store)
    print(json.dumps(found.as_dict(), indent=2) if as_json else found)


@commands.command()
@report_options
@cluster_options
def resume(store: Store, **options: Any) -> None:
    """Finish an interrupted run, and repair a damaged store."""
    _conclude(api.resume, store, **options)


@commands.command()
@report_options
@cluster_options
@with_options(RunSettings, only=_ADDED)
def extend(
    store: Store,
    unconverged: Annotated[
        bool,
        typer.Option(
            "--unconverged",
            help="Lengthen only the chains that have not converged: to twice, or to --sweeps.",
        ),
    ] = False,
    cancel: Annotated[
        bool,
        typer.Option("--cancel", help="Give up an unfinished extension, and keep what was before."),
    ] = False,
    crossval: Annotated[bool, typer.Option("--crossval", help="Add cross-validation.")] = False,
    evidence: Annotated[bool, typer.Option("--evidence", help="Add the evidence.")] = False,
    **options: Any,
) -> None:
    """Add values of K, models, replicates or sweeps to a store.

    -k, --model and --covariates add to it. --replicates, --sweeps and --ladders are new totals.
    """
    added = {"crossval": crossval or None, "evidence": evidence or None}
    _conclude(api.extend, store, unconverged=unconverged, cancel=cancel, **added, **options)


@commands.command()
@with_options(ClusterOptions, only=("workers",))
def demo(
    folder: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="DIR", help="A new folder. Default: popdask-demo."),
    ] = None,
    **options: Any,
) -> None:
    """Simulate a data set with weak structure, analyse it and write the report."""
    from popdask.api.demo import demo

    opened = _conclude(demo, folder, **options)
    print(f"\nOpen the report in a browser: {opened.store.path.with_name('report.html')}")


def _conclude(verb: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    """Call a verb that runs chains, and show its verdict."""
    opened = verb(*arguments, **options)
    if opened is not None:
        print()
        results.show_verdict(opened)
    return opened
