"""Turns a Python function into a formula, by calling it on symbols once for each way through its branches."""

import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import partial
from typing import Any, NoReturn

import numpy as np
from flint import fmpq

from ..graph import algebra
from ..graph.expression import Expr
from ..limits import MAX_PATHS, FormulaError
from ..variable import Space
from .builder import Builder, Condition, Formula, decimal, wrap
from .functions import FUNCTIONS, as_array, call
from .stand_ins import with_stand_ins

_OPERATIONS: dict[str, Callable[..., Any]] = {
    "add": Builder.add,
    "subtract": Builder.subtract,
    "multiply": Builder.multiply,
    "divide": Builder.divide,
    "matmul": Builder.matmul,
    "negative": Builder.negative,
    "positive": lambda _, x: x,
}
_RELATIONS = ("less", "less_equal", "greater", "greater_equal", "equal", "not_equal")
_SYNONYMS = {"absolute": "abs", "fabs": "abs", "pow": "power", "amax": "max", "amin": "min"}
_REARRANGEMENTS = ("reshape", "ravel", "flatten", "transpose", "diagonal", "copy", "squeeze")


def trace(function: Any, run: Callable[[Any, dict[str, Any]], Any], space: Space) -> Formula:
    """`run(function, point)` calls the function. Any exception means that it cannot be traced."""
    tracer = _Tracer(Builder(space))
    rebound = with_stand_ins(function, tracer.apply, _is_traced)
    point = {name: Traced(tracer, symbols) for name, symbols in tracer.builder.variables.items()}
    return tracer.builder.formula(tracer.explore(partial(run, rebound, point), []))


class _Tracer:
    def __init__(self, builder: Builder) -> None:
        self.builder = builder
        self._choices: list[bool] = []
        self._paths = 0
        self._refusal: FormulaError | None = None

    def explore(self, run: Callable[[], Any], choices: list[bool]) -> Any:
        """The function's value on all the paths that begin with these choices."""
        self._paths += 1
        self._choices, self.builder.guards = list(choices), []
        result = as_array(self.builder, self.lift(run()))
        if self._refusal:  # the function caught it, and went another way than it would on numbers
            raise self._refusal
        taken, guards = self._choices, self.builder.guards
        for depth in reversed(range(len(choices), len(guards))):
            other = self.explore(run, [*taken[:depth], False])
            shared = self.builder.each(_shared_part, result, other)
            own = (self.builder.subtract(each, shared) for each in (result, other))
            result = self.builder.add(shared, self.builder.where(guards[depth], *own))
        return result

    def decide(self, condition: Condition) -> bool:
        test, guards = condition.test.item(), self.builder.guards
        if test.range.signs == {1} or 1 not in test.range.signs:
            return (1 in test.range.signs) != condition.is_negated
        for guard in guards:
            if guard.test.item() is test:
                return guard.is_negated == condition.is_negated
        if len(guards) + self._paths > MAX_PATHS:
            self.refuse(f"it has more than {MAX_PATHS} ways through its branches")
        if len(guards) == len(self._choices):
            self._choices.append(True)
        choice = self._choices[len(guards)]
        guards.append(Condition(condition.test, condition.is_negated == choice))
        return choice

    def refuse(self, reason: str) -> NoReturn:
        self._refusal = FormulaError(reason)
        raise self._refusal

    def apply(self, name: str, *args: Any, **keywords: Any) -> "Traced":
        name = _SYNONYMS.get(name, name)
        if name not in (*_OPERATIONS, *_RELATIONS, *FUNCTIONS):
            self.refuse(f"it calls {name}, which formulas do not have")
        try:
            lifted = [self.lift(arg) for arg in args]
            if name in FUNCTIONS:
                return Traced(
                    self, call(self.builder, name, lifted, {k: self.lift(v) for k, v in keywords.items()})
                )
            if keywords:
                raise FormulaError(f"it gives {name} the options {list(keywords)}")
            arrays = [as_array(self.builder, each) for each in lifted]
            if name in _RELATIONS:
                return Traced(self, self.builder.compare(name, *arrays))
            return Traced(self, _OPERATIONS[name](self.builder, *arrays))
        except FormulaError as error:
            self.refuse(str(error))

    def lift(self, value: Any) -> Any:
        """An array of expressions, a condition or an option."""
        if isinstance(value, Traced):
            return value.content
        if value is None or isinstance(value, str) or (isinstance(value, float) and math.isinf(value)):
            return value
        if isinstance(value, np.ndarray | np.generic):
            return self.lift(value.tolist())
        if isinstance(value, list | tuple):
            self.builder.spend(len(value))
            return np.stack([as_array(self.builder, self.lift(each)) for each in value])
        if not isinstance(value, int | float):
            raise FormulaError(f"it computes with a {type(value).__name__}")
        return self.builder.number(int(value) if isinstance(value, int) else _meant(value))


