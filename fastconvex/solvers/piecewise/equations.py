"""The Newton equations of a programme, for a weight W on each row and the residuals r that are to vanish.

    D (theta + step) = A' (duals + change),    change = W (r - A step).

Eliminating one unknown leaves a system with one equation for each column of X, or one for each row.
"""

import math
from typing import NamedTuple

import numpy as np

from ..._kernels.arrays import Floats, Indices
from ...data.cost import NEGLIGIBLE_WORK, factor_work
from ...problem.problem import Problem
from ..linalg.cholesky import Cholesky
from ..linalg.preconditioner import LARGEST_FACTOR
from .programme import Programme

FREE_CURVATURE = 1e-8  # for a column that has none from the penalty, as a share of what the rows give it
AFFORDABLE_PASSES = 30  # a step may cost this many passes, since it gains as much as they would


class Direction(NamedTuple):
    theta: Floats
    scores: Floats  # A step
    duals: Floats


class ByColumns:
    """The equations for the step, whose matrix is D + A' W A."""

    def __init__(self, programme: Programme, weights: Floats) -> None:
        self.programme, self.weights = programme, weights
        matrix = programme.problem.design.gram(weights[: programme.n_rows], programme.columns)
        curvature = programme.ridge + programme.by_coefficient(weights)
        diagonal = matrix.reshape(-1)[:: len(matrix) + 1]
        diagonal += curvature[programme.is_used]
        # Rounding would make redundant coefficients drift. This holds them fixed, and changes no score.
        diagonal[np.cumsum(programme.is_used)[programme.redundant] - 1] *= 2
        self.factor = Cholesky(matrix)

    def solve(self, theta: Floats, duals: Floats, residuals: Floats) -> Direction:
        step, is_used = self.programme.slopes(theta, duals + self.weights * residuals), self.programme.is_used
        step[is_used] = self.factor.solve(step[is_used])
        scores = self.programme.times(step)
        return Direction(step, scores, self.weights * (residuals - scores))


class ByRows:
    """The equations for the duals' change, whose matrix is 1 / W + X E^-1 X'.

    The diagonal E is D plus the weights of the rows of A that pick a coefficient.
    """

    def __init__(self, programme: Programme, weights: Floats) -> None:
        self.programme, self.weights, design = programme, weights, programme.problem.design
        curvature, own = programme.ridge + programme.by_coefficient(weights), 1 / weights[: design.n_rows]
        diagonal = own + design.row_squares(programme.is_used * _inverse(curvature))
        least = FREE_CURVATURE * design.column_squares(1 / diagonal[:, None])[:, 0]
        self.inverse = programme.is_used * _inverse(np.where(curvature > 0, curvature, least))
        scale = np.sqrt(self.inverse[:-1]) * (1 if design.scale is None else design.scale)
        matrix = design.view(design.workers, design.rows, scale).row_gram(np.empty(0, np.int64))
        matrix = np.ascontiguousarray(matrix + self.inverse[-1])
        matrix.reshape(-1)[:: len(matrix) + 1] += own
        self.factor = Cholesky(matrix)

    def solve(self, theta: Floats, duals: Floats, residuals: Floats) -> Direction:
        programme, design, rows = self.programme, self.programme.problem.design, slice(self.programme.n_rows)
        step, scores, change = np.zeros_like(theta), np.zeros_like(duals), np.zeros(design.n_rows)
        for _ in range(2):  # the second round corrects for FREE_CURVATURE, and for rounding
            changes = np.concatenate([change, (self.weights * (residuals - scores))[design.n_rows :]])
            step += self.inverse * programme.slopes(theta + step, duals + changes)
            left = residuals[rows] - change / self.weights[rows] - design.scores(step[:, None])[:, 0]
            change += (more := self.factor.solve(left))
            step += self.inverse * design.rmatvec(more[:, None])[:, 0]
            scores = programme.times(step)
        changes = np.concatenate([change, (self.weights * (residuals - scores))[design.n_rows :]])
        return Direction(step, scores, changes)


Equations = ByColumns | ByRows


def equations_for(problem: Problem, columns: Indices | None = None) -> type[Equations] | None:
    """The cheaper form, unless both are too large to factorise."""
    by_columns, by_rows = _works(problem, columns)
    return ByRows if by_rows < by_columns else ByColumns if by_columns < math.inf else None


def is_affordable(problem: Problem, columns: Indices | None = None) -> bool:
    """Whether a step costs little enough to be preferred to methods that only make passes."""
    return min(_works(problem, columns)) <= AFFORDABLE_PASSES * (problem.pass_work + NEGLIGIBLE_WORK / 2)


def _works(problem: Problem, columns: Indices | None) -> tuple[float, float]:
    """The work of a step by columns and by rows, or infinity for a form that is too large."""
    storage, rows, every = problem.design.storage, problem.design.n_rows, problem.shape[0]
    side = every if columns is None else len(columns) + 1
    by_columns = rows * storage.gram_work(side) + factor_work(side)
    by_rows = rows * storage.gram_work(every) * rows / every + factor_work(rows) + 10 * problem.pass_work
    has_few_rows = rows <= LARGEST_FACTOR and rows < side
    return by_columns if side <= LARGEST_FACTOR else math.inf, by_rows if has_few_rows else math.inf


def _inverse(curvature: Floats) -> Floats:
    return np.divide(1, curvature, out=np.zeros_like(curvature), where=curvature > 0)
