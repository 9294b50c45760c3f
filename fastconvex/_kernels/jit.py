"""How the Numba kernels are compiled, and two operations that Numba lacks: a C call and a prefetch."""

import hashlib
import inspect
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, is_jitted

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, so that they vectorise. NaN and infinity keep their meaning. The kernels allocate
# nothing, so Numba's runtime is switched off, which removes reference counting from their loops.
OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract"},
    "_nrt": False,
}


@cache
def _source_digest() -> str:
    sources = (path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    return hashlib.sha256(b"".join(sources)).hexdigest()[:12]


def kernel(function: Function) -> Function:
    """Compile a function and cache it on disk. It may use only what is defined in this folder.

    Numba notices changes to the file that defines a kernel, but not to the functions and constants that the
    kernel imports. It names a cache file after the kernel, so that name is given a digest of the whole
    folder.
    """
    function.__qualname__ += f"_{_source_digest()}"
    try:
        return numba.njit(cache=True, **OPTIONS)(function)
    except RuntimeError:  # neither the package's folder nor the user's cache can be written to
        return numba.njit(**OPTIONS)(function)


def inlined(function: Function) -> Function:
    return numba.njit(forceinline=True, **OPTIONS)(function)


def compiled_for_user(function: Any) -> Any:
    """A user's function, compiled without a cache and with strict floating-point arithmetic."""
    if is_jitted(function):
        return function
    if not callable(function):
        raise ValueError(f"Expected a function, not {function!r}.")

    def wrapped(*arguments: Any) -> Any:  # such as np.exp, which Numba can call but not compile
        return function(*arguments)

    return numba.njit(nogil=True, error_model="numpy")(function if inspect.isfunction(function) else wrapped)


@intrinsic
def _call_loss(_: Any, address: Any, margin: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        double = ir.DoubleType()
        function = builder.inttoptr(
            arguments[0], ir.FunctionType(double, [double, double.as_pointer()]).as_pointer()
        )
        slope = cgutils.alloca_once(builder, double)
        value = builder.call(function, [arguments[1], slope])
        return context.make_tuple(builder, signature.return_type, [value, builder.load(slope)])

    return types.UniTuple(types.float64, 2)(types.intp, types.float64), emit


@intrinsic
def _prefetch(_: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        builder.call(function, [builder.inttoptr(arguments[0], pointer), flag(0), flag(2), flag(1)])
        return context.get_dummy_value()

    return types.void(types.intp), emit


call_loss: Callable[[int, float], tuple[float, float]] = _call_loss  # the value and the slope
prefetch: Callable[[int], None] = _prefetch  # any address is safe
