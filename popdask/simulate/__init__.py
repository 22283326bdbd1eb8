"""Simulated data sets with known ancestry, and scores of how well it was recovered."""

from typing import Any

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


def by_name(design: str, **options: Any) -> Simulation:
    """Simulate the design of that name, such as `five-populations`."""
    name = design.lower().replace("_", "-")
    if name not in DESIGNS:
        raise SettingError(f"There is no design called {design}. {suggest(name, DESIGNS)}")
    return globals()[name.replace("-", "_")](**options)
