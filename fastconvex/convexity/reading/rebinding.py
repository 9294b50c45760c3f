"""Copies a function, with the names that would reject a traced value bound to proxies.

NumPy's functions dispatch to the class of a traced value, but `math.exp`, `max` and `float` do not. The
original function and its module are left unchanged.
"""

import builtins
import math
from collections.abc import Callable
from functools import partial
from types import CellType, FunctionType, ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from .traced import is_traced

if TYPE_CHECKING:
    from .tracing import Tracer

# SciPy's functions that are not ufuncs, and so do not dispatch to a traced value.
_UNDISPATCHED = (
    "logsumexp", "softmax", "log_softmax", "softplus", "svdvals", "eigvalsh", "det", "inv", "solve", "norm",
)  # fmt: skip
_CONVERSIONS = (float, np.array, np.asarray, np.float64)


class _Module:
    def __init__(self, module: ModuleType, proxy: Callable[[Any], Any]) -> None:
        self._module, self._proxy = module, proxy

    def __getattr__(self, name: str) -> Any:
        return self._proxy(getattr(self._module, name))


class Rebinder:
    def __init__(self, tracer: "Tracer") -> None:
        self._tracer = tracer
        self._copies: dict[Any, Any] = {}

    def proxy(self, value: Any) -> Any:
        if isinstance(value, ModuleType):
            is_numeric = value.__name__ in ("math", "numpy", "scipy", "scipy.special", "scipy.linalg")
            return _Module(value, self.proxy) if is_numeric else value
        if not callable(value):
            return value
        home, name = str(getattr(value, "__module__", "")), getattr(value, "__name__", "")
        if any(value is each for each in _CONVERSIONS):
            return self._conversion(value)
        is_scipys = home.startswith("scipy.") and name in _UNDISPATCHED
        if value is max or value is min or home == math.__name__ or is_scipys:
            return partial(self._call, value, name)
        if hasattr(value, "py_func"):  # the source of what Numba compiled
            value, self._tracer.knows_scalar_types = value.py_func, False
        is_library = home.partition(".")[0] in ("numpy", "scipy", "fastconvex")
        return self._copy(value) if isinstance(value, FunctionType) and not is_library else value

    def _call(self, original: Any, name: str, *args: Any, **keywords: Any) -> Any:
        is_builtin = original in (max, min)
        if is_builtin and len(args) == 1:
            args = (list(args[0]),)
        if (is_builtin and keywords) or not is_traced(args):
            return original(*args, **keywords)
        return self._tracer.apply(original, name, *args, **keywords)

    def _conversion(self, original: Any) -> Any:
        def convert(*args: Any, **keywords: Any) -> Any:
            dtype = np.dtype([*args, keywords.get("dtype")][1])
            is_exact = dtype == np.float64 and keywords.keys() <= {"dtype"}
            if not (is_exact and is_traced(args)):
                return original(*args, **keywords)
            return self._tracer.apply(lambda value: original(value, *args[1:], **keywords), "array", args[0])

        convert.__dict__["dtype"] = np.dtype(float)  # so that `dtype=float` keeps its meaning
        return convert

    def _copy(self, function: FunctionType) -> Any:
        if function in self._copies:
            return self._copies[function]
        self._copies[function] = function  # for one that calls itself
        names = dict(function.__globals__)
        for name in _names_in(function.__code__):
            if name in names or name in ("max", "min", "float"):
                names[name] = self.proxy(names.get(name, getattr(builtins, name, None)))
        cells = tuple(CellType(self.proxy(cell.cell_contents)) for cell in function.__closure__ or ())
        copy = self._copies[function] = FunctionType(
            function.__code__, names, None, function.__defaults__, cells
        )
        copy.__kwdefaults__ = function.__kwdefaults__
        return copy


def _names_in(code: Any) -> set[str]:
    inner = (_names_in(each) for each in code.co_consts if hasattr(each, "co_names"))
    return set(code.co_names).union(*inner)
