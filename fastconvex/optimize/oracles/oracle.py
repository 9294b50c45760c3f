"""The interface between a method and the problem:  minimise f(x) + l1 . |x|  over  low <= x <= high.

An oracle gives values and gradients at flat vectors. Derivatives that the user omits are central differences.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from ..._kernels.arrays import Floats, Indices
from ..bounds import checked_bounds
from ..options import Options
from .differences import Box, jacobian, rounding_error

EVERYWHERE = -math.inf, math.inf
INFINITE_NORM = 1e50  # iterates with a larger norm count as infinite. Its square does not overflow
SUM_OVER_ROWS = "a sum over rows: an Objective, or a function of one row together with data=."


class Evaluation:
    """A point, its value (infinite where f is undefined) and its gradient (lazy, and without the L1 term)."""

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
    bounds: Box = EVERYWHERE  # the `bounds` argument. The function is never called outside this closed box
    l1: Floats | float = 0.0
    has_given_gradient = has_given_hessian = False
    has_exact_gradient = True  # False if it comes from finite differences

    @cached_property
    def domain(self) -> Box:
        """The box in which the function is defined. `low` and `high` may lie a little inside it."""
        return self.low, self.high

    @property
    def is_convex(self) -> bool | None:
        """Whether the function is proved convex, or None if it is a black box that cannot be analysed."""
        return None

    @abstractmethod
    def at(self, x: Floats) -> Evaluation: ...

    @abstractmethod
    def flat(self, given: Any) -> Floats:
        """The flat vector for a point in the user's form. None stands for the default starting point."""

    def shown(self, x: Floats) -> Any:
        """The inverse of `flat`: a copy of x in the user's form."""
        return x.copy()

    def confine(self, bounds: Any, example: Floats) -> None:
        """Narrows the box to the user's bounds, if there are any."""
        if bounds is None:
            return
        self.bounds = low, high = checked_bounds(bounds, self.shown(example))
        self.domain = floor, ceiling = np.maximum(self.domain[0], low), np.minimum(self.domain[1], high)
        if (floor > ceiling).any():
            raise ValueError("bounds leave no point inside the ranges that the variables declare.")
        self.low, self.high = np.clip(self.low, floor, ceiling), np.clip(self.high, floor, ceiling)

    def is_outside(self, x: Floats) -> bool:
        return self.bounds is not EVERYWHERE and bool(((x < self.bounds[0]) | (x > self.bounds[1])).any())

    def original(self, point: Evaluation) -> Evaluation:
        """The same point in the user's units. Only `Rescaled` has other units."""
        return point

    def hessian(self, x: Floats) -> Floats:
        return jacobian(lambda near: self.at(near).gradient, x, self.bounds, relative_step=1e-4)

    def rounding_error(self, point: Evaluation) -> float:
        return rounding_error(lambda near: self.at(np.clip(near, *self.domain)).value, point.x, point.value)

    def lower_bound(self, tol: float) -> float:
        """A proved, positive lower bound on the minimum, or 0 if there is none."""
        return 0.0

    def epochs(
        self, start: Evaluation, options: Options, random: np.random.Generator
    ) -> Iterator[Evaluation]:
        raise ValueError(
            f"method={options.method!r} needs {SUM_OVER_ROWS} Use method='gd' for any other function."
        )

    @property
    def n_rows(self) -> int:
        raise ValueError(f"batch_size needs {SUM_OVER_ROWS} Leave it out for any other function.")

    def batch_gradient(self, x: Floats, rows: Indices) -> Floats:
        """An estimate of the gradient from these rows, for an oracle that has `n_rows`."""
        raise NotImplementedError

    def prox(self, x: Floats, rate: Floats | float) -> Floats:
        """The proximal map at this step size: a soft threshold by rate * l1, then a projection on the box."""
        return np.clip(x - np.clip(x, -rate * self.l1, rate * self.l1), self.low, self.high)

    def subgradient(self, point: Evaluation) -> Floats:
        """The subgradient of f(x) + l1 . |x| that has the least norm."""
        x, gradient = point.x, point.gradient
        return gradient + np.where(x == 0, -np.clip(gradient, -self.l1, self.l1), self.l1 * np.sign(x))

    def least_subgradient(self, point: Evaluation) -> Floats:
        """As `subgradient`, but including the box's normal cone, so that it is zero at a minimum."""
        x, slope = point.x, self.subgradient(point)
        return np.where(np.where(slope > 0, x <= self.low, x >= self.high), 0.0, slope)

    def active_bounds(self, point: Evaluation) -> tuple[Floats, Floats]:
        """The box, narrowed to the orthant in which the L1 term is linear."""
        side = np.sign(np.where(point.x == 0, -self.least_subgradient(point), point.x))
        is_penalised = np.greater(self.l1, 0)
        low = np.where(is_penalised & (side >= 0), np.maximum(self.low, 0), self.low)
        return low, np.where(is_penalised & (side <= 0), np.minimum(self.high, 0), self.high)


def norm(vector: Floats) -> float:
    """The Euclidean norm. The vector is scaled first, since its squares may overflow or underflow."""
    largest = float(np.abs(vector).max())
    return largest * float(np.linalg.norm(vector / largest)) if 0 < largest < math.inf else largest
