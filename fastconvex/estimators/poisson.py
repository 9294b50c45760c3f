"""Poisson regression, for counts and rates."""

from typing import Any

from ..problem.specification import Specification
from ..runtime import arguments
from .compatibility.parameters import SOLVERS
from .regressor import LinearRegressor
from .summary import WithSummary


class PoissonRegressor(WithSummary, LinearRegressor):
    """Poisson regression with the log link, solved to a proved optimum.

    Minimises `weighted mean of the deviance / 2 + alpha * ((1 - l1_ratio) / 2 * |w|^2 + l1_ratio * |w|_1)`,
    and predicts `exp(w.x + b + offset)`. For counts over unequal exposures, give `offset=log(exposure)` to
    `fit` and to `predict`.

    Parameters
    ----------
    alpha : float, default=1.0
        0 means no penalty.
    l1_ratio : float, default=0.0
        0 is the L2 penalty, 1 is L1, and anything between is the elastic net.
    penalty_factor, bounds, standardize, tol, fit_intercept, max_iter, verbose, warm_start, n_jobs
        As in `LogisticRegression`.
    solver
        Accepted for scikit-learn's sake. It has no effect.

    Attributes
    ----------
    coef_, intercept_, objective_, gap_, converged_, history_, solvers_, n_iter_
        As in `LinearRegression`.

    Examples
    --------
    >>> import fastconvex as fc
    >>> import numpy as np
    >>> is_van, years, claims = [[0], [0], [1], [1]], [3, 1, 0.5, 0.5], [1, 1, 2, 1]
    >>> model = fc.PoissonRegressor(alpha=0).fit(is_van, claims, offset=np.log(years))
    >>> model.predict([[0], [1]], offset=0).round(3).tolist()  # claims a year
    [0.5, 3.0]
    """

    _loss = _score_loss = "poisson"

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        l1_ratio: float = 0.0,
        fit_intercept: bool = True,
        solver: str = "lbfgs",
        max_iter: int = 1000,
        tol: float = 1e-4,
        warm_start: bool = False,
        verbose: int = 0,
        n_jobs: int | None = None,
        penalty_factor: Any = None,
        bounds: Any = None,
        standardize: bool = False,
    ) -> None:
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.solver = solver
        self.max_iter = max_iter
        self.tol = tol
        self.warm_start = warm_start
        self.verbose = verbose
        self.n_jobs = n_jobs
        self.penalty_factor = penalty_factor
        self.bounds = bounds
        self.standardize = standardize

    def _specification(self) -> Specification:
        arguments.option("solver", self.solver, *SOLVERS)
        return self._specification_at(self.alpha, arguments.number("l1_ratio", self.l1_ratio, 0, 1))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = True
        return tags
