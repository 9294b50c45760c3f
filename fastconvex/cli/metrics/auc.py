"""The exact area under ROC curves, in bounded memory: the Mann-Whitney statistic by an external merge sort.

AUC = P(a positive row scores above a negative one) + P(they tie) / 2, with rows drawn by their weights.
"""

from collections.abc import Iterator, Sequence
from typing import IO

import numpy as np
from numpy.typing import NDArray

from ..._kernels.arrays import Floats

MOST_SCORES = 2**19  # that are held in memory at once, both while sorting and while merging
RECORD_BYTES = 24  # a score, and the weights of the positive and of the negative rows that have it


class RocCurves:
    """A curve for each class in `positives`, against all other labels. `file` stores the sorted runs."""

    def __init__(self, positives: Sequence[int], file: IO[bytes]) -> None:
        self._positives, self._file = positives, file
        self._waiting: list[tuple[Floats, NDArray[np.int64], Floats]] = []
        self._n_waiting = 0
        self._runs: list[list[range]] = [[] for _ in positives]  # each run is a range of records in the file
        self._n_records = 0

    def add(self, scores: Floats, labels: NDArray[np.int64], weights: Floats) -> None:
        """`scores` has one column for each curve."""
        self._waiting.append((scores, labels, weights))
        self._n_waiting += scores.size
        if self._n_waiting >= MOST_SCORES:
            self._set_aside()

    def areas(self) -> list[float | None]:
        """Each curve's area, or None if its positive or its negative rows have no weight."""
        self._set_aside()
        return [_area(self._merged(runs)) for runs in self._runs]

    def _set_aside(self) -> None:
        if not self._waiting:
            return
        scores, labels, weights = map(np.concatenate, zip(*self._waiting, strict=True))
        for column, positive, runs in zip(scores.T, self._positives, self._runs, strict=True):
            records = _by_score(column, weights * (labels == positive), weights * (labels != positive))
            self._file.write(records.data)
            runs.append(range(self._n_records, self._n_records + len(records)))
            self._n_records += len(records)
        self._waiting, self._n_waiting = [], 0

    def _merged(self, runs: list[range]) -> Iterator[Floats]:
        """Chunks of records in ascending order of score, with one record for each distinct score."""
        readers = [self._chunks(run, max(MOST_SCORES // len(runs), 1)) for run in runs]
        heads = {reader: next(reader) for reader in readers}
        while heads:
            limit = min(head[-1, 0] for head in heads.values())  # no unread score is as low as this
            taken = []
            for reader, head in list(heads.items()):
                count = np.searchsorted(head[:, 0], limit, "right")
                taken.append(head[:count])
                heads[reader] = head[count:] if count < len(head) else next(reader, head[:0])
            heads = {reader: head for reader, head in heads.items() if len(head)}
            yield taken[0] if len(taken) == 1 else _by_score(*np.concatenate(taken).T)

    def _chunks(self, run: range, size: int) -> Iterator[Floats]:
        for first in run[::size]:
            self._file.seek(first * RECORD_BYTES)
            yield np.frombuffer(self._file.read(min(size, run.stop - first) * RECORD_BYTES)).reshape(-1, 3)


def _by_score(scores: Floats, positive: Floats, negative: Floats) -> Floats:
    distinct, which = np.unique(scores, return_inverse=True)
    return np.column_stack([distinct, np.bincount(which, positive), np.bincount(which, negative)])


def _area(chunks: Iterator[Floats]) -> float | None:
    wins = positives = negatives = 0.0
    for records in chunks:
        _, positive, negative = records.T
        wins += (positive * (negatives + negative.cumsum() - negative / 2)).sum()
        positives, negatives = positives + positive.sum(), negatives + negative.sum()
    return float(wins / positives / negatives) if positives and negatives else None
