"""Old runs sorted into a store's groups: one data set, and one model for each set of settings."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from popdask.compat.names import SETTINGS
from popdask.compat.old_results import OldRun
from popdask.compat.parameters import Definition
from popdask.compat.project import Project
from popdask.data.encoding import sample_table
from popdask.data.text.words import number
from popdask.errors import InputError, PopdaskError
from popdask.models.table import MODELS
from popdask.models.variables import CORRELATED, FIT, KNOWN_ORIGINS

_LABEL_LETTERS = 11
"""STRUCTURE cuts labels to this length."""
_NOT_THE_MODEL = ("MAXPOPS", "BURNIN", "NUMREPS", "STARTATPOPINFO", "SITEBYSITE")
_MODEL_NAMES = (*SETTINGS, "NOADMIX", "LINKAGE", "LOCPRIOR", "UPDATELOCPRIOR", "LOCPRIORINIT")
_COUNTING_WORDS = {"k", "q", "r", "run", "rep", "replicate", "seed", "chain"}
_VARIABLES = FIT | CORRELATED | KNOWN_ORIGINS
_VARIABLES |= {name: one for model in MODELS.values() for name, one in model.variables.items()}

Traits = dict[str, Any]


def require_one_data_set(runs: list[OldRun], different_loci: bool) -> None:
    marks: dict[str, Callable[[OldRun], Any]] = {
        "numbers of individuals": lambda run: len(run.q),
        "individuals, or another order of them": lambda run: (
            run.labels and tuple(_short(label) for label in run.labels)
        ),
    }
    of_loci: dict[str, Callable[[OldRun], Any]] = {
        "numbers of loci": lambda run: run.parameters.get("NUMLOCI"),
        "alleles": lambda run: run.alleles,
        "amounts of missing data": lambda run: run.missing,
    }
    for what, mark in (marks if different_loci else marks | of_loci).items():
        first, *others = [run for run in runs if mark(run)] or runs[:1]
        expected = mark(first)
        if odd := next((run for run in others if mark(run) != expected), None):
            also = " If the loci were resampled on purpose, add --different-loci."
            raise InputError(
                f"{first.path} and {odd.path} come from different data sets: they have "
                f"different {what}. Import each data set by itself.{also * (what in of_loci)}"
            )


def _short(label: str) -> str:
    return re.sub(r"[^A-Za-z0-9]", "_", label[:_LABEL_LETTERS])


def without_repeats(runs: list[OldRun]) -> tuple[list[OldRun], list[Path]]:
    """Copies, and runs started with one seed, are one chain: counting them fakes agreement."""
    seen: dict[Any, OldRun] = {}
    for run in runs:
        values = {n: v for n, v in run.parameters.items() if n not in ("OUTFILE", "DATAFILE")}
        same = (*values.items(), run.likelihood, run.q.tobytes()) if "SEED" in values else run.path
        seen.setdefault(same, run)
    kept = set(seen.values())
    return list(seen.values()), [run.path for run in runs if run not in kept]


def individuals(runs: list[OldRun]) -> tuple[pd.DataFrame, bool]:
    """The sample table, and whether its IDs are the user's own."""
    labels = max((run.labels or () for run in runs), key=lambda names: len("".join(names))) or None
    sites = max((run.populations or () for run in runs), key=lambda names: len(set(names)))
    table = sample_table(len(runs[0].q), labels, {"population": sites} if sites else None)
    return table, labels is not None


def sort_into_models(runs: list[OldRun]) -> dict[str, list[OldRun]]:
    """Runs are replicates only if their settings agree. A name shows what sets its model apart."""
    root = Path(os.path.commonpath([run.path.absolute().parent for run in runs]))
    families: dict[str, dict[tuple, list[OldRun]]] = defaultdict(lambda: defaultdict(list))
    for run in runs:
        model, traits = _traits(run) if run.parameters else ("imported", _place(run, root))
        families[model][tuple(traits.items())].append(run)
    models: dict[str, list[OldRun]] = {}
    for model, kinds in families.items():
        every = [dict(traits) for traits in kinds]
        for traits, members in zip(every, kinds.values(), strict=True):
            telling = [n for n in traits if any(o.get(n, traits[n]) != traits[n] for o in every)]
            words = [model, *(_trait_word(name, traits[name]) for name in telling)]
            for length, part in _by_length(members):
                models[_free_name("-".join(filter(None, [*words, length])), models)] = part
    return models


