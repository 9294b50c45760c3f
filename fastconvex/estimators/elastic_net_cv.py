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

USUAL_ALPHAS = 100
REFIT_STRIDE = 10  # in points of the grid


class ElasticNetCV(ElasticNet):
    """`ElasticNet` with alpha, and the mix of penalties, chosen by the held-out mean squared error.

    Parameters
    ----------
    l1_ratio : float or list of floats, default=0.5
        1 is the lasso.
    alphas : int, "auto" or list of floats, default=100
        The values of alpha, or how many to spread logarithmically down from the least at which the model is
        empty. "auto" is 100 that go on until columns of every size are in the model, as in `fastconvex.path`.
        So does a count at `l1_ratio=0`, where no model is empty.
    eps : float, default=1e-3
        The smallest alpha of a count, over its largest.
    cv : int, splitter or list of (train, test) rows, optional
        By default five folds of consecutive rows.
    rule : {"best", "1se"}, default="best"
        "1se" takes the largest alpha whose mean error is within one standard error of the least.
    n_alphas : int, optional
        The older spelling of a count.
    penalty_factor, bounds, positive, standardize, tol, fit_intercept, max_iter, verbose, n_jobs
        As in `ElasticNet`.
    copy_X, precompute, selection, random_state
        Accepted for scikit-learn's sake. They have no effect.

    Attributes
    ----------
    alpha_, l1_ratio_ : float
    l1_ratios_ : array
    alphas_ : array of shape (n_alphas,), or (n_l1_ratios, n_alphas) if each l1_ratio has its own
    mse_path_, gaps_ : arrays of shape (n_l1_ratios, n_alphas, n_folds), without the axes of length 1
        Each fit's held-out error and proved gap.
    coef_path_ : CSR matrix of shape (n_alphas, n_features)
        The median of the folds' coefficients, at `l1_ratio_`.
    converged_ : bool
        Whether every fit met `tol`.

    All of `ElasticNet`'s other attributes describe the last fit, on all the rows.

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
        alphas: Any = USUAL_ALPHAS,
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

        The arguments are those of `LogisticRegressionCV.fit`, and y has one number to a row.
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
                X = problems.design.storage.to_matrix()  # as the user's splitter knows it
            folds = regression_folds(self.cv, X, y, routed(self.cv, "split", metadata, usual="groups"))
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
        """Falling, in the shape of `alphas_`."""
        given, eps = self.alphas, arguments.number("eps", self.eps, 1e-30, 1)
        if given is None or (self.n_alphas is not None and is_count(given) and given == USUAL_ALPHAS):
            given = USUAL_ALPHAS if self.n_alphas is None else arguments.count("n_alphas", self.n_alphas, 1)
        elif self.n_alphas is not None and is_count(given):
            raise ValueError("n_alphas is the older spelling of a count of alphas, so give only one of them.")
        if not (is_count(given) or is_auto(given)):
            return np.sort(listed_alphas(given))[::-1].copy()
        grids = []
        for span in (span_of(problems, l1_ratio) for l1_ratio in l1_ratios):
            if is_auto(given) or not span.entry:
                grids.append(1 / span.path(USUAL_ALPHAS if is_auto(given) else given))
            else:
                grids.append(np.geomspace(1 / span.entry, eps / span.entry, given))
        return np.array(grids) if len(grids) > 1 else grids[0]

    def _refit(self, problems: ProblemSet, search: Search, ratio: int, index: int) -> FitResult:
        """Along a part of the grid, since a path's method is exact where it applies."""
        Cs = search.Cs[ratio, index::-REFIT_STRIDE]
        points = follow_path(problems, Cs, self.l1_ratio_, search.stopping)
        (chosen,) = (point for point in points if point.place == 0)
        return FitResult(problems.at(chosen.C, self.l1_ratio_), chosen.solutions, search.stopping)

    def get_metadata_routing(self) -> Any:
        """This estimator's own requests, and those of `cv`, which it hands on."""
        return search_routing(super().get_metadata_routing(), self.cv, None)


def _scorer(y: Floats, sample_weight: Any, offset: Any) -> ScorePath:
    targets = y[:, None] - (0 if offset is None else checked_offset(offset, len(y), 1))
    weights = None if sample_weight is None else checked_weights(sample_weight, len(y))
    return partial(negated_squared_errors, targets, weights)


def _by_fold_last(array: Floats) -> Floats:
    """scikit-learn's layout."""
    return np.moveaxis(array, 0, -1).squeeze()
