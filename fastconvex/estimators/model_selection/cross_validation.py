"""The base class of the classifiers that choose C by cross-validation."""

import copy
import math
from abc import abstractmethod
from collections.abc import Iterator
from functools import cached_property, partial
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from ..._kernels.arrays import Floats
from ...data.checks import size
from ...data.checks.arrays import checked_labels, checked_weights
from ...data.checks.response import checked_offset
from ...data.response import encoded
from ...data.sources import comes_in_blocks, is_dask, refuse_blocks
from ...encoding.frames import is_frame, unbatched
from ...problem.problem_set import ProblemSet
from ...problem.specification import Specification
from ...runtime import arguments
from ...solvers.solve import SolverResult
from ..base import LinearClassifier
from ..compatibility.routing import refuse_unrequested, routed, search_routing
from ..fitting.fit import for_columns, problems_of, solve, starts_from
from ..fitting.outcome import FitResult, fitting
from ..inputs.columns import copy_columns
from ..inputs.matching import Encoded, is_table, unreported
from ..inputs.matrix import checked_matrix, offset_for, scored_response, training_response
from ..prediction import evaluation
from .automatic_grid import first_grid, further_Cs, levelled
from .coefficients import Coefficients
from .folds import Fold, stratified_folds
from .grid import chosen_point, grid_of_Cs, judged_folds, warn_at_edge
from .scoring import (
    FAST_SCORES,
    RowScores,
    Scorer,
    ScoringData,
    fast_scores,
    reads_only_predictions,
    scorer_scores,
)
from .search import Search

MOST_PATH_ENTRIES = 1 << 21  # a larger `coefs_paths_` is built only when it is first read
SHARED_ARGUMENTS = "tol", "fit_intercept", "class_weight", "max_iter", "n_jobs"
COLUMN_ARGUMENTS = "standardize", "penalty_factor", "bounds"


