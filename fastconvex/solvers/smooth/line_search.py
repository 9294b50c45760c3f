"""A step along a direction. The full step costs one pass; other lengths are tried on cached scores."""

import math

import numpy as np

from ..._kernels.arrays import Floats
from ...certificate.primal import Line, Point
from ...problem.problem import Problem
from .settings import SETTINGS

ROUNDING = 1e-14  # relative changes of the objective below this mean nothing


def step_along(
    problem: Problem, point: Point, direction: Floats, wolfe: float, few_change: bool = False
) -> tuple[Point, float] | None:
    """A line search for |slope| <= wolfe * |first slope|, the strong Wolfe curvature condition.

    It returns the new point and the step length, or None if no step descends. With `few_change`, few rows'
    duals are expected to change, and only those are summed.
    """
    first_slope = float(np.vdot(point.gradient, direction))
    if not first_slope < 0:
        return None
    highest = point.value * (1 + ROUNDING)
    line = Line(point, direction, has_end=not few_change)
    if line.end is None:
        length = _search(problem, line, 1.0, -wolfe * first_slope, highest)
    else:
        last_slope = float(np.vdot(line.end.gradient, direction))
        if line.end.value <= highest and abs(last_slope) <= -wolfe * first_slope:
            return line.end, 1.0
        secant = first_slope / (first_slope - last_slope) if last_slope > first_slope else 1.0
        most_slope = -min(wolfe, SETTINGS.search_wolfe) * first_slope
        length = _search(problem, line, min(max(secant, 0.1), 1.9), most_slope, highest)
    return (line.at(length), length) if length else None


def _search(problem: Problem, line: Line, length: float, most_slope: float, highest: float) -> float:
    """Newton's method on the slope, kept inside a bracket."""
    point, direction, change = line.start, line.direction, line.change
    ridge = problem.penalty.ridge(direction)
    at_start = problem.penalty.value(point.theta)
    ridge_slope, ridge_curvature = float(np.vdot(ridge, point.theta)), float(np.vdot(ridge, direction))
    low, high, shrinkage = 0.0, math.inf, 0.25
    for attempt in range(1, 61):
        value, slope, curvature = problem.loss_along(point.scores, change, length)
        value += at_start + length * (ridge_slope + length * ridge_curvature / 2)
        slope += ridge_slope + length * ridge_curvature
        curvature += ridge_curvature
        if abs(slope) <= most_slope and value <= highest:
            return length
        low, high = (length, high) if slope < 0 else (low, length)
        if high - low <= 1e-12 * low or low >= 1e12:
            break
        length = length - slope / curvature if curvature > 0 else math.inf
        if not low < length < min(high, 16 * low or math.inf) or attempt % 4 == 0:
            if low == 0:
                length, shrinkage = high * shrinkage, max(shrinkage**2, 1e-16)
            else:
                length = math.sqrt(low * min(high, 16 * low))
    return low
