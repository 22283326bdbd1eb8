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
    output: Annotated[Path, typer.Option("--output", "-o", help="The CSV file to write.")],
    at: Annotated[
        Path | None,
        typer.Option(
            metavar="TABLE", help="A table of covariates. Default: the individuals of the run."
        ),
    ] = None,
    group: Annotated[
        str | None,
        typer.Option(metavar="COLUMN[,COLUMN]", help="Average the rows by these columns."),
    ] = None,
    overwrite: Overwrite = False,
    **options: Any,
) -> None:
    """Predict membership from covariates alone, at new places or under changed conditions."""
    table = popdask.predict(store, at, output, overwrite=overwrite, group=group, **options)
    print(*table.attrs["notes"], f"Wrote {output}", sep="\n")
