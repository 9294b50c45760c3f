"""Derivatives by central differences."""

from collections.abc import Callable

import numpy as np

from .._kernels.arrays import Floats


def jacobian(function: Callable[[Floats], Floats | float], x: Floats, relative_step: float = 6e-6) -> Floats:
    """Row i is the derivative by x[i]. Near the edge of the function's domain the step shrinks."""
    rows = []
    for place, entry in enumerate(x):
        above, below = x.copy(), x.copy()
        for step in relative_step * max(abs(entry), 1.0) * np.array([1, 1e-3, 1e-6, 1e-9]):
            above[place], below[place] = entry + step, entry - step
            row = (function(above) - function(below)) / (above[place] - below[place])
            if np.isfinite(row).all():
                break
        rows.append(row)
    return np.array(rows)
