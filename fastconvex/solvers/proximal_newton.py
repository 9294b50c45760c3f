"""Proximal Newton on a working set of columns, for a smooth loss with an L1 or elastic-net penalty.

Each iteration minimises a quadratic model plus the penalty (see lasso.py) over the columns that are
in use or most want to be, and backtracks along that step. The same step, applied to the duals,
brings X' duals within the L1 threshold, which gives the proof.
"""

from functools import partial

import numpy as np

from .._kernels.arrays import Floats, Indices
from ..problem.duality import lower_bound
from ..problem.losses import EVERY_ROW
from ..problem.objective import Point, Problem
from .directions import NEGLIGIBLE_WORK
from .driver import Iterate, Iterates, Proof
from .hessian import Hessian
from .lasso import ColumnCopy, step_by_gram
from .line_search import ROUNDING
from .newton import first_point
from .preconditioner import LARGEST_FACTOR, factor_work, row_work
from .sampling import solve_subsample

FEWEST_NEWCOMERS = 200


def proximal_newton(problem: Problem, tol: float, start: Floats | None = None) -> Iterates:
    if start is None and (rough := solve_subsample(problem, proximal_newton)):
        start = rough.theta
    point, l1 = first_point(problem, start), problem.penalty.l1
    copy: ColumnCopy | None = None
    gram_limit, progress = 15 * problem.pass_work + 5 * NEGLIGIBLE_WORK, 1.0
    damping = 0.0
    while True:
        columns = _working_set(problem, point)
        left_out = _worst_outside(problem, point, columns)
        # A violation v of the threshold costs the bound about v times this share of the objective.
        stake = float(np.abs(point.theta[:-1]).sum()) / point.value + 1e-300
        needed = min(0.6 * tol / stake, 0.1 * l1)
        hessian = Hessian.at(problem, point.scores, damping)
        side = (len(columns) + 1) * hessian.width
        gram_work = hessian.design.n_rows * row_work(hessian, len(columns)) + factor_work(side)
        if side <= LARGEST_FACTOR and gram_work <= gram_limit:
            step, violation = step_by_gram(hessian, point, columns, min(needed, 1e-8 * l1))
        else:
            if hessian.rows is not None:  # the copy holds every row
                hessian = Hessian(problem.design, problem.curvature(point.scores), problem.penalty)
            accuracy = needed if progress < 30 * tol else max(needed, 0.2 * _violation(problem, point))
            if copy is None or (left_out := _worst_outside(problem, point, copy.columns)) > accuracy:
                columns = _lasting_set(problem, point, columns)
                copy, left_out = ColumnCopy(hessian, columns), _worst_outside(problem, point, columns)
            accuracy = max(accuracy, left_out / 3)
            columns, (step, violation) = copy.columns, copy.step(hessian, point, accuracy, most_sweeps=100)
            gram_limit *= 4 if violation > accuracy else 1
        direction = np.zeros(problem.shape)
        direction[np.append(columns, -1)] = step.reshape(-1, hessian.width)
        decrease = -float(np.vdot(point.gradient, direction)) - _l1_change(problem, point.theta, direction)
        progress = abs(decrease) / 2 / point.value
        expected_gap = progress + stake * max(violation, left_out)
        yield Iterate(
            point.theta, point.value, expected_gap, partial(_prove, problem, point, hessian, direction)
        )
        if (following := _backtrack(problem, point, direction, decrease)) is None:
            return
        point, damping = following[0], _next_damping(damping, following[1])


def _next_damping(damping: float, length: float) -> float:
    """A short step was blocked by rows that had no curvature, so they are lent some until steps are full."""
    if length < 0.5:
        return min(max(10 * damping, 1e-3), 1.0)
    return damping / 10 if damping > 1e-6 else 0.0


def _working_set(problem: Problem, point: Point) -> Indices:
    """The columns in use, and those nearest to entering."""
    urge = np.abs(point.gradient[:-1]).max(axis=1)
    used = np.count_nonzero(point.theta[:-1], axis=1) > 0
    wanting = np.flatnonzero(~used & (urge > 0.7 * problem.penalty.l1))
    room = max(FEWEST_NEWCOMERS, 2 * int(used.sum()), problem.design.n_rows // 10)
    used[wanting if len(wanting) <= room else wanting[np.argpartition(-urge[wanting], room)[:room]]] = True
    return np.flatnonzero(used)


def _lasting_set(problem: Problem, point: Point, columns: Indices) -> Indices:
    """A copy is dear. If it holds most of the data anyway, it takes every column that may yet enter."""
    noise = np.sqrt(problem.design.column_squares(point.duals**2)[:-1].max(axis=1))
    if noise[columns] @ noise[columns] < noise @ noise / 3:
        return columns
    reach = np.abs(point.gradient[:-1]).max(axis=1) + 2 * noise
    return np.union1d(columns, np.flatnonzero(reach > 0.7 * problem.penalty.l1))


def _worst_outside(problem: Problem, point: Point, columns: Indices) -> float:
    """The largest violation of the L1 threshold in any other column."""
    urge = np.abs(point.gradient[:-1]).max(axis=1)
    urge[columns] = 0
    return max(float(urge.max()) - problem.penalty.l1, 0.0)


def _violation(problem: Problem, point: Point) -> float:
    weights, gradient, l1 = point.theta[:-1], point.gradient[:-1], problem.penalty.l1
    return float(
        np.where(weights == 0, np.abs(gradient) - l1, np.abs(gradient + l1 * np.sign(weights))).max()
    )


def _l1_change(problem: Problem, theta: Floats, step: Floats) -> float:
    return problem.penalty.l1 * float((np.abs(theta[:-1] + step[:-1]) - np.abs(theta[:-1])).sum())


def _backtrack(
    problem: Problem, point: Point, direction: Floats, decrease: float
) -> tuple[Point, float] | None:
    def is_enough(value: float, length: float) -> bool:
        return value <= point.value * (1 + ROUNDING) - 0.01 * length * decrease

    trial = problem.evaluate(point.theta + direction)
    if is_enough(trial.value, 1):
        return trial, 1.0
    change = trial.scores - point.scores
    for length in 0.4 ** np.arange(1, 80):
        theta, scores = point.theta + length * direction, point.scores + length * change
        if is_enough(problem.value(theta, scores), length):
            return problem.evaluate_near(point, theta, scores), length
    return None


def _prove(problem: Problem, point: Point, hessian: Hessian, direction: Floats) -> Proof:
    guess = point.duals[EVERY_ROW if hessian.rows is None else hessian.rows] + hessian.dual_change(direction)
    return Proof(point.theta, point.value, lower_bound(problem, guess, hessian.rows, point))
