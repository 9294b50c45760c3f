"""Least squares, with the L2 penalty or none, by the normal equations and iterative refinement.

Problem: minimise sum of f_j w_j^2 / 2 + sum of c_i (y_i - x_i . w - b)^2 / 2.

Method: the Hessian is constant, so it is factorised once. That squares X's condition number, but each further
step starts from the residuals of X itself, and so restores the digits that were lost. Where columns are
combinations of others and have no penalty, the shortest of the optimal w is taken. With too many columns to
factorise, and no more rows than that, conjugate gradients from zero keep to the shortest w.

Source: Bjorck, "Numerical Methods for Least Squares Problems" (1996), sections 2.9 and 7.4.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.linalg import qr

from ..._kernels.arrays import Floats
from ...certificate.dual import Bound, relative_gap
from ...certificate.primal import Point
from ...certificate.proof import Candidate
from ...data.collinearity import near_collinearity, null_space, unweighted_gram
from ...data.cost import NEGLIGIBLE_WORK, factor_work
from ...problem.problem import Problem
from ..iterate import Iterate, Iterates, Target
from ..linalg.hessian import Hessian
from ..linalg.preconditioner import LARGEST_FACTOR, Cholesky, hessian_matrix
from .settings import SETTINGS

MOST_IDLE_STEPS = 3  # that fail to halve the Newton decrement, after which only rounding is left
MOST_PRODUCTS = 5000  # in one run of conjugate gradients without a preconditioner, which a restart sets back
EXACT = 1e-13  # a gap that the residuals themselves prove, so that moving them would gain nothing

Inverse = Callable[[Floats], Floats]


def applies(problem: Problem) -> bool:
    """Under a penalty, only if a Gram matrix costs no more than a first-order fit."""
    design, side = problem.design, problem.shape[0]
    if not (problem.loss.traits.is_quadratic and problem.penalty.is_smooth):
        return False
    if side > LARGEST_FACTOR:
        return not problem.penalty and design.n_rows <= side
    work = design.n_rows * design.storage.gram_work(side) + factor_work(side)
    return not problem.penalty or work <= SETTINGS.factor_work * problem.pass_work + NEGLIGIBLE_WORK


def solve(problem: Problem, target: Target, start: Floats | None) -> Iterates:
    """One step reaches the optimum from anywhere, so it has no use for a start."""
    hessian = Hessian(problem.design, problem.loss.costs[:, None].copy(), problem.penalty)
    is_factorised = problem.shape[0] <= LARGEST_FACTOR
    inverse = _factorised(hessian) if is_factorised else _shortest(hessian)
    point, least, idle = Point(problem, problem.null_model()), np.inf, 0
    while idle < MOST_IDLE_STEPS:
        step = inverse(-point.gradient)
        excess = abs(float(np.vdot(point.gradient, step))) / 2
        candidate = partial(_candidate, problem, point, hessian, inverse, step)
        yield Iterate(point.theta, point.value, excess / (point.value + 1e-300), candidate, is_cheap=True)
        least, idle = min(least, excess), idle + (not excess < least / 2)
        point = Point(problem, point.theta + step)
    return point.theta


def _factorised(hessian: Hessian) -> Inverse:
    design, costs, penalty = hessian.design, hessian.curvature, hessian.penalty
    if np.ptp(costs):
        matrix = hessian_matrix(hessian)
    else:  # other outputs and the certificate use it too
        matrix = costs[0] * design.remembered(unweighted_gram) + np.diag(
            penalty.diagonal(hessian.shape)[:, 0]
        )
    factor = Cholesky(matrix.copy())
    moves, needs_products = np.ones(len(matrix)), factor.is_ill_conditioned
    null = np.zeros((len(matrix), 0))
    if not penalty and (needs_products or not matrix.diagonal()[:-1].all()):
        redundant, null = null_space(design)
        moves[redundant], needs_products = 0, design.remembered(near_collinearity) is not None
        factor = Cholesky(matrix * moves * moves[:, None])
    # The intercept has no part in the length of w.
    basis, triangle = qr(null[:-1], mode="economic")
    intercepts = np.linalg.solve(triangle.T, null[-1])

    def precondition(gradient: Floats) -> Floats:
        return factor.solve(gradient[:, 0] * moves)[:, None]

    def inverse(gradient: Floats) -> Floats:
        if needs_products:  # with the Hessian, which keep twice the digits that its matrix does
            step = hessian.solve(
                gradient, precondition, lambda _, left: left < 1e-20, SETTINGS.most_refinements
            )[0]
        else:
            step = precondition(gradient)
        overlaps = basis.T @ step[:-1]
        return step - np.vstack([basis @ overlaps, intercepts @ overlaps])

    return inverse


def _shortest(hessian: Hessian) -> Inverse:
    """The preconditioner only centres the columns on their means, so w stays in the span of such rows."""
    sums = hessian.design.rmatvec(hessian.curvature)
    means, total = sums[:-1] / hessian.curvature.sum() * hessian.design.intercept, hessian.curvature.sum()
    size = hessian.design.column_squares(hessian.curvature)[:-1].max() + 1e-300

    def precondition(gradient: Floats) -> Floats:
        weights = (gradient[:-1] - means * gradient[-1]) / size
        return np.vstack([weights, gradient[-1] / total - np.vdot(means, weights)])

    return lambda gradient: hessian.solve(
        gradient, precondition, lambda _, left: left < 1e-24, MOST_PRODUCTS
    )[0]


def _candidate(problem: Problem, point: Point, hessian: Hessian, inverse: Inverse, step: Floats) -> Candidate:
    """The residuals are moved by the next step, which cancels the gradient that rounding has left in them."""
    duals, bound = point.duals, Bound(problem, point.duals)
    if relative_gap(point.value, bound.value) <= EXACT:
        return Candidate(point, bound)
    theta = point.theta
    for _ in range(SETTINGS.dual_rounds):
        duals, theta = duals + hessian.dual_change(step), theta + step
        if (moved := Bound(problem, duals)).value > 0:
            break
        step = inverse(moved.correlations - problem.penalty.ridge(theta))
    return Candidate(point, max(bound, moved, key=lambda each: each.value))
