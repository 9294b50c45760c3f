"""Many classes or labels, by one model to each."""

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

# So a model with no coefficients lies very far from every row, on its intercept's side.
SHORTEST_NORM = 1e-150


class OneVsRestClassifier(MulticlassWrapper):
    """One two-class model to each class, against all the others. The largest margin wins.

    Parameters
    ----------
    estimator : a two-class classifier, ours or any other with scikit-learn's protocol
    margin : {"auto", "geometric", "functional"}, default="auto"
        "geometric" compares the distances `(w.x + b) / |w|`. "functional" compares `w.x + b`, as
        scikit-learn does. "auto" is geometric, unless the estimator gives probabilities or has no `coef_`.
    n_jobs, verbose
        As in `OneVsOneClassifier`.

    Attributes
    ----------
    estimators_ : list of fitted models, one to each class, or a single one for two classes
        None where all the weight lies on one side.
    classes_ : array of shape (n_classes,)
    multilabel_ : bool
        Whether y was a table of zeros and ones, dense or sparse. Each label is then predicted by itself.
    objective_, gap_, converged_, solvers_
        Over the summed objective, if `estimator` proves its own.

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
        """The class with the largest margin or, if `multilabel_`, a table of zeros and ones."""
        check_is_fitted(self, "estimators_")
        return self._by_rows(X, _indicators) if self.multilabel_ else super().predict(X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


def _ones_by_label(y: Any) -> sp.csc_array:
    """A copy of a table of labels that stores just its ones, so that a sparse y is never made dense."""
    refuse_missing("y", y)
    if sp.issparse(y):
        try:
            y = checked_csr(y, Workers())
        except ValueError as damage:
            raise ValueError(str(damage).replace("matrix X", "matrix y")) from None
    if not np.isin(y.data if sp.issparse(y) else (y := np.asarray(y)), (0, 1)).all():
        raise ValueError("A y with several columns must hold only zeros and ones.")
    return sp.csc_array(y.astype(bool)) != 0


def _norm(member: Any) -> float | None:
    if member is None:
        return 0.0
    last = member[-1] if isinstance(member, Pipeline) else member
    is_linear = hasattr(last, "coef_") and hasattr(last, "decision_function")
    return float(np.linalg.norm(dense_coefficients(last))) if is_linear else None


def _distances(norms: Floats, scores: Floats) -> Floats:
    return scores / norms


def _indicators(scores: Floats) -> NDArray[np.int64]:
    return (scores > 0).astype(np.int64)
