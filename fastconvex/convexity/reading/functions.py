"""The functions that a formula may call, under NumPy's, SciPy's and CVXPY's names and with their meanings."""

import inspect
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ..graph.sign_sets import POSITIVE
from ..limits import FormulaError
from .builder import DECLARE_SHAPES, Builder, axis_of, integer
from .formula import Condition, wrap
from .inverses import INVERSES
from .linalg import LINALG, identity
from .special import SPECIAL
from .statistics import STATISTICS


def _entrywise(op: str, b: Builder, x: Any, /) -> Any:
    return b.apply(op, x)


def _pairwise(op: str, b: Builder, x: Any, y: Any, /) -> Any:
    return b.each(lambda *entries: b.operation(op, entries), x, y)


def _extreme(op: str, b: Builder, x: Any, /, axis: Any = None) -> Any:
    return b.reduce(partial(b.operation, op), x, axis_of(axis))


def _extreme_of_any(op: str, b: Builder, x: Any, /, *others: Any, axis: Any = None) -> Any:
    """Python's `max(a, b)` for scalars, and NumPy's `max(x)` for an array."""
    if not others:
        return _extreme(op, b, x, axis)
    if axis is not None or any(each.ndim for each in (x, *others)):
        raise FormulaError(f"{op} of an array takes one argument: use {op}imum(a, b), or {op}(a, axis=0).")
    return _extreme(op, b, wrap([each.item() for each in (x, *others)]))


def _sum(b: Builder, x: Any, /, axis: Any = None) -> Any:
    return b.sum(x, axis_of(axis))


def _prod(b: Builder, x: Any, /, axis: Any = None) -> Any:
    return b.reduce(b.product, x, axis_of(axis))


def _filled(value: int, b: Builder, shape: Any, /) -> Any:
    sizes = [integer(wrap(size)) for size in shape.flat]
    if not 0 < len(sizes) <= 2 or min(sizes) < 1:
        raise FormulaError("A shape is one or two positive numbers.")
    b.spend(math.prod(sizes))
    return np.full(sizes, b.number(value))


def _eye(b: Builder, size: Any, /) -> Any:
    return identity(b, _filled(0, b, b.number(integer(size))).size)


def _where(b: Builder, condition: Any, x: Any, y: Any, /) -> Any:
    if not isinstance(condition, Condition):
        raise FormulaError("where needs a comparison first, as in where(x > 0, x, 0).")
    return b.where(condition, x, y)


def _sign(b: Builder, x: Any, /) -> Any:
    return b.subtract(b.indicator(Condition(x, False)), b.indicator(Condition(b.negative(x), False)))


FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{op: partial(_entrywise, op) for op in ("exp", "log", "sin", "cos", "sinh", "cosh", "tanh", "abs")},
    "tan": lambda b, x, /: b.divide(b.apply("sin", x), b.apply("cos", x)),
    "sqrt": Builder.sqrt,
    "square": lambda b, x, /: b.power(x, b.number(2)),
    "power": Builder.power,
    "expm1": lambda b, x, /: b.subtract(b.apply("exp", x), b.number(1)),
    "log1p": lambda b, x, /: b.apply("log", b.add(b.number(1), x)),
    "log2": lambda b, x, /: b.divide(b.apply("log", x), b.apply("log", b.number(2))),
    "log10": lambda b, x, /: b.divide(b.apply("log", x), b.apply("log", b.number(10))),
    "logaddexp": lambda b, x, y, /: b.apply("log", b.add(b.apply("exp", x), b.apply("exp", y))),
    "hypot": lambda b, x, y, /: b.sqrt(b.add(b.multiply(x, x), b.multiply(y, y))),
    "multiply": Builder.multiply,
    "inv_pos": lambda b, x, /: b.divide(b.number(1), b.required(x, POSITIVE, "inv_pos")),
    "pos": lambda b, x, /: _pairwise("max", b, x, b.number(0)),
    "neg": lambda b, x, /: _pairwise("max", b, b.negative(x), b.number(0)),
    "maximum": partial(_pairwise, "max"),
    "minimum": partial(_pairwise, "min"),
    "max": partial(_extreme_of_any, "max"),
    "min": partial(_extreme_of_any, "min"),
    "clip": lambda b, x, low, high, /: _pairwise("min", b, _pairwise("max", b, x, low), high),
    "where": _where,
    "sign": _sign,
    "sum": _sum,
    "prod": _prod,
    "all": lambda b, x, /: _extreme("min", b, b.select(x, b.number(1), b.number(0))),
    "array": lambda _, x, /: x,
    "zeros": partial(_filled, 0),
    "ones": partial(_filled, 1),
    "eye": _eye,
    **STATISTICS,
    **SPECIAL,
    **LINALG,
    **INVERSES,
}
SYNONYMS = {
    "absolute": "abs", "fabs": "abs", "pow": "power", "amax": "max", "amin": "min",
    "log_sum_exp": "logsumexp", "logistic": "softplus", "lgamma": "gammaln", "loggamma": "gammaln",
    "psi": "digamma", "log_normcdf": "log_ndtr", "logdet": "log_det", "norm_nuc": "normNuc",
    "nuclear_norm": "normNuc",
}  # fmt: skip


def call(builder: Builder, name: str, args: list[Any], keywords: dict[str, Any]) -> Any:
    """Call a function by name. An argument is an array of expressions, a condition, or None, text or inf."""
    function = FUNCTIONS[name]
    try:
        given = inspect.signature(function).bind(builder, *args, **keywords).arguments
    except TypeError as error:
        raise FormulaError(f"{name}() is called wrongly: {error}.") from None

    def operand(key: str, value: Any) -> Any:
        if key == "others":
            return tuple(operand("x", each) for each in value)
        return value if key in ("ord", "axis", "condition") else as_array(builder, value)

    checked = {key: operand(key, value) for key, value in list(given.items())[1:]}
    named = {key: checked.pop(key) for key in keywords}
    others = checked.pop("others", ())
    try:
        return function(builder, *checked.values(), *others, **named)
    except np.exceptions.AxisError as error:
        hint = "" if args[0].ndim else DECLARE_SHAPES
        raise FormulaError(f"In {name}(), {error}.{hint}") from None
    except FormulaError as error:
        if str(error).startswith("It needs"):
            raise FormulaError(name + str(error).removeprefix("It")) from None
        raise


def as_array(builder: Builder, value: Any) -> Any:
    if isinstance(value, Condition):
        return builder.indicator(value)
    if not isinstance(value, np.ndarray):
        raise FormulaError(f"{value!r} stands where a finite number or an array is needed.")
    return value
