"""The rows that SGD trains on: a matrix in memory, or a stream that comes piece by piece."""

from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np
from sklearn.model_selection import StratifiedShuffleSplit

from ..._kernels.arrays import Floats
from ..._kernels.rows import LabelledRows
from ...data.checks.size import check_size
from ...data.design import Design
from ...data.moments import Moments, moments_of
from ...data.response import Response
from ...data.sources.dataset import BlockDataset
from ...data.storage import Storage
from ...runtime.workers import Workers
from ...solvers.sgd.descent import OrderedRows

ErrorRate: TypeAlias = Callable[
    [Floats, int], float
]  # on held-out rows, given a theta and its positive label


def _ordered(storage: Storage, response: Response) -> OrderedRows:
    return OrderedRows(
        LabelledRows.of(storage.to_matrix(), response.labels, response.weights, response.offsets)
    )


class ArrayRows:
    def __init__(self, storage: Storage, response: Response) -> None:
        check_size(storage.shape, len(response.classes))
        self.storage, self.response = storage, response
        self.classes, self.n_rows = response.classes, storage.n_rows
        every = response.with_every_row(self.n_rows)  # the mean loss counts the rows without weight
        self.mean_weight = 1.0 if every.weights is None else float(every.weights.mean())
        self.offsets, self._piece = every.offsets, _ordered(storage, every)

    def pieces(self, random: np.random.Generator) -> Iterator[OrderedRows]:
        yield self._piece

    def moments(self, workers: Workers) -> Moments:
        return moments_of(self.storage, self.response, workers)

    def hold_out(self, fraction: float, random: np.random.Generator, workers: Workers) -> ErrorRate:
        """Set aside a fraction of each class, which `pieces` then leaves out, and return its error rate."""
        rows = self._piece.rows
        weights = rows.weights if len(rows.weights) else np.ones(self.n_rows)
        counted = np.flatnonzero(weights)
        splitter = StratifiedShuffleSplit(1, test_size=fraction, random_state=int(random.integers(2**31)))
        try:
            held = np.sort(counted[next(splitter.split(counted, rows.labels[counted]))[1]])
        except ValueError as error:
            raise ValueError(
                f"early_stopping cannot set aside validation_fraction={fraction}: {error}"
            ) from None
        self._piece = OrderedRows(rows, np.delete(np.arange(self.n_rows), held))
        self.n_rows = self._piece.n_rows
        design = Design(self.storage, False, workers).take(held)

        def error_rate(theta: Floats, positive: int) -> float:
            scores = design.finite(design.scores(theta[:, None]))[:, 0] + theta[-1]
            if rows.offsets is not None:
                scores += rows.offsets[held, min(positive, rows.offsets.shape[1] - 1)]
            return float(np.average((scores > 0) != (rows.labels[held] == positive), weights=weights[held]))

        return error_rate

    def blame_data(self) -> None:
        """Raise a ValueError that says which value of X made the arithmetic fail."""
        Design(self.storage, False, Workers()).blame_data()


class StreamRows:
    def __init__(self, dataset: BlockDataset) -> None:
        check_size((1, dataset.n_columns), len(dataset.summary.classes))
        self.dataset, self.classes, self.n_rows = dataset, dataset.summary.classes, dataset.n_rows
        self.mean_weight = float(dataset.summary.class_totals.sum()) / dataset.n_rows
        sample = next(dataset.shuffled(np.random.default_rng(0)))
        self.storage, self.offsets = sample.storage, sample.response.offsets

    def pieces(self, random: np.random.Generator) -> Iterator[OrderedRows]:
        for block in self.dataset.shuffled(random):
            yield _ordered(block.storage, block.response)

    def moments(self, workers: Workers) -> Moments:
        return self.dataset.moments(self.storage.centre())

    def hold_out(self, fraction: float, random: np.random.Generator, workers: Workers) -> ErrorRate:
        raise ValueError(
            "early_stopping needs the data in memory. On a stream, tol applies to the training loss."
        )

    def blame_data(self) -> None:
        ones = np.ones(self.dataset.n_columns + 1)
        self.dataset.map_reduce(lambda block: Design(block.storage, False, Workers()).row_squares(ones).sum())
        raise ValueError("The arithmetic overflowed: rescale X, or use smaller weights.")
