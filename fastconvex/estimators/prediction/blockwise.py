"""Predictions for data that is not in memory: Dask collections, which stay lazy, and streams."""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any
from uuid import uuid4

import numpy as np
from numpy.typing import NDArray

from ...data.sources import as_scipy, is_dask
from ..inputs.columns import without_names
from ..inputs.matching import recoding, unreported

Predict = Callable[[Any], NDArray[Any]]


def by_blocks(model: Any, predict: Callable[..., NDArray[Any]], X: Any, empty: NDArray[Any]) -> Any:
    """Apply `predict(model, block)` to each block of X. `empty` is the prediction for no rows."""
    if not is_dask(X):
        with recoding(model, X) as recode:
            nameless = without_names(model)
            return X._map_rows(lambda block: predict(nameless, recode(block)))
    import dask
    import dask.array as da

    predict, classes = partial(predict, copy.copy(model)), getattr(model, "classes_", None)
    check_columns(predict, X)
    if not isinstance(X, da.Array):
        # Dask computes the frames of one source together. An array would get a merge or shuffle of its
        # own, with another order of rows.
        function = _ForPartition(predict, X._meta, empty, classes)
        return X.map_partitions(function, meta=function.meta, enforce_metadata=False)
    shared, task = dask.delayed(predict), dask.delayed(_unless_empty)
    parts = [
        da.from_delayed(task(shared, block, empty), (length, *empty.shape[1:]), meta=empty)
        for block, length in zip(X.rechunk({1: -1}).to_delayed().ravel(), X.chunks[0], strict=True)
    ]
    return da.concatenate(parts)


def check_columns(predict: Predict, X: Any) -> None:
    """Predict a row of zeros, so that wrong columns raise an error now and not when Dask computes."""
    if len(X.shape) != 2:
        raise ValueError(f"X must have 2 dimensions, rows and columns, but it has {len(X.shape)}.")
    row = np.zeros((1, X.shape[1]))
    with unreported():
        predict(type(X._meta)(row, columns=X.columns) if hasattr(X, "columns") else row)


def as_pandas(values: NDArray[Any], index: Any, classes: NDArray[Any] | None) -> Any:
    """Predictions as a series, or as a frame with a column for each class."""
    import pandas as pd

    return pd.Series(values, index) if values.ndim == 1 else pd.DataFrame(values, index, classes)


def _unless_empty(predict: Predict, block: Any, empty: NDArray[Any]) -> NDArray[Any]:
    return predict(as_scipy(block)) if block.shape[0] else empty


class _ForPartition:
    """Predicts for one partition of a Dask frame, and keeps the partition's index."""

    def __init__(
        self, predict: Predict, header: Any, empty: NDArray[Any], classes: NDArray[Any] | None
    ) -> None:
        self.predict, self.header, self.token = predict, header, uuid4().hex
        self.meta = as_pandas(empty, header.index, classes)

    def __call__(self, partition: Any) -> Any:
        from ...data.sources.dask_rows import with_columns

        if not len(partition):
            return self.meta
        values = self.predict(with_columns(partition, self.header))
        layout = {"dtype": self.meta.dtype} if self.meta.ndim == 1 else {"columns": self.meta.columns}
        return type(self.meta)(values, partition.index, **layout)

    def __dask_tokenize__(self) -> str:
        """Dask would otherwise hash a pickle of the model, which not every model has."""
        return self.token
