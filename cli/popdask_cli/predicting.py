"""The commands that place new samples: predict and assign."""

from pathlib import Path
from typing import Annotated, Any

import typer

import popdask
from popdask.settings.assignment import AssignOptions
from popdask.settings.reading import ReadOptions
from popdask.settings.results import Selection
from popdask_cli.options import with_options
from popdask_cli.results import Overwrite, StorePath, show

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


@commands.command()
@with_options(AssignOptions, ReadOptions)
def assign(
    data: Annotated[Path, typer.Argument(help="The genotype file.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to write into.")],
    to: Annotated[
        Path | None, typer.Option(metavar="STORE", help="Use the clusters of this finished run.")
    ] = None,
    overwrite: Overwrite = False,
    **options: Any,
) -> None:
    """Say which reference population each unknown came from, or give new samples ancestry."""
    show(popdask.assign(data, output, to=to, overwrite=overwrite, **options).verdict())
    print(f"Wrote the tables and report.html in {output}")
