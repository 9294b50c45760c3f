"""Multiclass and multilabel classification by one model for each class."""

from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from scipy.special import log_expit
from sklearn.pipeline import Pipeline
from sklearn.utils.multiclass import is_multilabel
from sklearn.utils.validation import check_is_fitted

from .._kernels.arrays import Floats
from ..data.checks.arrays import checked_weights, refuse_missing
from ..data.checks.response import checked_response
from ..data.checks.size import refuse_identifiers
from ..data.checks.sparse import checked_csr
from ..data.response import Response
from ..runtime import arguments
from ..runtime.workers import Workers
from .linear_model import dense_coefficients
from .multiclass.members import ResponseOf, binarized
from .multiclass.wrapper import MulticlassWrapper, gives_probabilities
from .prediction.scores import Finish, log_probabilities

# It replaces a norm of zero, which puts that model's boundary very far from every row.
SHORTEST_NORM = 1e-150


class OneVsRestClassifier(MulticlassWrapper):
    """A multiclass or multilabel classifier that fits one model for each class, against all the others.

    It predicts the class whose model gives the largest margin. If y is a matrix of zeros and ones, dense or
    sparse, it predicts each column separately.

    Parameters
    ----------
    estimator : classifier
        The two-class classifier to copy, from fastconvex or any library that follows scikit-learn's
        interface. fastconvex's `LogisticRegression`, `LinearSVM` and `LinearSVC` are fitted in threads,
        without a copy of X.
    margin : {"auto", "geometric", "functional"}, default="auto"
        How the models are compared. "geometric" compares the distances `(w.x + b) / |w|`, and "functional"
        compares `w.x + b`, as scikit-learn does. "auto" is geometric, unless the estimator gives
        probabilities or has no `coef_`.
    n_jobs : int, optional
        For those three estimators, it is the number of threads, and the default is the estimator's own
        `n_jobs`. For any other estimator, it is passed to joblib.
    verbose : int, default=0
        If it is above zero, the progress of the fit is shown.

    Attributes
    ----------
    estimators_ : list of models
        One fitted model for each class, or a single model if there are two classes. An entry is None if all
        the weight lies on one side of its problem.
    classes_ : array of shape (n_classes,)
        The class labels, in sorted order. For a multilabel y, they are the numbers of its columns.
    multilabel_ : bool
        Whether y was a matrix of zeros and ones.
    objective_, gap_ : float
        The sum of the models' objectives, and a proved upper bound on `objective_ / optimum - 1`. These and
        the next two exist only if `estimator` proves its fits.
    converged_ : bool
        Whether every model met its `tol`.
    solvers_ : tuple of str
        The names of the solvers that ran. The names may change between releases.
    n_features_in_ : int
        The number of features, after any text and categories have been encoded.
    feature_names_in_ : array of str
        The column names, after a fit on a frame of numbers. Names that are not strings are kept in
        `column_labels_` instead.
    encoding_ : object
        How the columns became features, after a fit on a table, a stream or a frame with named columns. Its
        `feature_names` lists the features in order.

    Examples
    --------
    >>> import fastconvex as fc
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> len(fc.OneVsRestClassifier(fc.LinearSVM()).fit(X, y).estimators_)
    3
    """

    _shares_rows = True

    def __init__(
        self, estimator: Any, margin: str = "auto", *, n_jobs: int | None = None, verbose: int = 0
    ) -> None:
        self.estimator = estimator
        self.margin = margin
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _binarize(self, y: Any, sample_weight: Any, n_rows: int) -> tuple[ResponseOf, Floats]:
        arguments.option("margin", self.margin, "auto", "geometric", "functional")
        self.multilabel_ = bool(is_multilabel(y))
        if self.multilabel_:
            return self._binarize_multilabel(y, sample_weight, n_rows)
        response = checked_response(y, sample_weight, None, n_rows).with_every_class()
        refuse_identifiers(n_rows, len(response.classes))
        self.classes_, skipped = response.classes, int(len(response.classes) == 2)
        sizes = np.bincount(response.labels, minlength=len(response.classes))[skipped:].astype(np.float64)
        return (
            lambda number: binarized(response, response.labels == number + skipped),
            np.column_stack([len(response.labels) - sizes, sizes]),
        )

    def _binarize_multilabel(self, y: Any, sample_weight: Any, n_rows: int) -> tuple[ResponseOf, Floats]:
        table = _ones_by_label(y)
        if table.shape[0] != n_rows:
            raise ValueError(
                f"X has {n_rows} rows but y has {table.shape[0]}: inconsistent numbers of samples."
            )
        weights = None if sample_weight is None else checked_weights(sample_weight, n_rows)
        response = Response.of(np.arange(1), np.zeros(n_rows, np.int32), weights).without_zero_weights()
        table = table if response.rows is None else table[response.rows]
        self.classes_, sizes = np.arange(table.shape[1]), np.diff(table.indptr).astype(np.float64)

        def response_of(number: int) -> Response:
            is_positive = np.zeros(table.shape[0], bool)
            is_positive[table.indices[table.indptr[number] : table.indptr[number + 1]]] = True
            return binarized(response, is_positive)

        return response_of, np.column_stack([table.shape[0] - sizes, sizes])

    def _record_margins(self) -> None:
        self._norms = None
        if self.margin == "functional" or (self.margin == "auto" and gives_probabilities(self)):
            return
        norms = [_norm(member) for member in self.estimators_]
        if None not in norms:
            self._norms = np.maximum(np.array(norms), SHORTEST_NORM)
        elif self.margin == "geometric":
            raise ValueError(
                f"margin='geometric' needs a linear estimator, but {self.estimator!r} has no coef_ or no "
                "decision_function. Use margin='functional'."
            )

    def _decision_rule(self) -> Finish:
        return np.asarray if self._norms is None else partial(_distances, self._norms)

    def _coupling_rule(self) -> Finish:
        return log_expit if self.multilabel_ else partial(log_probabilities, one_vs_rest=True)

    def predict(self, X: Any) -> NDArray[Any]:
        """Predict the class of each row, which is the class with the largest margin.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            The rows, in any form that `estimator` accepts.

        Returns
        -------
        array of shape (n_samples,) or (n_samples, n_classes)
            The predicted labels or, after a multilabel fit, a matrix of zeros and ones.
        """
        check_is_fitted(self, "estimators_")
        return self._by_rows(X, _indicators) if self.multilabel_ else super().predict(X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


def _ones_by_label(y: Any) -> sp.csc_array:
    """A sparse copy of a matrix of labels that stores only its ones, so a sparse y is never made dense."""
    refuse_missing("y", y)
    if sp.issparse(y):
        try:
            y = checked_csr(y, Workers())
        except ValueError as damage:
            raise ValueError(str(damage).replace("matrix X", "matrix y")) from None
    if not np.isin(y.data if sp.issparse(y) else (y := np.asarray(y)), (0, 1)).all():
        raise ValueError("A y with several columns must hold only zeros and ones.")
    table = sp.csc_array(y.astype(bool))
    table.eliminate_zeros()
    return table


def _norm(member: Any) -> float | None:
    """The norm of a member's coefficients, or None if it is not a linear classifier."""
    if member is None:
        return 0.0
    last = member[-1] if isinstance(member, Pipeline) else member
    is_linear = hasattr(last, "coef_") and hasattr(last, "decision_function")
    return float(np.linalg.norm(dense_coefficients(last))) if is_linear else None


def _distances(norms: Floats, scores: Floats) -> Floats:
    return scores / norms


def _indicators(scores: Floats) -> NDArray[np.int64]:
    return (scores > 0).astype(np.int64)
