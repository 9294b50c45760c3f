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
    """`LinearSVM` with C chosen by cross-validation.

    Parameters
    ----------
    Cs, cv, rule
        As in `LogisticRegressionCV`.
    scoring : str or callable, default="accuracy"
        Any scikit-learn scorer. One that judges probabilities needs `probability=True`.
    loss, penalty_factor, bounds, standardize
        As in `LinearSVM`.
    tol, fit_intercept, class_weight, probability, random_state, max_iter, verbose, n_jobs
        Likewise.

    Attributes
    ----------
    C_ : float
    Cs_ : array
    scores_, gaps_ : arrays of shape (n_folds, n_Cs)
        Each fit's held-out score and proved gap.
    coefs_paths_ : array of shape (n_folds, n_Cs, len(coef_), n_features + fit_intercept)
        A large one is made when it is first read.
    converged_ : bool
        Whether every fit met `tol`.

    All of `LinearSVM`'s other attributes describe the last fit, on all the rows.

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
        if self.probability:  # with a fixed shuffle, since folds in threads cannot share a generator
            model._sigmoids = (
                fit_sigmoids(problems, self._stopping(), None) if problems else np.array([[1.0, 0.0]])
            )

    def _record_search(self, search: Search, spec: Specification) -> None:
        self.C_, self.scores_, self.gaps_ = spec.C, search.scores[:, 0], search.gaps[:, 0]
        self._keep_paths(search.coefficients, self.scores_.shape)
