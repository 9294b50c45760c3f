"""Arithmetic on arrays of expressions, with NumPy's meaning. It records what each operation needs."""

import math
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from flint import fmpq

from ..graph import algebra
from ..graph.expression import Expr, ExprGraph
from ..graph.identities import Identity, confirm, normalised
from ..graph.interval import INF, MINUS_INF, Interval
from ..graph.rationals import HALF, ONE
from ..graph.sign_sets import NOT_NEGATIVE, NOT_ZERO, POSITIVE, Signs
from ..limits import MAX_EXPONENT, MAX_TERMS, FormulaError
from ..variable import Parameter, Space, Variable
from .formula import Condition, Formula, Need, condition_of, wrap

DECLARE_SHAPES = (
    " A name that is not declared is a scalar variable. Give it a shape with fc.Variable((2, 3)) or, "
    "if it is a constant, fc.Parameter((2, 3))."
)


def decimal(value: float) -> fmpq:
    """The shortest decimal that rounds to the float: 0.1 is one tenth."""
    if not math.isfinite(value):
        raise FormulaError(f"{value} is not a finite number.")
    return fmpq(*Fraction(repr(float(value))).as_integer_ratio())


def bounds_of(variable: Variable | Parameter, read: Callable[[float], fmpq] = decimal) -> Interval:
    low = MINUS_INF if variable.low is None else read(variable.low)
    high = INF if variable.high is None else read(variable.high)
    if isinstance(variable, Parameter):
        return Interval(low, high, variable.low is None, variable.high is None)
    return Interval(low, high) if low < high else bounds_of(variable)


def integer(value: Any) -> int:
    entry = value.item() if isinstance(value, np.ndarray) and value.ndim == 0 else None
    if entry is None or entry.op != "number" or entry.constant.q != 1:
        raise FormulaError("An index, an axis or a size must be a whole number.")
    return int(entry.constant.p)


def axis_of(axis: Any) -> int | None:
    return axis if axis is None or isinstance(axis, int) else integer(axis)


