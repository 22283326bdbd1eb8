"""Writing an export's files into a folder."""

import shutil
import tempfile
from collections.abc import Callable
from os import PathLike
from pathlib import Path

import pandas as pd

from popdask.data.files import cannot_write, check_new, write_csv
from popdask.errors import PopdaskError
from popdask.output.exports.formats import Files
from popdask.reducers.analysis import Analysis
from popdask.settings.results import ExportOptions


def write_export(
    files: Callable[[Analysis, ExportOptions], Files],
    analysis: Analysis,
    folder: str | PathLike[str],
    options: ExportOptions,
    overwrite: bool = False,
) -> list[Path]:
    """Write a format's files into `folder`: all of them, or none if one would replace a file."""
    analysis.require_chains()
    target = Path(folder).expanduser()
    if target.is_file():
        raise PopdaskError(f"{target} is a file. Give the name of a folder to write into.")
    if target.resolve().is_relative_to(analysis.store.path.resolve()):
        raise PopdaskError(f"{target} is inside the store. Give a folder of its own.")
    if not target.parent.is_dir():
        raise PopdaskError(f"The folder {target.parent} does not exist. Create it first.")
    try:
        with tempfile.TemporaryDirectory(
            ".popdask", ".", target if target.is_dir() else target.parent
        ) as drafts:
            names = []
            for name, contents in files(analysis, options):
                if (target / name).parent.is_dir():
                    check_new(target / name, overwrite)
                _write(Path(drafts, name), contents)
                names.append(name)
            for name in names:
                (target / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.move(Path(drafts, name), target / name)
    except OSError as error:
        raise cannot_write(target, error) from None
    return [target / name for name in names]


def _write(path: Path, contents: pd.DataFrame | str | bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(contents, str):
        path.write_text(contents, encoding="utf-8", newline="\n")
    elif isinstance(contents, bytes):
        path.write_bytes(contents)
    else:
        write_csv(contents, path)
