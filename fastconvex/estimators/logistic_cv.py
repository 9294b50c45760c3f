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
    """Logistic regression with the penalty chosen by cross-validation.

    It fits a `LogisticRegression` for each C and `l1_ratio` on each fold, chooses the pair with the best
    held-out score, and then fits all the rows with it. `coef_`, `objective_`, `gap_` and the like describe
    that final fit.

    Parameters
    ----------
    Cs : "auto", int or list of floats, default=10
        The values of C to try, or how many values to space logarithmically from 1e-4 to 1e4. "auto" makes a
        grid that suits the units of X. That grid starts where the coefficients are zero or nearly so, and is
        extended until the score stops improving.
    l1_ratios : list of floats, optional
        The shares of L1 in the penalty to try, each from 0 to 1. By default only 0 is tried, which is the L2
        penalty.
    cv : int, splitter or list of (train, test) pairs, optional
        The number of stratified folds, a scikit-learn splitter, or the row numbers of each fold. The default
        is five folds, or fewer if there are too few rows or groups for five.
    scoring : str or callable, default="neg_log_loss"
        Any scikit-learn scorer, or None for accuracy. The method `score` uses it too.
    rule : {"best", "1se"}, default="best"
        "best" chooses the C with the highest mean score. "1se" chooses the smallest C whose mean score is
        within one standard error of the highest.
    refit : bool, default=True
        Whether to fit all the rows at the end. If it is false, the model is the mean of the best model of
        each fold. That is not an optimum, so `gap_` is `inf` and `objective_` is NaN.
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
    class_weight : dict or "balanced", optional
        A factor on the sample weights of each class. "balanced" gives every class the same total weight.
    max_iter : int, default=1000
        The limit on iterations, or -1 for no limit. A fit that reaches it before `tol` gives a warning.
    n_jobs : int, optional
        The number of threads. The default is every core that the process may use. It never changes the
        result.
    verbose : int, default=0
        If it is above zero, a progress bar shows the fold and the penalty in a terminal or a notebook.
    multi_class : {"auto", "multinomial", "ovr"}, default="auto"
        With more than two classes, "ovr" fits each class against the rest. The other two values fit one
        softmax model.
    penalty : {"l2", "l1", "elasticnet", None}, optional
        The older way to choose the penalty in scikit-learn. "l2" and "l1" override `l1_ratios`.
    alphas : "auto", int or list of floats, optional
        The values of `1 / C`, which scikit-learn uses in place of `Cs` from its release 1.10.
    use_legacy_attributes : bool, default=False
        Whether to lay out `C_`, `l1_ratio_`, `scores_`, `coefs_paths_` and `n_iter_` as older releases of
        scikit-learn do, with an entry for each class.
    solver, dual, intercept_scaling, random_state
        These are accepted for compatibility with scikit-learn, and have no effect.

    Attributes
    ----------
    C_, l1_ratio_ : float
        The chosen values.
    Cs_, l1_ratios_ : array
        The values that were tried.
    scores_, gaps_, n_iter_ : array of shape (n_folds, n_l1_ratios, n_Cs)
        The held-out score, the proved gap and the number of iterations of each fit.
    coefs_paths_ : array of shape (n_folds, n_l1_ratios, n_Cs, len(coef_), n_features + fit_intercept)
        The coefficients of each fit, followed by its intercept.
    coef_ : array of shape (1, n_features) or (n_classes, n_features)
        The coefficients `w`. With two classes there is one row, and a positive score means `classes_[1]`.
    intercept_ : array of shape (1,) or (n_classes,)
        The intercept `b` for each row of `coef_`.
    classes_ : array of shape (n_classes,)
        The class labels, in sorted order.
    objective_ : float
        The value of the objective at the fitted model.
    gap_ : float
        A proved upper bound on `objective_ / optimum - 1`. It holds whether or not the fit converged.
    converged_ : bool
        Whether every fit met `tol`, on the folds and on all the rows.
    history_ : list
        One record for each iteration, with the fields `objective`, `gap` and `seconds`.
    solvers_ : tuple of str
        The names of the solvers that ran, in order. The names may change between releases.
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
        """The chosen strength of the penalty, which is `1 / C_`."""
        return 1 / float(np.ravel(self.C_)[0])

    @property
    def alphas_(self) -> Floats:
        """The strengths that were tried, which are `1 / Cs_`."""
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
