"""`popdask pca`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import popdask
from popdask.settings.ordination import PcaOptions
from popdask.settings.reading import ReadOptions
from popdask_cli.options import Overwrite, with_options

commands = typer.Typer()


@commands.command()
@with_options(PcaOptions, ReadOptions)
def pca(
    data: Annotated[Path, typer.Argument(help="The genotype file.")],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A CSV file for each individual's cluster and scores."),
    ] = None,
    figure: Annotated[
        Path | None, typer.Option(help="A PNG, PDF or SVG file for the first two components.")
    ] = None,
    location: Annotated[
        str | None, typer.Option(help="The column of sites.", metavar="COLUMN")
    ] = None,
    overwrite: Overwrite = False,
    **options: Any,
) -> None:
    """Principal components, how many clusters they suggest, and k-means clusters."""
    from popdask.output.verdict.model_fit import describe_pca

    result = popdask.pca(
        data, output, figure=figure, location=location, overwrite=overwrite, **options
    )
    print(f"{'':6}{'eigenvalue':>12}{'variance':>10}{'Tracy-Widom':>13}{'p':>10}")
    for name, value, share, statistic, p_value in result.components.itertuples():
        line = f"{name:6}{value:12.3f}{share:10.1%}{statistic:13.2f}{p_value:10.2g}"
        print(line.replace("nan", "  -"))
    print("", *describe_pca(result), sep="\n")
    if result.k > 1:
        sizes = result.clusters.value_counts().sort_index()
        print(f"k-means at K = {result.k} gives clusters of {', '.join(map(str, sizes))}.")
    for path in filter(None, (output, figure)):
        print(f"Wrote {path}")
