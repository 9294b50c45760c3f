"""The augmented Lagrangian method with semismooth Newton steps, for the hinge loss and the hard margin.

Problem: minimise |w|^2 / 2 + sum of c_i max(0, 1 - m_i), or |w|^2 / 2 subject to m_i >= 1.

Method: with multipliers u and a penalty parameter rho, each round minimises a Huberised hinge whose dual
variable is a_i = clip(u_i + rho (1 - m_i), 0, upper bound). Only rows strictly between the ends have
curvature, so Newton steps are cheap. Then u becomes a, and rho grows.

Source: Yan and Li, "An efficient augmented Lagrangian method for support vector machine" (2020).
"""

import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ..._kernels.arrays import EPSILON, Floats
from ...certificate.primal import Point, Primal
from ...certificate.proof import Candidate
from ...problem.problem import Problem
from ..continuation import first_loss_factor, is_nearly_hard, may_be_stuck
from ..iterate import Iterate, Iterates, Target
from ..null_model import null_theta
from ..sampling import solve_subsample
from ..smooth.directions import Directions
from ..smooth.line_search import step_along
from .separation import refuse_if_inseparable


class LagrangianSettings(NamedTuple):
    # The first rho. The quadratic piece is 1 / rho wide, and must cover the null model's margins.
    cold_rho: float = 1.0
    # The first rho after a better start, which needs a narrower piece.
    warm_rho: float = 6.0
    # Above this, rho (1 - m) is mostly rounding. The hard margin has no such limit, since its duals are
    # unbounded.
    greatest_rho: float = 1e12
    # The factor on rho in a round. With more, Newton's method starts too far from the next optimum.
    growth: float = 3.0
    # A round may leave this share of what the update of the multipliers will gain.
    inexactness: float = 0.05
    # If the scores' spread is below this, rho jumps to 1 / spread, which would take many rounds.
    narrow_scores: float = 1e-3
    # The share of the Newton decrement that conjugate gradients may leave.
    cg_accuracy: float = 0.01
    # The line search's curvature condition. It is strict, since kinks cut steps short.
    wolfe: float = 0.1
    # The share of the target gap that an inexact dual step may cost.
    slack: float = 0.1


SETTINGS = LagrangianSettings()


def applies(problem: Problem) -> bool:
    return not problem.loss.is_smooth and problem.penalty.is_l2


def solve(problem: Problem, target: Target, start: Floats | None = None) -> Iterates:
    rho, duals = SETTINGS.cold_rho if start is None else SETTINGS.warm_rho, None
    if start is None and not problem.is_hard_margin and (rough := solve_subsample(problem, solve)):
        start, rho = rough.theta, SETTINGS.warm_rho
    if start is not None and not problem.is_hard_margin:
        # With u = 1/2, the quadratic piece is |1 - m| < 1 / (2 rho). With u = 0 it would shift a good start.
        duals = problem.loss.signed_costs[:, None] / 2
    smoothed = huberised(problem, rho, duals)
    point = Point(smoothed, problem.null_model() if start is None else start)
    directions, may_restart = Directions(problem, always_rebuild=True), True
    is_first_round = problem.design.intercept and not problem.is_hard_margin
    while True:
        direction = directions.at(smoothed, point, accuracy=SETTINGS.cg_accuracy)
        excess = abs(float(np.vdot(point.gradient, direction))) / 2
        iterate = _iterate(problem, smoothed, point, directions, excess, target)
        yield iterate
        if iterate.expected_gap <= target.gap:  # the driver went on, so the proof fell short
            directions.sample_more()

        # Most non-zero duals may be at their upper bound, where a step leaves them.
        few_change = 4 * directions.curved_rows < int(np.count_nonzero(point.duals != 0))
        if step := step_along(smoothed, point, direction, SETTINGS.wolfe, few_change):
            directions.learn(point, *step)
            point = step[0]
            if directions.preconditioner.is_whole and step[1] == 1:
                left = float(np.vdot(point.gradient, directions.preconditioner.solve(point.gradient))) / 2
                excess = min(excess, left)
        may_be_hard = may_restart and may_be_stuck(iterate, target)
        if may_be_hard and is_nearly_hard(smoothed, point.theta, point.value):
            yield iterate.checkpoint()
            may_restart, rho = False, first_loss_factor(huberised(problem, 1.0))
            smoothed = huberised(problem, rho)
            point = Point(smoothed, problem.null_model())
        elif not step or excess <= SETTINGS.inexactness * _gain_of_update(smoothed, point):
            if is_first_round and 0 < (spread := _spread(point.scores)) < SETTINGS.narrow_scores:
                may_restart, rho = False, min(1 / spread, SETTINGS.greatest_rho)
                smoothed, point = _strong_penalty_round(problem, rho)
            else:
                rho = min(rho * SETTINGS.growth, 1e100 if problem.is_hard_margin else SETTINGS.greatest_rho)
                smoothed = huberised(problem, rho, point.duals)
                point = point.under(smoothed)
            is_first_round = False


def huberised(problem: Problem, rho: float, duals: Floats | None = None) -> Problem:
    """The smooth problem of one round, with the multipliers that these duals give."""
    loss = problem.loss
    multipliers = None if duals is None else duals[:, 0] / loss.signed_costs
    return replace(problem, loss=loss.huberised(rho, multipliers))


def _spread(scores: Floats) -> float:
    return float(scores[:: len(scores) // 1000 + 1].std())


def _strong_penalty_round(problem: Problem, rho: float) -> tuple[Problem, Point]:
    """A fresh round, for when the penalty keeps the scores far closer together than 1 / rho.

    The smaller class then has its duals at their upper bound, and the larger one lies about margin 1.
    """
    costs = problem.loss.class_costs
    theta = null_theta(problem, costs)
    duals = problem.loss.costs_times(costs.min() / costs) * (2 * problem.loss.labels - 1)
    smoothed = huberised(problem, rho, duals[:, None])
    return smoothed, Point(smoothed, theta)


def _iterate(
    problem: Problem, smoothed: Problem, point: Point, directions: Directions, excess: float, target: Target
) -> Iterate:
    model = Primal(problem, point)
    objective = model.value
    find_bound = partial(directions.bound, problem, point, smooth=smoothed)
    if math.isinf(objective):
        refuse_if_inseparable(problem, point, partial(find_bound, slack=0))
    penalty = problem.penalty.value(point.theta)
    lagrangian = penalty + np.abs(point.duals).sum() - np.vdot(point.duals, point.scores)
    dual_estimate = float(lagrangian) - excess * directions.mean_weight
    expected_gap = abs(objective / dual_estimate - 1) + EPSILON if dual_estimate > 0 else math.inf

    def candidate() -> Candidate:
        return Candidate(model, find_bound(slack=SETTINGS.slack * target.gap * min(objective, point.value)))

    return Iterate(model.theta, objective, expected_gap, candidate)


def _gain_of_update(smoothed: Problem, point: Point) -> float:
    """The least that the dual objective would gain from the update u = a."""
    loss = smoothed.loss
    change = point.duals[:, 0] / loss.signed_costs
    if loss.multipliers is not None:
        change -= loss.multipliers
    return float((change / loss.rho * change) @ loss.costs) / 2
