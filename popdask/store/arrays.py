"""Zarr 3 arrays and groups, written a whole chunk at a time.

The store uses a small part of the format: regular chunks, compressed by zstd with a checksum.
Writing it here and not through zarr-python lets a chunk keep values past the array's edge (a
pack's spare lanes, which `extend` reveals) and sends every file through a `Writer`.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from numcodecs import VLenUTF8, Zstd

from popdask.store.files import Damaged, Writer, read_bytes, read_json, unreadable

CHUNK_BYTES = 8 * 2**20
TEXT = "string"
METADATA = "zarr.json"

_COMPRESSION = {"level": 1, "checksum": True}
_ZSTD = Zstd(**_COMPRESSION)

Position = tuple[int, ...]


@dataclass(frozen=True)
class Array:
    """One array on disk. A chunk is named by its position in the grid of chunks."""

    folder: Path
    dims: tuple[str, ...]
    shape: tuple[int, ...]
    chunks: tuple[int, ...]
    dtype: str
    attrs: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def open(cls, folder: Path) -> "Array":
        """Only these few fields are taken from the file, so it cannot name a codec to be run."""
        metadata = read_json(folder / METADATA)
        try:
            array = cls(
                folder,
                tuple(metadata["dimension_names"]),
                tuple(metadata["shape"]),
                tuple(metadata["chunk_grid"]["configuration"]["chunk_shape"]),
                metadata["data_type"],
                metadata["attributes"],
            )
            if array.dtype == TEXT or np.dtype(array.dtype).kind in "biuf":
                return array
        except (KeyError, TypeError):
            pass
        raise Damaged.at(folder / METADATA)

    @property
    def numpy_dtype(self) -> np.dtype:
        return np.dtype(object) if self.dtype == TEXT else np.dtype(self.dtype).newbyteorder("<")

    @property
    def fill(self) -> Any:
        return {"O": "", "b": False, "f": np.nan}.get(self.numpy_dtype.kind, 0)

    @property
    def metadata(self) -> dict[str, Any]:
        plain = {"name": "bytes", "configuration": {"endian": "little"}}
        text = {"name": "vlen-utf8", "configuration": {}}
        return {
            "zarr_format": 3,
            "node_type": "array",
            "shape": self.shape,
            "dimension_names": self.dims,
            "data_type": self.dtype,
            "fill_value": "NaN" if self.numpy_dtype.kind == "f" else self.fill,
            "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": self.chunks}},
            "chunk_key_encoding": {"name": "default", "configuration": {"separator": "."}},
            "codecs": [
                text if self.dtype == TEXT else plain,
                {"name": "zstd", "configuration": _COMPRESSION},
            ],
            "attributes": self.attrs,
        }

    def create(self, writer: Writer) -> None:
        """Write the metadata. Chunks that are there stay, so this also resizes."""
        writer.write_json(self.folder / METADATA, self.metadata)

    def positions(self, start: Position = ()) -> Iterator[Position]:
        """Every chunk whose position begins with `start`."""
        rest = list(zip(self.shape, self.chunks, strict=True))[len(start) :]
        for end in product(*(range(math.ceil(size / chunk)) for size, chunk in rest)):
            yield start + end

    def region(self, position: Position) -> tuple[slice, ...]:
        return tuple(slice(i * n, (i + 1) * n) for i, n in zip(position, self.chunks, strict=True))

    def file(self, position: Position) -> Path:
        return self.folder / chunk_name(position)

    def blank_chunk(self) -> np.ndarray:
        return np.full(self.chunks, self.fill, self.numpy_dtype)

    def write_chunk(self, writer: Writer, position: Position, values: np.ndarray) -> None:
        if values.shape != self.chunks:
            whole = self.blank_chunk()
            whole[tuple(map(slice, values.shape))] = values
            values = whole
        flat = np.ascontiguousarray(values, self.numpy_dtype).reshape(-1)
        if self.dtype == TEXT:
            # The codec refuses NumPy's own strings.
            content = VLenUTF8().encode(np.array(list(map(str, flat)), object))
        else:
            content = flat.view(np.uint8)
        writer.write(self.file(position), _ZSTD.encode(content))

    def read_chunk(self, position: Position) -> np.ndarray:
        try:
            content = _ZSTD.decode(read_bytes(self.file(position)))
            if self.dtype == TEXT:
                return VLenUTF8().decode(content).reshape(self.chunks)
            return np.frombuffer(content, self.numpy_dtype).reshape(self.chunks)
        except (FileNotFoundError, RuntimeError, ValueError):
            raise Damaged.at(self.file(position)) from None
        except OSError as error:
            raise unreadable(self.file(position), error) from None

    def read(self) -> np.ndarray:
        """The whole of an array that has every chunk."""
        values = np.empty(self.shape, self.numpy_dtype)
        for position in self.positions():
            part = values[self.region(position) or ...]
            part[...] = self.read_chunk(position)[tuple(map(slice, part.shape))]
        return values


def chunk_name(position: Position) -> str:
    return ".".join(["c", *map(str, position)])


def rows_per_chunk(rows: int, row_bytes: int) -> int:
    """Cuts an axis into the fewest equal parts that are no larger than `CHUNK_BYTES`."""
    parts = math.ceil(rows / max(1, CHUNK_BYTES // max(1, row_bytes)))
    return math.ceil(rows / parts) if rows else 1


def write_array(
    writer: Writer,
    folder: Path,
    dims: tuple[str, ...],
    values: Any,
    *,
    rows: int | None = None,
    attrs: dict[str, Any] | None = None,
) -> None:
    """Write a whole array of numbers or text, in chunks of `rows` along its first axis."""
    values = np.asarray(values)
    is_text = values.dtype.kind in "OUT"
    row = tuple(max(1, size) for size in values.shape[1:])
    row_bytes = math.prod(row) * values.itemsize
    first = [rows or rows_per_chunk(size, row_bytes) for size in values.shape[:1]]
    dtype = TEXT if is_text else values.dtype.name
    array = Array(folder, dims, values.shape, (*first, *row), dtype, attrs or {})
    array.create(writer)
    for position in array.positions():
        array.write_chunk(writer, position, values[array.region(position) or ...])


def write_group(
    writer: Writer, folder: Path, attrs: dict[str, Any], *, durable: bool = False
) -> None:
    metadata = {"zarr_format": 3, "node_type": "group", "attributes": attrs}
    writer.write_json(folder / METADATA, metadata, durable=durable)


def read_group(folder: Path) -> dict[str, Any]:
    """A group's attributes."""
    attrs = read_json(folder / METADATA).get("attributes")
    if not isinstance(attrs, dict):
        raise Damaged.at(folder / METADATA)
    return attrs
