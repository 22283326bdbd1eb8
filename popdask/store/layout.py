"""The arrays of one group: their shapes, and chunks that each belong to a single pack."""

import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from popdask.models.variables import ROLES
from popdask.store.arrays import Array, read_group, rows_per_chunk, write_array, write_group
from popdask.store.files import Damaged, Writer, names_in, remove
from popdask.store.flags import FLAGS, PER_PACK
from popdask.store.manifest import GroupPlan, Manifest

if TYPE_CHECKING:
    from popdask.models.problem import Problem

_FEWEST_DRAWS_PER_CHUNK = 32
"""So that a short trial, once extended, does not leave a file for every few draws."""


@dataclass(frozen=True)
class GroupLayout:
    store: Path
    manifest: Manifest
    plan: GroupPlan
    problem: "Problem"

    @property
    def folder(self) -> Path:
        return self.store / self.plan.key

    @cached_property
    def labels(self) -> dict[str, Any]:
        settings = self.manifest.run_settings
        return {
            "chain": np.arange(settings.replicates),
            "draw": np.arange(self.plan.schedule.draws_in(self.plan.schedule.sweeps)),
            "ladder": np.arange(settings.ladders),
        } | self.problem.coordinates(self.plan.k)

    def variables(self, role: str) -> dict[str, Array]:
        return {
            name: self._array(name, variable.dims, variable.dtype, variable.description)
            for name, variable in self.problem.variables(self.plan.k, role).items()
        }

    def flag(self, role: str) -> Array:
        name = ROLES[role].flag
        return self._array(name, FLAGS[name], "bool", "whether it has run to its end")

    def _array(self, name: str, dims: tuple[str, ...], dtype: str, description: str) -> Array:
        """A chunk is one pack's part, cut along the next axis if it would be large."""
        shape = tuple(len(self.labels[dim]) for dim in dims)
        chunks = [PER_PACK.get(dim, size) for dim, size in zip(dims, shape, strict=True)]
        axis = sum(dim in PER_PACK for dim in dims)
        if axis < len(dims):
            rows = shape[axis]
            if dims[axis] == "draw":
                rows = max(self.plan.schedule.first_draws, _FEWEST_DRAWS_PER_CHUNK)
            row_bytes = math.prod(chunks) // chunks[axis] * np.dtype(dtype).itemsize
            chunks[axis] = rows_per_chunk(rows, row_bytes)
        attrs = {"long_name": description}
        return Array(self.folder / name, tuple(dims), shape, tuple(chunks), dtype, attrs)

    def create(self, writer: Writer) -> None:
        """Make the group agree with its plan, from any state that a crash can leave it in."""
        if not is_laid_out(self.store, self.plan):
            # Those past the edge too, which a shortened extension left and a later one may reveal.
            for flag in FLAGS:
                for name in names_in(self.folder / flag):
                    if name.startswith("c."):
                        remove(self.folder / flag / name)
        arrays: dict[str, Array] = {}
        for role in self.plan.roles:
            arrays |= self.variables(role) | {ROLES[role].flag: self.flag(role)}
        for array in arrays.values():
            array.create(writer)
        dims = [d for d in self.labels if any(d in array.dims for array in arrays.values())]
        for dim in dims:
            write_array(writer, self.folder / dim, (dim,), self.labels[dim])
        coordinates = [name for name in FLAGS if name in arrays]
        describe_group(writer, self.folder, [*dims, *arrays], coordinates, _lengths(self.plan))


def describe_group(
    writer: Writer, folder: Path, arrays: list[str], coordinates: list[str], attrs: dict[str, Any]
) -> None:
    """`arrays` lets a reader notice a lost one; `coordinates` is xarray's convention."""
    write_group(writer, folder.parent, {})
    write_group(writer, folder, attrs | {"arrays": arrays, "coordinates": " ".join(coordinates)})


def _lengths(plan: GroupPlan) -> dict[str, float]:
    schedule = plan.schedule
    thinning = schedule.first_sweeps / schedule.first_draws
    return {"burnin": schedule.discarded, "sweeps": schedule.sweeps, "thinning": thinning}


def is_laid_out(store: Path, plan: GroupPlan) -> bool:
    """Whether a group's flags speak of the planned number of sweeps, and not of an earlier one."""
    try:
        return _lengths(plan).items() <= read_group(store / plan.key).items()
    except Damaged:
        return False
