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
from ..data.sources.block_cache import BlockCache, Span
from ..data.sources.cached import CachedSource
from ..data.storage import storage_for
from ..encoding.encoding import Encoding
from ..encoding.targets import FEW_CLASSES, as_numbers, no_classes
from ..problem.blocks import ROW_BYTES
from ..runtime.messages import counted
from ..solvers.out_of_core.curvature import result_bytes
from .files.choices import Choices, FilePath, FilePaths
from .readers.pieces import Pieces, concatenated, read_pieces

BLOCK_BYTES = 8 * 2**20, 96 * 2**20  # least and most. A block is 4 times the size of the sums that it gives
MOST_CLASSES = 100_000


class Stream(CachedSource):
    """The result of `stream`: parsed data files, which are kept on disk and read a block at a time.

    Pass it without y to `fit`, `predict` or `score`, which use its target, weights, offset and encoding.
    Its temporary files last as long as it does.

    Attributes
    ----------
    shape : tuple of int
        The number of rows and the number of features.
    sample_weight : array of shape (n_samples,), or None
        The weight of each row, from the column that the argument `weight` named.
    offset : array of shape (n_samples,), or None
        The offset of each row, which is the column that the argument `offset` named plus the logarithm of the
        column that `exposure` named.
    encoding : Encoding
        The recipe that turned the columns into features. Give it to `stream` or `read_table` to read another
        file into the same features.
    notes : list of str
        Everything that the reader guessed, filled in, merged or left out.
    filled : dict of str to int
        The number of missing values that were replaced by the mean, for each numeric column that had any.
    """

    def __init__(self, pieces: Pieces, cache: BlockCache) -> None:
        self._cache, self._code_of, self._names = cache, dict[Any, int](), np.empty(0)
        self._passes = [0]  # shared with weighted copies
        weights, self.filled, self.encoding = [], dict[str, int](), pieces.encoding
        for piece in pieces:
            y = piece.y
            codes = self._codes(y) if y is not None and self._has_classes else None
            targets = y if y is not None and y.dtype.kind in "biuf" else None
            cache.append(storage_for(piece.X), codes, targets, piece.offsets)
            weights.append(piece.weights)
            self.filled = dict(piece.filled)
        self.sample_weight = concatenated(weights)
        self.offset = cache.offsets.read([(0, cache.n_rows)]) if cache.offsets.length else None
        self.shape, self.notes = (cache.n_rows, pieces.n_features), pieces.notes

    @property
    def passes(self) -> int:
        """How often the rows have been read from disk. A fit's first pass reads only the labels."""
        return self._passes[0]

    def pieces(self) -> Iterator[tuple[Any, NDArray[Any] | None]]:
        """Iterate over the rows, a block at a time, in the order of the files.

        Yields
        ------
        X : array or CSR matrix of shape (n_rows, n_features)
            The features of one block. They are read-only.
        y : array of shape (n_rows,), or None
            The block's labels or numeric targets, or None if the files have none.
        """
        for span in self._next_pass():
            y = self._cache.targets.read([span]) if self._has_targets else None
            if self._has_classes:
                y = self._names[self._cache.codes.read([span])]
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
        return f"<Stream of {counted(self.shape[0], 'row')} and {counted(self.shape[1], 'feature')}>"

    @property
    def _has_classes(self) -> bool:
        return self._cache.codes.length == self._cache.n_rows

    @property
    def _has_targets(self) -> bool:
        return self._cache.targets.length == self._cache.n_rows

    def _targets(self, spans: list[Span]) -> Floats:
        if self._has_targets:
            return super()._targets(spans)
        return as_numbers(self._names, self.encoding)[self._cache.codes.read(spans)]

    def _codes(self, y: NDArray[Any]) -> Labels | None:
        """Classes are numbered as they first appear. None once the target shows that it has no classes."""
        if y.dtype.kind == "f" and (y != np.rint(y)).any():
            return None
        with naming_rows(self._cache.n_rows):
            names, codes = encoded(checked_labels(y, len(y)))
        code_of, known = self._code_of, len(self._code_of)
        places = np.array([code_of.setdefault(name, len(code_of)) for name in names.tolist()], np.int32)
        if len(code_of) > (FEW_CLASSES if self.encoding.has_numeric_target else MOST_CLASSES):
            code_of.clear()
            if y.dtype.kind in "biuf":
                return None
            raise ValueError(
                f"The target has over {MOST_CLASSES:,} different values. Is it the right column?"
            )
        self._names = np.concatenate([self._names, names[places >= known]]) if known else names
        return places[codes]

    def _with(self, given: Given) -> "Stream":
        y, sample_weight, offset, is_regression = given
        if y is not None:
            raise ValueError("A stream brings its own labels: leave y out, and name the column with target=.")
        if not (self._has_classes or self._has_targets):
            raise ValueError("This stream has no labels to fit to. Name their column with target=.")
        if not (is_regression or self._has_classes):
            raise no_classes(self.encoding)
        weighted = copy.copy(self)
        if sample_weight is not None:
            if self.sample_weight is not None:
                raise ValueError("This stream brings its own weights: leave sample_weight out.")
            weighted.sample_weight = checked_weights(sample_weight, self.shape[0])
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
        has_many_scores = len(self._names) > 2 and self._has_classes and not self._is_regression
        outputs = len(self._names) if has_many_scores else 1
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
    offset: str | None = None,
    exposure: str | None = None,
    missing: Sequence[str] = (),
    decimal: str | None = None,
    header: bool | None = None,
    text_encoding: str | None = None,
    cache_dir: FilePath | None = None,
) -> Stream:
    """Prepare data files that may be larger than memory, for `fit`, `predict` or `score`.

    The files are parsed here, once, into temporary binary files that last as long as the result does.
    The formats and the rules are those of `read_table`.

    Parameters
    ----------
    paths : str, path, or list of them
        The files, folders or patterns, which are read as one table.
    target, encoding, numeric, categorical, text, ignore, weight, offset, exposure : optional
        These choose the columns and their roles, as in `read_table`.
    missing, decimal, header, text_encoding : optional
        These say how the files are written, as in `read_table`.
    cache_dir : str or path, optional
        The folder for the binary files. The default is the system's temporary folder. It should be on a disk
        and not in memory, with 8 bytes for each number, or 12 for each stored entry of sparse data.

    Returns
    -------
    Stream
        The parsed rows, with their weights, offset and encoding, and the reader's notes.

    Examples
    --------
    >>> import fastconvex as fc
    >>> with open("pets.csv", "w") as file:
    ...     for line in "kg,coat,pet", "4.5,long,cat", "3,short,cat", "9,short,dog", "31,long,dog":
    ...         print(line, file=file)
    >>> model = fc.LogisticRegression().fit(fc.stream("pets.csv", target="pet"))
    >>> model.predict([{"kg": 25, "coat": "long"}]).tolist()
    ['dog']
    """
    choices = Choices(
        target,
        numeric,
        categorical,
        ignore,
        decimal,
        text,
        missing,
        weight,
        header,
        text_encoding,
        offset,
        exposure,
    )
    cache = BlockCache(cache_dir)  # a folder that cannot be written to is found before the parsing
    with read_pieces(paths, replace(choices, for_fit=True), encoding, spill=True, folder=cache_dir) as pieces:
        parsed = Stream(pieces, cache)
    if parsed.notes:
        warnings.warn(f"stream {'; '.join(parsed.notes)}.", stacklevel=2)
    return parsed
