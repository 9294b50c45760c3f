"""Turns a Python function into a formula, by calling it on symbols once for each way through its branches."""

import copy
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NoReturn

import numpy as np

from ..graph import algebra
from ..graph.expression import Expr
from ..graph.rationals import exact
from ..limits import MAX_PATHS, FormulaError
from ..variable import Space
from .builder import Builder, decimal
from .constants import is_computed, meant, rounding_errors
from .formula import Condition, Formula, condition_of, wrap
from .functions import FUNCTIONS, SYNONYMS, as_array, call
from .rebinding import Rebinder
from .traced import Traced, example_of, is_mask, is_traced
from .undeclared import OF_VECTORS, taken_for_scalars

_OPERATIONS: dict[str, Callable[..., Any]] = {
    "add": Builder.add,
    "subtract": Builder.subtract,
    "divide": Builder.divide,
    "negative": Builder.negative,
    "positive": lambda _, x: x,
    "logical_and": lambda b, x, y: b.select(x, b.select(y, b.number(1), b.number(0)), b.number(0)),
    "logical_or": lambda b, x, y: b.select(x, b.number(1), b.select(y, b.number(1), b.number(0))),
}
_RELATIONS = ("less", "less_equal", "greater", "greater_equal", "equal", "not_equal")
_SYNONYMS = SYNONYMS | {"huber": "special.huber", "bitwise_and": "logical_and", "bitwise_or": "logical_or"}
_REDUCTION_OPTIONS = ("axis", "out", "keepdims", "initial", "where")

Run = Callable[[Any, dict[str, Any]], Any]


def trace(
    function: Any, run: Run, space: Space, is_compiled: bool = False, undeclared: Sequence[str] = ()
) -> Formula:
    """Trace a function, which `run(function, point)` calls. Any exception means that it cannot be traced.

    The formula gets a note if one of the `undeclared` names is used as a vector would be.
    """
    tracer = Tracer(Builder(space, meant), is_compiled)
    formula = tracer.formula(function, run)
    if vectors := [
        name for name in undeclared if tracer.builder.variables[name].item().mask & tracer.reduced
    ]:
        formula = replace(formula, notes=[taken_for_scalars(vectors)])
    if not tracer.computed:
        return formula
    widened = _WideningTracer(space, is_compiled)
    readings = {value: read for value, read in tracer.computed.items() if read != decimal(value)}
    return replace(formula, widened=widened.formula(function, run), readings=readings)


