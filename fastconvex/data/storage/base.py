"""The interface of a storage, which is one way of holding X in memory."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..._kernels import native
from ..._kernels.arrays import Floats, Indices
from ...runtime.workers import Workers

# Adds H to sums for some rows, where their Gram matrix is H + H'.
HalfGram: TypeAlias = Callable[[int, int, Floats], None]


def at_least_single(X: Any) -> Any:
    """SciPy and Numba have no float16, and NumPy's arithmetic in it is slow and soon overflows."""
    return X.astype(np.float32) if X.dtype == np.float16 else X


class Storage(Protocol):
    """A checked matrix, which is never changed. A `Design` adds the centre, the scale and the intercept.

    Each kind of storage subclasses this, and has an entry in `KINDS`.
    """

    _X: Any
    n_rows: int
    n_columns: int
    n_entries: int  # stored in `to_matrix()`. It may be an estimate if that is a conversion
    nbytes: int
    rows_are_contiguous: bool
    stores_zeros: bool  # if not, a column can be centred only where every row stores it
    has_own_matrix: bool = True  # if not, `to_matrix` is a conversion

    def __init__(self, X: Any) -> None: ...

    @property
    def shape(self) -> tuple[int, int]:
        return self.n_rows, self.n_columns

    def to_matrix(self) -> Any:
        """For users, other libraries and SGD: an array if it `stores_zeros`, and otherwise CSR."""
        return self._X

    @property
    def matrix_bytes(self) -> int:
        """The size of `to_matrix()`, which these rows also take once they are joined to another kind."""
        return self.nbytes

    def take_rows(self, rows: Indices) -> Self:
        """A copy of some rows, which may repeat. `Design.take` gives a view."""
        return type(self)(self._X[rows])

    @classmethod
    def concatenate(cls, parts: Sequence["Storage"]) -> "Storage":
        """A copy of the parts' rows. They may be of simpler kinds."""

    def to_arrays(self) -> tuple[list[NDArray[Any]], Indices | None]:
        """Arrays that can be cut between rows, and each row's start in them, or None for one item per row."""

    def from_arrays(self, arrays: list[NDArray[Any]], starts: Indices | None) -> Self:
        """The inverse of `to_arrays`, for other rows with these columns. The arrays are not copied."""

    def centre(self, rows: Indices | None = None) -> Floats:
        """For each column, a value from the middle of these rows, or 0 if it is not to be centred."""

    def kernels(self, centre: Floats, intercept: bool) -> native.Matrix:
        """The compiled products with [X - centre, intercept]."""

    def gram_kernel(self, matrix: native.Matrix, slots: Indices | None, weights: Floats) -> HalfGram:
        """The kernel for X' diag(weights) X, where `matrix` is some rows of the result of `kernels`."""

    def row_gram(self, rows: Indices | None, centre: Floats, scale: Floats, workers: Workers) -> Floats:
        """Z Z', where Z = (X[rows] - centre) * scale."""

    def extremes(self, rows: Indices) -> Floats:
        """The least and the greatest value of each column."""

    def worst_entry(self) -> tuple[int, int, float]:
        """The row, column and value of a NaN or an infinity, or else of the largest entry."""

    def pass_work(self, width: int) -> float:
        """The work of one row in a product with `width` columns."""

    def gram_work(self, size: int) -> float:
        """The work of one row in a Gram matrix of `size` columns."""

    def _spread_rows(self, rows: Indices | None) -> Indices:
        """Evenly spaced rows. Their number is a power of three, for repeated medians of three."""
        available = self.n_rows if rows is None else len(rows)
        count = 81 if available > 1000 else 27 if available > 100 else 9 if available > 50 else 3
        places = np.arange(available, 2 * count * available, 2 * available) // (2 * count)
        return places if rows is None else rows[places]
