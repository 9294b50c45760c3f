"""The columns that a model was fitted on.

`encoding_` says how named columns become its features. The names of a frame of numbers are kept in
`feature_names_in_` if they are strings. scikit-learn ignores names of any other type, such as years, dates
and tuples, so those are kept in `column_labels_`, as strings.
"""

import copy
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import RegressorMixin
from sklearn.utils.validation import validate_data

from ...data.sources.dataset import BlockDataset
from ...encoding.encoding import Column, Encoding
from ...encoding.frames import Frame, is_frame, is_pandas
from ...encoding.matching import difference

NAMES = ("feature_names_in_", "column_labels_")


def note_columns(estimator: Any, X: Any, encoding: Encoding | None = None) -> None:
    """Record the columns of X on the estimator, in place of those of any earlier fit.

    X is the matrix that `encoding` made or, without an encoding, the data as the user gave it.
    """
    validate_data(estimator, X, reset=True, skip_check_array=True)
    for name in "column_labels_", "encoding_":
        vars(estimator).pop(name, None)
    if not hasattr(estimator, "feature_names_in_"):
        if is_pandas(X):
            estimator.column_labels_ = list(map(str, X.columns))
        elif is_frame(X):  # an older scikit-learn does not know the frames of a newer polars
            estimator.feature_names_in_ = np.array(Frame(X).names, object)
    if encoding := encoding or named_encoding(estimator):
        estimator.encoding_ = encoding.for_regression() if isinstance(estimator, RegressorMixin) else encoding


def copy_columns(source: Any, model: Any) -> None:
    vars(model).update(
        {k: v for k, v in vars(source).items() if k in ("n_features_in_", "encoding_", *NAMES)}
    )


def without_names(model: Any) -> Any:
    """A copy of the model that accepts blocks, which have no names, without scikit-learn's warning."""
    nameless = copy.copy(model)
    nameless.__dict__ = {name: value for name, value in vars(model).items() if name not in NAMES}
    return nameless


def named_encoding(model: Any) -> Encoding | None:
    """The model's encoding, if its columns have distinct names.

    Models from older files, and scikit-learn's models, may have names but no `encoding_`.
    """
    if (encoding := getattr(model, "encoding_", None)) and encoding.columns:
        return encoding
    names = _frame_names(model)
    return Encoding.of(list(map(Column, names))) if names and len(set(names)) == len(names) else None


def given_names(model: Any) -> list[str] | None:
    """The name of each feature, or None if the features have only positions."""
    return encoding.feature_names if (encoding := named_encoding(model)) else _frame_names(model)


def numeric_mask(model: Any) -> NDArray[np.bool_] | None:
    """Which features `standardize` scales: not those of categories or words. None means all of them."""
    return model.encoding_.is_numeric if hasattr(model, "encoding_") else None


@contextmanager
def naming_columns(model: Any) -> Iterator[None]:
    """Add the column's name to an error from the solvers, which know only its number."""
    try:
        yield
    except ValueError as error:
        message, names = str(error), given_names(model) or []
        found = re.search(r"at row \d+, column (\d+)\b(?! \()", message)
        if found and (column := int(found[1])) < len(names):
            error.args = (f"{message[: found.end()]} ({names[column]!r}){message[found.end() :]}",)
        raise


def in_fitted_order(model: Any, X: Any) -> Any:
    """A pandas or Dask frame with its columns in the order of the fit. Any other X is returned as it is.

    If the names of both the fit and X are strings, the check is left to scikit-learn.
    """
    if not is_pandas(X):
        return X
    is_text, was_text = all(type(name) is str for name in X.columns), hasattr(model, "feature_names_in_")
    if (is_text and was_text) or (fitted := fitted_names(model)) is None:
        return X
    if (given := list(map(str, X.columns))) == fitted:
        return X
    position_of = {name: position for position, name in enumerate(given)}
    if position_of.keys() == set(fitted) and len(given) == len(fitted) == len(position_of):
        return X.iloc[:, [position_of[name] for name in fitted]]
    # pandas numbers the columns of an array from 0, which says nothing of what they hold.
    if (are_positions(given) or are_positions(fitted)) and position_of.keys().isdisjoint(fitted):
        return X
    raise ValueError(
        f"The columns of X are not those that {type(model).__name__} was fitted on: "
        f"{difference(given, fitted)}. To match them by position, pass X.to_numpy()."
    )


def fitted_names(model: Any) -> list[str] | None:
    """The column names of the frame of numbers that the model was fitted on, if it was."""
    if hasattr(model, "feature_names_in_"):
        return list(map(str, model.feature_names_in_))
    return getattr(model, "column_labels_", None)


def are_positions(names: list[str]) -> bool:
    """Whether the names are pandas' default labels: 0, 1, 2 and so on."""
    return all(name == str(position) for position, name in enumerate(names))


def _frame_names(model: Any) -> list[str] | None:
    names = fitted_names(model)
    return names if hasattr(model, "feature_names_in_") or not are_positions(names or []) else None


def note_block_columns(estimator: Any, dataset: BlockDataset) -> None:
    """`note_columns` for a stream or a Dask collection."""
    header = dataset.source.header
    X = np.empty((0, dataset.n_columns)) if header is None else header
    note_columns(estimator, X, getattr(dataset.source, "encoding", None))
