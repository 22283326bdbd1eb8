"""A store, opened for reading. Nothing in it is ever run: it holds only JSON and plain arrays."""

from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from popdask.errors import StoreError, some, suggest
from popdask.store.inputs import read_genotypes, read_samples
from popdask.store.manifest import Manifest, damaged_manifest

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

    from popdask.data.genotypes import Genotypes
    from popdask.models.problem import Problem


class Store:
    """The settings, input and groups of a run. Each part is read when it is first used.

    A store of imported results has no `settings`, `genotypes` or `problems`.
    """

    def __init__(self, path: str | PathLike[str], earlier: "Store | None" = None) -> None:
        """`earlier` is this store as the same command opened it before, and lends its input."""
        self.path = Path(path).expanduser().absolute()
        self.manifest = Manifest.read(self.path)
        self.settings = self.manifest.settings
        self.provenance = self.manifest.provenance
        self.groups = list(self.manifest.plans)
        for name in ("samples", "genotypes", "problems") if earlier else ():
            setattr(self, name, getattr(earlier, name))

    def __repr__(self) -> str:
        return f"Store({str(self.path)!r})"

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
        return open_group(self.path, self.path / self.manifest.plans[model, k].key)
