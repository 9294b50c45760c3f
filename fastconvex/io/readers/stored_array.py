"""A .npy file read a range of rows at a time. Mapping it would count all of it against a memory limit.

The shape in its header is checked against the file's size before any data is read.
"""

import io
import math
import os
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any, NamedTuple, Self
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from ..files.errors import check_version, naming, version_of

LONGEST_HEADER = 1 << 14  # NumPy itself stops at 10,000 bytes, but only after reading as many as are declared
COPIED_AT_ONCE = 1 << 20


class ArrayHeader(NamedTuple):
    offset: int  # of the values
    shape: tuple[int, ...]
    by_column: bool
    dtype: np.dtype[Any]

    @property
    def end(self) -> int:
        return self.offset + math.prod(self.shape) * self.dtype.itemsize


def read_header(file: IO[bytes], size: int, name: str) -> ArrayHeader:
    """The file has `size` bytes, and `name` is what errors call it."""
    start = io.BytesIO(file.read(LONGEST_HEADER))
    try:
        read = npy.read_array_header_1_0 if npy.read_magic(start) == (1, 0) else npy.read_array_header_2_0
        shape, by_column, dtype = read(start)
    except (ValueError, TypeError, SyntaxError, TokenError, RecursionError, MemoryError) as error:
        # The last two are how Python's parser refuses deep nesting.
        raise ValueError(f"{name} is damaged: it is not a valid NumPy array ({error!r:.200}).") from None
    header = ArrayHeader(start.tell(), shape, by_column, dtype)
    if any(type(length) is not int or not 0 <= length < 2**63 for length in shape):
        raise ValueError(f"{name} is damaged: no array has the shape {shape}.")
    # Rows of no bytes, as in the shape (10**15, 0), would still take time and memory to go through.
    is_short = header.end > size and not dtype.hasobject
    if is_short or math.prod(takewhile(bool, shape)) > size:
        raise ValueError(f"{name} is damaged or cut short: it is too small for its shape, {shape}.")
    return header


@dataclass(frozen=True)
class StoredArray:
    path: Path
    version: tuple[int, ...]
    offset: int
    shape: tuple[int, ...]
    by_column: bool
    dtype: np.dtype[Any]

    @classmethod
    def open(cls, path: Path) -> Self:
        with open(path, "rb") as file:
            status = os.fstat(file.fileno())
            return cls(path, version_of(status), *_plain_header(file, status.st_size, str(path)))

    @classmethod
    def unpacked(cls, archive: ZipFile, member: str, copy: Path, name: str) -> Self:
        """An archive's array, copied once its header has been checked. `name` is what errors call it."""
        entry = archive.getinfo(member)
        if entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED):  # zipfile inflates others without a limit
            raise ValueError(f"{name} is damaged, or is compressed in a way that NumPy never writes.")
        with archive.open(entry) as file:
            header = _plain_header(file, entry.file_size, name)
            if header.end < entry.file_size:
                raise ValueError(f"{name} is damaged: it is too large for its shape, {header.shape}.")
            file.seek(0)
            while content := file.read(COPIED_AT_ONCE):
                with naming(copy), open(copy, "ab") as target:
                    target.write(content)
        if copy.stat().st_size < header.end:
            raise ValueError(f"{name} is damaged or cut short: it is smaller than the archive says.")
        return cls(copy, version_of(copy.stat()), *header)

    def rows(self, start: int, stop: int) -> NDArray[Any]:
        """A range of rows of an array of one or two dimensions."""
        width = math.prod(self.shape[1:])
        if not self.by_column or width == 1:
            return self._run(start * width, (stop - start) * width).reshape(stop - start, *self.shape[1:])
        columns = [self._run(column * self.shape[0] + start, stop - start) for column in range(width)]
        return np.stack(columns, axis=1)

    def whole(self) -> NDArray[Any]:
        return self._run(0, math.prod(self.shape))

    def _run(self, first: int, count: int) -> NDArray[Any]:
        values = np.empty(count, self.dtype)
        with naming(self.path), open(self.path, "rb") as file:
            file.seek(self.offset + first * self.dtype.itemsize)
            if file.readinto(values.view(np.uint8).data) < values.nbytes:
                raise ValueError(f"{self.path} was cut short while it was being read.")
            check_version(self.path, self.version, os.fstat(file.fileno()))
        return values


def _plain_header(file: IO[bytes], size: int, name: str) -> ArrayHeader:
    header = read_header(file, size, name)
    if header.dtype.kind not in "biufUS" or not header.dtype.itemsize:
        raise ValueError(f"{name} has the type {header.dtype}. Only numbers and plain text can be read.")
    return header
