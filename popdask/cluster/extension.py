"""How `extend` changes a store's settings: only in ways that leave finished chains as they are."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from popdask.cluster.plan import with_groups
from popdask.errors import SettingError
from popdask.models.conflicts import refuse_idle
from popdask.models.problem import Problem, build_problems
from popdask.models.table import any_needs, any_uses, default_model
from popdask.settings.cluster import EXTENDABLE
from popdask.settings.fields import declared, flag
from popdask.settings.run import RunSettings
from popdask.store.manifest import Manifest
from popdask.store.reading import Store


def extended(
    store: Store, changes: Mapping[str, Any], only: Collection[tuple[str, int]] | None
) -> tuple[Manifest, dict[str, Problem]]:
    """The manifest after `changes`. With `only`, more sweeps go to those groups alone, and
    double them unless a number is given."""
    manifest = store.manifest
    converters = {setting.name: setting.convert for setting in declared(RunSettings)}
    asked = {name: converters[name](value) for name, value in changes.items()}
    settings = _merged(store, asked)
    if only is None:
        settings = replace(settings, draws=manifest.draws(settings.sweeps))
    else:
        settings = replace(settings, sweeps=manifest.run_settings.sweeps)
        longer = {
            key: replace(plan, sweeps=max(plan.sweeps, asked.get("sweeps", 2 * plan.sweeps)))
            for key, plan in manifest.plans.items()
            if key in only
        }
        manifest = replace(manifest, plans=manifest.plans | longer)
    assert store.genotypes
    refuse_idle(settings, asked)
    origins = next(iter(store.problems.values())).origins
    problems = build_problems(store.genotypes, settings, origins, store.problems)
    return with_groups(replace(manifest, settings=settings), problems), problems


def _merged(store: Store, asked: Mapping[str, Any]) -> RunSettings:
    old = store.manifest.run_settings
    new: dict[str, Any] = {}
    for name, value in asked.items():
        held = getattr(old, name)
        if name in ("k", "model", "covariates"):
            new[name] = tuple(dict.fromkeys(held + value))
        elif name in ("replicates", "sweeps", "ladders"):
            if value < held:
                raise SettingError(
                    f"{flag(name)} is the new total, and the store already has {held:,}. "
                    f"To add {value:,}, give {flag(name)} {held + value}."
                )
            new[name] = value
        elif value == held or _is_unused(store, name):
            new[name] = value
        else:
            raise SettingError(
                f"Another {flag(name)} would change the chains that are already in the store. "
                "Start a new run instead."
            )
    if asked.get("covariates") and not any_needs("covariates", vars(old) | new):
        new["model"] = (*new.get("model", old.model), default_model(new["covariates"]))
    return replace(old, **new)


def _is_unused(store: Store, name: str) -> bool:
    if name == "location":
        return not any(p.variant or p.location_names for p in store.problems.values())
    if name in EXTENDABLE:
        return not getattr(store.settings, name)
    return name != "use_pop_info" and not any_uses(name, vars(store.settings))
