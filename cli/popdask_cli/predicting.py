"""The `predict` command."""

from pathlib import Path
from typing import Annotated, Any

import typer

import popdask
from popdask.settings.results import Selection
from popdask_cli.options import with_options
from popdask_cli.results import Overwrite, StorePath

commands = typer.Typer()


@commands.command()
@with_options(Selection, only=("model", "k", "mode", "best"))
def predict(
    store: StorePath,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The CSV file, or the GeoTIFF, to write.")
    ],
    at: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FILE",
            help="A table of covariates; or a GeoTIFF for each, as in --at temp=2080.tif. "
            "Default: the individuals of the run.",
        ),
    ] = None,
    present: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE", help="Today's covariates, in the same form as --at."),
    ] = None,
    picture: Annotated[
        Path | None,
        typer.Option("--map", help="A .pdf, .svg or .png map of the present, future and change."),
    ] = None,
    group: Annotated[
        str | None,
        typer.Option(metavar="COLUMN[,COLUMN]", help="Average the rows by these columns."),
    ] = None,
    overwrite: Overwrite = False,
    **options: Any,
) -> None:
    """Predict membership from covariates alone, at new places or under changed conditions."""
    options |= {"present": present or None, "map": picture, "group": group}
    table = popdask.predict(store, at or None, output, overwrite=overwrite, **options)
    print(*table.attrs["notes"], *(f"Wrote {path}" for path in (output, picture) if path), sep="\n")
