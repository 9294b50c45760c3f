"""Sorted entries, spreads, means, differences and running sums."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np
from flint import fmpq

from ..graph import algebra
from ..graph.expression import Expr
from ..graph.sign_sets import NOT_NEGATIVE, POSITIVE
from ..limits import FormulaError
from .builder import Builder, axis_of, integer
from .formula import wrap


def count_of(k: Any, most: int) -> int:
    if not 1 <= (count := integer(k)) <= most:
        raise FormulaError(f"The number of values to add must be from 1 to {most}, not {count}.")
    return count


def _along(function: Callable[[list[Expr]], Iterable[Expr]], x: Any, axis: int | None) -> Any:
    """Apply a function, which keeps a vector's length, along an axis."""
    if not x.size:
        raise FormulaError("An array that is sorted or summed has no entries.")
    moved = x.ravel() if axis is None else np.moveaxis(x, axis, -1)
    rows = [list(function(list(row))) for row in moved.reshape(-1, moved.shape[-1])]
    return np.moveaxis(wrap(rows).reshape(moved.shape), -1, axis or 0)


def _sort(b: Builder, x: Any, /, axis: Any = -1) -> Any:
    def in_order(row: list[Expr]) -> list[Expr]:
        b.spend(len(row) ** 2)
        return algebra.ascending(lambda count: algebra.atom("sum_largest", row, count), len(row))

    return _along(in_order, x, axis_of(axis))


def _cumsum(b: Builder, x: Any, /, axis: Any = None) -> Any:
    def add(total: Expr, entry: Expr) -> Expr:
        return b.add(wrap(total), wrap(entry)).item()

    return _along(lambda row: accumulate(row, add), x, axis_of(axis))


def _diff(b: Builder, x: Any, /, n: Any = None, axis: Any = -1) -> Any:
    along, times = axis_of(axis) or 0, 1 if n is None else integer(n)
    moved = np.moveaxis(x, along, 0)
    if not 0 <= times < len(moved):
        raise FormulaError(f"diff of {len(moved)} entries has an order from 0 to {len(moved) - 1}.")
    for _ in range(times):
        moved = b.subtract(moved[1:], moved[:-1])
    return np.moveaxis(moved, 0, along)


def _sum_largest(b: Builder, x: Any, k: Any, /) -> Any:
    b.spend(x.size)
    return wrap(algebra.atom("sum_largest", list(x.flat), count_of(k, x.size)))


def _mean(b: Builder, x: Any, /, axis: Any = None) -> Any:
    total = b.sum(x, axis_of(axis))
    return b.divide(total, b.number(x.size // total.size))


def _median(b: Builder, x: Any, /, axis: Any = None) -> Any:
    along = axis_of(axis)
    ordered = np.moveaxis(_sort(b, x, along), along or 0, 0)
    return _mean(b, ordered[[(len(ordered) - 1) // 2, len(ordered) // 2]], 0)


def _var(b: Builder, x: Any, /, axis: Any = None, *, ddof: Any = None) -> Any:
    centre = _mean(b, x, along := axis_of(axis))
    deviations = b.subtract(x, centre if along is None else np.expand_dims(centre, along))
    if (count := x.size // centre.size - (0 if ddof is None else integer(ddof))) < 1:
        raise FormulaError("ddof must be less than the number of entries.")
    return b.divide(b.sum(b.power(deviations, b.number(2)), along), b.number(count))


def _ptp(b: Builder, x: Any, /, axis: Any = None) -> Any:
    return b.subtract(*(b.reduce(partial(b.operation, op), x, axis_of(axis)) for op in ("max", "min")))


def _geo_mean(b: Builder, x: Any, /) -> Any:
    roots = b.power(b.required(x, NOT_NEGATIVE, "a geometric mean"), b.number(fmpq(1, max(x.size, 1))))
    return b.reduce(b.product, roots, None)


def _harmonic_mean(b: Builder, x: Any, /) -> Any:
    inverses = b.divide(b.number(1), b.required(x, POSITIVE, "a harmonic mean"))
    return b.divide(b.number(x.size), b.sum(inverses))


def _total_variation(b: Builder, x: Any, /) -> Any:
    if x.ndim != 1:
        raise FormulaError(f"tv needs a vector, not the shape {x.shape}.")
    return b.sum(b.apply("abs", _diff(b, x)))


STATISTICS: dict[str, Callable[..., Any]] = {
    "mean": _mean,
    "median": _median,
    "var": _var,
    "std": lambda b, x, /, axis=None, *, ddof=None: b.sqrt(_var(b, x, axis, ddof=ddof)),
    "ptp": _ptp,
    "geo_mean": _geo_mean,
    "harmonic_mean": _harmonic_mean,
    "sort": _sort,
    "sum_largest": _sum_largest,
    "sum_smallest": lambda b, x, k, /: b.negative(_sum_largest(b, b.negative(x), k)),
    "cumsum": _cumsum,
    "diff": _diff,
    "tv": _total_variation,
}
