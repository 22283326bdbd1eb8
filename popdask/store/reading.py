"""A store, opened for reading. Nothing in it is ever run: it holds only JSON and plain arrays."""

from contextlib import suppress
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from popdask.errors import StoreError, some, suggest
from popdask.store.inputs import read_genotypes, read_samples, same_inputs
from popdask.store.manifest import Manifest, damaged_manifest
from popdask.store.repeating import repeat_command
from popdask.store.snapshot import BEFORE, read_snapshot

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

    from popdask.data.genotypes import Genotypes
    from popdask.models.problem import Problem


class Store:
    """The settings, input and groups of a run. Each part is read when it is first used.

    A store of imported results has no `settings`, `genotypes` or `problems`. One with an
    unfinished extension is seen as it was before that began, and `extending` is then true.
    """

    def __init__(
        self, path: str | PathLike[str], earlier: "Store | None" = None, *, live: bool = False
    ) -> None:
        """`earlier` is this store as the same command opened it before, and lends its input.
        With `live`, an unfinished extension is seen as it stands."""
        self.path = Path(path).expanduser().absolute()
        before = None if live else read_snapshot(self.path)
        self.extending = before is not None
        self.manifest = before or Manifest.read(self.path)
        self.settings = self.manifest.settings
        self.provenance = self.manifest.provenance
        self.groups = list(self.manifest.plans)
        for name in ("samples", "genotypes", "problems") if earlier else ():
            setattr(self, name, getattr(earlier, name))

    def __repr__(self) -> str:
        return f"Store({str(self.path)!r})"

    @property
    def repeat_command(self) -> str | None:
        """The shell line that computes these results again. None if they were imported, if the
        data or a table was given in memory, or if the store is older than this record."""
        return repeat_command(self.path, self.manifest)

    @cached_property
    def samples(self) -> "pd.DataFrame":
        return read_samples(self.path)

    @cached_property
    def genotypes(self) -> "Genotypes | None":
        return read_genotypes(self.path, self.samples)

    @cached_property
    def problems(self) -> "dict[str, Problem]":
        if self.settings is None or self.genotypes is None:
            return {}
        from popdask.store.problems import from_record, of_format_1

        if (records := self.manifest.problems) is None:
            return of_format_1(self.genotypes, self.settings)
        try:
            return {n: from_record(n, r, self.genotypes, self.settings) for n, r in records.items()}
        except (LookupError, TypeError, ValueError, AttributeError):
            raise damaged_manifest(self.path) from None

    def group(self, model: str, k: int) -> "xr.Dataset":
        """One model at one K. Values are read from disk each time they are used.

        The coordinates `done` (chain), `fold_done` (fold, chain) and `ladder_done` (ladder) tell
        what had finished when the group was opened.
        """
        from popdask.store.datasets import open_group

        if (model, k) not in self.manifest.plans:
            held = [each for name, each in self.groups if name == model]
            hint = f"It has K = {some(held, 30)}." if held else suggest(model, dict(self.groups))
            raise StoreError(f"{self.path} has no {model} at K = {k}. {hint}")
        folder = self.path / BEFORE if self.extending else self.path
        return open_group(self.path, folder / self.manifest.plans[model, k].key)


def holds_inputs(store: Store, genotypes: "Genotypes") -> bool:
    """Whether a store has these very data, undamaged."""
    with suppress(StoreError):
        return bool(store.genotypes and same_inputs(store.genotypes, genotypes))
    return False
