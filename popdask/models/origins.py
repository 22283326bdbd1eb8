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
    home: np.ndarray
    """Each individual's given population as a cluster, counted from 0, or `NO_HOME`."""
    trusted: np.ndarray
    """Whose given population the model takes as known (STRUCTURE's USEPOPINFO)."""
    informs: np.ndarray
    """Whose alleles the frequencies are learnt from."""
    names: tuple[str, ...] = ()
    """The population behind each cluster, in order, unless populations are cluster numbers."""

    def has_home(self, k: int) -> np.ndarray:
        return (self.home != NO_HOME) & (self.home < k)

    def governed(self, k: int) -> np.ndarray:
        """Who follows the model of migrants. With one cluster there is nowhere to come from."""
        return self.trusted & self.has_home(k) & (k > 1)

    def take(self, rows: np.ndarray) -> "Origins":
        return replace(
            self, home=self.home[rows], trusted=self.trusted[rows], informs=self.informs[rows]
        )


def find_origins(table: pd.DataFrame, settings: RunSettings) -> Origins:
    """Populations numbered 1, 2, ... are those clusters, as in STRUCTURE.

    Other names become clusters in the order in which flagged individuals show them.
    """
    everyone = np.ones(len(table), bool)
    home, names = np.full(len(table), NO_HOME), ()
    needs_flags = settings.use_pop_info or settings.reference_panel
    flagged = _flags(table, settings) if needs_flags else everyone
    if settings.use_pop_info or settings.start_at_pop_info:
        home, names = _homes(table, settings, flagged)
    informs = flagged if settings.reference_panel else everyone
    return Origins(home, flagged & settings.use_pop_info, informs, names)


def _first_column(table: pd.DataFrame, *names: str) -> str | None:
    return next((name for name in names if samples.has_column(table, name)), None)


def _flags(table: pd.DataFrame, settings: RunSettings) -> np.ndarray:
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


def _homes(
    table: pd.DataFrame, settings: RunSettings, flagged: np.ndarray
) -> tuple[np.ndarray, tuple]:
    column = settings.origin or _first_column(table, "population", "pop")
    if column is None:
        raise SettingError("The data give no populations. Name their column with --origin.")
    column = samples.find_column(table, column)
    _, names = samples.labels(table[flagged], column)
    numbers = {name: int(name) - 1 for name in names if name.isdecimal() and len(name) < 9}
    if len(numbers) == len(names) and any(0 <= n < max(settings.k) for n in numbers.values()):
        return table[column].map(numbers).fillna(NO_HOME).to_numpy(int), ()
    too_few = [k for k in settings.k if 1 < k < len(names)]
    if settings.use_pop_info and too_few:
        raise SettingError(
            f"{column} names {len(names)} known populations ({some(names)}), which do not fit in "
            f"K = {too_few[0]} clusters. Use -k {len(names)} or more."
        )
    order = {name: index for index, name in enumerate(names)}
    return table[column].map(order).fillna(NO_HOME).to_numpy(int), tuple(names)
