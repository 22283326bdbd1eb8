"""Tells a store's own files from any that a user has put among them."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from popdask.errors import StoreError, some

_OURS = re.compile(
    r"""look\.json | (.*/)?(zarr\.json|c(\.\d+)*)
    | work/(before/work/)?states/[^/]+/\w+-\d+-\d+\.npz
    | work/(lock|logs/(job\d+_\w+\.log|popdask-[\w-]*\.p?o\d+)|(run|ended)-[0-9a-f]{12}/.*)""",
    re.VERBOSE,
)
_LITTER = re.compile(r"\.DS_Store|\._.*|Thumbs\.db|desktop\.ini|\.nfs[0-9a-f]+")
"""What file browsers and file systems leave in any folder."""


def _files(store: Path, part: Path) -> Iterator[tuple[Path, bool]]:
    """Each file below `part`, by its path within the store, and whether popdask wrote it."""
    for folder, _, names in os.walk(store / part):
        place = Path(folder).relative_to(store)
        for file in (place / name for name in names if not _LITTER.fullmatch(name)):
            yield file, bool(_OURS.fullmatch(file.as_posix()))


def own_files(store: Path, part: Path) -> list[Path]:
    return [file for file, ours in _files(store, part) if ours]


def require_only_ours(store: Path, part: Path = Path(), known: set[str] | None = None) -> None:
    """Refuse to go on with removing a part. `known` are the names that belong at its top."""
    foreign = {
        str(file)
        for file, ours in _files(store, part)
        if not ours or (known is not None and file.parts[0] not in known)
    }
    if foreign:
        raise StoreError(
            f"{store} also holds {some(sorted(foreign))}, which popdask did not write and would "
            "now destroy. Move that out of the store first."
        )
