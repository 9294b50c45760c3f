"""An inexact interior-point method, for the soft-margin hinge with rows only a few times the columns.

Problem: minimise |w|^2 / 2 + sum of c_i s_i, subject to m_i + s_i - 1 = t_i, with slacks s, surpluses t >= 0.

Method: a large share of such rows ends exactly on the margin, and methods that guess which ones need hundreds
of steps. Predictor-corrector steps need about 15. A row's dual is c_i a_i, with a and 1 - a the multipliers
of t and s. Each step solves normal equations by conjugate gradients, under the preconditioner of
normal_equations.py. What they leave is a residual of w = X' duals, which later steps remove.

Source: Mehrotra, "On the implementation of a primal-dual interior point method" (1992), as Gertz and Griffin
apply it in "Using an iterative linear solver in an interior-point method for generating support vector
machines" (2010).
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ..._kernels.arrays import EPSILON, Floats
from ...certificate.proof import Candidate
from ...problem.penalty import Penalty
from ...problem.problem import Problem
from ..dual import coordinate_ascent
from ..iterate import Iterate, Iterates, Target
from ..linalg.preconditioner import LARGEST_FACTOR
from . import interior_point
from .normal_equations import NormalEquations


class InexactSettings(NamedTuple):
    # With fewer columns, the augmented Lagrangian's steps are cheap.
    fewest_columns: int = 100
    # With fewer rows for each column, the row space is the smaller problem.
    fewest_rows: float = 1
    # With more rows for each column, few are near the margin, and the augmented Lagrangian skips the others.
    most_rows: float = 20
    # This many iterations of dual ascent cost about as much as this whole method.
    most_iterations: int = 70
    # The first value of each a. It is small, since most end at zero.
    first_alpha: float = 0.1
    # The fraction to the boundary. A longer step would leave no room for the next one.
    to_boundary: float = 0.995
    # The share of the gap that conjugate gradients may leave in w = X' duals.
    residual: float = 0.1
    most_steps: int = 100
    # After this many failed proofs, rounding must be the cause.
    most_proofs: int = 3
    # Within this many steps, the complementarity must fall to a quarter.
    window: int = 10


SETTINGS = InexactSettings()


class _Variables(NamedTuple):
    """A point, or a step."""

    theta: Floats
    margin: Floats
    surplus: Floats
    slack: Floats
    alpha: Floats
    beta: Floats  # 1 - alpha, kept apart so that it stays accurate near 0

    def moved(self, step: "_Variables", fraction: float) -> "_Variables":
        """The point after a step, at most `fraction` of the way to the boundary.

        The primal and the dual variables each have their own step length.
        """
        primal = _length(fraction, step.surplus / self.surplus, step.slack / self.slack)
        dual = _length(fraction, step.alpha / self.alpha, step.beta / self.beta)
        lengths = [primal] * 4 + [dual] * 2
        return _Variables(*(x + length * dx for x, length, dx in zip(self, lengths, step, strict=True)))

    def complementarity(self, costs: Floats) -> float:
        """The duality gap, if the equations held exactly."""
        return float(costs @ (self.alpha * self.surplus + self.beta * self.slack))


def applies(problem: Problem) -> bool:
    design, loss = problem.design, problem.loss
    is_soft_hinge = not loss.is_smooth and not problem.is_hard_margin and problem.penalty == Penalty(l2=1)
    has_shape = SETTINGS.fewest_rows <= design.n_rows / design.n_columns <= SETTINGS.most_rows
    has_size = SETTINGS.fewest_columns <= design.n_columns < LARGEST_FACTOR
    is_dense = design.storage.stores_zeros
    return is_soft_hinge and is_dense and has_shape and has_size and not interior_point.applies(problem)


def may_try_ascent(problem: Problem) -> bool:
    return applies(problem) and coordinate_ascent.applies(problem)


def try_ascent(problem: Problem, target: Target, start: Floats | None, duals: Floats | None) -> Iterates:
    """Runs dual ascent while it is on course to finish first, as it is if few rows are on the margin."""
    return coordinate_ascent.trial(problem, target, start, duals, SETTINGS.most_iterations)


def solve(problem: Problem, target: Target, start: Floats | None) -> Iterates:
    """The start is only offered for a proof. If rounding stops the method, it returns a new start."""
    if start is not None:
        yield Iterate(start, math.inf, 0.0, partial(Candidate, start)).checkpoint()
    method, proofs, history = _Method(problem), 0, list[float]()
    for _ in range(SETTINGS.most_steps):
        yield (iterate := method.iterate())
        proofs += iterate.expected_gap <= target.gap
        history.append(gap := method.point.complementarity(method.costs))
        is_slow = len(history) > SETTINGS.window and not gap < history[-1 - SETTINGS.window] / 4
        is_rounding = proofs == SETTINGS.most_proofs or not gap > EPSILON * iterate.objective
        if is_slow or is_rounding or not method.step():
            break
    return iterate.theta if iterate.expected_gap < 1 else start


class _Method:
    def __init__(self, problem: Problem) -> None:
        self.problem, self.equations, self.costs = problem, NormalEquations(problem), problem.loss.costs
        ones, alpha = np.ones(len(self.costs)), np.full(len(self.costs), SETTINGS.first_alpha)
        self.point = _Variables(np.zeros(problem.shape), 0 * ones, ones, ones, alpha, 1 - alpha)

    def iterate(self) -> Iterate:
        """Each dual that is heading for an end of its range is put there, to show the support vectors."""
        point, penalty = self.point, self.problem.penalty
        typical = (self.costs @ point.alpha**2) / (self.costs @ point.alpha)
        alpha = np.where(point.beta < point.slack, 1, point.alpha * (point.alpha > typical * point.surplus))
        correlations = self._correlations(alpha)
        objective = penalty.value(point.theta) + float(self.costs @ np.maximum(1 - point.margin, 0))
        # The intercept serves as the multiplier of its constraint, so this is no bound.
        dual = self.costs @ alpha - penalty.conjugate(correlations) - point.theta[-1] @ correlations[-1]
        gap = abs(objective / float(dual) - 1) + EPSILON if dual > 0 else math.inf
        return Iterate(point.theta, objective, gap, partial(Candidate, point.theta, self._duals(alpha)))

    def step(self) -> bool:
        """One predictor-corrector step. If rounding or overflow spoils it, it is not taken: returns False."""
        point, gap = self.point, self.point.complementarity(self.costs)
        self.scaling = 1 / (point.slack / point.beta + point.surplus / point.alpha)
        self.equations.factorise(self.scaling)
        predictor = self._direction(0.0, 0.0, self.equations.precondition)
        centring = min(point.moved(predictor, 1).complementarity(self.costs) / gap, 1) ** 3
        product = centring * gap / (2 * self.costs.sum())
        corrector = self._direction(
            product - predictor.alpha * predictor.surplus,
            product - predictor.beta * predictor.slack,
            partial(self.equations.solve, allowed=SETTINGS.residual * gap),
        )
        moved = point.moved(corrector, SETTINGS.to_boundary)
        if not (0 < moved.complementarity(self.costs) < math.inf and np.isfinite(moved.theta).all()):
            return False
        self.point = moved
        return True

    def _direction(
        self, on_surplus: Floats | float, on_slack: Floats | float, solve: Callable[[Floats], Floats]
    ) -> _Variables:
        """Newton's step towards these products of each surplus and each slack with its multiplier."""
        point, problem = self.point, self.problem
        surplus, slack = on_surplus / point.alpha, on_slack / point.beta
        wanted = self.scaling * (1 - point.margin + surplus - slack)  # alpha's change at fixed margins
        theta = solve(self._correlations(point.alpha + wanted) - problem.penalty.ridge(point.theta))
        margin = problem.loss.margins(problem.design.scores(theta))
        alpha = wanted - self.scaling * margin
        surplus -= point.surplus * (1 + alpha / point.alpha)
        slack -= point.slack * (1 - alpha / point.beta)
        return _Variables(theta, margin, surplus, slack, alpha, -alpha)

    def _duals(self, alpha: Floats) -> Floats:
        return (alpha * self.problem.loss.signed_costs)[:, None]

    def _correlations(self, alpha: Floats) -> Floats:
        return self.problem.design.rmatvec(self._duals(alpha))


def _length(fraction: float, *rates: Floats) -> float:
    return fraction / max(fraction, *(-float(rate.min()) for rate in rates))
