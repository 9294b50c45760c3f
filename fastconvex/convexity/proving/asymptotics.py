"""Limits of a function of one symbol, by comparing rates of growth."""

from functools import reduce
from typing import Any, NamedTuple

from flint import fmpq

from ..graph import algebra
from ..graph.calculus import substitute, transform
from ..graph.expression import Expr
from ..graph.interval import INF, Interval, is_finite, point
from ..graph.rationals import HALF, ONE, ZERO
from ..graph.sign_sets import ONLY_ZERO, POSITIVE, Signs
from ..limits import FormulaError

_BOUNDED = (ZERO, ZERO, ZERO)
_LINEAR = (ZERO, ONE, ZERO)
_UNKNOWN = "The limit is not known."


class Growth(NamedTuple):
    """As x grows, f(x) / (exp(a x) x^b log(x)^c) has all its limit points in the bounded `factor`."""

    order: tuple[Any, Any, Any]  # a, b and c
    factor: Interval


def sign_of_limit(expr: Expr, end: Any, inwards: int) -> Signs:
    """The possible signs of the limit as the only symbol tends to `end`. Raises FormulaError if unknown.

    `inwards` is 1 for the lower end of the symbol's range, and -1 for the upper.
    """
    if expr.mask.bit_count() != 1:
        raise FormulaError(_UNKNOWN)
    x = expr.graph.symbol("#far", Interval(ZERO, INF))
    place = (
        algebra.combine([(algebra.power(x, -1), inwards)], end)
        if is_finite(end)
        else algebra.scale(x, -inwards)
    )
    order, factor = _growth(_settled(substitute(expr, {expr.symbols[0]: place}), x))
    if order > _BOUNDED and 0 in factor.signs:
        raise FormulaError(_UNKNOWN)
    return ONLY_ZERO if order < _BOUNDED else factor.signs


def _settled(expr: Expr, x: Expr) -> Expr:
    """Write hyperbolic functions by exponentials, and take the leading growth out of each log of a sum."""

    def replace(node: Expr, visit: Any) -> Expr | None:
        if node.op in ("sinh", "cosh", "tanh"):
            up, down = (algebra.exp(algebra.scale(visit(node.args[0]), side)) for side in (1, -1))
            sinh, cosh = (algebra.combine([(up, HALF), (down, side * HALF)]) for side in (-1, 1))
            return {"sinh": sinh, "cosh": cosh}.get(node.op) or algebra.product([(sinh, ONE), (cosh, -ONE)])
        if node.op != "log" or (total := visit(node.args[0])).op != "sum":
            return None
        a, b, _ = _growth(total).order
        shrink = algebra.multiply(algebra.exp(algebra.scale(x, -a)), algebra.power(x, -b))
        rest = [(algebra.multiply(term, shrink), weight) for term, weight in total.pairs]
        steady = algebra.log(algebra.combine([*rest, (shrink, total.constant)]))
        return algebra.combine([(steady, ONE), (x, a), (algebra.log(x), b)])

    return transform(expr, replace)


def _growth(node: Expr) -> Growth:
    node.graph.budget.tick()
    growth = _of_operation(node) if node.mask else Growth(_BOUNDED, node.range)
    if not growth.factor.is_bounded:
        raise FormulaError(_UNKNOWN)
    return Growth(growth.order, growth.factor._replace(low_open=False, high_open=False))


def _of_operation(node: Expr) -> Growth:
    match node.op:
        case "symbol":
            return Growth(_LINEAR, point(ONE))
        case "sum":
            parts = [(_growth(term), weight) for term, weight in node.pairs]
            parts += [(Growth(_BOUNDED, point(ONE)), node.constant)] * (node.constant != 0)
            top = max(part.order for part, _ in parts)
            leading = (part.factor.scaled(weight) for part, weight in parts if part.order == top)
            return Growth(top, reduce(Interval.plus, leading))
        case "product":
            parts = [(_growth(base), p) for base, p in node.pairs]
            if any((p < 0 or p.q != 1) and 0 in part.factor.signs for part, p in parts):
                raise FormulaError(_UNKNOWN)
            a, b, c = (sum((part.order[k] * p for part, p in parts), ZERO) for k in range(3))
            return Growth((a, b, c), reduce(Interval.times, (part.factor.power(p) for part, p in parts)))
        case "exp":
            return _of_exponential(node.args[0])
        case "log":
            return _of_logarithm(node.args[0])
        case "sin" | "cos":
            inner = _growth(node.args[0])
            if inner.order < _BOUNDED and node.op == "sin":
                return inner
            factor = node.range if inner.order > _BOUNDED else getattr(_limit(inner), node.op)()
            return Growth(_BOUNDED, factor)
    raise FormulaError(_UNKNOWN)


def _limit(bounded: Growth) -> Interval:
    return bounded.factor if bounded.order == _BOUNDED else point(ZERO)


def _of_exponential(arg: Expr) -> Growth:
    (x,) = arg.symbols
    rate = dict(algebra.terms(arg)[0]).get(x, ZERO)
    rest = _growth(algebra.combine([(arg, ONE), (x, -rate)]))
    if rest.order <= _BOUNDED:
        return Growth((rate, ZERO, ZERO), _limit(rest).exp())
    if rest.order > _LINEAR and rest.factor.high < 0:  # it falls faster than any exponential
        return Growth((fmpq(-1000), ZERO, ZERO), point(ZERO))
    raise FormulaError(_UNKNOWN)


def _of_logarithm(arg: Expr) -> Growth:
    (a, b, c), factor = _growth(arg)
    if factor.signs != POSITIVE or (a == b == 0 and c != 0):
        raise FormulaError(_UNKNOWN)
    if a != 0 or b != 0:
        return Growth(_LINEAR, point(a)) if a != 0 else Growth((ZERO, ZERO, ONE), point(b))
    excess = _growth(algebra.subtract(arg, arg.graph.one))
    return excess if excess.order < _BOUNDED else Growth(_BOUNDED, factor.log())
