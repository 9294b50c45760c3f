"""A problem as a linear or quadratic programme, in which the loss, the L1 term and the bounds look alike.

    minimise theta' D theta / 2 + sum of max(low_i r_i, high_i r_i),  where r = kinks - A theta.

A's first rows are those of X. Each further row picks one coefficient. An L1 term has its kink at zero. A
bound is an exact penalty: its kink is the bound, and its slope is steeper than the loss can be.

At the optimum D theta = A' duals, and a row's dual is `high` or `low` unless the row is on its kink.
"""

from functools import cached_property

import numpy as np

from ..._kernels.arrays import Floats, Indices
from ...data.collinearity import redundant_columns
from ...problem.loss import ScalarLoss
from ...problem.problem import Problem
from ..sampling import spread_sample


class Programme:
    """Its vectors are flat. Theta has an entry for each coefficient, and the others one for each row of A."""

    def __init__(self, problem: Problem, columns: Indices | None = None) -> None:
        """Coefficients that are not among the `columns` stay at zero."""
        design, loss = problem.design, scalar_loss(problem)
        self.problem, self.n_rows, self.columns = problem, design.n_rows, columns
        self.is_used = np.full(problem.shape[0], columns is None)
        self.is_used[-1 if columns is None else np.append(columns, -1)] = True
        self.ridge = problem.penalty.diagonal(problem.shape)[:, 0]
        widths = np.subtract(*loss.dual_range[::-1])
        # At least |X|' |duals|, by the Cauchy-Schwarz inequality.
        self.sizes = np.sqrt(design.finite(design.column_squares(widths))[:, 0]) * np.sqrt(widths.sum())
        slopes, least, most = (each[:, 0] for each in problem.penalty.terms(problem.shape))
        steep = 2 * (self.sizes + slopes + self.ridge * np.abs(np.clip(0, least, most)))
        steep[steep == 0] = 1
        zeros = np.zeros_like(steep)
        terms = np.hstack([[zeros, -slopes, slopes], [least, zeros, steep], [most, -steep, zeros]])
        is_present = (self.is_used & [slopes > 0, np.isfinite(least), np.isfinite(most)]).ravel()
        self.picked = np.flatnonzero(is_present) % len(steep)  # the coefficient that each further row picks
        by_row = [loss.kinks, *(end[:, 0] for end in loss.dual_range)]
        self.kinks, self.low, self.high = np.hstack([by_row, terms[:, is_present]])

    @cached_property
    def redundant(self) -> Indices:
        """Coefficients with no penalty or bound whose columns are combinations of other such columns."""
        is_free = self.is_used & (self.ridge == 0)
        is_free[self.picked] = False
        if not len(free := np.flatnonzero(is_free[:-1])):
            return free
        return redundant_columns(self.problem.design, *([] if is_free.all() else free.tolist()))

    def times(self, theta: Floats) -> Floats:
        """A theta"""
        return np.concatenate([self.problem.design.scores(theta[:, None])[:, 0], theta[self.picked]])

    def slopes(self, theta: Floats, duals: Floats) -> Floats:
        """A' duals - D theta, which is zero at the optimum."""
        by_rows = self.problem.design.rmatvec(duals[: self.n_rows, None])[:, 0]
        return self.is_used * (by_rows + self.by_coefficient(duals) - self.ridge * theta)

    def by_coefficient(self, by_row: Floats) -> Floats:
        """For each coefficient, the sum over the further rows of A that pick it."""
        return np.bincount(self.picked, by_row[self.n_rows :], len(self.ridge)).astype(np.float64)

    def model(self, theta: Floats, residuals: Floats) -> tuple[Floats, float]:
        """The nearest coefficients within the bounds, and their objective."""
        problem, rows = self.problem, slice(self.n_rows)
        allowed = problem.penalty.clip(theta[:, None])
        is_kept = np.array_equal(allowed[:, 0], theta)
        scores = (self.kinks[rows] - residuals[rows])[:, None] if is_kept else problem.design.scores(allowed)
        return allowed, problem.penalty.value(allowed) + problem.summed_loss(scores)


def is_programme(problem: Problem) -> bool:
    """Whether the loss is piecewise linear, apart from the plain hinge with L2, which hinge/ solves."""
    return not problem.loss.is_smooth and not (problem.is_plain and problem.penalty.is_l2)


def scalar_loss(problem: Problem) -> ScalarLoss:
    assert isinstance(problem.loss, ScalarLoss)
    return problem.loss


def typical_residual(problem: Problem, theta: Floats) -> float:
    """The median deviation of the residuals from their median, leaving out ties. The hinge's unit is 1."""
    if problem.loss.targets is None:
        return 1.0
    for rows in (spread_sample(problem), problem):
        kinks = scalar_loss(rows).kinks
        residuals = kinks - rows.design.finite(rows.design.scores(theta))[:, 0]
        distances = np.abs(residuals - np.median(residuals))
        if len(distances := distances[distances > 1e-12 * np.abs(kinks).mean()]):
            return float(np.median(distances))
    return float(np.abs(kinks).mean()) or 1.0
