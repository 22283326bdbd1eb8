"""The command that makes a store of other programs' results."""

from pathlib import Path
from typing import Annotated, Any

import typer

import popdask
from popdask.settings.compat import TABLE_OPTIONS, ImportOptions
from popdask.settings.reading import ReadOptions
from popdask_cli import results
from popdask_cli.options import with_options

commands = typer.Typer()


@commands.command("import")
@with_options(ReadOptions, only=TABLE_OPTIONS)
@with_options(ImportOptions)
def import_results(
    sources: Annotated[
        list[Path],
        typer.Argument(metavar="DIR...", help="Folders or files of _f, Q or CLUMPP results."),
    ],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="OUT.zarr", help="Default: imported.zarr."),
    ] = None,
    **options: Any,
) -> None:
    """Make a store of STRUCTURE's old results, to align, plot and report them."""
    opened = popdask.import_results(sources, output, **options)
    print()
    results.show_verdict(opened)
