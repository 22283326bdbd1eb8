"""`popdask check`: what was understood of a file."""

from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    from popdask.data.genotypes import Genotypes

commands = typer.Typer()


def show_short(genotypes: "Genotypes") -> None:
    print(f"{genotypes.num_individuals} individuals, {genotypes.num_loci} loci")
