"""Quantile regression."""

from typing import Any

from ..problem.specification import Specification
from ..runtime import arguments
from .regressor import LinearRegressor

SOLVERS = "highs", "highs-ds", "highs-ipm", "interior-point", "revised simplex"


class QuantileRegressor(LinearRegressor):
    """Quantile regression, which predicts the median or another quantile of y, solved to a proved optimum.

    It minimises `weighted mean of the pinball loss + alpha * penalty(w)`, where the penalty is
    `l1_ratio * |w|_1 + (1 - l1_ratio) / 2 * |w|^2`. For the residual `r = y - w.x - b`, the pinball loss is
    `quantile * r` if r is positive, and `(quantile - 1) * r` otherwise.

    Parameters
    ----------
    quantile : float, default=0.5
        The quantile to predict, which must lie strictly between 0 and 1. The default is the median.
    alpha : float, default=1.0
        The strength of the penalty. Zero means no penalty. The default is scikit-learn's, and is often so
        strong that it leaves little but the intercept.
    l1_ratio : float, default=1.0
        The share of L1 in the penalty: 0 is the L2 penalty, 1 is L1, and anything between is the elastic net.
    standardize : bool, default=False
        Whether to apply the penalty as if each numeric column had been divided by its standard deviation, so
        that units do not matter. X is not copied, and `coef_` stays in the units of X.
    penalty_factor : float, array of shape (n_features,) or dict, optional
        A factor on each column's part of the penalty. Zero leaves a column unpenalised. A dict maps column
        names to factors, and leaves the other columns at 1.
    bounds : pair (low, high), optional
        Limits on the coefficients, in the units of X. Each of the two is None, a number, an array of shape
        (n_features,), or a dict that maps column names to numbers.
    tol : float, default=1e-4
        The fit ends once `objective / optimum - 1 <= tol` is proved and the predictions have settled.
    fit_intercept : bool, default=True
        Whether the model has an intercept `b`. The intercept is never penalised.
    max_iter : int, default=1000
        The limit on iterations, or -1 for no limit. A fit that reaches it before `tol` gives a warning.
    warm_start : bool, default=False
        Whether to start from the coefficients of the previous fit.
    n_jobs : int, optional
        The number of threads. The default is every core that the process may use. It never changes the
        result.
    verbose : int, default=0
        If it is above zero, a progress bar shows the gap in a terminal or a notebook.
    solver, solver_options
        These are accepted for compatibility with scikit-learn, and have no effect.

    Attributes
    ----------
    coef_ : array of shape (n_features,)
        The coefficients `w`.
    intercept_ : float
        The intercept `b`.
    objective_ : float
        The value of the objective at the fitted model.
    gap_ : float
        A proved upper bound on `objective_ / optimum - 1`. It holds whether or not the fit converged. If the
        model fits y almost exactly, the excess over the optimum is instead divided by 1e-7 of the objective
        of an intercept-only model.
    converged_ : bool
        Whether the fit met `tol`.
    history_ : list
        One record for each iteration, with the fields `objective`, `gap` and `seconds`.
    solvers_ : tuple of str
        The names of the solvers that ran, in order. The names may change between releases.
    n_iter_ : int
        The number of iterations.
    has_offset_ : bool
        Whether the fit had an offset. If so, predictions need one too.
    n_features_in_ : int
        The number of features, after any text and categories have been encoded.
    feature_names_in_ : array of str
        The column names, after a fit on a frame of numbers. Names that are not strings are kept in
        `column_labels_` instead.
    encoding_ : object
        How the columns became features, after a fit on a table, a stream or a frame with named columns. Its
        `feature_names` lists the features in order.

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
