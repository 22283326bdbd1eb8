"""The options of maps and of coefficients."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

from popdask.errors import SettingError
from popdask.settings.fields import About, Options
from popdask.settings.run import MAX_CLUSTERS

_maps = partial(About, section="Maps")
_EXTENT = "--extent takes west,east,south,north, each pair rising, as in -130,-30,-55,70."


def parse_extent(value: Any) -> Any:
    try:
        return [float(part) for part in value.split(",")] if isinstance(value, str) else value
    except ValueError:
        raise SettingError(_EXTENT) from None


@dataclass(frozen=True, kw_only=True)
class CoefficientOptions(Options):
    reference: Annotated[
        int | None,
        About("The cluster that coefficients are measured against. Default: the largest or, "
              "under pops, the reference of most chains.", section="Which results", low=1,
              high=MAX_CLUSTERS, metavar="CLUSTER"),
    ] = None  # fmt: skip


@dataclass(frozen=True, kw_only=True)
class MapOptions(Options):
    threshold: Annotated[
        float, _maps("Shading ends where no cluster passes this.", low=0, high=0.999)
    ] = 0.5
    reach: Annotated[
        float | None,
        _maps("Shading ends at this distance from a sample, in km or in units of x and y. Default: "
              "a tenth of the distance across the samples, or their spacing if more.", above=0,
              metavar="DISTANCE"),
    ] = None  # fmt: skip
    extent: Annotated[
        tuple[float, ...],
        _maps("The edges of the map. Default: around all samples.", parse=parse_extent,
              metavar="W,E,S,N"),
    ] = ()  # fmt: skip

    def __post_init__(self) -> None:
        super().__post_init__()
        edges = self.extent
        if edges and (len(edges) != 4 or edges[0] >= edges[1] or edges[2] >= edges[3]):
            raise SettingError(f"{_EXTENT} Across the date line, write 170,190 for 170,-170.")
