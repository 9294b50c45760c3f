"""Converts any X into a float matrix with the model's columns, and takes y, weights and offsets from it."""

from os import PathLike
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.base import RegressorMixin
from sklearn.utils.validation import validate_data

from ...data.checks.arrays import FLOATS, checked_weights, float_matrix
from ...data.sources import refuse_dask
from ...data.sources.base import Source
from ...encoding.encoding import Encoding
from ...encoding.frames import Frame, are_records, is_frame, unbatched
from ...encoding.learning import learnt
from ...encoding.matching import as_classes
from ...encoding.offsets import offsets_of_frame
from ...encoding.targets import as_numbers, could_be_classes, no_classes
from ...runtime.messages import listed
from ...runtime.workers import Workers
from .columns import NAMES, in_fitted_order, note_columns
from .matching import by_name, features_of, is_table


def checked_matrix(
    estimator: Any, X: Any, workers: Workers, reset: bool, sample_weight: Any = None, is_sample: bool = False
) -> Any:
    """A float array or CSR matrix, copied only if it was neither. A frame to fit may become `CodedRows`.

    With `reset`, the estimator learns its columns and their encoding. Otherwise X is matched to those.
    """
    is_plain = type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.dtype in FLOATS
    if is_plain and vars(estimator).keys().isdisjoint(NAMES):  # a short cut past scikit-learn's slow checks
        if reset:
            estimator.n_features_in_ = X.shape[1]
            vars(estimator).pop("encoding_", None)
        if getattr(estimator, "n_features_in_", None) == X.shape[1]:
            return X if X.flags.aligned else X.copy()
    refuse_dask(X)
    _refuse_near_frames(X)
    if reset:
        X, encoding = _for_training(estimator, X, sample_weight, workers, is_sample)
        matrix = float_matrix(X, workers, estimator)
        note_columns(estimator, X, encoding)
    elif (matched := by_name(estimator, X)) is not None:
        matrix = float_matrix(matched, workers, estimator)
        if matrix.shape[1] != getattr(estimator, "n_features_in_", matrix.shape[1]):
            raise ValueError(
                f"X has {matrix.shape[1]} features, but the model has {estimator.n_features_in_}. Read "
                "it with the encoding of the training table (encoding=)."
            )
    else:
        matrix = float_matrix(X := in_fitted_order(estimator, X), workers, estimator)
        validate_data(estimator, X, reset=False, skip_check_array=True)
    return matrix


def training_response(
    X: Any, y: Any, sample_weight: Any, offset: Any, is_regression: bool
) -> tuple[Any, Any, Any]:
    """The y, weights and offset of a fit. A table or a stream may supply them."""
    offset = training_offset(X, offset)
    if is_table(X) and y is None and X.y is not None:
        if is_regression:
            y = as_numbers(X.y, X.encoding)
        elif X.encoding.has_numeric_target and not could_be_classes(X.y):
            raise no_classes(X.encoding)
    return *scored_response(None, X, y, sample_weight), offset


def training_offset(X: Any, offset: Any) -> Any:
    """The given offset, or the one that a table or a stream includes."""
    if (own := _own_offset(X)) is not None and offset is not None:
        raise ValueError("X brings its own offset, from a column that was named: leave offset out.")
    return offset if own is None else own


def offset_for(model: Any, X: Any, offset: Any) -> Any:
    """The offset for predictions: the given one or else, if the fit had one, the one that X includes."""
    if offset is not None or not getattr(model, "has_offset_", False):
        return offset
    encoding = getattr(model, "encoding_", None)
    if encoding and encoding.offset_columns and (is_frame(X) or are_records(X)):
        return offsets_of_frame(encoding, X)
    return _own_offset(X)


def _own_offset(X: Any) -> Any:
    return getattr(X, "offset", None) if is_table(X) or isinstance(X, Source) else None


def labels_and_weights(X: Any, y: Any, sample_weight: Any, model: Any = None) -> tuple[Any, Any]:
    """Like `scored_response`, for a caller that cannot use an offset in X, and so must refuse one."""
    is_needless = hasattr(model, "coef_") and not getattr(model, "has_offset_", False)
    if _own_offset(X) is not None and not is_needless:
        raise ValueError("X has a column of offsets or exposures, which cannot be used here.")
    return scored_response(model, X, y, sample_weight)


def scored_response(model: Any, X: Any, y: Any, sample_weight: Any) -> tuple[Any, Any]:
    """The y and weights, taken from X if it is a table. A y that is given replaces the table's.

    A table's labels are converted to the type of the model's classes, or to numbers for a regressor.
    """
    if isinstance(y, str):
        raise ValueError(
            f"y must have a value for each row, not the name {y!r}. To take y from a column of a frame or a "
            "file, pass fastconvex.read_table(data, target=name) as X."
        )
    if not is_table(X):
        return y, sample_weight
    if y is None and X.y is None:
        raise ValueError("This table has no labels. Name their column with target=, or pass y.")
    if sample_weight is not None and X.sample_weight is not None:
        raise ValueError("This table brings its own weights: leave sample_weight out.")
    if y is None and isinstance(model, RegressorMixin):
        y = as_numbers(X.y, X.encoding)
    elif y is None:
        y = as_classes(X.y, model.classes_) if hasattr(model, "classes_") else X.y
    return y, X.sample_weight if sample_weight is None else sample_weight


def has_more_than_numbers(X: Any) -> bool:
    """Whether it is a frame or a list of dicts that must be encoded."""
    return (is_frame(X) or are_records(X)) and not Frame(X).has_only_numbers


def _for_training(
    estimator: Any, X: Any, sample_weight: Any, workers: Workers, is_sample: bool
) -> tuple[Any, Encoding | None]:
    """The features of training data, and their encoding, which is learnt here from a frame or records."""
    if is_table(X):
        return X.X, X.encoding
    if not has_more_than_numbers(X):
        return unbatched(X), None
    frame = Frame(X)
    weights = None if sample_weight is None else checked_weights(sample_weight, frame.n_rows)
    encoding, columns = learnt(frame, weights, workers, is_sample)
    texts = [column.name for column in encoding.columns if column.kind == "text"]
    notes = [f"read {listed(texts)} as free text, with a feature for each word"] if texts else []
    return features_of(estimator, encoding, columns, notes, for_fit=True), encoding


def _refuse_near_frames(X: Any) -> None:
    """Explain what to do with inputs that are often mistaken for a frame."""
    if isinstance(X, str | PathLike):
        raise ValueError("X is a string or a path. To use a file, pass fastconvex.read_table(path) as X.")
    if hasattr(X, "iloc") and X.ndim == 1 and X.dtype.kind == "O":  # scikit-learn explains one of numbers
        raise ValueError("X is a series. Put one row in a list, or call to_frame() on one column.")
    if isinstance(X, dict) and not sp.issparse(X):
        raise TypeError("X is a dict. Put one record in a list, or make a frame of a dict of columns.")
    if hasattr(type(X), "collect_schema") and not is_frame(X):
        raise TypeError("X is a lazy frame. Call its collect() first.")
