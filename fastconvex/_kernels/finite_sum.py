"""Loops over the rows of a user's finite sum. Numba compiles each for the function that it is given."""

from collections.abc import Callable
from typing import Any

import numba
from numba.extending import overload

from .arrays import Floats, Indices

Term = Callable[..., Any]  # of x and one row of each array
Data = tuple[Any, ...]

compiled = numba.njit(nogil=True, error_model="numpy")


def row_of(data: Data, row: int) -> Data:
    return tuple(array[row] for array in data)


@overload(row_of)
def _compiled_row_of(data, row):  # type: ignore[no-untyped-def]  # Numba compares the signatures
    if len(data) == 1:
        return lambda data, row: (data[0][row],)
    return lambda data, row: (data[0][row],) + row_of(data[1:], row)  # noqa: RUF005


@compiled
def sum_values(value: Term, data: Data, rows: Indices, x: Floats) -> float:
    total = 0.0
    for row in rows:
        total += value(x, *row_of(data, row))
    return total


@compiled
def add_gradients(gradient: Term, data: Data, rows: Indices, x: Floats, total: Floats) -> None:
    for row in rows:
        term = gradient(x, *row_of(data, row))
        for place in range(len(x)):
            total[place] += term[place]


@compiled
def descend(
    gradient: Term,
    data: Data,
    rows: Indices,
    batch: int,
    least_divisor: int,
    rate: float,
    momentum: float,
    low: Floats,
    high: Floats,
    x: Floats,
    step: Floats,
) -> None:
    """One momentum step for each batch of rows. It updates x within its bounds, and `step` in place."""
    for first in range(0, len(rows), batch):
        last = min(first + batch, len(rows))
        factor = rate / max(last - first, least_divisor)
        for place in range(len(x)):
            step[place] *= momentum
        for row in range(first, last):
            term = gradient(x, *row_of(data, rows[row]))
            for place in range(len(x)):
                step[place] -= factor * term[place]
        for place in range(len(x)):
            x[place] += step[place]
            if x[place] < low[place] or x[place] > high[place]:
                x[place], step[place] = min(max(x[place], low[place]), high[place]), 0.0
