"""The tasks that a store still needs, longest first, and what they are expected to cost."""

import math
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from popdask.errors import RunError, SettingError
from popdask.models import cost
from popdask.models.problem import Problem
from popdask.models.schedule import MOST_ROUNDS
from popdask.store.arrays import Array
from popdask.store.files import Writer
from popdask.store.flags import PER_PACK
from popdask.store.layout import GroupLayout
from popdask.store.manifest import GroupPlan, Manifest, PackId
from popdask.store.problems import to_record
from popdask.store.status import unfinished_packs

MAX_PACKS = 100_000
FIRST_KS = 4
"""A search starts with K up to this."""
USABLE_SHARE = 0.8
"""Of a Dask worker's memory limit. It pauses there, and is killed at 0.95."""
_LONG_SEARCH = 10
_LIBRARY_BYTES = 300 * 10**6
"""A worker before it holds any data."""
_MEMBERSHIP_COMPRESSION = 10
"""Draws of q without admixture are zeros and ones."""


def with_groups(
    manifest: Manifest, problems: Mapping[str, Problem], ks: Iterable[int] = ()
) -> Manifest:
    """A group for each model at these K, those of the settings, and those that it has.

    A group that is there keeps its schedule. A new one of fixed length spaces its draws alike.
    """
    settings, plans = manifest.run_settings, {}
    first = next(iter(problems.values()))
    searched = settings.possible_ks(first.genotypes.num_individuals)[:FIRST_KS]
    ks = sorted({*ks, *(settings.k or searched), *(k for _, k in manifest.plans)})
    earlier = next(iter(manifest.plans.values()), None)
    for name, problem in problems.items():
        for k in ks:
            schedule = problem.first_schedule(k)
            if (name, k) in manifest.plans:
                schedule = manifest.plans[name, k].schedule
            elif earlier and settings.sweeps:
                schedule = replace(earlier.schedule, sweeps=settings.sweeps)
            seconds = float(cost.sweep_seconds(problem, k))
            plans[name, k] = GroupPlan(name, k, schedule, tuple(problem.roles), seconds)
    if lost := {model for model, _ in manifest.plans.keys() - plans.keys()}:
        raise SettingError(f"That would change {', '.join(sorted(lost))}. Start a new run instead.")
    if (packs := sum(len(manifest.packs(plan)) for plan in plans.values())) > MAX_PACKS:
        raise SettingError(
            f"That makes {packs:,} packs of chains, and a store holds up to {MAX_PACKS:,}. "
            "Ask for fewer replicates, models or values of K."
        )
    records = {name: to_record(problem) for name, problem in problems.items()}
    complete = bool(settings.k) and settings.fixed_length
    return replace(manifest, plans=plans, problems=records, complete=complete)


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
            end = group.schedule.length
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
            kept = self.manifest.plans[task.pack[:2]].schedule.sweeps
            total += draws * min(1, (task.end - task.start) / kept) + rest
        return int(total)

    def lay_out(self, writer: Writer, before: Manifest | None = None) -> None:
        """Every group, or those whose plan differs from that of a store which is laid out."""
        for key, layout in self.layouts.items():
            if before is None or before.plans.get(key) != layout.plan:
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
        least, most = self._costs(), self._later()._costs()
        spans = [a if a == b else f"{a} to {b}" for a, b in zip(least, most, strict=True)]
        report = size(_LIBRARY_BYTES + cost.report_bytes(next(iter(self.problems.values()))))
        lines += [
            f"Estimated CPU time: {spans[0]}",
            f"Estimated memory: {spans[1]} a worker, and {report} for the report",
            f"Estimated disk: {spans[2]}",
        ]
        if not self.manifest.complete:
            lines.append(
                "The run decides for itself what follows these tasks. The higher figures are for "
                f"K up to {max(k for _, k in self._later().layouts)}, with one K run to the limit."
            )
        return "\n".join(lines)

    def _costs(self) -> tuple[str, str, str]:
        seconds = sum(task.seconds_left() for task in self.tasks)
        return duration(seconds), size(self.worker_bytes), size(self.disk_bytes)

    def _later(self) -> "Plan":
        """The plan that a long search would end with."""
        if self.manifest.complete:
            return self
        settings = self.manifest.run_settings
        individuals = next(iter(self.problems.values())).genotypes.num_individuals
        ks = settings.k or settings.possible_ks(individuals)[:_LONG_SEARCH]
        manifest = with_groups(self.manifest, self.problems, ks)
        plans, k = dict(manifest.plans), ks[len(ks) // 2]
        for model in () if settings.fixed_length else self.problems:
            while len((plan := plans[model, k]).schedule.earlier) + 1 < MOST_ROUNDS:
                longer = plan.schedule.next_round(settings, individuals * k)
                plans[model, k] = replace(plan, schedule=longer)
        return replace(self, manifest=replace(manifest, plans=plans))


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
