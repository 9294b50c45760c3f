"""Margins of rows relative to a linear boundary, which is a fitted model's or is given as a pair (w, b)."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from ..._kernels.arrays import Floats
from ...data.checks.arrays import checked_labels
from ...data.response import encoded
from ..inputs.matching import is_table
from ..inputs.matrix import scored_response
from ..linear_model import dense_coefficients
from ..prediction.evaluation import in_memory


class Margins(NamedTuple):
    """The result of `fastconvex.margins`.

    Attributes
    ----------
    functional : array of shape (n_samples,)
        Each row's `w.x + b`, signed so that it is positive if the row is classified correctly.
    geometric : array of shape (n_samples,)
        The functional margin divided by `|w|`, which is the signed distance from the boundary.
    slack : array of shape (n_samples,)
        `max(0, 1 - functional)`, which is above 0 inside the margin and above 1 on the wrong side.
    """

    functional: Floats
    geometric: Floats
    slack: Floats


def margins(model: Any, X: Any, y: ArrayLike | None = None) -> Margins:
    """Measure where each row lies relative to a linear decision boundary.

    Parameters
    ----------
    model : fitted linear classifier of two classes, or pair (w, b)
        The classifier may be fastconvex's or scikit-learn's. A pair stands for the hyperplane `w.x + b = 0`,
        and the label that sorts last belongs on its positive side.
    X : array, sparse matrix or data frame of shape (n_samples, n_features)
        The rows, or a table from `read_table`.
    y : array of shape (n_samples,)
        The labels. Leave it out if X is a table that includes them.

    Returns
    -------
    Margins
        A named tuple of three arrays of shape (n_samples,). `functional` is `w.x + b`, signed so that it is
        positive on the correct side. `geometric` is the signed distance from the boundary, and `slack` is
        `max(0, 1 - functional)`.

    Examples
    --------
    >>> import fastconvex as fc
    >>> fc.margins(([2, 0], -3), [[0, 0], [1, 0], [3, 0]], [0, 0, 1]).geometric
    array([1.5, 0.5, 1.5])
    """
    model = as_classifier(model, X, y)
    if not (length := float(np.linalg.norm(normal_of(model)))):
        raise ValueError("Every coefficient is zero, so there is no boundary to measure from.")
    functional = functional_margins(model, X, y)
    return Margins(functional, functional / length, np.maximum(1 - functional, 0))


def as_classifier(model: Any, X: Any, y: Any) -> Any:
    """A fitted model as it is, and a pair (w, b) as a `Line`."""
    if isinstance(model, tuple | list):
        return Line(model, scored_response(None, X, y, None)[0])
    check_is_fitted(model)
    return model


def normal_of(model: Any) -> Floats:
    """The w of a linear classifier of two classes."""
    if not (hasattr(model, "coef_") and hasattr(model, "classes_")):
        hint = " Pass its last step, with the rows that reach that step." if hasattr(model, "steps") else ""
        raise ValueError(
            f"Margins need a linear classifier, and this {type(model).__name__} is not one.{hint}"
        )
    if len(model.classes_) != 2:
        raise ValueError(
            f"Margins belong to a boundary between two classes, but this model has {len(model.classes_)}. "
            "Ask the estimators_ of a OneVsRestClassifier."
        )
    return dense_coefficients(model).ravel()


def functional_margins(model: Any, X: Any, y: ArrayLike | None) -> Floats:
    y, _ = scored_response(model, X, y, None)
    scores, y, _ = in_memory(model.decision_function(X), y, None)
    given, codes = encoded(checked_labels(y, len(scores)))
    sign_of = dict(zip(model.classes_.tolist(), (-1.0, 1.0), strict=True))
    if unknown := [label for label in given.tolist() if label not in sign_of]:
        raise ValueError(f"y contains {unknown[0]!r}, but the model's classes are {list(sign_of)}.")
    return scores * np.array([sign_of[label] for label in given.tolist()])[codes]


class Line:
    """A pair (w, b), with the attributes and methods of a fitted linear classifier."""

    def __init__(self, pair: Any, y: Any) -> None:
        try:
            w, b = (np.array(part, dtype=np.float64) for part in pair)
            self.coef_, self.intercept_ = np.atleast_2d(w).reshape(1, w.shape[-1]), b.reshape(1)
        except (TypeError, ValueError, IndexError):
            raise ValueError(f"A line is a pair (w, b) of a vector and a number, not {pair!r}.") from None
        if not np.isfinite(np.append(w, b)).all():
            raise ValueError("The line's w or b contains NaN or infinity.")
        self.n_features_in_, self.classes_ = w.size, _two_classes(y)

    def decision_function(self, X: Any) -> Floats:
        rows = check_array(X.X if is_table(X) else X, accept_sparse="csr", input_name="X")
        if rows.shape[1] != self.n_features_in_:
            raise ValueError(f"X has {rows.shape[1]} columns, but w has {self.n_features_in_} entries.")
        return rows @ self.coef_[0] + self.intercept_

    def predict(self, X: Any) -> NDArray[Any]:
        return self.classes_[(self.decision_function(X) > 0).astype(int)]


def _two_classes(y: Any) -> NDArray[Any]:
    """The two classes of y. If y has only one label, it must be -1, 0 or 1, which shows its side."""
    classes = encoded(checked_labels(y, n_rows=None))[0]
    if len(classes) == 1 and classes[0] in (-1, 0, 1):
        return np.array([min(classes[0], 0), 1])
    if len(classes) != 2:
        raise ValueError(
            f"A line separates two classes, but y has {len(classes)}. Label them 0 and 1, or -1 and 1."
        )
    return classes
