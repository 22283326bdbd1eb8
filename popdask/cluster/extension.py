"""How `extend` changes a store's settings: only in ways that leave finished chains as they are."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from popdask.cluster.plan import with_groups
from popdask.errors import SettingError
from popdask.models.conflicts import refuse_conflicts, refuse_idle
from popdask.models.problem import Problem, build_problems
from popdask.models.table import any_needs, any_uses, default_model
from popdask.settings.cluster import EXTENDABLE
from popdask.settings.fields import declared, flag
from popdask.settings.run import RunSettings
from popdask.store.manifest import Manifest
from popdask.store.reading import Store

TOTALS = ("replicates", "sweeps", "ladders", "precision")
"""A later value of one of these takes the place of the last, where a later K is added to it."""


def converted(changes: Mapping[str, Any]) -> dict[str, Any]:
    converters = {setting.name: setting.convert for setting in declared(RunSettings)}
    return {name: converters[name](value) for name, value in changes.items()}


def extended(
    store: Store,
    before: Manifest,
    asked: Mapping[str, Any],
    only: Collection[tuple[str, int]] | None,
) -> tuple[Manifest, dict[str, Problem]]:
    """The manifest after the changes. With `only`, more sweeps go to those groups alone, and
    double them unless a number is given.

    `before` is the store without its unfinished extension, whose totals can be lowered that far.
    """
    manifest = store.manifest
    settings = _merged(store, before.run_settings, asked)
    if settings.sweeps:
        sweeps = settings.sweeps if only is None else manifest.run_settings.sweeps or 0
        draws = next(iter(manifest.plans.values())).schedule.draws_in(sweeps)
        settings = replace(settings, sweeps=sweeps, draws=draws)
    plans = dict(manifest.plans)
    for key in (plans if "sweeps" in asked else ()) if only is None else only:
        schedule = plans[key].schedule
        fewest = before.run_settings.sweeps or schedule.sweeps
        if key in before.plans and before.plans[key].schedule.earlier == schedule.earlier:
            fewest = before.plans[key].schedule.sweeps
        sweeps = max(fewest, asked.get("sweeps", 2 * fewest))
        plans[key] = replace(plans[key], schedule=replace(schedule, sweeps=sweeps))
    assert store.genotypes
    refuse_idle(settings, asked)
    origins = next(iter(store.problems.values())).origins
    problems = build_problems(store.genotypes, settings, origins, store.problems)
    ks = asked.get("k", ())
    if ks and max(ks) > store.genotypes.num_individuals:
        refuse_conflicts(store.genotypes, replace(settings, k=ks))
    problems = {n: replace(p, origins=p.origins.at(ks)) for n, p in problems.items()}
    longer = with_groups(replace(manifest, settings=settings, plans=plans), problems, ks)
    unchanged = (longer.settings, longer.plans) == (manifest.settings, manifest.plans)
    return manifest if unchanged else longer, problems


def _merged(store: Store, before: RunSettings, asked: Mapping[str, Any]) -> RunSettings:
    old = store.manifest.run_settings
    new: dict[str, Any] = {}
    for name, value in asked.items():
        held = getattr(before if name in TOTALS else old, name)
        if name in ("k", "sweeps") and not held:
            continue  # The groups' plans hold these, and the search stays a search.
        if name == "precision":
            if value > held:
                raise SettingError(
                    f"The store already has --precision {held:g}. Give a smaller one."
                )
            new[name] = value
        elif name in ("k", "model", "covariates"):
            new[name] = tuple(dict.fromkeys(held + value))
        elif name in ("replicates", "sweeps", "ladders"):
            if value < held and any_uses(name, vars(old)):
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
