"""How far anyone's fitted linear model is from its optimum."""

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
    """The model's objective on this data, and a proved upper bound on `objective / optimum - 1`.

    The objective is the one that the model's own library minimised: with its class weights, and with
    a penalty on the intercept if that is liblinear. A model whose objective is not known is refused.
    The bound comes from solving that problem, so it takes about as long as a fit, and it is within
    about 1% of the true excess, or below 1e-9. With no penalty, SGD has a finite bound only
    under the log loss.

    Parameters
    ----------
    model : a fitted classifier or regressor
        One of fastconvex's, or scikit-learn's `LogisticRegression`, `LogisticRegressionCV`, `LinearSVC`,
        `SGDClassifier`, two-class `SVC(kernel="linear")`, `LinearRegression`, `Ridge`, `Lasso`, `ElasticNet`,
        `LassoCV`, `ElasticNetCV`, `PoissonRegressor` or `QuantileRegressor`.
    X, y, sample_weight, offset
        The data that the model was fitted to. A table brings its own y and weights.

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
            sides = [_of_regression(regressor, model, X, y, sample_weight, offset, workers)]
        else:
            problems = _classifications(model, X, y, sample_weight, offset)
            sides = [
                _sides(each, workers, is_sgd=hasattr(model, "learning_rate")).sum(axis=0) for each in problems
            ]
    objective, bound, floor = np.sum(sides, axis=0).tolist()
    return Certificate(objective, proved_gap(objective, bound, floor))


def _classifications(model: Any, X: Any, y: Any, sample_weight: Any, offset: Any) -> Iterable[FittedProblem]:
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
    """The sums of `_sides`, in the units of the regressor's `objective_`."""
    spec = for_columns(regressor._specification(), model)
    problems = problems_of(spec, X, y, sample_weight, workers, offset)
    fitted = FittedProblem(
        spec, problems.design.storage, problems.response, dense_coefficients(model), model.intercept_
    )
    units = regressor._loss_weight(problems.response.class_totals.sum()) / problems.output_costs
    return units @ _sides(fitted, workers)


def _sides(fitted: FittedProblem, workers: Workers, is_sgd: bool = False) -> Floats:
    """The objective, the bound and the gap's floor, in one row or in one to each output of a regression."""
    spec, storage, response, coef, intercept = fitted
    if spec.C == math.inf and spec.traits.at_infinite_C != "no penalty" and is_sgd:  # the loss alone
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
