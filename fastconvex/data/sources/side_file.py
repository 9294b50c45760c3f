"""A few numbers for each row of a source, which are kept on disk so that they take no memory."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from ..._kernels.arrays import Floats, Indices
from .temporary import Folder, TemporaryFile

PAGE_BYTES = 2**20  # the most that is read or written in one call
GAP_BYTES = 2**12  # reading this much between two rows is cheaper than another system call


class SideFile:
    """A table on disk that starts as zeros. Threads may share it if their ranges of rows do not overlap."""

    def __init__(self, folder: Folder, n_rows: int, width: int) -> None:
        self._width, self._row_bytes = width, 8 * width
        self._file = TemporaryFile(folder, n_rows * self._row_bytes)

    def read(self, rows: Indices) -> Floats:
        """The rows must be distinct. Consecutive rows are the quickest to read."""
        values = np.empty((len(rows), self._width))
        for places, first, length in self._stretches(rows):
            if isinstance(places, slice):
                self._file.read_into(values[places], first * self._row_bytes)
            else:
                values[places] = self._read_stretch(first, length).take(rows[places] - first, axis=0)
        return values

    def write(self, rows: Indices, values: Floats) -> None:
        for places, first, length in self._stretches(rows):
            if isinstance(places, slice):
                stretch = np.ascontiguousarray(values[places])
            else:
                stretch = self._read_stretch(first, length)
                stretch[rows[places] - first] = values.take(places, axis=0)
            self._file.write(stretch, first * self._row_bytes)

    def _read_stretch(self, first: int, length: int) -> Floats:
        self._file.read_into(stretch := np.empty((length, self._width)), first * self._row_bytes)
        return stretch

    def _stretches(self, rows: Indices) -> Iterator[tuple[Indices | slice, int, int]]:
        """Groups of nearby rows: their places in `rows`, and the first row and length of the file's stretch.

        The places are a slice if they give the whole stretch, in order.
        """
        if not len(rows):
            return
        order = None if (rows[1:] > rows[:-1]).all() else np.argsort(rows, kind="stable")
        rows = rows if order is None else rows[order]
        positions = rows * self._row_bytes
        is_cut = (np.diff(positions) > GAP_BYTES + self._row_bytes) | (np.diff(positions // PAGE_BYTES) > 0)
        for start, stop in pairwise([0, *(np.flatnonzero(is_cut) + 1).tolist(), len(rows)]):
            first, length = int(rows[start]), int(rows[stop - 1] - rows[start]) + 1
            if order is not None:
                yield order[start:stop], first, length
            else:
                yield slice(start, stop) if length == stop - start else np.arange(start, stop), first, length
