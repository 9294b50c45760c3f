"""Predictions for data that is not in memory: Dask collections, which stay lazy, and streams."""

import math
from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

from .blocks import is_dask

Predict = Callable[[Any], NDArray[Any]]


def by_blocks(predict: Predict, X: Any, empty: NDArray[Any]) -> Any:
    """`empty` is the prediction for no rows, which shows the type and width of the others."""
    if not is_dask(X):
        return X.map_rows(predict)
    import dask
    import dask.array as da

    if X.ndim != 2:
        raise ValueError(f"X must have 2 dimensions, rows and columns, but it has {X.ndim}.")
    if isinstance(X, da.Array):
        blocks, lengths = X.rechunk({1: -1}).to_delayed().ravel(), X.chunks[0]
    else:
        blocks, lengths = X.to_delayed(), [math.nan] * X.npartitions
    shared, task = dask.delayed(predict), dask.delayed(_unless_empty)
    parts = [
        da.from_delayed(task(shared, block, empty), (length, *empty.shape[1:]), meta=empty)
        for block, length in zip(blocks, lengths, strict=True)
    ]
    return da.concatenate(parts)


def _unless_empty(predict: Predict, block: Any, empty: NDArray[Any]) -> NDArray[Any]:
    return predict(block) if block.shape[0] else empty
