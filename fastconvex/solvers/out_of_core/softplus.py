"""Smooths a piecewise-linear loss by the exponential method of multipliers, with no memory for each row.

Each round minimises a softplus in place of the kink. At a residual r, its dual is a share a = sigmoid(z +
rho r) of the way along its range. The next round has z = logit(a). So z is a sum of terms rho r, which are
linear in the row, and one vector of coefficients holds the multipliers of all rows.

Source: Tseng and Bertsekas, "On the convergence of the exponential multiplier method for convex programming"
(1993), with the binary entropy since the duals have two bounds.
"""

from dataclasses import dataclass

import numpy as np

from ..._kernels.arrays import Floats
from ...certificate.primal import Point
from ...problem.classification import margin_loss
from ...problem.problem import Problem
from ..piecewise.programme import scalar_loss

LEAST_CURVATURE = 1e-14  # per unit of cost. Rows with less are left out of the Hessian.


@dataclass(frozen=True)
class Smoothing:
    rho: float
    summed_rho: float = 0.0  # the earlier rounds' rho, summed
    summed_theta: Floats | None = None  # their coefficients, each times its rho, summed
    rounds: int = 0

    def after(self, theta: Floats, growth: float) -> "Smoothing":
        """The next round, when this one has ended at theta."""
        summed_theta = self.rho * theta + (0 if self.summed_theta is None else self.summed_theta)
        return Smoothing(growth * self.rho, self.summed_rho + self.rho, summed_theta, self.rounds + 1)


@dataclass(frozen=True)
class _Smoothed(Problem):
    """The logistic loss of rho * scores + offsets, over rho, plus slopes * (kinks - scores)."""

    rho: float
    offsets: Floats
    kinks: Floats
    slopes: Floats | None  # the ends of the duals' ranges that are nearer zero. A hinge has none

    def summed_loss(
        self, scores: Floats, duals: Floats | None = None, curvature: Floats | None = None
    ) -> float:
        loss = super().summed_loss(self.rho * scores + self.offsets, duals, curvature)
        if curvature is not None:
            curvature *= self.rho * (curvature > LEAST_CURVATURE * self.loss.costs[:, None])
        if self.slopes is None:
            return loss / self.rho
        if duals is not None:
            duals += self.slopes
        return loss / self.rho + float(np.vdot(self.slopes, self.kinks - scores))


def loss_and_duals(problem: Problem, theta: Floats) -> tuple[float, Floats, Floats, Floats]:
    """The summed loss of a block from `smooth`, its scores, its duals and X' duals."""
    if not isinstance(problem, _Smoothed):
        point = Point(problem, theta)
        return point.value, point.scores, point.duals, point.correlations
    scores = problem.design.finite(problem.design.scores(theta))
    duals = np.empty_like(scores)
    return problem.summed_loss(scores, duals), scores, duals, problem.design.rmatvec(duals)


def smooth(block: Problem, smoothing: Smoothing | None) -> Problem:
    """The block's problem with its loss smoothed, or the block itself if there is no smoothing."""
    if smoothing is None:
        return block
    loss, slopes = scalar_loss(block), None
    kinks, widths = loss.kinks[:, None], loss.signed_costs
    offsets = -(smoothing.summed_rho + smoothing.rho) * kinks
    if smoothing.summed_theta is not None:
        offsets += block.design.scores(smoothing.summed_theta)
    if not loss.has_flat_region:
        low, high = loss.dual_range
        slopes, widths = np.where(high > -low, [low, high - low], [high, low - high])
        offsets += np.log(high / -low)  # so that a row on its kink starts with a dual of 0
    logistic = margin_loss("logistic", widths.ravel())
    return _Smoothed(block.design, logistic, block.penalty, smoothing.rho, offsets, kinks, slopes)
