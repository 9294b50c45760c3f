"""Gradient descent:  x <- x - rate * gradient + momentum * (the last step).

An L1 term is met by shrinking the result, and a box by clipping it.
"""

from collections.abc import Iterator
from itertools import count

import numpy as np

from .kinks import past_kink
from .landscape import Landscape, Point, length
from .settings import Settings


def gradient_descent(landscape: Landscape, start: Point, settings: Settings) -> Iterator[Point]:
    return (_at_given_rates if settings.has_given_rate else _backtracking)(landscape, start, settings)


def _at_given_rates(landscape: Landscape, start: Point, settings: Settings) -> Iterator[Point]:
    before = point = start
    for iteration in count(1):
        rate = settings.rate(iteration)
        x = point.x - rate * point.gradient + settings.momentum * (point.x - before.x)
        before, point = point, landscape.at(landscape.settled(x, rate))
        yield point


def _backtracking(landscape: Landscape, start: Point, settings: Settings) -> Iterator[Point]:
    """The value never rises: momentum is dropped for a step that it would spoil."""
    before = point = start
    rate = first = backtrack(landscape, start, first_rate(start))[1]
    while True:
        reached, rate = backtrack(landscape, point, rate)
        if settings.momentum and before is not point:
            x = point.x - rate * point.gradient + settings.momentum * (point.x - before.x)
            carried = landscape.at(landscape.settled(x, rate))
            if carried.value < point.value and carried.is_finite:
                reached = carried
        is_stuck = length(reached.x - point.x) < settings.step_tol or rate < 1e-3 * first
        if is_stuck and (lower := past_kink(landscape, reached)):
            reached, rate = lower, max(rate, length(lower.x - point.x) / length(point.gradient))
        before, point, rate = point, reached, 2 * rate
        yield point


def first_rate(point: Point) -> float:
    return point.scale / (length(point.gradient) or 1.0)


def backtrack(landscape: Landscape, point: Point, rate: float) -> tuple[Point, float]:
    """Halve the rate until the value falls by half of what the slope promises."""
    for _ in range(200):
        x = landscape.settled(point.x - rate * point.gradient, rate)
        if np.array_equal(x, point.x):
            break
        reached, step = landscape.at(x), length(x - point.x)
        if point.value - reached.value >= step / rate * step / 2 and reached.is_finite:
            return reached, rate
        rate /= 2
    return point, rate
