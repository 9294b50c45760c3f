"""A model's optimum to full precision, and the inverse of the Hessian there.

The Hessian H = X' diag(weight * variance) X is Fisher's information (McCullagh and Nelder, 1989, "Generalized
Linear Models"). An L2 penalty is added to H, as in Laplace's approximation. Softmax coefficients are
determined only as differences, so each class is compared with the first.

A covariance is held as a root R, of the shape (columns + 1, compared classes, rank), and is R R'. A variance
is then a sum of squares, which stays accurate when a column has a large mean.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from ..._kernels.arrays import Floats, Indices
from ...certificate.primal import Point
from ...problem.penalty import Penalty
from ...problem.problem import Problem
from ...solvers.linalg.hessian import Hessian
from ...solvers.linalg.preconditioner import hessian_matrix, sum_to_zero
from ...solvers.smooth.line_search import step_along
from .redundancy import Redundancy, redundancy

MOST_HESSIANS = 12  # Newton's method converges quadratically here, unless the optimum is undetermined
SETTLED = 1e-9  # a relative change in the scores that is too small to change the Hessian
NOISY = 1e-4  # a change this small is taken to be rounding error, if it has stopped shrinking
GREATEST_INFLATION = 1e13  # of a variance; rounding then leaves it two or three digits


class Undetermined(Exception):
    """The objective is too flat in some direction for its optimum to be pinned down."""


class Curvature:
    """The inverse of a Hessian, over the coefficients that are not held at zero."""

    def __init__(self, hessian: Floats, ridge: Floats, held: Indices, has_intercept: bool) -> None:
        """`hessian` is the loss's, ordered like a flattened theta. `ridge` is the penalty's, by column."""
        side = len(ridge)
        self.width = len(hessian) // side
        first, contrasts = int(self.width > 1), max(self.width - 1, 1)
        moving = np.setdiff1d(np.arange(side - (not has_intercept)), held)
        chosen = np.arange(len(hessian)).reshape(side, -1)[moving, first:].ravel()
        matrix, size = hessian[np.ix_(chosen, chosen)], len(chosen)
        # The penalty falls on each class's difference from the mean of the classes.
        prior, diagonal = np.eye(contrasts) - first / self.width, np.arange(len(moving))
        blocks = matrix.reshape(len(moving), contrasts, len(moving), contrasts)
        blocks[diagonal, :, diagonal, :] += ridge[moving, None, None] * prior
        self.root = np.zeros((side, contrasts, size))
        # `inflation` is the largest variance inflation factor of any coefficient.
        root, self.inflation = _inverse_root(matrix) if size else (matrix, 1.0)
        self.root[moving] = root.reshape(len(moving), contrasts, size)
        # The effective degrees of freedom: the number of coefficients, reduced by the penalty.
        self.freedom = size - float(ridge @ (self.root * (prior @ self.root)).sum(axis=(1, 2)))

    def step(self, gradient: Floats) -> Floats:
        """The Newton step for a gradient."""
        step, compared = np.zeros_like(gradient), slice(int(self.width > 1), None)
        step[:, compared] = self.root @ np.tensordot(-gradient[:, compared], self.root)
        return sum_to_zero(step)


@dataclass(frozen=True)
class Optimum:
    """The optimum without the bounds, in the units of the problem's design."""

    point: Point
    curvature: Curvature
    change: Floats  # from the start
    redundant: Indices  # columns that are combinations of earlier ones
    left_out: Redundancy  # those of them that have no penalty, which are held at zero
    has_constant: bool  # whether the columns can add one number to every score, as an intercept does


def optimum_near(problem: Problem, start: Floats) -> Optimum:
    """Refine a start by Newton's method, with any redundant unpenalised columns held at zero."""
    problem, design = replace(problem, penalty=_without_bounds(problem.penalty)), problem.design
    weights = problem.loss.costs / problem.loss.costs.mean()
    gram, ridge = design.gram(weights), problem.penalty.diagonal(problem.shape)[:, 0]
    redundant = redundancy(gram)
    left_out = redundancy(gram, np.flatnonzero(ridge[:-1] == 0)) if ridge.any() else redundant
    first = point = Point(problem, sum_to_zero(left_out.without(start)))
    change = math.inf
    for _ in range(MOST_HESSIANS):
        hessian = hessian_matrix(Hessian(design, problem.curvature(point.scores), Penalty()))
        curvature = Curvature(hessian, ridge, left_out.columns, design.intercept)
        before, point = point.scores, _descended(problem, point, curvature)
        previous, change = change, float((np.abs(point.scores - before) / (1 + np.abs(before))).max())
        if problem.loss.traits.is_quadratic or change <= SETTLED or previous / 10 < change <= NOISY:
            break
    else:
        raise Undetermined
    has_constant = design.intercept or _spans_ones(gram, design.rmatvec(weights[:, None])[:, 0], len(weights))
    return Optimum(point, curvature, point.theta - first.theta, redundant.columns, left_out, has_constant)


def _without_bounds(penalty: Penalty) -> Penalty:
    if penalty.by_column is None or not penalty.l2:
        return Penalty(penalty.l2)
    infinite = np.full_like(penalty.by_column.high, np.inf)
    return replace(penalty, by_column=penalty.by_column._replace(low=-infinite, high=infinite))


def _spans_ones(gram: Floats, sums: Floats, total: float) -> bool:
    """Whether the columns span the constant vector, in a design that has no intercept."""
    bordered = np.pad(gram, (0, 1))
    bordered[-2, :-1] = bordered[:-1, -2] = np.append(sums[:-1], total)
    return len(gram) - 1 in redundancy(bordered).columns


def _inverse_root(matrix: Floats) -> tuple[Floats, float]:
    """A root R of the inverse, so that R R' is the inverse, and the largest variance inflation factor."""
    scale = 1 / np.sqrt(matrix.diagonal())[:, None]
    upper, failed_at = dpotrf(matrix * scale * scale.T)
    root = dtrtri(upper)[0]
    if failed_at or not (inflation := float(np.square(root).sum(axis=1).max())) < GREATEST_INFLATION:
        raise Undetermined
    return scale * root, inflation


def _descended(problem: Problem, point: Point, curvature: Curvature) -> Point:
    """Newton steps with one Hessian, for as long as each gains a digit."""
    previous = math.inf
    while True:
        direction = curvature.step(point.gradient)
        decrement = -float(np.vdot(point.gradient, direction))
        if not 1e-28 * point.value < decrement < previous / 100:
            return point
        if decrement < 1e-10 * point.value:  # too little for a line search to see
            point = Point(problem, point.theta + direction)
        elif step := step_along(problem, point, direction, wolfe=0.3):
            point = step[0]
        previous = decrement
