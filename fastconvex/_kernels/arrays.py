"""The array types that kernels exchange, and arrays that are aligned to cache lines."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Indices = NDArray[np.int64]
Labels = NDArray[np.int32]

EPSILON = float(np.finfo(np.float64).eps)
LINE = 64  # bytes of a cache line


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Zeros that start at a cache line, since a load or a store across two lines costs twice as much."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    room = np.zeros(size + LINE, np.uint8)
    return room[-room.ctypes.data % LINE :][:size].view(dtype).reshape(shape)


def aligned_copy(array: NDArray[Any], dtype: DTypeLike = np.float64) -> NDArray[Any]:
    copy = aligned_zeros(array.shape, dtype)
    copy[:] = array
    return copy
