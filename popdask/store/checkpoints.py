"""A pack's saved states. Each file is named by its sweep, so a late copy cannot undo progress."""

import re
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from popdask.store.files import Writer, names_in
from popdask.store.manifest import WORK, PackId

_NAME = re.compile(r"(\w+)-(\d+)-(\d+)\.npz")


def saved_sweeps(store: Path, model: str, k: int) -> dict[PackId, list[int]]:
    """The sweeps at which each pack of a group has a state, in rising order."""
    saved: dict[PackId, list[int]] = {}
    for match in filter(None, map(_NAME.fullmatch, names_in(_folder(store, model, k)))):
        saved.setdefault(PackId(model, k, match[1], int(match[2])), []).append(int(match[3]))
    return {pack: sorted(sweeps) for pack, sweeps in saved.items()}


def _folder(store: Path, model: str, k: int) -> Path:
    return store / WORK / "states" / f"{model}.k{k}"


@dataclass(frozen=True)
class Checkpoints:
    store: Path
    pack: PackId

    def sweeps(self) -> list[int]:
        start = f"{self.pack.role}-{self.pack.number}-"
        names = (name for name in names_in(self.file(0).parent) if name.startswith(start))
        return sorted(int(match[3]) for match in map(_NAME.fullmatch, names) if match)

    def file(self, sweep: int) -> Path:
        model, k, role, number = self.pack
        return _folder(self.store, model, k) / f"{role}-{number}-{sweep}.npz"

    def save(self, writer: Writer, sweep: int, arrays: Mapping[str, Any], *, durable: bool) -> None:
        with writer.open(self.file(sweep), durable=durable) as stream:
            np.savez(stream, **arrays)
        for superseded in self.sweeps()[:-1]:
            self.file(superseded).unlink(missing_ok=True)

    @contextmanager
    def load(self, sweep: int) -> Iterator[Mapping[str, np.ndarray] | None]:
        """A state whose arrays are read one at a time; None if it is gone, or damaged (and then
        it is removed)."""
        try:
            stream = self.file(sweep).open("rb")
        except FileNotFoundError:
            yield None
            return
        with stream:
            try:
                intact = zipfile.ZipFile(stream).testzip() is None
            except (zipfile.BadZipFile, EOFError, ValueError, RuntimeError):
                intact = False
            if intact:
                stream.seek(0)
                yield np.load(stream, allow_pickle=False)
                return
        self.file(sweep).unlink(missing_ok=True)
        yield None

    def discard(self) -> None:
        for sweep in self.sweeps():
            self.file(sweep).unlink(missing_ok=True)
