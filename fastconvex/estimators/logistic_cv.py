"""Logistic regression with its penalty chosen by cross-validation."""

import math
from typing import Any

import numpy as np

from .._kernels.arrays import Floats
from ..problem.problem_set import ProblemSet
from ..problem.specification import Specification
from ..runtime import arguments
from ..solvers.solve import SolverResult
from .compatibility import parameters
from .logistic import LogisticRegression
from .model_selection.cross_validation import CrossValidated
from .model_selection.grid import best_point
from .model_selection.search import Search


class LogisticRegressionCV(CrossValidated, LogisticRegression):
    """`LogisticRegression` with C, and the mix of penalties, chosen by cross-validation.

    Parameters
    ----------
    Cs : "auto", int or list of floats, default=10
        The values of C, or how many to spread logarithmically from 1e-4 to 1e4. "auto" starts where the
        model stops being empty, in whatever units X has, and goes on until the best C is inside the grid.
    l1_ratios : list of floats, optional
        The values of `l1_ratio` to try. By default only 0, the L2 penalty.
    cv : int, splitter or list of (train, test) rows, optional
        By default five stratified folds, or fewer if the rows or groups are too few for five.
    scoring : str or callable, default="neg_log_loss"
        Any scikit-learn scorer. None is accuracy. `score` uses it too.
    rule : {"best", "1se"}, default="best"
        "1se" takes the smallest C whose mean score is within one standard error of the best.
    refit : bool, default=True
        If False, the model is the mean of each fold's best one. It is no optimum, so `gap_` is `inf`.
    use_legacy_attributes : bool, default=False
        Give the attributes the shapes, and the dicts by class, of older scikit-learn releases.
    alphas : "auto", int or list of floats, optional
        `1 / Cs`, as scikit-learn spells them from 1.10 on. `alphas_` and `alpha_` match.
    penalty_factor, bounds, standardize
        As in `LogisticRegression`.
    tol, fit_intercept, class_weight, max_iter, verbose, n_jobs, penalty, multi_class
        Likewise.
    solver, dual, intercept_scaling, random_state
        Accepted for scikit-learn's sake. They have no effect.

    Attributes
    ----------
    C_, l1_ratio_ : float
    Cs_, l1_ratios_ : arrays
    scores_, gaps_, n_iter_ : arrays of shape (n_folds, n_l1_ratios, n_Cs)
        Each fit's held-out score, proved gap and iterations.
    coefs_paths_ : array of shape (n_folds, n_l1_ratios, n_Cs, len(coef_), n_features + fit_intercept)
        A large one is made when it is first read.
    coef_, intercept_, classes_, objective_, gap_, history_, solvers_
        Of the last fit, on all the rows.
    converged_ : bool
        Whether every fit met `tol`.

    Examples
    --------
    >>> import fastconvex as fc
    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> fc.LogisticRegressionCV(Cs=[0.01, 1, 100], standardize=True).fit(X, y).C_
    1.0
    """

    _fast_scorings = ("accuracy", "neg_log_loss")

    def __init__(
        self,
        *,
        Cs: Any = 10,
        l1_ratios: Any = None,
        fit_intercept: bool = True,
        cv: Any = None,
        dual: bool = False,
        penalty: str | None = "deprecated",
        scoring: Any = "neg_log_loss",
        rule: str = "best",
        solver: str = "lbfgs",
        tol: float = 1e-4,
        max_iter: int = 1000,
        class_weight: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        refit: bool = True,
        intercept_scaling: float = 1.0,
        multi_class: str = "auto",
        random_state: Any = None,
        use_legacy_attributes: bool = False,
        alphas: Any = None,
        standardize: bool = False,
        penalty_factor: Any = None,
        bounds: Any = None,
    ) -> None:
        self.Cs = Cs
        self.l1_ratios = l1_ratios
        self.fit_intercept = fit_intercept
        self.cv = cv
        self.dual = dual
        self.penalty = penalty
        self.scoring = scoring
        self.rule = rule
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.refit = refit
        self.intercept_scaling = intercept_scaling
        self.multi_class = multi_class
        self.random_state = random_state
        self.use_legacy_attributes = use_legacy_attributes
        self.alphas = alphas
        self.standardize = standardize
        self.penalty_factor = penalty_factor
        self.bounds = bounds

    @property
    def alpha_(self) -> float:
        return 1 / float(np.ravel(self.C_)[0])

    @property
    def alphas_(self) -> Floats:
        return 1 / self.Cs_

    def _grid(self) -> Floats | None:
        return parameters.logistic_path_Cs(self)

    def _specification(self) -> Specification:
        return parameters.logistic_specification(
            self, float(np.ravel(self.C_)[0]), float(np.ravel(self.l1_ratio_)[0])
        )

    def _specifications(self) -> list[Specification]:
        arguments.flag("use_legacy_attributes", self.use_legacy_attributes)
        if not arguments.flag("refit", self.refit) and self.rule == "1se":
            raise ValueError("rule='1se' chooses one C for all folds, so it needs refit=True.")
        return parameters.logistic_path_specifications(self)

    def _estimator_for(self, spec: Specification) -> LogisticRegression:
        return LogisticRegression(C=spec.C, l1_ratio=spec.l1_ratio, multi_class=self.multi_class)

    def _refit(self, problems: ProblemSet, search: Search, ratio: int, index: int) -> list[SolverResult]:
        if self.refit:
            self.C_, self.l1_ratio_ = problems.spec.C, problems.spec.l1_ratio
            return super()._refit(problems, search, ratio, index)
        folds = np.flatnonzero(np.isfinite(search.scores).all(axis=(1, 2)))
        ratios, indices = np.transpose([best_point(search.scores[fold], self.Cs_) for fold in folds])
        self.C_, self.l1_ratio_ = (
            float(self.Cs_[indices].mean()),
            float(np.take(search.l1_ratios, ratios).mean()),
        )
        points = np.transpose([folds, ratios, indices]).tolist()
        mean = np.mean([search.coefficients.at(tuple(point)) for point in points], axis=0)
        self.classes_, self.has_offset_ = problems.response.classes, problems.response.offsets is not None
        self.coef_, self.intercept_ = search.coefficients.widened(mean)
        self.objective_, self.gap_, self.history_, self.solvers_ = math.nan, math.inf, [], ()
        self._inference = "With refit=False the model is a mean of fits, which has no standard errors."
        return []

    def _record_search(self, search: Search, spec: Specification) -> None:
        self.l1_ratios_, self.scores_, self.gaps_ = np.array(search.l1_ratios), search.scores, search.gaps
        self._keep_paths(search.coefficients, self.scores_.shape)
        self.n_iter_ = search.iterations
        if self.use_legacy_attributes:
            parameters.use_legacy_attributes(self)
