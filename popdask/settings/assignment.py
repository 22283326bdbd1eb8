"""The options of `assign`."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated

from popdask.settings.fields import About, Options
from popdask.settings.run import MAX_CLUSTERS, parse_names

_sources = partial(About, section="Reference populations")
_run = partial(About, section="With --to")


@dataclass(frozen=True, kw_only=True)
class AssignOptions(Options):
    origin: Annotated[
        str | None,
        _sources("The column of sources. Default: the file's population column.", metavar="COLUMN"),
    ] = None
    flag: Annotated[
        str | None,
        _sources("A 0/1 column that marks the references. Default: the file's flag column, if any.",
                 metavar="COLUMN"),
    ] = None  # fmt: skip
    unknown: Annotated[
        tuple[str, ...],
        _sources("Populations whose members are to be assigned, as are those with none or with "
                 "the population unknown.", parse=parse_names, metavar="NAME[,NAME]"),
    ] = ()  # fmt: skip
    groups: Annotated[
        str | None, _sources("A column that pools sources into reporting groups.", metavar="COLUMN")
    ] = None
    exclusion: Annotated[
        float, _sources("A source is excluded below this p-value.", low=0, high=0.5)
    ] = 0.01
    k: Annotated[
        int | None,
        _run("The run's K. Default: the supported one.", low=2, high=MAX_CLUSTERS, short="-k",
             metavar="K"),
    ] = None  # fmt: skip
    model: Annotated[str | None, _run("The run's model. Default: the first.", metavar="NAME")] = (
        None
    )
    seed: Annotated[int, About("Of the random draws.", low=0, high=2**63 - 1)] = 1
