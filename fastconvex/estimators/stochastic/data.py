"""The rows that SGD trains on: a matrix in memory, or a stream that comes piece by piece."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.model_selection import StratifiedShuffleSplit

from ..._kernels.arrays import Floats
from ..._kernels.rows import LabelledRows
from ...data.checks.arrays import checked_labels, checked_weights
from ...data.checks.response import offsets_by_row, with_offset
from ...data.checks.size import check_size
from ...data.design import Design
from ...data.moments import Moments, moments_of
from ...data.response import Response, class_factors, encoded
from ...data.sources import source_of
from ...data.sources.base import Source
from ...data.sources.dataset import BlockDataset
from ...data.storage import Storage, storage_for
from ...encoding.matching import as_classes
from ...runtime.workers import Workers
from ...solvers.sgd.descent import OrderedRows
from ..inputs.columns import named_encoding
from ..inputs.matching import Encoded, recoding

ErrorRate: TypeAlias = Callable[[Floats, int], float]  # on held-out rows, of a theta and its positive label

SCALED_ENTRIES = 1 << 19  # at once: 4 MB, which is still in the cache when the steps read it
SAMPLED_ROWS = 4096  # in standard units, from which the learning rate is set


def parts_of(
    model: Any, X: Any, y: Any, sample_weight: Any, offset: Any
) -> Iterator[tuple[Any, Any, Any, Any]]:
    """X, y, weights and offsets for `partial_fit`. A stream comes a block at a time, in its own order."""
    if not isinstance(X, Source):
        yield X, y, sample_weight, offset
        return
    stream: Any = source_of(X, y, sample_weight)
    is_first, start = not hasattr(model, "classes_"), 0
    is_by_row = offset is not None and not np.isscalar(offset)
    offset = offsets_by_row(offset, stream.shape[0]) if is_by_row else offset
    with nullcontext(None) if is_first else recoding(model, stream) as recode:
        for block, labels in stream.pieces():
            rows = slice(start, start := start + len(labels))
            weights = None if stream.sample_weight is None else stream.sample_weight[rows]
            if weights is None or weights.any():
                encoding = stream.encoding if is_first else named_encoding(model) or stream.encoding
                y = labels if is_first else as_classes(labels, model.classes_)
                own = offset[rows] if is_by_row else offset
                yield Encoded(recode(block) if recode else block, encoding), y, weights, own


def response_of_part(
    y: Any, sample_weight: Any, offset: Any, class_weight: Any, n_rows: int, classes: NDArray[Any]
) -> Response:
    """For some rows of many, which may lack some of the classes."""
    if isinstance(class_weight, str) and class_weight == "balanced":
        raise ValueError(
            "class_weight 'balanced' is not supported for partial_fit, which never sees all the labels. "
            "Pass a dict of weights, as from sklearn.utils.class_weight.compute_class_weight."
        )
    names, codes = encoded(checked_labels(y, n_rows))
    place_of = {name: place for place, name in enumerate(classes.tolist())}
    if unknown := [name for name in names.tolist() if name not in place_of]:
        raise ValueError(f"y has the labels {unknown}, which are not in classes={classes.tolist()}.")
    labels = np.array([place_of[name] for name in names.tolist()], np.int32)[codes]
    weights = None if sample_weight is None else checked_weights(sample_weight, n_rows)
    factors = None if class_weight is None else class_factors(class_weight, classes, np.ones(len(classes)))
    return with_offset(Response.of(classes, labels, weights), offset).with_class_factors(factors)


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
        """Set aside a share of each class, which `pieces` then leaves out."""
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
            "early_stopping needs the data in memory. On a stream, tol watches the training loss."
        )

    def blame_data(self) -> None:
        ones = np.ones(self.dataset.n_columns + 1)
        self.dataset.map_reduce(lambda block: Design(block.storage, False, Workers()).row_squares(ones).sum())
        raise ValueError("The arithmetic overflowed: rescale X, or use smaller weights.")


class StandardUnits:
    """Dense rows are centred too, if there is an intercept. That keeps the optimum, and SGD needs it."""

    def __init__(
        self, storage: Storage, moments: Moments, is_numeric: NDArray[np.bool_] | None, intercept: bool
    ) -> None:
        is_sparse, X = not storage.stores_zeros, storage.to_matrix()[:: storage.n_rows // SAMPLED_ROWS + 1]
        self.scale, self.means = moments.scale(is_numeric), moments.means * (intercept and not is_sparse)
        X = sp.csr_array(X.multiply(self.scale)) if is_sparse else (X - self.means) * self.scale
        self.sample = storage_for(X)

    def pieces(
        self, given: Iterator[OrderedRows], random: np.random.Generator | None
    ) -> Iterator[OrderedRows]:
        """A few rows at a time, so that X is never copied whole. Given a generator, they are shuffled."""
        for piece in given:
            order = (piece if random is None else piece.shuffled(random)).listed()
            step = int(SCALED_ENTRIES / (piece.rows.entries_per_row + 1)) + 1
            for start in range(0, len(order), step):
                rows = piece.rows.gathered(order[start : start + step])
                yield OrderedRows(rows.scaled(self.scale, self.means))

    def from_user(self, thetas: Floats) -> Floats:
        """A row to each model, with the intercept last."""
        return np.column_stack([thetas[:, :-1] / self.scale, thetas[:, -1] + thetas[:, :-1] @ self.means])

    def for_user(self, thetas: Floats) -> Floats:
        coef = thetas[:, :-1] * self.scale
        return np.column_stack([coef, thetas[:, -1] - coef @ self.means])
