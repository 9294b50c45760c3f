"""Exact rational numbers."""

from functools import reduce
from typing import Any

from flint import fmpq

ZERO, ONE, HALF = fmpq(0), fmpq(1), fmpq(1, 2)


def exact(value: float) -> fmpq:
    """The exact binary value of a float."""
    return fmpq(*float(value).as_integer_ratio())


def simplest(low: Any, high: Any) -> Any:
    """The rational with the smallest denominator in [low, high], by continued fractions."""
    wholes = []
    while low.ceil() > high:
        wholes.append(whole := low.floor())
        low, high = 1 / (high - whole), 1 / (low - whole)
    return reduce(lambda value, whole: whole + 1 / value, reversed(wholes), fmpq(low.ceil()))


def exact_root(value: Any, degree: int) -> Any:
    """The root of a non-negative rational, or None if that root is irrational."""
    if value in (0, 1):
        return value
    if degree > value.height_bits():
        return None
    root = fmpq(value.p.root(degree), value.q.root(degree))
    return root if root**degree == value else None
