"""One fold's models along a grid of C, each fit starting from the one before."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._kernels.arrays import Floats, Indices
from ..problem.duality import lower_bound, relative_gap
from ..problem.penalty import Penalty
from ..solvers.driver import Record, Solution, Stopping
from ..solvers.solve import solve_all
from .inputs import Targets, encoded
from .task import Task


class Stop(NamedTuple):
    """A point on the path."""

    model: Any
    solutions: list[Solution]


def fold_targets(targets: Targets, rows: Indices, n_rows: int) -> Targets:
    """Those of the given rows that have weight. They may lack some classes, or all."""
    places = rows
    if targets.rows is not None:
        place_of = np.full(n_rows, -1)
        place_of[targets.rows] = np.arange(len(targets.rows))
        rows = rows[place_of[rows] >= 0]
        places = place_of[rows]
    if not len(rows):
        raise ValueError("One of cv's folds has no training row with any weight.")
    present, labels = encoded(targets.labels[places])
    weights = None if targets.weights is None else targets.weights[places]
    return Targets(targets.classes, targets.present[present], labels, weights, rows)


def follow_path(
    task: Task,
    Cs: Floats,
    l1_ratio: float,
    stopping: Stopping,
    model_of: Callable[[Task, list[Solution]], Any],
) -> list[Stop]:
    """In the order of `Cs`, though they are solved from the smallest up."""
    stops: dict[int, Stop] = {}
    solutions: list[Solution] = []
    for place in np.argsort(Cs, kind="stable").tolist():
        before, task = task, task.at(float(Cs[place]), l1_ratio)
        if solutions:
            solutions = _next_solutions(task, solutions, task.goal.C / before.goal.C, stopping)
        else:
            solutions = solve_all(task.problem, [None] * task.n_problems, stopping, task.design.workers)
        stops[place] = Stop(model_of(task, solutions), [replace(each, duals=None) for each in solutions])
    return [stops[place] for place in range(len(Cs))]


def _next_solutions(task: Task, earlier: list[Solution], growth: float, stopping: Stopping) -> list[Solution]:
    """After C has grown by the given factor."""
    kept = [_still_proved(task, number, each, growth, stopping.tol) for number, each in enumerate(earlier)]
    numbers = [number for number, solution in enumerate(kept) if solution is None]
    starts = [earlier[number].theta for number in numbers]
    solved = iter(solve_all(lambda k: task.problem(numbers[k]), starts, stopping, task.design.workers))
    return [solution or next(solved) for solution in kept]


def _still_proved(task: Task, number: int, earlier: Solution, growth: float, tol: float) -> Solution | None:
    """Where C hardly matters any more, the earlier model is within `tol` here too, and its duals show it.

    If the loss is next to nothing, they serve as they are. If the penalty is, they grow with C.
    """
    if earlier.duals is None or task.goal.l1_ratio > 0 or not math.isfinite(growth):
        return None
    began, penalty = time.perf_counter(), Penalty(1.0).value(earlier.theta)
    loss = earlier.objective - penalty
    added_gap, factor = min(((growth - 1) * loss, 1.0), ((growth - 1) * (growth - 1) * penalty, growth))
    if not added_gap + factor * (earlier.objective - earlier.bound) <= tol * (penalty + growth * loss):
        return None
    problem, theta = task.problem(number), task.design.centred(earlier.theta)
    objective = problem.value(theta, task.design.scores(theta))
    bound = lower_bound(problem, factor * earlier.duals)
    if not (gap := relative_gap(objective, bound.value)) <= tol:
        return None
    history = [Record(objective, gap, time.perf_counter() - began)]
    return Solution(earlier.theta, objective, bound.value, "proved", history, bound.duals)
