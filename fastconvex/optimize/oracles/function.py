"""The oracle of a Python or Numba function."""

import math
import reprlib
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._kernels.arrays import Floats
from .differences import jacobian
from .oracle import Evaluation, Oracle

Function = Callable[..., Any]


class FunctionOracle(Oracle):
    def __init__(
        self, function: Function, gradient: Function | None, hessian: Function | None, x0: Any, bounds: Any
    ) -> None:
        if x0 is None:
            raise ValueError("A function needs x0, the point to start from, which also gives the shape of x.")
        self._function, self._gradient, self._hessian = function, gradient, hessian
        self._shape = as_array(x0).shape
        self.has_given_gradient, self.has_given_hessian = gradient is not None, hessian is not None
        self.has_exact_gradient = self.has_given_gradient
        self.confine(bounds, self.flat(x0))
        x = np.clip(self.flat(x0), *self.bounds)
        # An error that the function raises at x0 propagates. Elsewhere it marks the edge of the domain.
        self._call("function", function, x, 1)
        if gradient is not None:
            self._call("gradient", gradient, x, len(x))

    def flat(self, given: Any) -> Floats:
        return checked_point(given, self._shape).ravel()

    def shown(self, x: Floats) -> Any:
        return x.reshape(self._shape).copy()[()]

    def at(self, x: Floats) -> Evaluation:
        if self._gradient is None:
            return Evaluation(x, self._value(x), partial(jacobian, self._value, x, self.bounds))
        return Evaluation(x, self._value(x), partial(self._attempt, "gradient", self._gradient, x, len(x)))

    def hessian(self, x: Floats) -> Floats:
        if self._hessian is None:
            return super().hessian(x)
        return self._call("hessian", self._hessian, x, len(x) ** 2).reshape(len(x), len(x))

    def _value(self, x: Floats) -> float:
        return float(self._attempt("function", self._function, x, 1)[0])

    def _attempt(self, name: str, function: Function, x: Floats, size: int) -> Floats:
        if self.is_outside(x):
            return np.full(size, math.nan)
        try:
            return self._call(name, function, x, size)
        except (ArithmeticError, ValueError):  # as from math.exp and math.log
            return np.full(size, math.nan)

    def _call(self, name: str, function: Function, x: Floats, size: int) -> Floats:
        return checked_result(name, function(self.shown(x)), size)


def as_array(given: Any) -> NDArray[Any]:
    """A ragged sequence, such as a pair (value, gradient), becomes None, which no check accepts."""
    try:
        return np.asarray(given)
    except ValueError:
        return np.array(None)


def checked_point(given: Any, shape: tuple[int, ...]) -> Floats:
    x = as_array(given)
    if x.dtype.kind not in "biuf" or not x.size:
        raise ValueError(f"A starting point must be a real number or an array of them, not {given!r}.")
    if x.shape != shape:
        raise ValueError(
            f"Every starting point must have the shape {shape}, but one has the shape {x.shape}."
        )
    if not np.isfinite(x).all():
        raise ValueError(f"A starting point has NaN or infinity at position {np.isfinite(x).argmin()}.")
    return x.astype(np.float64)


def checked_result(name: str, given: Any, size: int) -> Floats:
    result = as_array(given)
    if result.dtype.kind not in "biuf" or result.size != size:
        wanted = "one real number" if size == 1 else f"{size} real numbers"
        found = f"an array of shape {result.shape}" if result.ndim else reprlib.repr(given)
        raise ValueError(f"The {name} must return {wanted}, but it returned {found}.")
    return result.astype(np.float64).ravel()
