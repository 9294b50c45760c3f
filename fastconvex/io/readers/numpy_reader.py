"""Pieces of a .npy matrix that has its labels in a column, or of a .npz with X (dense or CSR) and y."""

import re
import zipfile
import zlib
from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from ...data.checks.sparse import checked_csr
from ...encoding.encoding import Encoding
from ...runtime.messages import printable
from ...runtime.workers import Workers
from ..files.compression import MOST_INFLATION, is_zip_bomb
from .reader import Piece, Reader
from .stored_array import StoredArray

PIECE_CELLS = 1 << 20
CSR_PARTS = ("data", "indices", "indptr")


@dataclass(frozen=True)
class ArrayFile:
    """One file's arrays, which stay on disk until their rows are encoded."""

    path: Path
    shape: tuple[int, int]  # of X
    matrix: tuple[StoredArray, ...]  # one array, or the three of CSR
    labels: StoredArray | int | None  # an int is a column of the matrix

    def rows(self, start: int, stop: int) -> tuple[Any, NDArray[Any] | None]:
        X = self.matrix[0].rows(start, stop) if len(self.matrix) == 1 else self._sparse_rows(start, stop)
        if isinstance(self.labels, int):
            return np.delete(X, self.labels, axis=1), X[:, self.labels].copy()
        y = None if self.labels is None else self.labels.rows(start, stop).ravel()
        return X, y.astype(str) if y is not None and y.dtype.kind == "S" else y

    def _sparse_rows(self, start: int, stop: int) -> Any:
        data, indices, indptr = self.matrix
        starts = indptr.rows(start, stop + 1).astype(np.int64)
        first, last = int(starts[0]), int(starts[-1])
        if not 0 <= first <= last <= min(data.shape[0], indices.shape[0]):
            raise ValueError(f"{self.path} is damaged: its indptr points outside its entries.")
        parts = data.rows(first, last).astype(np.float64), indices.rows(first, last), starts - first
        try:
            X = checked_csr(sp.csr_matrix(parts, shape=(stop - start, self.shape[1])), Workers())
        except ValueError:
            raise ValueError(
                f"{self.path} is damaged: rows {start} to {stop} have invalid indices."
            ) from None
        X.sort_indices()
        return sp.csr_matrix(X)


