"""The `popdask` command: gathers the verbs, and shows expected errors without a traceback."""

import gc
import io
import os
import signal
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
    _stop_on_signals()
    _write_any_letter()
    try:
        app(prog_name="popdask")
    except PopdaskError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        sys.exit(
            f"Error: {place}{error.strerror or error}. Check the path, its permissions, and that "
            "the disk has room."
        )
    finally:
        gc.freeze()


def _write_any_letter() -> None:
    """Windows gives redirected output a code page that lacks most letters."""
    encoding = None if "PYTHONIOENCODING" in os.environ else "utf-8"
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            chosen = None if stream.isatty() else encoding
            stream.reconfigure(encoding=chosen, errors="backslashreplace")


def _stop_on_signals() -> None:
    for name in ("SIGTERM", "SIGHUP"):
        # Under nohup the hang-up is ignored, and must stay so.
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:
            signal.signal(getattr(signal, name), _interrupt)


def _interrupt(number: int, frame: object) -> None:
    """Stop as on Ctrl-C. A repeat must not cut short the cancelling of jobs."""
    signal.signal(number, lambda *_: None)
    raise KeyboardInterrupt
