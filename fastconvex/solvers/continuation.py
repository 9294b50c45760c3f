"""Continuation in C, for problems too ill-conditioned to solve directly.

When C times the size of the columns is huge and the classes nearly separate, rows with no curvature cut every
Newton step short, and a squared hinge misses its margin by amounts near rounding. Neither happens if a
sequence of problems is solved from a small C upwards, each from the optimum of the one before. Duals for a
smaller C are feasible for the true C, so the gap may be proved before the last stage.

Source: Hale, Yin and Zhang, "Fixed-point continuation for l1-minimization" (2008).
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from .._kernels.arrays import Floats
from ..certificate.primal import Point, Primal
from ..certificate.proof import Candidate
from ..data.cost import NEGLIGIBLE_WORK, factor_work
from ..problem.problem import Problem
from .iterate import Iterate, Iterates, Solver, Target


class ContinuationSettings(NamedTuple):
    # With a loss below this share of the penalty, the loss acts as a constraint.
    least_loss: float = 0.01
    # Above this expected gap, Newton's method is not yet converging fast.
    far_gap: float = 0.05
    # A step is short if it gains less than this share of what was expected.
    short_step: float = 1e-3
    # Continuation begins after this many short steps.
    most_short_steps: int = 3
    # The factor from one C to the next.
    growth: float = 10
    # A stage may leave a gap of this share of its objective's distance from the true objective.
    inexactness: float = 0.03


SETTINGS = ContinuationSettings()


def with_continuation(
    solver: Solver, problem: Problem, target: Target, start: Floats | None = None
) -> Iterates:
    """Runs a solver of a smooth loss, and restarts it from a small C if it gets stuck."""
    if start is None and _too_many_would_enter(problem):
        yield from _follow_path(solver, problem, target)
        return
    previous, short_steps = None, 0
    for iterate in solver(problem, target, start):
        yield iterate
        if previous and (may_be_stuck(iterate, target) or iterate.objective >= previous.objective):
            gain, is_far = 1 - iterate.objective / previous.objective, iterate.expected_gap > SETTINGS.far_gap
            short_steps += is_far and gain < SETTINGS.short_step * min(previous.expected_gap, 1)
            is_hard = is_nearly_hard(problem, iterate.theta, iterate.objective)
            if (is_hard and problem.loss.has_flat_region) or short_steps == SETTINGS.most_short_steps:
                break
        previous = iterate
    else:
        if iterate.expected_gap <= SETTINGS.far_gap:
            return
    yield iterate.checkpoint()
    yield from _follow_path(solver, problem, target)


def _too_many_would_enter(problem: Problem) -> bool:
    """Whether so many columns far exceed the L1 threshold that the first steps would fit every row.

    That hurts only exact steps, which are taken if the rows are few. Inexact steps drop such columns as they
    go.
    """
    most, has_few_rows = problem.design.n_rows / 2, factor_work(problem.design.n_rows) <= NEGLIGIBLE_WORK
    if not (problem.penalty.l1 and has_few_rows) or problem.design.n_columns < most:
        return False
    slopes = problem.penalty.dual_norms(Point(problem, problem.null_model()).gradient).max(axis=1)
    return bool(np.count_nonzero(slopes > SETTINGS.growth * problem.penalty.l1) > most)


def may_be_stuck(iterate: Iterate, target: Target) -> bool:
    """Whether the iterate is far from the optimum, or has failed a proof that it expected to pass."""
    return not target.gap < iterate.expected_gap <= SETTINGS.far_gap


def is_nearly_hard(problem: Problem, theta: Floats, objective: float) -> bool:
    """Whether the soft margin is nearly a hard one."""
    return objective < (1 + SETTINGS.least_loss) * problem.penalty.value(theta)


def first_loss_factor(problem: Problem) -> float:
    """A factor on the loss under which the optimum lies near the null model."""
    if not ((penalty := problem.penalty).l1 or penalty.l2):
        return 1.0
    point = Point(problem, problem.null_model())
    gradient = point.gradient[:-1]
    by_ridge = 2 * penalty.l2 * point.value / (np.vdot(gradient, gradient) + 1e-300)
    by_lasso = penalty.l1 / (penalty.dual_norms(point.gradient).max() + 1e-300)
    return float(np.clip(SETTINGS.growth * max(by_ridge, by_lasso), 1e-300, 1))


def _follow_path(solver: Solver, problem: Problem, target: Target) -> Iterates:
    factor, start = first_loss_factor(problem), problem.null_model()
    while factor < 1:
        easier = replace(problem, loss=problem.loss.take(slice(None), factor))
        for count, iterate in enumerate(solver(easier, Target(target.gap / 2), start)):
            start = iterate.theta
            model = Primal(problem, start)
            distance = model.value / iterate.objective - 1
            allowed = SETTINGS.inexactness * min(distance, 1)
            is_done = distance > target.gap / 4 and iterate.expected_gap < allowed
            # Near a hard margin the bound is tight before the model is, and rounding may spoil later duals.
            is_due = is_done and is_nearly_hard(easier, start, iterate.objective)
            expected_gap = 0.0 if is_due else iterate.expected_gap + distance
            if count > 0 or is_done:
                yield Iterate(model.theta, model.value, expected_gap, partial(_candidate, model, iterate))
            if is_done:
                break
        factor *= SETTINGS.growth
    yield from solver(problem, target, start)


def _candidate(model: Primal, easier: Iterate) -> Candidate:
    return Candidate(model, easier.candidate().duals)
