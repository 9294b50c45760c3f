"""A classifier's `score`, in memory, on a stream or on Dask, with each row matched to its label."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import accuracy_score

from ..._kernels.arrays import EPSILON, Floats
from ...data.checks.arrays import checked_labels, checked_weights, refuse_missing, refuse_unlike_labels
from ...data.response import Response
from ...data.sources import comes_in_blocks, is_dask, source_of
from ...data.sources.base import RowBlock
from ...encoding.frames import is_pandas
from ...encoding.matching import as_classes, places_of
from ...runtime.workers import Workers
from ..inputs.columns import in_fitted_order, named_encoding, without_names
from ..inputs.matching import Recode, needs_encoder, recoding
from ..inputs.matrix import scored_response
from .blockwise import check_columns

RowScore = Callable[[Any, Any, Response], NDArray[Any]]  # from a model and a block's X and labels


def is_scored_in_blocks(model: Any, X: Any, y: Any) -> bool:
    """Whether X is scored block by block. A Dask frame that needs encoding is predicted whole instead."""
    if not is_dask(X):
        return comes_in_blocks(X) and y is None
    return not (is_pandas(X) and (encoding := named_encoding(model)) and needs_encoder(encoding))


def accuracy(model: Any, X: Any, y: Any, sample_weight: Any, offset: Any = None) -> float:
    """The accuracy of any model, from predictions that are gathered in memory."""
    y, sample_weight = scored_response(model, X, y, sample_weight)
    predictions = model.predict(X) if offset is None else model.predict(X, offset=offset)
    predictions, y, sample_weight = in_memory(predictions, y, sample_weight)
    return float(accuracy_score(y, predictions, sample_weight=sample_weight))


def in_memory(predictions: Any, y: Any, sample_weight: Any) -> tuple[Any, Any, Any]:
    """The predictions, y and weights as arrays, with their rows matched.

    They are checked here, since scikit-learn's metrics would accept masked cells and NaT.
    """
    if any(map(is_dask, (predictions, y, sample_weight))):
        from ...data.sources.dask_rows import gathered

        predictions, y, sample_weight = gathered(predictions, y, sample_weight)
    if np.ndim(y) == 2 and np.shape(y)[1] > 1:  # several labels to a row
        refuse_missing("y", y)
    else:
        y = checked_labels(np.ravel(y) if np.ndim(y) == 2 else y, n_rows=None)
    return predictions, y, None if sample_weight is None else checked_weights(sample_weight, np.shape(y)[0])


def mean_score(
    by_row: RowScore, model: Any, X: Any, y: Any, sample_weight: Any, workers: Workers, offset: Any = None
) -> float:
    """The weighted mean of `by_row`, in one pass that gathers neither the labels nor the predictions."""
    with matched_blocks(model, X) as (rows, recode):
        blocks = source_of(rows, y, sample_weight, offset)
        function = partial(_summed, by_row, without_names(model), recode, not is_dask(X))
        summed, total = blocks._map_reduce(function, workers)
    if not total:
        raise ValueError("sample_weight is all zero.")
    return float(summed / total)


@contextmanager
def matched_blocks(model: Any, X: Any) -> Iterator[tuple[Any, Recode]]:
    """Yield a stream or Dask collection, and a function from one of its blocks to the model's features."""
    if is_dask(X):
        yield _with_fitted_columns(model, X), lambda block: block
    else:
        with recoding(model, X) as recode:
            yield X, recode


def _with_fitted_columns(model: Any, X: Any) -> Any:
    """A Dask collection with just the model's columns, in the model's order."""
    check_columns(
        partial(model.predict, offset=0) if getattr(model, "has_offset_", False) else model.predict, X
    )
    if is_pandas(X) and (encoding := named_encoding(model)):
        names = encoding.feature_names
        if len(places := places_of(names, list(map(str, X.columns)))) == len(names):
            return X.iloc[:, [places[name] for name in names]]
    return in_fitted_order(model, X)


def accuracies(model: Any, X: Any, response: Response) -> NDArray[np.bool_]:
    return model.predict(X, **_offset_of(response)) == response.classes[response.labels]


def log_likelihoods(model: Any, X: Any, response: Response) -> Floats:
    """Each row's log-likelihood, clipped as in scikit-learn's `log_loss`."""
    is_own = (response.classes[:, None] == model.classes_)[response.labels]
    if not (is_known := is_own.any(axis=1)).all():
        label = response.classes.tolist()[response.labels[is_known.argmin()]]
        raise ValueError(f"y contains {label!r}, which is not among the model's classes.")
    return np.log(np.clip(model.predict_proba(X, **_offset_of(response))[is_own], EPSILON, 1))


def _offset_of(response: Response) -> dict[str, Floats]:
    """The offset as a keyword argument, or no argument if there is none, since the wrappers take none."""
    return {} if response.offsets is None else {"offset": response.offsets}


def identity_model(model: Any) -> Any:
    """A copy of a linear model that takes the model's scores as its input, in place of X."""
    twin, width = without_names(model), len(model.intercept_)
    twin.coef_, twin.intercept_, twin.n_features_in_ = np.eye(width), np.zeros(width), width
    return twin


def _summed(
    by_row: RowScore, model: Any, recode: Recode, is_stream: bool, block: RowBlock
) -> tuple[float, float]:
    response = block.response
    if is_stream:
        response = replace(response, classes=as_classes(response.classes, model.classes_))
    refuse_unlike_labels(response.classes, model.classes_)
    weights = np.ones(len(block.rows)) if response.weights is None else response.weights
    return float(weights @ by_row(model, recode(block.storage.to_matrix()), response)), weights.sum()
