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

    It minimises `sum of weighted (y - w.x - b)^2`. If some columns are linear combinations of others, many
    models are optimal, and a fit in memory without bounds usually returns the one with the shortest `w`.

    Parameters
    ----------
    bounds : pair (low, high), optional
        Limits on the coefficients, in the units of X. Each of the two is None, a number, an array of shape
        (n_features,), or a dict that maps column names to numbers.
    positive : bool, default=False
        Whether to keep every coefficient at zero or above. It is the same as `bounds=(0, None)`.
    tol : float, default=1e-4
        The fit ends once `objective / optimum - 1 <= tol` is proved and the predictions have settled.
    fit_intercept : bool, default=True
        Whether the model has an intercept `b`.
    max_iter : int, default=1000
        The limit on iterations, or -1 for no limit. A fit that reaches it before `tol` gives a warning.
    warm_start : bool, default=False
        Whether to start from the coefficients of the previous fit.
    n_jobs : int, optional
        The number of threads. The default is every core that the process may use. It never changes the
        result.
    verbose : int, default=0
        If it is above zero, a progress bar shows the gap in a terminal or a notebook.
    penalty_factor, standardize
        These are accepted as on the other estimators. There is no penalty, so they do not change the
        predictions for the training rows.
    copy_X : bool, default=True
        This is accepted for compatibility with scikit-learn. X is never changed.

    Attributes
    ----------
    coef_ : array of shape (n_features,) or (n_outputs, n_features)
        The coefficients `w`. If y has several columns, each is fitted separately and has a row here.
    intercept_ : float or array of shape (n_outputs,)
        The intercept `b`.
    objective_ : float
        The value of the objective at the fitted model.
    gap_ : float
        A proved upper bound on `objective_ / optimum - 1`. It holds whether or not the fit converged. If the
        model fits y almost exactly, the excess over the optimum is instead divided by 1e-14 of the objective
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

    It minimises `sum of weighted (y - w.x - b)^2 + alpha * |w|^2`.

    Parameters
    ----------
    alpha : float or array of shape (n_outputs,), default=1.0
        The strength of the penalty, or one strength for each column of y. Zero means no penalty. An array
        must be all positive or all zero.
    standardize : bool, default=False
        Whether to apply the penalty as if each numeric column had been divided by its standard deviation, so
        that units do not matter. X is not copied, and `coef_` stays in the units of X.
    penalty_factor : float, array of shape (n_features,) or dict, optional
        A factor on each column's part of the penalty. Zero leaves a column unpenalised. A dict maps column
        names to factors, and leaves the other columns at 1.
    bounds : pair (low, high), optional
        Limits on the coefficients, in the units of X. Each of the two is None, a number, an array of shape
        (n_features,), or a dict that maps column names to numbers.
    positive : bool, default=False
        Whether to keep every coefficient at zero or above. It is the same as `bounds=(0, None)`.
    tol : float, default=1e-4
        The fit ends once `objective / optimum - 1 <= tol` is proved and the predictions have settled.
    fit_intercept : bool, default=True
        Whether the model has an intercept `b`. The intercept is never penalised.
    max_iter : int, optional
        The limit on iterations, or -1 for no limit. The default is 1,000. A fit that reaches it before `tol`
        gives a warning.
    warm_start : bool, default=False
        Whether to start from the coefficients of the previous fit.
    n_jobs : int, optional
        The number of threads. The default is every core that the process may use. It never changes the
        result.
    verbose : int, default=0
        If it is above zero, a progress bar shows the gap in a terminal or a notebook.
    copy_X, solver, random_state
        These are accepted for compatibility with scikit-learn, and have no effect.

    Attributes
    ----------
    coef_ : array of shape (n_features,) or (n_outputs, n_features)
        The coefficients `w`. If y has several columns, each is fitted separately and has a row here.
    intercept_ : float or array of shape (n_outputs,)
        The intercept `b`.
    objective_ : float
        The value of the objective at the fitted model.
    gap_ : float
        A proved upper bound on `objective_ / optimum - 1`. It holds whether or not the fit converged. If the
        model fits y almost exactly, the excess over the optimum is instead divided by 1e-14 of the objective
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
        alphas = np.array(
            [arguments.number("Each value of alpha", each, 0, LARGEST_ALPHA) for each in self.alpha]
        )
        if not len(alphas) or (alphas.any() and not alphas.all()):
            raise ValueError(
                f"alpha must be all zero or all positive, not {self.alpha!r}. Fit each output separately."
            )
        factors = alphas[0] / alphas if alphas.all() and len(alphas) > 1 else None
        return self._specification_at(alphas[0], 0.0, is_mean=False, output_factors=factors)

    def _stopping(self) -> Stopping:
        return stopping_at(self.tol, 1000 if self.max_iter is None else self.max_iter)

    def _loss_weight(self, total_weight: float) -> float:
        return 2.0


