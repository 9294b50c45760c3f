"""Preconditioned conjugate gradients (Nocedal and Wright, "Numerical Optimization", algorithm 5.3)."""

import math
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from ..._kernels.arrays import Floats, Singles

Vector = TypeVar("Vector", Floats, Singles)


def conjugate_gradients(
    times: Callable[[Vector], Vector],
    right_side: Vector,
    precondition: Callable[[Vector], Vector],
    is_enough: Callable[[Vector, float], bool],
    most_steps: int,
) -> tuple[Vector, int]:
    """Returns the solution and the steps taken. `is_enough` sees the residual and its relative square."""
    solution, residual = np.zeros_like(right_side), right_side.copy()
    direction = precondition(residual)
    first = size = float(np.vdot(residual, direction))
    for step in range(1, most_steps + 1):
        product = times(direction)
        curvature = float(np.vdot(direction, product))
        if not 0 < curvature < math.inf:
            return (direction if step == 1 else solution), step
        solution += size / curvature * direction
        residual -= size / curvature * product
        preconditioned = precondition(residual)
        previous, size = size, float(np.vdot(residual, preconditioned))
        if size <= 1e-30 * first or is_enough(residual, size / first):
            break
        direction = preconditioned + size / previous * direction
    return solution, step
