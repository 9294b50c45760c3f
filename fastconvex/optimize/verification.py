"""The check behind `converged`: that a point is a local minimum to within `tol`.

It is a search for a lower point, in the units and widths of `Rescaled`. It looks along each axis, runs BFGS
from the point and from two perturbations of it, follows kinks by a bundle method, and tests stationarity.
Last, it follows any narrow valley that leads away from zero.
"""

import math
from functools import cached_property
from itertools import islice

import numpy as np

from .._kernels.arrays import Floats
from .kinks import is_near_kink
from .methods.level import MOST_UNKNOWNS, level_bundle
from .methods.newton import newton
from .methods.stationarity import stationarity
from .oracles.differences import small_steps
from .oracles.oracle import INFINITE_NORM, Evaluation, Oracle, norm
from .oracles.rescaled import Rescaled
from .stopping import Tolerance

UNITS = 16  # the tolerance in units, so that the error of two units in the stationarity test is small
MOST_ROUNDS = 40  # each round moves to a lower point and measures the widths again
PROBE_ITERATIONS = 200  # of BFGS, which need only show that the value can decrease
DIRECTIONS = 16  # random perturbations, of which the lowest is used to leave a saddle
FIRST_LEAP, LEAP_GROWTH = 0.01, 10  # along a valley. The first is a small share of x, to stay local
STEADY = 0.75  # a leap that gains less than this share of the last one's gain shows that the value levels off
FEW_UNKNOWNS = 100  # the most for a thorough stationarity test, which needs more cuts than unknowns


