"""Predictions for data that is not in memory: Dask collections, which stay lazy, and streams."""

import copy
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._kernels.arrays import Floats
from .._kernels.workers import Workers
from ..problem.duality import EPSILON
from .blocks import Block, blocks_of, comes_in_blocks, familiar, is_dask

Predict = Callable[[Any], NDArray[Any]]
RowScore = Callable[[Any, Block], NDArray[Any]]  # from a model and a block


def by_blocks(predict: Predict, X: Any, empty: NDArray[Any]) -> Any:
    """`empty` is the prediction for no rows, which shows the type and width of the others."""
    if not is_dask(X):
        return X._map_rows(predict)
    import dask
    import dask.array as da

    _check_columns(predict, X)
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


def is_scored_in_blocks(X: Any, y: Any) -> bool:
    return is_dask(X) or (comes_in_blocks(X) and y is None)


def mean_score(by_row: RowScore, model: Any, X: Any, y: Any, sample_weight: Any, workers: Workers) -> float:
    """In one pass, which gathers neither the labels nor the predictions."""
    _check_columns(model.predict, X)
    nameless = copy.copy(model)  # blocks are bare matrices
    vars(nameless).pop("feature_names_in_", None)
    summed, total = blocks_of(X, y, sample_weight)._total(partial(_summed, by_row, nameless), workers)
    if not total:
        raise ValueError("sample_weight is all zero.")
    return float(summed / total)


def hits(model: Any, block: Block) -> NDArray[np.bool_]:
    return model.predict(block.X) == block.labels.names[block.labels.codes]


def log_likelihoods(model: Any, block: Block) -> Floats:
    """Clipped as scikit-learn's `log_loss` clips them."""
    is_own = (block.labels.names[:, None] == model.classes_)[block.labels.codes]
    if not (is_known := is_own.any(axis=1)).all():
        label = block.labels.names.tolist()[block.labels.codes[is_known.argmin()]]
        raise ValueError(f"y contains {label!r}, which is not among the model's classes.")
    return np.log(np.clip(model.predict_proba(block.X)[is_own], EPSILON, 1))


def _summed(by_row: RowScore, model: Any, block: Block) -> tuple[float, float]:
    names, codes, weights = block.labels
    if (names.dtype.kind in "OUS") != (model.classes_.dtype.kind in "OUS"):
        raise ValueError(
            f"y has the labels {names[:5].tolist()}, unlike the model's {model.classes_[:5].tolist()}."
        )
    weights = np.ones(len(codes)) if weights is None else weights
    return float(weights @ by_row(model, block)), weights.sum()


def _check_columns(predict: Predict, X: Any) -> None:
    """A row of zeros shows a mistake now, and not when the result is computed."""
    if len(X.shape) != 2:
        raise ValueError(f"X must have 2 dimensions, rows and columns, but it has {len(X.shape)}.")
    row = np.zeros((1, X.shape[1]))
    predict(type(X._meta)(row, columns=X.columns) if hasattr(X, "columns") else row)


def _unless_empty(predict: Predict, block: Any, empty: NDArray[Any]) -> NDArray[Any]:
    return predict(familiar(block)) if block.shape[0] else empty
