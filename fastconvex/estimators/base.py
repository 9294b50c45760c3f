"""What all linear classifiers share: fitting to a certificate, and scoring rows."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from .._kernels.arrays import Floats
from .._kernels.storage import storage_for
from .._kernels.workers import Workers, thread_count
from ..problem.design import Design
from ..solvers.driver import Solution, Stopping
from ..solvers.solve import solve_all
from . import arguments
from .inputs import checked_matrix, checked_targets
from .outcome import summed_gap, summed_history, warn_unless_converged
from .task import Goal, Task


def dense_coefficients(model: Any) -> Floats:
    return np.asarray(model.coef_.toarray() if sp.issparse(model.coef_) else model.coef_, dtype=np.float64)


class LinearClassifier(ClassifierMixin, BaseEstimator, ABC):
    tol: float
    max_iter: int
    warm_start: bool
    n_jobs: int | None
    verbose: int
    coef_: Any
    intercept_: Floats

    @abstractmethod
    def _goal(self) -> Goal:
        """What the arguments ask to be minimised."""

    @abstractmethod
    def _finish(self, task: Task, solutions: list[Solution], stopping: Stopping) -> None:
        """Set the fitted attributes that are particular to the estimator."""

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Minimise the objective until the proved relative gap is at most `tol`.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            Raw columns; no scaling is needed. Float arrays and CSR matrices are not copied.
        y : array of shape (n_samples,)
            Class labels.
        sample_weight : array of shape (n_samples,), optional
            Weights of zero or more. A whole number acts as that many copies of the row.
        """
        before = dict(vars(self))
        try:
            self._fit(X, y, sample_weight)
        except BaseException:  # a failed or interrupted fit leaves the earlier model whole
            self.__dict__ = before
            raise
        return self

    def _fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None) -> None:
        goal = self._goal()
        stopping = Stopping(arguments.number("tol", self.tol, 0), arguments.iterations(self.max_iter))
        verbose = arguments.count("verbose", self.verbose) > 0
        with self._workers() as workers:
            X = checked_matrix(self, X, workers, reset=True)
            task = Task(goal, X, checked_targets(y, sample_weight, goal.class_weight, X.shape[0]), workers)
            solutions = solve_all(task.problem, self._starts(task), stopping, workers, verbose)
            self.classes_ = task.targets.classes
            self.coef_, self.intercept_ = task.join([solution.theta for solution in solutions])
            self.objective_, self.gap_ = summed_gap(solutions)
            self.history_ = solutions[0].history if len(solutions) == 1 else summed_history(solutions)
            self._finish(task, solutions, stopping)
        self.converged_ = warn_unless_converged(type(self).__name__, solutions, stopping)

    def _starts(self, task: Task) -> Sequence[Floats | None]:
        if arguments.flag("warm_start", self.warm_start) and hasattr(self, "coef_"):
            thetas = task.split(dense_coefficients(self), self.intercept_)
            if thetas is not None and np.isfinite(thetas).all():
                return thetas
        return [None] * task.n_problems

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
