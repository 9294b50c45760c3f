"""A .npy file read a range of rows at a time. Mapping it would count all of it against a memory limit."""

import math
from dataclasses import dataclass
from pathlib import Path
from tokenize import TokenError
from typing import Any, Self

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray


@dataclass(frozen=True)
class StoredArray:
    path: Path
    offset: int
    shape: tuple[int, ...]
    by_column: bool
    dtype: np.dtype[Any]

    @classmethod
    def open(cls, path: Path, name: str) -> Self:
        """`name` is what errors call it."""
        with open(path, "rb") as file:
            try:
                is_first_version = npy.read_magic(file) == (1, 0)
                read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
                header = read_header(file)
            except (ValueError, SyntaxError, TokenError) as error:
                raise ValueError(f"{name} is not a sound NumPy array: {error}") from None
            array = cls(path, file.tell(), *header)
        if array.dtype.kind not in "biufUS":
            raise ValueError(f"{name} has the type {array.dtype}. Only numbers and plain text can be read.")
        if path.stat().st_size < array.offset + math.prod(array.shape) * array.dtype.itemsize:
            raise ValueError(f"{name} is cut short: it is too small for its shape, {array.shape}.")
        return array

    def rows(self, start: int, stop: int) -> NDArray[Any]:
        """For an array of one or two dimensions."""
        width = math.prod(self.shape[1:])
        if not self.by_column or width == 1:
            return self._run(start * width, (stop - start) * width).reshape(stop - start, *self.shape[1:])
        columns = [self._run(column * self.shape[0] + start, stop - start) for column in range(width)]
        return np.stack(columns, axis=1)

    def whole(self) -> NDArray[Any]:
        return self._run(0, math.prod(self.shape))

    def _run(self, first: int, count: int) -> NDArray[Any]:
        return np.fromfile(self.path, self.dtype, count, offset=self.offset + first * self.dtype.itemsize)
