"""Variables and parameters, and the box in which they range."""

import math
import operator
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from .._kernels.arrays import Floats
from .limits import MAX_DIMENSION, MAX_TERMS, FormulaError

Point: TypeAlias = dict[str, Any]  # a float for each scalar, and an array for each other variable


@dataclass(frozen=True, init=False)
class Variable:
    """A real scalar, vector or matrix that a function depends on.

    Parameters
    ----------
    shape : int or tuple of int, default=()
        The shape is `()` for a scalar, `3` or `(3,)` for a vector, and `(2, 3)` for a matrix.
    low, high : float, optional
        These bounds apply to every entry. They are open, so `low=0` means strictly positive.
    """

    shape: tuple[int, ...]
    low: float | None
    high: float | None

    def __init__(
        self, shape: int | tuple[int, ...] = (), low: float | None = None, high: float | None = None
    ) -> None:
        lowest, highest = _bound("low", low, -math.inf), _bound("high", high, math.inf)
        if not math.nextafter(lowest, math.inf) < highest:
            raise ValueError(f"No number lies strictly between low={low} and high={high}.")
        _fill(self, shape, lowest, highest)


@dataclass(frozen=True, init=False)
class Parameter:
    """A constant of which only the shape and the bounds are known. A proof holds for all its values.

    Parameters
    ----------
    shape : int or tuple of int, default=()
        The shape is `()` for a scalar, `3` or `(3,)` for a vector, and `(2, 3)` for a matrix.
    low, high : float, optional
        These bounds apply to every entry. They are closed, so `low=0` allows zero.
    """

    shape: tuple[int, ...]
    low: float | None
    high: float | None

    def __init__(
        self, shape: int | tuple[int, ...] = (), low: float | None = None, high: float | None = None
    ) -> None:
        lowest, highest = _bound("low", low, -math.inf), _bound("high", high, math.inf)
        if lowest > highest or lowest == math.inf or highest == -math.inf:
            raise ValueError(f"No number lies between low={low} and high={high}.")
        _fill(self, shape, lowest, highest)


Declarations: TypeAlias = Mapping[str, Variable | Parameter]


def _fill(declaration: Variable | Parameter, shape: Any, low: float, high: float) -> None:
    object.__setattr__(declaration, "shape", _shape(shape))
    object.__setattr__(declaration, "low", low if math.isfinite(low) else None)
    object.__setattr__(declaration, "high", high if math.isfinite(high) else None)


def _bound(name: str, value: Any, default: float) -> float:
    if value is None:
        return default
    if np.ndim(value) or np.asarray(value).dtype.kind not in "iufO" or value != value:
        raise ValueError(f"{name} must be one number, which bounds every entry, or None; got {value!r}.")
    return float(value)


def _shape(shape: Any) -> tuple[int, ...]:
    try:
        sizes = tuple(map(operator.index, shape if np.ndim(shape) else [shape]))
    except TypeError:
        sizes = (0,)
    if len(sizes) > 2 or any(size < 1 for size in sizes):
        raise ValueError(f"shape must be (), (n,) or (m, n), with positive integers; got {shape!r}.")
    return sizes


class Space:
    """Named variables laid end to end, so that a point is one flat vector. Parameters are kept apart."""

    def __init__(self, declarations: Declarations, definite: Collection[str] = ()) -> None:
        self.declarations = dict(declarations)
        self.definite = definite  # the matrices that constraints keep symmetric and positive definite
        self.variables = {name: each for name, each in declarations.items() if isinstance(each, Variable)}
        self.parameters = {name: each for name, each in declarations.items() if isinstance(each, Parameter)}
        self.sizes = [math.prod(variable.shape) for variable in self.variables.values()]
        self.size = sum(self.sizes)
        lows = [-math.inf if each.low is None else each.low for each in self.variables.values()]
        highs = [math.inf if each.high is None else each.high for each in self.variables.values()]
        self.low = np.repeat(np.array(lows, dtype=float), self.sizes)
        self.high = np.repeat(np.array(highs, dtype=float), self.sizes)

    def named(self, flat: Floats) -> Point:
        """Split a flat vector into a point by name. The parameters' values, if any, follow the variables'."""
        point, start = {}, 0
        for name, variable in (self.variables | self.parameters).items():
            size = math.prod(variable.shape)
            entries = np.array(flat[start : start + size], dtype=float).reshape(variable.shape)
            point[name], start = entries if variable.shape else float(entries), start + size
        return point

    def flatten(self, point: Mapping[str, Any]) -> Floats:
        names = self.variables | self.parameters
        if not isinstance(point, Mapping) or set(point) != set(names):
            raise ValueError(f"A point must be a dict with the keys {list(names)}; got {point!r}.")
        parts = [np.asarray(point[name], dtype=float) for name in names]
        for (name, variable), part in zip(names.items(), parts, strict=True):
            if part.shape != variable.shape:
                raise ValueError(f"{name} has the shape {variable.shape}, but its value has {part.shape}.")
        return np.concatenate([np.empty(0), *(part.ravel() for part in parts)])

    def holds(self, points: Floats) -> Any:
        own = points[..., : self.size]
        return ((own > self.low) & (own < self.high)).all(axis=-1)

    def __str__(self) -> str:
        return describe(self.variables)


def declared(variables: Declarations | None) -> dict[str, Variable | Parameter]:
    """Check the user's declarations, and return a copy."""
    if variables is None:
        return {}
    if not isinstance(variables, Mapping) or not all(
        isinstance(name, str) and isinstance(each, Variable | Parameter) for name, each in variables.items()
    ):
        raise TypeError(f'variables must be a dict such as {{"x": fc.Variable(low=0)}}; got {variables!r}.')
    return dict(variables)


def check_dimension(declarations: Declarations) -> None:
    for kind, name, limit in (
        (Variable, "variables", MAX_DIMENSION),
        (Parameter, "parameters", MAX_TERMS // 5),
    ):
        size = sum(math.prod(each.shape) for each in declarations.values() if isinstance(each, kind))
        if size > limit:
            raise FormulaError(f"The {name} have {size:,} entries, and the limit is {limit:,}.")


def show_number(value: float) -> str:
    """The shortest text that reads back as the same float."""
    return repr(float(value) + 0.0).removesuffix(".0")


def show_value(value: Any) -> str:
    if np.ndim(value) == 0:
        return show_number(value)
    parts = [show_value(entry) for entry in value[:8]]
    return f"[{', '.join(parts)}{', ...' if len(value) > 8 else ''}]"


def show_point(point: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} = {show_value(value)}" for name, value in point.items())


def show_bounds(name: str, variable: Variable | Parameter) -> str:
    below, above = ("<", ">") if isinstance(variable, Variable) else ("<=", ">=")
    if variable.low is None:
        return "" if variable.high is None else f"{name} {below} {show_number(variable.high)}"
    if variable.high is None:
        return f"{name} {above} {show_number(variable.low)}"
    return f"{show_number(variable.low)} {below} {name} {below} {show_number(variable.high)}"


def describe(declarations: Declarations) -> str:
    return ", ".join(_describe(name, each) for name, each in declarations.items())


def _describe(name: str, variable: Variable | Parameter) -> str:
    bounds = show_bounds(name, variable)
    if not variable.shape:
        return bounds or f"real {name}"
    where = f"{name} in R^{'x'.join(map(str, variable.shape))}"
    return f"{where} with {bounds}" if bounds else where
