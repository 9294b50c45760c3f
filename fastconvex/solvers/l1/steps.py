"""How each step of proximal Newton is found: with a Gram matrix, or by descent on a copy of the columns."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ..._kernels.arrays import Floats, Indices
from ...certificate.primal import Point
from ...data.cost import NEGLIGIBLE_WORK, factor_work, hessian_row_work
from ...problem.problem import Problem
from ..linalg.hessian import Hessian
from ..linalg.preconditioner import LARGEST_FACTOR, ROWS_PER_UNKNOWN
from ..smooth.settings import SETTINGS as NEWTON
from .by_columns import project, step_by_columns
from .by_gram import Expansion, step_by_gram
from .column_model import ColumnCopy, ColumnModel
from .coordinate_newton import RoughStep, rough_step, suits_rough_steps
from .settings import SETTINGS
from .working_set import WorkingSet, spread_step

LEAST_MOVE = 1e-9  # if a score moves by less, its secant curvature is mostly rounding


class Step(NamedTuple):
    direction: Floats
    violation: float  # the KKT violation that is left, or one that would cost the bound as much
    hessian: Hessian
    dual_step: Floats  # the step that the duals follow in a proof, which is at least near the direction
    another_dual_step: Callable[[Hessian, Expansion], Floats]
    gram_columns: Indices | None = None  # the columns of the Gram matrix, if the step used one


class Steps:
    """Uses a sample's Gram matrix while that is affordable, or cheaper than descent on columns has been."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.gram_limit = NEWTON.factor_work * problem.pass_work + NEGLIGIBLE_WORK
        self.gram_accuracy = 1e-8 * float(problem.penalty.thresholds(problem.shape).max())
        self.samples, self.growth = 0, 1.0
        self.caution = 1.0  # after failed proofs, steps on columns drop fewer rows and are more exact
        self.floor: Floats | None = None  # the least curvature of each row
        self.copy: ColumnCopy | None = None
        self.is_rough = True  # whether rough steps (coordinate_newton.py) may still be taken

    def at(self, point: Point, damping: float, needed: float, gap: float) -> Step:
        """The step from this point. A proof of `gap` allows a KKT violation of `needed`."""
        problem, working = self.problem, WorkingSet(self.problem, point)
        if problem.loss.has_flat_region:
            damping *= SETTINGS.hinge_damping
        columns, hessian = working.columns(), Hessian.at(problem, point.scores, damping)
        if sample := self._affordable_sample(hessian, len(columns)):
            step, inside = step_by_gram(sample, point, columns, min(needed, self.gram_accuracy))
            direction = spread_step(problem, step, columns)
            violation = max(inside, working.worst_outside(columns))
            return Step(direction, violation, sample, direction, partial(self._gram_step, columns), columns)
        copy = self._covering_copy(working, columns, needed)
        places = working.within_reach(copy.columns, needed)
        projection = partial(self._projection, copy, needed)
        if rough := self._rough_step(copy, point, places, damping, gap):
            violation = needed * max(2, rough.gain / gap)  # which rules out a proof
            return Step(rough.direction, violation, hessian, rough.direction, projection)
        flat = (SETTINGS.flat if self.floor is None else SETTINGS.flat_with_floor) / self.caution
        model = ColumnModel(copy, self._floored(point, hessian), flat, point, places)
        found = step_by_columns(model, point.value, gap, needed, self.caution)
        self.gram_limit = max(
            self.gram_limit * (SETTINGS.gram_growth if found.has_failed else 1), model.sweeps.work
        )
        violation = max(found.violation, working.worst_outside(copy.columns))
        dual_step = found.direction if found.dual_step is None else found.dual_step
        return Step(found.direction, violation, model.hessian, dual_step, projection)

    def overshot(self, start: Point, end: Point) -> None:
        """Sets a floor under the curvature of rows whose secant over a failed step far exceeded it.

        Damping would give curvature to every row, which shortens all steps, and leaves no flat rows to leave
        out.
        """
        moves = np.abs(end.scores - start.scores).max(axis=1, keepdims=True)
        secants = np.abs(end.duals - start.duals) / (moves + LEAST_MOVE)
        met = np.where(secants > SETTINGS.secant_ratio * self.problem.curvature(start.scores), secants, 0)
        self.floor = met if self.floor is None else np.maximum(self.floor, met)

    def _rough_step(
        self, copy: ColumnCopy, point: Point, places: Indices, damping: float, gap: float
    ) -> RoughStep | None:
        """None if a step on a quadratic model is better, as it is for a proof and after a short step."""
        is_cut_short = damping > 0 or self.floor is not None
        self.is_rough = self.is_rough and not is_cut_short and suits_rough_steps(copy, point, places)
        if not self.is_rough:
            return None
        step = rough_step(copy, point, places, gap)
        self.is_rough = not step.is_last
        return step if step.gain > SETTINGS.last_step * gap else None

    def _floored(self, point: Point, hessian: Hessian) -> Hessian:
        if self.floor is None:
            return hessian
        curvature = np.maximum(self.problem.curvature(point.scores), self.floor)
        self.floor *= SETTINGS.floor_decay
        return Hessian(self.problem.design, curvature, hessian.penalty)

    def _covering_copy(self, working: WorkingSet, columns: Indices, needed: float) -> ColumnCopy:
        allowed = max(needed, SETTINGS.outside * working.worst)
        if self.copy is None or working.worst_outside(self.copy.columns) > allowed:
            self.copy = ColumnCopy(self.problem.design, columns)
        return self.copy

    def _affordable_sample(self, hessian: Hessian, n_columns: int) -> Hessian | None:
        side = (n_columns + 1) * hessian.width
        per_row = hessian_row_work(hessian.design.storage, n_columns, hessian.width)
        fewest = min(hessian.design.n_rows, ROWS_PER_UNKNOWN * side)
        if side > LARGEST_FACTOR or fewest * per_row + factor_work(side) > self.gram_limit:
            return None
        budget = NEWTON.sample_work * self.problem.pass_work + 2 * NEGLIGIBLE_WORK + factor_work(side)
        self.samples += 1
        if not self.problem.penalty.holds_every_column:  # a sample may miss all of a free column's rows
            return hessian
        return hessian.sampled(self.growth * max(fewest, budget / per_row), self.samples)

    def _gram_step(self, columns: Indices, hessian: Hessian, about: Expansion) -> Floats:
        step, _ = step_by_gram(hessian, about, columns, self.gram_accuracy)
        return spread_step(self.problem, step, columns)

    def _projection(self, copy: ColumnCopy, needed: float, hessian: Hessian, about: Expansion) -> Floats:
        places = WorkingSet(self.problem, about).within_reach(copy.columns, needed)
        project(model := ColumnModel(copy, hessian, 0.0, about, places), SETTINGS.mean_share * needed)
        return model.direction()
