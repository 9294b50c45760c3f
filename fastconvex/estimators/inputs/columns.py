"""The columns that a model was fitted on.

`encoding_` says how named columns become its features. scikit-learn keeps the names of a frame of numbers
as `feature_names_in_` if they are text, and ignores all others: years, dates, tuples. Those are kept, as
text, in `column_labels_`.
"""

import copy
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils.validation import validate_data

from ...data.sources.dataset import BlockDataset
from ...encoding.encoding import Column, Encoding
from ...encoding.frames import is_pandas
from ...encoding.matching import difference

NAMES = ("feature_names_in_", "column_labels_")


def note_columns(estimator: Any, X: Any, encoding: Encoding | None = None) -> None:
    """Forget those of an earlier fit. X is the matrix that `encoding` made, or else as the user gave it."""
    validate_data(estimator, X, reset=True, skip_check_array=True)
    for name in "column_labels_", "encoding_":
        vars(estimator).pop(name, None)
    if is_pandas(X) and not hasattr(estimator, "feature_names_in_"):
        estimator.column_labels_ = list(map(str, X.columns))
    if encoding := encoding or named_encoding(estimator):
        estimator.encoding_ = encoding.for_regression() if isinstance(estimator, RegressorMixin) else encoding


def copy_columns(source: Any, model: Any) -> None:
    vars(model).update(
        {k: v for k, v in vars(source).items() if k in ("n_features_in_", "encoding_", *NAMES)}
    )


def without_names(model: Any) -> Any:
    """A copy that takes bare matrices, as blocks are, without scikit-learn's warning."""
    nameless = copy.copy(model)
    nameless.__dict__ = {name: value for name, value in vars(model).items() if name not in NAMES}
    return nameless


def named_encoding(model: Any) -> Encoding | None:
    """Models from older files, and scikit-learn's, may have names and no `encoding_`."""
    if (encoding := getattr(model, "encoding_", None)) and encoding.columns:
        return encoding
    names = _frame_names(model)
    return Encoding.of(list(map(Column, names))) if names and len(set(names)) == len(names) else None


def given_names(model: Any) -> list[str] | None:
    """The name of each feature, unless they were only their places."""
    return encoding.feature_names if (encoding := named_encoding(model)) else _frame_names(model)


@contextmanager
def naming_columns(model: Any) -> Iterator[None]:
    """The solvers know a column only by its number."""
    try:
        yield
    except ValueError as error:
        message, names = str(error), given_names(model) or []
        found = re.search(r"at row \d+, column (\d+)\b(?! \()", message)
        if found and (column := int(found[1])) < len(names):
            error.args = (f"{message[: found.end()]} ({names[column]!r}){message[found.end() :]}",)
        raise


def in_fitted_order(model: Any, X: Any) -> Any:
    """A pandas or Dask frame with its columns matched by name. scikit-learn checks text against text."""
    if not is_pandas(X):
        return X
    is_text, was_text = all(type(name) is str for name in X.columns), hasattr(model, "feature_names_in_")
    if (is_text and was_text) or (fitted := fitted_names(model)) is None:
        return X
    if (given := list(map(str, X.columns))) == fitted:
        return X
    place_of = {name: place for place, name in enumerate(given)}
    if place_of.keys() == set(fitted) and len(given) == len(fitted) == len(place_of):
        return X.iloc[:, [place_of[name] for name in fitted]]
    # pandas numbers the columns of an array from 0, which says nothing of what they hold.
    if (are_positions(given) or are_positions(fitted)) and place_of.keys().isdisjoint(fitted):
        return X
    raise ValueError(
        f"The columns of X are not those that {type(model).__name__} was fitted on: "
        f"{difference(given, fitted)}. To match them by position, pass X.to_numpy()."
    )


def fitted_names(model: Any) -> list[str] | None:
    """Of the frame of numbers that it was fitted on."""
    if hasattr(model, "feature_names_in_"):
        return list(map(str, model.feature_names_in_))
    return getattr(model, "column_labels_", None)


def are_positions(names: list[str]) -> bool:
    return all(name == str(place) for place, name in enumerate(names))


def _frame_names(model: Any) -> list[str] | None:
    names = fitted_names(model)
    return names if hasattr(model, "feature_names_in_") or not are_positions(names or []) else None


def note_block_columns(estimator: Any, dataset: BlockDataset) -> None:
    header = dataset.source.header
    X = np.empty((0, dataset.n_columns)) if header is None else header
    note_columns(estimator, X, getattr(dataset.source, "encoding", None))
