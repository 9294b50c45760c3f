"""Linear support vector machines."""

from collections.abc import Callable
from functools import partial
from typing import Any

from numpy.typing import ArrayLike
from sklearn.exceptions import NotFittedError
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from .._kernels.arrays import Floats
from ..problem.specification import Specification
from ..problem.traits import SVM_LOSSES
from ..runtime import arguments
from .base import LinearClassifier
from .compatibility.parameters import column_options, svc_specification
from .fitting.outcome import FitResult
from .prediction.scores import Finish, log_probabilities, probabilities
from .statistics.geometry import Geometry
from .statistics.platt import fit_sigmoids


def _gives_probabilities(model: "LinearSVM") -> bool:
    if not model.probability:
        raise AttributeError("LinearSVM gives probabilities only with probability=True.")
    return True


class LinearSVM(Geometry, LinearClassifier):
    """The textbook support vector machine, with a free intercept, solved to a proved optimum.

    Minimises `|w|^2 / 2 + C * sum of weighted hinge losses`, as `SVC(kernel="linear")` does.
    Past two classes it is one-vs-rest.

    Parameters
    ----------
    C : float, default=1.0
        The price of violating the margin. `inf` is the hard margin, which raises
        `NotSeparableError` if no hyperplane separates the classes.
    loss : {"hinge", "squared_hinge"}, default="hinge"
    probability : bool, default=False
        Also fit Platt's sigmoid to scores from 5-fold cross-validation, for `predict_proba`.
    random_state : int or RandomState, optional
        Shuffles the folds of `probability=True`. The default is a fixed shuffle.
    penalty_factor, bounds, standardize
        As in `LogisticRegression`.
    tol, fit_intercept, class_weight, max_iter, verbose, warm_start, n_jobs
        Likewise.

    Attributes
    ----------
    coef_, intercept_, classes_, objective_, gap_, converged_, history_, solvers_
        As in `LogisticRegression`. For one-vs-rest they cover the summed objective.
    n_iter_ : int
        The most iterations that any class took.
    support_, support_vectors_, n_support_, dual_coef_
        With two classes, as in `SVC`: the rows that hold the boundary in place, and their multipliers.
    margin_ : float
        With two classes, `1 / |w|`: the distance from the boundary to either edge of the margin.

    Examples
    --------
    >>> import fastconvex as fc
    >>> model = fc.LinearSVM(C=10).fit([[0, 0], [1, 0], [3, 0], [5, 1]], [0, 0, 1, 1])
    >>> model.support_.tolist(), round(model.margin_, 3)
    ([1, 2], 1.0)
    """

    _sigmoids: Floats | None

    def __init__(
        self,
        C: float = 1.0,
        loss: str = "hinge",
        *,
        tol: float = 1e-4,
        fit_intercept: bool = True,
        class_weight: Any = None,
        probability: bool = False,
        random_state: Any = None,
        max_iter: int = 1000,
        verbose: int = 0,
        warm_start: bool = False,
        n_jobs: int | None = None,
        standardize: bool = False,
        penalty_factor: Any = None,
        bounds: Any = None,
    ) -> None:
        self.C = C
        self.loss = loss
        self.tol = tol
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.probability = probability
        self.random_state = random_state
        self.max_iter = max_iter
        self.verbose = verbose
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.standardize = standardize
        self.penalty_factor = penalty_factor
        self.bounds = bounds

    def _specification(self) -> Specification:
        return self._specification_at(arguments.number("C", self.C, 0, open_below=True))

    def _specification_at(self, C: float) -> Specification:
        arguments.flag("probability", self.probability)
        return Specification(
            arguments.option("loss", self.loss, *SVM_LOSSES),
            C,
            fit_intercept=arguments.flag("fit_intercept", self.fit_intercept),
            class_weight=self.class_weight,
            **column_options(self),
        )

    def _record(self, result: FitResult) -> None:
        super()._record(result)
        self._sigmoids = self._support = None
        if result.has_rows:
            if self.probability:
                self._sigmoids = fit_sigmoids(result.problems, result.stopping, self.random_state)
            self._keep_support(result.problems, result.solutions[0].duals)

    @available_if(_gives_probabilities)
    def predict_proba(self, X: Any, *, offset: ArrayLike | None = None) -> Floats:
        """Platt's probabilities. Close to the boundary, the likeliest class may differ from `predict`."""
        return self._by_rows(X, self._after_sigmoids(probabilities), offset)

    @available_if(_gives_probabilities)
    def predict_log_proba(self, X: Any, *, offset: ArrayLike | None = None) -> Floats:
        """The logarithms of `predict_proba`, which stay finite however confident the model is."""
        return self._by_rows(X, self._after_sigmoids(log_probabilities), offset)

    def _after_sigmoids(self, convert: Callable[[Floats, bool], Floats]) -> Finish:
        check_is_fitted(self, "coef_")
        if self._sigmoids is None:
            raise NotFittedError("This model was fitted with probability=False. Fit it again.")
        return partial(_calibrated, self._sigmoids, convert)


def _calibrated(sigmoids: Floats, convert: Callable[[Floats, bool], Floats], scores: Floats) -> Floats:
    return convert(scores * sigmoids[:, 0] + sigmoids[:, 1], True)


class LinearSVC(LinearClassifier):
    """`LinearSVM` under scikit-learn's argument names and defaults. The intercept is never penalised.

    Parameters
    ----------
    penalty : {"l2", "l1"}, default="l2"
        "l1" goes with the squared hinge only.
    loss : {"squared_hinge", "hinge"}, default="squared_hinge"
    C : float, default=1.0
        As in `LinearSVM`.
    multi_class : "ovr"
    penalty_factor, bounds, standardize
        As in `LogisticRegression`.
    tol, fit_intercept, class_weight, max_iter, verbose, warm_start, n_jobs
        Likewise.
    dual, intercept_scaling, random_state
        Accepted for scikit-learn's sake. They have no effect.

    Attributes
    ----------
    coef_, intercept_, classes_, objective_, gap_, converged_, history_, solvers_, n_iter_
        As in `LinearSVM`.

    Examples
    --------
    >>> import fastconvex as fc
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> model = fc.LinearSVC(standardize=True).fit(X, y)
    >>> model.coef_.shape, model.converged_
    ((3, 13), True)
    """

    def __init__(
        self,
        penalty: str = "l2",
        loss: str = "squared_hinge",
        *,
        dual: str | bool = "auto",
        tol: float = 1e-4,
        C: float = 1.0,
        multi_class: str = "ovr",
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: Any = None,
        verbose: int = 0,
        random_state: Any = None,
        max_iter: int = 1000,
        warm_start: bool = False,
        n_jobs: int | None = None,
        standardize: bool = False,
        penalty_factor: Any = None,
        bounds: Any = None,
    ) -> None:
        self.penalty = penalty
        self.loss = loss
        self.dual = dual
        self.tol = tol
        self.C = C
        self.multi_class = multi_class
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.class_weight = class_weight
        self.verbose = verbose
        self.random_state = random_state
        self.max_iter = max_iter
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.standardize = standardize
        self.penalty_factor = penalty_factor
        self.bounds = bounds

    def _specification(self) -> Specification:
        return svc_specification(self)
