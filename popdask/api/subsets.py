"""Cutting a run into its clusters: who belongs where, and which settings still apply inside."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from popdask.data.encoding import without_unseen_alleles
from popdask.data.genotypes import Genotypes
from popdask.data.samples import location_column
from popdask.data.samples.design import Design, split_terms
from popdask.errors import SettingError, counted
from popdask.models.problem import build_problems, resolved
from popdask.models.table import MODELS, any_needs
from popdask.settings.fields import flag
from popdask.settings.run import RunSettings

_UPPER_LEVEL = ("use_pop_info", "reference_panel", "start_at_pop_info", "pin")
"""Settings that name the first run's clusters, and so mean nothing inside one of them."""


@dataclass(frozen=True, eq=False)
class Subset:
    """One cluster's members, ready to run. If `settings` is None, `notes` say why not."""

    cluster: int
    genotypes: Genotypes
    settings: RunSettings | None
    notes: tuple[str, ...]


def membership(q: xr.DataArray, threshold: float) -> pd.DataFrame:
    """By ID: the main cluster, the ancestry from it, and whether that reaches the threshold."""
    # Rounded, so that a sum of float32 draws that should be 1 reaches a threshold of 1.
    ancestry = q.max("cluster").to_numpy().astype(float).round(6)
    return pd.DataFrame(
        {"cluster": q.idxmax("cluster"), "ancestry": ancestry, "member": ancestry >= threshold},
        pd.Index(q["sample"].values, name="id"),
    )


def cut_out(
    cluster: int, genotypes: Genotypes, members: np.ndarray, settings: RunSettings, fewest: int
) -> Subset:
    """The individuals marked in `members`, with their variable loci and settings that fit them."""
    inside = genotypes.take_individuals(np.flatnonzero(members))
    if inside.num_individuals < fewest:
        return Subset(
            cluster, inside, None, (f"It has fewer than {fewest} members (--min-individuals).",)
        )
    inside = without_unseen_alleles(inside)
    seen = np.append(0, np.cumsum(inside.allele_counts() > 0))
    variable = np.diff(seen[inside.allele_offsets]) > 1
    if not variable.any():
        return Subset(cluster, inside, None, ("No locus varies within it.",))
    steps = {
        f"not members of cluster {cluster}": ("individuals", members),
        f"not variable within cluster {cluster}": ("loci", variable),
    }
    inside = inside.take_loci(variable).noting(
        filters=[
            {
                "option": why,
                "why": f"that were {why}",
                "of": what,
                "before": len(kept),
                "after": int(kept.sum()),
            }
            for why, (what, kept) in steps.items()
        ]
    )
    notes = []
    if fixed := int((~variable).sum()):
        notes.append(f"Left out {counted(fixed, 'locus', 'loci')} with no variation within it.")
    try:
        column = location_column(genotypes.samples, settings.location)
        settings = resolved(inside, _adapted(settings, inside, column, notes))
        build_problems(inside, settings)
    except SettingError as error:
        return Subset(cluster, inside, None, (*notes, str(error)))
    return Subset(cluster, inside, settings, tuple(notes))


def _adapted(
    settings: RunSettings, inside: Genotypes, column: str | None, notes: list[str]
) -> RunSettings:
    """The settings less what these individuals cannot support. Each change adds a note."""
    most = inside.num_individuals // 2
    if min(settings.k, default=1) > most:
        raise SettingError(f"It is too small for K = {settings.k[0]} (--inner-k).")
    if max(settings.k, default=1) > most:
        notes.append(f"K stops at {most}, half the number of members.")
    # The column is named, since in a subset another might be taken for the locations.
    changes: dict[str, Any] = {"k": [k for k in settings.k if k <= most], "location": column}
    for name in _UPPER_LEVEL:
        if getattr(settings, name):
            notes.append(f"{flag(name)} was dropped: it describes the first run's clusters.")
            changes[name] = None
    lacking = set()
    if column and inside.samples[column].nunique() < 2:
        lacking.add("locations")
        changes["balanced"] = None
        if settings.balanced or any_needs("locations", vars(settings)):
            notes.append("Its members share one location, so the locations were not used.")
    if any_needs("map", vars(settings)) and not inside.has_map:
        lacking.add("map")
        notes.append("No linked loci vary within it, so admixture replaced the linkage model.")
    changes["model"] = [
        MODELS[m].plain if MODELS[m].needs in lacking else m for m in settings.model
    ]
    changes["covariates"] = {
        name: _estimable(formula, inside.samples, notes)
        for name, formula in settings.formulas.items()
    }
    return replace(settings, **changes).without_idle()


def _estimable(formula: str, table: pd.DataFrame, notes: list[str]) -> str:
    """The formula without the terms that these individuals cannot tell from earlier ones."""
    kept: list[str] = []
    for term in split_terms(formula, table):
        try:
            Design.fit(" + ".join([*kept, term]), table)
        except SettingError:
            notes.append(f"The covariate {term} was dropped: it cannot be estimated within it.")
        else:
            kept.append(term)
    return " + ".join(kept) or "1"
