"""What a method sees:  minimise f(x) + l1 . |x|  over  low <= x <= high,  by values and gradients of f.

Derivatives that the user does not give are central differences.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from ..._kernels.arrays import EPSILON, Floats, Indices
from ..bounds import checked_bounds
from ..options import Options

Box: TypeAlias = tuple[Floats | float, Floats | float]

EVERYWHERE = -math.inf, math.inf
INFINITE_NORM = 1e50  # iterates past this count as infinite, and their squares are still floats
ROWS = "a sum over rows: an Objective, or a function of one row together with data=."


class Evaluation:
    """The value is infinite where the function is undefined. The gradient leaves out the L1 term."""

    def __init__(self, x: Floats, value: float, find_gradient: Callable[[], Floats]) -> None:
        self.x, self.value, self._find_gradient = x, math.inf if math.isnan(value) else value, find_gradient

    @cached_property
    def gradient(self) -> Floats:
        return self._find_gradient()

    @property
    def is_finite(self) -> bool:
        return math.isfinite(self.value) and bool(np.isfinite(self.gradient).all())

    @property
    def scale(self) -> float:
        return max(norm(self.x), 1.0)


class Oracle(ABC):
    low: Floats | float = -math.inf
    high: Floats | float = math.inf
    bounds: Box = EVERYWHERE  # the user's. They are closed, and the function is never called outside them
    l1: Floats | float = 0.0
    has_given_gradient = has_given_hessian = False
    has_exact_gradient = True  # and not one by differences

    @cached_property
    def domain(self) -> Box:
        """The box in which the function is defined. `low` and `high` may keep some way inside it."""
        return self.low, self.high

    @property
    def is_convex(self) -> bool | None:
        """Whether that is proved; None if there is nothing to prove it from."""
        return None

    @abstractmethod
    def at(self, x: Floats) -> Evaluation: ...

    @abstractmethod
    def flat(self, given: Any) -> Floats:
        """From a point as the user writes it. None is the usual start."""

    def shown(self, x: Floats) -> Any:
        return x.copy()

    def confine(self, bounds: Any, example: Floats) -> None:
        """Narrows the box to the user's bounds, if there are any."""
        if bounds is None:
            return
        self.bounds = low, high = checked_bounds(bounds, self.shown(example))
        self.domain = floor, ceiling = np.maximum(self.domain[0], low), np.minimum(self.domain[1], high)
        if (floor > ceiling).any():
            raise ValueError("bounds leave no point in the box that the variables declare.")
        self.low, self.high = np.clip(self.low, floor, ceiling), np.clip(self.high, floor, ceiling)

    def is_outside(self, x: Floats) -> bool:
        return self.bounds is not EVERYWHERE and bool(((x < self.bounds[0]) | (x > self.bounds[1])).any())

    def original(self, point: Evaluation) -> Evaluation:
        """In the user's units."""
        return point

    def hessian(self, x: Floats) -> Floats:
        return jacobian(lambda near: self.at(near).gradient, x, self.bounds, relative_step=1e-4)

    def rounding_error(self, point: Evaluation) -> float:
        return rounding_error(lambda near: self.at(np.clip(near, *self.domain)).value, point.x, point.value)

    def lower_bound(self, tol: float) -> float:
        """A proved bound on the minimum, if it is positive."""
        return 0.0

    def epochs(
        self, start: Evaluation, options: Options, random: np.random.Generator
    ) -> Iterator[Evaluation]:
        raise ValueError(f"method={options.method!r} needs {ROWS} Use method='gd' for any other function.")

    @property
    def n_rows(self) -> int:
        raise ValueError(f"batch_size needs {ROWS} Leave it out for any other function.")

    def batch_gradient(self, x: Floats, rows: Indices) -> Floats:
        """An estimate of the gradient from these rows, for an oracle that has `n_rows`."""
        raise NotImplementedError

    def prox(self, x: Floats, rate: Floats | float) -> Floats:
        """The proximal map at this step size: a soft threshold by rate * l1, then a projection on the box."""
        return np.clip(x - np.clip(x, -rate * self.l1, rate * self.l1), self.low, self.high)

    def subgradient(self, point: Evaluation) -> Floats:
        """The one of least norm, of f(x) + l1 . |x|."""
        x, gradient = point.x, point.gradient
        return gradient + np.where(x == 0, -np.clip(gradient, -self.l1, self.l1), self.l1 * np.sign(x))

    def least_subgradient(self, point: Evaluation) -> Floats:
        """With the box's normal cone too, so that it is zero at a minimum."""
        x, slope = point.x, self.subgradient(point)
        return np.where(np.where(slope > 0, x <= self.low, x >= self.high), 0.0, slope)

    def active_bounds(self, point: Evaluation) -> tuple[Floats, Floats]:
        """The box, narrowed to the orthant in which the L1 term is linear."""
        side = np.sign(np.where(point.x == 0, -self.least_subgradient(point), point.x))
        is_penalised = np.greater(self.l1, 0)
        low = np.where(is_penalised & (side >= 0), np.maximum(self.low, 0), self.low)
        return low, np.where(is_penalised & (side <= 0), np.minimum(self.high, 0), self.high)


