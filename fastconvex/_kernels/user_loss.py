"""A user's loss, compiled to the signature of those in csrc/loss_functions.hpp."""

from collections.abc import Callable
from typing import Any

import numba
from numba.core.errors import NumbaError

from .jit import compiled_for_user

SIGNATURE = numba.float64(numba.float64, numba.types.CPointer(numba.float64))


class CompiledLoss:
    """It owns the machine code at `address`, and is compiled afresh when unpickled."""

    def __init__(
        self, function: Callable[[float], float], derivative: Callable[[float], float] | None
    ) -> None:
        value = compiled_for_user(function)
        slope = compiled_for_user(derivative or _central_difference(value))

        def value_and_slope(margin: float, out: Any) -> float:
            out[0] = slope(margin)
            return value(margin)

        try:
            self._code = numba.cfunc(SIGNATURE, error_model="numpy")(value_and_slope)
        except NumbaError as error:
            raise ValueError(
                f"Numba cannot compile {value.__name__} or its derivative as a function from a float to a "
                "float. They may use arithmetic, `if`, `math` and NumPy's scalar functions."
            ) from error
        self.function, self.address, self._parts = value.py_func, self._code.address, (value, slope)

    def __reduce__(self) -> Any:
        return CompiledLoss, self._parts


def _central_difference(value: Callable[[float], float]) -> Callable[[float], float]:
    def slope(margin: float) -> float:
        step = 5e-6 * max(abs(margin), 1.0)
        return (value(margin + step) - value(margin - step)) / (2 * step)

    return slope
