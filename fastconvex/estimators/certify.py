"""How far anyone's fitted linear classifier is from its optimum."""

import copy
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from .._kernels.workers import Workers, thread_count
from ..problem.duality import relative_gap
from ..solvers.driver import Stopping
from ..solvers.solve import solve_all
from .base import LinearClassifier, dense_coefficients
from .inputs import checked_matrix, checked_targets
from .spellings import foreign_goal
from .task import Task


class Certificate(NamedTuple):
    objective: float
    gap: float


def certify(model: Any, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Certificate:
    """The model's objective on this data, and a proved upper bound on `objective / optimum - 1`.

    The objective is the one that the model's own arguments describe, with an unpenalised intercept.
    The bound comes from solving that problem, so it takes about as long as a fit, and it is within
    about 1% of the true excess, or below 1e-9.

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
        task = Task(goal, X, checked_targets(y, sample_weight, goal.class_weight, X.shape[0]), workers)
        thetas = task.split(dense_coefficients(model), model.intercept_)
        if thetas is None or task.targets.classes.tolist() != model.classes_.tolist():
            raise ValueError(
                f"The model has the classes {model.classes_.tolist()}, but the data gives weight to "
                f"{task.targets.classes.tolist()}, or coef_ does not have one entry to each column."
            )
        if not all(np.isfinite(theta).all() for theta in thetas):
            raise ValueError("The model's coefficients contain NaN or infinity.")
        objective = 0.0
        for number, theta in enumerate(map(task.design.centred, thetas)):
            objective += task.problem(number).value(theta, task.design.finite(task.design.scores(theta)))
        bound = 0.0
        for tol in (1e-5, 1e-10):
            solutions = solve_all(task.problem, thetas, Stopping(tol, max_iter=1000), workers)
            bound = max(bound, sum(solution.bound for solution in solutions))
            if objective > (1 + 100 * tol) * bound > 0:
                break
    return Certificate(objective, relative_gap(objective, bound))
