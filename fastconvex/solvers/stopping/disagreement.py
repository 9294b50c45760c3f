"""An estimate of the share of rows that an iterate predicts differently from the optimum.

Near the optimum, the objective's excess grows as the square of the distance. So if the objective has fallen
by D since an earlier iterate and can fall by E more, the scores have about sqrt(E / D) times as far to go as
they have come. The null model serves as one such iterate. Errors of that size give two estimates on a sample
of the rows, and the larger counts:

- the share of the rows that they would carry across the boundary;
- the same share if the scores were normal. This stands for new rows, which a model does not keep clear of
  its boundary, and for one-vs-rest, where the boundary depends on the other models.
"""

import math
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from ..._kernels.arrays import Floats, Indices
from ...problem.problem import Problem
from ..driver import FINEST
from ..iterate import Iterate
from ..linalg.hessian import Hessian
from ..sampling import spread_sample

NEAREST = 0.02  # the share of the rows from which the density of scores at the boundary is judged
LEAST_DENSITY = 0.25  # of the greatest density. Far from the boundary, users still rank rows by their scores


class _Earlier(NamedTuple):
    """An iterate without its candidate, which would keep arrays for every row alive."""

    theta: Floats
    objective: float
    expected_gap: float
    lift: Callable[[Floats], Floats] | None


class Disagreement:
    def __init__(self, problem: Problem, class_costs: Floats) -> None:
        self.problem, self.class_costs = problem, class_costs
        self.earlier: list[_Earlier] = []  # the last two iterates that divided the gap by four

    def remember(self, iterate: Iterate) -> None:
        last_gap = self.earlier[-1].expected_gap if self.earlier else math.inf
        if math.isfinite(iterate.objective) and iterate.expected_gap <= max(last_gap / 4, FINEST):
            latest = _Earlier(iterate.theta, iterate.objective, iterate.expected_gap, iterate.lift)
            self.earlier = [*self.earlier[-1:], latest]

    def of(self, iterate: Iterate, gain: float) -> float:
        """The estimated share for this iterate. `gain` is 1 - objective / the null model's objective."""
        scores = self._scores(iterate)
        middle = np.median(scores, axis=0)
        spread = float(np.abs(scores - middle).mean()) + 1e-300
        rate = self._normal_rate(float(middle[0]) / spread) / spread
        leaders = np.argpartition(scores, -2, axis=1)[:, -2:] if scores.shape[1] > 1 else None
        distances = _across_boundary(scores, leaders)

        def share(errors: Floats) -> float:
            return max(_crossing(distances, errors), rate * float(errors.mean()))

        moves = [np.full(len(scores), spread * math.sqrt(iterate.expected_gap / gain))]  # from the null model
        ratios = [_distance_ratio(earlier, iterate) for earlier in self.earlier]
        if min(ratios, default=math.inf) < math.inf:
            chosen = -1 if ratios[-1] <= 1 else int(np.argmin(ratios))
            moves.append(
                ratios[chosen] * _across_boundary(scores - self._scores(self.earlier[chosen]), leaders)
            )
        by_intercept = share(np.full(len(scores), self._intercept_error(iterate, scores)))
        return max(by_intercept, min(map(share, moves)))

    @cached_property
    def _sample(self) -> Problem:
        return spread_sample(self.problem)

    def _scores(self, iterate: Iterate | _Earlier) -> Floats:
        theta = iterate.lift(iterate.theta) if iterate.lift else iterate.theta
        return self._sample.loss.shifted(self._sample.design.scores(theta))

    def _intercept_error(self, iterate: Iterate, scores: Floats) -> float:
        """The intercept's error if it causes half of the excess.

        Under a strong penalty, it moves scores most.
        """
        sample = self._sample
        if not sample.loss.is_smooth:  # its intercept is made exact afterwards
            return 0.0
        scores = scores if sample.loss.offsets is None else scores - sample.loss.offsets
        curvature = Hessian(sample.design, sample.curvature(scores), sample.penalty).row_diagonals.sum()
        curvature *= self.class_costs.sum() / sample.loss.class_costs.sum()
        return math.sqrt(iterate.expected_gap * iterate.objective / curvature) if curvature > 0 else 0.0

    def _normal_rate(self, middle: float) -> float:
        """The share of normal scores that cross, under errors as large as their mean absolute deviation.

        `middle` is the scores' median, in such deviations from zero.
        """
        if self.problem.loss.width > 1:
            return 1 / math.pi
        if not self.problem.has_rivals:
            return max(math.exp(-(min(abs(middle), 10) ** 2) / math.pi), LEAST_DENSITY) / math.pi
        # The model wins about its class's share of the rows, and all classes' crossings add up.
        share = max(float(self.class_costs.min() / self.class_costs.sum()), 0.01)
        return math.exp(-(ndtri(share) ** 2) / 2) / math.pi / (2 * share)


def _distance_ratio(earlier: _Earlier, iterate: Iterate) -> float:
    """The ratio sqrt(E / D) of the module's docstring. Where rounding hides D, the expected gaps give it."""
    fall = earlier.objective / iterate.objective - 1
    if earlier.expected_gap < 100 * FINEST:
        fall = earlier.expected_gap - iterate.expected_gap
    ratio = math.sqrt(iterate.expected_gap / fall) if fall > 0 else math.inf
    return min(ratio, 1) if iterate.expected_gap <= FINEST else ratio


def _across_boundary(scores: Floats, leaders: Indices | None) -> Floats:
    """The size of each row's score or, for softmax, of the difference between its two leading classes."""
    return np.abs(scores if leaders is None else np.diff(np.take_along_axis(scores, leaders, axis=1)))[:, 0]


def _crossing(distances: Floats, errors: Floats) -> float:
    """If k times the errors would reach the boundary from a share p of the rows, then p / 2k cross it."""
    count = int(NEAREST * len(distances)) + 1
    inverse_k = float(np.partition(errors / (distances + 1e-300), -count)[-count])
    return min(inverse_k * count / len(distances) / 2, 1.0)
