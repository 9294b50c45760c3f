"""The base classes of the estimators whose fits end with a proved gap."""

from abc import ABC, abstractmethod
from typing import Any, Self

from numpy.typing import ArrayLike

from ..data.sources import comes_in_blocks
from ..problem.problem_set import NEVER
from ..problem.specification import Specification
from ..problem.traits import LOSSES
from ..runtime import arguments
from ..solvers.driver import Stopping
from ..solvers.solve import SolverResult
from .fitting import outcome
from .fitting.fit import fit
from .fitting.outcome import FitResult
from .linear_model import ClassifyingModel, LinearModel, dense_coefficients


def stopping_at(tol: Any, max_iter: Any) -> Stopping:
    """The stopping rule for an estimator's arguments, which are checked here."""
    return Stopping(arguments.number("tol", tol, 0), arguments.iterations(max_iter), on_predictions=True)


class CertifiedModel(LinearModel, ABC):
    """A linear model that is fitted until its gap is proved. A subclass says what to minimise."""

    tol: float
    max_iter: int
    warm_start: bool
    verbose: int
    # Defaults for pickles of release 0.1.0, which lack these arguments.
    standardize: bool = False
    penalty_factor: Any = None
    bounds: Any = None

    @abstractmethod
    def _specification(self) -> Specification:
        """The objective that the estimator's arguments describe."""

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: ArrayLike | None = None,
        *,
        offset: ArrayLike | None = None,
    ) -> Self:
        """Fit the model, until a relative gap of `tol` is proved and the predictions have settled.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            The training data. Its columns need no scaling, and a frame may have text, categories and missing
            values. X may also be a table from `read_table`, a `stream`, or a Dask array or frame. Streams and
            Dask collections are read one block at a time.
        y : array of shape (n_samples,)
            The class labels. Leave it out if X is a table or a stream that includes them.
        sample_weight : array of shape (n_samples,), optional
            The weight of each row, which must not be negative. A whole number acts as that many copies of the
            row.
        offset : float or array, optional
            A known number that is added to each row's score, with no coefficient to learn. Its shape is
            (n_samples,), or (n_samples, n_classes) with more than two classes.

        Returns
        -------
        self
            The fitted estimator.
        """
        spec, stopping, start = self._specification(), self._stopping(), None
        verbose = arguments.count("verbose", self.verbose) > 0
        if arguments.flag("warm_start", self.warm_start) and hasattr(self, "coef_"):
            start = dense_coefficients(self), self.intercept_
        if getattr(self, "probability", False) and comes_in_blocks(X):
            raise ValueError("probability=True needs the data in memory. Use LogisticRegression.")
        with outcome.fitting(self), self._workers() as workers:
            options = {"model": self, "start": start, "duals": self.__dict__.pop("_duals", ())}
            result = fit(
                spec, X, y, sample_weight, stopping, workers, offset=offset, verbose=verbose, **options
            )
            self._record(result)
            if self.warm_start and not spec.traits.is_smooth:  # the hinge's duals do not follow from coef_
                self._duals = [solution.duals for solution in result.solutions]
            self._warn([result.solutions], stopping)
        return self

    def _stopping(self) -> Stopping:
        return stopping_at(self.tol, self.max_iter)

    def _record(self, result: FitResult) -> None:
        """Set the fitted attributes. Subclasses extend it to set more."""
        solutions = result.solutions
        self.coef_, self.intercept_ = result.problems.join([solution.theta for solution in solutions])
        self.objective_, self.gap_ = outcome.summed_gap(solutions)
        self.history_ = solutions[0].history if len(solutions) == 1 else outcome.summed_history(solutions)
        self.n_iter_: Any = len(self.history_)
        self.solvers_ = tuple(dict.fromkeys([name for solution in solutions for name in solution.solvers]))
        if result.problems.response.offsets is None:
            self.__dict__.pop("has_offset_", None)
        else:
            self.has_offset_ = True

    def _warn(self, fits: list[list[SolverResult]], stopping: Stopping) -> None:
        """Set `converged_`, and warn if any of the fits did not converge."""
        self.converged_ = outcome.warn_unless_converged(self, fits, stopping)


class LinearClassifier(ClassifyingModel, CertifiedModel):
    def _record(self, result: FitResult) -> None:
        super()._record(result)
        self.classes_ = result.problems.response.classes

    def _warn(self, fits: list[list[SolverResult]], stopping: Stopping) -> None:
        super()._warn(fits, stopping)
        if classes := self._null_hinges(stopping):
            outcome.warn_of_null_hinges(self, "for the classes" if classes[1:] else "for the class", classes)

    def _null_hinges(self, stopping: Stopping) -> list[Any]:
        """The classes whose hinge loss has its optimum at w = 0. Of two classes, the rarer is named."""
        is_cut_short = self.gap_ > stopping.tol or len(self.history_) >= stopping.max_iter
        if is_cut_short or self.has_offset_ or LOSSES[getattr(self, "loss", "logistic")].is_smooth:
            return []
        is_null = ~self.coef_.any(axis=1) & (self.intercept_ != NEVER)
        if len(self.classes_) == 2:
            return [self.classes_.tolist()[int(self.intercept_[0] < 0)]] if is_null[0] else []
        return self.classes_[is_null].tolist()
