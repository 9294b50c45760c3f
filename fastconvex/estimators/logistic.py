"""Logistic regression, for two classes or by softmax."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._kernels.arrays import Floats
from ..problem.specification import Specification
from .base import LinearClassifier
from .compatibility.parameters import logistic_specification
from .fitting.outcome import FitResult
from .prediction.scores import log_probabilities, probabilities
from .statistics.inference import Inference, TrainingData, kept_inference
from .summary import Summary, summary_of


class LogisticRegression(LinearClassifier):
    """Logistic regression (softmax, past two classes), solved to a proved optimum.

    Minimises `(1 - l1_ratio) / 2 * |w|^2 + l1_ratio * |w|_1 + C * sum of weighted log losses`.
    The intercept is never penalised.

    Parameters
    ----------
    C : float, default=1.0
        The weight of the loss against the penalty. `inf` means no penalty.
    l1_ratio : float, default=0.0
        0 is the L2 penalty, 1 is L1, and anything between is the elastic net.
    standardize : bool, default=False
        Let the penalty see each numeric column divided by its standard deviation, so that units do not
        matter. One-hot and word columns stay as they are. X is not copied, and `coef_` is in X's units.
    penalty_factor : array of shape (n_features,) or dict, optional
        Multiplies each column's part of the penalty. Zero leaves a column free. A dict goes by the names of
        columns or features, and leaves the others at 1.
    bounds : (low, high), optional
        Limits on the coefficients, in X's units. Each is None, a number, an array, or a dict by name.
    tol : float, default=1e-4
        The fit ends once `objective / optimum - 1 <= tol` is proved and the predictions have settled.
    fit_intercept : bool, default=True
    class_weight : dict or "balanced", optional
        Multiplies the sample weights. "balanced" gives every class the same total weight.
    max_iter : int, default=1000
    verbose : int, default=0
        Above zero, shows a progress bar with the gap, in a terminal or a notebook.
    warm_start : bool, default=False
        Start from the previous fit's coefficients.
    n_jobs : int, optional
        Threads; by default every core that the process may use. It never changes the result.
    penalty : {"l2", "l1", "elasticnet", None}, optional
        The older spelling of `l1_ratio` and `C=inf`.
    alpha : float, optional
        `1 / C`, as scikit-learn spells it from 1.10 on.
    multi_class : {"auto", "multinomial", "ovr"}, default="auto"
        "ovr" fits one two-class model to each class instead of softmax.
    solver, dual, intercept_scaling, random_state
        Accepted for scikit-learn's sake. They have no effect.

    Attributes
    ----------
    coef_ : array of shape (1, n_features) or (n_classes, n_features)
    intercept_ : array of shape (1,) or (n_classes,)
    classes_ : array of shape (n_classes,)
    encoding_ : object
        After a fit on a frame, table or stream. Its `feature_names` name the columns of `coef_`.
    objective_ : float
    gap_ : float
        A proved upper bound on `objective_ / optimum - 1`, converged or not.
    converged_ : bool
    history_ : list of records with `objective`, `gap` and `seconds`, one to an iteration
    solvers_ : tuple of str
        The solvers that ran, in order. It is informative: the names may change between releases.
    n_iter_ : array with each problem's iterations: of shape (1,), unless `multi_class="ovr"`

    Examples
    --------
    >>> import fastconvex as fc
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = fc.LogisticRegression().fit(X, y)
    >>> model.predict(X[[0, 50, 100]]).tolist()
    [0, 1, 2]
    >>> model.gap_ <= model.tol
    True
    """

    _inference: Inference

    def __init__(
        self,
        penalty: str | None = "deprecated",
        *,
        C: float = 1.0,
        l1_ratio: float | None = 0.0,
        dual: bool = False,
        tol: float = 1e-4,
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: Any = None,
        random_state: Any = None,
        solver: str = "lbfgs",
        max_iter: int = 1000,
        multi_class: str = "auto",
        verbose: int = 0,
        warm_start: bool = False,
        n_jobs: int | None = None,
        alpha: float | None = None,
        standardize: bool = False,
        penalty_factor: Any = None,
        bounds: Any = None,
    ) -> None:
        self.penalty = penalty
        self.C = C
        self.l1_ratio = l1_ratio
        self.dual = dual
        self.tol = tol
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.class_weight = class_weight
        self.random_state = random_state
        self.solver = solver
        self.max_iter = max_iter
        self.multi_class = multi_class
        self.verbose = verbose
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.alpha = alpha
        self.standardize = standardize
        self.penalty_factor = penalty_factor
        self.bounds = bounds

    def _specification(self) -> Specification:
        return logistic_specification(self, self.C, self.l1_ratio)

    def _record(self, result: FitResult) -> None:
        super()._record(result)
        self.n_iter_ = np.array([len(solution.history) for solution in result.solutions], dtype=np.int32)
        self._inference = kept_inference(self, result)

    def predict_proba(self, X: Any, *, offset: ArrayLike | None = None) -> Floats:
        """Each row's probabilities, in the order of `classes_`."""
        return self._by_rows(X, partial(probabilities, one_vs_rest=self.multi_class == "ovr"), offset)

    def predict_log_proba(self, X: Any, *, offset: ArrayLike | None = None) -> Floats:
        """The logarithms of `predict_proba`, which stay finite however confident the model is."""
        return self._by_rows(X, partial(log_probabilities, one_vs_rest=self.multi_class == "ovr"), offset)

    def summary(
        self,
        X: Any = None,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        *,
        offset: ArrayLike | None = None,
        alpha: float = 0.05,
        covariance: str | None = None,
        clusters: ArrayLike | None = None,
        reference: Any = None,
    ) -> Summary:
        """Coefficients, odds ratios, standard errors, z, p and intervals, at the exact optimum.

        Parameters
        ----------
        X, y, sample_weight, offset : optional
            The training data. The classical errors of a model with `C=inf` and up to 500 coefficients do
            not need it.
        alpha : float, default=0.05
            The intervals cover `1 - alpha`.
        covariance : {"classical", "robust"}, optional
            "robust" is the sandwich estimator, which statsmodels calls HC1. `clusters` implies it.
        clusters : array of shape (n_samples,), optional
            Each row's group. The errors then allow for any dependence within a group.
        reference : a class, optional
            The one that the others are compared with; by default the first.

        Raises
        ------
        ValueError
            Where standard errors would have no meaning: with an L1 penalty, a coefficient at its bound, or
            separable classes.
        """
        data = TrainingData(X, y, sample_weight, offset, clusters)
        return summary_of(self, "logit", data, alpha, covariance, reference)