class Verification:
    """Constructing a `Verification` carries out the search around `point`.

    `lowest` is the lowest point that was found, and `allowed` is how far above it a minimum may be.
    `is_confirmed` means that `lowest` passed the stationarity test. `is_bounded` means that it passed a
    stricter one, so that the cuts around it bound a convex function from below.
    """

    def __init__(self, oracle: Oracle, point: Evaluation, tolerance: Tolerance) -> None:
        self._oracle, self.point, self._tolerance = oracle, point, tolerance
        self._incumbents, self.is_confirmed, self.is_bounded = [point], False, False
        self._is_endless = False
        self._measure()
        for _ in range(MOST_ROUNDS):
            before = self.lowest
            has_moved = self._search(self.rescaled) or self._search_wider() or self._search_coarser()
            if not (has_moved or self._search_valley()):
                break
            del self.rescaled
            self._measure()
            self.is_confirmed = False
            is_slowing = before.value - self.lowest.value < self.excess / 2
            if self.is_unbounded or (self.found_lower and is_slowing):
                break

    @property
    def lowest(self) -> Evaluation:
        return self._incumbents[-1]

    @property
    def excess(self) -> float:
        return self.point.value - self.lowest.value

    @property
    def found_lower(self) -> bool:
        """A start very near a minimum of zero gives `tol` no scale, so there six digits of x are enough."""
        is_same = self.excess < 1e-10 and np.allclose(self.point.x, self.lowest.x, rtol=1e-6, atol=0)
        return self.excess > self.allowed and not is_same

    @property
    def is_minimum(self) -> bool:
        return self.is_confirmed and not self.found_lower and not self.is_unbounded

    @property
    def is_unbounded(self) -> bool:
        """Whether the search ran off to infinity, or so far that rounding error hides any decrease."""
        start, lowest = self._tolerance.start, self.lowest
        size = max(start.value - lowest.value, abs(lowest.value))
        is_hidden = self._noise > 1e-9 * size and lowest.scale > 1e9 * start.scale
        is_far = lowest.scale > max(INFINITE_NORM, 1e6 * start.scale)
        return self._is_endless or is_hidden or is_far or lowest.value == -math.inf

    @property
    def is_stationary(self) -> bool:
        """Whether the gradient explains almost none of the decrease that was found, as at a saddle."""
        predicted = np.abs(self._oracle.least_subgradient(self.point) * (self.lowest.x - self.point.x)).sum()
        return self.found_lower and bool(self.excess > 100 * predicted)

    @property
    def first_lower(self) -> Evaluation:
        """The first point that was clearly lower."""
        return next(low for low in self._incumbents if low.value <= self.point.value - 1e-3 * self.excess)

    @cached_property
    def rescaled(self) -> Rescaled:
        """The oracle, rescaled at the lowest point."""
        return Rescaled(self._oracle, self.lowest, self._unit, self._noise)

    def _measure(self) -> None:
        lowest, tolerance = self.lowest, self._tolerance
        self._noise = self._oracle.rounding_error(lowest)
        self.allowed = max(tolerance.tol * tolerance.scale(lowest.value), 200 * self._noise)
        self._unit = _unit(tolerance, lowest.value, self._noise)

    def _search(self, rescaled: Rescaled) -> bool:
        """Whether it finds a point that is a unit lower. Each part runs only if those before it do not."""
        start = rescaled.at(rescaled.flat(rescaled.incumbents[-1].x))
        centre = _descended(rescaled, start)
        if self.point.value - rescaled.incumbents[-1].value <= self.allowed:  # the verdict is still open
            centre = _along_kinks(rescaled, centre)
        if (travelled := centre.x - rescaled.flat(self._tolerance.start.x)).any():
            rescaled.along(centre, travelled / norm(travelled))  # a long valley may go on
        if len(rescaled.incumbents) == 1 and not self._oracle.is_convex:
            _descend_perturbed(rescaled, centre)
        if len(rescaled.incumbents) == 1:
            self._test_stationarity(rescaled, centre)
        if len(rescaled.incumbents) == 1 and rescaled.is_clearly_lower(polished := rescaled.original(centre)):
            self._incumbents.append(polished)
        self._incumbents += rescaled.incumbents[1:]
        return len(rescaled.incumbents) > 1

    def _test_stationarity(self, rescaled: Rescaled, centre: Evaluation) -> None:
        """An aggregate slope of s units per width rules out a decrease of one unit within 1 / s widths."""
        size = len(centre.x)
        error = 0 if rescaled.has_exact_gradient else 3 * math.sqrt(size) * rescaled.step  # of a gradient
        is_thorough = size <= (FEW_UNKNOWNS if self._oracle.is_convex else FEW_UNKNOWNS / 3)
        slope = stationarity(rescaled, centre, 1e-14 if is_thorough else max(1e-6, error))
        self.is_confirmed = slope <= max(1e-3, error) and not rescaled.has_slanted_edge
        # step**2 is the rounding error of a value.
        self.is_bounded = slope <= (min(rescaled.step**2, 1e-5) if is_thorough else 1e-5)

    def _search_wider(self) -> bool:
        """Retries with larger units. One near the rounding error can hide a saddle or a descent on kinks.

        A gentle descent between steep kinks shows only where differences are accurate, in a large unit.
        """
        if self._oracle.is_convex:
            return False
        oracle, lowest, units = self._oracle, self.lowest, [1e6 * self._noise]
        if self._tolerance.start.value - lowest.value <= 1e6 * self._noise:  # no decrease to give a scale
            move = small_steps(lowest.x) * np.random.default_rng(0).normal(size=len(lowest.x))
            perturbed = oracle.at(np.clip(lowest.x + move, *oracle.domain))
            units += [1e9 * self._noise, 1e12 * self._noise, abs(perturbed.value - lowest.value)]
        for unit in units:
            if 10 * self._unit < unit < math.inf and self.lowest is lowest:
                wider = Rescaled(oracle, lowest, unit, self._noise)
                _descend_perturbed(wider, centre := wider.at(wider.flat(lowest.x)))
                if len(wider.incumbents) == 1 and not oracle.has_exact_gradient:
                    stationarity(wider, centre, enough=1e-9)
                self._incumbents += wider.incumbents[1:]
        return self.lowest is not lowest

    def _search_coarser(self) -> bool:
        """Repeats an inconclusive search with a larger unit. Near the rounding error, cuts are too noisy."""
        if self.is_confirmed or self._unit > 100 * self._noise or not self._noise:
            return False
        return self._search(Rescaled(self._oracle, self.lowest, 1000 * self._noise, self._noise))

    def _search_valley(self) -> bool:
        """Follows a narrow valley that leads away from zero, both ways. A ray would soon meet its walls."""
        rescaled, leap = self.rescaled, FIRST_LEAP * self.lowest.x
        if self.found_lower or not _is_along_valley(rescaled, self.lowest, leap):
            return False
        self._is_endless = self._leap_along(leap) or self._leap_along(-leap)
        self._incumbents += rescaled.incumbents[1:]
        return len(rescaled.incumbents) > 1

    def _leap_along(self, leap: Floats) -> bool:
        """Leaps ahead and descends to the valley's floor, while that gains. Returns whether it has no end.

        The leaps grow geometrically, so their gains shrink if the value has a limit, as 1 / t has. Those of
        -log(t) hold up until rounding error hides them. A run that has already gone that far shows the same.
        """
        rescaled, point, tolerance, gains = self.rescaled, self.lowest, self._tolerance, [0.0]
        while gains[-1] >= max(gains) / 100:
            floor = rescaled.original(_descended(rescaled, rescaled.at(rescaled.flat(point.x + leap))))
            gain, noise = point.value - floor.value, 15 * self._oracle.rounding_error(floor)
            expected = gains[-1] / 2 if len(gains) > 1 else gain
            if noise > max(expected, -gain) or point.scale > INFINITE_NORM:  # too far to see a gain
                if len(gains) > 2:
                    return gains[-1] > STEADY * gains[-2]
                size = max(tolerance.scale(point.value), abs(point.value))
                return point.scale > 1e3 * tolerance.start.scale and noise > 1e-11 * size
            if not gain > noise:
                break
            leap, point = LEAP_GROWTH * (floor.x - point.x), floor
            gains.append(gain)
        return False