class NumpyReader(Reader[tuple[ArrayFile, int, int]]):
    first: ArrayFile | None = None
    dtype: type[np.floating[Any]] = np.float32
    n_unpacked = 0
    target: str | None = None

    def scan(self, path: Path) -> Generator[tuple[ArrayFile, int, int], None, None]:
        self.refuse_table_choices(path)
        file = self._matrix(path) if _is_npy(path) else self._archive(path)
        self._check_alike(file)
        if file.matrix[0].dtype != np.float32 or self.is_sparse:
            self.dtype = np.float64
        n_rows = file.shape[0]
        self.n_rows += n_rows
        per_row = file.matrix[0].shape[0] // max(n_rows, 1) if self.is_sparse else file.shape[1]
        step = max(PIECE_CELLS // (per_row + 1), 1)
        for start in range(0, n_rows, step):
            yield file, start, min(start + step, n_rows)

    def finish_scan(self) -> Encoding:
        assert self.first is not None
        return self.earlier or Encoding(self.first.shape[1], target=self.target)

    def encode(self, raw: tuple[ArrayFile, int, int]) -> Piece:
        file, start, stop = raw
        X, y = file.rows(start, stop)
        has_float_labels = y is not None and y.dtype.kind == "f"
        for part, values in [("features", X), *([("label", y)] if has_float_labels else [])]:
            if (row := _first_row_not_finite(values)) is not None:
                raise ValueError(f"{file.path} has NaN or infinity in the {part} of row {start + row}.")
        return Piece(X if self.is_sparse else np.ascontiguousarray(X, self.dtype), y)

    def _check_alike(self, file: ArrayFile) -> None:
        first = self.first = self.first or file
        self.is_sparse = len(first.matrix) > 1
        width = self.earlier.n_features if self.earlier else first.shape[1]
        if file.shape[1] != width:
            raise ValueError(f"{file.path} has {file.shape[1]} features, where {width} are expected.")
        if len(file.matrix) != len(first.matrix) or _label_kind(file) != _label_kind(first):
            raise ValueError(f"{file.path} and {first.path} differ in sparsity, or in their kind of label.")

    def _matrix(self, path: Path) -> ArrayFile:
        array = _numbers(StoredArray.open(path), str(path), dimensions=2)
        n_rows, width = array.shape
        if self.earlier and width != self.earlier.n_features + 1:
            return ArrayFile(path, (n_rows, width), (array,), None)
        if width < 2:
            raise ValueError(f"{path} needs a column of features and one of labels, but it has {width}.")
        remembered = self.earlier.target if self.earlier and _number(self.earlier.target, width) else None
        self.target = self.choices.target or remembered or f"column{width}"
        if not (number := _number(self.target, width)):
            raise ValueError(f"{path} has no {self.target!r}: its columns are column1 to column{width}.")
        return ArrayFile(path, (n_rows, width - 1), (array,), number - 1)

    def _archive(self, path: Path) -> ArrayFile:
        try:
            with zipfile.ZipFile(path) as archive:
                return self._unpacked(path, archive)
        except (zipfile.BadZipFile, zlib.error, EOFError, UnicodeError, RuntimeError) as error:
            raise ValueError(
                f"{path} is damaged, or is a zip archive that cannot be read: {error}."
            ) from None

    def _unpacked(self, path: Path, archive: zipfile.ZipFile) -> ArrayFile:
        names = [name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")]

        def find(*wanted: str | None) -> str | None:
            return next((name for name in wanted if name in names), None)

        def unpack(name: str) -> StoredArray:
            self.n_unpacked += 1
            copy = self.scratch() / f"array-{self.n_unpacked}"
            return StoredArray.unpacked(archive, f"{name}.npy", copy, f"{printable(name)} in {path}")

        self.target = find(self.choices.target or (self.earlier.target if self.earlier else None), "y", "Y")
        if self.target != (self.choices.target or self.target) or not (self.target or self.earlier):
            raise ValueError(
                f"{path} has no array {self.choices.target or 'y'!r} of labels. {_holdings(names)}"
            )
        dense = find("X", "x")
        _check_inflation(
            path, archive, [self.target, *([dense] if dense else [*CSR_PARTS, "shape", "format"])]
        )
        if dense:
            matrix: tuple[StoredArray, ...] = (_numbers(unpack(dense), f"{dense} in {path}", dimensions=2),)
            shape = matrix[0].shape
        elif {*CSR_PARTS, "shape"} <= set(names):
            matrix = tuple(_numbers(unpack(part), f"{part} in {path}", dimensions=1) for part in CSR_PARTS)
            shape = _sparse_shape(_numbers(unpack("shape"), f"shape in {path}", dimensions=1))
            is_csr = "format" not in names or _says_csr(unpack("format"))
            is_csr = is_csr and all(part.dtype.kind in "iu" for part in matrix[1:])
            if not is_csr or not shape or matrix[2].shape != (shape[0] + 1,):
                raise ValueError(f"The sparse matrix in {path} is not CSR, or it is damaged.")
        else:
            raise ValueError(
                f"{path} needs an array X, or data, indices, indptr and shape. {_holdings(names)}"
            )
        labels = unpack(self.target) if self.target else None
        if labels and labels.shape not in ((shape[0],), (shape[0], 1)):
            raise ValueError(f"{path} has {shape[0]} rows, but its labels have the shape {labels.shape}.")
        return ArrayFile(path, (shape[0], shape[1]), matrix, labels)


def _number(name: str | None, width: int) -> int | None:
    """The 3 in "column3", if there is such a column."""
    found = re.fullmatch(r"column([1-9][0-9]{0,18})", name or "")
    return int(found[1]) if found and int(found[1]) <= width else None


def _check_inflation(path: Path, archive: zipfile.ZipFile, names: list[str | None]) -> None:
    wanted = [member for member in archive.infolist() if member.filename.removesuffix(".npy") in names]
    size = sum(member.file_size for member in wanted)
    if is_zip_bomb(path, size):
        raise ValueError(
            f"{path} is damaged, or is a zip bomb: it would unpack to {size / 2**30:,.1f} GiB, over "
            f"{MOST_INFLATION} times its size. If it is nearly all zeros, save it as CSR or uncompressed."
        )


def _sparse_shape(array: StoredArray) -> tuple[int, ...]:
    """The shape that the array holds, or () if no matrix can have it."""
    lengths = array.whole().tolist() if array.shape == (2,) else []
    return tuple(map(int, lengths)) if all(0 <= length < 2**63 for length in lengths) else ()


def _says_csr(array: StoredArray) -> bool:
    return array.shape in ((), (1,)) and array.whole().tolist()[0] in ("csr", b"csr")


def _first_row_not_finite(values: Any) -> int | None:
    finite = np.isfinite(values.data if sp.issparse(values) else values)
    if finite.all():
        return None
    if sp.issparse(values):
        return int(np.searchsorted(values.indptr, finite.argmin(), side="right")) - 1
    return int(np.argwhere(~finite)[0, 0])


def _is_npy(path: Path) -> bool:
    with open(path, "rb") as file:
        return file.read(6) == np.lib.format.MAGIC_PREFIX


def _numbers(array: StoredArray, name: str, dimensions: int) -> StoredArray:
    if len(array.shape) != dimensions or array.dtype.kind in "US":
        found = f"{array.dtype} of shape {array.shape}"
        raise ValueError(f"{name} must be a {dimensions}-dimensional array of numbers, not {found}.")
    return array


def _label_kind(file: ArrayFile) -> str:
    if isinstance(file.labels, StoredArray) and file.labels.dtype.kind in "US":
        return "text"
    return "none" if file.labels is None else "number"


def _holdings(names: list[str]) -> str:
    return f"It holds {printable(', '.join(names[:20])) or 'no arrays'}."