class ElasticNet(_LeastSquares):
    """Least squares with a mixture of the L1 and L2 penalties, solved to a proved optimum.

    It minimises `weighted mean of (y - w.x - b)^2 / 2 + alpha * penalty(w)`, where the penalty is
    `l1_ratio * |w|_1 + (1 - l1_ratio) / 2 * |w|^2`.

    Parameters
    ----------
    alpha : float, default=1.0
        The strength of the penalty. Zero means no penalty.
    l1_ratio : float, default=0.5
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
    positive : bool, default=False
        Whether to keep every coefficient at zero or above. It is the same as `bounds=(0, None)`.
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
    copy_X, precompute, selection, random_state
        These are accepted for compatibility with scikit-learn, and have no effect.

    Attributes
    ----------
    coef_ : array of shape (n_features,) or (n_outputs, n_features)
        The coefficients `w`. If y has several columns, each is fitted separately and has a row here.
    intercept_ : float or array of shape (n_outputs,)
        The intercept `b`.
    objective_ : float
        The value of the objective at the fitted model.
    gap_ : float
        A proved upper bound on `objective_ / optimum - 1`. It holds whether or not the fit converged. If the
        model fits y almost exactly, the excess over the optimum is instead divided by 1e-14 of the objective
        of an intercept-only model.
    converged_ : bool
        Whether the fit met `tol`.
    history_ : list
        One record for each iteration, with the fields `objective`, `gap` and `seconds`.
    solvers_ : tuple of str
        The names of the solvers that ran, in order. The names may change between releases.
    n_iter_ : int
        The number of iterations.
    dual_gap_ : float or array of shape (n_outputs,)
        The objective minus its proved lower bound.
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
        """The coefficients as a CSR matrix of shape (n_outputs, n_features)."""
        return sp.csr_matrix(self.coef_)


class Lasso(ElasticNet):
    """Least squares with the L1 penalty, solved to a proved optimum.

    It minimises `weighted mean of (y - w.x - b)^2 / 2 + alpha * |w|_1`, which sets some coefficients to
    exactly zero. To choose alpha by cross-validation, use `ElasticNetCV(l1_ratio=1)`.

    Parameters
    ----------
    alpha : float, default=1.0
        The strength of the penalty. Zero means no penalty.
    standardize : bool, default=False
        Whether to apply the penalty as if each numeric column had been divided by its standard deviation, so
        that units do not matter. X is not copied, and `coef_` stays in the units of X.
    penalty_factor : float, array of shape (n_features,) or dict, optional
        A factor on each column's part of the penalty. Zero leaves a column unpenalised. A dict maps column
        names to factors, and leaves the other columns at 1.
    bounds : pair (low, high), optional
        Limits on the coefficients, in the units of X. Each of the two is None, a number, an array of shape
        (n_features,), or a dict that maps column names to numbers.
    positive : bool, default=False
        Whether to keep every coefficient at zero or above. It is the same as `bounds=(0, None)`.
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
    copy_X, precompute, selection, random_state
        These are accepted for compatibility with scikit-learn, and have no effect.

    Attributes
    ----------
    coef_ : array of shape (n_features,) or (n_outputs, n_features)
        The coefficients `w`. If y has several columns, each is fitted separately and has a row here.
    intercept_ : float or array of shape (n_outputs,)
        The intercept `b`.
    objective_ : float
        The value of the objective at the fitted model.
    gap_ : float
        A proved upper bound on `objective_ / optimum - 1`. It holds whether or not the fit converged. If the
        model fits y almost exactly, the excess over the optimum is instead divided by 1e-14 of the objective
        of an intercept-only model.
    converged_ : bool
        Whether the fit met `tol`.
    history_ : list
        One record for each iteration, with the fields `objective`, `gap` and `seconds`.
    solvers_ : tuple of str
        The names of the solvers that ran, in order. The names may change between releases.
    n_iter_ : int
        The number of iterations.
    dual_gap_ : float or array of shape (n_outputs,)
        The objective minus its proved lower bound.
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