class Tracer:
    def __init__(self, builder: Builder, is_compiled: bool) -> None:
        self.builder = builder
        self.computed: dict[float, Any] = {}  # constants that carry rounding errors, and how each was read
        self.reduced = 0  # the mask of the symbols in any single number that was passed to a reduction
        self.may_write = True  # until an array is copied where NumPy would have shared it
        self.knows_scalar_types = not is_compiled  # True + True is 2 in Python and Numba, and True in NumPy
        self._choices: list[bool] = []
        self._paths = 0
        self._is_comparison = True  # on every path so far
        self._refusal: FormulaError | None = None

    def formula(self, function: Any, run: Run) -> Formula:
        rebound = Rebinder(self).proxy(function)

        def run_once() -> Any:
            """On fresh arguments, since the function may change them."""
            point = {
                name: Traced.like(self, symbols, np.ones(symbols.shape) if symbols.ndim else 1.0)
                for name, symbols in self.builder.variables.items()
            }
            return run(rebound, point)

        formula = self.builder.formula(self._explore(run_once, []))
        return replace(formula, is_comparison=self._is_comparison)

    def _explore(self, run: Callable[[], Any], choices: list[bool]) -> Any:
        """The function's value on all the paths that begin with these choices."""
        self._paths += 1
        self._choices, self.builder.guards = list(choices), []
        result = self._array(returned := run())
        self._is_comparison &= is_mask(example_of(returned))
        if self._refusal:  # the function caught it, and so left the path that numbers would take
            raise self._refusal
        taken, guards = self._choices, self.builder.guards
        for depth in reversed(range(len(choices), len(guards))):
            other = self._explore(run, [*taken[:depth], False])
            shared = self.builder.each(_shared_part, result, other)
            own = (self.builder.subtract(each, shared) for each in (result, other))
            result = self.builder.add(shared, self.builder.where(guards[depth], *own))
        return result

    def decide(self, value: Expr) -> bool:
        """Whether the value is true on the present path. An undecided test starts a new branch."""
        condition = condition_of(value)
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

    def apply(self, function: Any, name: str, /, *args: Any, out: Any = None, **keywords: Any) -> Traced:
        """Record `function(*args, **keywords)`, which is the operation that formulas call `name`."""
        name = _SYNONYMS.get(name, name)
        if name not in (*_OPERATIONS, *_RELATIONS, *FUNCTIONS):
            self.refuse(f"it calls {name}, which formulas do not have")
        if name in ("max", "min") and function not in (max, min):
            args, keywords = args[:1], dict(zip(_REDUCTION_OPTIONS, args[1:], strict=False)) | keywords
        try:
            content = self._compute(name, args, keywords)
        except FormulaError as error:
            self.refuse(str(error))
        is_reduction = name in OF_VECTORS and function not in (max, min) and args
        if is_reduction and isinstance(args[0], Traced) and not args[0].ndim:
            self.reduced |= args[0].content.item().mask
        result = self._example(function, args, keywords)
        if name == "array" and isinstance(args[0], Traced) and result is args[0].example:
            return args[0]
        if name.startswith("logical") and not is_mask(result):
            self.refuse("it takes & or | of numbers")
        if not _is_plain(result) or np.shape(result) != content.shape:
            self.refuse(f"its {name} gives a {getattr(result, 'dtype', '')} {type(result).__name__}")
        if is_mask(result) and name in ("add", "matmul", "dot"):  # NumPy adds masks with `or`
            if not (np.ndim(result) or self.knows_scalar_types):
                self.refuse("it adds comparisons that may be Python's or NumPy's")
            content = self.builder.indicator(Condition(content, False))
        traced = Traced.like(self, content, result)
        if out is None:
            return traced
        self.write(out, ..., traced)
        return out

    def write(self, target: Any, index: Any, value: Any) -> None:
        """`target[index] = value`"""
        if not (isinstance(target, Traced) and self.may_write):
            self.refuse("it writes a variable into an array that is not traced")
        try:
            content, example = self._array(value), example_of(value)
            if is_traced(index):
                if not isinstance(index, Traced) or not is_mask(index.example) or content.ndim:
                    raise FormulaError("it indexes by a variable")
                mask = index.content.reshape(index.shape + (1,) * (target.ndim - index.ndim))
                content = self.builder.select(mask, content, target.content)
            self.builder.spend(content.size)
        except FormulaError as error:
            self.refuse(str(error))
        copy.copy(target.example)[example_of(index)] = example  # raises if the real assignment would
        if not np.can_cast(np.asarray(example).dtype, target.example.dtype, "same_kind"):
            self.refuse(f"it rounds a value to {target.example.dtype}")
        target.content[... if is_traced(index) else index] = content if content.ndim else content.item()

    def _compute(self, name: str, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        if name == "where" and len(args) == 3:
            return self.builder.select(*map(self._array, args))
        if name in FUNCTIONS:
            options = {key: self._lift(value) for key, value in keywords.items()}
            return call(self.builder, name, [self._lift(arg) for arg in args], options)
        if keywords:
            raise FormulaError(f"it gives {name} the options {list(keywords)}")
        if name in _RELATIONS:
            return self.builder.indicator(self.builder.compare(name, *map(self._array, args)))
        return _OPERATIONS[name](self.builder, *map(self._array, args))

    @np.errstate(all="ignore")
    def _example(self, function: Any, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        examples = [example_of(arg) for arg in args]
        if getattr(function, "__name__", "") in ("inv", "solve"):  # a matrix of ones is singular
            examples[0] = np.eye(len(examples[0]), dtype=np.result_type(np.asarray(examples[0]), 1.0))
        result = function(*examples, **{key: example_of(value) for key, value in keywords.items()})
        if function in (max, min):  # it returns one of its arguments, so its type depends on the point
            rivals = examples if len(examples) > 1 else examples[0]
            if len(set(map(is_mask, rivals))) > 1:
                self.refuse(f"it takes the {function.__name__} of a comparison and a number")
            self.knows_scalar_types &= len({isinstance(each, np.generic) for each in rivals}) == 1
            result = next((each for each in rivals if isinstance(each, float)), result)
        return result

    def _array(self, value: Any) -> Any:
        return as_array(self.builder, self._lift(value))

    def _lift(self, value: Any) -> Any:
        """Convert an argument to an array of expressions. An option, such as None, is left as it is."""
        if isinstance(value, Traced):
            return value.content
        if value is None or isinstance(value, str) or (isinstance(value, float) and math.isinf(value)):
            return value
        if isinstance(value, np.ndarray) and value.dtype == object:
            return self._lift(value.tolist())
        if is_traced(value):
            return np.stack(list(map(self._array, value)))
        if type(value) is int:  # of any size
            return self.builder.number(value)
        if not (isinstance(value, list | tuple) or _is_number(value)) or not _is_number(np.asarray(value)):
            raise FormulaError(f"it computes with a {type(value).__name__}")
        constants = np.asarray(value)
        self.builder.spend(constants.size if constants.ndim else 0)
        if constants.dtype.kind == "f" and constants.size:
            return wrap(self._floats(constants)).reshape(constants.shape)
        integers = [self.builder.graph.number(int(each)) for each in constants.flat]
        return wrap(integers).reshape(constants.shape)

    def _floats(self, constants: Any) -> list[Expr]:
        values = [float(each) for each in constants.flat]
        numbers = [self.builder.graph.number(meant(value)) for value in values]
        for value, number in zip(values, numbers, strict=True):
            if constants.itemsize < 8 or is_computed(value):
                self.computed[value] = number.constant
        return numbers


class _WideningTracer(Tracer):
    """Reads each rounded constant as an interval, unless it is a bound of the box."""

    def __init__(self, space: Space, is_compiled: bool) -> None:
        super().__init__(Builder(space, meant), is_compiled)
        self.builder.terms_left *= 4  # an interval takes more terms than a number, and the function did fit
        self._bounds = {end for each in space.declarations.values() for end in (each.low, each.high)}

    def _floats(self, constants: Any) -> list[Expr]:
        graph = self.builder.graph

        def widened(value: float, error: float) -> Expr:
            if not error or value in self._bounds:
                return graph.number(meant(value))
            return graph.node("ball", (graph.number(exact(error)),), (), exact(value))

        return list(map(widened, map(float, constants.flat), rounding_errors(constants).flat))


def _is_number(value: Any) -> bool:
    """Whether it is a number or a plain array of them. Subclasses of ndarray have their own arithmetic."""
    is_known = type(value) is np.ndarray or isinstance(value, int | float | np.generic)
    return is_known and np.asarray(value).dtype.kind in "biuf"


def _is_plain(result: Any) -> bool:
    """Whether its type is bool, float or int64. Shorter and unsigned integers wrap around."""
    return _is_number(result) and ((dtype := np.asarray(result).dtype).kind in "bf" or dtype == np.int64)


def _shared_part(a: Expr, b: Expr) -> Expr:
    """The terms that two paths share. Outside the `where`, they let a sum of branching terms stay a sum."""
    weights, (pairs, constant) = dict(algebra.terms(a)[0]), algebra.terms(b)
    shared = [(term, weight) for term, weight in pairs if weights.get(term) == weight]
    return algebra.combine(shared, constant) if shared else a.graph.zero
