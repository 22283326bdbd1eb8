"""The command that reruns an analysis inside its clusters."""

from pathlib import Path
from typing import Annotated, Any

import typer

import popdask
from popdask.settings.run import RunSettings
from popdask.settings.subclustering import INHERITED, SubclusterOptions
from popdask_cli.options import with_options
from popdask_cli.results import Overwrite, StorePath
from popdask_cli.running import cluster_options

commands = typer.Typer()


@commands.command()
@cluster_options
@with_options(RunSettings, only=INHERITED)
@with_options(SubclusterOptions)
def subcluster(
    store: StorePath,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to write into.")
    ],
    overwrite: Overwrite = False,
    **options: Any,
) -> None:
    """Run the analysis again inside each cluster, and list the verdicts.

    The models, priors and chains are those of the first run, whatever defaults are shown here.
    """
    found = popdask.subcluster(store, output, overwrite=overwrite, **options)
    if found is not None:
        print(f"\n{found}\n\nOpen the index in a browser: {found.index}")
