"""How far anyone's fitted linear classifier is from its optimum."""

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
from ..problem.specification import ProblemSet
from ..runtime.workers import Workers, thread_count
from ..solvers.driver import Stopping
from .base import LinearClassifier
from .compatibility.objectives import FittedProblem, refuse_unknown_objective, scikit_learn_problems
from .compatibility.parameters import sgd_specification
from .fitting.fit import solve
from .inputs.columns import naming_columns
from .inputs.matching import unreported
from .inputs.matrix import checked_matrix, labels_and_weights
from .linear_model import dense_coefficients
from .sgd import SGDClassifier


class Certificate(NamedTuple):
    objective: float
    gap: float


def certify(model: Any, X: Any, y: Any = None, sample_weight: ArrayLike | None = None) -> Certificate:
    """The model's objective on this data, and a proved upper bound on `objective / optimum - 1`.

    The objective is the one that the model's own library minimised: with its class weights, and with
    a penalty on the intercept if that is liblinear. A model whose objective is not known is refused.
    The bound comes from solving that problem, so it takes about as long as a fit, and it is within
    about 1% of the true excess, or below 1e-9. With no penalty, only the log loss has a finite bound.

    Parameters
    ----------
    model : a fitted classifier
        One of fastconvex's, or scikit-learn's `LogisticRegression`, `LogisticRegressionCV`,
        `LinearSVC`, `SGDClassifier` or two-class `SVC(kernel="linear")`.
    X, y, sample_weight
        The data that the model was fitted to. A table brings its own y and weights.
    """
    if not isinstance(model, LinearClassifier | SGDClassifier):
        refuse_unknown_objective(model)
    check_is_fitted(model)
    y, sample_weight = labels_and_weights(X, y, sample_weight, model)
    with Workers(thread_count(None)) as workers, unreported(), naming_columns(model):
        X = checked_matrix(copy.copy(model), X, workers, reset=False)
        is_sgd = hasattr(model, "learning_rate")
        problems = _problems(model, X, y, sample_weight)
        results = [_objective_and_bound(problem, is_sgd, workers) for problem in problems]
    objective, bound = map(sum, zip(*results, strict=True))
    return Certificate(objective, proved_gap(objective, bound))


def _problems(model: Any, X: Any, y: ArrayLike, sample_weight: ArrayLike | None) -> Iterable[FittedProblem]:
    classes, labels = encoded(checked_labels(y, X.shape[0]))
    if classes.tolist() != model.classes_.tolist():
        raise ValueError(
            f"The model has the classes {model.classes_.tolist()}, but y has {classes.tolist()}."
        )
    if not isinstance(model, LinearClassifier | SGDClassifier):
        return scikit_learn_problems(model, X, labels, sample_weight)
    spec = (
        sgd_specification(model, len(labels)) if isinstance(model, SGDClassifier) else model._specification()
    )
    response = checked_response(y, sample_weight, spec.class_weight, len(labels))
    return [FittedProblem(spec, storage_for(X), response, dense_coefficients(model), model.intercept_)]


def _objective_and_bound(fitted: FittedProblem, is_sgd: bool, workers: Workers) -> tuple[float, float]:
    spec, storage, response, coef, intercept = fitted
    if spec.C == math.inf and spec.traits.at_infinite_C != "no penalty" and is_sgd:  # the loss alone
        problems = ProblemSet(replace(spec, C=1.0), storage, response.with_every_class(), workers)
        return _objective(problems, coef, intercept, Penalty()), 0.0
    objective = _objective(ProblemSet(spec, storage, response.with_every_class(), workers), coef, intercept)
    problems = ProblemSet(spec, storage, response, workers)
    thetas = problems.split(coef, intercept)
    assert thetas is not None
    bound = 0.0
    for tol in (1e-5, 1e-10):
        solutions = solve(problems, Stopping(tol, max_iter=1000), thetas).solutions
        bound = max(bound, sum(solution.bound for solution in solutions))
        if objective > (1 + 100 * tol) * bound > 0:
            break
    return objective, bound


def _objective(
    problems: ProblemSet, coef: Floats, intercept: Floats, penalty: Penalty | None = None
) -> float:
    thetas = problems.split(coef, intercept)
    if thetas is None or not np.isfinite(thetas).all():
        raise ValueError("The model's coef_ must have a finite number for each class and column.")
    design, total = problems.design, 0.0
    for number, theta in enumerate(map(design.centred, thetas)):
        problem = problems.problem(number)
        if penalty is not None:
            problem = replace(problem, penalty=penalty)
        total += objective_of(BlockProblem.in_memory(problem), theta)
    return total
