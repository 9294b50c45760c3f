"""The first steps of proximal Newton on a copy of the columns, for a loss with one output.

Problem: minimise the objective itself, roughly, over the working set.

Method: far from the optimum, a quadratic model is out of date after one sweep, and a new one costs a pass
over X and a new scaling of the columns. These "rough" steps need neither. They keep the rows' scores, and
recompute the rows' derivatives from them after each sweep. A coordinate step measures its column's curvature
as it reads the column. The sweeps are in single precision and have no momentum, so steps on a quadratic model
(by_columns.py) take over near the optimum, or as soon as the sweeps are slow or overshoot.

Source: Tseng and Yun, "A coordinate gradient descent method for nonsmooth separable minimization" (2009).
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from ..._kernels import native
from ..._kernels.arrays import Floats, Indices, Singles
from ...certificate.primal import Point
from .column_model import ColumnCopy, penalty_terms
from .settings import SETTINGS
from .sweeps import Changes, Sweeps, visit_costs


class RoughStep(NamedTuple):
    direction: Floats
    gain: float  # as a share of the objective
    is_last: bool  # whether steps on a quadratic model would now do better


def suits_rough_steps(copy: ColumnCopy, point: Point, places: Indices) -> bool:
    """Whether rough steps are likely to beat steps on a quadratic model.

    That model is exact if the curvature is constant, small if many rows have none, and cheap if rows are
    short.
    """
    problem, scores = point.problem, point.scores
    if problem.loss.width > 1 or problem.loss.has_flat_region:
        return False
    if copy.entries(copy.slots(places)).sum() < SETTINGS.rough_entries * len(scores):
        return False
    return not np.array_equal(problem.curvature(scores), problem.curvature(scores + 1))


def rough_step(copy: ColumnCopy, point: Point, places: Indices, gap: float) -> RoughStep:
    """Sweeps until one gains little beside those before it, since the working set is then out of date."""
    descent, random = _Descent(copy, point, places), np.random.default_rng(0)
    total, gain = 0.0, math.inf
    while True:
        previous, (gain, expected) = gain, descent.sweep(random)
        total += gain
        next_gain = gain * gain / previous if previous < math.inf else gain
        is_done = next_gain <= SETTINGS.rough_gap * gap * descent.value
        is_poor = gain < SETTINGS.rough_trust * expected or gain > SETTINGS.rough_rate * previous
        if is_done or is_poor or gain <= SETTINGS.rough_forcing * total:
            return RoughStep(descent.direction(), total / point.value, is_done or is_poor)


class _Descent:
    """Coordinate descent on the objective. Its variables `x` are the coefficients at some places of theta."""

    def __init__(self, copy: ColumnCopy, point: Point, places: Indices) -> None:
        self.point, self.problem, self.places, slots = point, point.problem, places, copy.slots(places)
        self.terms = penalty_terms(self.problem.penalty, self.problem.shape, places)
        entries = copy.entries(slots)
        self.low, self.high = self.terms[:, 2:].T.copy()
        # The longest move in a sweep.
        self.reach = SETTINGS.rough_radius * np.sqrt(entries) / copy.norms[slots]
        self.x, self.intercept_step, self.scores = point.theta.take(places), 0.0, point.scores
        self.near, diagonal = np.arange(len(places)), np.ones(len(places))
        self.kernel = partial(native.sweep_newton, copy.kernel, slots, self.terms, self.x, diagonal)
        self.sweeps = Sweeps(self.x, diagonal, visit_costs(entries), copy.shards, None)
        self.duals, self.curvature = np.empty_like(self.scores), np.empty_like(self.scores)
        self.value = self._renew(self.scores)

    def direction(self) -> Floats:
        direction = np.zeros(self.problem.shape)
        direction[self.places, 0] = self.x - self.point.theta.take(self.places)
        direction[-1] = self.intercept_step
        return direction

    def sweep(self, random: np.random.Generator) -> tuple[float, float]:
        """Returns the actual and the expected gain. A sweep that gains nothing is undone, and is the last."""
        rows, unit = np.empty((len(self.scores), 2), np.float32), float(self.curvature.mean()) or 1.0
        rows[:, 0] = slopes = (self.duals[:, 0] / -unit).astype(np.float32)
        rows[:, 1] = curvature = np.maximum(self.curvature[:, 0] / unit, SETTINGS.rough_floor)
        response = self.problem.design.intercept / curvature.sum()
        changes, before = Changes(rows, self.duals.sum(axis=0) * response / unit), self.x.copy()
        # A few rare columns could otherwise carry a row far past where its curvature holds.
        self.terms[:, 2] = np.maximum(self.low, self.x - self.reach)
        self.terms[:, 3] = np.minimum(self.high, self.x + self.reach)
        self.sweeps.overlap = partial(_overlap, unit, curvature.astype(np.float32), curvature.sum())
        kernel = partial(self.kernel, unit, response, SETTINGS.over_relaxation)
        met = self.sweeps.run(kernel, changes, random.permutation(self.near))
        self.near = self.near[(met >= (SETTINGS.entering - 1) * self.terms[:, 0])[self.near]]
        expected, intercept_step = self.sweeps.gain(met), changes.intercept_step[0]
        # A row's slope has moved by its curvature times the change of its score.
        scores = self.scores + ((rows[:, 0] - slopes) / curvature + intercept_step)[:, None]
        if not (value := self._renew(scores)) < self.value:
            self.x[:] = before
            return 0.0, expected
        gain, self.value, self.scores = self.value - value, value, scores
        self.intercept_step += intercept_step
        return gain, expected

    def _renew(self, scores: Floats) -> float:
        """Fills in the rows' derivatives, and returns the objective."""
        penalty = self.terms[:, 0] @ np.abs(self.x) + self.terms[:, 1] @ self.x**2 / 2
        return self.problem.summed_loss(scores, self.duals, self.curvature) + float(penalty)


def _overlap(unit: float, curvature: Singles, total: float, first: Changes, second: Changes) -> float:
    by_rows = float(first.rows[:, 0] @ (second.rows[:, 0] / curvature))
    return unit * (by_rows - total * float(first.intercept_step @ second.intercept_step))
