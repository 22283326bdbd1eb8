"""Writing users' files: whole or not at all, and never over another by accident."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from popdask.data.drafts import clear_abandoned, replacing
from popdask.data.text.words import NUMBER
from popdask.errors import PopdaskError

if TYPE_CHECKING:
    import pandas as pd

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")


def check_new(path: str | os.PathLike[str], overwrite: bool = False) -> Path:
    """Refuse a path that `new_file` would refuse, for callers with long work to do first."""
    target = Path(path).expanduser()
    try:
        require_outside_stores(target)
        if target.is_dir():
            raise PopdaskError(f"{target} is a folder. Give the name of a file to write.")
        if not target.parent.is_dir():
            raise PopdaskError(f"The folder {target.parent} does not exist. Create it first.")
    except OSError as error:
        raise cannot_write(target, error) from None
    if os.path.lexists(target) and not overwrite:
        raise PopdaskError(f"{target} exists already. Choose another name, or add --overwrite.")
    return target


def require_outside_stores(path: Path) -> None:
    """Whatever is put in a store could replace one of its files, and would be lost with it."""
    place = Path(os.path.realpath(path))
    for folder in (place, *place.parents):
        # Every store has these arrays, whatever its name and the state of its manifest.
        if all(os.path.lexists(folder / "data" / a / "zarr.json") for a in ("sample", "table")):
            raise PopdaskError(f"{path} is inside the store {folder}. Choose a place outside it.")


@contextmanager
def new_file(path: str | os.PathLike[str], overwrite: bool = False) -> Iterator[Path]:
    """A temporary path with the same suffix, which becomes `path` if the block ends well."""
    target = check_new(path, overwrite)
    clear_abandoned(target.parent)
    try:
        with replacing(target, target.parent) as draft:
            yield draft
            check_new(target, overwrite)
    except Exception as error:
        # A library that cannot write may fail again as it tidies up, and so hide the cause.
        cause: BaseException | None = error
        while cause and not isinstance(cause, OSError | PopdaskError):
            cause = cause.__context__
        if isinstance(cause, OSError):
            raise cannot_write(target, cause) from None
        raise


def write_new(contents: str | bytes, path: str | os.PathLike[str], overwrite: bool = False) -> None:
    """Text is written as UTF-8."""
    with new_file(path, overwrite) as draft:
        draft.write_bytes(contents.encode() if isinstance(contents, str) else contents)


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(exist_ok=True)
    except OSError as error:
        raise cannot_write(folder, error) from None


def write_csv(frame: "pd.DataFrame", path: str | os.PathLike[str], overwrite: bool = False) -> None:
    """Write a table as UTF-8; see `csv_text`."""
    write_new(csv_text(frame), path, overwrite)


def csv_text(frame: "pd.DataFrame") -> str:
    """The index is written only if it has a name.

    Text that a spreadsheet would run as a formula gets an apostrophe in front.
    """
    named = any(name is not None for name in frame.index.names)
    safe = frame.reset_index(drop=not named, allow_duplicates=True).rename(columns=_as_text)
    for position, kind in enumerate(safe.dtypes):
        if kind.kind not in "biufmM":
            safe.isetitem(position, safe.iloc[:, position].map(_as_text))
    return safe.to_csv(index=False, lineterminator="\n")


def _as_text(cell: Any) -> Any:
    if isinstance(cell, str) and _FORMULA.match(cell) and not NUMBER.fullmatch(cell):
        return "'" + cell
    return cell


def cannot_write(target: Path, error: OSError) -> PopdaskError:
    return PopdaskError(
        f"{target} could not be written: {error.strerror or error}. "
        "Check that the folder can be written to and that its disk has room."
    )
