"""Entropies, divergences, losses and special functions, under SciPy's and CVXPY's names."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ..graph import algebra
from ..graph.atoms import ATOMS
from ..graph.expression import Expr
from ..graph.sign_sets import NOT_NEGATIVE, POSITIVE
from .builder import Builder, axis_of
from .formula import Condition, wrap


def _atom(op: str, b: Builder, x: Any, /) -> Any:
    if ATOMS[op].needs_positive:
        b.required(x, POSITIVE, "the gamma function")
    return b.each(lambda entry: algebra.atom(op, [entry]), x)


def _xlogy(b: Builder, x: Any, y: Any, /) -> Any:
    """x*log(y). Where a constant x is zero, the value is 0 and y may be anything."""

    def entry(weight: Expr, arg: Expr) -> Expr:
        if weight is b.graph.zero:
            return weight
        if weight.mask or arg.mask or 0 not in weight.range.signs:
            return b.multiply(wrap(weight), b.apply("log", wrap(arg))).item()
        b.guards.append(guard := Condition(wrap(algebra.absolute(weight)), False))
        value = b.multiply(wrap(weight), b.apply("log", wrap(arg)))
        b.guards.pop()
        return b.where(guard, value, b.number(0)).item()

    return b.each(entry, x, y)


def _entr(b: Builder, x: Any, /) -> Any:
    return b.negative(_xlogy(b, x, x))


def _rel_entr(b: Builder, x: Any, y: Any, /) -> Any:
    def entry(p: Expr, q: Expr) -> Expr:
        first, second = wrap(p), wrap(q)
        if not p.mask:
            return b.subtract(_xlogy(b, first, first), _xlogy(b, first, second)).item()
        return b.multiply(first, b.subtract(b.apply("log", first), b.apply("log", second))).item()

    return b.each(entry, x, y)


def _logsumexp(b: Builder, x: Any, /, axis: Any = None) -> Any:
    return b.apply("log", b.sum(b.apply("exp", x), axis_of(axis)))


def _log_softmax(b: Builder, x: Any, /, axis: Any = None) -> Any:
    total = _logsumexp(b, x, axis)
    return b.subtract(x, total if axis is None else np.expand_dims(total, axis_of(axis) or 0))


def _softplus(b: Builder, x: Any, /) -> Any:
    return b.apply("log", b.add(b.number(1), b.apply("exp", x)))


def _huber(b: Builder, x: Any, /, M: Any = None) -> Any:
    """CVXPY's Huber function, which is x**2 for abs(x) <= M and linear beyond."""

    def entry(arg: Expr, width: Expr) -> Expr:
        if width.mask or not arg.mask:
            return algebra.huber_by_branches(arg, width)
        return algebra.atom("huber", [arg, width])

    return b.each(entry, x, b.number(1) if M is None else b.required(M, NOT_NEGATIVE, "Huber's function"))


def _pseudo_huber(b: Builder, delta: Any, r: Any, /) -> Any:
    ratio = b.divide(r, b.required(delta, POSITIVE, "Huber's function"))
    root = b.sqrt(b.add(b.number(1), b.multiply(ratio, ratio)))
    return b.multiply(b.multiply(delta, delta), b.subtract(root, b.number(1)))


def _betaln(b: Builder, x: Any, y: Any, /) -> Any:
    first, second, both = (_atom("gammaln", b, each) for each in (x, y, b.add(x, y)))
    return b.subtract(b.add(first, second), both)


def _ndtr(b: Builder, x: Any, /) -> Any:
    return b.apply("exp", _atom("log_ndtr", b, x))


def _erfc(b: Builder, x: Any, /) -> Any:
    return b.multiply(b.number(2), _ndtr(b, b.negative(b.multiply(b.sqrt(b.number(2)), x))))


SPECIAL: dict[str, Callable[..., Any]] = {
    "entr": _entr,
    "entropy": lambda b, x, /: b.sum(_entr(b, x)),
    "xlogy": _xlogy,
    "xlog1py": lambda b, x, y, /: _xlogy(b, x, b.add(b.number(1), y)),
    "rel_entr": _rel_entr,
    "kl_div": lambda b, x, y, /: b.add(_rel_entr(b, x, y), b.subtract(y, x)),
    "logsumexp": _logsumexp,
    "log_softmax": _log_softmax,
    "softmax": lambda b, x, /, axis=None: b.apply("exp", _log_softmax(b, x, axis)),
    "softplus": _softplus,
    "expit": lambda b, x, /: b.divide(b.number(1), b.add(b.number(1), b.apply("exp", b.negative(x)))),
    "log_expit": lambda b, x, /: b.negative(_softplus(b, b.negative(x))),
    "logit": lambda b, x, /: b.subtract(b.apply("log", x), b.apply("log", b.subtract(b.number(1), x))),
    "huber": _huber,
    "special.huber": lambda b, delta, r, /: b.divide(_huber(b, r, delta), b.number(2)),
    "pseudo_huber": _pseudo_huber,
    "gammaln": partial(_atom, "gammaln"),
    "gamma": lambda b, x, /: b.apply("exp", _atom("gammaln", b, x)),
    "digamma": partial(_atom, "polygamma"),
    "betaln": _betaln,
    "log_ndtr": partial(_atom, "log_ndtr"),
    "ndtr": _ndtr,
    "erfc": _erfc,
    "erf": lambda b, x, /: b.subtract(b.number(1), _erfc(b, x)),
}
