"""What a store is meant to hold. One atomic file, from which every group can be laid out again."""

import math
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from popdask.errors import SettingError, StoreError
from popdask.lanes.arrays import WIDTH
from popdask.models.schedule import Schedule
from popdask.models.variables import ROLES
from popdask.settings.run import RunSettings
from popdask.store.arrays import METADATA, read_group, write_group
from popdask.store.files import Damaged, Writer, names_in

FORMAT_VERSION = 2
LANES = WIDTH
DATA = "data"
WORK = "work"


class PackId(NamedTuple):
    model: str
    k: int
    role: str
    number: int

    @property
    def name(self) -> str:
        return f"{self.model}.k{self.k}.{self.role}.{self.number}"

    def __str__(self) -> str:
        role = "" if self.role == "fit" else f"{self.role} "
        return f"{self.model}, K = {self.k}, {role}pack {self.number}"


@dataclass(frozen=True)
class GroupPlan:
    """One model at one K. A group of imported results has no roles and no sweeps to run."""

    model: str
    k: int
    schedule: Schedule = field(default_factory=Schedule)
    roles: tuple[str, ...] = ()
    sweep_seconds: float = 0.0
    """An estimate for one pack, which orders the tasks and weighs their progress."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "roles", tuple(self.roles))
        # These become paths, and a store may come from anyone.
        named = re.fullmatch(r"\w[\w.+-]*", self.model) and self.model not in (DATA, WORK)
        if not (named and isinstance(self.k, int) and set(self.roles) <= set(ROLES)):
            raise SettingError(f"A store cannot hold a model called {self.model!r} at K {self.k}.")

    @property
    def key(self) -> str:
        return f"{self.model}/k{self.k}"


@dataclass(frozen=True)
class Manifest:
    settings: RunSettings | None
    plans: dict[tuple[str, int], GroupPlan]
    provenance: dict[str, Any]
    complete: bool = True
    """False while a search may still add values of K or rounds."""
    problems: dict[str, dict[str, Any]] | None = field(default=None, compare=False)
    """By model: what `store.problems` turns back into a `Problem`. Format 1 had none."""

    @property
    def run_settings(self) -> RunSettings:
        if self.settings is None:
            raise StoreError("This store holds imported results, which cannot be continued.")
        return self.settings

    def packs(self, plan: GroupPlan) -> list[PackId]:
        def count(role: str) -> int:
            settings = self.run_settings
            return (
                settings.ladders
                if "ladder" in ROLES[role].dims
                else math.ceil(settings.replicates / LANES)
            )

        return [PackId(plan.model, plan.k, r, n) for r in plan.roles for n in range(count(r))]

    def write(self, writer: Writer, store: Path) -> None:
        attrs = {
            "format": "popdask",
            "format_version": FORMAT_VERSION,
            "settings": self.settings and self.settings.as_dict(),
            "groups": [asdict(plan) for plan in self.plans.values()],
            "complete": self.complete,
            "provenance": self.provenance,
            "problems": self.problems,
        }
        write_group(writer, store, attrs, durable=True)

    @classmethod
    def read(cls, store: Path) -> "Manifest":
        names = names_in(store)
        if not store.exists():
            raise StoreError(f"There is no store at {store}. Check the path.")
        foreign = StoreError(f"{store} is not a popdask store. Give the folder that a run wrote.")
        if METADATA not in names:
            raise foreign
        try:
            attrs = read_group(store)
            if attrs.get("format") != "popdask":
                raise foreign
            if attrs["format_version"] > FORMAT_VERSION:
                raise StoreError(
                    f"{store} has format version {attrs['format_version']}, and this popdask "
                    f"reads up to version {FORMAT_VERSION}. Upgrade popdask to open it."
                )
            if attrs["format_version"] == 1:
                attrs = _from_format_1(attrs)
            plans = [
                GroupPlan(**plan | {"schedule": Schedule(**plan["schedule"])})
                for plan in attrs["groups"]
            ]
            return cls(
                attrs["settings"] and RunSettings(**attrs["settings"]),
                {(plan.model, plan.k): plan for plan in plans},
                attrs["provenance"],
                attrs["complete"],
                attrs.get("problems"),
            )
        except (Damaged, KeyError, TypeError, SettingError):
            raise damaged_manifest(store) from None


def _from_format_1(attrs: dict[str, Any]) -> dict[str, Any]:
    """Format 1 had STRUCTURE's priors with no cut on F, and the same burn-in for every group."""
    settings = attrs["settings"] and attrs["settings"] | {"priors": "structure", "fst_min": 0.0}
    shared = {name: attrs[name] for name in ("first_sweeps", "first_draws")}
    for plan in attrs["groups"]:
        sweeps = plan.pop("sweeps")
        plan["schedule"] = (
            shared | {"burnin": settings["burnin"], "sweeps": sweeps} if settings else {}
        )
    return attrs | {"settings": settings, "complete": True}


def damaged_manifest(store: Path) -> StoreError:
    return StoreError(
        f"{store / METADATA} is damaged. Restore it from a copy, or run the analysis again."
    )