class Builder:
    """Operands and results are arrays of expressions. `read` converts the variables' bounds to rationals."""

    def __init__(self, space: Space, read: Callable[[float], fmpq] = decimal) -> None:
        self.graph, self.space, self._read = ExprGraph(), space, read
        self.needs: dict[Need, None] = {}
        self.guards: list[Condition] = []  # the branches that lead to the present operation
        self.terms_left = MAX_TERMS
        self._rewrites: list[Identity] = []
        self.factors: dict[Any, tuple[Any, Any]] = {}  # each matrix product's two factors, by `key_of`
        self.inverted: dict[Any, Any] = {}  # positive definite matrices, by `key_of` their inverses
        self.graph.names.update(space.declarations)
        self.variables = {name: self._symbols(name, each) for name, each in space.declarations.items()}

    def formula(self, result: Any) -> Formula:
        if result.size != 1:
            raise FormulaError(
                f"The value has the shape {result.shape}, and must be one number. Reduce it, as with sum()."
            )
        confirm(self._rewrites)
        symbols = self.graph.symbols[: self.space.size]
        parameters = [entry for name in self.space.parameters for entry in self.variables[name].flat]
        return Formula(result.item(), self.space, symbols, list(self.needs), parameters)

    def number(self, value: Any) -> Any:
        return wrap(self.graph.number(value))

    def pi(self) -> Any:
        return wrap(self.graph.node("pi", ()))

    def spend(self, work: int) -> None:
        """Count operands against the limit on a formula's size."""
        self.terms_left -= work
        if self.terms_left < 0:
            raise FormulaError(f"Written out, it has more than the limit of {MAX_TERMS:,} terms.")

    def operation(self, op: str, args: Iterable[Expr], numbers: Sequence[Any] = ()) -> Expr:
        """Apply an operation in normal form. The simplification is checked once the formula is complete."""
        return self.rewritten(normalised(op, list(args), numbers))

    def rewritten(self, identity: Identity) -> Expr:
        if not identity.is_trivial:
            self._rewrites.append(identity)
        return identity.rewritten

    def product(self, factors: Iterable[Expr]) -> Expr:
        args = list(factors)
        return self.operation("product", args, [ONE] * len(args))

    def each(self, function: Callable[..., Expr], *arrays: Any) -> Any:
        """Apply the function entry by entry, with broadcasting."""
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
        return self.each(self._log if op == "log" else lambda entry: self.operation(op, [entry]), array)

    def add(self, *arrays: Any) -> Any:
        return self.each(algebra.add, *arrays)

    def negative(self, array: Any) -> Any:
        return self.each(lambda entry: algebra.scale(entry, -1), array)

    def subtract(self, a: Any, b: Any) -> Any:
        return self.each(algebra.subtract, a, b)

    def multiply(self, a: Any, b: Any) -> Any:
        return self.each(lambda *pair: algebra.scale(*self._weighted(*pair)), a, b)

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
            hint = "" if a.ndim and b.ndim else DECLARE_SHAPES
            raise FormulaError(f"The shapes {a.shape} and {b.shape} do not fit in a matrix product.{hint}")
        rows, columns = a.reshape(-1, a.shape[-1]), b.reshape(b.shape[0], -1).T
        self.spend(rows.size * len(columns))
        entries = [self._inner(row, column) for row in rows for column in columns]
        return wrap(entries).reshape(a.shape[:-1] + b.shape[1:])

    def where(self, condition: Condition, yes: Any, no: Any) -> Any:
        branches = (no, yes) if condition.is_negated else (yes, no)
        return self.each(lambda *args: self.operation("where", args), condition.test, *branches)

    def select(self, mask: Any, yes: Any, no: Any) -> Any:
        """`where` for a condition that is an array of numbers."""

        def choose(truth: Expr, *branches: Expr) -> Expr:
            test, is_negated = condition_of(truth)
            return self.operation("where", [test.item(), *(reversed(branches) if is_negated else branches)])

        return self.each(choose, mask, yes, no)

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

    def _symbols(self, name: str, variable: Variable | Parameter) -> Any:
        bounds = bounds_of(variable, self._read)
        make = self.graph.symbol if isinstance(variable, Variable) else self.graph.parameter
        names = [f"{name}{list(index) if index else ''}" for index in np.ndindex(variable.shape)]
        entries = tuple(make(each, bounds) for each in names)
        self.graph.labels[entries] = name
        return wrap(entries).reshape(variable.shape)

    def _inner(self, row: Any, column: Any) -> Expr:
        pairs = [self._weighted(a, b) for a, b in zip(row, column, strict=True)]
        self.spend(sum(len(term.args) for term, _ in pairs))
        return algebra.combine(pairs)

    def _weighted(self, a: Expr, b: Expr) -> tuple[Expr, Any]:
        if a.op == "number":
            return b, a.constant
        return (a, b.constant) if b.op == "number" else (self.product([a, b]), ONE)

    def _log(self, arg: Expr) -> Expr:
        self.require(arg, POSITIVE, "a logarithm")
        return self.operation("log", [arg])

    def _power(self, base: Expr, exponent: Expr) -> Expr:
        if exponent.op != "number":
            signs = NOT_NEGATIVE if algebra.allows_zero(exponent) else POSITIVE
            self.require(base, signs, "a power with this exponent")
            return self.operation("power", [base, exponent])
        value = exponent.constant
        if abs(value) > MAX_EXPONENT:
            raise FormulaError(f"An exponent is larger than the limit of {MAX_EXPONENT:,}.")
        if value.q != 1:
            name = "a square root" if abs(value) == HALF else "a fractional power"
            self.require(base, POSITIVE if value < 0 else NOT_NEGATIVE, name)
        elif value < 0:
            self.require(base, NOT_ZERO, "a division")
        result = self.operation("product", [base], [value])
        if result.mask and any(abs(p) > MAX_EXPONENT**2 for _, p in algebra.factors(result)):
            raise FormulaError(f"Exponents multiply to more than the limit of {MAX_EXPONENT**2:,}.")
        return result

    def required(self, array: Any, signs: Signs, operation: str) -> Any:
        """Require these signs of every entry, and return the array."""
        for entry in array.flat:
            self.require(entry, signs, operation)
        return array

    def require(self, subject: Expr, signs: Signs, operation: str, words: str = "") -> None:
        """Record that the operation needs these signs of `subject`, on the branches that lead here."""
        if subject.op == "product":  # x/y > 0 is x > 0, if y is positive on the box
            factors = (pair for pair in subject.pairs if pair[0].range.signs != POSITIVE)
            subject = algebra.product([(self.graph.one, ONE), *factors])
        guarded = wrap(subject)
        for guard in reversed(self.guards):
            guarded = self.where(guard, guarded, self.number(int(1 in signs)))
        if not guarded.item().range.signs <= signs:
            self.needs[Need(guarded.item(), signs, operation, words)] = None
