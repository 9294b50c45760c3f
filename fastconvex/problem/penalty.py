"""The elastic net, sum of f_j (l2 / 2 w_j^2 + l1 |w_j|), within bounds low_j <= w_j <= high_j.

It is a function of theta = (w, b). The intercept b, theta's last row, has neither a penalty nor bounds.
Unless the user says otherwise, every factor f_j is 1 and every bound is infinite.

Solvers treat the L2 part as they do the loss, so their gradients include `ridge`. The L1 part and the bounds
are not smooth, and solvers reach them through `prox`, `kkt_violation` and `terms`.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._kernels.arrays import EPSILON, Floats, Indices

WEIGHTS, INTERCEPT = slice(-1), -1  # the rows of theta that are penalised, and the one that is not
AT_BOUND = 1e-12  # a relative distance from a bound that the rounding of a step may leave


class ByColumn(NamedTuple):
    """The penalty factors and bounds. Each has the shape (columns, 1), and applies to every output."""

    factors: Floats
    low: Floats
    high: Floats


class Terms(NamedTuple):
    """The part that is not smooth, for some coordinates x: sum of thresholds * |x|, within bounds."""

    thresholds: Floats
    low: Floats
    high: Floats

    def take(self, places: Indices | slice) -> "Terms":
        """The terms at some indices of the flattened arrays."""
        return Terms(*(each.ravel()[places] for each in self))

    def steepest_descent(self, x: Floats, gradient: Floats) -> Floats:
        """By coordinate, the steepest rate of descent of the terms plus a function with this gradient."""
        rightward = np.where(x < self.high, -gradient - np.where(x < 0, -1, 1) * self.thresholds, -np.inf)
        leftward = np.where(x > self.low, gradient + np.where(x > 0, 1, -1) * self.thresholds, -np.inf)
        return np.maximum(rightward, leftward)

    def violations(self, x: Floats, gradient: Floats) -> Floats:
        """The distance from minus the gradient to the subdifferential."""
        return np.maximum(self.steepest_descent(x, gradient), 0)

    def face(self, x: Floats) -> tuple[Floats, Floats]:
        """The ends of the interval around x on which the terms are linear. On a kink, x is an end."""
        has_kink = self.thresholds > 0
        left = np.where(has_kink & (x >= 0), np.maximum(self.low, 0), self.low)
        return left, np.where(has_kink & (x <= 0), np.minimum(self.high, 0), self.high)

    def is_inside(self, x: Floats) -> NDArray[np.bool_]:
        """Whether x can move either way on its face. Under plain L1, that is the support."""
        left, right = self.face(x)
        return (left < x) & (x < right)


@dataclass(frozen=True)
class Penalty:
    l2: float = 0.0
    l1: float = 0.0
    by_column: ByColumn | None = None
    damping: Floats | None = None  # extra curvature in `diagonal` and `ridge`, for each row of theta

    def __bool__(self) -> bool:
        return self.l2 > 0 or self.l1 > 0 or self.by_column is not None

    @property
    def is_l2(self) -> bool:
        """Whether it is a pure L2 penalty that is the same on every column, without bounds."""
        return self.l2 > 0 and not self.l1 and self.by_column is None

    @property
    def has_bounds(self) -> bool:
        columns = self.by_column
        return columns is not None and bool(np.isfinite(columns.low).any() or np.isfinite(columns.high).any())

    @property
    def is_smooth(self) -> bool:
        return not self.l1 and not self.has_bounds

    @property
    def free_columns(self) -> Indices:
        """The columns whose factor is zero."""
        return np.empty(0, np.int64) if self.by_column is None else np.flatnonzero(self._factors == 0)

    @property
    def holds_every_column(self) -> bool:
        """Whether every column is penalised. On any other, the duals must meet the equation X' duals = 0."""
        return bool(self) and (self.by_column is None or bool(self.by_column.factors.all()))

    def value(self, theta: Floats) -> float:
        weights = theta[WEIGHTS]
        if not self.allows(theta):
            return np.inf
        smooth = self.l2 / 2 * float(np.vdot(self._weighted(weights), weights)) if self.l2 else 0.0
        return smooth + self.l1 * self.l1_norm(theta) if self.l1 else smooth

    def conjugate(self, correlations: Floats) -> float:
        """max over w of correlations . w - value(w), which the dual objective loses. It may be infinite."""
        slopes = correlations[WEIGHTS]
        if self.by_column is None and self.l2:
            beyond = np.maximum(np.abs(slopes) - self.l1, 0) if self.l1 else slopes
            return float(np.vdot(beyond, beyond)) / (2 * self.l2)
        thresholds, curvature = self.l1 * self._factors, self.l2 * self._factors
        beyond = np.abs(slopes) - thresholds * (1 + 4 * EPSILON)  # allows for the rounding of rescaled duals
        if self.by_column is None:
            return 0.0 if beyond.max() <= 0 else np.inf
        with np.errstate(divide="ignore", invalid="ignore"):
            best = np.where(beyond <= 0, 0, np.sign(slopes) * beyond / curvature)
        best = np.clip(best, self.by_column.low, self.by_column.high)
        if not np.isfinite(best).all():
            return np.inf
        return float(np.sum(slopes * best - thresholds * np.abs(best) - curvature / 2 * best * best))

    def ridge(self, theta: Floats) -> Floats:
        """The gradient of the L2 part, which is also its Hessian times theta."""
        gradient = self.l2 * theta
        gradient[INTERCEPT] = 0
        if self.by_column:
            gradient[WEIGHTS] *= self._factors
        return gradient if self.damping is None else gradient + self.damping * theta

    def diagonal(self, shape: tuple[int, ...], columns: Indices | None = None) -> Floats:
        """The L2 part's Hessian, shaped like theta or like its rows for `columns` and the intercept."""
        damping = 0 if self.damping is None else self.damping[WEIGHTS]
        return _by_coordinate(self.l2 * self._factors + damping, 0, shape, columns)

    def thresholds(self, shape: tuple[int, ...], columns: Indices | None = None) -> Floats:
        """Each coordinate's factor in the L1 part, shaped as `diagonal` is."""
        return _by_coordinate(self.l1 * self._factors, 0, shape, columns)

    def terms(self, shape: tuple[int, ...], columns: Indices | None = None) -> Terms:
        """The thresholds and bounds, shaped as `diagonal` is."""
        low, high = self.by_column[1:] if self.by_column else (-np.inf, np.inf)
        ends = _by_coordinate(low, -np.inf, shape, columns), _by_coordinate(high, np.inf, shape, columns)
        return Terms(self.thresholds(shape, columns), *ends)

    def terms_at(self, columns: Indices) -> Terms:
        """The terms for one weight of each of these columns, which may repeat."""
        return self.terms((0, 1), columns).take(WEIGHTS)

    def clip(self, theta: Floats) -> Floats:
        """The nearest coefficients within the bounds. Without any, that is theta itself."""
        if self.by_column is None:
            return theta
        return np.vstack([np.clip(theta[WEIGHTS], self.by_column.low, self.by_column.high), theta[INTERCEPT]])

    def clip_step(self, theta: Floats, step: Floats) -> Floats:
        """The nearest step that ends within the bounds, to rounding."""
        if self.by_column is None:
            return step
        return np.clip(step, *(ends - theta for ends in self.terms(theta.shape)[1:]))

    def allows(self, theta: Floats) -> bool:
        return self.by_column is None or np.array_equal(self.clip(theta), theta)

    def is_held(self, theta: Floats | None, direction: Floats) -> NDArray[np.bool_]:
        """For each weight, whether the direction leads across a bound that theta, if given, is on."""
        if self.by_column is None:
            return np.zeros(direction[WEIGHTS].shape, bool)
        bounds = np.where(direction[WEIGHTS] > 0, self.by_column.high, self.by_column.low)
        is_near = True if theta is None else np.abs(theta[WEIGHTS] - bounds) <= AT_BOUND * np.abs(bounds)
        return np.isfinite(bounds) & is_near

    def l1_norm(self, theta: Floats) -> float:
        return float(self._weighted(np.abs(theta[WEIGHTS])).sum())

    def dual_norms(self, correlations: Floats, theta: Floats | None = None) -> Floats:
        """For each weight, the least `l1` that keeps it from growing, or 0 if it is free or `is_held`."""
        sizes = np.abs(correlations[WEIGHTS])
        if self.by_column is None:
            return sizes
        counts = (self.by_column.factors > 0) & ~self.is_held(theta, correlations)
        return np.divide(sizes, self._factors, out=np.zeros_like(sizes), where=counts)

    def l1_change(self, theta: Floats, step: Floats) -> float:
        """How much a step raises the L1 part. Terms are subtracted first, so a fine step keeps its digits."""
        changes = np.abs(theta[WEIGHTS] + step[WEIGHTS]) - np.abs(theta[WEIGHTS])
        return self.l1 * float(self._weighted(changes).sum())

    def prox(self, theta: Floats, curvature: Floats) -> Floats:
        """The x that minimises the terms plus sum curvature (x - theta)^2 / 2: soft thresholding, clipped."""
        sizes = np.maximum(np.abs(theta) - self.thresholds(theta.shape) / curvature, 0)
        return self.clip(np.sign(theta) * sizes)

    def kkt_violation(self, theta: Floats, gradient: Floats) -> Floats:
        """For each weight, the distance from minus the gradient to the subdifferential of the terms."""
        return self.terms(theta.shape).violations(theta, gradient)[WEIGHTS]

    @property
    def _factors(self) -> Floats | float:
        return 1.0 if self.by_column is None else self.by_column.factors

    def _weighted(self, by_weight: Floats) -> Floats:
        return by_weight if self.by_column is None else self.by_column.factors * by_weight


def _by_coordinate(
    weights: Floats | float, intercept: float, shape: tuple[int, ...], columns: Indices | None
) -> Floats:
    values = np.empty(shape if columns is None else (len(columns) + 1, shape[1]))
    values[WEIGHTS] = weights[columns] if isinstance(weights, np.ndarray) and columns is not None else weights
    values[INTERCEPT] = intercept
    return values
