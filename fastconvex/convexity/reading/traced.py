"""The value that a traced function receives: it acts as a float or an array, and records what is done.

Each one carries an example, which is a number or an array of ones with the type, shape and memory layout
that the real value would have. Every operation is also run on the examples. So Python and NumPy themselves
decide which results are masks, which are views, and which can be changed in place.
"""

import operator
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .formula import wrap
from .functions import FUNCTIONS

if TYPE_CHECKING:
    from .tracing import Tracer

_REARRANGEMENTS = ("reshape", "ravel", "flatten", "transpose", "diagonal", "copy", "squeeze")


class _SignAndLog(NamedTuple):
    sign: Any
    logabsdet: Any


def is_traced(value: Any) -> bool:
    if isinstance(value, np.ndarray) and value.dtype == object:
        value = value.ravel().tolist()
    return isinstance(value, Traced) or (isinstance(value, list | tuple) and any(map(is_traced, value)))


def example_of(value: Any) -> Any:
    if isinstance(value, Traced):
        return value.example
    if not is_traced(value):
        return value
    if isinstance(value, np.ndarray):
        return np.array(example_of(value.tolist()))
    return [example_of(each) for each in value]


def is_mask(example: Any) -> bool:
    return np.asarray(example).dtype == bool


def _forward(function: Callable[..., Any], name: str) -> Callable[..., "Traced"]:
    return lambda self, *others: self.tracer.apply(function, name, self, *others)


def _arithmetic(function: Callable[..., Any], ufunc: np.ufunc) -> tuple[Callable[..., Any], ...]:
    """An operator, its reflection, and its in-place form, which only arrays have."""

    def reflected(self: "Traced", other: Any) -> "Traced":
        return self.tracer.apply(function, ufunc.__name__, other, self)

    def in_place(self: "Traced", other: Any) -> Any:
        return ufunc(self, other, out=self) if self.is_array else NotImplemented

    return _forward(function, ufunc.__name__), reflected, in_place


class Traced:
    """`content` is an array of expressions, in which a mask's entries are 0 or 1. Views share it."""

    __slots__ = ("content", "example", "tracer")

    def __init__(self, tracer: "Tracer", content: Any, example: Any) -> None:
        self.tracer, self.content, self.example = tracer, content, example

    @classmethod
    def like(cls, tracer: "Tracer", content: Any, result: Any) -> "Traced":
        """A traced value that shares no memory, with the type and layout of the real `result`."""
        own = np.empty_like(result, dtype=object)
        own[...] = content
        return cls(tracer, own, np.ones_like(result) if isinstance(result, np.ndarray) else type(result)(1))

    @property
    def is_array(self) -> bool:
        return isinstance(self.example, np.ndarray)

    __add__, __radd__, __iadd__ = _arithmetic(operator.add, np.add)
    __sub__, __rsub__, __isub__ = _arithmetic(operator.sub, np.subtract)
    __mul__, __rmul__, __imul__ = _arithmetic(operator.mul, np.multiply)
    __truediv__, __rtruediv__, __itruediv__ = _arithmetic(operator.truediv, np.divide)
    __matmul__, __rmatmul__, __imatmul__ = _arithmetic(operator.matmul, np.matmul)
    __pow__, __rpow__, __ipow__ = _arithmetic(operator.pow, np.power)
    __neg__, __pos__ = _forward(operator.neg, "negative"), _forward(operator.pos, "positive")
    __and__, __or__ = _forward(operator.and_, "logical_and"), _forward(operator.or_, "logical_or")
    __abs__ = _forward(abs, "abs")
    __lt__, __le__ = _forward(operator.lt, "less"), _forward(operator.le, "less_equal")
    __gt__, __ge__ = _forward(operator.gt, "greater"), _forward(operator.ge, "greater_equal")
    __eq__: Any = _forward(operator.eq, "equal")
    __ne__: Any = _forward(operator.ne, "not_equal")
    __hash__: Any = None

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **keywords: Any) -> "Traced":
        name = ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}"
        (out, *_) = keywords.pop("out", [None])
        return self.tracer.apply(ufunc, name, *args, out=out, **keywords)

    def __array_function__(self, function: Any, _: Any, args: Any, keywords: Any) -> Any:
        if function is np.linalg.slogdet:
            return _SignAndLog(np.sign(det := np.linalg.det(*args, **keywords)), np.log(abs(det)))
        if function is np.linalg.svd and len(args) == 1 and keywords == {"compute_uv": False}:
            return np.linalg.svdvals(*args)
        if function is np.diag and args[0].ndim == 2:  # a view
            return self.diagonal(*args[1:], *keywords.values())
        if function.__name__ in _REARRANGEMENTS and args and args[0] is self:
            return self._rearranged(lambda array: function(array, *args[1:], **keywords))
        return self.tracer.apply(function, function.__name__, *args, **keywords)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        """Convert to an array of objects, for code that has no proxies.

        Such an array cannot be a mask or a view, so tracing refuses whatever would depend on that.
        """
        if is_mask(self.example):
            self.tracer.refuse("it puts a comparison into a new array")
        entries = np.empty(self.shape, dtype=object)
        for index in np.ndindex(self.shape):
            entries[index] = self[index] if self.is_array else self
        if self.is_array and not copy:
            entries.flags.writeable = self.tracer.may_write = False
        return entries

    def __getattr__(self, name: str) -> Any:
        if name in ("shape", "ndim", "size"):
            return getattr(self.content, name)
        if name == "T":
            return self._rearranged(operator.attrgetter("T"))
        if name in _REARRANGEMENTS:
            return lambda *args, **keywords: self._rearranged(operator.methodcaller(name, *args, **keywords))
        if name == "sort":
            return lambda *args, **keywords: self.tracer.write(self, ..., np.sort(self, *args, **keywords))
        if name in FUNCTIONS and hasattr(np.ndarray, name):
            return partial(self.tracer.apply, getattr(np, name), name, self)
        raise AttributeError(f"a traced value has no {name}")

    def __getitem__(self, index: Any) -> "Traced":
        if is_traced(index):
            self.tracer.refuse("it indexes by a variable")
        return self._rearranged(operator.itemgetter(index))

    def __setitem__(self, index: Any, value: Any) -> None:
        self.tracer.write(self, index, value)

    def __copy__(self, _: object = None) -> "Traced":
        return Traced.like(self.tracer, self.content, self.example)

    __deepcopy__ = __copy__

    def __len__(self) -> int:
        return len(self.content)

    def __iter__(self) -> Iterator["Traced"]:
        return (self[k] for k in range(len(self)))

    def __bool__(self) -> bool:
        return self.tracer.decide(self.content.item())

    def __float__(self) -> float:
        self.tracer.refuse("it needs a variable's value as a float")

    def _rearranged(self, function: Callable[[Any], Any]) -> "Traced":
        content = self.content if self.is_array else self.content.copy()  # a scalar has no views
        return Traced(self.tracer, wrap(function(content)), function(self.example))
