"""How far a run has come, read from its store alone."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from popdask.models.variables import ROLES
from popdask.store.checkpoints import saved_sweeps
from popdask.store.files import command, names_in
from popdask.store.flags import flag_file
from popdask.store.layout import is_laid_out
from popdask.store.lease import Lease
from popdask.store.manifest import LANES, GroupPlan, Manifest, PackId
from popdask.store.snapshot import BEFORE


def unfinished_packs(store: Path, manifest: Manifest, plan: GroupPlan) -> dict[PackId, int]:
    """Each unfinished pack of a group, with the sweep of its latest checkpoint."""
    group, current = store / plan.key, is_laid_out(store, plan)
    flags = {role: set(names_in(group / ROLES[role].flag)) for role in plan.roles}
    saved = saved_sweeps(store, plan.model, plan.k)
    return {
        pack: saved.get(pack, [0])[-1]
        for pack in manifest.packs(plan)
        if not (current and flag_file(group, pack).name in flags[pack.role])
    }


@dataclass(frozen=True)
class GroupStatus:
    model: str
    k: int
    chains: int
    chains_done: int
    packs: int
    packs_done: int
    fraction: float


@dataclass(frozen=True)
class Status:
    """`state` is finished, running or stopped; `fraction` is the share of the work that is done."""

    path: Path
    state: str
    fraction: float
    groups: list[GroupStatus]
    failure: str | None = None

    @property
    def finished(self) -> bool:
        return self.state == "finished"

    def as_dict(self) -> dict[str, Any]:
        return asdict(self) | {"path": str(self.path)}

    def __repr__(self) -> str:
        width = max((len(group.model) for group in self.groups), default=0)
        lines = [f"{self.path}: {self.state}, {percent(self.fraction)} done"]
        lines += [
            f"  {g.model:<{width}}  K = {g.k:<3} {percent(g.fraction):>4}  "
            f"{g.chains_done} of {g.chains} chains and {g.packs_done} of {g.packs} packs finished"
            for g in self.groups
        ]
        if self.failure:
            lines.append(f"A task failed. {self.failure}")
        if self.state == "stopped":
            lines.append(f"To continue, run: {command('resume', self.path)}")
            if (self.path / BEFORE).exists():
                lines.append(
                    f"To give up the extension: {command('extend', self.path, '--cancel')}"
                )
        return "\n".join(lines)


def percent(fraction: float) -> str:
    """Rounded down, so that 100% means finished."""
    return f"{int(fraction * 100)}%"


def read_status(store: Path) -> Status:
    manifest = Manifest.read(store)
    if manifest.settings is None:
        return Status(store, "finished", 1.0, [])
    leases = Lease.all_of(store)
    living = [lease for lease in leases if lease.is_alive()]
    active = living[0].active() if living else {}
    chains, groups, work, work_left = manifest.settings.replicates, [], 0.0, 0.0
    for plan in manifest.plans.values():
        packs, length = len(manifest.packs(plan)), plan.schedule.length
        left = unfinished_packs(store, manifest, plan)
        sweeps = sum(max(1, length - max(at, active.get(p.name, 0))) for p, at in left.items())
        chains_left = sum(min(LANES, chains - LANES * p.number) for p in left if p.role == "fit")
        counts = (chains, chains - chains_left, packs, packs - len(left))
        groups.append(GroupStatus(plan.model, plan.k, *counts, 1 - sweeps / (packs * length)))
        work += packs * length * plan.sweep_seconds
        work_left += sweeps * plan.sweep_seconds
    complete = manifest.complete and not (store / BEFORE).exists()
    if complete and all(group.packs_done == group.packs for group in groups):
        return Status(store, "finished", 1.0, groups)
    failure = next(filter(None, (lease.note("failure").get("cause") for lease in leases)), None)
    fraction = 1 - max(work_left / work, 0 if complete else 0.01)
    return Status(store, "running" if living else "stopped", fraction, groups, failure)