def _traits(run: OldRun) -> tuple[str, Traits]:
    """The model's name, and the settings that act on it."""
    values = run.parameters
    known = [name for name in _MODEL_NAMES if name in values and name not in _NOT_THE_MODEL]
    try:
        settings = Project(Definition(n, values[n], run.path) for n in known).settings
    except PopdaskError:
        # popdask would not run these settings, so each is taken to matter.
        settings = {"model": ("imported",)} | {n.lower(): number(values[n]) for n in known}
    (model,) = settings.pop("model")
    settings.pop("priors", None)
    traits = dict(settings)
    traits["recessive"] = values["RECESSIVEALLELES"] == "1"
    if values.get("LINKAGE") == "1":
        traits["phased"] = values.get("PHASED") == "1"
    if values["LOCPRIOR"] == "1":
        traits["locispop"] = values.get("LOCISPOP") == "1"
    if "1" in (values["LOCPRIOR"], values["USEPOPINFO"]):
        traits["populations"] = run.populations
    traits["program"] = "popdask" if "MODEL" in values else "structure"
    return values["MODEL"] if values.get("MODEL", "").startswith(tuple(MODELS)) else model, traits


def _place(run: OldRun, root: Path) -> Traits:
    """Files of Q tell nothing of their model, but folders may. `run3` and `K2` are no models."""
    folders = run.path.absolute().parent.relative_to(root).parts
    named = [f for f in folders if set(re.findall(r"[^\W\d_]+", f.lower())) - _COUNTING_WORDS]
    return {"folder": "-".join(named)}


def _trait_word(name: str, value: Any) -> str:
    name = name.strip("_").replace("_", "-")
    if isinstance(value, bool):
        return name if value else ""
    if isinstance(value, tuple):
        return f"{len(set(value))}-{name}"
    return value if isinstance(value, str) else "" if value is None else f"{name}-{value:g}"


def _by_length(runs: list[OldRun]) -> Iterator[tuple[str, list[OldRun]]]:
    """Longer runs at higher K are one study. Pilot runs beside the real ones at one K are not."""
    by_length = defaultdict(list)
    for run in runs:
        by_length[_lengths(run)].append(run)
    if len({(run.k, _lengths(run)) for run in runs}) == len({run.k for run in runs}):
        yield "", runs
        return
    for (burnin, sweeps), part in sorted(by_length.items(), key=lambda item: item[0][::-1])[::-1]:
        yield f"{burnin}+{sweeps}", part


def _lengths(run: OldRun) -> tuple[int, ...]:
    return tuple(int(run.parameters[name]) for name in ("BURNIN", "NUMREPS") if run.parameters)


def _free_name(wanted: str, taken: dict[str, Any]) -> str:
    name = safe = re.sub(r"[^\w.+-]", "_", wanted)[:100].lower()
    for count in range(2, len(taken) + 2):
        name = f"{safe}-{count}" if name in taken else name
    return name


def group_of(runs: list[OldRun], ids: pd.Index, with_likelihood: bool) -> xr.Dataset:
    """The replicates of one model at one K."""
    arrays: dict[str, Any] = {"q_mean": [run.q for run in runs]}
    if with_likelihood and all(run.likelihood for run in runs):
        arrays["log_likelihood_mean"], arrays["log_likelihood_variance"] = np.transpose(
            [run.likelihood for run in runs]
        )
    coords: dict[str, Any] = {"sample": ids.to_numpy(str), "cluster": np.arange(1, runs[0].k + 1)}
    shapes = {chances.shape for run in runs for _, chances in run.pedigrees.values()}
    if len(shapes) == 1 and runs[0].k > 1:
        (shape,) = shapes
        resident = arrays["resident_probability"] = np.full((len(runs), len(ids)), np.nan)
        migrant = arrays["migrant_probability"] = np.full((*resident.shape, *shape), np.nan)
        for chain, run in enumerate(runs):
            for row, pedigree in run.pedigrees.items():
                resident[chain, row], migrant[chain, row] = pedigree
        coords["generation"] = np.arange(shape[0])
    variables = {
        name: (_VARIABLES[name].dims, np.asarray(values, _VARIABLES[name].dtype))
        for name, values in arrays.items()
    }
    attrs = dict(zip(("burnin", "sweeps"), _lengths(runs[0]), strict=False))
    return xr.Dataset(variables, coords, attrs | {"files": [run.path.name for run in runs]})
