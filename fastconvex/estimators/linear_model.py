"""A fitted linear model: it scores rows, however it was trained."""

from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from .._kernels.arrays import Floats
from .._kernels.storage import storage_for
from .._kernels.workers import Workers, thread_count
from ..problem.design import Design
from . import arguments
from .inputs import checked_matrix


def dense_coefficients(model: Any) -> Floats:
    return np.asarray(model.coef_.toarray() if sp.issparse(model.coef_) else model.coef_, dtype=np.float64)


class LinearModel(ClassifierMixin, BaseEstimator):
    n_jobs: int | None
    classes_: NDArray[Any]
    coef_: Any
    intercept_: Floats

    def _workers(self) -> Workers:
        return Workers(thread_count(arguments.jobs(self.n_jobs)))

    def decision_function(self, X: Any) -> Floats:
        """w.x + b for each row: one number with two classes, and otherwise one to each class."""
        if not hasattr(self, "coef_"):
            check_is_fitted(self, "coef_")
        coef = dense_coefficients(self)
        theta = np.zeros((coef.shape[1] + 1, len(coef)))
        theta[:-1] = coef.T
        with self._workers() as workers:
            X = checked_matrix(self, X, workers, reset=False)
            if X.shape[1] != coef.shape[1]:
                raise ValueError(f"X has {X.shape[1]} features, but coef_ has {coef.shape[1]}.")
            design = Design(storage_for(X, intercept=False), False, workers)
            scores = design.finite(design.scores(theta))
        scores += self.intercept_
        return scores[:, 0] if len(coef) == 1 else scores

    def predict(self, X: Any) -> NDArray[Any]:
        """The class with the largest score."""
        scores = self.decision_function(X)
        return self.classes_[(scores > 0).astype(np.intp) if scores.ndim == 1 else scores.argmax(axis=1)]

    def sparsify(self) -> Self:
        """Store `coef_` as a sparse matrix, which saves space after an L1 penalty."""
        check_is_fitted(self)
        self.coef_ = sp.csr_matrix(self.coef_)
        return self

    def densify(self) -> Self:
        """Store `coef_` as an array again."""
        check_is_fitted(self)
        self.coef_ = dense_coefficients(self)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
