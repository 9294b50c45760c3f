"""A user's loss, compiled to the signature of those in csrc/loss/registry.hpp."""

import hashlib
from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from enum import Enum
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeAlias

import numba
import numpy as np
from numba.core.errors import NumbaError

from .jit import compiled_for_user

Scalar: TypeAlias = Callable[[float], float]

SIGNATURE = numba.float64(numba.float64, numba.types.CPointer(numba.float64))


class CompiledLoss:
    """Numba treats the variables that a function reads as constants, so this recompiles when they change.

    Every version's machine code is kept, since a fit may still be running an earlier one.
    """

    def __init__(self, function: Scalar, derivative: Scalar | None) -> None:
        self._parts = compiled_for_user(function), derivative and compiled_for_user(derivative)
        self.function, self._derivative = (part and part.py_func for part in self._parts)
        self._versions: dict[Hashable, Any] = {}

    @property
    def address(self) -> int:
        """The address of machine code for the current values of the function's variables."""
        state = tuple(_state(each) for each in (self.function, self._derivative) if each)
        if state not in self._versions:
            self._versions.setdefault(state, self._compile())
        return self._versions[state].address

    def __reduce__(self) -> Any:
        return CompiledLoss, self._parts  # unlike a lambda, Numba's wrapper of one can be pickled

    def _compile(self) -> Any:
        value = compiled_for_user(self.function)
        slope = compiled_for_user(self._derivative or _central_difference(value))

        def value_and_slope(margin: float, out: Any) -> float:
            out[0] = slope(margin)
            return value(margin)

        try:
            return numba.cfunc(SIGNATURE, error_model="numpy")(value_and_slope)
        except NumbaError as error:
            advice = "They may use arithmetic, `if`, `math` and NumPy's scalar functions."
            raise ValueError(
                f"Numba cannot compile {value.__name__} or its derivative as a function from a float to a "
                f"float. {'A variable that they read has changed.' if self._versions else advice}"
            ) from error


def _state(function: FunctionType) -> Hashable:
    """A key for the values of the globals, enclosing variables and defaults that a function may read."""
    names = sorted(set(_names(function.__code__)))
    values = [function.__defaults__, *map(function.__globals__.get, names)]
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # it has no value yet
            values.append(cell.cell_contents)
    return _fingerprint(tuple(values), names)


def _names(code: CodeType) -> Iterator[str]:
    """The names of the globals and attributes that the code and its inner functions use."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _fingerprint(value: Any, names: list[str], parents: tuple[ModuleType, ...] = ()) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.dtype, value.shape, hashlib.blake2b(value.tobytes()).digest()
    if isinstance(value, tuple):
        return type(value), *(_fingerprint(each, names, parents) for each in value)
    if isinstance(value, ModuleType) and value not in parents:  # as in `settings.WIDTH`
        return value, *(_fingerprint(vars(value).get(name), names, (*parents, value)) for name in names)
    if isinstance(value, float | complex):
        return repr(value)  # which tells 0.0 from -0.0, and makes NaN equal itself
    is_usable = isinstance(value, int | str | bytes | Enum) or (
        callable(value) and isinstance(value, Hashable)
    )
    return type(value), value if is_usable else None  # Numba can read no other kind


def _central_difference(value: Scalar) -> Scalar:
    def slope(margin: float) -> float:
        step = 5e-6 * max(abs(margin), 1.0)
        return (value(margin + step) - value(margin - step)) / (2 * step)

    return slope
