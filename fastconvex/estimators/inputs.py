"""Checks of X, y and weights. X's values are not read here: the first pass over them finds any NaN."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from .._kernels.arrays import Floats, Indices, Labels
from .._kernels.workers import Workers
from ..problem.sparse_input import checked_csr

FLOATS = (np.float64, np.float32)


def checked_matrix(estimator: Any, X: Any, workers: Workers, reset: bool) -> Any:
    """A float array or CSR matrix, copied only if it was neither. Notes or checks the columns' names."""
    is_plain = type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.dtype in FLOATS
    if is_plain and not hasattr(
        estimator, "feature_names_in_"
    ):  # a short cut past scikit-learn's slow checks
        if reset:
            estimator.n_features_in_ = X.shape[1]
        if getattr(estimator, "n_features_in_", None) == X.shape[1]:
            return X if X.flags.aligned else X.copy()
    # scikit-learn would convert a sparse type by summing duplicates in the user's own arrays.
    dtype = "numeric" if sp.issparse(X) else FLOATS
    X = validate_data(estimator, X, reset=reset, accept_sparse=True, dtype=dtype, ensure_all_finite=False)
    return checked_csr(X, workers) if sp.issparse(X) else np.require(X, requirements="A")


@dataclass(frozen=True)
class Targets:
    """The rows that count, which are those with weight, and their labels."""

    classes: NDArray[Any]
    present: Indices  # the places in `classes` of those that have weight
    labels: Labels  # places in `present`
    weights: Floats | None  # sample weight times class weight; None for all ones
    rows: Indices | None  # None for all

    def with_every_class(self) -> "Targets":
        return replace(
            self, present=np.arange(len(self.classes)), labels=self.present[self.labels].astype(np.int32)
        )


def checked_targets(y: ArrayLike, sample_weight: ArrayLike | None, class_weight: Any, n_rows: int) -> Targets:
    classes, labels = encoded(checked_labels(y, n_rows))
    if len(classes) < 2:
        raise ValueError(
            f"y has only one class, {classes.tolist()[0]!r}. A classifier needs at least 2 classes."
        )
    weights = None if sample_weight is None else checked_weights(sample_weight, n_rows)
    if class_weight is not None:
        factors = class_factors(class_weight, classes, np.bincount(labels, weights))
        weights = factors[labels] if weights is None else factors[labels] * weights
    if weights is None or weights.all():
        return Targets(classes, np.arange(len(classes)), labels, weights, None)
    rows = np.flatnonzero(weights)
    present, labels = encoded(labels[rows])
    if len(present) < 2:
        which = f"Only one class, {classes[present].tolist()[0]!r}," if len(present) else "No class"
        raise ValueError(f"{which} has any weight. A classifier needs at least 2 classes.")
    return Targets(classes, present.astype(np.int64), labels, weights[rows], rows)


def checked_labels(y: ArrayLike | None, n_rows: int) -> NDArray[Any]:
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    labels = y if type(y) is np.ndarray and y.ndim == 1 else column_or_1d(y, warn=True)
    if len(labels) != n_rows:
        raise ValueError(f"X has {n_rows} rows but y has {len(labels)}: inconsistent numbers of samples.")
    if labels.dtype.kind == "f" and not np.isfinite(labels).all():
        row = int(np.argmin(np.isfinite(labels)))
        raise ValueError(f"y contains {'NaN' if np.isnan(labels[row]) else 'infinity'} at row {row}.")
    # NumPy would turn a NaN in a list of strings into the class "nan".
    given = (
        y
        if isinstance(y, list | tuple) and labels.dtype.kind == "U"
        else labels
        if labels.dtype == object
        else ()
    )
    if len(kinds := set(map(type, given))) > 1:
        for row, label in enumerate(given):
            if not isinstance(label, str):
                raise ValueError(f"y mixes types, or has a missing label: {label!r} at row {row}.")
    if kinds and all(issubclass(kind, str) for kind in kinds):
        return labels
    if labels.dtype.kind not in "biuUS" and not (
        labels.dtype.kind == "f" and (labels == labels.round()).all()
    ):
        check_classification_targets(labels)
    return labels


def encoded(y: NDArray[Any]) -> tuple[NDArray[Any], Labels]:
    """np.unique with the inverse, but without a sort when the labels are small whole numbers."""
    if y.dtype.kind in "biuf" and -1000 <= (low := int(y.min())) <= int(y.max()) <= 1000:
        shifted = y.astype(np.int32) - np.int32(low)
        present = np.bincount(shifted) > 0
        classes = (np.flatnonzero(present) + low).astype(y.dtype)
        return classes, shifted if present.all() else (np.cumsum(present, dtype=np.int32) - 1)[shifted]
    if y.dtype.kind in "OUS":  # sorting text is slow, and deaf to Ctrl-C
        parts = np.array_split(y, len(y) // 500_000 + 1)
        names = sorted({name for part in parts for name in part.tolist()})
        place_of = {name: place for place, name in enumerate(names)}.__getitem__
        codes = [np.fromiter(map(place_of, part.tolist()), np.int32) for part in parts]
        return np.array(names, y.dtype), np.concatenate(codes)
    classes, places = np.unique(y, return_inverse=True)
    return classes, places.astype(np.int32)


def checked_weights(sample_weight: Any, n_rows: int) -> Floats:
    if np.isscalar(sample_weight):
        sample_weight = np.full(n_rows, sample_weight)
    weights = check_array(
        sample_weight, ensure_2d=False, dtype=np.float64, ensure_all_finite=False, input_name="sample_weight"
    )
    if weights.shape != (n_rows,):
        raise ValueError(f"X has {n_rows} rows but sample_weight has the shape {weights.shape}.")
    if not (valid := np.isfinite(weights) & (weights >= 0)).all():
        row = int(valid.argmin())
        cause = "NaN" if np.isnan(weights[row]) else "a negative weight" if weights[row] < 0 else "infinity"
        raise ValueError(f"sample_weight contains {cause} at row {row}.")
    if not weights.any():
        raise ValueError("Every sample weight is zero. At least one weight must be non-zero.")
    return np.require(weights, requirements="A")


def class_factors(class_weight: Any, classes: NDArray[Any], totals: NDArray[Any]) -> Floats:
    if isinstance(class_weight, str) and class_weight == "balanced":
        return totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, np.inf)
    if not isinstance(class_weight, Mapping):
        raise ValueError(f"class_weight must be None, 'balanced' or a dict, not {class_weight!r}.")
    names = classes.tolist()
    # A fold may lack a class, so unknown keys are an error only if they leave a class without a weight.
    if (unknown := [key for key in class_weight if key not in names]) and any(
        n not in class_weight for n in names
    ):
        raise ValueError(f"class_weight names {unknown}, but the classes in y are {names}.")
    factors = np.array([class_weight.get(name, 1.0) for name in names], dtype=np.float64)
    if not (np.isfinite(factors) & (factors >= 0)).all():
        raise ValueError(f"class_weight must be finite and not negative, but it is {dict(class_weight)}.")
    return factors
