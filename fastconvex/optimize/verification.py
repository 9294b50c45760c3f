"""The checks behind `converged`: that a point is a minimum to within `tol`, and that given derivatives agree.

The first is a search for a lower point, in units measured there. It looks along each axis, runs BFGS from the
point and from two perturbations of it, follows any kinks by a bundle method, and then tests stationarity.
"""

import math
from collections.abc import Callable
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from .._kernels.arrays import EPSILON, Floats
from .kinks import is_near_kink
from .methods.level import MOST_UNKNOWNS, level_bundle
from .methods.newton import newton
from .methods.stationarity import stationarity
from .oracles.oracle import INFINITE_NORM, Evaluation, Oracle, norm, rounding_error, small_steps
from .oracles.rescaled import Rescaled
from .stopping import Tolerance

UNITS = 16  # in the tolerance, so that the bundle's error of two units is small beside it
MOST_ROUNDS = 40  # each moves to a lower point and measures again
PROBE_ITERATIONS = 200  # of BFGS, which need only show a fall
DIRECTIONS = 16  # of which the best leads off a saddle
FEW_UNKNOWNS = 100  # cuts can surround a point only if they outnumber the unknowns
CHECK_STEPS = 4.0 ** np.arange(6, -40, -1)  # in widths


class Verification:
    """`lowest` is the lowest point that was found. Unless `is_confirmed`, the search was not finished."""

    def __init__(self, oracle: Oracle, point: Evaluation, tolerance: Tolerance) -> None:
        self._oracle, self.point, self._tolerance = oracle, point, tolerance
        self._incumbents, self.is_confirmed, self.is_bounded = [point], False, False
        self._measure()
        for _ in range(MOST_ROUNDS):
            before = self.lowest
            if not (self._search(self.rescaled) or self._search_wider() or self._search_coarser()):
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
        """A start beside a minimum of zero gives no scale. There, six digits of each entry of x will do."""
        is_same = self.excess < 1e-10 and np.allclose(self.point.x, self.lowest.x, rtol=1e-6, atol=0)
        return self.excess > self.allowed and not is_same

    @property
    def is_minimum(self) -> bool:
        return self.is_confirmed and not self.found_lower and not self.is_unbounded

    @property
    def is_unbounded(self) -> bool:
        """Far out, rounding can hide a slope that never ends."""
        start, lowest = self._tolerance.start, self.lowest
        size = max(start.value - lowest.value, abs(lowest.value))
        is_hidden = self._noise > 1e-9 * size and lowest.scale > 1e9 * start.scale
        is_far = lowest.scale > max(INFINITE_NORM, 1e6 * start.scale)
        return is_hidden or is_far or lowest.value == -math.inf

    @property
    def is_stationary(self) -> bool:
        """Whether the slope explains next to none of the fall that was found, as on a saddle."""
        predicted = np.abs(self._oracle.least_subgradient(self.point) * (self.lowest.x - self.point.x)).sum()
        return self.found_lower and bool(self.excess > 100 * predicted)

    @property
    def first_lower(self) -> Evaluation:
        """The first point that was clearly lower."""
        return next(low for low in self._incumbents if low.value <= self.point.value - 1e-3 * self.excess)

    @cached_property
    def rescaled(self) -> Rescaled:
        """Around the lowest point."""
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
        """A slope of s units to the width leaves no room for a fall of one unit within 1 / s widths."""
        size = len(centre.x)
        error = 0 if rescaled.has_exact_gradient else 3 * math.sqrt(size) * rescaled.step  # of a gradient
        is_thorough = size <= (FEW_UNKNOWNS if self._oracle.is_convex else FEW_UNKNOWNS / 3)
        slope = stationarity(rescaled, centre, 1e-14 if is_thorough else max(1e-6, error))
        self.is_confirmed = slope <= max(1e-3, error) and not rescaled.has_slanted_edge
        # step**2 is the rounding error of a value.
        self.is_bounded = slope <= (min(rescaled.step**2, 1e-5) if is_thorough else 1e-5)

    def _search_wider(self) -> bool:
        """In a unit that is close to the rounding error, a saddle may not show, nor a fall along kinks."""
        if self._oracle.is_convex:
            return False
        oracle, lowest, units = self._oracle, self.lowest, [1e6 * self._noise]
        if self._tolerance.start.value - lowest.value <= 1e6 * self._noise:  # no fall, and so no scale
            move = small_steps(lowest.x) * np.random.default_rng(0).normal(size=len(lowest.x))
            perturbed = oracle.at(np.clip(lowest.x + move, *oracle.domain))
            units += [1e9 * self._noise, abs(perturbed.value - lowest.value)]
        for unit in units:
            if 10 * self._unit < unit < math.inf and self.lowest is lowest:
                wider = Rescaled(oracle, lowest, unit, self._noise)
                _descend_perturbed(wider, centre := wider.at(wider.flat(lowest.x)))
                if len(wider.incumbents) == 1 and not oracle.has_exact_gradient:
                    stationarity(wider, centre, enough=1e-6)
                self._incumbents += wider.incumbents[1:]
        return self.lowest is not lowest

    def _search_coarser(self) -> bool:
        """In a unit that is close to the rounding error, cuts are too rough to confirm anything."""
        if self.is_confirmed or self._unit > 100 * self._noise or not self._noise:
            return False
        return self._search(Rescaled(self._oracle, self.lowest, 1000 * self._noise, self._noise))


