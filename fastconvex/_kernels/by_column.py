"""SGD's penalty factors and bounds. A kernel is given None if there are none, and Numba drops their code.

A column's L1 threshold is its factor times the common one. A bound that allows zero can be broken only by a
step's own rows, since the penalty moves w towards zero. Other bounds, and factors on the L2 part, need work
at every step, so their columns are listed as `eager`.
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
    before: Floats  # room for the eager columns' coefficients as a step begins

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
    low, high, own = terms.low[column], terms.high[column], threshold * terms.factors[column]
    least, most = low + scale * (own if low > 0 else -own), high + scale * (-own if high < 0 else own)
    if scale * raw < least:
        return least / scale
    return most / scale if scale * raw > most else raw