class CrossValidated(LinearClassifier):
    Cs: Any
    cv: Any
    scoring: Any
    rule: str
    C_: Any
    Cs_: Floats
    fit_intercept: bool
    _paths: dict[str, Any]  # the fields of `Coefficients` and the shape of `coefs_paths_`, until that is made
    _fast_scorings: tuple[str, ...]  # those of FAST_SCORES that suit the estimator

    @abstractmethod
    def _specifications(self) -> list[Specification]:
        """One specification for each l1_ratio. Their C is ignored."""

    @abstractmethod
    def _estimator_for(self, spec: Specification) -> LinearClassifier:
        """The estimator without cross-validation. The shared arguments are set afterwards."""

    @abstractmethod
    def _record_search(self, search: Search, spec: Specification) -> None:
        """Set the attributes that describe the search and its choice."""

    @cached_property
    def coefs_paths_(self) -> Any:
        """The coefficients of every fit on every fold. A large array is built only when it is first read."""
        check_is_fitted(self, "_paths")
        fields = dict(self._paths)
        shape = fields.pop("shape")
        array = Coefficients(**fields).to_array(shape)
        self.__dict__.pop("_paths", None)
        return array

    def _keep_paths(self, coefficients: Coefficients, grid: tuple[int, ...]) -> None:
        """Set `coefs_paths_` if it is small, and otherwise keep the compact form that it is built from."""
        shape = (*grid, len(self.coef_), self.coef_.shape[1] + bool(self.fit_intercept))
        for name in "coefs_paths_", "_paths":
            self.__dict__.pop(name, None)
        if math.prod(shape) <= MOST_PATH_ENTRIES:
            self.coefs_paths_ = coefficients.to_array(shape)
        else:
            self._paths = coefficients._asdict() | {"shape": shape}

    def _grid(self) -> Floats | None:
        """The values of C to try, or None for "auto"."""
        return grid_of_Cs(self.Cs)

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        *,
        offset: ArrayLike | None = None,
        **params: Any,
    ) -> Self:
        """Score every C on every fold, choose one, and fit all the rows with it.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            The training data, which must be in memory. It may also be a table from `read_table`.
        y : array of shape (n_samples,)
            The labels. Leave it out if X is a table that includes them.
        sample_weight : array of shape (n_samples,), optional
            The weight of each row, in both the fits and the held-out scores.
        groups : array of shape (n_samples,), optional
            The group of each row, which is passed to the splitter. If `cv` is a number or None, no group is
            split between folds.
        offset : float or array, optional
            A known number that is added to each row's score, with no coefficient to learn. Its shape is
            (n_samples,), or (n_samples, n_classes) with more than two classes.
        **params
            Any other metadata that `cv` or `scoring` has requested through scikit-learn's metadata routing.

        Returns
        -------
        self
            The fitted estimator.
        """
        refuse_blocks(self, X)
        refuse_unrequested(self, "fit", params)
        y, sample_weight, offset = training_response(X, y, sample_weight, offset, is_regression=False)
        metadata = params | {"sample_weight": sample_weight, "groups": groups}
        specs, stopping, given = self._specifications(), self._stopping(), X
        with fitting(self), self._workers() as workers:
            Cs, rule = self._grid(), arguments.option("rule", self.rule, "best", "1se")
            X = checked_matrix(self, given, workers, reset=True, sample_weight=sample_weight)
            classes, labels = encoded(checked_labels(y, X.shape[0]))
            size.refuse_identifiers(X.shape[0], len(classes), size.MOST_REFITTED_IDENTIFIERS)
            problems = problems_of(for_columns(specs[0], self), X, y, sample_weight, workers, offset)
            offsets = (
                None if offset is None else checked_offset(offset, X.shape[0], problems.response.n_outputs)
            )
            for_scorer = routed(self.scoring, "score", metadata, by_default="sample_weight")
            if (weights := for_scorer.pop("sample_weight", None)) is not None:
                weights = checked_weights(weights, X.shape[0])
            if is_frame(given):
                X = unbatched(given)
            elif not (self._fast_scoring() and isinstance(self.cv, Integral | None)):
                X = problems.design.storage.to_matrix()  # a form that the user's splitter or scorer can read
            for_splitter = routed(self.cv, "split", metadata, by_default="groups")
            folds = stratified_folds(self.cv, X, classes, labels, for_splitter)
            data = ScoringData(X, classes, labels, weights, offsets, for_scorer)
            search = self._search(problems, Cs, [spec.l1_ratio for spec in specs], folds, data)
            self.Cs_, scores = search.Cs[0].copy(), judged_folds(type(self).__name__, search.scores, rule)
            scores = levelled(scores, len(labels)) if Cs is None else scores
            ratio, index = chosen_point(scores, search.Cs, rule)
            warn_at_edge(type(self).__name__, scores.mean(axis=0), self.Cs_, is_automatic=Cs is None)
            problems = problems.at(float(self.Cs_[index]), search.l1_ratios[ratio])
            last_fit = self._refit(problems, search, ratio, index)
            self._record_search(search, problems.spec)
            self._warn([*search.fits, *filter(None, [last_fit])], stopping)
        return self

    def _fast_scoring(self) -> RowScores | None:
        return FAST_SCORES[name] if (name := self.scoring or "accuracy") in self._fast_scorings else None

    def _search(
        self,
        problems: ProblemSet,
        Cs: Floats | None,
        l1_ratios: list[float],
        folds: list[Fold],
        data: ScoringData,
    ) -> Search:
        """Fit and score the grid. If `Cs` is None, make a grid and extend it while the scores rise."""
        scorer = Scorer(self.scoring, data.classes)  # a misspelt name should not wait for the fits
        if scorer.needs_probabilities and not hasattr(self, "predict_proba"):
            raise ValueError(f"scoring={self.scoring!r} needs probabilities, so pass probability=True.")
        options: dict[str, Any] = {"verbose": arguments.count("verbose", self.verbose) > 0}
        if fast := self._fast_scoring():
            options["score_path"] = partial(fast_scores, fast, data, problems.spec)
        else:
            options["make_model"] = self._bare_model
            if reads_only_predictions(self.scoring) and not hasattr(self, "feature_names_in_"):
                data = data._replace(X=problems.design.storage.to_matrix())  # a frame is encoded once
        added, by_ratio = first_grid(problems, l1_ratios) if Cs is None else Cs, (len(l1_ratios), 1)
        search = Search(problems, np.tile(added, by_ratio), l1_ratios, folds, self._stopping(), **options)
        while True:
            if not fast:
                self._apply_scorer(scorer, search, len(added), data)
            if Cs is not None or not len(added := further_Cs(search.scores, search.Cs[0], len(data.labels))):
                return search
            search.extend(np.tile(added, by_ratio))

    def _apply_scorer(self, scorer: Scorer, search: Search, count: int, data: ScoringData) -> None:
        """Score the last `count` models of each path, in this thread: a scorer may not be thread-safe."""
        with unreported():
            for fold, ratio in np.ndindex(search.scores.shape[:2]):
                models = partial(self._whole_models, search, fold, ratio, count)
                search.scores[fold, ratio, -count:] = scorer_scores(
                    scorer, models, search.folds[fold].test, data
                )

    def _calibrate(self, model: Any, problems: ProblemSet | None) -> None:
        """Fit the probabilities of a fold's model, if they need that. `problems` is None for one class."""

    def _fold_model(self, spec: Specification) -> LinearClassifier:
        model = self._estimator_for(spec)
        model.__dict__.update({name: getattr(self, name) for name in SHARED_ARGUMENTS + COLUMN_ARGUMENTS})
        copy_columns(self, model)
        return model

    def _bare_model(self, result: FitResult) -> LinearClassifier:
        """A fold's fitted model without its coefficients, which the search stores more compactly."""
        model = self._fold_model(result.problems.spec)
        model._record(result)
        self._calibrate(model, result.problems)
        model.coef_ = None
        return model

    def _whole_models(self, search: Search, fold: int, ratio: int, count: int) -> Iterator[Any]:
        """The last `count` models of a path, with their coefficients restored one model at a time."""
        for index in range(search.Cs.shape[1])[-count:]:
            if (model := copy.copy(search.models[fold, ratio, index])) is None:  # the fold has one class
                model = self._fold_model(search.problems.spec)
                model.classes_, model.history_, model.gap_ = search.problems.response.classes, [], 0.0
                self._calibrate(model, None)
            coefficients = search.coefficients
            model.coef_, model.intercept_ = coefficients.widened(coefficients.at((fold, ratio, index)))
            yield model

    def _refit(self, problems: ProblemSet, search: Search, ratio: int, index: int) -> list[SolverResult]:
        """Fit all the rows at the chosen point, starting from the median of the folds' models."""
        starts = starts_from(problems, search.median_model(ratio, index))
        result = solve(problems, self._stopping(), starts, verbose=self.verbose > 0)
        self._record(result)
        return result.solutions

    def score(
        self,
        X: Any,
        y: Any = None,
        sample_weight: ArrayLike | None = None,
        *,
        offset: ArrayLike | None = None,
        **params: Any,
    ) -> float:
        """Return the score that `scoring` names, with the same positive class as on the folds.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            The rows, in any form that `fit` accepts.
        y : array of shape (n_samples,)
            The true labels. Leave it out if X is a table or a stream that includes them. A stream's own
            labels can be used only for accuracy and log loss.
        sample_weight : array of shape (n_samples,), optional
            The weight of each row in the score.
        offset : float or array, optional
            The offset of each row, as in `fit`. Pass it if the model was fitted with one.
        **params
            Any other metadata that `scoring` has requested through scikit-learn's metadata routing.

        Returns
        -------
        float
            The score, for which higher is better. With "neg_log_loss" it is negative, and is not the
            accuracy.
        """
        check_is_fitted(self, "coef_")
        refuse_unrequested(self, "score", params)
        self._need_offset(offset := offset_for(self, X, offset))
        if is_table(X):
            y, sample_weight = scored_response(self, X, y, sample_weight)
            X = Encoded(X.X, X.encoding, getattr(X, "filled", {}))  # without its labels
        metadata = routed(self.scoring, "score", params | {"sample_weight": sample_weight}, "sample_weight")
        weights = metadata.pop("sample_weight", None)
        if self.scoring in (None, "accuracy"):
            return super().score(X, y, weights, offset=offset)
        if self.scoring == "neg_log_loss" and evaluation.is_scored_in_blocks(self, X, y):
            with self._workers() as workers:
                return evaluation.mean_score(evaluation.log_likelihoods, self, X, y, weights, workers, offset)
        if comes_in_blocks(X) and y is None:
            raise ValueError(
                f"scoring={self.scoring!r} needs y. A stream's labels serve only for accuracy and log loss."
            )
        model = self
        if not is_dask(X):
            _, y, weights = evaluation.in_memory(None, y, weights)
        elif reads_only_predictions(self.scoring):  # so X can be scored once, beside y
            X, y, weights = evaluation.in_memory(self.decision_function(X, offset=offset), y, weights)
            X, model, offset = X.reshape(len(X), -1), evaluation.identity_model(self), None
            model.has_offset_ = False
        weighted = {} if weights is None else {"sample_weight": weights}
        return Scorer(self.scoring, self.classes_)(model, X, y, metadata | weighted, offset)

    def get_metadata_routing(self) -> Any:
        """Return this estimator's requests for metadata, including those of `cv` and `scoring`."""
        return search_routing(super().get_metadata_routing(), self.cv, self.scoring)
