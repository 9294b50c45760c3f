"""Any data files, or a frame, as pieces of X and y under one encoding, with text parsed once."""

import os
import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from ...encoding.coded import CodedRows
from ...encoding.encoding import Encoding, checked_encoding
from ...encoding.frames import arrow_table, is_frame
from ..files.choices import Choices, FilePath
from ..files.errors import naming, unchanged
from ..files.formats import TABLES, format_of
from ..files.paths import expanded, rereadable
from .numpy_reader import NumpyReader
from .reader import Piece, Raw, Reader
from .svmlight_reader import SvmlightReader

FRAME = "the frame"  # in messages, where a file would be named


class Pieces:
    """The pieces of scanned files. They can be iterated only once, because each is then released.

    Every X is a C-ordered float array, canonical CSR or, for a fit, `CodedRows`, and all are of one kind.
    y is None if there are no labels.
    """

    def __init__(self, reader: Reader[Any], raws: Iterator[Any]) -> None:
        self._reader, self._raws = reader, raws
        self.encoding = reader.finish_scan()
        self.n_rows = reader.n_rows
        self.n_features = self.encoding.n_features

    def __iter__(self) -> Iterator[Piece]:
        n_rows = 0
        for piece in map(self._reader.encode, self._raws):
            n_rows += piece.X.shape[0]
            yield piece
        if n_rows != self.n_rows:
            raise RuntimeError(f"{self.n_rows:,} rows were read, but {n_rows:,} were encoded.")

    @property
    def notes(self) -> list[str]:
        """What was filled in or left out. It is complete after the last piece."""
        return self._reader.notes()


@contextmanager
def read_pieces(
    source: Any,
    choices: Choices,
    encoding: Encoding | None = None,
    spill: bool = True,
    folder: FilePath | None = None,
) -> Iterator[Pieces]:
    """Scan files of one kind, or a frame. With `spill`, the pieces wait in a private folder in `folder`."""
    with scratch_folder(folder) as scratch:
        if isinstance(source, str | os.PathLike) or not is_frame(source):
            files = [rereadable(path, scratch) for path in expanded(source)]
            with unchanged(files):
                reader = _reader_class(files, choices)(choices, checked_encoding(encoding), scratch)
                raws = scanned(reader, files, scratch if spill else None)
        else:
            reader = _frame_reader(source, choices, encoding, scratch)
            raws = scanned(reader, [Path(FRAME)], scratch if spill else None)
        yield Pieces(reader, raws)


@contextmanager
def scratch_folder(parent: FilePath | None = None) -> Iterator[Callable[[], Path]]:
    """A private folder, which is made when it is first asked for."""
    with ExitStack() as stack:

        @cache
        def scratch() -> Path:
            with naming(parent or gettempdir(), override=True):
                private = stack.enter_context(TemporaryDirectory(prefix="fastconvex-", dir=parent))
            return Path(private).absolute()

        yield scratch


def scanned(reader: Reader[Raw], files: list[Path], spill: Callable[[], Path] | None = None) -> Iterator[Raw]:
    """The raw pieces of the reader's last scan, which wait in the folder `spill` or else in memory."""
    while True:
        raws = _kept_on_disk(_scan(reader, files), spill) if spill else _kept_in_memory(_scan(reader, files))
        if not reader.needs_rescan():
            return raws
        del raws


def _scan(reader: Reader[Raw], files: list[Path]) -> Iterator[Raw]:
    for path in files:
        with naming(path), closing(reader.scan(path)) as raws:
            yield from raws
    if reader.n_rows == 0:
        raise ValueError(f"{files[0]} has no rows.")


