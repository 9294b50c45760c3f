"""A float16, float32 or float64 array with any strides."""

from collections.abc import Sequence
from functools import reduce
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ..._kernels import native
from ..._kernels.arrays import Floats, Indices
from ...runtime.workers import Workers, row_blocks
from .base import HalfGram, Storage, at_least_single

CHUNK_ENTRIES = 1 << 15  # of a temporary copy that stays in cache
LONGEST_PRODUCT = 1 << 31  # rows squared times columns in one call, during which Ctrl-C has to wait


class Dense(Storage):
    stores_zeros = True

    def __init__(self, X: NDArray[Any]) -> None:
        self._X, (self.n_rows, self.n_columns) = X, X.shape
        self.n_entries, self.nbytes = X.size, X.nbytes
        self.rows_are_contiguous = X.strides[1] == X.itemsize

    @classmethod
    def concatenate(cls, parts: Sequence[Storage]) -> Self:
        return cls(np.ascontiguousarray(np.concatenate([part.to_matrix() for part in parts])))

    def to_arrays(self) -> tuple[list[NDArray[Any]], None]:
        return [self._X], None

    def from_arrays(self, arrays: list[NDArray[Any]], starts: Indices | None) -> Self:
        return type(self)(arrays[0])

    def centre(self, rows: Indices | None = None) -> Floats:
        """The remedian of a few rows: medians of three, repeated. Outliers do not move it."""
        sample = at_least_single(self._X[self._spread_rows(rows)])
        while third := len(sample) // 3:
            a, b, c = sample[:third], sample[third:-third], sample[-third:]
            sample = np.maximum(np.minimum(a, b), np.minimum(np.maximum(a, b), c))
        return sample[0].astype(np.float64, copy=False)

    def kernels(self, centre: Floats, intercept: bool) -> native.Matrix:
        if self._X.dtype == np.float16:
            return native.half_matrix(self._X.view(np.int16), centre, intercept)
        return native.dense_matrix(self._X, centre, intercept)

    def pass_work(self, width: int) -> float:
        return self.n_columns * (14 + 2.5 * width)

    def gram_work(self, size: int) -> float:
        return size * size / 2 + 30 * self.n_columns

    def gram_kernel(self, matrix: native.Matrix, slots: Indices | None, weights: Floats) -> HalfGram:
        def add(start: int, stop: int, sums: Floats) -> None:
            matrix.dense_gram(slots, np.sqrt(weights[start:stop])[:, None], start, stop, sums)

        return add

    def row_gram(self, rows: Indices | None, centre: Floats, scale: Floats, workers: Workers) -> Floats:
        n_rows = self.n_rows if rows is None else len(rows)
        matrix = self.kernels(centre, False)
        matrix = matrix if rows is None else matrix.select(np.ascontiguousarray(rows))
        step = max(LONGEST_PRODUCT // n_rows**2, 1024)

        def multiply(block: tuple[int, int]) -> Floats:
            half = np.zeros((n_rows, n_rows))
            for first in range(*block, step):
                workers.stop_if_cancelled()
                matrix.dense_row_gram(scale, first, min(first + step, block[1]), half)
            return half

        blocks = row_blocks(self.n_columns, self.n_columns * n_rows**2 / 2, self.n_columns / (8 * n_rows) + 1)
        half = reduce(np.add, workers.map(multiply, blocks))
        return half + half.T

    def extremes(self, rows: Indices) -> Floats:
        part = at_least_single(self._X[rows])
        return np.array([part.min(axis=0), part.max(axis=0)])

    def worst_entry(self) -> tuple[int, int, float]:
        worst = (0, 0, 0.0)
        step = max(1, CHUNK_ENTRIES // self.n_columns)
        for first in range(0, self.n_rows, step):
            part = self._X[first : first + step]
            row, column = divmod(int(np.argmax(np.abs(part))), self.n_columns)
            if not abs(part[row, column]) <= abs(worst[2]):
                worst = (first + row, column, float(part[row, column]))
            if not np.isfinite(worst[2]):
                break
        return worst
