"""Repairs a solver's guess at the duals where columns have no penalty, so that a proof can use it.

Problem: find duals r near the guess with X_F' r = 0, where F holds the free (unpenalised) columns and the
constant one. If a coefficient is on a bound, its entry of X_F' r may instead point across that bound.

Method: move the duals by -D X_F step, where X_F' D X_F step = X_F' r. The diagonal D holds each dual's
distance from the ends of its range, so few duals need clipping, and further rounds repair what clipping
undid. For the model's own duals, D is the loss's curvature and the step is Newton's, which shows whether the
free columns separate the rows.

Source: the affine scaling of Dikin, "Iterative solution of problems of linear and quadratic programming"
(1967).
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from .._kernels.arrays import Floats, Indices
from ..certificate.dual import NEGLIGIBLE_SUM, Bound, clipped
from ..certificate.dual_blocks import BlockDuals
from ..certificate.primal import Point, theta_of
from ..certificate.proof import Candidate, is_own
from ..certificate.separation import judged_ray
from ..problem.blocks import BlockProblem
from ..problem.loss import EVERY_ROW
from ..problem.penalty import Penalty
from ..problem.problem import Problem
from .iterate import Iterate
from .linalg.cholesky import Cholesky
from .linalg.conjugate_gradients import conjugate_gradients
from .linalg.hessian import Hessian
from .linalg.preconditioner import LARGEST_FACTOR, hessian_matrix

MOST_ROUNDS = 5  # each leaves a far smaller error, unless the guess is too poor to be worth repairing
MOST_PRODUCTS = 300  # of conjugate gradients, where the free columns are too many to factorise
CANCELLED = 1e-9  # a dual that falls below this share of its old size becomes 0, as in a separated category
# Below this objective, relative to the smallest class's cost, every iterate is tested for separation. That
# usually ends a fit long before the certificate's `vanishing_objective`, which needs no test.
SEPARATED_LOSS = 1e-6
# A ray's entries below this share of the largest are coefficients that are still converging.
LEAST_PART = 1e-3
NOISE = 1e-12  # under a nonsmooth loss, a dual below this share of its row's cost is a rounding error
JITTER = 1e-14  # added to the equations' diagonal, so that redundant ones share rounding errors by their size

Sums = TypeVar("Sums")


def with_feasible_duals(problem: BlockProblem, iterates: Iterator[Iterate]) -> Iterator[Iterate]:
    """The iterates, with candidates that repair their duals if the certificate could not use them otherwise.

    The certificate can make the duals sum to zero by itself in memory, and for a plain classification in
    blocks.
    """
    sample = problem.sample
    is_balanced = problem.is_in_memory or sample.loss.is_plain or not sample.design.intercept
    needs_none = sample.penalty.holds_every_column or (not sample.penalty and sample.loss.is_smooth)
    if is_balanced and needs_none:  # without any penalty, Newton's step meets the equations
        return iterates
    return map(partial(_with_repair, problem), iterates)


def _with_repair(problem: BlockProblem, iterate: Iterate) -> Iterate:
    """If the classes separate, the objective falls to zero and the gap does not. So it asks for a proof."""
    sample, is_tiny = problem.sample, iterate.objective < SEPARATED_LOSS * problem.class_costs.min()
    seems_separated = is_tiny and sample.loss.targets is None and _may_separate(sample)
    expected_gap = 0.0 if seems_separated else iterate.expected_gap
    candidate = partial(_repaired, problem, iterate.candidate)
    return replace(iterate, expected_gap=expected_gap, candidate=candidate)


def _may_separate(problem: Problem) -> bool:
    return problem.loss.has_asymptote and len(problem.penalty.free_columns) > 0


def _repaired(problem: BlockProblem, make: Callable[[], Candidate]) -> Candidate:
    candidate = make()
    if isinstance(candidate.duals, Bound) and candidate.duals.problem.design is not problem.sample.design:
        candidate = candidate._replace(duals=candidate.duals.duals)
    equations = _Equations(problem, candidate)
    ray = equations.ray() if _may_separate(problem.sample) else None
    if isinstance(candidate.duals, Bound) and candidate.duals.value > 0 and not problem.penalty.has_bounds:
        return candidate._replace(ray=ray)
    return candidate._replace(duals=equations.solution(_as_function(candidate)), ray=ray)


class _Equations:
    """The equations X_F' r = 0 at one candidate's model."""

    def __init__(self, problem: BlockProblem, candidate: Candidate) -> None:
        sample, model = problem.sample, candidate.model
        self.problem, self.theta, self.point = problem, sample.penalty.clip(theta_of(model)), None
        if problem.is_in_memory:
            self.point = model if is_own(model, Point, sample) else Point(sample, self.theta)
        self.columns = sample.penalty.free_columns if sample.penalty else np.arange(sample.design.n_columns)
        self.is_free = np.zeros(sample.shape, bool)
        self.is_free[self.columns], self.is_free[-1] = True, sample.design.intercept
        up = np.ones(sample.shape)
        self.is_inside = self.is_free & ~(self._is_held(up) | self._is_held(-up))

    def solution(self, guess: BlockDuals) -> BlockDuals:
        is_equation = self.is_inside
        for _ in range(MOST_ROUNDS):
            sums, sizes = self._sum(partial(_sums, guess))
            is_unmet = self.is_free & (np.abs(sums) > NEGLIGIBLE_SUM / 2 * sizes) & ~self._is_held(sums)
            if not is_unmet.any():
                break
            is_equation = is_equation | is_unmet
            guess = partial(_moved, guess, self._step(guess, sums, is_equation))
            if self.point is not None:
                guess = partial(_given, guess(self.point))
        return guess

    def ray(self) -> Floats:
        """A direction for the certificate to test for separation.

        Theta itself shows a complete separation, and Newton's step shows one of only some rows. The test of
        theta here only chooses between the two, since the certificate trusts no solver's verdict.
        """
        if judged_ray(self.problem, self.theta, 0.0)[1]:
            return self.theta
        sums, sizes = self._sum(partial(_sums, _model_duals))
        step = self._step(_model_duals, sums, self.is_inside)
        # |step| times the column's typical entry.
        parts = np.abs(step) * self._sum(_squares) / (sizes + 1e-300)
        return step * (parts >= LEAST_PART * parts.max())

    def _step(self, guess: BlockDuals, sums: Floats, is_equation: NDArray[np.bool_]) -> Floats:
        columns, step = np.flatnonzero(is_equation[:-1].any(axis=1)), np.zeros_like(sums)
        if (len(columns) + 1) * sums.shape[1] > LARGEST_FACTOR:
            inverse = is_equation / (self._sum(partial(_diagonal, guess)) + 1e-300)
            return conjugate_gradients(
                lambda direction: self._sum(partial(_product, guess, direction)),
                sums * is_equation,
                partial(np.multiply, inverse),
                lambda _, left: left < 1e-20,
                MOST_PRODUCTS,
            )[0]
        if (kept := is_equation[np.append(columns, -1)].ravel()).any():
            matrix = self._sum(partial(_matrix, guess, columns))[np.ix_(kept, kept)]
            step[is_equation] = Cholesky(matrix).solve(sums[is_equation])
        return step

    def _is_held(self, direction: Floats) -> NDArray[np.bool_]:
        return np.pad(self.problem.penalty.is_held(self.theta, direction), [(0, 1), (0, 0)])

    def _sum(self, function: Callable[[Point], Sums]) -> Sums:
        if self.point is not None:
            return function(self.point)
        return self.problem.map_reduce(partial(_at_model, function, self.theta))


def _as_function(candidate: Candidate) -> BlockDuals:
    guess = candidate.duals.duals if isinstance(candidate.duals, Bound) else candidate.duals
    if guess is None:
        return partial(_clipped_guess, _model_duals)
    return partial(_clipped_guess, guess if callable(guess) else partial(_given, guess))


# In a fit on blocks, the functions below are sent to each block.


def _at_model(function: Callable[[Point], Sums], theta: Floats, block: Problem) -> Sums:
    return function(Point(block, theta))


def _model_duals(point: Point) -> Floats:
    return point.duals


def _given(duals: Floats, _: Point) -> Floats:
    return duals


def _clipped_guess(guess: BlockDuals, point: Point) -> Floats:
    return clipped(point.problem, guess(point), EVERY_ROW)


def _moved(guess: BlockDuals, step: Floats, point: Point) -> Floats:
    duals = guess(point)
    moved = duals + _metric(point.problem, duals).dual_change(step)
    least, loss = CANCELLED * np.abs(duals), point.problem.loss
    if not loss.is_smooth:
        least += NOISE * np.minimum(loss.costs[:, None], np.abs(duals).max())
    return clipped(point.problem, moved * (np.abs(moved) > least), EVERY_ROW)


def _metric(block: Problem, duals: Floats) -> Hessian:
    return Hessian(block.design, block.loss.room(duals), Penalty())


def _sums(guess: BlockDuals, point: Point) -> tuple[Floats, Floats]:
    """X' duals, and the sizes of its terms."""
    design, duals = point.problem.design, guess(point)
    sizes = design.term_sizes(duals)
    sizes[-1] = np.abs(duals).sum(axis=0)
    return design.rmatvec(duals), sizes


def _squares(point: Point) -> Floats:
    return point.problem.design.column_squares(np.abs(point.duals))


def _matrix(guess: BlockDuals, columns: Indices, point: Point) -> Floats:
    block, duals = point.problem, guess(point)
    metric = _metric(block, duals)
    if block.loss.is_smooth:
        return hessian_matrix(metric, columns)
    rows = np.flatnonzero(metric.curvature)  # few duals are inside their range at a vertex
    squares = block.design.column_squares(np.abs(duals))[np.append(columns, -1), 0]
    return block.design.take(rows).gram(metric.curvature[rows, 0], columns) + np.diag(JITTER * squares)


def _diagonal(guess: BlockDuals, point: Point) -> Floats:
    return point.problem.design.column_squares(_metric(point.problem, guess(point)).row_diagonals)


def _product(guess: BlockDuals, direction: Floats, point: Point) -> Floats:
    return _metric(point.problem, guess(point)).times(direction)
