"""Finite differences that stay within bounds, and an estimate of a function's rounding error."""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from ..._kernels.arrays import EPSILON, Floats

Box: TypeAlias = tuple[Floats | float, Floats | float]  # the lower and the upper bounds


def small_steps(x: Floats) -> Floats:
    """A step for each entry that is small, but far larger than the rounding error of x."""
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


def gradient_by_steps(
    function: Callable[[Floats], float], x: Floats, value: float, bounds: Box, steps: Floats
) -> Floats:
    """Central differences with the given steps. At the edge of the function's domain they are one-sided."""
    slopes, (low, high) = np.zeros(len(x)), np.broadcast_arrays(*bounds, x)[:2]
    for place, step in enumerate(steps):
        if low[place] == high[place]:
            continue
        ends = []
        for side in step, -step:
            near = x.copy()
            near[place] = min(max(x[place] + side, low[place]), high[place])
            reached = function(near)
            ends.append((near[place], reached) if math.isfinite(reached) else (x[place], value))
        (right, above), (left, below) = ends
        slopes[place] = (above - below) / (right - left)
    return slopes


def rounding_error(function: Callable[[Floats], float], x: Floats, value: float) -> float:
    """Estimates the noise in the value from third differences along a line (Moré and Wild, 2011).

    The points are at the least spacing that changes the value.
    """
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
