"""What made a store: the versions, the input, and each command that worked on it."""

import hashlib
import platform
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import popdask

_LIBRARIES = ("numpy", "numba", "dask", "distributed", "zarr", "xarray")


@cache
def versions() -> dict[str, str]:
    own = {"popdask": popdask.__version__, "python": platform.python_version()}
    return own | {library: version(library) for library in _LIBRARIES}


@cache
def fingerprint() -> str:
    """The version and a digest of the code that a task runs; two checkouts can share a version."""
    digest = hashlib.sha256()
    for package in ("lanes", "models", "store", "cluster"):
        for file in sorted((Path(popdask.__file__).parent / package).rglob("*.py")):
            digest.update(file.read_text(encoding="utf-8").encode())
    return f"{popdask.__version__} ({digest.hexdigest()[:12]})"


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def new_provenance(**known: Any) -> dict[str, Any]:
    return {"created": now(), "versions": versions(), "history": [], **known}


def with_command(provenance: dict[str, Any], verb: str, **details: Any) -> dict[str, Any]:
    entry = {"command": verb, "started": now(), "versions": versions(), **details}
    return provenance | {"history": [*provenance["history"], entry]}


def with_ending(provenance: dict[str, Any]) -> dict[str, Any]:
    """Note that the latest command ran to its end, and how long it took."""
    *earlier, last = provenance["history"]
    seconds = (datetime.now(UTC) - datetime.fromisoformat(last["started"])).total_seconds()
    return provenance | {"history": [*earlier, last | {"seconds": round(seconds)}]}
