"""Where compiled kernels are kept.

numba's own cache notices a change only in the file that defines a function, and lets two
processes that compile different signatures claim one file. So the folder is named after every
kernel source and the processor, and `kernel.py` gives each signature a file of its own.
"""

import hashlib
import os
import re
import shutil
import sys
import tempfile
import time
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm
import numba
from numba.core import config
from numba.core.caching import FunctionCache
from platformdirs import user_cache_path

_PACKAGE = Path(__file__).parents[1]
_UNUSED_SECONDS = 30 * 24 * 3600


def source_digest(package: Path) -> str:
    """A hash of every file that compiled code is made from."""
    digest = hashlib.sha256()
    for folder in ("lanes", "models"):
        for path in sorted((package / folder).rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()


# Read at import, so that it describes the code in memory even if the files change later.
_SOURCES = source_digest(_PACKAGE)


@cache
def cache_folder() -> Path | None:
    """A writable folder for this code on this processor, or None if there is no such place."""
    processor = (llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten())
    overrides = [getattr(config, name) for name in ("CPU_NAME", "CPU_FEATURES", "BOUNDSCHECK")]
    versions = (sys.version, numba.__version__, llvm.llvm_version_info)
    key = hashlib.sha256(repr((_SOURCES, processor, overrides, versions)).encode()).hexdigest()
    folder = Path(os.environ.get("POPDASK_CACHE_DIR") or user_cache_path("popdask")) / key[:20]
    try:
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        tempfile.TemporaryFile(dir=folder).close()
        os.utime(folder)
    except OSError:
        return None
    _remove_unused(folder.parent)
    return folder


def _remove_unused(parent: Path) -> None:
    """Other folders may serve another install or processor, so only long disuse condemns one."""
    with suppress(OSError):
        for folder in parent.iterdir():
            if (
                re.fullmatch("[0-9a-f]{20}", folder.name)
                and time.time() - folder.stat().st_mtime > _UNUSED_SECONDS
                and all(p.is_dir() or {".nbi", ".nbc"} & {*p.suffixes} for p in folder.rglob("*"))
            ):
                shutil.rmtree(folder, ignore_errors=True)


class _Forgiving(FunctionCache):
    """An entry that cannot be read or written costs a compilation, and nothing more."""

    def load_overload(self, *arguments: Any) -> Any:
        try:
            return super().load_overload(*arguments)
        except Exception:  # Unpickling a damaged file can raise anything.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, *arguments: Any) -> None:
        with suppress(Exception):
            super().save_overload(*arguments)


def enable_caching(dispatcher: Any) -> None:
    if not (folder := cache_folder()):
        return
    # numba reads the setting only here. Putting it back leaves the user's own code alone.
    before = vars(config)["CACHE_DIR"]
    vars(config)["CACHE_DIR"] = str(folder)
    try:
        with suppress(RuntimeError):  # It found nowhere to write.
            entries = _Forgiving(dispatcher.py_func)
            # On a full disk it turns to folders of its own, where stale code could be served.
            if Path(entries.cache_path).is_relative_to(folder):
                dispatcher._cache = entries
    finally:
        vars(config)["CACHE_DIR"] = before
