"""The record of what is done: one flag a chain, in a chunk that its pack writes last."""

from pathlib import Path

import numpy as np

from popdask.models.variables import ROLES
from popdask.store.arrays import Array, Position, chunk_name
from popdask.store.files import names_in
from popdask.store.manifest import LANES, PackId

FLAGS = {role.flag: role.dims for role in ROLES.values()}
PER_PACK = {"chain": LANES, "fold": 1, "ladder": 1}


def pack_position(pack: PackId) -> Position:
    """How the position of each of a pack's chunks begins."""
    fold = ROLES[pack.role].fold
    return (pack.number,) if fold is None else (fold, pack.number)


def flag_file(group: Path, pack: PackId) -> Path:
    return group / ROLES[pack.role].flag / chunk_name(pack_position(pack))


def finished_positions(flag: Array) -> list[Position]:
    names = set(names_in(flag.folder))
    return [position for position in flag.positions() if chunk_name(position) in names]


def read_flag(flag: Array, finished: list[Position]) -> np.ndarray:
    values = np.zeros(flag.shape, bool)
    for position in finished:
        part = values[flag.region(position)]
        part[...] = flag.read_chunk(position)[tuple(map(slice, part.shape))]
    return values
