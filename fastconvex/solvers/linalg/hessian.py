"""The objective's Hessian, l2 I + X' H X, on the rows that have curvature or on a sample of them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..._kernels import native
from ..._kernels.arrays import Floats, Indices
from ...data.cost import hessian_row_work
from ...data.design import Design
from ...problem.loss import ScalarLoss
from ...problem.penalty import Penalty
from ...problem.problem import Problem
from ..sampling import run_bits_for, sample_rows
from .conjugate_gradients import conjugate_gradients
from .singular import damped, singular_columns


@dataclass(frozen=True)
class Hessian:
    design: Design
    curvature: Floats
    penalty: Penalty
    rows: Indices | None = None  # the problem's rows that `design` holds; None for all
    mean_weight: float = 1.0  # a sample's mean importance weight. Its duals must move that many times further

    @classmethod
    def at(cls, problem: Problem, scores: Floats, damping: float = 0.0) -> "Hessian":
        """The Hessian at these scores. `damping` adds that share of the mean curvature to every row."""
        return cls._of_rows(problem, scores, damping).with_definite_matrix(problem)

    def with_definite_matrix(self, problem: Problem) -> "Hessian":
        """The Hessian with a little damping on free columns that are combinations of others."""
        if not len(columns := singular_columns(problem)):
            return self
        diagonal = self.design.column_squares(self.row_diagonals)
        return replace(self, penalty=damped(self.penalty, columns, diagonal))

    @classmethod
    def _of_rows(cls, problem: Problem, scores: Floats, damping: float) -> "Hessian":
        curvature, loss = problem.curvature(scores), problem.loss
        if not loss.has_linear_pieces or (damping and curvature.any()):
            hessian = cls(problem.design, curvature, problem.penalty)
            if damping == 0:
                return hessian
            floor = damping * hessian.row_diagonals.sum() / loss.class_costs.sum() / loss.width
            return replace(hessian, curvature=curvature + floor * loss.costs[:, None])
        rows = np.flatnonzero(curvature[:, 0] > 0)
        if len(rows) == 0:  # the row nearest its kink lends the intercept some curvature
            assert isinstance(loss, ScalarLoss)
            rows = np.abs(loss.kinks - scores[:, 0]).argmin(axis=0, keepdims=True)
            curvature[rows, 0] = loss.max_curvature * loss.costs[rows]
        return cls(problem.design.take(rows), curvature[rows], problem.penalty, rows)

    @property
    def width(self) -> int:
        return self.curvature.shape[1]

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of theta."""
        return self.design.n_columns + 1, self.width

    @property
    def row_work(self) -> float:
        return hessian_row_work(self.design.storage, self.design.n_columns, self.width)

    @cached_property
    def row_diagonals(self) -> Floats:
        """Each row's second derivative by each of its scores."""
        if self.width == 1:
            return self.curvature
        diagonals = np.empty_like(self.curvature)
        native.softmax_diagonal(self.curvature, diagonals)
        return diagonals

    def sampled(self, wanted: float, seed: int) -> "Hessian":
        """About `wanted` rows. Probabilities go as sqrt(curvature), which minimises the mean weight."""
        if wanted > self.design.n_rows / 2:
            return self
        diagonals = self.row_diagonals
        weights = diagonals[:, 0] if self.width == 1 else diagonals @ (1 / (diagonals.sum(axis=0) + 1e-300))
        rows, factors = sample_rows(np.sqrt(weights), wanted, seed, run_bits_for(self.design, wanted))
        if len(rows) == 0:
            return self
        estimates = weights[rows] * factors
        return self.take(rows, factors, float(estimates @ factors / estimates.sum()))

    def take(self, rows: Indices, weights: Floats, mean_weight: float) -> "Hessian":
        """A sample, with its importance weights."""
        curvature = self.curvature[rows] * weights[:, None]
        own = rows if self.rows is None else self.rows[rows]
        return Hessian(self.design.take(rows), curvature, self.penalty, own, mean_weight)

    def without(self, left_out: Indices) -> "Hessian":
        """The Hessian with no curvature in the given entries of a flattened per-row array."""
        curvature = self.curvature.copy()
        curvature.flat[left_out] = 0
        return replace(self, curvature=curvature)

    def without_clipped(self, wanted: Floats, allowed: Floats) -> "Hessian":
        """The Hessian of the duals that are still free, after `wanted` was clipped to `allowed`."""
        clipped = np.abs(allowed - wanted) > 1e-9 * np.abs(wanted)
        return self.without(np.flatnonzero(clipped & (allowed == 0) if self.width > 1 else clipped))

    def times(self, direction: Floats) -> Floats:
        return self.design.hessian_product(self.curvature, direction) + self.penalty.ridge(direction)

    def dual_change(self, direction: Floats) -> Floats:
        """How a step changes the rows' duals, to first order."""
        change = self.design.scores(-direction)
        native.apply_row_hessians(self.curvature, change)
        return change

    def solve(
        self,
        right_side: Floats,
        precondition: Callable[[Floats], Floats],
        is_enough: Callable[[Floats, float], bool],
        most_steps: int,
    ) -> tuple[Floats, int]:
        return conjugate_gradients(self.times, right_side, precondition, is_enough, most_steps)
