"""One fold's models along a grid of C, each fit starting from the one before."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._kernels.arrays import Floats, Indices
from ..solvers.driver import Solution, Stopping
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
    starts: list[Floats | None] = [None] * task.n_problems
    for place in np.argsort(Cs, kind="stable").tolist():
        here = task.at(float(Cs[place]), l1_ratio)
        solutions = solve_all(here.problem, starts, stopping, task.design.workers)
        starts = [solution.theta for solution in solutions]
        stops[place] = Stop(model_of(here, solutions), [replace(each, duals=None) for each in solutions])
    return [stops[place] for place in range(len(Cs))]
