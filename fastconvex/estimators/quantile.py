"""Quantile regression."""

from typing import Any

from ..problem.specification import Specification
from ..runtime import arguments
from .regressor import LinearRegressor

SOLVERS = "highs", "highs-ds", "highs-ipm", "interior-point", "revised simplex"


class QuantileRegressor(LinearRegressor):
    """Predicts a quantile of y, such as the median, solved to a proved optimum.

    Minimises `weighted mean of the pinball loss + alpha * (l1_ratio * |w|_1 + (1 - l1_ratio) / 2 * |w|^2)`.
    That loss is `quantile * r` for a positive residual r, and otherwise `(quantile - 1) * r`.

    Parameters
    ----------
    quantile : float, default=0.5
    alpha : float, default=1.0
        0 means no penalty.
    l1_ratio : float, default=1.0
        1 is the L1 penalty, 0 is L2, and anything between is the elastic net.
    penalty_factor, bounds, standardize, tol, fit_intercept, max_iter, verbose, warm_start, n_jobs
        As in `LogisticRegression`.
    solver, solver_options
        Accepted for scikit-learn's sake. They have no effect.

    Attributes
    ----------
    gap_ : float
        A proved upper bound on `objective_ / optimum - 1`. Where the optimum is all but zero, the excess is
        instead divided by 1e-7 of the objective of the intercept alone.
    coef_, intercept_, objective_, converged_, history_, solvers_, n_iter_
        As in `LinearRegression`.

    Examples
    --------
    >>> import fastconvex as fc
    >>> X, y = [[0], [1], [2], [3], [4]], [0, 2, 100, 6, 8]
    >>> fc.QuantileRegressor(alpha=0).fit(X, y).coef_.round(2)  # the median ignores the outlier
    array([2.])
    """

    _loss = "pinball"

    def __init__(
        self,
        *,
        quantile: float = 0.5,
        alpha: float = 1.0,
        l1_ratio: float = 1.0,
        fit_intercept: bool = True,
        solver: str = "highs",
        solver_options: Any = None,
        tol: float = 1e-4,
        max_iter: int = 1000,
        warm_start: bool = False,
        verbose: int = 0,
        n_jobs: int | None = None,
        penalty_factor: Any = None,
        bounds: Any = None,
        standardize: bool = False,
    ) -> None:
        self.quantile = quantile
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.solver = solver
        self.solver_options = solver_options
        self.tol = tol
        self.max_iter = max_iter
        self.warm_start = warm_start
        self.verbose = verbose
        self.n_jobs = n_jobs
        self.penalty_factor = penalty_factor
        self.bounds = bounds
        self.standardize = standardize

    def _specification(self) -> Specification:
        arguments.option("solver", self.solver, *SOLVERS)
        l1_ratio = arguments.number("l1_ratio", self.l1_ratio, 0, 1)
        return self._specification_at(
            self.alpha, l1_ratio, quantile=arguments.fraction("quantile", self.quantile)
        )
