"""Newton's method on the duals, for few rows and an L2 penalty with bounds or free columns.

Problem: minimise sum of d_j w_j^2 / 2 + sum of c_i loss(x_i . w + b), within bounds on w. A weak penalty lets
wide data fit every row, and coordinate descent is then very slow to find the shortest of those fits.

Method: each step minimises the loss's quadratic model exactly. The model's duals r give w = clip(X' r / d),
so its dual objective is piecewise quadratic. Semismooth Newton steps maximise that, with one unknown for each
row, over the duals that are orthogonal to the free columns.

Source: Mangasarian, "A finite Newton method for classification" (2002), and Li, Sun and Toh, "A highly
efficient semismooth Newton augmented Lagrangian method for solving lasso problems" (2018).
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.linalg import lstsq, orth
from scipy.optimize import brentq

from ..._kernels.arrays import Floats
from ...certificate.primal import Line, Point
from ...certificate.proof import Candidate
from ...problem.problem import Problem
from ..continuation import with_continuation
from ..iterate import Iterate, Iterates, Target
from ..l1 import proximal_newton
from ..linalg.cholesky import Cholesky
from ..piecewise.equations import ByRows, equations_for, is_affordable
from ..smooth.newton import first_point


class DualNewtonSettings(NamedTuple):
    # The most steps on one quadratic model. About 5 suffice, unless the bounds matter far more than the
    # penalty.
    most_steps: int = 40
    # A row's least curvature relative to its slope, so that its model has a minimum.
    least_curvature: float = 1e-6
    # The most free columns, of which a dense copy is kept.
    most_free: int = 100
    # After this many failed proofs, rounding must be the cause.
    most_failed_proofs: int = 3
    # The steps of proximal Newton that come first on sparse data with bounds.
    proximal_steps: int = 50


SETTINGS = DualNewtonSettings()


def applies(problem: Problem) -> bool:
    loss, penalty = problem.loss, problem.penalty
    if not (loss.is_smooth and loss.width == 1 and penalty.l2 and penalty.by_column) or penalty.l1:
        return False
    return has_few_free_columns(problem) and equations_for(problem) is ByRows and is_affordable(problem)


def may_try_proximal_newton(problem: Problem) -> bool:
    return problem.penalty.has_bounds and not problem.design.storage.stores_zeros and applies(problem)


def try_proximal_newton(problem: Problem, target: Target, start: Floats | None) -> Iterates:
    """Coordinate descent on sparse columns is usually quicker, unless the model can fit every row."""
    return proximal_newton.trial(problem, target, start, SETTINGS.proximal_steps)


def has_few_free_columns(problem: Problem) -> bool:
    """Whether the free columns are few and have no bounds, so that they can be projected out."""
    free = problem.penalty.free_columns
    is_few = len(free) < min(problem.design.n_rows / 2, SETTINGS.most_free)
    return is_few and bool(np.isinf(problem.penalty.terms_at(free)[1:]).all())


def solve(problem: Problem, target: Target, start: Floats | None) -> Iterates:
    """Returns its last model if it gives up."""
    for iterate in with_continuation(_newton, problem, target, start):
        yield iterate
    return iterate.theta


def _newton(problem: Problem, target: Target, start: Floats | None) -> Iterates:
    point, duals, failed_proofs = first_point(problem, start), None, 0
    while True:
        if (minimum := RowModel(point).minimum(duals)) is None:
            yield Iterate(point.theta, point.value, np.inf, partial(Candidate, point))
            return
        theta, duals = minimum
        decrease = -float(np.vdot(point.gradient, theta - point.theta))
        expected_gap = abs(decrease) / 2 / max(point.value, 1e-300)
        yield Iterate(point.theta, point.value, expected_gap, partial(Candidate, point, duals))
        failed_proofs += expected_gap <= target.gap
        following = proximal_newton.backtrack(problem, Line(point, theta - point.theta), decrease)
        if following is None or failed_proofs == SETTINGS.most_failed_proofs:
            return
        point = following[0]


class RowModel:
    """The quadratic model |targets - roots * scores|^2 / 2 + penalty, where roots^2 is the curvature.

    Its unknowns are the residuals, which are duals / roots.
    """

    def __init__(self, point: Point) -> None:
        problem, self.theta = point.problem, point.theta
        self.design, penalty = problem.design, problem.penalty
        least = SETTINGS.least_curvature * np.abs(point.duals)
        self.roots = np.sqrt(np.maximum(problem.curvature(point.scores), least))
        self.targets = self.roots * point.scores + _quotient(point.duals, self.roots)
        self.inverse = _quotient(np.ones(problem.shape), penalty.diagonal(problem.shape))
        _, self.low, self.high = penalty.terms(problem.shape)
        self.free = np.append(penalty.free_columns, -1)
        columns = self.roots * self.design.dense_rows(penalty.free_columns)
        columns[:, -1] *= self.design.intercept
        self.lengths = np.linalg.norm(columns, axis=0)
        self.free_columns = _quotient(columns, self.lengths)
        self.basis = orth(self.free_columns, rcond=1e-10)

    def minimum(self, duals: Floats | None) -> tuple[Floats, Floats] | None:
        """The theta and duals of the model's minimum, from a guess at the duals. None if it is not found."""
        residuals = self.projected(0 * self.roots if duals is None else _quotient(duals, self.roots))
        unclipped, previous = self.unclipped(residuals), np.empty(0)
        for _ in range(SETTINGS.most_steps):
            theta = np.clip(unclipped, self.low, self.high)
            sides, left = np.sign(unclipped - theta), self.targets - self.roots * self.design.scores(theta)
            if np.array_equal(sides, previous):
                return self.with_free(theta, left - residuals), self.roots * residuals
            step = self._step(sides == 0, self.projected(left - residuals))
            change = self.unclipped(step)
            length = self._length(residuals, step, unclipped, change)
            residuals, unclipped, previous = residuals + length * step, unclipped + length * change, sides
        return None

    def _step(self, is_inside: Floats, descent: Floats) -> Floats:
        design, basis = self.design, self.basis
        scale = np.sqrt(self.inverse * is_inside)[:-1, 0] * (1 if design.scale is None else design.scale)
        gram = design.view(design.workers, design.rows, scale).row_gram(np.empty(0, np.int64))
        gram = self.projected(self.projected(self.roots * gram * self.roots.T).T)
        matrix = gram + gram.diagonal().mean() * basis @ basis.T + np.eye(len(gram))
        return self.projected(Cholesky(np.ascontiguousarray(matrix)).solve(descent[:, 0])[:, None])

    def _length(self, residuals: Floats, step: Floats, unclipped: Floats, change: Floats) -> float:
        """The step length, up to 1, that maximises the dual objective."""
        correlations = _quotient(change, self.inverse)

        def slope(length: float) -> float:
            by_rows = np.vdot(step, residuals + length * step - self.targets)
            return float(
                by_rows + np.vdot(correlations, np.clip(unclipped + length * change, self.low, self.high))
            )

        return brentq(slope, 0, 1, xtol=1e-300, rtol=1e-3, disp=False) if slope(0) < 0 < slope(1) else 1.0

    def with_free(self, theta: Floats, left: Floats) -> Floats:
        """Theta, with the least change of its free coefficients that fits the residuals `left`."""
        theta[self.free] = self.theta[self.free]
        left = left - self.free_columns @ (self.lengths[:, None] * theta[self.free])
        theta[self.free] += _quotient(lstsq(self.free_columns, left, cond=1e-10)[0], self.lengths[:, None])
        return theta

    def unclipped(self, residuals: Floats) -> Floats:
        """The theta of these residuals, X' r / d, before the bounds are applied."""
        return self.inverse * self.design.rmatvec(self.roots * residuals)

    def projected(self, by_row: Floats) -> Floats:
        """The part that is orthogonal to the free columns."""
        return by_row - self.basis @ (self.basis.T @ by_row)


def _quotient(above: Floats, below: Floats) -> Floats:
    return np.divide(above, below, out=np.zeros_like(above), where=below > 0)
