"""A pack's saved states. Each file is named by its sweep, so a late copy cannot undo progress."""

import re
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from popdask.data.drafts import patiently
from popdask.store.files import Writer, names_in, remove
from popdask.store.manifest import WORK, PackId

STATES = Path(WORK, "states")
_NAME = re.compile(r"(\w+)-(\d+)-(\d+)\.npz")


def saved_sweeps(store: Path, model: str, k: int) -> dict[PackId, list[int]]:
    """The sweeps at which each pack of a group has a state, in rising order."""
    saved: dict[PackId, list[int]] = {}
    for match in filter(None, map(_NAME.fullmatch, names_in(store / states_of(model, k)))):
        saved.setdefault(PackId(model, k, match[1], int(match[2])), []).append(int(match[3]))
    return {pack: sorted(sweeps) for pack, sweeps in saved.items()}


def states_of(model: str, k: int) -> Path:
    """The folder of a group's states, within its store."""
    return STATES / f"{model}.k{k}"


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
        return self.store / states_of(model, k) / f"{role}-{number}-{sweep}.npz"

    def save(self, writer: Writer, sweep: int, arrays: Mapping[str, Any], *, durable: bool) -> None:
        with writer.open(self.file(sweep), durable=durable) as stream:
            np.savez(stream, **arrays)
        for superseded in self.sweeps()[:-1]:
            with suppress(OSError):  # If another process has it open, the next save removes it.
                self.file(superseded).unlink()

    @contextmanager
    def load(self, sweep: int) -> Iterator[Mapping[str, np.ndarray] | None]:
        """A state whose arrays are read one at a time; None if it is gone, or damaged (and then
        it is removed)."""
        try:
            stream = patiently(lambda: self.file(sweep).open("rb"))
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
        remove(self.file(sweep))
        yield None

    def discard(self) -> None:
        for sweep in self.sweeps():
            remove(self.file(sweep))
