"""Population structure from genotypes: STRUCTURE's models, LOCPRIOR and POPS, on Dask."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Each verb is imported on first use, so that `popdask --help` loads no numerical library.
_HOMES = {
    "PopdaskError": "errors",
    "read": "data.reading",
    "check": "api.checking",
    "run": "api.running",
    "crossval": "api.running",
    "evidence": "api.running",
    "resume": "api.running",
    "extend": "api.running",
    "subcluster": "api.subclustering",
    "status": "api.running",
    "local_cluster": "cluster.local",
    "open": "api.results",
    "pca": "api.ordination",
    "predict": "api.predicting",
    "import_results": "api.importing",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "simulate":
        return import_module("popdask.simulate")
    if name not in _HOMES:
        raise AttributeError(f"module 'popdask' has no attribute {name!r}")
    return getattr(import_module(f"popdask.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "simulate"]
