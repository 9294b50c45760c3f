"""`stream`: data files that a model is fitted to a block at a time."""

import copy
import warnings
from collections.abc import Callable, Iterator, Sequence
from threading import Lock
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from .._kernels.arrays import Floats
from .._kernels.workers import Workers
from ..estimators.blocks import Answer, Block, BlockLabels, Blocks, answered, block_labels, naming_block
from ..estimators.inputs import checked_weights
from ..solvers.blockwise.problem import added
from .block_cache import BlockCache
from .choices import Choices, FilePath, FilePaths
from .encoding import Encoding
from .pieces import Pieces, read_pieces

STRIPES = 64  # that a block is cut into, and that a shuffled piece is made of


class Stream(Blocks):
    """Parsed files, kept on disk. Pass it to `fit` without y, or to `predict`.

    Attributes
    ----------
    shape : (n_samples, n_features)
    encoding, notes
        As for `read_table`.
    passes : int
        How often fits and predictions have gone through the blocks, though some read only the labels.
    """

    def __init__(self, pieces: Pieces, cache: BlockCache) -> None:
        self._cache, self._names = cache, list[NDArray[Any]]()
        self._weights: Floats | None = None
        for number, (X, y) in enumerate(pieces):
            if y is None:
                cache.append(X, np.empty(0, np.int32))
                continue
            with naming_block(number):
                labels = block_labels(y, None, X.shape[0])
            self._names.append(labels.names)
            cache.append(X, labels.codes)
        self._starts = np.cumsum([0, *(entry.shape[0] for entry in cache.entries)])
        self.shape = int(self._starts[-1]), pieces.n_features
        self.encoding, self.notes = pieces.encoding, pieces.notes

    @property
    def passes(self) -> int:
        return self._cache.passes

    def pieces(self) -> Iterator[tuple[Any, NDArray[Any] | None]]:
        """X and y, a read-only block at a time, in the files' order. y is None if there are no labels."""
        for number in self._next_pass():
            X, codes = self._cache.read(number)
            yield X, self._names[number][codes] if self._has_labels else None

    def map_rows(self, function: Callable[[Any], NDArray[Any]]) -> NDArray[Any]:
        """A function's results for each block of X, joined in memory."""
        return np.concatenate([function(X) for X, _ in self.pieces()])

    def __array__(self, *_: object, **__: object) -> NoReturn:
        raise TypeError(
            "This needs the data in memory, and cannot use a stream. Read the file with read_table."
        )

    def __repr__(self) -> str:
        return f"<Stream of {self.shape[0]:,} rows and {self.shape[1]:,} features>"

    @property
    def _has_labels(self) -> bool:
        return len(self._names) == len(self._cache.entries)

    def _with(self, y: Any, sample_weight: Any) -> "Stream":
        if y is not None:
            raise ValueError("A stream brings its own labels: leave y out, and name the column with target=.")
        if not self._has_labels:
            raise ValueError("This stream has no labels to fit to. Name their column with target=.")
        weighted = copy.copy(self)
        weighted._weights = None if sample_weight is None else checked_weights(sample_weight, self.shape[0])
        return weighted

    def _total(self, question: Callable[[Block], Answer], workers: Workers) -> Answer:
        total: Any = None
        early, summed, lock = dict[int, Answer](), 0, Lock()

        def add_in_order(number: int) -> None:
            nonlocal total, summed
            answer = answered(question, self._block(number))
            with lock:
                early[number] = answer
                while summed in early:
                    total, summed = added(total, early.pop(summed)), summed + 1

        workers.map(add_in_order, self._next_pass())
        return total

    def _mixed(self, random: np.random.Generator) -> Iterator[list[Block]]:
        # The stripes, in the files' order, fall into as many stretches as a piece takes: one from each.
        stripes = np.arange(STRIPES * len(self._next_pass())).reshape(STRIPES, -1)
        for chosen in random.permuted(stripes, axis=1).T:
            yield [stripe for place in chosen if (stripe := self._stripe(*divmod(int(place), STRIPES)))]

    def _next_pass(self) -> range:
        self._cache.passes += 1
        return range(len(self._cache.entries))

    def _block(self, number: int) -> Block:
        X, codes = self._cache.read(number)
        weights = None if self._weights is None else self._weights[slice(*self._starts[number : number + 2])]
        return Block(number, X, BlockLabels(self._names[number], codes, weights))

    def _stripe(self, number: int, place: int) -> Block | None:
        """A copy, so that the block is not kept mapped."""
        block = self._block(number)
        names, codes, weights = block.labels
        rows = np.arange(len(codes) * place // STRIPES, len(codes) * (place + 1) // STRIPES)
        labels = BlockLabels(names, codes[rows], None if weights is None else weights[rows])
        return Block(number, block.X[rows], labels) if len(rows) else None


def stream(
    paths: FilePaths,
    target: str | None = None,
    *,
    encoding: Encoding | None = None,
    numeric: Sequence[str] = (),
    categorical: Sequence[str] = (),
    ignore: Sequence[str] = (),
    decimal: str | None = None,
    cache_dir: FilePath | None = None,
) -> Stream:
    """Prepare files that may be larger than memory, for `fit` or `predict`.

    They are parsed here, once, into a temporary binary file that lasts as long as the result does.

    Parameters
    ----------
    paths : str, path, or list of them
    target, encoding, numeric, categorical, ignore, decimal
        As in `read_table`, which reads the same formats.
    cache_dir : str or path, optional
        The folder for the binary file; by default the system's temporary one. It needs 8 bytes to a
        number, or 12 to a stored entry of sparse data, and should be on a disk, not in memory.

    Returns
    -------
    stream : Stream
        It has the attributes `shape`, `encoding`, `notes` and `passes`, and the method `pieces()`.
    """
    choices = Choices(target, numeric, categorical, ignore, decimal)
    parsed = open_stream(paths, choices, encoding, cache_dir)
    if parsed.notes:
        warnings.warn(f"stream {'; '.join(parsed.notes)}.", stacklevel=2)
    return parsed


def open_stream(
    paths: FilePaths, choices: Choices, encoding: Encoding | None, cache_dir: FilePath | None = None
) -> Stream:
    cache = BlockCache(cache_dir)  # a folder that cannot be written to is found before the parsing
    with read_pieces(paths, choices, encoding, spill=True, folder=cache_dir) as pieces:
        return Stream(pieces, cache)
