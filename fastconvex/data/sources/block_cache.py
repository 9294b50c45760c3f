"""Rows in temporary binary files, one for each array, so that any range of rows can be a block."""

import math
import mmap
from collections.abc import Sequence
from typing import Any, NoReturn, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..._kernels.arrays import Floats, Indices, Labels
from ..storage import Storage
from .temporary import Folder, TemporaryFile

Span: TypeAlias = tuple[int, int]


class _ArrayOnDisk:
    def __init__(self, folder: Folder, first: NDArray[Any]) -> None:
        self.dtype, self.item_shape, self.length = first.dtype, first.shape[1:], 0
        self.item_bytes = first.itemsize * math.prod(self.item_shape)
        self.file = TemporaryFile(folder)
        self.append(first)

    def append(self, values: NDArray[Any]) -> None:
        self.file.write(np.ascontiguousarray(values, self.dtype), self.length * self.item_bytes)
        self.length += len(values)

    def read(self, spans: Sequence[Span]) -> NDArray[Any]:
        """One span is mapped, for as long as the result lives. Several are copied together."""
        size, length = self.item_bytes, sum(stop - start for start, stop in spans)
        if len(spans) == 1 and length * size:
            skipped = (first := spans[0][0] * size) % mmap.ALLOCATIONGRANULARITY
            mapped = mmap.mmap(
                self.file.descriptor, skipped + length * size, access=mmap.ACCESS_READ, offset=first - skipped
            )
            return np.frombuffer(mapped, self.dtype, offset=skipped).reshape(length, *self.item_shape)
        values, filled = np.empty((length, *self.item_shape), self.dtype), 0
        for start, stop in spans:
            self.file.read_into(values[filled : (filled := filled + stop - start)], start * size)
        return values


class BlockCache:
    def __init__(self, folder: Folder) -> None:
        self.folder, self.codes = folder, _ArrayOnDisk(folder, np.empty(0, np.int32))
        self.targets, self.offsets = (_ArrayOnDisk(folder, np.empty(0)) for _ in range(2))
        self._empty: Storage
        self._arrays: list[_ArrayOnDisk] = []  # those of `Storage.to_arrays`
        self._rows, self._bytes = [0], [0]  # so far, after each piece
        self._spared = 0  # bytes saved by category codes, which count since a block may be converted to CSR

    def __reduce__(self) -> NoReturn:
        raise TypeError("A stream cannot be pickled or sent to another process. Open the files there.")

    @property
    def n_rows(self) -> int:
        return self._rows[-1]

    def suits(self, storage: Storage) -> bool:
        """Whether these rows would be read back as they are."""
        if not self._arrays:
            return True
        types = [array.dtype for array in storage.to_arrays()[0]]
        return type(storage) is type(self._empty) and types == [array.dtype for array in self._arrays]

    def append(
        self,
        storage: Storage,
        codes: Labels | None,
        targets: Floats | None = None,
        offsets: Floats | None = None,
    ) -> None:
        """Append some rows. The codes, targets or offsets can be read back only if every call gives them."""
        arrays, starts = storage.to_arrays()
        if not self._arrays:
            self._empty = storage.take_rows(np.arange(0))
            self._arrays = [_ArrayOnDisk(self.folder, array[:0]) for array in arrays]
            self._starts = None if starts is None else _ArrayOnDisk(self.folder, starts[:1])
        if self._starts and starts is not None:
            self._starts.append(starts[1:] + self._arrays[0].length)
        for on_disk, array in zip(self._arrays, arrays, strict=True):
            on_disk.append(array)
        for column, cells in (self.codes, codes), (self.targets, targets), (self.offsets, offsets):
            if cells is not None:
                column.append(cells)
        self._rows.append(self.n_rows + storage.n_rows)
        self._spared += storage.matrix_bytes - storage.nbytes
        written = sum(each.length * each.item_bytes for each in [*self._arrays, self._starts] if each)
        self._bytes.append(written + self._spared)

    def edges(self, size: float, row_bytes: float, parts: int = 1) -> Indices:
        """Where to cut blocks of about `size` bytes, each into `parts`. A row counts `row_bytes` extra."""
        sizes = np.add(self._bytes, np.multiply(self._rows, row_bytes))
        cuts = np.linspace(0, sizes[-1], parts * int(np.ceil(sizes[-1] / size)) + 1)
        return np.interp(cuts, sizes, self._rows).round().astype(np.int64)

    def edges_for_rows(self, n_rows: float, parts: int) -> Indices:
        """`edges` for blocks of about `n_rows`. None has over twice the average rows or bytes."""
        row_bytes = self._bytes[-1] / self.n_rows
        return self.edges(2 * n_rows * row_bytes, row_bytes, parts)

    def read(self, spans: Sequence[Span]) -> Storage:
        starts = None
        if self._starts:
            stored = self._starts.read([(start, stop + 1) for start, stop in spans])
            ends = np.cumsum([0] + [stop + 1 - start for start, stop in spans])
            spans = list(zip(stored[ends[:-1]].tolist(), stored[ends[1:] - 1].tolist(), strict=True))
            lengths = np.delete(np.diff(stored), ends[1:-1] - 1)  # without the jumps between spans
            starts = np.append(0, np.cumsum(lengths))
        return self._empty.from_arrays([array.read(spans) for array in self._arrays], starts)
