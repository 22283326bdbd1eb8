"""The `popdask` command: gathers the verbs, and shows expected errors without a traceback."""

import gc
import os
import sys
from typing import Annotated

import typer

import popdask
from popdask.errors import PopdaskError
from popdask_cli import (
    checking,
    importing,
    ordination,
    predicting,
    results,
    running,
    simulating,
    subclustering,
)

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for module in (
    checking,
    running,
    subclustering,
    results,
    predicting,
    importing,
    simulating,
    ordination,
):
    app.add_typer(module.commands)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"popdask {popdask.__version__}")
        raise typer.Exit


@app.callback()
def _popdask(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Population structure from genotypes: STRUCTURE's models, LOCPRIOR and POPS."""


def main() -> None:
    # Libraries make many objects that last. Searching them for garbage, while they load and
    # again on exit, only slows a short command.
    gc.set_threshold(100_000)
    # Idle BLAS threads would otherwise spin on the workers' cores.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "12")
    try:
        app(prog_name="popdask")
    except PopdaskError as error:
        sys.exit(f"Error: {error}")
    finally:
        gc.freeze()