def rescaled_at(oracle: Oracle, point: Evaluation, tolerance: Tolerance) -> Rescaled:
    """The units of a search, without the search."""
    noise = oracle.rounding_error(point)
    return Rescaled(oracle, point, _unit(tolerance, point.value, noise), noise)


def _unit(tolerance: Tolerance, value: float, noise: float) -> float:
    """However large tol is, the search stays in this valley. A run that starts on a zero has no scale."""
    unit = max(min(tolerance.tol, 1e-4) * tolerance.scale(value), 200 * noise) / UNITS
    return unit if unit > 1e-300 else 1e-60


def _along_kinks(rescaled: Rescaled, point: Evaluation) -> Evaluation:
    if not point.is_finite or len(point.x) > MOST_UNKNOWNS or not is_near_kink(rescaled, point, distance=1):
        return point
    return min(level_bundle(rescaled, point), key=lambda reached: reached.value, default=point)


def _descend_perturbed(rescaled: Rescaled, centre: Evaluation) -> None:
    """From a minimum BFGS comes back, and from a saddle it falls away, on one side at least."""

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


def gradient_mismatch(oracle: Oracle, x: Floats, widths: Floats, where: str) -> str | None:
    x, direction = _generic_point(oracle, x, widths)
    slopes = _slopes(lambda near: oracle.at(near).value, oracle.at(x).gradient, x, direction)
    return slopes and (
        f"The gradient disagrees with the function: near the {where} it gives a slope of {slopes[0]:.4g} "
        f"along a direction in which the function has the slope {slopes[1]:.4g}."
    )


def hessian_mismatch(oracle: Oracle, x: Floats) -> str | None:
    x, direction = _generic_point(oracle, x, small_steps(x))
    if not oracle.at(x).is_finite:
        return None
    unit = direction / norm(direction)
    found = _slopes(lambda near: oracle.at(near).gradient @ unit, oracle.hessian(x) @ unit, x, direction)
    return found and (
        f"The Hessian disagrees with the function: it gives a curvature of {found[0]:.4g} along a direction "
        f"in which the function has the curvature {found[1]:.4g}."
    )


def _generic_point(oracle: Oracle, x: Floats, widths: Floats) -> tuple[Floats, Floats]:
    """A point inside the bounds that is on no kink and no zero of a missing term, and a direction."""
    offset, direction = np.random.default_rng(0).normal(size=(2, len(x)))
    value, (low, high) = oracle.at(x).value, oracle.bounds

    def moved(sizes: Floats) -> Floats:
        move = np.clip(sizes * offset, (low - high) / 3, (high - low) / 3)
        return np.where((x + move < low) | (x + move > high), x - move, x + move)

    for _ in range(15):  # so far that differences at shorter steps can still be told from rounding
        if abs(oracle.at(moved(widths)).value - value) >= 1e7 * EPSILON * abs(value):
            break
        widths = 16 * widths
    return moved(widths + 1e-3 * np.abs(x)), np.minimum(widths, high - low) * direction


def _slopes(
    function: Callable[[Floats], Any], gradient: Floats, x: Floats, direction: Floats
) -> tuple[float, float] | None:
    """The claimed and the true slope, if differences at three steps agree and none supports the claim."""
    claimed = float(gradient @ direction)
    errors, noise = [], rounding_error(function, x, function(x))
    for step in CHECK_STEPS:
        above, below = x + step * direction, x - step * direction
        if norm(above - below) < step * norm(direction):  # the step is lost in the rounding of x
            break
        error = function(above) - function(below) - gradient @ (above - below)
        if abs(error) <= 1e-3 * norm(gradient * (above - below)):
            return None
        if abs(error) <= 30 * noise:
            break
        errors.append(error / (2 * step))
    least = min(np.abs(errors)[np.isfinite(errors)], default=0.0)
    for three in zip(errors, errors[1:], errors[2:], strict=False):
        if np.ptp(three) < 0.02 * abs(three[1]) and abs(three[1]) < 10 * least:
            return claimed / norm(direction), (claimed + three[1]) / norm(direction)
    return None
