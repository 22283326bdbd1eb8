"""A group as an xarray Dataset that is read lazily and reports damage in place of wrong values."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
import zarr
from xarray.backends import BackendArray
from xarray.core import indexing
from zarr.storage import LocalStore, StorePath

from popdask.data.drafts import patiently
from popdask.errors import StoreError
from popdask.store.arrays import METADATA, TEXT, Array, Position, chunk_name, read_group
from popdask.store.files import Damaged, names_in, unreadable
from popdask.store.flags import FLAGS, finished_positions, read_flag


def open_group(store: Path, folder: Path) -> xr.Dataset:
    try:
        return _open_group(store, folder)
    except Damaged as error:
        raise error.with_remedy(store) from None
    except (KeyError, TypeError, ValueError):  # such as arrays that disagree in length
        raise Damaged.at(folder / METADATA).with_remedy(store) from None


def _open_group(store: Path, folder: Path) -> xr.Dataset:
    attrs = read_group(folder)
    arrays = {name: Array.open(folder / Path(name).name) for name in attrs.pop("arrays")}
    coordinates = attrs.pop("coordinates").split()
    # Flags first: a pack that finishes meanwhile is then at worst left out.
    finished = {name: finished_positions(arrays[name]) for name in FLAGS if name in arrays}
    coords, variables = {}, {}
    for name, array in arrays.items():
        if name in finished:
            coords[name] = xr.Variable(array.dims, read_flag(array, finished[name]), array.attrs)
        elif name in coordinates or array.dims == (name,):
            labels = array.read().astype(str if array.dtype == TEXT else array.dtype)
            coords[name] = xr.Variable(array.dims, labels, array.attrs)
        else:
            flags = [flag for flag in finished if array.dims[: len(FLAGS[flag])] == FLAGS[flag]]
            _require_chunks(array, finished[flags[0]] if flags else [()])
            values = indexing.LazilyIndexedArray(_OnDisk(store, array, _length(attrs)))
            encoding = {"preferred_chunks": dict(zip(array.dims, array.chunks, strict=True))}
            variables[name] = xr.Variable(array.dims, values, array.attrs, encoding)
    return xr.Dataset(variables, coords, attrs)


def _require_chunks(array: Array, finished: list[Position]) -> None:
    """Zarr reads a lost chunk as NaN, which a mean would skip in silence."""
    names = set(names_in(array.folder))
    for start in finished:
        for position in array.positions(start):
            if chunk_name(position) not in names:
                raise Damaged.at(array.file(position))


def _length(attrs: dict[str, Any]) -> tuple[Any, Any]:
    return attrs.get("burnin"), attrs.get("sweeps")


class _OnDisk(BackendArray):
    def __init__(self, store: Path, array: Array, length: tuple[Any, Any]) -> None:
        self.store, self.array, self.length = store, array, length
        self.shape, self.dtype = array.shape, array.numpy_dtype

    def __getitem__(self, key: indexing.ExplicitIndexer) -> np.ndarray:
        support = indexing.IndexingSupport.OUTER
        try:
            return indexing.explicit_indexing_adapter(key, self.shape, support, self._read)
        finally:
            self._require_unchanged()

    def _require_unchanged(self) -> None:
        """What was read from a group that has since been lengthened or removed is not its own."""
        with suppress(Damaged):
            if _length(read_group(self.array.folder.parent)) == self.length:
                return
        raise StoreError(f"{self.store} has changed since it was opened. Open it again.")

    def _read(self, key: tuple[Any, ...]) -> np.ndarray:
        location = StorePath(LocalStore(self.array.folder, read_only=True))
        try:
            array = zarr.Array.from_dict(location, self.array.metadata)
            return np.asarray(patiently(array.get_orthogonal_selection, key))
        except OSError as error:
            raise unreadable(self.array.folder, error) from None
        except (RuntimeError, ValueError):
            raise Damaged(f"A chunk of {self.array.folder} is damaged.").with_remedy(
                self.store
            ) from None
