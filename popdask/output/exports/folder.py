"""Writing an export's files into a folder, in place of those of the last export."""

import hashlib
import json
import re
import tempfile
from collections.abc import Callable, Collection
from contextlib import suppress
from os import PathLike
from pathlib import Path

from popdask.data.drafts import draft_folder, patiently
from popdask.data.files import cannot_write, check_new, csv_text, require_outside_stores
from popdask.errors import PopdaskError, some
from popdask.output.exports.formats import Files
from popdask.reducers.analysis import Analysis
from popdask.settings.results import ExportOptions

RECORD = ".popdask-export.json"
"""For each format, the files that popdask wrote here and their checksums."""


def write_export(
    files: Callable[[Analysis, ExportOptions], Files],
    analysis: Analysis,
    folder: str | PathLike[str],
    options: ExportOptions,
    overwrite: bool = False,
) -> list[Path]:
    """Write a format's files into `folder`: all of them, or none if one would replace a file.

    With `overwrite`, the files of the last export in this format go, unless they have been edited.
    """
    analysis.require_chains()
    target = Path(folder).expanduser()
    if target.is_file():
        raise PopdaskError(f"{target} is a file. Give the name of a folder to write into.")
    require_outside_stores(target)
    if not target.parent.is_dir():
        raise PopdaskError(f"The folder {target.parent} does not exist. Create it first.")
    place = target if target.is_dir() else target.parent
    try:
        # The slow part goes into a file without a name, of which a kill leaves nothing.
        with tempfile.TemporaryFile(dir=place) as spool:
            sizes, checksums = {}, {}
            for name, contents in files(analysis, options):
                if (target / name).parent.is_dir():
                    check_new(target / name, overwrite)
                if not isinstance(contents, bytes):
                    text = contents if isinstance(contents, str) else csv_text(contents)
                    contents = text.encode()
                sizes[name], checksums[name] = spool.write(contents), _checksum(contents)
            record = _read_record(target)
            if overwrite and options.to not in record:
                _refuse_lookalikes(target, sizes, record)
            spool.seek(0)
            with draft_folder(place) as drafts:
                for number, size in enumerate(sizes.values()):
                    (drafts / str(number)).write_bytes(spool.read(size))
                earlier = record.get(options.to, {})
                stale = {n: earlier.pop(n) for n in earlier.keys() - sizes.keys() if overwrite}
                record[options.to] = earlier | checksums
                (drafts / RECORD).write_text(json.dumps(record, sort_keys=True), "utf-8")
                _remove(target, stale)
                for draft, name in [(RECORD, RECORD), *enumerate(sizes)]:
                    (target / name).parent.mkdir(parents=True, exist_ok=True)
                    patiently((drafts / str(draft)).replace, target / name)
    except OSError as error:
        raise cannot_write(target, error) from None
    return [target / name for name in sizes]


def _checksum(contents: bytes) -> str:
    return hashlib.sha256(contents).hexdigest()


def _read_record(folder: Path) -> dict[str, dict[str, str]]:
    with suppress(FileNotFoundError, ValueError, TypeError, AttributeError):
        return {to: dict(files) for to, files in json.loads((folder / RECORD).read_bytes()).items()}
    return {}


def _remove(folder: Path, checksums: dict[str, str]) -> None:
    """A record may come from anyone, so it cannot lead out of its folder."""
    folder = folder.resolve()
    for name, checksum in checksums.items():
        file = folder / name
        if not (file.is_file() and file.resolve().is_relative_to(folder)):
            continue
        if _checksum(file.read_bytes()) == checksum:
            patiently(file.unlink)
            with suppress(OSError):  # at the first folder that still holds something
                for parent in file.relative_to(folder).parents[:-1]:
                    (folder / parent).rmdir()


def _refuse_lookalikes(
    folder: Path, names: Collection[str], record: dict[str, dict[str, str]]
) -> None:
    """Without a record, a file that differs from a new one only in its numbers may be a user's."""
    shapes = {re.sub(r"\d+", "0", name) for name in names}
    patterns = {re.sub(r"\d+", "*", name) for name in names}
    found = {file.relative_to(folder).as_posix() for one in patterns for file in folder.glob(one)}
    unknown = found.difference(names, *record.values())
    if stale := sorted(name for name in unknown if re.sub(r"\d+", "0", name) in shapes):
        raise PopdaskError(
            f"{folder} holds {some(stale, 3)}, which would be taken for part of this export, and "
            "popdask has no record of writing that. Choose a new folder."
        )
