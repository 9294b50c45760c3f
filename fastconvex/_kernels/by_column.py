"""SGD's penalty factors and bounds. Without any, a kernel is given None and Numba removes their code.

A column's L1 threshold is its factor times the common threshold. The penalty moves w towards zero, so bounds
that contain zero need checking only in the columns of a step's rows. Other bounds, and factors on the L2
part, need work at every step. Those columns are listed as `eager`, and the rest are updated lazily.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from .arrays import Floats, Indices
from .jit import inlined


class ColumnTerms(NamedTuple):
    factors: Floats
    low: Floats
    high: Floats
    least_factor: float
    eager: Indices
    before: Floats  # scratch: the eager columns' coefficients at the start of a step

    @classmethod
    def of(cls, factors: Floats, low: Floats, high: Floats, has_l2: bool) -> Self:
        eager = np.flatnonzero(((factors != 1) & has_l2) | (low > 0) | (high < 0))
        return cls(factors, low, high, float(factors.min()), eager, np.zeros(len(eager)))


@inlined
def threshold_of(terms: Any, column: int, threshold: float) -> float:
    return threshold if terms is None else threshold * terms.factors[column]


@inlined
def least_factor(terms: Any) -> float:
    return 1.0 if terms is None else terms.least_factor


@inlined
def projected(terms: Any, column: int, raw: float, scale: float, threshold: float) -> float:
    """The nearest raw value for which scale * soft_threshold(raw, threshold) is within the bounds."""
    low, high, level = terms.low[column], terms.high[column], threshold * terms.factors[column]
    least, most = low + scale * (level if low > 0 else -level), high + scale * (-level if high < 0 else level)
    if scale * raw < least:
        return least / scale
    return most / scale if scale * raw > most else raw
