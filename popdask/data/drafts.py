"""Hidden files and folders in which an output is made, before a rename gives it its name."""

import os
import re
import secrets
import shutil
import socket
import sys
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

_Result = TypeVar("_Result")
_PATIENCE_SECONDS = 10 if sys.platform == "win32" else 0
_HOST = f"{zlib.crc32(socket.gethostname().encode()):08x}"
_NAME = re.compile(r"\.popdask-([0-9a-f]{8})-(\d{1,9})-[0-9a-f]{8}(\.\w+)?")
_ABANDONED_SECONDS = 24 * 3600


def patiently(action: Callable[..., _Result], *arguments: Any) -> _Result:
    """Windows refuses to replace, rename or delete what another process has open, and to open
    what is being replaced. A reader or a virus scanner soon lets go, so this tries again."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        try:
            return action(*arguments)
        except PermissionError:
            if time.monotonic() >= deadline:
                raise
        time.sleep(0.01)


def _draft_in(folder: Path, suffix: str = "") -> Path:
    """The name tells whose it is, so that what a killed process left can be cleared."""
    return folder / f".popdask-{_HOST}-{os.getpid()}-{secrets.token_hex(4)}{suffix}"


@contextmanager
def replacing(target: Path, scratch: Path) -> Iterator[Path]:
    """A new file in `scratch`, which takes the place of `target` in one step, or is removed."""
    draft = _draft_in(scratch, target.suffix)
    try:
        yield draft
        target.parent.mkdir(parents=True, exist_ok=True)
        patiently(draft.replace, target)
    except BaseException:
        with suppress(OSError):
            draft.unlink()
        raise


@contextmanager
def draft_folder(parent: Path) -> Iterator[Path]:
    """A new folder that lasts as long as the block."""
    clear_abandoned(parent)
    folder = _draft_in(parent)
    try:
        folder.mkdir()
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def clear_abandoned(folder: Path) -> None:
    """Remove the drafts of processes that have died. Another machine's are judged by their age."""
    with suppress(OSError):
        for draft in folder.glob(".popdask-*"):
            if not (match := _NAME.fullmatch(draft.name)):
                continue
            import psutil

            if match[1] == _HOST:
                abandoned = not psutil.pid_exists(int(match[2]))
            else:
                abandoned = time.time() - draft.stat().st_mtime > _ABANDONED_SECONDS
            if abandoned:
                shutil.rmtree(draft) if draft.is_dir() else draft.unlink()
