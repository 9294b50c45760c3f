"""Turns any SciPy sparse input into CSR that native code can trust, without changing the original."""

from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from ..._kernels import native
from ...runtime.workers import Workers, row_blocks

WIDEST_SEARCH = 2**25  # the search for duplicates in unsorted rows holds a number for each column


def checked_csr(X: Any, workers: Workers) -> Any:
    """Sound float CSR is returned as it is. Other formats, other types and duplicates cost a copy."""
    # SciPy's conversions follow the stored indices blindly, so they are checked first.
    if X.format == "coo":
        _check_coordinates(X)
    elif X.format in ("csc", "bsr"):
        _inspect(X, workers)
    X = X.tocsr()
    duplicates = _inspect(X, workers)
    arrays = X.data, X.indices, X.indptr
    in_place = all(array.flags.c_contiguous and array.flags.aligned for array in arrays)
    has_index_type = X.indices.dtype == X.indptr.dtype and X.indices.dtype in (np.int32, np.int64)
    if duplicates or not (in_place and has_index_type and X.dtype in (np.float32, np.float64)):
        X = sp.csr_array(tuple(array.copy() for array in arrays), shape=X.shape)
        X.sum_duplicates()
        return X if X.dtype == np.float32 else X.astype(np.float64, copy=False)
    return X


def _check_coordinates(X: Any) -> None:
    outside = (X.row < 0) | (X.row >= X.shape[0]) | (X.col < 0) | (X.col >= X.shape[1])
    if outside.any():
        place = outside.argmax()
        raise _out_of_range(X, X.row[place], X.col[place])


def _inspect(X: Any, workers: Workers) -> bool:
    """Raise if a compressed structure is unsound, and otherwise say whether it has duplicates."""
    lines, length = X.shape[::-1] if X.format == "csc" else X.shape
    if X.format == "bsr":
        lines, length = lines // X.blocksize[0], length // X.blocksize[1]
    starts, indices = X.indptr, X.indices
    if starts.dtype.kind not in "iu" or indices.dtype.kind not in "iu":
        raise ValueError("The sparse matrix X is damaged: its indices and indptr must be integers.")
    if (
        starts.shape != (lines + 1,)
        or starts[0] != 0
        or starts[-1] > min(len(indices), len(X.data))
        or (starts[1:] < starts[:-1]).any()
    ):
        raise ValueError(
            f"The sparse matrix X is damaged: its indptr must be {lines + 1} numbers that rise from 0 "
            "to at most the number of stored entries."
        )
    common = np.int32 if starts.dtype == indices.dtype == np.int32 else np.int64
    starts, indices = (np.require(array, common, ["C", "A"]) for array in (starts, indices))
    if length > max(WIDEST_SEARCH, 16 * int(starts[-1])):
        used = indices[: starts[-1]]
        if ((used < 0) | (used >= length)).any():
            raise _first_out_of_range(X, starts, indices, length)
        # Renumbering the columns that are in use saves memory, and keeps any duplicates.
        indices, length = np.unique(used, return_inverse=True)[1].astype(common), len(used) + 1
    inspect = partial(native.inspect_csr, indices, starts, length)
    blocks = row_blocks(lines, 8.0 * starts[-1], most=starts[-1] / length + 1)
    findings = workers.map(lambda block: inspect(*block), blocks)
    if "out of range" in findings:
        raise _first_out_of_range(X, starts, indices, length)
    return "duplicates" in findings


def _first_out_of_range(X: Any, starts: Any, indices: Any, length: int) -> ValueError:
    place = np.argmax((indices < 0) | (indices >= length))
    where = int(np.searchsorted(starts, place, side="right")) - 1, indices[place]
    return _out_of_range(X, *(where[::-1] if X.format == "csc" else where))


def _out_of_range(X: Any, row: Any, column: Any) -> ValueError:
    return ValueError(
        f"The sparse matrix X has an index out of range: an entry at row {row}, column {column}, "
        f"but its shape is {X.shape}."
    )
