"""The linear SVM with C chosen by cross-validation."""

from typing import Any

import numpy as np

from ..problem.problem_set import ProblemSet
from ..problem.specification import Specification
from .model_selection.cross_validation import CrossValidated
from .model_selection.search import Search
from .statistics.platt import fit_sigmoids
from .svm import LinearSVM


class LinearSVMCV(CrossValidated, LinearSVM):
    """A linear support vector machine with C chosen by cross-validation.

    It fits a `LinearSVM` for each C on each fold, chooses the C with the best held-out score, and then fits
    all the rows with it. `coef_`, `objective_`, `gap_` and the like describe that final fit.

    With two classes, the model also has the properties `support_`, `support_vectors_`, `n_support_`,
    `dual_coef_` and `margin_`.

    Parameters
    ----------
    Cs : "auto", int or list of floats, default=10
        The values of C to try, or how many values to space logarithmically from 1e-4 to 1e4. "auto" makes a
        grid that suits the units of X. That grid starts where the coefficients are zero or nearly so, and is
        extended until the score stops improving.
    loss : {"hinge", "squared_hinge"}, default="hinge"
        The loss at the margin m is `max(0, 1 - m)` for the hinge, and the square of that for the squared
        hinge.
    cv : int, splitter or list of (train, test) pairs, optional
        The number of stratified folds, a scikit-learn splitter, or the row numbers of each fold. The default
        is five folds, or fewer if there are too few rows or groups for five.
    scoring : str or callable, default="accuracy"
        Any scikit-learn scorer. The method `score` uses it too. A scorer of probabilities, such as
        "neg_log_loss", needs `probability=True`.
    rule : {"best", "1se"}, default="best"
        "best" chooses the C with the highest mean score. "1se" chooses the smallest C whose mean score is
        within one standard error of the highest.
    probability : bool, default=False
        Whether to offer `predict_proba`. It uses Platt scaling, which fits a sigmoid to the held-out scores
        of a 5-fold cross-validation, and so costs five more fits. The data must be in memory.
    random_state : int or RandomState, optional
        The seed that shuffles the folds of `probability=True`. The default is a fixed shuffle.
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

    Attributes
    ----------
    C_ : float
        The chosen C.
    Cs_ : array of shape (n_Cs,)
        The values of C that were tried.
    scores_, gaps_ : array of shape (n_folds, n_Cs)
        The held-out score and the proved gap of each fit.
    coefs_paths_ : array of shape (n_folds, n_Cs, len(coef_), n_features + fit_intercept)
        The coefficients of each fit, followed by its intercept.
    coef_ : array of shape (1, n_features) or (n_classes, n_features)
        The coefficients `w`. With two classes there is one row, and a positive score means `classes_[1]`.
    intercept_ : array of shape (1,) or (n_classes,)
        The intercept `b` for each row of `coef_`.
    classes_ : array of shape (n_classes,)
        The class labels, in sorted order.
    objective_ : float
        The value of the objective at the fitted model. With one model for each class, it is the sum over the
        classes.
    gap_ : float
        A proved upper bound on `objective_ / optimum - 1`. It holds whether or not the fit converged.
    converged_ : bool
        Whether every fit met `tol`, on the folds and on all the rows.
    history_ : list
        One record for each iteration, with the fields `objective`, `gap` and `seconds`.
    solvers_ : tuple of str
        The names of the solvers that ran, in order. The names may change between releases.
    n_iter_ : int
        The number of iterations, for the class that took the most.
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
    >>> fc.LinearSVMCV(Cs=[0.001, 0.1, 10], standardize=True).fit(X, y).C_
    0.1
    """

    _fast_scorings = ("accuracy",)

    def __init__(
        self,
        Cs: Any = 10,
        loss: str = "hinge",
        *,
        cv: Any = None,
        scoring: Any = "accuracy",
        rule: str = "best",
        tol: float = 1e-4,
        fit_intercept: bool = True,
        class_weight: Any = None,
        probability: bool = False,
        random_state: Any = None,
        max_iter: int = 1000,
        verbose: int = 0,
        n_jobs: int | None = None,
        standardize: bool = False,
        penalty_factor: Any = None,
        bounds: Any = None,
    ) -> None:
        self.Cs = Cs
        self.loss = loss
        self.cv = cv
        self.scoring = scoring
        self.rule = rule
        self.tol = tol
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.probability = probability
        self.random_state = random_state
        self.max_iter = max_iter
        self.verbose = verbose
        self.n_jobs = n_jobs
        self.standardize = standardize
        self.penalty_factor = penalty_factor
        self.bounds = bounds

    def _specification(self) -> Specification:
        return self._specification_at(self.C_)

    def _specifications(self) -> list[Specification]:
        return [self._specification_at(1.0)]

    def _estimator_for(self, spec: Specification) -> LinearSVM:
        return LinearSVM(spec.C, self.loss, probability=self.probability)

    def _calibrate(self, model: Any, problems: ProblemSet | None) -> None:
        if self.probability:  # the shuffle is fixed, since folds in threads cannot share a generator
            model._sigmoids = (
                fit_sigmoids(problems, self._stopping(), None) if problems else np.array([[1.0, 0.0]])
            )

    def _record_search(self, search: Search, spec: Specification) -> None:
        self.C_, self.scores_, self.gaps_ = spec.C, search.scores[:, 0], search.gaps[:, 0]
        self._keep_paths(search.coefficients, self.scores_.shape)
