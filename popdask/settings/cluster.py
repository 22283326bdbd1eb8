"""Where a run computes and what it leaves behind. None of this changes a number."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated

from popdask.errors import SettingError
from popdask.settings.fields import About, Options, flag

PLACES = ("workers", "scheduler", "cluster")
EXTENDABLE = (
    "k", "model", "covariates", "location", "replicates", "sweeps", "ladders", "crossval",
    "evidence", "precision", "balanced", "shuffle_locations",
)  # fmt: skip
"""The settings of a run that `extend` can add to."""

_where = partial(About, section="Where to run")
_files = partial(About, section="Output")


@dataclass(frozen=True, kw_only=True)
class ClusterOptions(Options):
    workers: Annotated[
        int | None,
        _where("Cores to use on this machine. Default: all that are allowed.", low=1, high=4096),
    ] = None
    scheduler: Annotated[
        str | None,
        _where("Use a running Dask cluster, by its address or scheduler file.", metavar="ADDRESS"),
    ] = None
    cluster: Annotated[
        str | None,
        _where("Start workers on SLURM, PBS, SGE or LSF, as this TOML file says.", metavar="FILE"),
    ] = None
    detach: Annotated[bool, _where("With --scheduler: submit the run and return.")] = False
    dry_run: Annotated[
        bool, _where("Show the tasks, the job script and what they need, and run nothing.")
    ] = False
    memory: Annotated[
        str | None,
        _where("The most memory to use on this machine, such as 8GB. Default: all that is "
               "allowed.", metavar="SIZE"),
    ] = None  # fmt: skip
    checkpoint_seconds: Annotated[
        float, _where("Seconds from one checkpoint of a pack to the next.", low=0.01)
    ] = 20.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(places := self.places) > 1:
            raise SettingError(f"Choose one of {' and '.join(places)}.")
        if self.memory and (self.scheduler or self.cluster):
            raise SettingError("--memory limits this machine; a cluster sets its workers' limits.")

    @property
    def places(self) -> list[str]:
        """The flags given that say where to run."""
        return [flag(name) for name in PLACES if getattr(self, name) is not None]


@dataclass(frozen=True, kw_only=True)
class OutputOptions(Options):
    output: Annotated[
        str | None,
        _files("The store to create. Default: a fresh name in this folder, after the data file.",
               short="-o", metavar="OUT.zarr"),
    ] = None  # fmt: skip
    report: Annotated[str | None, _files("Also write the HTML report.", metavar="FILE")] = None
    overwrite: Annotated[bool, _files("Replace what is already at an output path.")] = False
