"""Noticing that a run is among kinks. No gradient is small there, so the usual rules would never stop it."""

import math

import numpy as np

from .._kernels.arrays import Floats
from .oracles.oracle import Evaluation, Oracle, norm

WINDOWS = 10, 50  # the least and the most iterations. BFGS needs about one for each unknown to make headway
HALVINGS = 12  # of a segment. Over a long one, many kinks look like a curve


class Kinks:
    """Watches a run in windows of iterations, and looks for a kink after one in which it has crawled."""

    def __init__(self, oracle: Oracle, start: Evaluation) -> None:
        self.are_met = False
        self._oracle, self._first, self._size = oracle, start, int(np.clip(len(start.x), *WINDOWS))
        self._n_points = self._next_look = 0

    def crawl(self, point: Evaluation, limit: float) -> float:
        """The change over a window that ends here among kinks, if it is under the limit, or infinity."""
        self._n_points += 1
        if self._n_points % self._size:
            return math.inf
        first, self._first = self._first, point
        if not (change := abs(first.value - point.value)) < limit:
            return math.inf
        if not self.are_met and self._n_points >= self._next_look:
            self.are_met = is_near_kink(self._oracle, point, norm(point.x - first.x))
            self._next_look = 3 * self._n_points // 2  # so that a smooth function pays for few looks
        return change if self.are_met else math.inf


def is_near_kink(oracle: Oracle, point: Evaluation, distance: float) -> bool:
    """Halving a segment quarters its second difference on a curve, but only halves it across a kink."""
    slope = oracle.least_subgradient(point)
    move = distance / (norm(slope) or 1.0) * slope
    box = oracle.active_bounds(point)  # every method takes the L1 term's own kinks exactly
    start, end = (np.clip(point.x + side * move, *box) for side in (-1, 1))

    def values_at(shares: Floats) -> list[float]:
        return [oracle.at(start + share * (end - start)).value for share in shares]

    shares, bends = np.linspace(0, 1, 3), []
    values = np.array(values_at(shares))
    for _ in range(HALVINGS):
        between = (shares[:-1] + shares[1:]) / 2
        shares, values = np.insert(shares, [1, 2], between), np.insert(values, [1, 2], values_at(between))
        differences = np.abs(np.diff(values, 2))
        bends.append(differences[most := differences.argmax()])
        shares, values = shares[most : most + 3], values[most : most + 3]
    return bool(bends[-1] > max(bends[-5] / 64, 30 * oracle.rounding_error(point)))
