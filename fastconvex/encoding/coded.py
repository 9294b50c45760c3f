"""Numbers and categories as records, with a short code in place of each one-hot entry."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from .._kernels import native
from .._kernels.arrays import Indices

# The order of the fields in a record, as csrc/matrix/coded.hpp has it. The first two are for numbers.
TYPES = tuple(map(np.dtype, ("float64", "float32", "uint32", "uint16", "uint8")))
TILE_BYTES = 1 << 18  # so many bytes of records stay in the cache while their fields are written
CELLS_IN_A_CALL = 1 << 24  # Ctrl-C is seen only between native calls


def as_codes(places: NDArray[Any], width: int) -> NDArray[Any]:
    """Indices in the narrowest unsigned type. -1, for no category, becomes that type's greatest value."""
    return places.astype(np.min_scalar_type(width))


@dataclass(frozen=True)
class Layout:
    """For each of a table's columns, the index of its type in `TYPES` and the number of its features."""

    types: tuple[int, ...]
    widths: tuple[int, ...]

    @cached_property
    def order(self) -> Indices:
        """The columns in the order of a record's fields."""
        return np.argsort(self.types, kind="stable")

    @cached_property
    def ends(self) -> Indices:
        """For each type, the number of fields that have this type or an earlier one."""
        return np.bincount(self.types, minlength=len(TYPES)).cumsum()

    @cached_property
    def fields(self) -> Indices:
        """For each column, its type, its offset in a record and its first feature."""
        sizes = np.array([TYPES[kind].itemsize for kind in self.types])[self.order]
        fields = np.column_stack([self.types, self.types, np.cumsum(self.widths) - self.widths])
        fields[self.order, 1] = sizes.cumsum() - sizes
        return fields


@dataclass(frozen=True, eq=False)
class CodedRows:
    """A matrix whose every column of numbers, and every group of one-hot columns, is a field of a record."""

    records: NDArray[np.uint8] = field(repr=False)  # by row and byte, in C order
    layout: Layout
    nonzeros_per_row: float  # on average, when the rows were encoded

    @classmethod
    def of(cls, columns: Sequence[NDArray[Any]], widths: Sequence[int]) -> Self:
        """Each column is either floats, with the width 1, or the result of `as_codes`."""
        layout, n_rows = Layout(tuple(TYPES.index(c.dtype) for c in columns), tuple(widths)), len(columns[0])
        records = np.empty((n_rows, sum(column.itemsize for column in columns)), np.uint8)
        rows = cls(records, layout, sum(map(_nonzeros, columns)) / max(n_rows, 1))
        fields, step = list(map(rows.column, range(len(columns)))), max(TILE_BYTES // records.shape[1], 1000)
        for first in range(0, n_rows, step):
            for target, column in zip(fields, columns, strict=True):
                target[first : first + step] = column[first : first + step]
        return rows

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.records), sum(self.layout.widths)

    def __getitem__(self, rows: Any) -> Self:
        """Some rows: a slice, a mask or their numbers."""
        return self.with_records(self.records[rows])

    def with_records(self, records: NDArray[np.uint8]) -> Self:
        return replace(self, records=np.ascontiguousarray(records))

    def column(self, place: int) -> NDArray[Any]:
        """A view of the numbers or the codes of one of the table's columns."""
        kind, offset, _ = self.layout.fields[place].tolist()
        return self.records[:, offset : offset + TYPES[kind].itemsize].view(TYPES[kind])[:, 0]

    def tocsr(self) -> Any:
        """The same matrix as canonical CSR, without stored zeros."""
        fields, n_rows = self.layout.fields, len(self.records)
        values, columns = np.empty(n_rows * len(fields)), np.empty(n_rows * len(fields), np.int32)
        starts, step = np.zeros(n_rows + 1, np.int64), CELLS_IN_A_CALL // len(fields) + 1
        for first in range(0, n_rows, step):
            native.write_csr(self.records[first : first + step], fields, values, columns, starts[first:])
        return sp.csr_matrix((values[: starts[-1]], columns[: starts[-1]], starts), shape=self.shape)


def _nonzeros(column: NDArray[Any]) -> int:
    return int(np.count_nonzero(column != (0 if column.dtype.kind == "f" else np.iinfo(column.dtype).max)))
