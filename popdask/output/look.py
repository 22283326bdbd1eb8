"""The user's colours and names for the clusters, in force while results are shown."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

import pandas as pd

from popdask.errors import SettingError, listed
from popdask.reducers.analysis import Analysis
from popdask.settings.results import LookOptions
from popdask.store.look import read_look

_NUMBERED = re.compile(r"(?<![^_ ])cluster[_ ](\d+)(?![^_ ])")


class Look(NamedTuple):
    colours: tuple[str, ...] = ()
    names: tuple[tuple[str, ...], ...] = ()
    """A set names the clusters only at the K that it is as long as; the first such set wins."""


_PLAIN = Look()
_LOOK = ContextVar("look", default=_PLAIN)


@contextmanager
def looking(analysis: Analysis, given: LookOptions | None = None) -> Iterator[None]:
    """Use what is `given`, else what is saved in the store, else the known populations' names."""
    if given is None and _LOOK.get() is not _PLAIN:
        yield
        return
    saved, given = read_look(analysis.store.path), given or LookOptions()
    if (names := given.cluster_names) and all(k != len(names) for _, k in analysis.stored):
        raise SettingError(f"There are {len(names)} names, and no results at K = {len(names)}.")
    sets = (names, *map(tuple, saved.get("names", ())), *_origin_names(analysis))
    token = _LOOK.set(Look(given.colors or tuple(saved.get("colors", ())), sets))
    try:
        yield
    finally:
        _LOOK.reset(token)


def _origin_names(analysis: Analysis) -> Iterator[tuple[str, ...]]:
    problem = next(iter(analysis.store.problems.values()), None)
    if problem and problem.settings.use_pop_info:
        origins = problem.origins
        for k, homes in origins.clusters.items() if not "".join(origins.names).isdecimal() else ():
            names = dict(zip(homes, origins.names, strict=True))
            yield tuple(names.get(c, f"cluster {c + 1}") for c in range(k))


def chosen_colours() -> tuple[str, ...]:
    return _LOOK.get().colours


def chosen_names(k: int) -> tuple[str, ...]:
    return next((names for names in _LOOK.get().names if len(names) == k), ())


def cluster_names(k: int) -> list[str]:
    return list(chosen_names(k)) or [f"Cluster {number}" for number in range(1, k + 1)]


def clusters_in_words(numbers: Iterable[int], k: int) -> str:
    """`clusters 1 and 3`, or their names. They are counted from 1."""
    numbers = list(numbers)
    if names := chosen_names(k):
        return listed(names[number - 1] for number in numbers)
    return f"cluster{'s' * (len(numbers) > 1)} {listed(numbers)}"


def named(table: pd.DataFrame, k: int | None = None) -> pd.DataFrame:
    """With names for `cluster_1` and so on. By default K is the largest such number."""
    numbers = [int(n) for column in table for n in _NUMBERED.findall(str(column))]
    if not (names := chosen_names(k or max(numbers, default=0))):
        return table

    def name(text: object) -> object:
        return (
            _NUMBERED.sub(lambda m: names[int(m[1]) - 1], text) if isinstance(text, str) else text
        )

    table = table.copy()
    if "most_likely" in table:
        table["most_likely"] = table["most_likely"].map(name)
    for column in {"cluster", "reference_cluster"} & set(table.columns):
        table[column] = table[column].map(dict(enumerate(names, 1)))
    if "cluster" in table.index.names:
        numbered: dict = dict(enumerate(names, 1))
        numbered |= {f"cluster_{number}": text for number, text in numbered.items()}
        table = table.rename(index=numbered, level="cluster")
    return table.rename(columns=name)
