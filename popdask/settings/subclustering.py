"""The options of `subcluster`."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated

from popdask.settings.fields import About, Options
from popdask.settings.run import MAX_CLUSTERS, parse_k

INHERITED = ("replicates", "burnin", "sweeps", "precision", "draws", "ladders", "seed")
"""The settings of the first run that may be changed for the runs inside its clusters."""

_split = partial(About, section="Which clusters")
_inside = partial(About, section="Inside each cluster")


@dataclass(frozen=True, kw_only=True)
class SubclusterOptions(Options):
    k: Annotated[
        int | None,
        _split("The K whose clusters are taken apart. Default: the best supported.", low=2,
               high=MAX_CLUSTERS, short="-k", metavar="K"),
    ] = None  # fmt: skip
    model: Annotated[
        str | None,
        _split("The model whose clusters are taken apart. Default: the first.", metavar="NAME"),
    ] = None
    threshold: Annotated[
        float,
        _split("An individual joins its main cluster if it has at least this much ancestry from "
               "it, and is otherwise left out.", low=0, high=1),
    ] = 0.8  # fmt: skip
    min_individuals: Annotated[
        int, _inside("A cluster with fewer members is not analysed.", low=4)
    ] = 10
    inner_k: Annotated[
        tuple[int, ...],
        _inside("Numbers of clusters to try, up to half the members. Default: a search; or, if the "
                "first run had -k, from 1 to its largest K and at least to 4.", low=1,
                high=MAX_CLUSTERS, parse=parse_k, metavar="K"),
    ] = ()  # fmt: skip
