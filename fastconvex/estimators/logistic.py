"""Logistic regression, for two classes or with softmax for more."""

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
    """Logistic regression, solved to a proved optimum.

    It minimises `(1 - l1_ratio) / 2 * |w|^2 + l1_ratio * |w|_1 + C * sum of weighted log losses`. With more
    than two classes, it fits one softmax (multinomial) model.

    Parameters
    ----------
    C : float, default=1.0
        The weight of the loss against the penalty, so a larger C means weaker regularisation. `inf` means no
        penalty.
    l1_ratio : float, default=0.0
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
    class_weight : dict or "balanced", optional
        A factor on the sample weights of each class. "balanced" gives every class the same total weight.
    max_iter : int, default=1000
        The limit on iterations, or -1 for no limit. A fit that reaches it before `tol` gives a warning.
    warm_start : bool, default=False
        Whether to start from the coefficients of the previous fit.
    n_jobs : int, optional
        The number of threads. The default is every core that the process may use. It never changes the
        result.
    verbose : int, default=0
        If it is above zero, a progress bar shows the gap in a terminal or a notebook.
    multi_class : {"auto", "multinomial", "ovr"}, default="auto"
        With more than two classes, "ovr" fits each class against the rest. The other two values fit one
        softmax model.
    penalty : {"l2", "l1", "elasticnet", None}, optional
        The older way to choose the penalty in scikit-learn. "l2" and "l1" override `l1_ratio`, and None means
        `C=inf`.
    alpha : float, optional
        The strength of the penalty, `1 / C`, which scikit-learn uses in place of C from its release 1.10.
    solver, dual, intercept_scaling, random_state
        These are accepted for compatibility with scikit-learn, and have no effect.

    Attributes
    ----------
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
        Whether the fit met `tol`.
    history_ : list
        One record for each iteration, with the fields `objective`, `gap` and `seconds`.
    solvers_ : tuple of str
        The names of the solvers that ran, in order. The names may change between releases.
    n_iter_ : array of shape (1,)
        The number of iterations. With `multi_class="ovr"`, there is one number for each class that was
        fitted.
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
        """Return the probability of each class for each row.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            The rows, in any form that `fit` accepts.
        offset : float or array, optional
            The offset of each row, as in `fit`. Pass it if the model was fitted with one.

        Returns
        -------
        array of shape (n_samples, n_classes)
            The probabilities, with the columns in the order of `classes_`.
        """
        return self._by_rows(X, partial(probabilities, one_vs_rest=self.multi_class == "ovr"), offset)

    def predict_log_proba(self, X: Any, *, offset: ArrayLike | None = None) -> Floats:
        """Return the logarithms of the probabilities, which stay finite even where those underflow.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            The rows, in any form that `fit` accepts.
        offset : float or array, optional
            The offset of each row, as in `fit`. Pass it if the model was fitted with one.

        Returns
        -------
        array of shape (n_samples, n_classes)
            The log-probabilities, with the columns in the order of `classes_`.
        """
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
        """Return the coefficients with their odds ratios, standard errors, tests and confidence intervals.

        The table is computed at the exact optimum, whatever `tol` was. With an L2 penalty, it describes a
        Bayesian posterior instead of classical tests, and says so.

        Parameters
        ----------
        X, y, sample_weight, offset : optional
            The training data, in memory. You can leave it out for the classical errors of a model that was
            fitted in memory with `C=inf` and has at most 500 coefficients.
        alpha : float, default=0.05
            The significance level, so the confidence intervals have the coverage `1 - alpha`.
        covariance : {"classical", "robust"}, optional
            "robust" is the sandwich estimator that statsmodels calls HC1, which holds even if the variance of
            y is not what the model assumes. The default is "classical", or "robust" if `clusters` is given.
        clusters : array of shape (n_samples,), optional
            The group of each row. The standard errors then allow for any dependence within a group.
        reference : class label, optional
            The class with which the others are compared. The default is the first class.

        Returns
        -------
        Summary
            The table. Print it, or read its columns as attributes.

        Raises
        ------
        ValueError
            If standard errors would have no meaning: with an L1 penalty, a coefficient at its bound, or
            separable classes.
        """
        data = TrainingData(X, y, sample_weight, offset, clusters)
        return summary_of(self, "logit", data, alpha, covariance, reference)
