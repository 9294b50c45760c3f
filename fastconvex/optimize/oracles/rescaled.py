"""A diagonal rescaling of an oracle, measured at one point, so that no test depends on the user's units.

Two terms are used throughout `optimize`. A *unit* is a change in the value that is a fixed share of the
tolerance. An axis's *width* is the step along it that changes the value by about one unit.
"""

import math
from functools import partial

import numpy as np

from ..._kernels.arrays import Floats
from .differences import gradient_by_steps
from .oracle import Evaluation, Oracle, norm

MOST_AXES = 1000  # measuring an axis takes two line searches. Unmeasured axes get the median width
FLAT_WIDTH = 1e-3  # the width of an axis along which the value is constant, relative to the entry's size


class Rescaled(Oracle):
    """The function  z -> f(origin + widths * z) / unit.

    The widths and the unit are powers of two, so scaling adds no rounding error. An open bound becomes the
    nearest float inside it. `incumbents` starts with the centre, and collects each evaluated point that is
    lower than the last one and at least a unit below the centre. They are in the base oracle's units.
    """

    def __init__(self, base: Oracle, centre: Evaluation, unit: float, noise: float) -> None:
        self._base, self.unit = base, float(_power_of_two(unit))
        self._origin = np.where(np.greater(base.l1, 0), 0, centre.x)  # the L1 term's kink stays at zero
        self._floor, self._ceiling = (np.broadcast_to(limit, len(centre.x)).copy() for limit in base.domain)
        self.has_exact_gradient = base.has_exact_gradient
        self.step = float(np.clip(math.sqrt(noise / self.unit), 4e-6, 0.1))  # for differences, in widths
        self.incumbents = [centre]
        self.has_slanted_edge = False  # whether the domain ends nearby, and not perpendicular to an axis
        self._set_widths(np.ones(len(centre.x)))
        self._set_widths(self._measured_widths(centre))

    def at(self, x: Floats) -> Evaluation:
        point = self._base.at(self._to_base(x))
        if self._is_incumbent(point):
            self.incumbents.append(point)
        return Evaluation(x, point.value / self.unit, partial(self._gradient, point))

    def flat(self, given: Floats) -> Floats:
        return np.clip((given - self._origin) / self.widths, self.low, self.high)

    def original(self, point: Evaluation) -> Evaluation:
        return Evaluation(
            self._to_base(point.x), point.value * self.unit, lambda: point.gradient / self.widths * self.unit
        )

    def is_clearly_lower(self, original: Evaluation) -> bool:
        """Whether it is below the centre by more than rounding error, which grows along a flat valley."""
        decrease = self.incumbents[0].value - original.value
        return decrease > 0 and not decrease < 15 * self._base.rounding_error(original)

    def along(self, centre: Evaluation, direction: Floats, size: float = 1.0, far: float = 1e3) -> Evaluation:
        """A point on the ray where the value has changed by about one unit, or the last that has a value.

        If the value decreases, the ray is also followed to its lowest point, to find incumbents. Up to the
        distance `far` the steps grow slowly, so that they do not jump over a narrow valley in a plateau.
        """
        near, too_short, too_long = centre, 0.0, math.inf
        for _ in range(150):
            point = self.at(np.clip(centre.x + size * direction, self.low, self.high))
            if 0.25 <= (change := abs(point.value - centre.value)) <= 2:
                near = point
                break
            if change > 2:
                too_long = size
            elif (too_short and np.array_equal(point.x, near.x)) or size > 1e100 * far:
                break
            else:
                near, too_short = point, size
            if too_long < 1.01 * too_short or size < 1e-300:
                break
            size = _next_size(size, change, too_short, too_long, far)
        if near.value - centre.value <= -0.25:
            self._extrapolate(centre, near)
        return near

    def _is_incumbent(self, point: Evaluation) -> bool:
        if not point.value < min(self.incumbents[-1].value, self.incumbents[0].value - self.unit):
            return False
        is_on_bound = ((point.x == self._floor) | (point.x == self._ceiling)).any()
        if is_on_bound and self.has_exact_gradient and point.value > -math.inf and not point.is_finite:
            return False  # its gradient overflows, so no method could go on from it
        return len(self.incumbents) > 1 or self.is_clearly_lower(point)

    def _extrapolate(self, centre: Evaluation, point: Evaluation) -> None:
        for _ in range(250):
            further = self.at(np.clip(centre.x + 3 * (point.x - centre.x), self.low, self.high))
            if not further.value < point.value:
                return
            point = further

    def _measured_widths(self, original: Evaluation) -> Floats:
        centre, sizes = self.at(self.flat(original.x)), np.maximum(np.abs(original.x), 1)
        widths, guess, edges = np.full(len(sizes), math.nan), 1e-4, {}
        for axis in self._axes(original):
            direction, found = np.eye(1, len(sizes), axis)[0], []
            room = (self._ceiling[axis] - self._floor[axis]) / 10  # a step across the box may skip a valley
            for side in 1, -1:
                end = self.along(centre, side * direction, min(guess * sizes[axis], room), 30 * sizes[axis])
                move, change = end.x - centre.x, abs(end.value - centre.value)
                if change >= 0.25:
                    found.append(abs(move[axis]))
                    guess = min(found[-1] / sizes[axis], 1e-2)
                elif self._is_beyond_edge(centre.x + 1.02 * move + side * 1e-15 * sizes * direction):
                    edges[axis, side] = self._to_base(end.x)[axis]
            widths[axis] = min(found, default=FLAT_WIDTH * sizes[axis])
        widths = _power_of_two(np.where(np.isnan(widths), np.nanmedian(widths / sizes) * sizes, widths))
        self._add_edges(original.x, widths, edges)
        return widths

    def _axes(self, centre: Evaluation) -> list[int]:
        """The axes to measure: all of them, or if there are too many, the steepest and the flattest."""
        if len(centre.x) <= MOST_AXES:
            return list(range(len(centre.x)))
        order = np.argsort(np.abs(centre.gradient))
        return [*order[: MOST_AXES // 10], *order[-MOST_AXES // 10 :]]

    def _is_beyond_edge(self, x: Floats) -> bool:
        inside = (self.low <= x) & (x <= self.high) & (np.abs(x) < 1e90)
        return bool(inside.all()) and self.at(x).value == math.inf

    def _add_edges(self, x: Floats, widths: Floats, edges: dict[tuple[int, int], float]) -> None:
        """Turns each nearby edge of the domain into a bound, and notes any that is slanted to its axis."""
        close = {key: edge for key, edge in edges.items() if abs(edge - x[key[0]]) < 1e3 * widths[key[0]]}
        inward = x.copy()
        for axis, side in close:
            inward[axis] -= side * widths[axis]
        for (axis, side), edge in close.items():
            beyond = inward.copy()
            beyond[axis] = edge + side * 0.05 * max(widths[axis], abs(edge - x[axis]))
            self.has_slanted_edge |= math.isfinite(self._base.at(beyond).value)
            (self._ceiling if side > 0 else self._floor)[axis] = edge

    def _set_widths(self, widths: Floats) -> None:
        self.widths, self.l1 = widths, self._base.l1 * widths / self.unit
        self.low, self.high = (self._floor - self._origin) / widths, (self._ceiling - self._origin) / widths

    def _to_base(self, z: Floats) -> Floats:
        x = np.clip(self._origin + self.widths * z, self._floor, self._ceiling)
        return np.where(z <= self.low, self._floor, np.where(z >= self.high, self._ceiling, x))

    def _gradient(self, point: Evaluation) -> Floats:
        if self.has_exact_gradient:
            return point.gradient * self.widths / self.unit
        # Far from the centre the value is larger, and so is its rounding error, which needs longer steps.
        rise = abs(point.value - self.incumbents[0].value) / self.unit
        distance = min(norm(self.flat(point.x)), math.sqrt(rise))
        steps = np.maximum(self.step * max(distance, 1) * self.widths, np.spacing(np.abs(point.x)))
        slopes = gradient_by_steps(
            lambda x: self._base.at(x).value, point.x, point.value, self._base.bounds, steps
        )
        return slopes * self.widths / self.unit


def _next_size(size: float, change: float, too_short: float, too_long: float, far: float) -> float:
    """The step at which a parabola would change by one unit. Once bracketed, the geometric mean."""
    if too_short and too_long < math.inf:
        return math.sqrt(too_short) * math.sqrt(too_long)
    if too_long < math.inf:
        return size * (max(change**-0.5, 1e-12) if change < math.inf else 1e-6) / 1.3
    growth = change**-0.5 if change else 1e3 * max(size / far, 1)
    if size < far / 1e3:
        return min(growth * size, far / 1e3)
    return size * min(growth, 2 if size < far else 4 * size / far)


def _power_of_two(number: Floats | float) -> Floats:
    return np.exp2(np.floor(np.log2(number)))
