"""Any data files as pieces of X and y under one encoding, with text parsed once."""

import os
import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import scipy.sparse as sp

from .choices import Choices, FilePath, FilePaths
from .encoding import Encoding, checked_encoding
from .formats import format_of
from .numpy_reader import NumpyReader
from .reader import Piece, Raw, Reader
from .svmlight_reader import SvmlightReader


class Pieces:
    """Scanned files. They can be gone through once: each piece is forgotten as it is handed over.

    Every X is a C-ordered float array, or every X is canonical CSR. y is None if there are no labels.
    """

    def __init__(self, reader: Reader[Any], raws: Iterator[Any]) -> None:
        self._reader, self._raws = reader, raws
        self.encoding = reader.settle()
        self.n_rows = reader.n_rows
        self.n_features = self.encoding.n_features
        self.is_sparse = reader.is_sparse

    def __iter__(self) -> Iterator[Piece]:
        return map(self._reader.encode, self._raws)

    @property
    def notes(self) -> list[str]:
        """What was filled in or left out. It is complete after the last piece."""
        return self._reader.notes()


@contextmanager
def read_pieces(
    paths: FilePaths,
    choices: Choices,
    encoding: Encoding | None = None,
    spill: bool = True,
    folder: FilePath | None = None,
) -> Iterator[Pieces]:
    """Scan files of one kind. With `spill`, the pieces wait on disk, in a private folder under `folder`."""
    files = [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(path) for path in paths]
    with ExitStack() as stack:

        @cache
        def scratch() -> Path:
            return Path(stack.enter_context(TemporaryDirectory(prefix="fastconvex-", dir=folder))).absolute()

        reader = _reader_class(files)(choices, checked_encoding(encoding), scratch)
        raws = scanned(reader, files)
        yield Pieces(reader, _kept_on_disk(raws, scratch) if spill else _kept_in_memory(raws))


def scanned(reader: Reader[Raw], files: list[Path]) -> Iterator[Raw]:
    for path in files:
        with closing(reader.scan(path)) as raws:
            yield from raws
    if reader.n_rows == 0:
        raise ValueError(f"{files[0]} has no rows.")


def joined(pieces: Iterable[Piece], n_rows: int) -> Piece:
    """All rows in one X and one y. Dense pieces are copied in as they come, and never held together."""
    X, blocks, labels, start = None, [], [], 0
    for rows, y in pieces:
        if y is not None:
            labels.append(y)
        if sp.issparse(rows):
            blocks.append(rows)
            continue
        if X is None:
            X = np.empty((n_rows, rows.shape[1]), rows.dtype)
        X[start : start + len(rows)] = rows
        start += len(rows)
    return sp.vstack(blocks, format="csr") if blocks else X, np.concatenate(labels) if labels else None


def _reader_class(files: list[Path]) -> type[Reader[Any]]:
    if not files:
        raise ValueError("No file was given.")
    formats = {"table" if (kind := format_of(path)) in ("csv", "parquet") else kind: path for path in files}
    if len(formats) > 1:
        kinds = " and ".join(f"{path} ({kind})" for kind, path in formats.items())
        raise ValueError(f"Files that are read together must be of one kind, unlike {kinds}.")
    if "table" in formats:
        from .tables.reader import TableReader  # DuckDB takes 0.2 s to import

        return TableReader
    return NumpyReader if "numpy" in formats else SvmlightReader


def _kept_in_memory(raws: Iterator[Raw]) -> Iterator[Raw]:
    waiting = deque(raws)
    return (waiting.popleft() for _ in range(len(waiting)))


def _kept_on_disk(raws: Iterator[Raw], scratch: Callable[[], Path]) -> Iterator[Raw]:
    """Only what this process pickled is unpickled, from a folder that nobody else may open."""
    files = []
    for number, raw in enumerate(raws):
        files.append(scratch() / f"piece-{number}")
        with open(files[-1], "wb") as file:
            pickle.dump(raw, file, protocol=5)

    def taken(path: Path) -> Raw:
        with open(path, "rb") as file:
            path.unlink()
            return pickle.load(file)

    return map(taken, files)
