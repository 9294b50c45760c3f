"""What one-vs-one and one-vs-rest share: two-class members, fitted together and scored together."""

import copy
from abc import ABC, abstractmethod
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin, MetaEstimatorMixin
from sklearn.utils import _safe_indexing, get_tags, indexable
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from ..._kernels.arrays import Floats, Indices
from ...certificate.proof import summed_gaps
from ...data.checks.arrays import unmasked
from ...data.checks.size import need_room_for_coefficients, need_room_for_members
from ...data.sources import comes_in_blocks, refuse_blocks
from ...data.sources.base import Source
from ...encoding.encoding import Encoding
from ...encoding.frames import unbatched
from ...problem.problem_set import NEVER
from ...runtime import arguments
from ...runtime.workers import Workers, thread_count
from ..base import LinearClassifier
from ..compatibility.routing import Metadata, routed_to_members, wrapper_routing
from ..fitting.outcome import fitting
from ..inputs.columns import in_fitted_order, note_columns
from ..inputs.matching import Encoded, by_name, is_table
from ..inputs.matrix import checked_matrix, has_more_than_numbers, labels_and_weights
from ..linear_model import ClassifyingModel, dense_coefficients, top_class
from ..logistic import LogisticRegression
from ..onnx_protocol import OnnxConvertible
from ..pickling import PlainlyPickled
from ..prediction.blockwise import by_blocks
from ..prediction.evaluation import accuracies, accuracy, mean_score
from ..prediction.scores import Finish, predictions, squeezed
from .members import ResponseOf, fit_on_copies, fit_on_views, log_odds_of, margins_of, shares_data


def gives_probabilities(model: "MulticlassWrapper") -> bool:
    fitted = (member for member in getattr(model, "estimators_", ()) if member is not None)
    return hasattr(next(fitted, model.estimator), "predict_proba")


def _encodes_frames(estimator: Any) -> bool:
    """Whether the estimator is one of fastconvex's, which encode text. Others get a frame unchanged."""
    return (
        _encodes_frames(estimator.estimator)
        if isinstance(estimator, MulticlassWrapper)
        else isinstance(estimator, ClassifyingModel)
    )


def _refuse_offset(wrapper: "MulticlassWrapper", params: Metadata) -> None:
    """Refuse an offset, because the members would be fitted with it and then predict without it."""
    if params.get("offset") is not None and _encodes_frames(wrapper.estimator):
        raise ValueError(
            f"{type(wrapper).__name__} takes no offset. LinearSVM and LogisticRegression do, with a column "
            "for each class, so fit one of them directly."
        )


