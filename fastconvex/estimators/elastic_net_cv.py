"""The elastic net with its penalty chosen by cross-validation."""

from functools import partial
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import column_or_1d

from .._kernels.arrays import Floats
from ..data.checks.arrays import checked_weights
from ..data.checks.response import checked_offset, checked_targets
from ..data.sources import refuse_blocks
from ..encoding.frames import is_frame, unbatched
from ..problem.problem_set import ProblemSet
from ..problem.specification import Specification
from ..runtime import arguments
from ..runtime.blas import single_threaded_blas
from .compatibility.routing import refuse_unrequested, routed, search_routing
from .fitting.fit import for_columns, problems_of
from .fitting.outcome import FitResult, fitting
from .inputs.matrix import checked_matrix, training_response
from .least_squares import ElasticNet
from .model_selection.automatic_grid import span_of
from .model_selection.folds import regression_folds
from .model_selection.grid import chosen_point, is_auto, is_count, judged_folds, listed_alphas, reciprocals
from .model_selection.path import follow_path
from .model_selection.scoring import negated_squared_errors
from .model_selection.search import ScorePath, Search

DEFAULT_ALPHAS = 100
REFIT_STRIDE = 10  # the final fit follows a path through every tenth point of the grid


class ElasticNetCV(ElasticNet):
    """Lasso, ridge or elastic-net regression with the penalty chosen by cross-validation.

    It fits an `ElasticNet` for each alpha and `l1_ratio` on each fold, chooses the pair with the least
    held-out mean squared error, and then fits all the rows with it. `coef_`, `objective_`, `gap_` and the
    like describe that final fit.

    Parameters
    ----------
    l1_ratio : float or list of floats, default=0.5
        The share of L1 in the penalty, or several shares to try. 1 is the lasso, and 0 is ridge regression.
    alphas : int, "auto" or list of floats, default=100
        The values of alpha to try, or how many. A number of values is spaced logarithmically, downwards from
        the smallest alpha at which every coefficient is zero. "auto" is 100 values that reach far enough down
        for columns of every scale to enter the model. At `l1_ratio=0`, a number of values covers that range
        too.
    eps : float, default=1e-3
        The smallest alpha divided by the largest, when `alphas` is a number and `l1_ratio` is above 0.
    cv : int, splitter or list of (train, test) pairs, optional
        The number of folds, a scikit-learn splitter, or the row numbers of each fold. The default is five
        folds of consecutive rows, so pass a splitter that shuffles if the rows are sorted.
    rule : {"best", "1se"}, default="best"
        "best" chooses the alpha with the least mean error. "1se" chooses the largest alpha whose mean error
        is within one standard error of the least.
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
    n_jobs : int, optional
        The number of threads. The default is every core that the process may use. It never changes the
        result.
    verbose : int, default=0
        If it is above zero, a progress bar shows the fold and the penalty in a terminal or a notebook.
    n_alphas : int, optional
        The older way to give the number of alphas in scikit-learn.
    copy_X, precompute, selection, random_state
        These are accepted for compatibility with scikit-learn, and have no effect.

    Attributes
    ----------
    alpha_, l1_ratio_ : float
        The chosen values.
    alphas_ : array of shape (n_alphas,) or (n_l1_ratios, n_alphas)
        The alphas that were tried, in decreasing order. It has two axes if each `l1_ratio` has its own grid.
    l1_ratios_ : array of shape (n_l1_ratios,)
        The values of `l1_ratio` that were tried.
    mse_path_, gaps_ : array of shape (n_l1_ratios, n_alphas, n_folds)
        The held-out mean squared error and the proved gap of each fit. Any axis of length 1 is left out.
    coef_path_ : CSR matrix of shape (n_alphas, n_features)
        For each alpha, the median of the folds' coefficients at the chosen `l1_ratio`.
    coef_ : array of shape (n_features,)
        The coefficients `w`.
    intercept_ : float
        The intercept `b`.
    objective_ : float
        The value of the objective at the fitted model.
    gap_ : float
        A proved upper bound on `objective_ / optimum - 1`. It holds whether or not the fit converged. If the
        model fits y almost exactly, the excess over the optimum is instead divided by 1e-14 of the objective
        of an intercept-only model.
    converged_ : bool
        Whether every fit met `tol`, on the folds and on all the rows.
    history_ : list
        One record for each iteration, with the fields `objective`, `gap` and `seconds`.
    solvers_ : tuple of str
        The names of the solvers that ran, in order. The names may change between releases.
    n_iter_ : int
        The number of iterations.
    dual_gap_ : float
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
    >>> model = fc.ElasticNetCV(alphas=20, standardize=True).fit(X, y)
    >>> model.mse_path_.shape  # an error for each alpha and fold
    (20, 5)
    """

    _takes_several_outputs = False

    def __init__(
        self,
        *,
        l1_ratio: Any = 0.5,
        eps: float = 1e-3,
        n_alphas: int | None = None,
        alphas: Any = DEFAULT_ALPHAS,
        fit_intercept: bool = True,
        precompute: Any = "auto",
        max_iter: int = 1000,
        tol: float = 1e-4,
        cv: Any = None,
        copy_X: bool = True,
        verbose: int = 0,
        n_jobs: int | None = None,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
        rule: str = "best",
        penalty_factor: Any = None,
        bounds: Any = None,
        standardize: bool = False,
    ) -> None:
        self.l1_ratio = l1_ratio
        self.eps = eps
        self.n_alphas = n_alphas
        self.alphas = alphas
        self.fit_intercept = fit_intercept
        self.precompute = precompute
        self.max_iter = max_iter
        self.tol = tol
        self.cv = cv
        self.copy_X = copy_X
        self.verbose = verbose
        self.n_jobs = n_jobs
        self.positive = positive
        self.random_state = random_state
        self.selection = selection
        self.rule = rule
        self.penalty_factor = penalty_factor
        self.bounds = bounds
        self.standardize = standardize

    def _specification(self) -> Specification:
        return self._specification_at(self.alpha_, self.l1_ratio_)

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
        """Score every alpha on every fold, choose one, and fit all the rows with it.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            The training data, which must be in memory. It may also be a table from `read_table`.
        y : array of shape (n_samples,)
            The targets. Leave it out if X is a table that includes them.
        sample_weight : array of shape (n_samples,), optional
            The weight of each row, in both the fits and the held-out scores.
        groups : array of shape (n_samples,), optional
            The group of each row, which is passed to the splitter. If `cv` is a number or None, no group is
            split between folds.
        offset : float or array of shape (n_samples,), optional
            A known number that is added to each row's prediction, in both the fits and the held-out errors.
        **params
            Any other metadata that `cv` has requested through scikit-learn's metadata routing.

        Returns
        -------
        self
            The fitted estimator.
        """
        refuse_blocks(self, X)
        refuse_unrequested(self, "fit", params)
        y, sample_weight, offset = training_response(X, y, sample_weight, offset, is_regression=True)
        arguments.option("selection", self.selection, "cyclic", "random")
        l1_ratios, rule = self._l1_ratios(), arguments.option("rule", self.rule, "best", "1se")
        spec, stopping, given = self._specification_at(1.0, l1_ratios[0]), self._stopping(), X
        metadata = params | {"sample_weight": sample_weight, "groups": groups}
        with fitting(self), self._workers() as workers, single_threaded_blas():
            X = checked_matrix(self, given, workers, reset=True, sample_weight=sample_weight)
            problems = problems_of(for_columns(spec, self), X, y, sample_weight, workers, offset)
            y = column_or_1d(checked_targets(y, X.shape[0]).reshape(np.asarray(y).shape), warn=True)
            if is_frame(given):
                X = unbatched(given)
            elif not isinstance(self.cv, Integral | None):
                X = problems.design.storage.to_matrix()  # a form that the user's splitter can read
            folds = regression_folds(self.cv, X, y, routed(self.cv, "split", metadata, by_default="groups"))
            self.alphas_, self.l1_ratios_ = self._grid(problems, l1_ratios), np.array(l1_ratios)
            alphas = np.broadcast_to(self.alphas_, (len(l1_ratios), self.alphas_.shape[-1]))
            options: dict[str, Any] = {
                "score_path": _scorer(y, sample_weight, offset),
                "verbose": arguments.count("verbose", self.verbose) > 0,
            }
            search = Search(problems, reciprocals(alphas), l1_ratios, folds, stopping, **options)
            scores = judged_folds(type(self).__name__, search.scores, rule)
            ratio, index = chosen_point(scores, search.Cs, rule)
            self.alpha_, self.l1_ratio_ = float(alphas[ratio, index]), l1_ratios[ratio]
            self.mse_path_, self.gaps_ = _by_fold_last(-search.scores), _by_fold_last(search.gaps)
            self.coef_path_ = search.median_path(ratio)
            self._record(result := self._refit(problems, search, ratio, index))
            self._warn([*search.fits, result.solutions], stopping)
        return self

    def _l1_ratios(self) -> list[float]:
        ratios: Any = [self.l1_ratio] if np.ndim(self.l1_ratio) == 0 else self.l1_ratio
        if np.ndim(ratios) != 1 or not len(ratios):
            raise ValueError(f"l1_ratio must be a number from 0 to 1, or a list of them, not {ratios!r}.")
        return [arguments.number("l1_ratio", ratio, 0, 1) for ratio in ratios]

    def _grid(self, problems: ProblemSet, l1_ratios: list[float]) -> Floats:
        """The alphas to try, in decreasing order and in the shape of `alphas_`."""
        given, eps = self.alphas, arguments.number("eps", self.eps, 1e-30, 1)
        if given is None or (self.n_alphas is not None and is_count(given) and given == DEFAULT_ALPHAS):
            given = DEFAULT_ALPHAS if self.n_alphas is None else arguments.count("n_alphas", self.n_alphas, 1)
        elif self.n_alphas is not None and is_count(given):
            raise ValueError("n_alphas and alphas both give a number of alphas, so give only one of them.")
        if not (is_count(given) or is_auto(given)):
            return np.sort(listed_alphas(given))[::-1].copy()
        grids = []
        for span in (span_of(problems, l1_ratio) for l1_ratio in l1_ratios):
            if is_auto(given) or not span.entry:
                grids.append(1 / span.path(DEFAULT_ALPHAS if is_auto(given) else given))
            else:
                grids.append(np.geomspace(1 / span.entry, eps / span.entry, given))
        return np.array(grids) if len(grids) > 1 else grids[0]

    def _refit(self, problems: ProblemSet, search: Search, ratio: int, index: int) -> FitResult:
        """Fit all the rows, by a path through every tenth alpha, since the active-set method is exact."""
        Cs = search.Cs[ratio, index::-REFIT_STRIDE]
        points = follow_path(problems, Cs, self.l1_ratio_, search.stopping)
        (chosen,) = (point for point in points if point.position == 0)
        return FitResult(problems.at(chosen.C, self.l1_ratio_), chosen.solutions, search.stopping)

    def get_metadata_routing(self) -> Any:
        """Return this estimator's requests for metadata, including those of `cv`."""
        return search_routing(super().get_metadata_routing(), self.cv, None)


def _scorer(y: Floats, sample_weight: Any, offset: Any) -> ScorePath:
    targets = y[:, None] - (0 if offset is None else checked_offset(offset, len(y), 1))
    weights = None if sample_weight is None else checked_weights(sample_weight, len(y))
    return partial(negated_squared_errors, targets, weights)


def _by_fold_last(array: Floats) -> Floats:
    """The array with the folds on its last axis, and no axis of length 1, as in scikit-learn."""
    return np.moveaxis(array, 0, -1).squeeze()
