"""Arrays whose last axis is the 16 lanes, and the names of kernels' argument types."""

import math
from typing import Annotated, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

WIDTH = 16
CACHE_LINE = 64

Vector: TypeAlias = Any
"""Inside a kernel: one value for each lane, or a mask from a comparison."""
Table: TypeAlias = Any
"""A `LaneArray`. Inside a kernel its lane axis is hidden, so that indexing gives a `Vector`."""
Constant: TypeAlias = Annotated[int, "compiled in"]
"""A whole number or truth value. The kernel is compiled once for each value that it takes."""


class LaneArray(np.ndarray):
    """A C-ordered array whose last axis is the lanes."""


def table(*shape: int, fill: ArrayLike = 0, dtype: DTypeLike = np.float32) -> Table:
    """A new table, aligned to a cache line, with `fill` broadcast to `shape` in every lane."""
    size = math.prod(shape) * WIDTH * np.dtype(dtype).itemsize
    memory = np.zeros(size + CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % CACHE_LINE
    out = memory[start : start + size].view(dtype).reshape(*shape, WIDTH).view(LaneArray)
    if np.any(fill):
        out[...] = np.asarray(fill)[..., None]
    return out


def flat(values: Table) -> Table:
    """The same memory as one row of vectors."""
    return values.reshape(-1, WIDTH)


def lanes_first(values: Table, dtype: DTypeLike = np.float32) -> np.ndarray:
    """A plain copy with the lane axis in front."""
    return np.array(np.moveaxis(np.asarray(values), -1, 0), dtype=dtype, order="C")
