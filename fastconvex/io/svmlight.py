"""`read_svmlight` and `write_svmlight`."""

from contextlib import ExitStack, closing
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from .._kernels.arrays import Floats
from .._kernels.svmlight import format_lines
from ..data.checks.arrays import unmasked
from ..data.checks.sparse import checked_csr
from ..encoding.encoding import Encoding
from ..runtime.workers import Workers
from .files.choices import Choices, FilePath
from .files.compression import COMPRESSIONS
from .files.errors import unchanged
from .files.output import writing
from .files.parallel import ordered_map
from .files.paths import expanded, rereadable
from .readers.pieces import joined, scanned, scratch_folder
from .readers.svmlight_reader import SvmlightReader

ENTRIES_AT_ONCE = 1 << 17


def read_svmlight(
    path: FilePath, *, n_features: int | None = None, zero_based: bool | Literal["auto"] = "auto"
) -> tuple[Any, Floats]:
    """Read an svmlight (LIBSVM) file into a float64 CSR matrix X and float64 labels y.

    Comments, `qid` and blank lines are skipped. Indices may come in any order, and a repeated one
    means the sum. Anything else that is not understood raises a ValueError naming the line.

    Parameters
    ----------
    path : str or path
        The file, which may be compressed with gzip, bzip2, xz or zstd. The files of a folder or a pattern
        are read as one.
    n_features : int, optional
        The number of columns, if it should be more than the file shows.
    zero_based : bool or "auto", default="auto"
        Whether the first column has index 0 or 1. "auto" takes 0 if that index occurs in the file.

    Returns
    -------
    X : CSR matrix of shape (n_samples, n_features)
        The features.
    y : array of shape (n_samples,)
        The labels.
    """
    if zero_based not in ("auto", True, False):
        raise ValueError(f"zero_based must be True, False or 'auto', not {zero_based!r}.")
    if n_features is not None and not isinstance(n_features, int | np.integer):
        raise ValueError(f"n_features must be a whole number, not {n_features!r}.")
    reader = SvmlightReader(Choices(), None, Path)
    with scratch_folder() as scratch:
        files = [rereadable(file, scratch) for file in expanded([path])]
        with unchanged(files):
            raws = scanned(reader, files)
    first_index = min(reader.lowest, 1) if zero_based == "auto" else int(not zero_based)
    if first_index > reader.lowest:
        raise ValueError(f"{path} uses the index 0, but zero_based=False.")
    shown = max(reader.highest + 1 - first_index, 0)
    if n_features is not None and n_features < shown:
        raise ValueError(f"{path} has {shown} columns, which is more than n_features={n_features}.")
    reader.earlier = Encoding(int(n_features or shown), first_index=first_index)
    reader.finish_scan()
    X, y, *_ = joined(map(reader.encode, raws), reader.n_rows)
    assert y is not None
    return X, y


def write_svmlight(X: Any, y: ArrayLike, path: FilePath, *, zero_based: bool = False) -> None:
    """Write rows as svmlight (LIBSVM) text, atomically. Every number reads back to the same bits.

    Parameters
    ----------
    X : array, sparse matrix or data frame of shape (n_samples, n_features)
        The features, which must be finite. Zeros are not written.
    y : array of shape (n_samples,)
        The labels, which must be finite numbers, because the format has no text labels.
    path : str or path
        The file to write. It is compressed if its name ends in .gz, .bz2, .xz or .zst.
    zero_based : bool, default=False
        Whether the first column has index 0. LIBSVM and LIBLINEAR need 1.

    Examples
    --------
    >>> import fastconvex as fc
    >>> fc.write_svmlight([[0.5, 0], [0, 1.5]], [1, -1], "tiny.svm.gz")
    >>> X, y = fc.read_svmlight("tiny.svm.gz")
    >>> X.toarray().tolist()
    [[0.5, 0.0], [0.0, 1.5]]
    """
    X, labels = (X if sp.issparse(X) else _numbers(X, "X")), _numbers(y, "y").astype(np.float64)
    if X.ndim != 2 or labels.shape != X.shape[:1] or not len(labels):
        raise ValueError(
            f"X must have rows, and y one label for each. Their shapes are {X.shape}, {labels.shape}."
        )
    if not np.isfinite(labels).all():
        raise ValueError(f"y contains NaN or infinity at row {np.isfinite(labels).argmin()}.")
    if sp.issparse(X):
        X = checked_csr(X, Workers())
    step = max(ENTRIES_AT_ONCE * len(labels) // (X.size + len(labels)), 1)

    def lines(rows: tuple[int, int]) -> memoryview:
        return _lines(X[slice(*rows)], labels[slice(*rows)], rows[0], int(not zero_based))

    with ExitStack() as stack:
        file = stack.enter_context(writing(path))
        for compression in COMPRESSIONS:
            if Path(path).suffix.lower() == compression.suffix:
                file = stack.enter_context(compression.open(file, "wb"))
        spans = pairwise(range(0, len(labels) + step, step))
        for text in stack.enter_context(closing(ordered_map(lines, spans))):
            file.write(text)


def _numbers(values: Any, name: str) -> Any:
    array = np.asarray(unmasked(values))
    if array.dtype.kind in "biuf":
        return array
    if array.dtype == object and not any(isinstance(value, str) for value in array.flat):
        return array.astype(np.float64)
    raise ValueError(f"svmlight files hold only real numbers, but {name} has the type {array.dtype}.")


def _lines(rows: Any, labels: Floats, first_row: int, first_index: int) -> memoryview:
    rows = sp.csr_matrix(rows.astype(np.float64))
    rows.eliminate_zeros()
    rows.sort_indices()
    if not (finite := np.isfinite(rows.data)).all():
        row = first_row + np.searchsorted(rows.indptr, finite.argmin(), side="right") - 1
        raise ValueError(f"X contains NaN or infinity at row {row}, column {rows.indices[finite.argmin()]}.")
    return format_lines(
        labels, rows.data, rows.indices.astype(np.int64) + first_index, rows.indptr.astype(np.int64)
    )
