"""Problems as JSON. A store keeps them resolved, so that no later rule can change its models."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np

from popdask.data.genotypes import Genotypes
from popdask.data.samples.design import Design
from popdask.models.origins import Origins, find_origins
from popdask.models.problem import Problem, build_problems
from popdask.models.table import MODELS
from popdask.settings.run import RunSettings

_ARRAYS = {"rows": int, "locations": int, "pinned": bool}
_ORIGINS = {"population": int, "trusted": bool, "informs": bool}


def to_record(problem: Problem) -> dict[str, Any]:
    plain = {name: getattr(problem, name) for name in ("variant", "location_names", *_ARRAYS)}
    design = problem.design and asdict(problem.design)
    return plain | {"model": problem.model.name, "design": design} | asdict(problem.origins)


def from_record(
    name: str, record: dict[str, Any], genotypes: Genotypes, settings: RunSettings
) -> Problem:
    arrays: dict[str, Any] = {
        n: np.array(record[n], kind) for n, kind in (_ARRAYS | _ORIGINS).items() if record[n]
    }
    if "rows" in arrays:
        genotypes = genotypes.take_individuals(arrays["rows"])
    # Kernels index with these, and check no bounds.
    locations = arrays.get("locations", np.empty(0, int))
    if {len(values) for values in arrays.values()} != {genotypes.num_individuals} or (
        np.any((locations < 0) | (locations >= len(record["location_names"])))
        or any(cluster < -1 for clusters in record["clusters"].values() for cluster in clusters)
    ):
        raise ValueError(name)
    clusters = {int(k): found for k, found in record["clusters"].items()}
    given = {name: arrays.pop(name) for name in _ORIGINS}
    return Problem(
        name=name,
        model=MODELS[record["model"]],
        genotypes=genotypes,
        settings=settings,
        origins=Origins(**given, names=tuple(record["names"]), clusters=clusters),
        location_names=tuple(record["location_names"]),
        design=record["design"] and Design.from_dict(record["design"]),
        variant=record["variant"],
        **arrays,
    )


def of_format_1(genotypes: Genotypes, settings: RunSettings) -> dict[str, Problem]:
    """Format 1 kept only the settings, and gave every K the known origins of the largest."""
    origins = find_origins(genotypes.samples, settings).at(settings.k[-1:])
    clusters = dict.fromkeys(settings.k, origins.clusters[settings.k[-1]])
    return build_problems(genotypes, settings, replace(origins, clusters=clusters))
