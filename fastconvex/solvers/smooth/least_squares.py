"""Least squares, with the L2 penalty or none, by the normal equations and iterative refinement.

Problem: minimise sum of f_j w_j^2 / 2 + sum of c_i (y_i - x_i . w - b)^2 / 2.

Method: the Hessian is constant, so it is inverted once (linalg/inverse.py). Each further step starts from
the residuals of X itself, and so restores digits that the first one lost.

Source: Bjorck, "Numerical Methods for Least Squares Problems" (1996), section 2.9.
"""

from functools import partial

import numpy as np

from ..._kernels.arrays import Floats
from ...certificate.dual import Bound, relative_gap
from ...certificate.primal import Point
from ...certificate.proof import Candidate
from ...data.collinearity import unweighted_gram
from ...data.cost import NEGLIGIBLE_WORK, factor_work
from ...problem.problem import Problem
from ..iterate import Iterate, Iterates, Target
from ..linalg.hessian import Hessian
from ..linalg.inverse import Inverse, by_conjugate_gradients, by_factor
from ..linalg.preconditioner import LARGEST_FACTOR
from ..sampling import spread_rows
from .settings import SETTINGS

MOST_IDLE_STEPS = 3  # steps that fail to halve the Newton decrement, after which only rounding is left
SETTLED = 1e-14  # a step below this share of the coefficients leaves no digits to restore
REPAIRED_ROWS = 1000  # only these rows' duals move to make the sum zero, so that no pass is needed
EXACT = 1e-13  # if the residuals prove this gap as they are, moving them would gain nothing


def applies(problem: Problem) -> bool:
    """With a penalty, it applies only if a Gram matrix costs no more than a first-order fit."""
    design, side = problem.design, problem.shape[0]
    if not (problem.loss.traits.is_quadratic and problem.penalty.is_smooth):
        return False
    if side > LARGEST_FACTOR:
        return not problem.penalty and design.n_rows <= side
    work = design.n_rows * design.storage.gram_work(side) + factor_work(side)
    return not problem.penalty or work <= SETTINGS.factor_work * problem.pass_work + NEGLIGIBLE_WORK


def solve(problem: Problem, target: Target, start: Floats | None) -> Iterates:
    """The start is ignored, since one step reaches the optimum from anywhere."""
    hessian = Hessian(problem.design, problem.loss.costs[:, None], problem.penalty)
    if problem.penalty:  # without one, the null space is projected out
        hessian = hessian.with_definite_matrix(problem)
    gram, correlations = _normal_equations(problem)
    inverse = by_conjugate_gradients(hessian) if gram is None else by_factor(hessian, gram)
    yield Iterate(theta := problem.null_model(), problem.null_loss, np.inf, partial(Candidate, theta))
    point, least, idle = Point(problem, inverse(correlations)), np.inf, 0
    needs_refinement = gram is not None and not problem.penalty  # OLS is expected to have every digit
    while idle < MOST_IDLE_STEPS:
        step = inverse(-point.gradient)
        excess = abs(float(np.vdot(point.gradient, step))) / 2
        candidate = partial(_candidate, problem, point, hessian, inverse, step)
        if needs_refinement and (np.abs(step) > SETTLED * np.abs(point.theta)).any():
            needs_refinement = False
        else:
            yield Iterate(point.theta, point.value, excess / (point.value + 1e-300), candidate, is_cheap=True)
        least, idle = min(least, excess), idle + (not excess < least / 2)
        point = Point(problem, point.theta + step)
    return point.theta


def _normal_equations(problem: Problem) -> tuple[Floats | None, Floats]:
    """X' C X, unless it is too large to factorise, and X' C y."""
    design, costs, targets, gram = problem.design, problem.loss.costs, problem.loss.targets, None
    assert targets is not None
    if problem.shape[0] <= LARGEST_FACTOR:
        is_shared = problem.has_rivals or not problem.penalty  # other outputs or the certificate need it too
        if not is_shared or np.ptp(costs):
            whole = design.gram_with(costs, targets)
            return whole[:-1, :-1], whole[:-1, -1:]
        gram = costs[0] * design.remembered(unweighted_gram)
    return gram, design.finite(design.rmatvec((costs * targets)[:, None]))


def _candidate(problem: Problem, point: Point, hessian: Hessian, inverse: Inverse, step: Floats) -> Candidate:
    """The residuals are moved by the next step, which cancels the gradient that rounding has left in them."""
    few = spread_rows(problem.design.n_rows, REPAIRED_ROWS)
    duals, bound = point.duals, Bound(problem, point.duals[few], few, point)
    if relative_gap(point.value, bound.value) <= EXACT:
        return Candidate(point, bound)
    theta = point.theta
    for _ in range(SETTINGS.dual_rounds):
        duals, theta = duals + hessian.dual_change(step), theta + step
        if (moved := Bound(problem, duals)).value > 0:
            break
        step = inverse(moved.correlations - problem.penalty.ridge(theta))
    return Candidate(point, max(bound, moved, key=lambda each: each.value))