def norm(vector: Floats) -> float:
    """Scaled first, since its square may overflow or underflow."""
    largest = float(np.abs(vector).max())
    return largest * float(np.linalg.norm(vector / largest)) if 0 < largest < math.inf else largest


def small_steps(x: Floats) -> Floats:
    """A move along each axis that is local, and yet far above the rounding of x."""
    return 1e-4 * np.maximum(np.abs(x), 1)


def jacobian(
    function: Callable[[Floats], Floats | float], x: Floats, bounds: Box, relative_step: float = 6e-6
) -> Floats:
    """Row i is the derivative by x[i]. Steps end at the bounds, and shrink near the edge of the domain."""
    rows, (low, high) = [], np.broadcast_arrays(*bounds, x)[:2]
    for place, entry in enumerate(x):
        above, below = x.copy(), x.copy()
        for step in relative_step * max(abs(entry), 1.0) * np.array([1, 1e-3, 1e-6, 1e-9]):
            above[place], below[place] = min(entry + step, high[place]), max(entry - step, low[place])
            row = (function(above) - function(below)) / (above[place] - below[place] or 1.0)
            if np.isfinite(row).all():
                break
        else:  # x is on the edge
            row = _one_sided(function, x, place, relative_step * max(abs(entry), 1.0))
        rows.append(row)
    return np.array(rows)


def _one_sided(
    function: Callable[[Floats], Floats | float], x: Floats, place: int, step: float
) -> Floats | float:
    for side in step, -step:
        near = x.copy()
        near[place] += side
        if np.isfinite(row := (function(near) - function(x)) / side).all():
            break
    return row


def gradient_by_steps(oracle: Oracle, point: Evaluation, steps: Floats) -> Floats:
    """With a step for each entry. At the edge of the function's domain the difference is one-sided."""
    x, value = point.x, point.value
    slopes, (low, high) = np.zeros(len(x)), np.broadcast_arrays(*oracle.bounds, x)[:2]
    for place, step in enumerate(steps):
        if low[place] == high[place]:
            continue
        ends = []
        for side in step, -step:
            near = x.copy()
            near[place] = min(max(x[place] + side, low[place]), high[place])
            reached = oracle.at(near).value
            ends.append((near[place], reached) if math.isfinite(reached) else (x[place], value))
        (right, above), (left, below) = ends
        slopes[place] = (above - below) / (right - left)
    return slopes


def rounding_error(function: Callable[[Floats], float], x: Floats, value: float) -> float:
    """Third differences along a line, at the least spacing that changes the value (Moré and Wild, 2011)."""
    if not math.isfinite(value):
        return 0.0
    direction, least = x * np.random.default_rng(0).normal(size=len(x)), EPSILON * abs(value)
    for spacing in 10.0 ** np.arange(-15, -3, 2) if x.any() else ():
        values = [function(x + count * spacing * direction) for count in range(1, 9)]
        if not np.isfinite(values).all():
            break
        if len(set(values)) > 3:
            return max(float(np.median(np.abs(np.diff(values, 3)))) / 2, least)
    return least
