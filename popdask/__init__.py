"""Population structure from genotypes: STRUCTURE's models, LOCPRIOR and POPS, on Dask."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

# Each verb is imported on first use, so that `popdask --help` loads no numerical library.
_HOMES = {
    "errors": ["PopdaskError"],
    "data.reading": ["read"],
    "api.checking": ["check"],
    "api.running": ["run", "crossval", "evidence", "resume", "extend", "status"],
    "api.subclustering": ["subcluster"],
    "cluster.local": ["local_cluster"],
    "api.results": ["open"],
    "api.ordination": ["pca"],
    "api.predicting": ["predict"],
    "api.assigning": ["assign"],
    "api.importing": ["import_results"],
}

if TYPE_CHECKING:
    from popdask import simulate as simulate
    from popdask.api.assigning import assign as assign
    from popdask.api.checking import check as check
    from popdask.api.importing import import_results as import_results
    from popdask.api.ordination import pca as pca
    from popdask.api.predicting import predict as predict
    from popdask.api.results import open as open
    from popdask.api.running import crossval as crossval
    from popdask.api.running import evidence as evidence
    from popdask.api.running import extend as extend
    from popdask.api.running import resume as resume
    from popdask.api.running import run as run
    from popdask.api.running import status as status
    from popdask.api.subclustering import subcluster as subcluster
    from popdask.cluster.local import local_cluster as local_cluster
    from popdask.data.reading import read as read
    from popdask.errors import PopdaskError as PopdaskError
else:
    __all__ = sorted(name for names in _HOMES.values() for name in names)

    def __getattr__(name: str) -> object:
        if name == "simulate":
            return import_module("popdask.simulate")
        for home, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"popdask.{home}"), name)
        raise AttributeError(f"module 'popdask' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "simulate"]
