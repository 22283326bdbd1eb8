"""Writing users' files: whole or not at all, and never over another by accident."""

import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from popdask.data.text.words import NUMBER
from popdask.errors import PopdaskError

if TYPE_CHECKING:
    import pandas as pd

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")


def check_new(path: str | os.PathLike[str], overwrite: bool = False) -> Path:
    """Refuse a path that `new_file` would refuse, for callers with long work to do first."""
    target = Path(path).expanduser()
    try:
        if target.is_dir():
            raise PopdaskError(f"{target} is a folder. Give the name of a file to write.")
        if not target.parent.is_dir():
            raise PopdaskError(f"The folder {target.parent} does not exist. Create it first.")
    except OSError as error:
        raise cannot_write(target, error) from None
    if os.path.lexists(target) and not overwrite:
        raise PopdaskError(f"{target} exists already. Choose another name, or add --overwrite.")
    return target


@contextmanager
def new_file(path: str | os.PathLike[str], overwrite: bool = False) -> Iterator[Path]:
    """A temporary path with the same suffix, which becomes `path` if the block ends well."""
    target = check_new(path, overwrite)
    try:
        with replacing(target, target.parent) as draft:
            yield draft
            check_new(target, overwrite)
    except OSError as error:
        raise cannot_write(target, error) from None


@contextmanager
def replacing(target: Path, scratch: Path) -> Iterator[Path]:
    """A new file in `scratch`, which takes the place of `target` in one step, or is removed."""
    draft = scratch / f".popdask-{secrets.token_hex(8)}{target.suffix}"
    try:
        yield draft
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.replace(target)
    except BaseException:
        with suppress(OSError):
            draft.unlink()
        raise


def write_csv(frame: "pd.DataFrame", path: str | os.PathLike[str], overwrite: bool = False) -> None:
    """Write a table as UTF-8. The index is written only if it has a name.

    Text that a spreadsheet would run as a formula gets an apostrophe in front.
    """
    named = any(name is not None for name in frame.index.names)
    safe = frame.reset_index(drop=not named, allow_duplicates=True).rename(columns=_as_text)
    for position, kind in enumerate(safe.dtypes):
        if kind.kind not in "biufmM":
            safe.isetitem(position, safe.iloc[:, position].map(_as_text))
    with new_file(path, overwrite) as draft:
        safe.to_csv(draft, index=False, encoding="utf-8", lineterminator="\n", compression=None)


def _as_text(cell: Any) -> Any:
    if isinstance(cell, str) and _FORMULA.match(cell) and not NUMBER.fullmatch(cell):
        return "'" + cell
    return cell


def cannot_write(target: Path, error: OSError) -> PopdaskError:
    return PopdaskError(
        f"{target} could not be written: {error.strerror or error}. "
        "Check that the folder can be written to and that its disk has room."
    )
