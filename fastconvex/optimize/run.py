"""One run from one start: follows a method's points until a rule ends it."""

import math
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import Literal, TypeAlias

import numpy as np

from .gradient_descent import gradient_descent
from .landscape import FARTHEST, Point, length
from .newton import newton
from .trail import Trail

Ending: TypeAlias = Literal[
    "gradient", "step", "gap", "plateau", "max_iter", "callback", "blow-up", "run-off"
]

PROBE_ITERATIONS = 100
NEGLIGIBLE = 1e-9  # a fall in the value, as a share of `Run.value_scale`


class Run:
    def __init__(self, trail: Trail, start: Point, random: np.random.Generator) -> None:
        self.trail = trail
        self.landscape = trail.landscape
        self.settings = trail.settings
        self.random = random
        self.start = self.last = self.best = start
        self._improved_at, self._level, self._floor = 0, start.value, math.nan
        trail.add(start.x, start.value)
        self.ending = self._follow()
        if self.ending == "blow-up":
            self.last = self.best

    @property
    def is_second_order(self) -> bool:
        return self.settings.method in ("auto", "newton")

    def value_scale(self, value: float) -> float:
        """What a change in the value is measured against, since zero means nothing for a general function."""
        return min(self.start.value - value, max(abs(value), 1.0))

    @cached_property
    def excess(self) -> float:
        """How far the last value is above the minimum nearby: proved if it can be, or else by BFGS."""
        if self.trail.bound > 0:
            return self.last.value - self.trail.bound
        return self.last.value - self._probed().value

    @property
    def is_near_minimum(self) -> bool:
        if self.trail.bound > 0:
            return self.trail.gap(self.last.value) <= self.settings.tol
        if self.is_second_order:
            return self.ending in ("gradient", "step") and not self._falls_far_away()
        rounding = 1e-10 * max(abs(self.last.value), 1.0)
        return self.excess <= max(
            self.settings.tol * self.value_scale(self.last.value - self.excess), rounding
        )

    def _points(self) -> Iterator[Point]:
        landscape, settings = self.landscape, self.settings
        if settings.is_stochastic:
            return landscape.epochs(self.start, settings, self.random)
        if settings.method == "gd":
            return gradient_descent(landscape, self.start, settings)
        return newton(landscape, self.start, settings.method == "newton" or landscape.has_given_hessian)

    def _follow(self) -> Ending:
        points = self._points()
        if self.settings.method == "gd" and self._is_flat(self.start):
            return "gradient"
        for point in islice(points, self.settings.max_iter):
            if point.value == -math.inf:
                return "run-off"
            if not (math.isfinite(point.value) if self.settings.is_stochastic else point.is_finite):
                return "blow-up"
            before, self.last = self.last, point
            self.best = min(self.best, point, key=lambda each: each.value)
            if self.trail.add(point.x, point.value):
                return "callback"
            if ending := self._escape(point) or self._arrival(before, point):
                return ending
        if self.trail.n_iter == self.settings.max_iter:
            return "max_iter"
        return "gradient" if self._is_flat(self.last) else "step"

    def _escape(self, point: Point) -> Ending | None:
        if point.value > self.start.value + 1e12 * (1 + abs(self.start.value)):
            return "blow-up"
        if length(point.x) > FARTHEST and length(self.start.x) < 1e-6 * length(point.x):
            return "run-off" if point is self.best else "blow-up"
        return None

    def _arrival(self, before: Point, point: Point) -> Ending | None:
        settings = self.settings
        if settings.is_stochastic:
            return "gap" if self.trail.gap(point.value) <= settings.tol else self._plateau(point)
        if self.is_second_order and before.value - point.value > NEGLIGIBLE * self.value_scale(point.value):
            return None  # a gentle slope may still lead far down
        if self._is_flat(point):
            return "gradient" if point.value <= self.start.value else "blow-up"
        if self.is_second_order:
            return None  # its steps are short before it turns a kink, so it goes on until it finds none
        return "step" if length(point.x - before.x) < settings.step_tol else self._plateau(point)

    def _plateau(self, point: Point) -> Ending | None:
        """At a constant rate, a value that has stopped falling is bouncing. Other rates may yet shrink."""
        settings, n_iter = self.settings, self.trail.n_iter
        if point.value < self._level - settings.is_stochastic * settings.tol * self.value_scale(point.value):
            self._improved_at, self._level = n_iter, point.value
        patience = max(10, n_iter / 3) if settings.is_stochastic else 100 / (1 - settings.momentum)
        if n_iter < self._improved_at + patience or not (
            settings.tol if settings.is_stochastic else settings.step_tol
        ):
            return None
        if isinstance(settings.learning_rate, float):
            return "plateau" if point is not self.best or self._has_reached_floor(point) else None
        return "plateau" if settings.is_stochastic and self._has_reached_floor(point) else None

    def _has_reached_floor(self, point: Point) -> bool:
        if self.trail.bound > 0:
            return False
        if not point.value >= self._floor:
            self._floor = self._probed().value
        return point.value - self._floor <= self.settings.tol / 2 * self.value_scale(self._floor)

    def _is_flat(self, point: Point) -> bool:
        slope = length(self.landscape.steepest(point))
        return slope < self.settings.gradient_tol or slope == 0

    def _falls_far_away(self) -> bool:
        """A slope too gentle to notice can still lead far down, so long steps are tried along each axis."""
        point, (low, high) = self.last, self.landscape.walls(self.last)
        slope = self.landscape.steepest(point)
        lowest = point.value - max(self.settings.tol, 1e-10) * max(abs(point.value), 1.0)
        for axis in np.flatnonzero(slope)[:PROBE_ITERATIONS]:
            x = point.x.copy()
            x[axis] -= 2 * (point.value - lowest) / slope[axis]  # where the tangent promises twice that fall
            if np.isfinite(x).all() and self.landscape.at(np.clip(x, low, high)).value < lowest:
                return True
        return False

    def _probed(self) -> Point:
        """Its first step is short, so that it stays in this valley."""
        point, idle = self.last, 0
        for reached in islice(newton(self.landscape, point, False, first_step=1e-7), PROBE_ITERATIONS):
            idle = (
                idle + 1 if point.value - reached.value <= NEGLIGIBLE * self.value_scale(reached.value) else 0
            )
            point = reached
            if idle > min(len(point.x), 10) or length(point.x) > FARTHEST:
                break
        return point
