"""Backfitting, for a smooth loss of one score with the L2 penalty, on one-hot fields and a few numbers.

Problem: minimise |w|^2 / 2 + sum of c_i loss(x_i . w + b), where x_i has at most one entry in each field.

Method: an iteration is one sweep of block Gauss-Seidel on the quadratic model. The numbers and the intercept
are one block, and each field's block is diagonal. Nested fields are collinear, and sweeps would hardly move
weight between them, so that is done directly. The step minimises the model over the plane of the fields'
direction and the last step, as conjugate gradients would.

Source: Hastie and Tibshirani, "Generalized Additive Models" (1990), and Ghosh, Hastie and Owen, "Backfitting
for large scale crossed random effects regressions" (2022), who move weight to the intercept in that way.
"""

import math
from collections.abc import Callable
from functools import partial, reduce

import numpy as np

from ..._kernels import native
from ..._kernels.arrays import EPSILON, Floats
from ...certificate.proof import Candidate
from ...data.cost import SUM_WORK
from ...problem.problem import Problem
from ...runtime.workers import SHARED_WORK, Block, row_blocks
from ..dual import coordinate_ascent
from ..iterate import Iterate, Iterates, Target
from ..linalg.cholesky import Cholesky
from ..linear_rate import steps_needed
from .fields import Fields, fields_of
from .line_search import ROUNDING
from .settings import BACKFITTING as SETTINGS


def applies(problem: Problem) -> bool:
    design, loss = problem.design, problem.loss
    return (
        not design.storage.stores_zeros
        and design.storage.n_entries >= SETTINGS.least_entries * design.n_columns
        and design.intercept
        and loss.is_smooth
        and loss.width == 1
        and coordinate_ascent.applies(problem)
        and design.remembered(fields_of) is not None
    )


def solve(problem: Problem, target: Target, start: Floats | None) -> Iterates:
    fields = problem.design.remembered(fields_of)
    assert fields is not None
    method, gaps, proofs = _Backfitting(problem, fields, start), list[float](), 0
    while True:
        theta, gap = method.theta(), method.begin_sweep()
        yield Iterate(theta, method.objective, gap, partial(Candidate, theta, method.duals))
        gaps.append(min([gap, *gaps[-1:]]))
        proofs += gap <= target.gap
        is_slow = steps_needed(gaps, target.gap, SETTINGS.window) > SETTINGS.patience
        if is_slow or proofs > SETTINGS.most_proofs or not method.step(method.sweep()):
            return theta


