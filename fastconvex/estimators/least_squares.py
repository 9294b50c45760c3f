"""Least squares: plain, and with the L2, L1 and elastic-net penalties."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from ..problem.specification import Specification
from ..runtime import arguments
from ..solvers.driver import Stopping
from .base import stopping_at
from .fitting.outcome import FitResult
from .regressor import LARGEST_ALPHA, LinearRegressor
from .statistics.inference import kept_inference
from .summary import WithSummary

RIDGE_SOLVERS = "auto", "svd", "cholesky", "lsqr", "sparse_cg", "sag", "saga", "lbfgs"


class _LeastSquares(WithSummary, LinearRegressor):
    _loss, _takes_several_outputs = "squared_error", True


class LinearRegression(_LeastSquares):
    """Ordinary least squares, solved to a proved optimum.

    Minimises `sum of weighted (y - w.x - b)^2`. Where columns are combinations of others, it takes the
    shortest w among the optimal ones.

    Parameters
    ----------
    bounds : (low, high), optional
        Limits on the coefficients, in X's units. Each is None, a number, an array, or a dict by name.
    positive : bool, default=False
        The same as `bounds=(0, None)`.
    tol, fit_intercept, max_iter, verbose, warm_start, n_jobs
        As in `LogisticRegression`.
    penalty_factor, standardize, copy_X
        They do not change the predictions, since there is no penalty and X is never changed.

    Attributes
    ----------
    coef_ : array of shape (n_features,), or (n_outputs, n_features) if y has two axes
    intercept_ : float, or array of shape (n_outputs,)
    objective_ : float
    gap_ : float
        A proved upper bound on `objective_ / optimum - 1`. Where the optimum is all but zero, the excess is
        instead divided by 1e-14 of the objective of the intercept alone.
    n_iter_ : int
    encoding_, converged_, history_, solvers_
        As in `LogisticRegression`.

    Examples
    --------
    >>> import fastconvex as fc
    >>> model = fc.LinearRegression().fit([[0], [1], [2]], [1, 3, 5])
    >>> model.predict([[10]]).round(6)
    array([21.])
    """

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        tol: float = 1e-4,
        n_jobs: int | None = None,
        positive: bool = False,
        max_iter: int = 1000,
        verbose: int = 0,
        warm_start: bool = False,
        penalty_factor: Any = None,
        bounds: Any = None,
        standardize: bool = False,
    ) -> None:
        self.fit_intercept = fit_intercept
        self.copy_X = copy_X
        self.tol = tol
        self.n_jobs = n_jobs
        self.positive = positive
        self.max_iter = max_iter
        self.verbose = verbose
        self.warm_start = warm_start
        self.penalty_factor = penalty_factor
        self.bounds = bounds
        self.standardize = standardize

    def _specification(self) -> Specification:
        return self._specification_at(0.0, 0.0)

    def _record(self, result: FitResult) -> None:
        super()._record(result)
        self._inference = kept_inference(self, result)

    def _keep_output_axis(self) -> None:
        super()._keep_output_axis()
        self.coef_ = np.atleast_2d(self.coef_)

    def _loss_weight(self, total_weight: float) -> float:
        return 2.0


class Ridge(_LeastSquares):
    """Least squares with the L2 penalty, solved to a proved optimum.

    Minimises `sum of weighted (y - w.x - b)^2 + alpha * |w|^2`.

    Parameters
    ----------
    alpha : float, or array with one to each column of y, default=1.0
    penalty_factor, standardize, tol, fit_intercept, max_iter, verbose, warm_start, n_jobs
        As in `LogisticRegression`.
    bounds, positive
        As in `LinearRegression`, whose attributes it has too.
    copy_X, solver, random_state
        Accepted for scikit-learn's sake. They have no effect.

    Examples
    --------
    >>> import fastconvex as fc
    >>> model = fc.Ridge(alpha=2).fit([[0], [1], [2]], [1, 3, 5])
    >>> model.coef_.round(6)  # without a penalty, the slope is 2
    array([1.])
    """

    def __init__(
        self,
        alpha: Any = 1.0,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        max_iter: Any = None,
        tol: float = 1e-4,
        solver: str = "auto",
        positive: bool = False,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        n_jobs: int | None = None,
        penalty_factor: Any = None,
        bounds: Any = None,
        standardize: bool = False,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.copy_X = copy_X
        self.max_iter = max_iter
        self.tol = tol
        self.solver = solver
        self.positive = positive
        self.random_state = random_state
        self.verbose = verbose
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.penalty_factor = penalty_factor
        self.bounds = bounds
        self.standardize = standardize

    def _specification(self) -> Specification:
        arguments.option("solver", self.solver, *RIDGE_SOLVERS)
        if np.ndim(self.alpha) == 0:
            return self._specification_at(self.alpha, 0.0, is_mean=False)
        alphas = np.array([arguments.number("Each of alpha", each, 0, LARGEST_ALPHA) for each in self.alpha])
        if not len(alphas) or (alphas.any() and not alphas.all()):
            raise ValueError(
                f"alpha must be all zero or all positive, not {self.alpha!r}. Fit the outputs apart."
            )
        factors = alphas[0] / alphas if alphas.all() and len(alphas) > 1 else None
        return self._specification_at(alphas[0], 0.0, is_mean=False, output_factors=factors)

    def _stopping(self) -> Stopping:
        return stopping_at(self.tol, 1000 if self.max_iter is None else self.max_iter)

    def _loss_weight(self, total_weight: float) -> float:
        return 2.0


class ElasticNet(_LeastSquares):
    """Least squares with the L1 and L2 penalties together, solved to a proved optimum.

    Minimises `weighted mean of (y - w.x - b)^2 / 2 + alpha * penalty(w)`, where the penalty is
    `l1_ratio * |w|_1 + (1 - l1_ratio) / 2 * |w|^2`.

    Parameters
    ----------
    alpha : float, default=1.0
    l1_ratio : float, default=0.5
    penalty_factor, standardize, tol, fit_intercept, max_iter, verbose, warm_start, n_jobs
        As in `LogisticRegression`.
    bounds, positive
        As in `LinearRegression`, whose attributes it has too.
    copy_X, precompute, selection, random_state
        Accepted for scikit-learn's sake. They have no effect.

    Attributes
    ----------
    dual_gap_ : float, or array of shape (n_outputs,)
        The objective less its proved lower bound.
    sparse_coef_ : CSR matrix of shape (n_outputs, n_features)

    Examples
    --------
    >>> import fastconvex as fc
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, scaled=False)
    >>> model = fc.ElasticNet(alpha=0.1, l1_ratio=0.9, standardize=True).fit(X, y)
    >>> round(model.score(X, y), 1)
    0.5
    """

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        l1_ratio: float = 0.5,
        fit_intercept: bool = True,
        precompute: Any = False,
        max_iter: int = 1000,
        copy_X: bool = True,
        tol: float = 1e-4,
        warm_start: bool = False,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
        verbose: int = 0,
        n_jobs: int | None = None,
        penalty_factor: Any = None,
        bounds: Any = None,
        standardize: bool = False,
    ) -> None:
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.precompute = precompute
        self.max_iter = max_iter
        self.copy_X = copy_X
        self.tol = tol
        self.warm_start = warm_start
        self.positive = positive
        self.random_state = random_state
        self.selection = selection
        self.verbose = verbose
        self.n_jobs = n_jobs
        self.penalty_factor = penalty_factor
        self.bounds = bounds
        self.standardize = standardize

    def _specification(self) -> Specification:
        arguments.option("selection", self.selection, "cyclic", "random")
        return self._specification_at(self.alpha, arguments.number("l1_ratio", self.l1_ratio, 0, 1))

    def _record(self, result: FitResult) -> None:
        super()._record(result)
        units = self._loss_weight(result.total_weight) / result.problems.loss_factor
        gaps = units * np.array([max(each.objective - each.bound, 0) for each in result.solutions])
        self.dual_gap_ = gaps if len(gaps) > 1 else gaps[0]

    @property
    def sparse_coef_(self) -> Any:
        return sp.csr_matrix(self.coef_)


class Lasso(ElasticNet):
    """Least squares with the L1 penalty: `ElasticNet` at `l1_ratio=1`.

    Minimises `weighted mean of (y - w.x - b)^2 / 2 + alpha * |w|_1`.

    Examples
    --------
    >>> import fastconvex as fc
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, scaled=False)
    >>> model = fc.Lasso(alpha=25, standardize=True).fit(X, y)
    >>> model.coef_.nonzero()[0].tolist()  # the columns in use
    [2, 8]
    """

    l1_ratio = 1.0

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        fit_intercept: bool = True,
        precompute: Any = False,
        copy_X: bool = True,
        max_iter: int = 1000,
        tol: float = 1e-4,
        warm_start: bool = False,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
        verbose: int = 0,
        n_jobs: int | None = None,
        penalty_factor: Any = None,
        bounds: Any = None,
        standardize: bool = False,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.precompute = precompute
        self.copy_X = copy_X
        self.max_iter = max_iter
        self.tol = tol
        self.warm_start = warm_start
        self.positive = positive
        self.random_state = random_state
        self.selection = selection
        self.verbose = verbose
        self.n_jobs = n_jobs
        self.penalty_factor = penalty_factor
        self.bounds = bounds
        self.standardize = standardize
