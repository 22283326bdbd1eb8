"""Where compiled kernels are kept.

numba's own cache notices a change only in the file that defines a function, and lets two
processes that compile different signatures claim one file. So the folder is named after every
kernel source and the processor, and `kernel.py` gives each signature a file of its own.
"""

import hashlib
import os
import sys
import tempfile
from functools import cache
from pathlib import Path

import llvmlite.binding as llvm
import numba
from numba.core import config
from platformdirs import user_cache_path

_PACKAGE = Path(__file__).parents[1]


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
    except OSError:
        return None
    return folder
