"""Covariates on a grid, as GeoTIFF files: read into a table of cells, and written from one."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from popdask.data.files import write_new
from popdask.errors import InputError, SettingError, some

MAX_CELLS = 20_000_000


def is_raster(value: Any) -> bool:
    return isinstance(value, str | PathLike) and str(value).lower().endswith((".tif", ".tiff"))


def named_layers(at: Any) -> list[tuple[str, Any]] | None:
    """(covariate, file or constant) if `at` names any raster. The covariate may be empty."""
    if isinstance(at, Mapping):
        layers = list(at.items())
    else:
        layers = []
        for item in map(str, at if isinstance(at, list | tuple) else [at] * is_raster(at)):
            name, named, value = item.partition("=")
            layers.append((name, value) if named and not Path(item).exists() else ("", item))
    return layers if any(is_raster(value) for _, value in layers) else None


@dataclass(frozen=True, eq=False)
class Grid:
    """The cells of one or more rasters that have a value in each."""

    table: pd.DataFrame
    """Indexed by the cell's number, row by row."""
    shape: tuple[int, int]
    crs: Any
    transform: Any

    @classmethod
    def read(cls, layers: list[tuple[str, Any]], wanted: list[str]) -> "Grid":
        """A band is named by the user, by its description or by its file. A lone band with none of
        these is taken for the one covariate that is `wanted`."""
        values, first, known = {}, None, {name.casefold(): name for name in wanted}
        for given, path in layers:
            if not is_raster(path):
                values[given] = path
                continue
            with _opened(path) as source:
                first = first or cls(pd.DataFrame(), source.shape, source.crs, source.transform)
                if not first.matches(source):
                    text = "its grid or projection differs from the first raster's. Resample it."
                    raise InputError.at(path, None, text)
                if source.count > 1 and (given or not all(source.descriptions)):
                    text = (
                        "it has several bands. Give a file for each covariate, or name each band."
                    )
                    raise InputError.at(path, None, text)
                for band, described in enumerate(source.descriptions):
                    name = given or described or Path(path).stem
                    if not given and Path(path).stem.casefold() in known and source.count == 1:
                        name = Path(path).stem
                    elif not given and len(layers) == len(wanted) == source.count == 1:
                        name = wanted[0]
                    if (name := known.get(name.casefold(), name)) in values:
                        raise SettingError(f"Two rasters are given for {name}. Keep one.")
                    cells = source.read(band + 1, masked=True).astype(float).filled(np.nan)
                    values[name] = cells.ravel() * source.scales[band] + source.offsets[band]
        assert first
        table = pd.DataFrame(values).replace([np.inf, -np.inf], np.nan)
        table = table.dropna(subset=[name for name in table if name in wanted] or None)
        if table.empty:
            raise SettingError(f"No cell has a value for all of {some(values)}.")
        return cls(table, first.shape, first.crs, first.transform)

    def matches(self, other: Any) -> bool:
        same = (self.shape, self.crs) == (other.shape, other.crs)
        return same and self.transform.almost_equals(other.transform, abs(self.transform.a) / 1e4)

    def centres(self, geographic: bool) -> np.ndarray:
        """(cell, 2): longitude and latitude, or x and y in the raster's own units."""
        from rasterio.transform import xy
        from rasterio.warp import transform

        row, column = np.divmod(self.table.index.to_numpy(), self.shape[1])
        x, y = xy(self.transform, row, column)
        if geographic and not self.crs:
            raise SettingError("The raster has no projection. Assign it one in your GIS.")
        if geographic and self.crs != "EPSG:4326":
            x, y = transform(self.crs, "EPSG:4326", x, y)
        return np.column_stack([x, y])

    def write(self, bands: pd.DataFrame, path: str | PathLike[str], overwrite: bool) -> None:
        """Each column as a named band on this grid, with NaN as no data."""
        import rasterio

        profile = {"crs": self.crs, "transform": self.transform, "dtype": "float32"}
        profile |= {"height": self.shape[0], "width": self.shape[1], "count": bands.shape[1]}
        # Written through memory, since GDAL reports a full disk only as a warning.
        with rasterio.MemoryFile() as memory:
            with memory.open(driver="GTiff", nodata=np.nan, compress="deflate", **profile) as tiff:
                for number, (name, values) in enumerate(bands.items(), 1):
                    cells = np.full(self.shape, np.nan, np.float32)
                    cells.flat[bands.index.to_numpy()] = values
                    tiff.write(cells, number)
                    tiff.set_band_description(number, name)
            write_new(memory.read(), path, overwrite)


@contextmanager
def _opened(path: str | PathLike[str]) -> Iterator[Any]:
    import rasterio

    if not (file := Path(path).expanduser()).is_file():
        raise InputError.at(path, None, "there is no such file.")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
            with rasterio.open(file.absolute(), driver="GTiff") as source:
                if (cells := source.width * source.height) > MAX_CELLS:
                    text = f"it has {cells:,} cells, and the limit is {MAX_CELLS:,}. Crop it."
                    raise InputError.at(path, None, text)
                yield source
    except rasterio.errors.RasterioError:
        raise InputError.at(path, None, "it cannot be read as a GeoTIFF. Save it again.") from None
