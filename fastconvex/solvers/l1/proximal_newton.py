"""Proximal Newton on a working set of columns, for a smooth loss with an L1 term or bounds.

Problem: minimise l1 |w|_1 + l2 |w|^2 / 2 + sum of c_i loss(x_i . w + b), within any bounds on w.

Method: each step d minimises g . d + d' H d / 2 + l1 |w + d|_1 over the columns that are in use or nearest to
entering (steps.py), and a backtracking line search follows. Applied to the duals, nearly the same step gives
|X' duals| <= l1, as a proof needs.

Source: Lee, Sun and Saunders, "Proximal Newton-type methods for minimizing composite functions" (2014), and
Yuan, Ho and Lin, "An improved GLMNET for L1-regularized logistic regression" (2012).
"""

from functools import partial
from itertools import islice

import numpy as np

from ..._kernels.arrays import Floats
from ...certificate.dual import Bound, relative_gap
from ...certificate.primal import Line, Point
from ...certificate.proof import Candidate
from ...problem.loss import EVERY_ROW
from ...problem.problem import Problem
from ..continuation import with_continuation
from ..iterate import Iterate, Iterates, Target
from ..sampling import solve_subsample
from ..smooth.directions import is_step_cheap
from ..smooth.line_search import ROUNDING
from ..smooth.newton import first_point
from ..smooth.settings import SETTINGS as NEWTON
from .by_gram import Expansion
from .settings import SETTINGS
from .steps import Step, Steps

SETTLED = 1e-8  # after a step with a smaller relative gain, only better duals can narrow the gap


def applies(problem: Problem) -> bool:
    return problem.loss.is_smooth and not problem.penalty.is_smooth


def solve(problem: Problem, target: Target, start: Floats | None) -> Iterates:
    return with_continuation(proximal_newton, problem, target, start)


def trial(problem: Problem, target: Target, start: Floats | None, most_steps: int) -> Iterates:
    """A limited number of steps before a costlier method, to which it returns its last model."""
    for iterate in islice(solve(problem, target, start), most_steps):
        yield iterate
    return iterate.theta


def proximal_newton(problem: Problem, target: Target, start: Floats | None = None) -> Iterates:
    if start is None and (rough := solve_subsample(problem, proximal_newton)):
        start = rough.theta
    point, steps = first_point(problem, start), Steps(problem)
    progress, damping = 1.0, 0.0
    while True:
        # A KKT violation v widens the relative gap by about v * sensitivity.
        sensitivity = np.abs(point.theta[:-1]).sum() / point.value + 1e-300
        allowed = SETTINGS.slack * target.gap / sensitivity
        step = steps.at(point, damping, allowed, target.gap)
        direction, columns = step.direction, step.gram_columns
        slope = float(np.vdot(point.gradient, direction))
        decrease = -slope - problem.penalty.l1_change(point.theta, direction)
        previous, progress = progress, abs(decrease) / 2 / point.value
        left = sensitivity * step.violation if progress > ROUNDING else 0
        expected_gap = progress * step.hessian.mean_weight + left
        # While steps still gain, another Gram matrix is better spent on a step than on the duals.
        rounds = SETTINGS.dual_rounds if columns is None or progress < SETTLED else 1
        candidate = partial(_candidate, problem, point, step, rounds, target)
        is_cheap = columns is not None and is_step_cheap(problem, len(columns))
        yield Iterate(point.theta, point.value, expected_gap, candidate, is_cheap=is_cheap)
        # The proof fell short, the last step was cut short, or convergence is slow.
        if expected_gap <= target.gap or damping or progress > NEWTON.slow_rate * previous:
            steps.growth *= NEWTON.resampling
        if expected_gap <= target.gap:
            steps.caution *= NEWTON.resampling
        following = backtrack(problem, line := Line(point, direction), decrease)
        if columns is None and line.end and (following is None or following[1] < 1):
            steps.overshot(point, line.end)
        if following is None:
            if damping:
                return
            following = point, 0.0
        point, damping = following[0], _next_damping(damping, following[1])


def _next_damping(damping: float, length: float) -> float:
    """The Levenberg-Marquardt rule. Rows with no curvature cut a step short, so the next gives them some."""
    if length < 0.5:
        return min(max(10 * damping, SETTINGS.least_damping), 1.0)
    return damping / 10 if damping > 1e-6 else 0.0


def backtrack(problem: Problem, line: Line, decrease: float) -> tuple[Point, float] | None:
    """Armijo's line search. Returns the new point and the step length, or None if no step descends."""
    point, direction = line.start, line.direction

    def is_enough(value: float, length: float) -> bool:
        return value <= point.value * (1 + ROUNDING) - SETTINGS.armijo * length * decrease

    if line.end and is_enough(line.end.value, 1):
        return line.end, 1.0
    for length in SETTINGS.backtracking ** np.arange(1, 80):
        loss = problem.summed_loss(point.scores + length * line.change)
        if is_enough(problem.penalty.value(point.theta + length * direction) + loss, length):
            if not problem.loss.has_linear_pieces:
                return line.at(length), length
            found = _line_minimum(problem, line, length / SETTINGS.backtracking) or length
            return line.at(found), found
    return None


def _line_minimum(problem: Problem, line: Line, longest: float) -> float:
    """Bisection on the slope. Only at the minimum is the row that blocks the step sure to have curvature."""
    penalty, low, high = problem.penalty, 0.0, longest
    for _ in range(40):
        middle = (low + high) / 2
        theta = line.start.theta + middle * line.direction
        _, slope, curvature = problem.loss_along(line.start.scores, line.change, middle)
        subgradient = penalty.ridge(theta) + penalty.thresholds(theta.shape) * np.sign(theta)
        slope += float(np.vdot(subgradient[:-1], line.direction[:-1]))
        if abs(slope) < 1e-3 * curvature * (high - low):
            return middle - slope / curvature
        low, high = (middle, high) if slope < 0 else (low, middle)
    return low


def _candidate(problem: Problem, point: Point, step: Step, rounds: int, target: Target) -> Candidate:
    """Moves the duals by the step. Further rounds remove what clipping and rounding added to X' duals."""
    hessian, dual_step, penalty = step.hessian, step.dual_step, problem.penalty
    rows = EVERY_ROW if hessian.rows is None else hessian.rows
    guess, theta, bounds = point.duals[rows], point.theta, []
    while True:
        wanted = guess + hessian.dual_change(dual_step)
        bounds.append(Bound(problem, wanted, hessian.rows, point))
        if relative_gap(point.value, bounds[-1].value) <= target.gap or len(bounds) == rounds:
            return Candidate(point, max(bounds, key=lambda bound: bound.value))
        guess, theta = problem.loss.clip(wanted, rows), theta + dual_step
        correlations = point.correlations + hessian.design.rmatvec(guess - point.duals[rows])
        # Without bounds only theta's signs matter now, so it is shrunk to keep the digits of a tiny step.
        shrunk = penalty.clip(theta) if penalty.has_bounds else theta * 1e-3 ** (len(bounds) - 1)
        moved = Expansion(shrunk, penalty.ridge(theta) - correlations)
        hessian = hessian.without_clipped(wanted, guess)
        dual_step = step.another_dual_step(hessian, moved)
