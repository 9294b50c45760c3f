"""Detects kinks, the points where a function is not differentiable.

Near a kink the gradient never becomes small, so the usual stopping rules would never be met.
"""

import math

import numpy as np

from .._kernels.arrays import Floats
from .oracles.oracle import Evaluation, Oracle, norm

WINDOWS = 10, 50  # the shortest and longest window, in iterations. BFGS needs about one for each unknown
HALVINGS = 12  # of the tested segment. Over a long segment, many kinks look like a smooth curve


class Kinks:
    """Watches a run in windows of iterations, and looks for a kink after a window of little progress."""

    def __init__(self, oracle: Oracle, start: Evaluation) -> None:
        self.are_found = False
        self._oracle, self._first, self._size = oracle, start, int(np.clip(len(start.x), *WINDOWS))
        self._n_points = self._next_test = 0

    def slow_change(self, point: Evaluation, limit: float) -> float:
        """The change in value over a window that ends here, if under `limit` and near a kink. Else inf."""
        self._n_points += 1
        if self._n_points % self._size:
            return math.inf
        first, self._first = self._first, point
        if not (change := abs(first.value - point.value)) < limit:
            return math.inf
        if not self.are_found and self._n_points >= self._next_test:
            self.are_found = is_near_kink(self._oracle, point, norm(point.x - first.x))
            self._next_test = 3 * self._n_points // 2  # so that a smooth function is rarely tested
        return change if self.are_found else math.inf


def is_near_kink(oracle: Oracle, point: Evaluation, distance: float) -> bool:
    """Halving a segment quarters its second difference on a curve, but only halves it across a kink."""
    slope = oracle.least_subgradient(point)
    move = distance / (norm(slope) or 1.0) * slope
    box = oracle.active_bounds(point)  # this excludes the L1 term's kinks, which every method handles exactly
    start, end = (np.clip(point.x + side * move, *box) for side in (-1, 1))

    def values_at(shares: Floats) -> list[float]:
        return [oracle.at(start + share * (end - start)).value for share in shares]

    shares, largest = np.linspace(0, 1, 3), []
    values = np.array(values_at(shares))
    for _ in range(HALVINGS):
        between = (shares[:-1] + shares[1:]) / 2
        shares, values = np.insert(shares, [1, 2], between), np.insert(values, [1, 2], values_at(between))
        differences = np.abs(np.diff(values, 2))
        largest.append(differences[most := differences.argmax()])
        shares, values = shares[most : most + 3], values[most : most + 3]
    return bool(largest[-1] > max(largest[-5] / 64, 30 * oracle.rounding_error(point)))
