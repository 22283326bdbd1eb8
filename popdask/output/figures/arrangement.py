"""The order of individuals along a bar plot, and the groups that label it."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from popdask.data.samples import find_column
from popdask.errors import SettingError, suggest
from popdask.reducers.analysis import Analysis
from popdask.settings.results import PlotOptions


@dataclass(frozen=True)
class Arrangement:
    table: pd.DataFrame
    """Indexed by ID from left to right, with a column for each level of grouping, outer first."""

    def only(self, ids: pd.Index) -> "Arrangement":
        return Arrangement(self.table[self.table.index.isin(ids)])

    def blocks(self, level: int) -> tuple[np.ndarray, list[str]]:
        """The edges of the groups at a level (0 is the outer), and their names."""
        labels = self.table.iloc[:, : level + 1].to_numpy()
        starts = np.flatnonzero(np.r_[True, (labels[1:] != labels[:-1]).any(1)])
        return np.r_[starts, len(labels)], labels[starts, -1].tolist()


def arrange(analysis: Analysis, options: PlotOptions, q: xr.DataArray) -> Arrangement:
    """Group the individuals of `q` as the options ask; sorting by ancestry uses `q`."""
    ids = pd.Index(q["sample"].to_numpy().tolist(), name="id")
    columns = [
        ids.to_series(name="individual") if name.lower() == "id" else analysis.labels(name)
        for name in options.group
    ] or [analysis.labels()]
    table = pd.DataFrame({c.name: c[ids] for c in columns if c is not None}, ids)
    names = pd.unique(table.to_numpy().ravel()).tolist()
    for name in options.order:
        if name not in names:
            hint = suggest(name, names) if names else "Give a column with --group."
            raise SettingError(f"--order: there is no group called {name}. {hint}")
    ranks = [_ranks(table[column], options.order) for column in table]
    groups = (
        np.ravel_multi_index(ranks, [r.max() + 1 for r in ranks]) if ranks else np.zeros(len(ids))
    )
    sort = options.sort or ("input" if ranks else "ancestry")
    within = _keys(analysis, sort, q.to_numpy(), ids, groups)
    return Arrangement(table.iloc[np.lexsort([np.arange(len(ids)), *within, groups])])


def _ranks(labels: pd.Series, first: tuple[str, ...]) -> np.ndarray:
    return pd.Index(list(dict.fromkeys([*first, *labels]))).get_indexer(labels)


def _keys(
    analysis: Analysis, sort: str, q: np.ndarray, ids: pd.Index, groups: np.ndarray
) -> list[np.ndarray]:
    """Sort keys, the least significant first."""
    if sort.lower() == "input":
        return []
    if sort.lower() == "ancestry":
        # Each group starts with the members of its own main cluster, the purest first.
        weight = pd.DataFrame(q).groupby(groups).transform("mean").to_numpy()
        main = q.argmax(1)
        own = main == weight.argmax(1)
        purity = np.where(own, -q.max(1), q.max(1))
        return [purity, main, -weight[np.arange(len(q)), main]]
    if match := re.fullmatch(r"cluster[_ ]?(\d{1,9})", sort.lower()):
        if not 1 <= int(match[1]) <= q.shape[1]:
            raise SettingError(f"--sort {sort}: the clusters are numbered 1 to {q.shape[1]}.")
        return [-q[:, int(match[1]) - 1]]
    samples = analysis.store.samples
    text = ids.to_series() if sort.lower() == "id" else samples[find_column(samples, sort)][ids]
    return [text.to_numpy(str), pd.to_numeric(text, errors="coerce").to_numpy(float)]