def rescaled_at(oracle: Oracle, point: Evaluation, tolerance: Tolerance) -> Rescaled:
    """The rescaling that a verification at this point would use, without its search."""
    noise = oracle.rounding_error(point)
    return Rescaled(oracle, point, _unit(tolerance, point.value, noise), noise)


def _unit(tolerance: Tolerance, value: float, noise: float) -> float:
    """The cap on tol keeps the search local. 1e-60 is for a start at a value of 0, which gives no scale."""
    unit = max(min(tolerance.tol, 1e-4) * tolerance.scale(value), 200 * noise) / UNITS
    return unit if unit > 1e-300 else 1e-60


def _is_along_valley(rescaled: Rescaled, point: Evaluation, move: Floats) -> bool:
    """Whether the value rises by far less than one unit for each width of the move."""
    end = rescaled.at(rescaled.flat(point.x + move))
    distance = norm(end.x - rescaled.flat(point.x))
    return distance > 1 and end.value - point.value / rescaled.unit < distance / 10


def _along_kinks(rescaled: Rescaled, point: Evaluation) -> Evaluation:
    if not point.is_finite or len(point.x) > MOST_UNKNOWNS or not is_near_kink(rescaled, point, distance=1):
        return point
    return min(level_bundle(rescaled, point), key=lambda reached: reached.value, default=point)


def _descend_perturbed(rescaled: Rescaled, centre: Evaluation) -> None:
    """Runs BFGS from two opposite perturbations. It returns to a minimum, but leaves a saddle."""

    def perturbed(move: Floats) -> Evaluation:
        x = centre.x + move
        x = np.where((x < rescaled.low) | (x > rescaled.high), centre.x - move, x)
        return rescaled.at(np.clip(x, rescaled.low, rescaled.high))

    draws = np.random.default_rng(0).normal(size=(DIRECTIONS, len(centre.x)))
    best = min((2 / norm(draw) * draw for draw in draws), key=lambda move: perturbed(move).value)
    for move in best, -best:
        _descended(rescaled, perturbed(move))


def _descended(rescaled: Rescaled, point: Evaluation) -> Evaluation:
    if not point.is_finite:
        return point
    steps = newton(rescaled, point, first_step=1 / point.scale)
    n_stalled = 0
    for reached in islice(steps, PROBE_ITERATIONS):
        n_stalled = n_stalled + 1 if point.value - reached.value < 1e-9 else 0
        point = reached
        if n_stalled > min(len(point.x), 10) or norm(rescaled.original(point).x) > 1e6 * INFINITE_NORM:
            break
    return point
