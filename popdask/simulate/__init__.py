"""Simulated data sets with known ancestry, and scores of how well it was recovered."""

from os import PathLike
from typing import Any

from popdask.data.files import check_new
from popdask.errors import SettingError, suggest
from popdask.settings.simulation import DESIGNS
from popdask.simulate.covariates import cline, islands, languages, latitude
from popdask.simulate.linkage import linked
from popdask.simulate.locations import (
    five_populations,
    four_locations,
    many_locations,
    populations,
    two_populations,
)
from popdask.simulate.scores import misclassification, similarity
from popdask.simulate.simulation import Simulation

__all__ = [
    "Simulation",
    "by_name",
    "cline",
    "five_populations",
    "four_locations",
    "islands",
    "languages",
    "latitude",
    "linked",
    "many_locations",
    "misclassification",
    "populations",
    "similarity",
    "two_populations",
]


def by_name(
    design: str,
    output: str | PathLike[str] | None = None,
    *,
    overwrite: bool = False,
    **options: Any,
) -> Simulation:
    """Simulate the design of that name, such as `five-populations`, and write it to `output`."""
    name = design.lower().replace("_", "-")
    if name not in DESIGNS:
        raise SettingError(f"There is no design called {design}. {suggest(name, DESIGNS)}")
    for path in [] if output is None else Simulation.paths(output):
        check_new(path, overwrite)
    simulation = globals()[name.replace("-", "_")](**options)
    if output is not None:
        simulation.write(output, overwrite)
    return simulation