def joined(pieces: Iterable[Piece], n_rows: int) -> Piece:
    """One piece of all the rows, at most `n_rows`. Each matrix is copied as it comes, to save memory."""
    rest = []

    def matrices() -> Iterator[Any]:
        for piece in pieces:
            rest.append(piece._replace(X=None))
            yield piece.X

    first = next(later := matrices())
    every = chain([first], later)
    if isinstance(first, CodedRows):
        X = first.with_records(_stacked_arrays((rows.records for rows in every), n_rows))
    else:
        X = _stacked_csr(every) if sp.issparse(first) else _stacked_arrays(every, n_rows)
    y, weights = concatenated(piece.y for piece in rest), concatenated(piece.weights for piece in rest)
    offsets = concatenated(piece.offsets for piece in rest)
    return Piece(X, y, weights, filled=rest[-1].filled, offsets=offsets)


def concatenated(parts: Iterable[NDArray[Any] | None]) -> NDArray[Any] | None:
    given = [part for part in parts if part is not None]
    return np.concatenate(given) if given else None


def _stacked_arrays(blocks: Iterable[Any], n_rows: int) -> Any:
    X, start = None, 0
    for rows in blocks:
        if X is None:
            X = np.empty((n_rows, rows.shape[1]), rows.dtype)
        X[start : start + len(rows)] = rows
        start += len(rows)
    return X if X is None or start == n_rows else X[:start]


def _stacked_csr(blocks: Iterable[Any]) -> Any:
    """`sp.vstack` would hold everything twice. `resize` grows a large array without moving its pages."""
    values, indices, ends = np.empty(0), np.empty(0, np.int32), [np.zeros(1, np.int64)]
    for rows in blocks:
        start, width = len(values), rows.shape[1]
        if max(width, start + rows.nnz) >= 2**31:
            indices = indices.astype(np.int64, copy=False)
        for whole, part in (values, rows.data), (indices, rows.indices):
            whole.resize(start + rows.nnz, refcheck=False)
            whole[start:] = part[: rows.nnz]
        ends.append(rows.indptr[1:] + np.int64(start))
    starts = np.concatenate(ends)
    return sp.csr_matrix((values, indices, starts), shape=(len(starts) - 1, width))


def _reader_class(files: list[Path], choices: Choices) -> type[Reader[Any]]:
    if not files:
        raise ValueError("No file was given.")
    found = ((format_of(path, choices.text_encoding), path) for path in files)
    formats = {"table" if kind in TABLES else kind: path for kind, path in found}
    if len(formats) > 1:
        kinds = " and ".join(f"{path} ({kind})" for kind, path in formats.items())
        raise ValueError(f"Files that are read together must be of one kind, unlike {kinds}.")
    if "table" in formats:
        from ..tables.reader import TableReader

        return TableReader
    return NumpyReader if "numpy" in formats else SvmlightReader


def _frame_reader(
    frame: Any, choices: Choices, encoding: Encoding | None, scratch: Callable[[], Path]
) -> Reader[Any]:
    """A frame is read as a Parquet file of it would be."""
    from ..tables.formats.arrow_table import ArrowTable  # Arrow is slow to import
    from ..tables.reader import TableReader

    if choices.header is not None or choices.text_encoding is not None:
        raise ValueError("header= and text_encoding= are for files, and this is a frame.")
    table = arrow_table(frame)
    return TableReader(choices, checked_encoding(encoding), scratch, lambda _: ArrowTable(table, FRAME))


def _kept_in_memory(raws: Iterator[Raw]) -> Iterator[Raw]:
    waiting = deque(raws)
    return (waiting.popleft() for _ in range(len(waiting)))


def _kept_on_disk(raws: Iterator[Raw], scratch: Callable[[], Path]) -> Iterator[Raw]:
    """Only what this process pickled is unpickled, from a folder that nobody else may open."""
    files = []
    for number, raw in enumerate(raws):
        files.append(scratch() / f"piece-{number}")
        with naming(files[-1]), open(files[-1], "wb") as file:
            pickle.dump(raw, file, protocol=5)

    def taken(path: Path) -> Raw:
        with naming(path), open(path, "rb") as file:
            raw: Raw = pickle.load(file)
        path.unlink()  # Windows deletes only a file that is closed
        return raw

    return map(taken, files)
