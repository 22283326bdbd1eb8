"""A whole store, reduced on demand, with clusters numbered alike across K and across models."""

from collections.abc import Callable
from functools import cached_property, wraps
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import xarray as xr

from popdask.data.samples import find_column, location_column
from popdask.errors import SettingError, StoreError, some, suggest
from popdask.reducers.alignment.switching import read_chains
from popdask.reducers.fit import Fit, finished_chains
from popdask.reducers.frequencies import one_population_likelihood
from popdask.store.files import command
from popdask.store.reading import Store

NO_SITE = "(none)"
_SMALLER_K_WEIGHT = 0.05
"""Clusters are numbered after the first model at the same K. A smaller K only breaks ties."""
_STRUCTURE_MARGIN = 2.0

Reduced = TypeVar("Reduced")


class Analysis:
    """The finished chains of a store, as they stood when it was opened."""

    def __init__(self, store: Store, earlier: "Analysis | None" = None) -> None:
        """`earlier` is of the same run when it was shorter. What still holds of it is reused."""
        self.store, plans = store, store.manifest.plans
        same = [
            key for key in plans if earlier and earlier.store.manifest.plans.get(key) == plans[key]
        ]
        self.stored: dict[tuple[str, int], xr.Dataset] = {
            key: earlier.stored[key] if earlier and key in same else store.group(*key)
            for key in plans
        }
        """Every group by (model, K), unfinished chains included."""
        self.finished: dict[tuple[str, int], xr.Dataset] = {
            key: earlier.finished[key] if earlier and key in same else finished_chains(group)
            for key, group in self.stored.items()
            if "q_mean" in group and group["done"].any()
        }
        self.memo: dict[Any, Any] = {}
        self._chains: dict[tuple[str, int], xr.Dataset] = {
            key: one
            for key, one in (earlier._chains if earlier else {}).items()
            if key in same and ((key[0], 1) in same or (key[0], 1) not in plans)
        }
        self._fits: dict[tuple[str, int], Fit] = {}

    @property
    def models(self) -> list[str]:
        """The models with a finished chain, in the order of the run; variants come last."""
        names = dict.fromkeys([*self.store.problems, *(model for model, _ in self.finished)])
        return sorted(filter(self.ks, names), key=lambda name: self.variant(name) is not None)

    @property
    def originals(self) -> list[str]:
        """The models that are not balanced or shuffled variants of another."""
        return [model for model in self.models if self.variant(model) is None]

    def variant(self, model: str) -> str | None:
        problem = self.store.problems.get(model)
        return problem.variant if problem else None

    def variants(self, model: str) -> list[str]:
        """The balanced and shuffled variants of a model."""
        problems = self.store.problems
        return [m for m in self.models if self.variant(m) and problems[m].original == model]

    def ks(self, model: str) -> list[int]:
        return sorted(k for name, k in self.finished if name == model)

    def unfinished(self, model: str, k: int) -> int:
        return int((~self.stored[model, k]["done"].to_numpy()).sum())

    def sought_migrants(self, fit: Fit) -> bool:
        problem = self.store.problems.get(fit.model)
        return "migrant_probability" in fit.group and (
            not problem or problem.uses("migration_prior")
        )

    def command(self, verb: str, *arguments: object) -> str:
        """A popdask command on this store, quoted for a shell."""
        return command(verb, self.store.path, *arguments)

    def require_chains(self) -> None:
        if not self.finished:
            raise StoreError(f"No chain has finished yet. Run: {self.command('resume')}")

    def find_model(self, name: str | None) -> str:
        """The model of that name, in any letter case; by default the first."""
        self.require_chains()
        if name is None:
            return self.models[0]
        known = {model.casefold(): model for model, _ in self.stored}
        if name.casefold() not in known:
            raise SettingError(f"There is no model called {name}. {suggest(name, known.values())}")
        if (model := known[name.casefold()]) not in self.models:
            raise StoreError(f"No chain of {model} has finished. Run: {self.command('resume')}")
        return model

    def fit(self, model: str, k: int) -> Fit:
        """The modes of one model at one K."""
        if (model, k) in self._fits:
            return self._fits[model, k]
        if (model, k) not in self.stored:
            raise SettingError(f"{model} has results for K = {some(self.ks(model), 20)}, not {k}.")
        if (model, k) not in self.finished:
            raise StoreError(
                f"No chain of {model} at K = {k} has finished. Run: {self.command('resume')}"
            )
        settings = self.store.settings
        self._fits[model, k] = Fit(
            model,
            self.finished[model, k],
            self.chains(model, k),
            guides=self._guides(model, k),
            precision=settings.precision if settings and not settings.fixed_length else None,
            anchored=self._anchored,
        )
        return self._fits[model, k]

    def chains(self, model: str, k: int) -> xr.Dataset:
        """The one pass over a group's draws; see `read_chains`."""
        if (model, k) not in self._chains:
            self._chains[model, k] = read_chains(
                self.finished[model, k], self._one_population(model)
            )
        return self._chains[model, k]

    def fits(self, model: str | None = None) -> list[Fit]:
        """Every fit of one model, or of all."""
        return [self.fit(m, k) for m in ([model] if model else self.models) for k in self.ks(m)]

    @cached_property
    def site_column(self) -> str | None:
        """The column of sampling sites that the run used, or would have used."""
        settings = self.store.settings
        return location_column(self.store.samples, settings.location if settings else None)

    def labels(self, column: str | None = None) -> pd.Series | None:
        """Each individual's value in a column; by default its site, if there are sites."""
        column = find_column(self.store.samples, column) if column else self.site_column
        return None if column is None else self.store.samples[column].replace("", NO_SITE)

    @property
    def _anchored(self) -> bool:
        settings = self.store.settings
        if settings is None:
            return any("resident_probability" in group for group in self.stored.values())
        return settings.use_pop_info

    def _guides(self, model: str, k: int) -> list[tuple[float, xr.DataArray]]:
        guides = []
        leader = self.store.problems[model].original if self.variant(model) else self.models[0]
        if leader != model and (nearest := [n for n in self.ks(leader) if 1 < n <= k]):
            guides.append((1.0, self.fit(leader, nearest[-1]).major.q))
        if smaller := [n for n in self.ks(model) if 1 < n < k]:
            guides.append((_SMALLER_K_WEIGHT, self.fit(model, smaller[-1]).major.q))
        return guides

    def _one_population(self, model: str) -> float:
        """The mean log-likelihood above which clusters explain more than chance would."""
        single = self.finished.get((model, 1), xr.Dataset())
        if "penalised_likelihood" in single:
            mean = float(single["log_likelihood_mean"].mean())
            variance = float(single["log_likelihood_variance"].mean())
        elif problem := self.store.problems.get(model):
            if (key := ("one population", model)) not in self.memo:
                self.memo[key] = one_population_likelihood(problem.genotypes)
            mean, variance = self.memo[key]
        else:
            return -np.inf
        return mean + _STRUCTURE_MARGIN * np.sqrt(variance)


def remembered(reducer: Callable[..., Reduced]) -> Callable[..., Reduced]:
    """Compute `reducer(analysis, ...)` once for each analysis and arguments."""

    @wraps(reducer)
    def once(analysis: Analysis, *arguments: Any) -> Reduced:
        key = (reducer, *arguments)
        if key not in analysis.memo:
            analysis.memo[key] = reducer(analysis, *arguments)
        return analysis.memo[key]

    return once
