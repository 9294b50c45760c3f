"""How far anyone's fitted linear classifier is from its optimum."""

import copy
import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from .._kernels.arrays import Floats
from .._kernels.workers import Workers, thread_count
from ..problem.duality import relative_gap
from ..problem.penalty import Penalty
from ..solvers.driver import Stopping
from ..solvers.solve import solve_all
from .base import LinearClassifier
from .foreign import foreign_goal
from .inputs import checked_matrix, checked_targets
from .linear_model import dense_coefficients
from .task import Task


class Certificate(NamedTuple):
    objective: float
    gap: float


def certify(model: Any, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Certificate:
    """The model's objective on this data, and a proved upper bound on `objective / optimum - 1`.

    The objective is the one that the model's own arguments describe, with an unpenalised intercept.
    The bound comes from solving that problem, so it takes about as long as a fit, and it is within
    about 1% of the true excess, or below 1e-9. With no penalty, only the log loss has a finite bound.

    Parameters
    ----------
    model : a fitted classifier
        One of fastconvex's, or scikit-learn's `LogisticRegression`, `LogisticRegressionCV`,
        `LinearSVC`, `SGDClassifier` or two-class `SVC(kernel="linear")`.
    X, y, sample_weight
        The data that the model was fitted to.
    """
    check_is_fitted(model)
    with Workers(thread_count(None)) as workers:
        is_ours = isinstance(model, LinearClassifier)
        goal = model._goal() if is_ours else foreign_goal(model, len(np.asarray(y)))
        X = checked_matrix(copy.copy(model), X, workers, reset=False)
        targets = checked_targets(y, sample_weight, goal.class_weight, X.shape[0])
        if targets.classes.tolist() != model.classes_.tolist():
            raise ValueError(f"The model has the classes {model.classes_}, but y has {targets.classes}.")
        coef = dense_coefficients(model)
        if goal.C == math.inf and goal.loss != "logistic" and hasattr(model, "alpha"):  # and no hard margin
            task = Task(replace(goal, C=1.0), X, targets.with_every_class(), workers)
            return Certificate(_objective(task, coef, model.intercept_, Penalty()), math.inf)
        objective = _objective(Task(goal, X, targets.with_every_class(), workers), coef, model.intercept_)
        task = Task(goal, X, targets, workers)
        thetas = task.split(coef, model.intercept_)
        assert thetas is not None
        bound = 0.0
        for tol in (1e-5, 1e-10):
            solutions = solve_all(task.problem, thetas, Stopping(tol, max_iter=1000), workers)
            bound = max(bound, sum(solution.bound for solution in solutions))
            if objective > (1 + 100 * tol) * bound > 0:
                break
    return Certificate(objective, relative_gap(objective, bound))


def _objective(task: Task, coef: Floats, intercept: Floats, penalty: Penalty | None = None) -> float:
    thetas = task.split(coef, intercept)
    if thetas is None or not np.isfinite(thetas).all():
        raise ValueError("The model's coef_ must have a finite number for each class and column.")
    design, total = task.design, 0.0
    for number, theta in enumerate(map(design.centred, thetas)):
        problem = task.problem(number) if penalty is None else replace(task.problem(number), penalty=penalty)
        total += problem.value(theta, design.finite(design.scores(theta)))
    return total