class MulticlassWrapper(MetaEstimatorMixin, ClassifierMixin, OnnxConvertible, PlainlyPickled, ABC):
    estimator: Any
    n_jobs: int | None
    verbose: int
    classes_: NDArray[Any]
    estimators_: list[Any]
    encoding_: Encoding
    _coef: Floats | None  # the members' coefficients, stacked, if they are fastconvex's linear models
    _intercept: Floats | None
    _sigmoids: Floats | None  # each member's slope and offset from score to log-odds, if that map is affine
    _fallbacks: Floats  # the constant score of each member that is None, since its rows have one class
    _columns: list[Indices | None] | None  # with a precomputed kernel, the columns that each member reads
    _shares_rows = False  # whether every member is fitted on the same rows

    @abstractmethod
    def _binarize(self, y: Any, sample_weight: Any, n_rows: int) -> tuple[ResponseOf, Floats]:
        """Set `classes_`. Return the members' responses, and the sizes of each member's two classes."""

    @abstractmethod
    def _decision_rule(self) -> Finish:
        """The function from the members' margins to one score for each class."""

    @abstractmethod
    def _coupling_rule(self) -> Finish:
        """The function from the members' log-odds to the log-probabilities of the classes."""

    def fit(self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None, **params: Any) -> Self:
        """Fit a copy of `estimator` to each two-class problem, with the labels 0 and 1.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            The training data, in any form that `estimator` accepts. It must be in memory.
        y : array of shape (n_samples,)
            The labels. Leave it out if X is a table that includes them. `OneVsRestClassifier` also takes a
            matrix of zeros and ones, with a column for each label.
        sample_weight : array of shape (n_samples,), optional
            The weight of each row, which must not be negative.
        **params
            Any other metadata that `estimator` has requested through scikit-learn's metadata routing.

        Returns
        -------
        self
            The fitted estimator.
        """
        refuse_blocks(self, X)
        y, sample_weight = labels_and_weights(X, y, sample_weight)
        with fitting(self):
            self._fit(X, y, sample_weight, params)
        return self

    def _fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None, params: Metadata) -> None:
        estimator, verbose = self.estimator, arguments.count("verbose", self.verbose)
        if isinstance(estimator, type) or not hasattr(estimator, "fit"):
            raise ValueError(f"estimator must be a classifier, such as LinearSVM(), not {estimator!r}.")
        _refuse_offset(self, params)
        params = routed_to_members(self, sample_weight, params)
        _refuse_offset(self, params)  # it may have come under an alias
        sample_weight = params.pop("sample_weight", None)
        n_jobs, is_shared = arguments.jobs(self.n_jobs), shares_data(estimator)
        threads = thread_count(arguments.jobs(estimator.n_jobs) if is_shared and not n_jobs else n_jobs)
        with Workers(threads) as workers:
            is_encoded = is_shared or is_table(X) or (_encodes_frames(estimator) and has_more_than_numbers(X))
            X = (
                checked_matrix(self, X, workers, True, sample_weight)
                if is_encoded
                else self._noted_unchecked(X)
            )
            n_rows = X.shape[0] if hasattr(X, "shape") else len(X)
            response_of, sizes = self._binarize(y, sample_weight, n_rows)
            need_room_for_members(len(sizes), len(self.classes_))
            if isinstance(estimator, ClassifyingModel):  # each member's coefficients, and their stack
                need_room_for_coefficients(getattr(self, "n_features_in_", 0), len(sizes), arrays=2)
            numbers = np.flatnonzero(sizes.all(axis=1)).tolist()
            if is_shared:
                members = fit_on_views(self, X, response_of, numbers, workers)
            else:
                given = Encoded(X, self.encoding_) if is_encoded and _encodes_frames(estimator) else X
                members = fit_on_copies(estimator, given, response_of, numbers, params, n_jobs, verbose)
        fitted = dict(zip(numbers, members, strict=True))
        self.estimators_ = [fitted.get(number) for number in range(len(sizes))]
        self._fallbacks = NEVER * np.sign(sizes[:, 0] - sizes[:, 1]) * ~sizes.all(axis=1)
        is_pairwise = not is_shared and get_tags(estimator).input_tags.pairwise
        self._columns = [response_of(number).rows for number in range(len(sizes))] if is_pairwise else None
        self._stack(fitted)
        self._sum_certificates(members)
        self._record_margins()

    def _record_margins(self) -> None:
        """Set whatever is needed to compare the fitted members' margins."""

    def _noted_unchecked(self, X: Any) -> Any:
        """Record the columns of X without converting it, for an estimator that checks X itself."""
        self.__dict__.pop("n_features_in_", None)
        note_columns(self, X := indexable(unmasked(unbatched(X)))[0])
        if not _encodes_frames(self.estimator):
            self.__dict__.pop("encoding_", None)
        return X

    def _stack(self, fitted: dict[int, Any]) -> None:
        """Stack the coefficients of fastconvex's linear members, so that one product scores them all."""
        self._coef = self._intercept = self._sigmoids = None
        if not isinstance(self.estimator, ClassifyingModel):
            return
        self._coef = np.zeros((len(self._fallbacks), self.n_features_in_))
        self._intercept, sigmoids = self._fallbacks.copy(), np.tile([1.0, 0.0], (len(self._coef), 1))
        has_platt = getattr(self.estimator, "probability", False)
        for number, member in fitted.items():
            self._coef[number], self._intercept[number] = dense_coefficients(member)[0], member.intercept_[0]
            if has_platt:
                sigmoids[number] = member._sigmoids[0]
        if has_platt or isinstance(self.estimator, LogisticRegression):
            self._sigmoids = sigmoids

    def _sum_certificates(self, members: list[Any]) -> None:
        for name in "objective_", "gap_", "converged_", "solvers_":
            self.__dict__.pop(name, None)
        if members and isinstance(self.estimator, LinearClassifier):
            self.objective_, self.gap_ = summed_gaps([(each.objective_, each.gap_) for each in members])
            self.converged_ = all(member.converged_ for member in members)
            self.solvers_ = tuple(dict.fromkeys(name for member in members for name in member.solvers_))

    @property
    def n_classes_(self) -> int:
        """The number of classes."""
        return len(self.classes_)

    def decision_function(self, X: Any) -> Floats:
        """Return a score for each row and class. The class with the largest score is predicted.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            The rows, in any form that `estimator` accepts.

        Returns
        -------
        array of shape (n_samples, n_classes) or (n_samples,)
            For one-vs-rest, the scores are the margins. For one-vs-one, they are the votes plus a fraction
            that breaks ties. With two classes, each row has one score, and a positive score means
            `classes_[1]`.
        """
        check_is_fitted(self, "estimators_")
        return self._by_rows(X, self._decision_rule())

    def predict(self, X: Any) -> NDArray[Any]:
        """Predict the class of each row, which is the class with the largest score.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            The rows, in any form that `estimator` accepts.

        Returns
        -------
        array of shape (n_samples,)
            The predicted labels.
        """
        check_is_fitted(self, "estimators_")
        return self._by_rows(X, partial(_chained, self._decision_rule(), partial(top_class, self.classes_)))

    @available_if(gives_probabilities)
    def predict_log_proba(self, X: Any) -> Floats:
        """Return the logarithms of the probabilities, which stay finite even where those underflow.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            The rows, in any form that `estimator` accepts.

        Returns
        -------
        array of shape (n_samples, n_classes)
            The log-probabilities, with the columns in the order of `classes_`.
        """
        check_is_fitted(self, "estimators_")
        return self._by_rows(X, self._coupling_rule(), wants_log_odds=True)

    @available_if(gives_probabilities)
    def predict_proba(self, X: Any) -> Floats:
        """Return the probability of each class for each row, if `estimator` gives probabilities.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            The rows, in any form that `estimator` accepts.

        Returns
        -------
        array of shape (n_samples, n_classes)
            The probabilities, with the columns in the order of `classes_`. Each row adds up to one, except
            after a multilabel fit.
        """
        check_is_fitted(self, "estimators_")
        return self._by_rows(X, partial(_chained, self._coupling_rule(), np.exp), wants_log_odds=True)

    def score(self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None) -> float:
        """Return the accuracy of the predictions for X.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            The rows, in any form that `estimator` accepts.
        y : array of shape (n_samples,)
            The true labels. Leave it out if X is a table or a stream that includes them.
        sample_weight : array of shape (n_samples,), optional
            The weight of each row in the score.

        Returns
        -------
        float
            The weighted fraction of the rows that are predicted correctly. After a multilabel fit, a row
            counts only if all its labels are right.
        """
        if isinstance(X, Source) and y is None:
            return mean_score(accuracies, self, X, y, sample_weight, Workers())
        return accuracy(self, X, y, sample_weight)

    def get_metadata_routing(self) -> Any:
        """Return the metadata that `fit` passes to `estimator` under scikit-learn's metadata routing."""
        return wrapper_routing(self)

    def _by_rows(self, X: Any, finish: Finish, wants_log_odds: bool = False) -> Any:
        if comes_in_blocks(X):
            predict = partial(type(self)._by_rows, finish=finish, wants_log_odds=wants_log_odds)
            return by_blocks(self, predict, X, finish(squeezed(np.zeros((1, len(self.estimators_)))))[:0])
        if self._coef is not None and self._intercept is not None:
            if not wants_log_odds:
                return predictions(self, X, self._coef, self._intercept, finish)
            if self._sigmoids is not None:
                slopes, offsets = self._sigmoids.T
                coef, intercept = self._coef * slopes[:, None], self._intercept * slopes + offsets
                return predictions(self, X, coef, intercept, finish)
        return finish(squeezed(self._member_scores(log_odds_of if wants_log_odds else margins_of, X)))

    def _member_scores(self, score: Any, X: Any) -> Floats:
        """A column of `score(member, X)` for each member, asking the members one by one."""
        if (is_table(X) or hasattr(self, "encoding_")) and (matched := by_name(self, X)) is not None:
            X = matched
        X, by_member = indexable(unmasked(in_fitted_order(self, unbatched(X))))[0], {}
        if self._columns is not None:  # otherwise the members check it, and say more
            validate_data(self, X, reset=False, skip_check_array=True)
        for number, member in enumerate(self.estimators_):
            if member is not None:
                columns = None if self._columns is None else self._columns[number]
                given = X if columns is None else _safe_indexing(X, columns, axis=1)
                by_member[number] = score(member, given)
        scores = np.tile(self._fallbacks, (X.shape[0] if hasattr(X, "shape") else len(X), 1))
        for number, column in by_member.items():
            scores[:, number] = column
        return scores

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if hasattr(self.estimator, "__sklearn_tags__") and not isinstance(self.estimator, type):
            tags.input_tags = copy.copy(get_tags(self.estimator).input_tags)
        return tags


def _chained(first: Finish, second: Finish, scores: Floats) -> NDArray[Any]:
    return second(first(scores))
