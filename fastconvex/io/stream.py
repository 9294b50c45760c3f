"""`stream`: data files that a model is fitted to a block at a time."""

import copy
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from .._kernels.arrays import Floats, Indices, Labels
from ..data.checks.arrays import checked_labels, checked_weights
from ..data.checks.response import offsets_by_row
from ..data.response import encoded
from ..data.sources.base import Given, naming_rows
from ..data.sources.block_cache import BlockCache
from ..data.sources.cached import CachedSource
from ..data.storage import storage_for
from ..encoding.encoding import Encoding
from ..problem.blocks import ROW_BYTES
from ..solvers.out_of_core.curvature import result_bytes
from .files.choices import Choices, FilePath, FilePaths
from .readers.pieces import Pieces, concatenated, read_pieces

BLOCK_BYTES = 8 * 2**20, 96 * 2**20  # the smaller stays in cache; the larger outweighs large sums
MOST_CLASSES = 100_000


class Stream(CachedSource):
    """Parsed files, kept on disk. Pass it to `fit` without y, or to `predict`.

    Attributes
    ----------
    shape : (n_samples, n_features)
    encoding, notes, sample_weight
        As for `read_table`.
    passes : int
        How often fits and predictions have gone through the rows. A fit's first pass reads only labels.
    """

    def __init__(self, pieces: Pieces, cache: BlockCache) -> None:
        self._cache, self._code_of, self._names = cache, dict[Any, int](), np.empty(0)
        self._passes = [0]  # shared with weighted copies
        weights, self.filled = [], dict[str, int]()
        for piece in pieces:
            codes = np.empty(0, np.int32) if piece.y is None else self._codes(piece.y)
            cache.append(storage_for(piece.X), codes)
            weights.append(piece.weights)
            self.filled = dict(piece.filled)
        self.sample_weight = concatenated(weights)
        self.shape = cache.n_rows, pieces.n_features
        self.encoding, self.notes = pieces.encoding, pieces.notes

    @property
    def passes(self) -> int:
        return self._passes[0]

    def pieces(self) -> Iterator[tuple[Any, NDArray[Any] | None]]:
        """X and y, a read-only block at a time, in the files' order. y is None if there are no labels."""
        for span in self._next_pass():
            y = self._names[self._cache.codes.read([span])] if self._has_labels else None
            yield self._cache.read([span]).to_matrix(), y

    def __array__(self, *_: object, **__: object) -> NoReturn:
        raise TypeError(
            "This needs the data in memory, and cannot use a stream. Read the file with read_table."
        )

    def _map_rows(self, function: Callable[[Any], NDArray[Any]]) -> NDArray[Any]:
        """A function's results for each block of X, joined in memory."""
        results = []
        for span in self._next_pass():
            with naming_rows(span[0]):
                results.append(function(self._cache.read([span]).to_matrix()))
        return np.concatenate(results)

    def __repr__(self) -> str:
        return f"<Stream of {self.shape[0]:,} rows and {self.shape[1]:,} features>"

    @property
    def _has_labels(self) -> bool:
        return self._cache.codes.length == self.shape[0]

    def _codes(self, y: NDArray[Any]) -> Labels:
        """Classes are numbered as they first appear."""
        with naming_rows(self._cache.n_rows):
            names, codes = encoded(checked_labels(y, len(y)))
        code_of, known = self._code_of, len(self._code_of)
        places = np.array([code_of.setdefault(name, len(code_of)) for name in names.tolist()], np.int32)
        if len(code_of) > MOST_CLASSES:
            raise ValueError(
                f"The target has over {MOST_CLASSES:,} different values. Is it the right column?"
            )
        self._names = np.concatenate([self._names, names[places >= known]]) if known else names
        return places[codes]

    def _with(self, given: Given) -> "Stream":
        y, sample_weight, offset, is_regression = given
        if y is not None:
            raise ValueError("A stream brings its own labels: leave y out, and name the column with target=.")
        if not self._has_labels:
            raise ValueError("This stream has no labels to fit to. Name their column with target=.")
        weighted = copy.copy(self)
        if sample_weight is not None:
            if self.sample_weight is not None:
                raise ValueError("This stream brings its own weights: leave sample_weight out.")
            weighted.sample_weight = checked_weights(sample_weight, self.shape[0])
        if is_regression and self._names.dtype.kind not in "biuf":
            raise ValueError(f"A regression needs numbers, but the target has {self._names[:5].tolist()}.")
        weighted._is_regression = is_regression
        weighted._offsets = None if offset is None else offsets_by_row(offset, self.shape[0])
        return weighted

    def _weights(self, rows: Indices) -> Floats | None:
        return None if self.sample_weight is None else self.sample_weight[rows]

    def _next_edges(self, n_rows: float | None, parts: int) -> Indices:
        self._passes[0] += 1
        if n_rows is not None:
            return self._cache.edges_for_rows(n_rows, parts)
        if parts > 1:  # a shuffled block returns no sums
            return self._cache.edges(BLOCK_BYTES[0], ROW_BYTES, parts)
        outputs = len(self._names) if len(self._names) > 2 else 1
        size = float(np.clip(4 * result_bytes((self.shape[1] + 1, outputs)), *BLOCK_BYTES))
        return self._cache.edges(size, ROW_BYTES * outputs)


def stream(
    paths: FilePaths,
    target: str | None = None,
    *,
    encoding: Encoding | None = None,
    numeric: Sequence[str] = (),
    categorical: Sequence[str] = (),
    text: Sequence[str] = (),
    ignore: Sequence[str] = (),
    weight: str | None = None,
    missing: Sequence[str] = (),
    decimal: str | None = None,
    header: bool | None = None,
    text_encoding: str | None = None,
    cache_dir: FilePath | None = None,
) -> Stream:
    """Prepare files that may be larger than memory, for `fit` or `predict`.

    They are parsed here, once, into temporary binary files that last as long as the result does.

    Parameters
    ----------
    paths : str, path, or list of them
    target, encoding, numeric, categorical, text, ignore, weight, missing, decimal, header, text_encoding
        As in `read_table`, which reads the same formats.
    cache_dir : str or path, optional
        The folder for the binary files; by default the system's temporary one. They need 8 bytes to a
        number, or 12 to a stored entry of sparse data, and should be on a disk, not in memory.

    Returns
    -------
    stream : Stream
        It has `shape`, `sample_weight`, `encoding`, `notes` and `passes`, and the method `pieces()`.
    """
    choices = Choices(
        target, numeric, categorical, ignore, decimal, text, missing, weight, header, text_encoding
    )
    cache = BlockCache(cache_dir)  # a folder that cannot be written to is found before the parsing
    with read_pieces(paths, replace(choices, for_fit=True), encoding, spill=True, folder=cache_dir) as pieces:
        parsed = Stream(pieces, cache)
    if parsed.notes:
        warnings.warn(f"stream {'; '.join(parsed.notes)}.", stacklevel=2)
    return parsed
