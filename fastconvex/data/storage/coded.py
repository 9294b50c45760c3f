"""A table's numbers and category codes, as the encoder gives them to a fit."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ..._kernels import native
from ..._kernels.arrays import Floats, Indices
from ...encoding.coded import CodedRows
from ...runtime.workers import Workers
from .base import Storage
from .sparse import Sparse, SparseRows


class Coded(SparseRows):
    """It has the centre and the estimates of work of its CSR matrix, so that solvers treat both alike."""

    _X: CodedRows
    has_own_matrix = False

    def __init__(self, X: CodedRows) -> None:
        self._X, (self.n_rows, self.n_columns) = X, X.shape
        self.n_entries, self.nbytes = round(X.nonzeros_per_row * self.n_rows), X.records.nbytes
        self.row_length = X.nonzeros_per_row + 1

    def to_matrix(self) -> Any:
        return self._X.tocsr()

    @property
    def matrix_bytes(self) -> int:
        return 12 * self.n_entries + 4 * (self.n_rows + 1)

    @classmethod
    def concatenate(cls, parts: Sequence[Storage]) -> Storage:
        """Only rows of one layout stay coded."""
        rows = [part._X for part in parts if isinstance(part, Coded)]
        if len(rows) < len(parts) or any(each.layout != rows[0].layout for each in rows):
            return Sparse.concatenate(parts)
        return cls(rows[0].with_records(np.concatenate([each.records for each in rows])))

    def to_arrays(self) -> tuple[list[NDArray[Any]], None]:
        return [self._X.records], None

    def from_arrays(self, arrays: list[NDArray[Any]], starts: Indices | None) -> Self:
        return type(self)(self._X.with_records(arrays[0]))

    def kernels(self, centre: Floats, intercept: bool) -> native.Matrix:
        layout = self._X.layout
        firsts = layout.fields[layout.order, 2]
        by_number = centre[firsts[: layout.ends[1]]]
        if np.count_nonzero(by_number) < np.count_nonzero(centre):  # the kernel cannot centre a code
            return self._as_csr().kernels(centre, intercept)
        return native.coded_matrix(self._X.records, layout.ends, firsts, self.n_columns, by_number, intercept)

    def row_gram(self, rows: Indices | None, centre: Floats, scale: Floats, workers: Workers) -> Floats:
        return self._as_csr(rows).row_gram(None, centre, scale, workers)

    def extremes(self, rows: Indices) -> Floats:
        return self._as_csr(rows).extremes(np.arange(len(rows)))

    def worst_entry(self) -> tuple[int, int, float]:
        return self._as_csr().worst_entry()

    def _as_csr(self, rows: Indices | None = None) -> Sparse:
        return Sparse((self._X if rows is None else self._X[rows]).tocsr())

    def _entries(self, rows: Indices) -> tuple[NDArray[Any], NDArray[Any]]:
        part = self._X[rows].tocsr()
        return part.indices, part.data

    def _can_centre(self, column: int) -> bool:
        place = int(np.searchsorted(self._X.layout.fields[:, 2], column, side="right")) - 1
        cells = self._X.column(place)
        return cells.dtype.kind == "f" and bool(cells.all())
