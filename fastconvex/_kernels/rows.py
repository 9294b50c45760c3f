"""Labelled rows for the Numba kernels. Dense and sparse share one loop, which Numba specialises for each."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from .arrays import LINE, Floats, Indices, Labels
from .by_column import threshold_of
from .jit import inlined, kernel, prefetch

MOST_PREFETCHED = 32 * LINE  # bytes of a row; the hardware prefetcher continues from there
AHEAD = 4  # rows to prefetch ahead, whose steps take about as long as a load from memory


class LabelledRows(NamedTuple):
    """A CSR matrix, or without `columns` and `starts` a flattened C-ordered array."""

    values: NDArray[Any]
    columns: NDArray[Any] | None  # unsigned, so that Numba never tests for a negative index
    starts: Indices | None
    width: int
    labels: Labels
    weights: Floats  # empty if all are one
    offsets: Floats | None  # with a column for each model

    @classmethod
    def of(cls, X: Any, labels: Labels, weights: Floats | None, offsets: Floats | None = None) -> Self:
        """A dense X is copied unless it is in C order and is float32 or float64."""
        weights = np.empty(0) if weights is None else weights
        rest = X.shape[1], _read_only(labels), _read_only(weights), _read_only(offsets)
        if isinstance(X, np.ndarray):
            X = X.astype(np.float32, order="C") if X.dtype == np.float16 else X
            return cls(_read_only(X).reshape(-1), None, None, *rest)
        columns = _read_only(X.indices).view(f"u{X.indices.itemsize}")
        return cls(_read_only(X.data), columns, _read_only(X.indptr.astype(np.int64, copy=False)), *rest)

    @property
    def n_rows(self) -> int:
        return len(self.labels)

    @property
    def entries_per_row(self) -> float:
        return self.width if self.starts is None else float(self.starts[-1]) / self.n_rows

    def gathered(self, order: Indices) -> Self:
        """A contiguous copy of some rows."""
        starts = columns = None
        entries = len(order) * self.width
        if self.starts is not None and self.columns is not None:
            starts = np.append(0, np.cumsum(self.starts[order + 1] - self.starts[order]))
            entries = starts[-1]
            columns = np.empty(entries, self.columns.dtype)
        values, labels = np.empty(entries, self.values.dtype), np.empty(len(order), np.int32)
        weights = np.empty(len(order) if len(self.weights) else 0)
        _gather(self, order, values, columns, labels, weights)
        offsets = None if self.offsets is None else self.offsets[order]
        by_row = _read_only(labels), _read_only(weights), _read_only(offsets)
        return type(self)(_read_only(values), _read_only(columns), _read_only(starts), self.width, *by_row)

    def scaled(self, scale: Floats, centre: Floats) -> Self:
        """A copy in which each column is centred (if X is dense) and multiplied by its scale."""
        if self.columns is None:
            return self._replace(
                values=_read_only((self.values.reshape(-1, self.width) - centre) * scale).ravel()
            )
        return self._replace(values=_read_only(self.values * scale[self.columns]))


def _read_only(array: Any) -> Any:
    """Numba would compile once for writable arrays and again for read-only ones."""
    if array is None:
        return None
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


@inlined
def row_span(starts: Any, width: int, row: int) -> tuple[Any, Any]:
    if starts is None:
        return np.uint64(row * width), np.uint64(width)
    return np.uint64(starts[row]), np.uint64(starts[row + 1] - starts[row])


@inlined
def column_at(columns: Any, first: Any, place: Any) -> Any:
    return place if columns is None else columns[first + place]


@inlined
def soft_threshold(value: float, threshold: float) -> float:
    return value - min(max(value, -threshold), threshold)


@inlined
def plus_offset(score: float, offsets: Any, row: int, positive: int) -> float:
    """Add the row's offset for the model of the class `positive`. Two classes have only one model."""
    return score if offsets is None else score + offsets[row, min(positive, offsets.shape[1] - 1)]


@inlined
def dot_and_square(
    rows: LabelledRows, row: int, vector: Floats, threshold: float, terms: Any
) -> tuple[float, float]:
    """x . soft_threshold(vector, threshold), and x . x"""
    first, length = row_span(rows.starts, rows.width, row)
    dot = square = 0.0
    for place in range(length):
        column = column_at(rows.columns, first, place)
        value, entry = np.float64(rows.values[first + place]), vector[column]
        dot += value * (
            entry if threshold == 0 else soft_threshold(entry, threshold_of(terms, column, threshold))
        )
        square += value * value
    return dot, square


@inlined
def add_row(rows: LabelledRows, row: int, factor: float, vector: Floats) -> None:
    first, length = row_span(rows.starts, rows.width, row)
    for place in range(length):
        vector[column_at(rows.columns, first, place)] += factor * rows.values[first + place]


@kernel
def _gather(
    rows: LabelledRows, order: Indices, values: Any, columns: Any, labels: Labels, weights: Floats
) -> None:
    filled = np.uint64(0)
    for place, row in enumerate(order):
        fetch_ahead(rows, order, place)
        labels[place] = rows.labels[row]
        if len(weights):
            weights[place] = rows.weights[row]
        first, length = row_span(rows.starts, rows.width, row)
        _copy(rows.values, first, length, values, filled)
        _copy(rows.columns, first, length, columns, filled)
        filled += length


@inlined
def fetch_ahead(rows: LabelledRows, order: Indices, place: int) -> None:
    """Prefetch a later row, since the CPU cannot predict a shuffled order."""
    if place + 3 * AHEAD < len(order):
        _fetch(rows.starts, order[place + 3 * AHEAD], 2)  # earlier still, since they locate the row
        row = order[place + AHEAD]
        first, length = row_span(rows.starts, rows.width, row)
        _fetch(rows.labels, row, 1)
        if len(rows.weights):
            _fetch(rows.weights, row, 1)
        _fetch_offsets(rows.offsets, row)
        _fetch(rows.values, first, length)
        _fetch(rows.columns, first, length)


@inlined
def _fetch(array: Any, first: Any, count: Any) -> None:
    if array is not None:
        start = np.intp(array.ctypes.data) + np.intp(first) * array.itemsize
        stop = start + min(np.intp(count) * array.itemsize, MOST_PREFETCHED)
        for address in range(start & -LINE, stop, LINE):
            prefetch(address)


@inlined
def _fetch_offsets(offsets: Any, row: int) -> None:
    if offsets is not None:
        _fetch(offsets, row * offsets.shape[1], offsets.shape[1])


@inlined
def _copy(source: Any, first: Any, count: Any, target: Any, filled: Any) -> None:
    if source is not None:
        for place in range(count):
            target[filled + place] = source[first + place]
