"""Linear support vector machines."""

from collections.abc import Callable
from functools import partial
from typing import Any

from numpy.typing import ArrayLike
from sklearn.exceptions import NotFittedError
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from .._kernels.arrays import Floats
from ..problem.specification import Specification
from ..problem.traits import SVM_LOSSES
from ..runtime import arguments
from .base import LinearClassifier
from .compatibility.parameters import column_options, svc_specification
from .fitting.outcome import FitResult
from .prediction.scores import Finish, log_probabilities, probabilities
from .statistics.geometry import Geometry
from .statistics.platt import fit_sigmoids


def _gives_probabilities(model: "LinearSVM") -> bool:
    if not model.probability:
        raise AttributeError("LinearSVM gives probabilities only with probability=True.")
    return True


class LinearSVM(Geometry, LinearClassifier):
    """The linear support vector machine (SVM), solved to a proved optimum.

    It minimises `|w|^2 / 2 + C * sum of weighted hinge losses`, as scikit-learn's `SVC(kernel="linear")`
    does. With more than two classes, it fits each class against the rest.

    With two classes, the model also has the properties `support_`, `support_vectors_`, `n_support_`,
    `dual_coef_` and `margin_`.

    Parameters
    ----------
    C : float, default=1.0
        The weight of the loss against the penalty, so a larger C means weaker regularisation. `inf` asks for
        a hard margin, and `fit` then raises `NotSeparableError` if no hyperplane separates the classes.
    loss : {"hinge", "squared_hinge"}, default="hinge"
        The loss at the margin m is `max(0, 1 - m)` for the hinge, and the square of that for the squared
        hinge.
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
    warm_start : bool, default=False
        Whether to start from the coefficients of the previous fit.
    n_jobs : int, optional
        The number of threads. The default is every core that the process may use. It never changes the
        result.
    verbose : int, default=0
        If it is above zero, a progress bar shows the gap in a terminal or a notebook.

    Attributes
    ----------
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
        Whether the fit met `tol`.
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
    >>> model = fc.LinearSVM(C=10).fit([[0, 0], [1, 0], [3, 0], [5, 1]], [0, 0, 1, 1])
    >>> model.support_.tolist(), round(model.margin_, 3)
    ([1, 2], 1.0)
    """

    _sigmoids: Floats | None

    def __init__(
        self,
        C: float = 1.0,
        loss: str = "hinge",
        *,
        tol: float = 1e-4,
        fit_intercept: bool = True,
        class_weight: Any = None,
        probability: bool = False,
        random_state: Any = None,
        max_iter: int = 1000,
        verbose: int = 0,
        warm_start: bool = False,
        n_jobs: int | None = None,
        standardize: bool = False,
        penalty_factor: Any = None,
        bounds: Any = None,
    ) -> None:
        self.C = C
        self.loss = loss
        self.tol = tol
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.probability = probability
        self.random_state = random_state
        self.max_iter = max_iter
        self.verbose = verbose
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.standardize = standardize
        self.penalty_factor = penalty_factor
        self.bounds = bounds

    def _specification(self) -> Specification:
        return self._specification_at(arguments.number("C", self.C, 0, open_below=True))

    def _specification_at(self, C: float) -> Specification:
        arguments.flag("probability", self.probability)
        return Specification(
            arguments.option("loss", self.loss, *SVM_LOSSES),
            C,
            fit_intercept=arguments.flag("fit_intercept", self.fit_intercept),
            class_weight=self.class_weight,
            **column_options(self),
        )

    def _record(self, result: FitResult) -> None:
        super()._record(result)
        self._sigmoids = self._support = None
        if result.has_rows:
            if self.probability:
                self._sigmoids = fit_sigmoids(result.problems, result.stopping, self.random_state)
            self._keep_support(result.problems, result.solutions[0].duals)

    @available_if(_gives_probabilities)
    def predict_proba(self, X: Any, *, offset: ArrayLike | None = None) -> Floats:
        """Return the probability of each class for each row, by Platt scaling.

        It needs `probability=True`. Close to the decision boundary, the most probable class may differ from
        the one that `predict` gives.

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
        return self._by_rows(X, self._after_sigmoids(probabilities), offset)

    @available_if(_gives_probabilities)
    def predict_log_proba(self, X: Any, *, offset: ArrayLike | None = None) -> Floats:
        """Return the logarithms of the probabilities, which stay finite even where those underflow.

        It needs `probability=True`.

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
        return self._by_rows(X, self._after_sigmoids(log_probabilities), offset)

    def _after_sigmoids(self, convert: Callable[[Floats, bool], Floats]) -> Finish:
        check_is_fitted(self, "coef_")
        if self._sigmoids is None:
            raise NotFittedError("This model was fitted with probability=False. Fit it again.")
        return partial(_calibrated, self._sigmoids, convert)


def _calibrated(sigmoids: Floats, convert: Callable[[Floats, bool], Floats], scores: Floats) -> Floats:
    return convert(scores * sigmoids[:, 0] + sigmoids[:, 1], True)


class LinearSVC(LinearClassifier):
    """A linear support vector machine with the arguments and defaults of scikit-learn's `LinearSVC`.

    It minimises `penalty(w) + C * sum of weighted losses` to a proved optimum, where the penalty is
    `|w|^2 / 2` or `|w|_1`. With more than two classes, it fits each class against the rest. For support
    vectors, margins and probabilities, use `LinearSVM`.

    Parameters
    ----------
    penalty : {"l2", "l1"}, default="l2"
        The norm that is penalised. "l1" sets some coefficients to exactly zero. It needs the squared hinge
        and a finite C.
    loss : {"hinge", "squared_hinge"}, default="squared_hinge"
        The loss at the margin m is `max(0, 1 - m)` for the hinge, and the square of that for the squared
        hinge.
    C : float, default=1.0
        The weight of the loss against the penalty, so a larger C means weaker regularisation. `inf` asks for
        a hard margin, and `fit` then raises `NotSeparableError` if no hyperplane separates the classes.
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
    multi_class : "ovr"
        Only one-vs-rest is offered, so "crammer_singer" raises an error.
    dual, intercept_scaling, random_state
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
        The value of the objective at the fitted model. With one model for each class, it is the sum over the
        classes.
    gap_ : float
        A proved upper bound on `objective_ / optimum - 1`. It holds whether or not the fit converged.
    converged_ : bool
        Whether the fit met `tol`.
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
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> model = fc.LinearSVC(standardize=True).fit(X, y)
    >>> model.coef_.shape, model.converged_
    ((3, 13), True)
    """

    def __init__(
        self,
        penalty: str = "l2",
        loss: str = "squared_hinge",
        *,
        dual: str | bool = "auto",
        tol: float = 1e-4,
        C: float = 1.0,
        multi_class: str = "ovr",
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: Any = None,
        verbose: int = 0,
        random_state: Any = None,
        max_iter: int = 1000,
        warm_start: bool = False,
        n_jobs: int | None = None,
        standardize: bool = False,
        penalty_factor: Any = None,
        bounds: Any = None,
    ) -> None:
        self.penalty = penalty
        self.loss = loss
        self.dual = dual
        self.tol = tol
        self.C = C
        self.multi_class = multi_class
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.class_weight = class_weight
        self.verbose = verbose
        self.random_state = random_state
        self.max_iter = max_iter
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.standardize = standardize
        self.penalty_factor = penalty_factor
        self.bounds = bounds

    def _specification(self) -> Specification:
        return svc_specification(self)
