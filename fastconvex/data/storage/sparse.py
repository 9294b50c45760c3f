"""A checked CSR matrix without duplicates."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import partial
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from ..._kernels import native
from ..._kernels.arrays import Floats, Indices
from ...runtime.workers import Workers
from .base import HalfGram, Storage, at_least_single


class SparseRows(Storage):
    """The base of the storages that leave out zeros."""

    rows_are_contiguous = True
    stores_zeros = False
    row_length: float  # on average, with the intercept

    def centre(self, rows: Indices | None = None) -> Floats:
        """Centring slows every pass, so only the columns that lie far from zero are centred."""
        rows, centre = self._spread_rows(rows), np.zeros(self.n_columns)
        columns, values = self._entries(rows)
        everywhere = np.bincount(columns)[columns] == len(rows)
        columns, values = columns[everywhere], values[everywhere]
        sample = values[np.lexsort((values, columns))].reshape(-1, len(rows))
        low, middle, high = (sample[:, quarter * len(rows) // 4].astype(float) for quarter in (1, 2, 3))
        far = np.abs(middle) > 3 * (high - low)
        for column, value in zip(np.unique(columns)[far], middle[far], strict=True):
            if self._can_centre(column):
                centre[column] = value
        return centre

    def pass_work(self, width: int) -> float:
        return self.row_length * (25 + 8 * width)

    def gram_work(self, size: int) -> float:
        return 10 * min(self.row_length, size) ** 2 + 30 * self.row_length

    def gram_kernel(self, matrix: native.Matrix, slots: Indices | None, weights: Floats) -> HalfGram:
        return partial(matrix.sparse_gram, slots, np.ascontiguousarray(weights))

    @abstractmethod
    def _entries(self, rows: Indices) -> tuple[NDArray[Any], NDArray[Any]]:
        """The columns and the values of a few rows."""

    @abstractmethod
    def _can_centre(self, column: int) -> bool:
        """Whether every row stores a value there."""


class Sparse(SparseRows):
    _origin: Storage | None = None  # the user's X, if this is a product of it

    def __init__(self, X: Any) -> None:
        self._X, (self.n_rows, self.n_columns) = X, X.shape
        self.n_entries, self.nbytes = int(X.indptr[-1]), X.data.nbytes + X.indices.nbytes + X.indptr.nbytes
        self.row_length = self.n_entries / max(self.n_rows, 1) + 1

    @classmethod
    def concatenate(cls, parts: Sequence[Storage]) -> Self:
        matrices = [sp.csr_array(at_least_single(part.to_matrix())) for part in parts]
        return cls(sp.vstack(matrices, format="csr"))

    def times(self, basis: Any) -> Self:
        """A copy of X times a sparse matrix. A bad value is still reported by its place in X."""
        product = type(self)(self._X @ basis)
        product._origin = self
        return product

    def to_arrays(self) -> tuple[list[NDArray[Any]], Indices]:
        X, used = self._X, slice(self.n_entries)
        columns = X.indices[used].astype(np.int32 if self.n_columns < 2**31 else np.int64, copy=False)
        return [X.data[used], columns], X.indptr.astype(np.int64)

    def from_arrays(self, arrays: list[NDArray[Any]], starts: Indices | None) -> Self:
        assert starts is not None
        shape = len(starts) - 1, self.n_columns
        return type(self)(sp.csr_array((*arrays, starts.astype(arrays[1].dtype)), shape=shape))

    def kernels(self, centre: Floats, intercept: bool) -> native.Matrix:
        X, shift = self._X, centre if centre.any() else None
        return native.sparse_matrix(X.data, X.indices, X.indptr, self.n_columns, shift, intercept)

    def row_gram(self, rows: Indices | None, centre: Floats, scale: Floats, workers: Workers) -> Floats:
        by_column = sp.csc_array(self._X if rows is None else self._X[rows], dtype=np.float64)
        n_rows = by_column.shape[0]
        centred = by_column.data - np.repeat(centre, np.diff(by_column.indptr))
        columns = native.sparse_matrix(centred, by_column.indices, by_column.indptr, n_rows, None, False)
        weights, sums = scale**2, np.zeros((n_rows + 1, n_rows + 1))
        for first in range(0, self.n_columns, 128):
            workers.stop_if_cancelled()
            columns.sparse_gram(None, weights, first, min(first + 128, self.n_columns), sums)
        return (sums + sums.T)[:-1, :-1]

    def extremes(self, rows: Indices) -> Floats:
        part = self._X[rows]
        return np.array([part.min(axis=0).toarray().ravel(), part.max(axis=0).toarray().ravel()])

    def worst_entry(self) -> tuple[int, int, float]:
        if self._origin is not None:
            return self._origin.worst_entry()
        if self.n_entries == 0:
            return 0, 0, 0.0
        place = int(np.argmax(np.abs(self._X.data[: self.n_entries])))
        row = int(np.searchsorted(self._X.indptr, place, side="right")) - 1
        return row, int(self._X.indices[place]), float(self._X.data[place])

    def _entries(self, rows: Indices) -> tuple[NDArray[Any], NDArray[Any]]:
        starts, ends = self._X.indptr[rows], self._X.indptr[rows + 1]
        lengths = ends - starts
        stored = np.arange(lengths.sum()) + np.repeat(ends - lengths.cumsum(), lengths)
        return self._X.indices[stored], self._X.data[stored]

    def _can_centre(self, column: int) -> bool:
        return bool(np.count_nonzero(self._X.indices[: self.n_entries] == column) == self.n_rows)
