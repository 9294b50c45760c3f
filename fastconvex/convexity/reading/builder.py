"""Arithmetic on arrays of expressions, with NumPy's meaning, noting what must hold for it to be defined."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq

from ..graph import algebra
from ..graph.expression import Expr, Graph
from ..graph.interval import HALF, INF, MINUS_INF, NOT_NEGATIVE, NOT_ZERO, ONE, POSITIVE, Interval
from ..limits import MAX_EXPONENT, MAX_TERMS, FormulaError
from ..variable import Space, Variable


class Need(NamedTuple):
    """The operation is defined where `subject` has one of these signs."""

    subject: Expr
    signs: frozenset[int]
    operation: str


@dataclass(frozen=True)
class Formula:
    expr: Expr
    space: Space
    symbols: list[Expr]  # one for each coordinate of the space
    needs: list[Need]  # inner operations first


class Condition(NamedTuple):
    """Entrywise `test > 0`, or its negation."""

    test: Any
    is_negated: bool


def decimal(value: float) -> fmpq:
    """The number that was meant by a float: 0.1 is one tenth."""
    if not math.isfinite(value):
        raise FormulaError(f"{value} is not a finite number.")
    return fmpq(*Fraction(repr(float(value))).as_integer_ratio())


def bounds_of(variable: Variable) -> Interval:
    low = MINUS_INF if variable.low is None else decimal(variable.low)
    return Interval(low, INF if variable.high is None else decimal(variable.high))


def wrap(value: Any) -> Any:
    """An array of objects, also for one expression."""
    return np.asarray(value, dtype=object)


class Builder:
    """Operands and results are arrays of expressions."""

    def __init__(self, space: Space) -> None:
        self.graph, self.space = Graph(), space
        self.needs: dict[Need, None] = {}
        self.guards: list[Condition] = []  # the branches of a traced function that lead here
        self._work = 0
        self.graph.names.update(space.variables)
        self.variables = {name: self._symbols(name, each) for name, each in space.variables.items()}

    def formula(self, result: Any) -> Formula:
        if result.size != 1:
            raise FormulaError(
                f"The value has the shape {result.shape}, and must be one number. Reduce it, as with sum()."
            )
        symbols = self.graph.symbols[: self.space.size]
        return Formula(result.item(), self.space, symbols, list(self.needs))

    def number(self, value: Any) -> Any:
        return wrap(self.graph.number(value))

    def pi(self) -> Any:
        return wrap(self.graph.node("pi", ()))

    def spend(self, work: int) -> None:
        self._work += work
        if self._work > MAX_TERMS:
            raise FormulaError(f"Written out, it has more than the limit of {MAX_TERMS:,} terms.")

    def each(self, function: Callable[..., Expr], *arrays: Any) -> Any:
        """Entry by entry, with broadcasting."""
        if not any(array.ndim for array in arrays):
            return wrap(self._counted(function(*(array.item() for array in arrays))))
        try:
            shape = np.broadcast_shapes(*(array.shape for array in arrays))
        except ValueError:
            shapes = " and ".join(str(array.shape) for array in arrays)
            raise FormulaError(f"The shapes {shapes} cannot be broadcast together.") from None
        self.spend(math.prod(shape) * max(len(arrays) - 1, 1))
        entries = zip(*(np.broadcast_to(array, shape).flat for array in arrays), strict=True)
        return wrap([self._counted(function(*group)) for group in entries]).reshape(shape)

    def reduce(self, function: Callable[[Iterable[Expr]], Expr], array: Any, axis: int | None) -> Any:
        if array.size == 0:
            raise FormulaError("An array that is reduced has no entries.")
        self.spend(array.size)
        if axis is None:
            return wrap(function(array.flat))
        moved = np.moveaxis(array, axis, -1)
        return wrap([function(row) for row in moved.reshape(-1, moved.shape[-1])]).reshape(moved.shape[:-1])

    def apply(self, op: str, array: Any) -> Any:
        return self.each(self._log if op == "log" else lambda entry: algebra.apply(op, entry), array)

    def add(self, *arrays: Any) -> Any:
        return self.each(algebra.add, *arrays)

    def negative(self, array: Any) -> Any:
        return self.each(lambda entry: algebra.scale(entry, -1), array)

    def subtract(self, a: Any, b: Any) -> Any:
        return self.each(algebra.subtract, a, b)

    def multiply(self, a: Any, b: Any) -> Any:
        return self.each(_times, a, b)

    def divide(self, a: Any, b: Any) -> Any:
        return self.multiply(a, self.power(b, self.number(-1)))

    def power(self, base: Any, exponent: Any) -> Any:
        return self.each(self._power, base, exponent)

    def sqrt(self, array: Any) -> Any:
        return self.power(array, self.number(HALF))

    def sum(self, array: Any, axis: int | None = None) -> Any:
        if array.size == 0 and axis is None:
            return self.number(0)
        return self.reduce(lambda entries: algebra.add(*entries), array, axis)

    def matmul(self, a: Any, b: Any) -> Any:
        if not (a.ndim in (1, 2) and b.ndim in (1, 2) and a.shape[-1] == b.shape[0] > 0):
            raise FormulaError(f"The shapes {a.shape} and {b.shape} do not fit in a matrix product.")
        rows, columns = a.reshape(-1, a.shape[-1]), b.reshape(b.shape[0], -1).T
        self.spend(rows.size * len(columns))
        entries = [self._inner(row, column) for row in rows for column in columns]
        return wrap(entries).reshape(a.shape[:-1] + b.shape[1:])

    def where(self, condition: Condition, yes: Any, no: Any) -> Any:
        return self.each(algebra.where, condition.test, *((no, yes) if condition.is_negated else (yes, no)))

    def compare(self, relation: str, a: Any, b: Any) -> Condition:
        if relation in ("equal", "not_equal"):
            return Condition(self.apply("abs", self.subtract(a, b)), relation == "equal")
        test = self.subtract(a, b) if relation in ("greater", "less_equal") else self.subtract(b, a)
        return Condition(test, relation.endswith("equal"))

    def indicator(self, condition: Condition) -> Any:
        return self.where(condition, self.number(1), self.number(0))

    def _counted(self, result: Expr) -> Expr:
        self.spend(1 + len(result.args))
        return result

    def _symbols(self, name: str, variable: Variable) -> Any:
        bounds = bounds_of(variable)
        names = [f"{name}{list(index) if index else ''}" for index in np.ndindex(variable.shape)]
        return wrap([self.graph.symbol(each, bounds) for each in names]).reshape(variable.shape)

    def _inner(self, row: Any, column: Any) -> Expr:
        pairs = [_weighted(a, b) for a, b in zip(row, column, strict=True)]
        self.spend(sum(len(term.args) for term, _ in pairs))
        return algebra.combine(pairs)

    def _log(self, arg: Expr) -> Expr:
        self._require(arg, POSITIVE, "a logarithm")
        return algebra.log(arg)

    def _power(self, base: Expr, exponent: Expr) -> Expr:
        if exponent.op != "number":
            self._require(base, POSITIVE, "a power with this exponent")
            return algebra.exp(algebra.multiply(exponent, algebra.log(base)))
        value = exponent.constant
        if abs(value) > MAX_EXPONENT:
            raise FormulaError(f"An exponent is larger than the limit of {MAX_EXPONENT:,}.")
        if value.q != 1:
            name = "a square root" if abs(value) == HALF else "a fractional power"
            self._require(base, POSITIVE if value < 0 else NOT_NEGATIVE, name)
        elif value < 0:
            self._require(base, NOT_ZERO, "a division")
        result = algebra.power(base, value)
        if result.mask and any(abs(p) > MAX_EXPONENT**2 for _, p in algebra.factors(result)):
            raise FormulaError(f"Exponents multiply to more than the limit of {MAX_EXPONENT**2:,}.")
        return result

    def _require(self, subject: Expr, signs: frozenset[int], operation: str) -> None:
        guarded = wrap(subject)
        for guard in reversed(self.guards):
            guarded = self.where(guard, guarded, self.number(1))
        if not guarded.item().range.signs <= signs:
            self.needs[Need(guarded.item(), signs, operation)] = None


def _weighted(a: Expr, b: Expr) -> tuple[Expr, Any]:
    if a.op == "number":
        return b, a.constant
    return (a, b.constant) if b.op == "number" else (algebra.multiply(a, b), ONE)


def _times(a: Expr, b: Expr) -> Expr:
    return algebra.scale(*_weighted(a, b))
