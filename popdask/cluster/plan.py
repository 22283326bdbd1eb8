"""The tasks that a store still needs, longest first, and what they are expected to cost."""

import math
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from popdask.errors import RunError, SettingError
from popdask.models import cost
from popdask.models.problem import Problem
from popdask.store.arrays import Array
from popdask.store.files import Writer
from popdask.store.flags import PER_PACK
from popdask.store.layout import GroupLayout
from popdask.store.manifest import GroupPlan, Manifest, PackId
from popdask.store.problems import to_record
from popdask.store.status import unfinished_packs

MAX_PACKS = 100_000
_LIBRARY_BYTES = 300 * 10**6
"""A worker before it holds any data."""
_MEMBERSHIP_COMPRESSION = 10
"""Draws of q without admixture are zeros and ones."""


def with_groups(manifest: Manifest, problems: Mapping[str, Problem]) -> Manifest:
    """A group for each model and K of the settings. None becomes shorter than it is."""
    settings, plans = manifest.run_settings, {}
    for name, problem in problems.items():
        for k in settings.k:
            planned = manifest.plans.get((name, k))
            sweeps = max(settings.sweeps, planned.sweeps if planned else 0)
            seconds = float(cost.sweep_seconds(problem, k))
            plans[name, k] = GroupPlan(name, k, sweeps, tuple(problem.roles), seconds)
    if lost := {model for model, _ in manifest.plans.keys() - plans.keys()}:
        raise SettingError(f"That would change {', '.join(sorted(lost))}. Start a new run instead.")
    if (packs := sum(len(manifest.packs(plan)) for plan in plans.values())) > MAX_PACKS:
        raise SettingError(
            f"That makes {packs:,} packs of chains, and a store holds up to {MAX_PACKS:,}. "
            "Ask for fewer replicates, models or values of K."
        )
    records = {name: to_record(problem) for name, problem in problems.items()}
    return replace(manifest, plans=plans, problems=records)


@dataclass(frozen=True)
class Task:
    pack: PackId
    start: int
    end: int
    sweep_seconds: float

    def seconds_left(self, sweep: int = 0) -> float:
        return (self.end - max(self.start, sweep)) * self.sweep_seconds


@dataclass(frozen=True)
class Plan:
    """`manifest` is what the store is to hold. With `fresh`, nothing of it has been computed."""

    store: Path
    manifest: Manifest
    problems: Mapping[str, Problem]
    fresh: bool

    @cached_property
    def layouts(self) -> dict[tuple[str, int], GroupLayout]:
        return {
            key: GroupLayout(self.store, self.manifest, group, self.problems[group.model])
            for key, group in self.manifest.plans.items()
        }

    @cached_property
    def tasks(self) -> list[Task]:
        manifest, tasks = self.manifest, []
        for group in manifest.plans.values():
            if self.fresh:
                left = dict.fromkeys(manifest.packs(group), 0)
            else:
                left = unfinished_packs(self.store, manifest, group)
            end = manifest.length(group)
            tasks += [Task(pack, start, end, group.sweep_seconds) for pack, start in left.items()]
        return sorted(tasks, key=lambda task: -task.seconds_left())

    @cached_property
    def _arrays(self) -> dict[tuple[str, int, str], list[Array]]:
        """The variables of each model, K and role that has work left."""
        return {
            (model, k, role): list(self.layouts[model, k].variables(role).values())
            for model, k, role in {task.pack[:3] for task in self.tasks}
        }

    @cached_property
    def worker_bytes(self) -> int:
        """The most memory that one worker needs."""
        packs = (
            cost.memory_bytes(self.problems[model], k) + sum(map(_bytes_in_memory, arrays))
            for (model, k, _), arrays in self._arrays.items()
        )
        problems = self.problems.values()
        subsets = sum(p.genotypes.calls.nbytes for p in problems if p.variant == "balanced")
        return _LIBRARY_BYTES + subsets + max(packs, default=0)

    @cached_property
    def disk_bytes(self) -> int:
        """Draws and means before compression, and each pack's last state."""
        each = {}
        for (model, k, role), arrays in self._arrays.items():
            draws, means = 0.0, 0.0
            for array in arrays:
                if "draw" not in array.dims:
                    means += _bytes_of_pack(array)
                else:
                    sparse = array.folder.name == "q" and not self.problems[model].model.admixed
                    draws += _bytes_of_pack(array) / (_MEMBERSHIP_COMPRESSION if sparse else 1)
            # A state holds each mean as a sum in double precision, and the present value.
            each[model, k, role] = draws, 4 * means
        total = 0.0
        for task in self.tasks:
            draws, rest = each[task.pack[:3]]
            kept = task.end - self.manifest.run_settings.burnin
            total += draws * min(1, (task.end - task.start) / kept) + rest
        return int(total)

    def lay_out(self, writer: Writer) -> None:
        for layout in self.layouts.values():
            layout.create(writer)

    def require_disk(self) -> None:
        free = shutil.disk_usage(self.store if self.store.exists() else self.store.parent).free
        if self.disk_bytes > free:
            raise RunError(
                f"This run would write about {size(self.disk_bytes)}, and the disk of {self.store} "
                f"has {size(free)} free. Free some space, or store less with --draws."
            )

    def workers_within(self, memory: int, cores: int) -> int:
        """As many workers as there are cores and tasks, if that much memory holds them."""
        if self.worker_bytes > memory:
            raise RunError(
                f"A worker needs about {size(self.worker_bytes)} of memory for the largest pack, "
                f"and there is {size(memory)}. Use fewer loci or a smaller K, or allow more memory."
            )
        return min(cores, len(self.tasks), memory // self.worker_bytes)

    def describe(self) -> str:
        groups: dict[tuple[str, int], list[Task]] = {}
        for task in self.tasks:
            groups.setdefault(task.pack[:2], []).append(task)
        width = max((len(model) for model, _ in groups), default=0)
        lines = [f"Tasks: {len(self.tasks)}, each a pack of 16 chains, longest first"]
        lines += [
            f"  {model:<{width}}  K = {k:<3} {len(tasks)} x {duration(tasks[0].seconds_left())}"
            for (model, k), tasks in groups.items()
        ]
        lines += [
            f"Estimated CPU time: {duration(sum(task.seconds_left() for task in self.tasks))}",
            f"Estimated memory: {size(self.worker_bytes)} a worker",
            f"Estimated disk: {size(self.disk_bytes)}",
        ]
        return "\n".join(lines)


def _bytes_of_pack(array: Array) -> int:
    lead = sum(dim in PER_PACK for dim in array.dims)
    return math.prod(array.chunks[:lead] + array.shape[lead:]) * np.dtype(array.dtype).itemsize


def _bytes_in_memory(array: Array) -> int:
    """A block of draws and its compressed copy; means are held whole."""
    if "draw" in array.dims:
        return 2 * math.prod(array.chunks) * np.dtype(array.dtype).itemsize
    return _bytes_of_pack(array)


def size(count: float) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{math.ceil(count / 1e6)} MB"


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{math.ceil(seconds)} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:,.1f} h"
