"""Subsampled Newton's method, for a smooth loss with the L2 penalty or none.

Problem: minimise l2 |w|^2 / 2 + sum of c_i loss(x_i . w + b).

Method: it starts from the optimum of a subsample. An iteration is one pass for the exact gradient g, a step
-H^-1 g with the Hessian H of a sample of the rows (directions.py), and a line search.

Source: Byrd, Chin, Neveitt and Nocedal, "On the use of stochastic Hessian information in optimization methods
for machine learning" (2011). The forcing term is that of Nocedal and Wright, "Numerical Optimization", 7.1.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..._kernels.arrays import Floats
from ...certificate.primal import Point
from ...certificate.proof import Candidate
from ...problem.problem import Problem
from ..continuation import with_continuation
from ..iterate import Iterate, Iterates, Target
from ..linalg.preconditioner import sum_to_zero
from ..sampling import solve_subsample
from .directions import Directions, is_step_cheap
from .line_search import step_along
from .settings import SETTINGS


@dataclass(frozen=True)
class NewtonState:
    point: Point
    excess: float  # objective / optimum - 1, as the Newton decrements estimate it
    directions: Directions


def applies(problem: Problem) -> bool:
    return problem.loss.is_smooth and problem.penalty.l2 > 0 and problem.penalty.is_smooth


def solve(problem: Problem, target: Target, start: Floats | None) -> Iterates:
    return with_continuation(newton, problem, target, start)


def newton(problem: Problem, target: Target, start: Floats | None = None) -> Iterates:
    is_cheap = is_step_cheap(problem, problem.design.n_columns)
    for state in newton_states(problem, start):
        point, expected_gap = state.point, state.excess * state.directions.mean_weight
        candidate = partial(_candidate, problem, state, target)
        yield Iterate(point.theta, point.value, expected_gap, candidate, is_cheap=is_cheap)
        if expected_gap <= target.gap:  # the driver went on, so the proof fell short
            state.directions.sample_more()
        if is_cheap:  # exact Hessians double the digits with each step
            state.directions.sample_more(np.inf)


def newton_states(problem: Problem, start: Floats | None) -> Iterator[NewtonState]:
    if start is None and (rough := solve_subsample(problem, _unproved)):
        start = rough.theta
    point = first_point(problem, None if start is None else sum_to_zero(start))
    directions, gain = Directions(problem), np.inf
    while True:
        direction = directions.at(problem, point, accuracy=forcing_term(gain))
        previous, gain = gain, abs(float(np.vdot(point.gradient, direction))) / 2 / max(point.value, 1e-300)
        rate = min(gain / max(previous, 1e-300), SETTINGS.slowest_rate)
        yield NewtonState(point, gain / (1 - rate), directions)  # the gains of this and all later steps
        if gain > SETTINGS.slow_rate * previous:
            directions.sample_more()
        if (step := step_along(problem, point, direction, SETTINGS.wolfe)) is None:
            return

        directions.learn(point, *step)
        point = step[0]


def first_point(problem: Problem, start: Floats | None) -> Point:
    """The given start, unless it is plainly worse than the null model."""
    if start is not None:
        point = Point(problem, start)
        if point.value <= problem.null_objective_limit():
            return point
    return Point(problem, problem.null_model())


def _unproved(problem: Problem, target: Target, start: Floats | None) -> Iterates:
    """The solver for a subsample, whose expected gap need not allow for the looseness of a proof."""
    for state in newton_states(problem, start):
        yield Iterate(state.point.theta, state.point.value, state.excess, partial(Candidate, state.point))


def _candidate(problem: Problem, state: NewtonState, target: Target) -> Candidate:
    slack = SETTINGS.slack * target.gap * state.point.value
    return Candidate(state.point, state.directions.bound(problem, state.point, slack))


def forcing_term(excess: float) -> float:
    """The share of the Newton decrement that conjugate gradients may leave, for superlinear convergence."""
    return min(0.05, max(excess**0.5, 1e-3))
