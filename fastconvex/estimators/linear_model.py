"""Prediction with a fitted linear model, however it was trained."""

from functools import partial
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from .._kernels.arrays import Floats
from ..data.sources import comes_in_blocks
from ..runtime import arguments
from ..runtime.messages import warn
from ..runtime.workers import Workers, thread_count
from .inputs.columns import given_names
from .inputs.matrix import offset_for
from .onnx_protocol import OnnxConvertible
from .pickling import PlainlyPickled
from .prediction.blockwise import by_blocks
from .prediction.evaluation import accuracies, accuracy, is_scored_in_blocks, mean_score
from .prediction.offsets import with_offset
from .prediction.scores import Finish, predictions, squeezed


def dense_coefficients(model: Any) -> Floats:
    """`coef_` as a dense array with one row for each output, even if it is sparse or a vector."""
    coef = model.coef_
    dense = coef if type(coef) is np.ndarray or not sp.issparse(coef) else coef.toarray()
    return np.atleast_2d(np.ascontiguousarray(dense, float))


def column_names(model: Any) -> list[str]:
    """The names of the features, or x0, x1 and so on if they have none."""
    return given_names(model) or [f"x{column}" for column in range(model.n_features_in_)]


def top_class(classes: NDArray[Any], scores: Floats) -> NDArray[Any]:
    return classes.take((scores > 0).view(np.uint8) if scores.ndim == 1 else scores.argmax(axis=1))


class LinearModel(OnnxConvertible, PlainlyPickled):
    n_jobs: int | None
    coef_: Any
    intercept_: Floats
    has_offset_ = False  # a fit with an offset sets it on the instance

    def _workers(self) -> Workers:
        return Workers(thread_count(arguments.jobs(self.n_jobs)))

    def _by_rows(self, X: Any, finish: Finish, offset: Any = None) -> Any:
        """Return `finish(X w + b + offset)`.

        On Dask, `finish` runs later, so it must not read the estimator, which may have been refitted by then.
        """
        if (offset := offset_for(self, X, offset)) is not None:
            return with_offset(self._finished(X, np.asarray), offset, finish, getattr(self, "classes_", None))
        if self.has_offset_:
            warn(
                f"{type(self).__name__} was fitted with an offset, and predicts as if it were zero here. "
                "Pass the offset of these rows, or offset=0 if that is what you mean."
            )
        return self._finished(X, finish)

    def _finished(self, X: Any, finish: Finish) -> Any:
        """Return `finish(X w + b)`, for X in memory or in blocks."""
        if not hasattr(self, "coef_"):
            check_is_fitted(self, "coef_")
        coef, intercept = dense_coefficients(self), np.ascontiguousarray(self.intercept_, float)
        if type(X) is not np.ndarray and comes_in_blocks(X):
            empty = finish(squeezed(np.zeros((1, len(coef)))))[:0]
            return by_blocks(self, partial(LinearModel._finished, finish=finish), X, empty)
        if intercept.shape != coef.shape[:1]:  # the user has set it to a number
            intercept = np.full(len(coef), intercept)
        return predictions(self, X, coef, intercept, finish)

    def _need_offset(self, offset: Any) -> None:
        """Refuse to score without the offset, since such predictions cannot be compared with y."""
        if self.has_offset_ and offset is None:
            raise ValueError(
                f"{type(self).__name__} was fitted with an offset, so score needs one too: "
                "score(X, y, offset=...). In a scikit-learn search, request it by metadata routing."
            )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class ClassifyingModel(ClassifierMixin, LinearModel):
    classes_: NDArray[Any]

    def decision_function(self, X: Any, *, offset: ArrayLike | None = None) -> Floats:
        """Return the score `w.x + b + offset` of each row.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            The rows, in any form that `fit` accepts.
        offset : float or array, optional
            The offset of each row, as in `fit`. Pass it if the model was fitted with one.

        Returns
        -------
        array of shape (n_samples,) or (n_samples, n_classes)
            With two classes, each row has one score, and a positive score means `classes_[1]`. Otherwise each
            row has a score for each class.
        """
        return self._by_rows(X, np.asarray, offset)

    def predict(self, X: Any, *, offset: ArrayLike | None = None) -> NDArray[Any]:
        """Predict the class of each row, which is the class with the largest score.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            The rows, in any form that `fit` accepts.
        offset : float or array, optional
            The offset of each row, as in `fit`. Pass it if the model was fitted with one.

        Returns
        -------
        array of shape (n_samples,)
            The predicted labels. If X is a Dask collection, so is the result.
        """
        if not hasattr(self, "classes_"):
            check_is_fitted(self, "classes_")
        return self._by_rows(X, partial(top_class, self.classes_), offset)

    def score(
        self,
        X: Any,
        y: Any = None,
        sample_weight: ArrayLike | None = None,
        *,
        offset: ArrayLike | None = None,
    ) -> float:
        """Return the accuracy of the predictions for X.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            The rows, in any form that `fit` accepts.
        y : array of shape (n_samples,)
            The true labels. Leave it out if X is a table or a stream that includes them.
        sample_weight : array of shape (n_samples,), optional
            The weight of each row in the score.
        offset : float or array, optional
            The offset of each row, as in `fit`. Pass it if the model was fitted with one.

        Returns
        -------
        float
            The weighted fraction of the rows whose class is predicted correctly.
        """
        self._need_offset(offset := offset_for(self, X, offset))
        if not is_scored_in_blocks(self, X, y):
            return accuracy(self, X, y, sample_weight, offset)
        with self._workers() as workers:
            return mean_score(accuracies, self, X, y, sample_weight, workers, offset)

    def sparsify(self) -> Self:
        """Store `coef_` as a sparse matrix, which saves space after an L1 penalty. Return the estimator."""
        check_is_fitted(self)
        self.coef_ = sp.csr_matrix(self.coef_)
        return self

    def densify(self) -> Self:
        """Store `coef_` as a dense array again, and return the estimator."""
        check_is_fitted(self)
        self.coef_ = dense_coefficients(self)
        return self
