"""`certify`, which proves how far a fitted linear model, from any library, is from its optimum."""

import copy
import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from .._kernels.arrays import Floats
from ..certificate.primal import objective_of
from ..certificate.proof import proved_gap
from ..data.checks.arrays import checked_labels
from ..data.checks.response import checked_response
from ..data.response import encoded
from ..data.storage import storage_for
from ..problem.blocks import BlockProblem
from ..problem.penalty import Penalty
from ..problem.problem_set import NEVER, ProblemSet
from ..runtime.workers import Workers, thread_count
from ..solvers.driver import Stopping
from .base import CertifiedModel
from .compatibility.objectives import FittedProblem, refuse_unknown_objective, scikit_learn_problems
from .compatibility.parameters import sgd_specification
from .compatibility.regressors import own_regressor
from .fitting.fit import for_columns, problems_of, solve
from .inputs.columns import naming_columns
from .inputs.matching import unreported
from .inputs.matrix import checked_matrix, offset_for, scored_response
from .linear_model import dense_coefficients
from .regressor import LinearRegressor
from .sgd import SGDClassifier


class Certificate(NamedTuple):
    """The result of `fastconvex.certify`.

    Attributes
    ----------
    objective : float
        The value of the model's objective on the data.
    gap : float
        A proved upper bound on `objective / optimum - 1`.
    """

    objective: float
    gap: float


def certify(
    model: Any,
    X: Any,
    y: Any = None,
    sample_weight: ArrayLike | None = None,
    *,
    offset: ArrayLike | None = None,
) -> Certificate:
    """Measure how far a fitted linear model is from the optimum of its training problem.

    The objective is the one that the model's own library minimised. So it includes the class weights and, for
    a model that liblinear fitted, the penalty on the intercept.

    The bound comes from solving that problem, which takes about as long as a fit. It is within about 1% of
    the model's true distance from the optimum, or else below 1e-9. An `SGDClassifier` without a penalty has a
    finite bound only with the log loss.

    Parameters
    ----------
    model : fitted classifier or regressor
        Any of fastconvex's estimators except the multiclass wrappers. It may also be scikit-learn's
        `LogisticRegression`, `LogisticRegressionCV`, `LinearSVC`, `SGDClassifier`, two-class
        `SVC(kernel="linear")`, `LinearRegression`, `Ridge`, `Lasso`, `ElasticNet`, `LassoCV`, `ElasticNetCV`,
        `PoissonRegressor` or `QuantileRegressor`.
    X : array, sparse matrix or data frame of shape (n_samples, n_features)
        The training data, which must be in memory. It may also be a table from `read_table`.
    y : array of shape (n_samples,)
        The labels or targets. Leave it out if X is a table that includes them.
    sample_weight : array of shape (n_samples,), optional
        The weights with which the model was fitted.
    offset : float or array, optional
        The offset with which the model was fitted. Only fastconvex's estimators can have one.

    Returns
    -------
    Certificate
        A named tuple of the model's `objective` and its `gap`, which is a proved upper bound on
        `objective / optimum - 1`.

    Raises
    ------
    ValueError
        If the objective that the model minimised is not known.

    Examples
    --------
    >>> import fastconvex as fc
    >>> from sklearn.datasets import load_breast_cancer
    >>> from sklearn.linear_model import SGDClassifier
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> fc.certify(SGDClassifier(random_state=0).fit(X, y), X, y).gap > 1  # over twice the optimum
    True
    """
    regressor = own_regressor(model)
    if not (regressor or isinstance(model, CertifiedModel | SGDClassifier)):
        refuse_unknown_objective(model)
    check_is_fitted(model)
    offset = offset_for(model, X, offset)
    if getattr(model, "has_offset_", False) and offset is None:
        raise ValueError("The model was fitted with an offset, so certify needs it too: offset=...")
    if offset is not None and not isinstance(model, CertifiedModel | SGDClassifier):
        raise ValueError(f"{type(model).__name__} takes no offset, so its objective has none.")
    y, sample_weight = scored_response(model, X, y, sample_weight)
    with Workers(thread_count(None)) as workers, unreported(), naming_columns(model):
        X = checked_matrix(copy.copy(model), X, workers, reset=False)
        if regressor:
            parts = [_of_regression(regressor, model, X, y, sample_weight, offset, workers)]
        else:
            problems = _classifications(model, X, y, sample_weight, offset)
            parts = [
                _objectives_and_bounds(each, workers, is_sgd=hasattr(model, "learning_rate")).sum(axis=0)
                for each in problems
            ]
    objective, bound, floor = np.sum(parts, axis=0).tolist()
    return Certificate(objective, proved_gap(objective, bound, floor))


