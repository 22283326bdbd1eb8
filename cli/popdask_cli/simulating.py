"""`popdask simulate`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import popdask
from popdask.settings.fields import flag
from popdask.settings.simulation import DESIGNS, SimulationOptions
from popdask_cli.options import Overwrite, with_options

commands = typer.Typer()


@commands.command(epilog="\n\n".join(f"{name}: {about}" for name, about in DESIGNS.items()))
@with_options(SimulationOptions)
def simulate(
    design: Annotated[str, typer.Argument(help="One of the designs listed below.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The STRUCTURE file to write.")],
    overwrite: Overwrite = False,
    **options: Any,
) -> None:
    """Simulate genotypes, with a sample table and the true ancestry beside them."""
    simulation = popdask.simulate.by_name(design, output, overwrite=overwrite, **options)
    settings = dict(simulation.settings)
    words = [settings.pop("design")]
    words += [
        flag(name) if value is True else f"{flag(name)} {value}"
        for name, value in settings.items()
        if value is not False
    ]
    print("Simulated", *words)
    for kind, path in zip(
        ("Genotypes", "Sample table", "True ancestry"), simulation.paths(output), strict=True
    ):
        print(f"{kind}: {path}")
