"""A stratified, seeded split that decides each row as it arrives, so that it works on a stream too.

The rows of each class fall into consecutive strata of about 1 / share, and one row of each stratum is
held out at random. So a class of n rows gives n * share of them, rounded up or down, from all over the data.
"""

import pickle
from collections import deque
from collections.abc import Iterator
from fractions import Fraction
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from ...io.readers.pieces import Pieces
from ...io.readers.reader import Piece
from ..classifier import factorized


class Holdout:
    """The split does not depend on the sizes of the pieces. Without `by_class`, all rows are one class."""

    def __init__(self, share: float, seed: int, by_class: bool = True) -> None:
        self._by_class = by_class
        self._share, self._seed = Fraction(share).limit_denominator(10**6), seed
        self.restart()

    def restart(self) -> None:
        """Forget the rows so far, because they are going to be read again."""
        self._classes: dict[Any, tuple[int, int]] = {}  # the first row of each label, and its count so far
        self._marked: deque[NDArray[np.uint8]] = deque()  # for each piece, one bit for each row
        self._n_rows = 0

    def mark(self, labels: NDArray[Any]) -> NDArray[np.bool_]:
        """Which of the next piece's rows are held out."""
        # Fractional labels will be refused later, so no time is spent on treating each as a class.
        by_label = self._by_class and not (labels.dtype.kind == "f" and (labels % 1).any())
        distinct, which = factorized(labels if by_label else np.zeros(len(labels), int))
        by_class = np.split(np.argsort(which, kind="stable"), np.bincount(which).cumsum()[:-1])
        is_held_out = np.zeros(len(labels), bool)
        for label, rows in zip(distinct, by_class, strict=True):
            first_row, seen = self._classes.get(label, (self._n_rows + int(rows[0]), 0))
            self._classes[label] = first_row, seen + len(rows)
            is_held_out[rows[self._drawn(first_row, seen, seen + len(rows)) - seen]] = True
        self._n_rows += len(labels)
        self._marked.append(np.packbits(is_held_out))
        return is_held_out

    def recall(self, labels: NDArray[Any]) -> NDArray[np.bool_]:
        """The next piece's marks. A table was marked while it was scanned; other formats are marked now."""
        if not self._marked:
            self.mark(labels)
        return np.unpackbits(self._marked.popleft(), count=len(labels)).astype(bool)

    def _drawn(self, key: int, start: int, stop: int) -> NDArray[np.int64]:
        """The held-out rows of a class from `start` to `stop`. Row i is in stratum floor(i * share)."""
        p, q = self._share.as_integer_ratio()
        first, last = start * p // q, (stop - 1) * p // q
        edges = np.maximum(-(-np.arange(first, last + 2) * q // p), 1)  # every class trains on its first row
        random = np.random.Generator(np.random.PCG64([self._seed, key]).advance(first))
        drawn = edges[:-1] + (random.random(len(edges) - 1) * np.diff(edges)).astype(np.int64)
        return drawn[(start <= drawn) & (drawn < stop)]


class TrainingPieces(Pieces):
    """Yields the training rows of each piece, and writes its held-out rows to `file`."""

    def __init__(self, pieces: Pieces, holdout: Holdout, file: IO[bytes]) -> None:
        vars(self).update(vars(pieces))
        self._holdout, self._file, self.n_held_out = holdout, file, 0

    def __iter__(self) -> Iterator[Piece]:
        for piece in super().__iter__():
            X, y, weights, offsets = piece.X, piece.y, piece.weights, piece.offsets
            if y is None:
                raise ValueError("--holdout needs labels. If they are in a column, name it with --target.")
            is_held_out = self._holdout.recall(y)
            held_out, training = (
                Piece(X[rows], y[rows], _some(weights, rows), offsets=_some(offsets, rows))
                for rows in (is_held_out, ~is_held_out)
            )
            if is_held_out.any():
                pickle.dump(held_out, self._file, protocol=5)
                self.n_held_out += int(is_held_out.sum())
            if not is_held_out.all():
                yield training

    def held_out(self) -> Iterator[Piece]:
        """Reads them back. Unpickling is safe, since only this process writes to the anonymous file."""
        end = self._file.tell()
        self._file.seek(0)
        while self._file.tell() < end:
            yield pickle.load(self._file)


def _some(values: NDArray[Any] | None, rows: NDArray[np.bool_]) -> NDArray[Any] | None:
    return None if values is None else values[rows]