def _shared_part(a: Expr, b: Expr) -> Expr:
    """What two paths add alike. Left outside their branch, it keeps a sum of branching terms a sum."""
    weights, (pairs, constant) = dict(algebra.terms(a)[0]), algebra.terms(b)
    shared = [(term, weight) for term, weight in pairs if weights.get(term) == weight]
    return algebra.combine(shared, constant) if shared else a.graph.zero


def _meant(value: float) -> fmpq:
    """Python has already rounded a constant such as 1/3."""
    exact = decimal(value)
    simple = Fraction(value).limit_denominator(1000)
    return fmpq(simple.numerator, simple.denominator) if float(simple) == value else exact


def _is_traced(value: Any) -> bool:
    if isinstance(value, np.ndarray) and value.dtype == object:
        value = value.ravel().tolist()
    return isinstance(value, Traced) or (isinstance(value, list | tuple) and any(map(_is_traced, value)))


def _forward(name: str) -> Callable[..., "Traced"]:
    return lambda self, *others: self.tracer.apply(name, self, *others)


def _reflected(name: str) -> Callable[..., "Traced"]:
    return lambda self, other: self.tracer.apply(name, other, self)


class Traced:
    """Stands for a float or an array, and records what is done with it."""

    def __init__(self, tracer: _Tracer, content: Any) -> None:
        self.tracer, self.content = tracer, content

    __add__, __radd__ = _forward("add"), _reflected("add")
    __sub__, __rsub__ = _forward("subtract"), _reflected("subtract")
    __mul__, __rmul__ = _forward("multiply"), _reflected("multiply")
    __truediv__, __rtruediv__ = _forward("divide"), _reflected("divide")
    __matmul__, __rmatmul__ = _forward("matmul"), _reflected("matmul")
    __pow__, __rpow__ = _forward("power"), _reflected("power")
    __neg__, __pos__, __abs__ = _forward("negative"), _forward("positive"), _forward("abs")
    __lt__, __le__ = _forward("less"), _forward("less_equal")
    __gt__, __ge__ = _forward("greater"), _forward("greater_equal")
    __eq__: Any = _forward("equal")
    __ne__: Any = _forward("not_equal")
    __hash__: Any = None

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **keywords: Any) -> "Traced":
        name = ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}"
        return self.tracer.apply(name, *args, **keywords)

    def __array_function__(self, function: Any, _: Any, args: Any, keywords: Any) -> Any:
        if function.__name__ in (*_REARRANGEMENTS, "diff") and args[0] is self:
            if function is np.diff and len(args) + len(keywords) == 1:
                return self[..., 1:] - self[..., :-1]
            return self._rearranged(function, *args[1:], **keywords)
        return self.tracer.apply(function.__name__, *args, **keywords)

    def __getattr__(self, name: str) -> Any:
        if name in ("shape", "ndim", "size"):
            return getattr(self._array(), name)
        if name == "T":
            return self._rearranged(np.transpose)
        if name in _REARRANGEMENTS:
            return partial(self._rearranged, getattr(np.ndarray, name))
        if name in FUNCTIONS:
            return partial(self.tracer.apply, name, self)
        raise AttributeError(f"a traced value has no {name}")

    def __getitem__(self, index: Any) -> "Traced":
        if _is_traced(index):
            self.tracer.refuse("it indexes by a variable")
        return Traced(self.tracer, wrap(self._array()[index]))

    def __len__(self) -> int:
        return len(self._array())

    def __iter__(self) -> Iterator["Traced"]:
        return (self[k] for k in range(len(self)))

    def __bool__(self) -> bool:
        return self.tracer.decide(self.content) if isinstance(self.content, Condition) else bool(self != 0)

    def __float__(self) -> float:
        self.tracer.refuse("it needs a variable's value as a float")

    def _array(self) -> Any:
        return as_array(self.tracer.builder, self.content)

    def _rearranged(self, function: Any, *args: Any, **keywords: Any) -> "Traced":
        return Traced(self.tracer, wrap(function(self._array(), *args, **keywords)))