def _classifications(model: Any, X: Any, y: Any, sample_weight: Any, offset: Any) -> Iterable[FittedProblem]:
    """The problems whose objectives add up to a classifier's objective."""
    classes, labels = encoded(checked_labels(y, X.shape[0]))
    if classes.tolist() != model.classes_.tolist():
        raise ValueError(
            f"The model has the classes {model.classes_.tolist()}, but y has {classes.tolist()}."
        )
    if isinstance(model, SGDClassifier):
        spec = for_columns(sgd_specification(model, len(labels)), model)
    elif isinstance(model, CertifiedModel):
        spec = for_columns(model._specification(), model)
    else:
        return scikit_learn_problems(model, X, labels, sample_weight)
    response = checked_response(y, sample_weight, spec.class_weight, len(labels), offset)
    return [FittedProblem(spec, storage_for(X), response, dense_coefficients(model), model.intercept_)]


def _of_regression(
    regressor: LinearRegressor, model: Any, X: Any, y: Any, sample_weight: Any, offset: Any, workers: Workers
) -> Floats:
    """A regressor's objective, bound and floor, summed over its outputs, in the units of `objective_`."""
    spec = for_columns(regressor._specification(), model)
    problems = problems_of(spec, X, y, sample_weight, workers, offset)
    fitted = FittedProblem(
        spec, problems.design.storage, problems.response, dense_coefficients(model), model.intercept_
    )
    units = regressor._loss_weight(problems.response.class_totals.sum()) / problems.output_costs
    return units @ _objectives_and_bounds(fitted, workers)


def _objectives_and_bounds(fitted: FittedProblem, workers: Workers, is_sgd: bool = False) -> Floats:
    """Rows of (objective, lower bound, floor of the gap's divisor).

    A classification has one row, and a regression has one for each output.
    """
    spec, storage, response, coef, intercept = fitted
    if (
        spec.C == math.inf and spec.traits.at_infinite_C != "no penalty" and is_sgd
    ):  # the objective is the loss alone
        problems = ProblemSet(replace(spec, C=1.0), storage, response.with_every_class(), workers)
        return np.array([[_objectives(problems, coef, intercept, Penalty()).sum(), 0, 0]])
    objectives = _objectives(ProblemSet(spec, storage, response.with_every_class(), workers), coef, intercept)
    problems = ProblemSet(spec, storage, response, workers)
    thetas = problems.split(coef, intercept)
    assert thetas is not None
    bounds = np.zeros(problems.n_problems)
    for tol in (1e-5, 1e-10):
        solutions = solve(problems, Stopping(tol, max_iter=1000), thetas).solutions
        bounds = np.maximum(bounds, [solution.bound for solution in solutions])
        if objectives.sum() > (1 + 100 * tol) * bounds.sum() > 0:
            break
    floors = [solution.proof.floor for solution in solutions]
    if spec.traits.is_regression:
        return np.column_stack([objectives, bounds, floors])
    return np.array([[objectives.sum(), bounds.sum(), sum(floors)]])  # a class without weight has no bound


def _objectives(
    problems: ProblemSet, coef: Floats, intercept: Floats, penalty: Penalty | None = None
) -> Floats:
    """The objective of each problem at the given model, with `penalty` in place of its own if given."""
    thetas = problems.split(coef, intercept)
    if thetas is None or not np.isfinite(thetas).all():
        raise ValueError(
            "The model's coef_ must have a finite number for each class or output, and each column."
        )
    fitted = coef[coef.any(axis=1) | (intercept != NEVER)]  # a class without weight has only zeros
    if problems.spec.bounds is not None and not np.array_equal(
        np.clip(fitted, *problems.spec.bounds), fitted
    ):
        raise ValueError("The model's coef_ is outside its bounds, where it has no objective.")
    objectives = []
    for number, theta in enumerate(map(problems.design.centred, thetas)):
        problem = problems.problem(number)
        if penalty is not None:
            problem = replace(problem, penalty=penalty)
        objectives.append(objective_of(BlockProblem.in_memory(problem), theta))
    return np.array(objectives)
