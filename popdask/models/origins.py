"""Individuals of known origin: who is flagged, and which cluster each calls home."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from popdask.data import samples
from popdask.errors import SettingError, some
from popdask.settings.run import RunSettings

NO_HOME = -1
_FLAGS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False, "": False}


@dataclass(frozen=True, eq=False)
class Origins:
    population: np.ndarray
    """Each individual's index into `names`, or `NO_HOME`."""
    trusted: np.ndarray
    """Whose given population the model takes as known (STRUCTURE's USEPOPINFO)."""
    informs: np.ndarray
    """Whose alleles the frequencies are learnt from."""
    names: tuple[str, ...]
    clusters: dict[int, list[int]]
    """At each K, each population's cluster, counted from 0. From K upwards it means unknown."""

    def home(self, k: int) -> np.ndarray:
        """Each individual's given population as a cluster, or `NO_HOME`."""
        clusters = np.array([*(self.clusters[k] if self.names else ()), NO_HOME])
        return np.where(clusters < k, clusters, NO_HOME)[self.population]

    def governed(self, k: int) -> np.ndarray:
        """Who follows the model of migrants. With one cluster there is nowhere to come from."""
        return self.trusted & (self.home(k) != NO_HOME) & (k > 1)

    def unknown(self, k: int) -> list[str]:
        """The given populations that have no cluster at this K."""
        return [name for n, name in enumerate(self.names) if not 0 <= self.clusters[k][n] < k]

    def take(self, rows: np.ndarray) -> "Origins":
        population, trusted, informs = self.population[rows], self.trusted[rows], self.informs[rows]
        return Origins(population, trusted, informs, self.names, self.clusters)

    def at(self, ks: tuple[int, ...]) -> "Origins":
        """With clusters for these K too. Those that it has are kept."""
        new = {k: self._clusters_at(k) for k in ks if k not in self.clusters}
        return replace(self, clusters=self.clusters | new)

    def _clusters_at(self, k: int) -> list[int]:
        """Populations numbered 1, 2, ... are those clusters, as in STRUCTURE, if any is up to K.

        Otherwise they become clusters in the order in which flagged individuals show them.
        """
        numbers = [int(name) - 1 for name in self.names if name.isdecimal() and len(name) < 9]
        if len(numbers) == len(self.names) and any(0 <= n < k for n in numbers):
            return [max(number, NO_HOME) for number in numbers]
        if self.trusted.any() and 1 < k < len(self.names):
            raise SettingError(
                f"There are {len(self.names)} known populations ({some(self.names)}), which do "
                f"not fit in K = {k} clusters. Use -k {len(self.names)} or more."
            )
        return list(range(len(self.names)))


def find_origins(table: pd.DataFrame, settings: RunSettings) -> Origins:
    everyone = np.ones(len(table), bool)
    population, names = np.full(len(table), NO_HOME), list[str]()
    needs_flags = settings.use_pop_info or settings.reference_panel
    flagged = known_flags(table, settings) if needs_flags else everyone
    if settings.use_pop_info or settings.start_at_pop_info:
        column = settings.origin or _first_column(table, "population", "pop")
        if column is None:
            raise SettingError("The data give no populations. Name their column with --origin.")
        flagged = flagged & (table[samples.find_column(table, column)] != "").to_numpy()
        _, names = samples.labels(table[flagged], column)
        population = pd.Index(names).get_indexer(table[samples.find_column(table, column)])
    informs = flagged if settings.reference_panel else everyone
    return Origins(population, flagged & settings.use_pop_info, informs, tuple(names), {})


def _first_column(table: pd.DataFrame, *names: str) -> str | None:
    return next((name for name in names if samples.has_column(table, name)), None)


def known_flags(table: pd.DataFrame, settings: RunSettings) -> np.ndarray:
    column = settings.flag or _first_column(table, "flag", "popflag")
    if column is None:
        if settings.reference_panel:
            raise SettingError("--reference-panel needs a 0/1 column. Name it with --flag.")
        return np.ones(len(table), bool)
    flags = table[samples.find_column(table, column)].str.lower().map(_FLAGS)
    if flags.isna().any():
        wrong = some(table.index[flags.isna()])
        raise SettingError(f"{column} must be 0 or 1, and is not for {wrong}.")
    if not flags.any():
        raise SettingError(f"{column} is 0 for everyone. Set it to 1 where the origin is known.")
    return flags.to_numpy(bool)
