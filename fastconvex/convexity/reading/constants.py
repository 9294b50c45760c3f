"""Interprets the floats in a Python function: the numbers that they stand for, and their rounding errors.

Python rounds `1 - 0.7` or a covariance matrix before the tracer sees it, so the last digits may be noise.
"""

import math
from fractions import Fraction
from functools import lru_cache
from typing import Any

import numpy as np
from flint import fmpq

from ..graph.interval import to_float
from ..limits import MAX_TERMS
from .builder import decimal

_TYPED_DIGITS = 10  # a constant that needs more was computed
_TYPED_DENOMINATOR = 1000
_NEARNESS = 1e-15  # relative, within which a computed constant is read as a typed one
_ROUNDINGS = 64  # the error of a computed constant, in units of its type's epsilon


def meant(value: float) -> fmpq:
    """Read a float as a short decimal or a simple fraction, if one is very near: 1 - 0.7 is 3/10.

    Nothing is moved to a whole number, since `x**2` has a larger domain than its neighbours.
    """
    exact, short = decimal(value), _shortened(value)
    if short == value:
        return exact
    if (simple := _simple_fraction(value)) is not None:
        return simple
    return decimal(short) if _is_near(short, value) and not short.is_integer() else exact


def is_computed(value: float) -> bool:
    """Whether the float is the nearest one to neither a short decimal nor a simple fraction."""
    if _shortened(value) == value:
        return False
    return (simple := _simple_fraction(value)) is None or to_float(simple) != value


def rounding_errors(constants: Any) -> Any:
    """Bound the rounding error of each entry of an array of floats. Numbers such as 2 and 0.25 have none."""
    values = constants.astype(np.float64)
    sizes, errors = np.abs(values), np.zeros(values.shape)
    if values.min() < 0 < values.max():  # its small entries may be what is left of a cancellation
        sizes = np.full(values.shape, sizes.max())
    for index, value in np.ndenumerate(values):
        if constants.dtype.itemsize < 8 and Fraction(f"{value:.4g}") != Fraction(value):
            errors[index] = _ROUNDINGS * np.finfo(constants.dtype).eps * sizes[index]
        elif is_computed(value):
            was_single = abs(value) < 1e38 and float(np.float32(value)) == value
            epsilon = float(np.finfo(np.float32 if was_single else float).eps)
            errors[index] = _ROUNDINGS * epsilon * sizes[index]
        elif Fraction(repr(float(value))) != Fraction(value):
            errors[index] = math.ulp(value)
    return errors


def _shortened(value: float) -> float:
    return float(f"{value:.{_TYPED_DIGITS}g}")


@lru_cache(MAX_TERMS)  # each constant is asked about several times
def _simple_fraction(value: float) -> fmpq | None:
    simple = Fraction(value).limit_denominator(_TYPED_DENOMINATOR)
    is_usable = simple.denominator > 1 and _is_near(float(simple), value)
    return fmpq(*simple.as_integer_ratio()) if is_usable else None


def _is_near(a: float, b: float) -> bool:
    return math.isclose(a, b, rel_tol=_NEARNESS)
