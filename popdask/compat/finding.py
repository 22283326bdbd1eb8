"""Which files of a folder are results. Old projects keep much else beside them."""

import os
import re
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from pathlib import Path

from popdask.compat.old_results import Q_NAME, OldRun, read_any_q, read_f
from popdask.compat.writing import FREQUENCIES
from popdask.data.text.decoding import TextFile
from popdask.errors import InputError, some

_F_NAME = re.compile(r".*_f(\.txt)?", re.IGNORECASE)
_MAYBE_Q = re.compile(r"clumpp.*|.*\.(csv|tsv|output|outfile|indfile|indivq|indq)", re.IGNORECASE)
_BESIDE_F = re.compile(r"(.*)_(q|\d+)")
"""A run's own Q, and its interim reports."""
_MOST_FILES = 200_000


def find_files(sources: list[Path]) -> list[Path]:
    """Every file among and under the sources, in an order that counts run 2 before run 10."""
    files: dict[Path, Path] = {}
    for source in sources:
        if not source.exists():
            raise InputError.at(source, None, "there is no such folder or file. Check the path.")
        for path in _files_in(source) if source.is_dir() else [source]:
            files.setdefault(path.resolve(), path)
    return sorted(files.values(), key=_natural)


def find_runs(sources: list[Path], files: list[Path], encoding: str | None = None) -> list[OldRun]:
    """Tables, and CLUMPP's files, are mostly made from the runs beside them. So they count only
    where they are named, or where there is nothing else."""
    paths, runs = set(files), []
    for path in files:
        if (beside := _BESIDE_F.fullmatch(path.name)) and path.with_name(f"{beside[1]}_f") in paths:
            continue
        if Q_NAME.fullmatch(path.name):
            runs += read_any_q(path, encoding)
        elif _F_NAME.fullmatch(path.name) or _is_renamed_f(path):
            runs.append(read_f(path, encoding))
        elif path in sources:
            with suppress(InputError) if len(sources) > 1 else nullcontext():
                runs += read_any_q(path, encoding)
    for path in files if not runs else ():
        if _MAYBE_Q.fullmatch(path.name):
            with suppress(InputError):
                runs += read_any_q(path, encoding)
    if not runs:
        raise InputError(
            f"There are no results in {some(sources)}. Give a folder, unzipped, of STRUCTURE's "
            "files that end in _f, of files that end in _q, .Q, .meanQ or .qopt, of CLUMPP's "
            "output, or of proportions as CSV. Name a file alone to learn what is wrong with it."
        )
    return runs


def _files_in(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise InputError.at(error.filename, None, f"{error.strerror}. Check its permissions.")

    count = 0
    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = [f for f in folders if not f.startswith(".") and not f.endswith(".zarr")]
        if (count := count + len(names)) > _MOST_FILES:
            raise InputError.at(
                folder, None, f"there are over {_MOST_FILES:,} files. Give the results' own folder."
            )
        paths = (Path(parent, name) for name in names if not name.startswith("."))
        yield from filter(Path.is_file, paths)


def _is_renamed_f(path: Path) -> bool:
    """A saved copy of the screen has the same banner, but no allele frequencies."""
    try:
        with path.open("rb") as stream:
            start = stream.read(400)
    except OSError as error:
        raise InputError.at(path, None, f"{error.strerror}. Check its permissions.") from None
    banner = re.match(rb"\s*-{20,}\s+[^\r\n]*STRUCTURE by Pritchard", start)
    return bool(banner) and any(line.startswith(FREQUENCIES) for _, line in TextFile(path).lines())


def _natural(path: Path) -> list[str]:
    return [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", str(path))]