class _Backfitting:
    """Coefficients are in the user's units, in an array by code (fields.py). Those of code 0 stay zero."""

    def __init__(self, problem: Problem, fields: Fields, start: Floats | None) -> None:
        self.problem, self.fields, design = problem, fields, problem.design
        theta, self.intercept = problem.null_model() if start is None else start, int(fields.places[-1])
        self.weights, self.ridge, self.last_step = np.zeros((3, self.intercept + 1 + len(fields.numbers)))
        self.weights[fields.places] = design.scaled(theta)[:, 0]
        self.ridge[fields.places] = design.scaled(problem.penalty.diagonal(problem.shape), -2)[:, 0]
        self.inverse_ridge = np.divide(1, self.ridge, out=np.zeros_like(self.ridge), where=self.ridge > 0)
        by_row = np.zeros((6, design.n_rows, 1))
        self.scores, self.duals, self.curvature, self.number_change, self.change, self.last_change = by_row
        self.scores[:] = theta[-1] if start is None else design.scores(theta)
        self.objective = self._evaluate(self.weights)

    def theta(self) -> Floats:
        return self.problem.design.scaled(self.weights[self.fields.places, None], -1)

    def begin_sweep(self) -> float:
        """Finds the step on the numeric columns, and the fields' gradient. Returns the expected gap.

        That step cancels the numeric columns' gradient, which would be most of the gap if they are large.
        """
        gain, sums = self._step_numbers(), self._sums_by_code()
        self.descent = sums[:, 0] - self.ridge * self.weights
        self.descent[self.intercept :] = 0
        self.inverse_diagonal = (self.ridge > 0) / (sums[:, 1] + self.ridge + 1e-300)
        excess = gain + float(self.descent * self.inverse_ridge @ self.descent) / 2
        return excess / max(self.objective - excess, self.objective / 2, 1e-300) + EPSILON

    def sweep(self) -> Floats:
        """Returns the fields' direction, and leaves its scores in `change`."""
        (codes, _, spans, _, nestings), direction = self.fields, np.zeros_like(self.weights)
        explained: Floats | float = 0.0  # the part of a field's descent that earlier steps have used up
        for field, span in enumerate(spans[:-1]):
            if field:
                earlier = codes[field - 1], direction[spans[field - 1]]
                add = partial(native.step_and_sum, *earlier, codes[field], self.curvature, self.change)
                explained = self._sum(add, direction[span].shape)
            direction[span] = (self.descent[span] - explained) * self.inverse_diagonal[span]
        self._over_rows(partial(native.add_step, codes[field], direction[span], self.change))
        start = self.weights + self.number_step
        moved = start + direction
        for nesting in nestings:
            native.rebalance(nesting, self.ridge, self.duals, self.curvature, moved, self.change)
        return moved - start

    def step(self, direction: Floats) -> bool:
        """Returns False if no step descends."""
        of_new, of_last = self._lowest_in_plane(direction)
        changes = self.number_change, self.change, self.last_change
        self._over_rows(partial(native.move_scores, of_new, of_last, *changes, self.scores))
        step = self.number_step + of_new * direction + of_last * self.last_step
        for _ in range(SETTINGS.most_halvings):
            if (objective := self._evaluate(self.weights + step)) <= self.objective * (1 + ROUNDING):
                self.weights, self.objective, self.last_step = self.weights + step, objective, step
                return bool(step.any())
            step /= 2
            self.last_change /= 2
            self.scores -= self.last_change
        return False

    def _step_numbers(self) -> float:
        """Finds Newton's step on the numeric and constant columns, and moves the duals. Returns its gain."""
        numbers, block = self.fields.numbers, slice(self.intercept, None)
        add, side = partial(native.sum_numbers, numbers, self.duals, self.curvature), len(numbers) + 1
        sums = self.problem.design.finite(self._sum(add, (side + 1, side), side))
        descent = sums[-1] - self.ridge[block] * self.weights[block]
        step = Cholesky(sums[:-1] + np.diag(self.ridge[block])).solve(descent)
        self.number_step = np.append(np.zeros(self.intercept), step)
        move = partial(native.step_numbers, numbers, step, self.curvature, self.duals, self.number_change)
        self._over_rows(move, side)
        return abs(float(step @ descent)) / 2

    def _sums_by_code(self) -> Floats:
        """Each code's sums of the duals and the curvature. A coarse field's follow from a finer field's."""
        (codes, _, spans, _, nestings), workers = self.fields, self.problem.design.workers
        sums, nested = np.zeros((len(self.weights), 2)), {each.coarse.start: each for each in nestings}

        def add(field: int) -> None:
            native.sum_by_code(codes[field], self.duals, self.curvature, sums[spans[field]])

        finest = [field for field, span in enumerate(spans[:-1]) if span.start not in nested]
        is_shared = SETTINGS.code_work * len(finest) * len(self.scores) >= SHARED_WORK
        (workers if is_shared else workers.alone()).map(add, finest)
        for span in spans[:-1]:
            if span.start in nested:
                native.sum_by_parent(nested[span.start], self.duals, self.curvature, sums)
        return sums

    def _lowest_in_plane(self, direction: Floats) -> tuple[float, float]:
        """The multiples of the direction and the last step that minimise the quadratic model."""
        plane = np.array([direction, self.last_step])
        add = partial(native.plane_curvature, self.curvature, self.change, self.last_change)
        products = self._sum(add, (3,))
        new, mixed, last = (products + (plane * self.ridge @ plane.T).flat[[0, 1, 3]]).tolist()
        by_new, by_last = (plane @ self.descent).tolist()
        if (determinant := new * last - mixed * mixed) > 1e-9 * new * last:
            of_new = (last * by_new - mixed * by_last) / determinant
            return of_new, (by_last - mixed * of_new) / last
        return (by_new / new if new > 0 else 0.0), 0.0

    def _evaluate(self, weights: Floats) -> float:
        loss = self.problem.summed_loss(self.scores, self.duals, self.curvature)
        return loss + float(weights * self.ridge @ weights) / 2

    def _over_rows(self, kernel: Callable[[int, int], None], lines: int = 1) -> None:
        self.problem.design.over_rows(kernel, SETTINGS.code_work * lines * len(self.scores))

    def _sum(self, add: Callable[[int, int, Floats], None], shape: tuple[int, ...], lines: int = 1) -> Floats:
        def run(block: Block) -> Floats:
            add(*block, sums := np.zeros(shape))
            return sums

        work = SETTINGS.code_work * lines * len(self.scores)
        blocks = row_blocks(len(self.scores), work, most=max(2, work / (SUM_WORK * math.prod(shape))))
        return reduce(np.add, self.problem.design.workers.map(run, blocks))
