"""Newton directions, with work on the Hessian kept in proportion to the work on passes.

A factorisation is rebuilt once the passes made with it have cost as much as it did, unless the Newton
decrement still falls fast. In between, L-BFGS updates correct it. Where all columns together are too many
to factorise, preconditioned conjugate gradients solve the Newton system.
"""

import math
from collections import deque
from dataclasses import replace

import numpy as np

from ..._kernels.arrays import Floats
from ...certificate.dual import Bound
from ...certificate.primal import Point
from ...data.cost import NEGLIGIBLE_WORK, factor_work, hessian_row_work
from ...problem.problem import Problem
from ..linalg.hessian import Hessian
from ..linalg.preconditioner import Preconditioner, precondition
from .dual_step import moved_bound
from .settings import SETTINGS


def is_step_cheap(problem: Problem, n_columns: int) -> bool:
    """Whether a Newton step with the exact Hessian over so many columns costs next to nothing."""
    design, width = problem.design, problem.loss.width
    gram_work = design.n_rows * hessian_row_work(design.storage, n_columns, width)
    return problem.pass_work + gram_work + factor_work((n_columns + 1) * width) <= NEGLIGIBLE_WORK


class Directions:
    """Finds Newton directions. With `always_rebuild`, each comes from the Hessian at its own point."""

    preconditioner: Preconditioner

    def __init__(self, problem: Problem, always_rebuild: bool = False) -> None:
        self.always_rebuild = always_rebuild or not problem.penalty
        self.pass_work = problem.pass_work
        self.budget = SETTINGS.sample_work * self.pass_work + NEGLIGIBLE_WORK / 10
        if not problem.penalty.holds_every_column:  # a sample may miss a column that no penalty restrains
            self.budget = math.inf
        self.spent = self.credit = 0.0
        self.builds = self.curved_rows = 0
        self.mean_weight = self.growth = 1.0
        self.hessian: Hessian | None = None  # None once it no longer fits the current point
        self.steps: deque[tuple[Floats, Floats, float]] = deque(maxlen=SETTINGS.memory)

    def at(self, problem: Problem, point: Point, accuracy: float) -> Floats:
        """The direction at a point. Conjugate gradients may leave a share `accuracy` of the decrement."""
        if self.builds == 0 or self.always_rebuild or (self.hessian is None and self._has_paid_off()):
            self._rebuild(problem, point)
        preconditioner, most_steps = self.preconditioner, SETTINGS.most_products
        if preconditioner.is_ill_conditioned and self.hessian is not None:
            # Products with the Hessian keep twice the digits that its matrix does.
            accuracy, most_steps = 1e-16, SETTINGS.most_refinements
        elif preconditioner.has_every_column and (preconditioner.is_whole or not self.always_rebuild):
            return -self._quasi_newton(point.gradient)
        hessian = self.hessian = self.hessian or Hessian.at(problem, point.scores)
        direction, taken = hessian.solve(
            -point.gradient, self.preconditioner.solve, lambda _, left: left <= accuracy, most_steps
        )
        self._charge(taken * hessian.design.pass_work(hessian.width))
        return direction

    def learn(self, old: Point, new: Point, length: float) -> None:
        """Records a step: its work, whether the Hessian still fits, and a pair for L-BFGS."""
        self._charge(self.pass_work * (1 if length == 1 else 2))
        if length < SETTINGS.short_step:
            self.credit += self.preconditioner.work / 2
        if self.always_rebuild:
            return
        if length != 1 or not self._converges_fast(old, new):
            self.hessian = None
        if not self.preconditioner.has_every_column:
            return
        step, change = new.theta - old.theta, new.gradient - old.gradient
        if (curvature := float(np.vdot(step, change))) > 0:
            self.steps.append((step, change, curvature))

    def sample_more(self, factor: float = SETTINGS.resampling) -> None:
        """Enlarges the next sample, if the whole Hessian is factorised. Blocks by class would gain little."""
        if self.preconditioner.is_whole:
            self.growth, self.hessian = max(self.growth, factor), None

    def bound(self, problem: Problem, point: Point, slack: float, smooth: Problem | None = None) -> Bound:
        """A bound on `problem` from the current point, which belongs to `smooth` if that is given."""
        hessian = self.hessian or Hessian.at(smooth or problem, point.scores)
        if self.hessian is None and self.preconditioner.is_whole:
            rows = self.preconditioner.work / hessian.row_work
            hessian = hessian.sampled(rows, self.builds)
        preconditioner = self.preconditioner
        is_faithful = preconditioner.is_whole and not preconditioner.is_ill_conditioned
        is_exact = is_faithful and hessian is self.hessian
        if not is_exact:
            preconditioner = replace(preconditioner, solve=self._quasi_newton)
        return moved_bound(problem, point, hessian, preconditioner, slack, SETTINGS.most_products, is_exact)

    def _converges_fast(self, old: Point, new: Point) -> bool:
        if not self.preconditioner.is_whole or self.preconditioner.is_ill_conditioned:
            return False
        left = np.vdot(new.gradient, self.preconditioner.solve(new.gradient))
        return bool(left < SETTINGS.fast_rate * np.vdot(old.gradient, old.theta - new.theta))

    def _has_paid_off(self) -> bool:
        return self.credit + NEGLIGIBLE_WORK >= self.preconditioner.work

    def _charge(self, work: float) -> None:
        self.spent += work
        self.credit += work

    def _rebuild(self, problem: Problem, point: Point) -> None:
        self.builds += 1
        limit = max(SETTINGS.factor_work * self.pass_work, self.spent / 2) + NEGLIGIBLE_WORK
        self.budget, self.growth = max(self.budget * self.growth, SETTINGS.sample_share * self.spent), 1.0
        hessian = Hessian.at(problem, point.scores)
        self.curved_rows = hessian.design.n_rows
        self.preconditioner, self.hessian = precondition(hessian, self.budget, limit, self.builds)
        self.mean_weight, self.credit = self.hessian.mean_weight, 0.0
        self.steps.clear()

    def _quasi_newton(self, gradient: Floats) -> Floats:
        """The two-loop recursion of L-BFGS, around the preconditioner."""
        alphas = []
        for step, change, curvature in reversed(self.steps):
            alphas.append(np.vdot(step, gradient) / curvature)
            gradient = gradient - alphas[-1] * change
        direction = self.preconditioner.solve(gradient)
        for (step, change, curvature), alpha in zip(self.steps, reversed(alphas), strict=True):
            direction += (alpha - np.vdot(change, direction) / curvature) * step
        return direction
