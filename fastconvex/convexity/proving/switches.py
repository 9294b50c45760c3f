"""Locates kinks. A *switch* is a quantity whose sign selects a branch, and a *cut* is a zero of one."""

from collections.abc import Callable, Iterator
from itertools import combinations
from typing import Any, NamedTuple

from ..graph import algebra
from ..graph.calculus import derivative, substitute, transform
from ..graph.expression import Expr, enclosure, walk
from ..graph.interval import point
from ..graph.rationals import ONE, ZERO
from ..graph.sign_sets import Signs
from ..limits import FormulaError
from .rational import RationalForm, factorise

_MOST_DERIVATIVES = 8  # in L'Hopital's rule
_MOST_RIVALS = 6  # arguments of a maximum that are compared in pairs


class Cut(NamedTuple):
    """The hyperplane on which a symbol has a rational value."""

    symbol: Expr
    value: Any

    def side(self, direction: int) -> Expr:
        """A symbol of the same name, whose range is the part below (-1) or above (1) the cut."""
        graph, label, bounds = self.symbol.graph, self.symbol.label, self.symbol.range
        if direction < 0:
            return graph.symbol(label, bounds._replace(high=self.value, high_open=True))
        return graph.symbol(label, bounds._replace(low=self.value, low_open=True))


def switches(expr: Expr) -> Iterator[Expr]:
    """The expression's switches, the innermost first."""
    for node in walk([expr]):
        if node.has_kink and node.op in ("abs", "where", "power"):
            yield node.args[0]
        elif node.has_kink and node.op in ("max", "min"):
            yield from (algebra.subtract(a, b) for a, b in combinations(node.args, 2))


def find_cut(expr: Expr) -> Cut | None:
    return next(cuts(expr), None)


def cuts(expr: Expr) -> Iterator[Cut]:
    """Rational values of one symbol at which a switch is zero."""
    for switch in switches(expr):
        if switch.mask.bit_count() == 1:
            (symbol,) = switch.symbols
            yield from (Cut(symbol, zero) for zero in rational_zeros(switch) if symbol.range.surrounds(zero))


def rational_zeros(expr: Expr) -> Iterator[Any]:
    """Some of the rational zeros of an expression in one symbol."""
    (symbol,) = expr.symbols
    if expr.op == "sum" and expr.args == (symbol,):
        yield -expr.constant / expr.numbers[0]
        return
    enclose = enclosure(expr)
    yield from (value for value in (ZERO, ONE, -ONE) if enclose({symbol: point(value)}).signs == {0})
    try:
        form = RationalForm(expr)
    except FormulaError:
        return
    for factor, _ in factorise(form.reduced.top)[1]:
        if (line := form.expression(factor)).op == "sum" and line.args == (symbol,):
            yield -line.constant / line.numbers[0]


def resolve(expr: Expr, signs_of: Callable[[Expr], Signs]) -> Expr:
    """The same function, without the branches that are never taken."""

    def replace(node: Expr, visit: Callable[[Expr], Expr]) -> Expr | None:
        if not node.has_kink:
            return node
        if node.op == "abs":
            signs = signs_of(arg := visit(node.args[0]))
            return arg if -1 not in signs else algebra.scale(arg, -1) if 1 not in signs else None
        if node.op == "power" and signs_of(base := visit(node.args[0])) == {1}:
            return algebra.exp(algebra.multiply(node.args[1], algebra.log(base)))
        if node.op == "huber":
            return visit(algebra.huber_by_branches(*node.args))
        if node.op == "where":
            signs = signs_of(visit(node.args[0]))
            return visit(node.args[1]) if signs == {1} else visit(node.args[2]) if 1 not in signs else None
        if node.op in ("max", "min") and len(node.args) <= _MOST_RIVALS:
            kept, wins = list(dict.fromkeys(map(visit, node.args))), 1 if node.op == "max" else -1
            for arg in kept[:]:
                leads = (algebra.subtract(arg, rival) for rival in kept if rival is not arg)
                if any(wins not in signs_of(lead) for lead in leads):
                    kept.remove(arg)
            return algebra.extremum(node.op, kept)
        return None

    return transform(expr, replace)


def limit_at(expr: Expr, symbol: Expr, value: Any) -> Expr:
    """The limit as the symbol tends to the value, for almost all values of the other symbols.

    It is found by substitution. Raises FormulaError if a denominator, a logarithm's argument or the test of a
    `where` may vanish on a whole part of that hyperplane.
    """
    if not expr.mask & symbol.mask:
        return expr
    images = {symbol: expr.graph.number(value)}
    for node in walk([expr]):
        if not node.mask & symbol.mask:
            continue
        if node.op in ("where", "log", "gammaln", "polygamma"):
            risky = [node.args[0]]
        else:
            risky = [base for base, p in node.pairs if p < 0] if node.op == "product" else []
        if not all(_is_seldom_zero(substitute(each, images)) for each in risky):
            raise FormulaError("The limit cannot be found by substitution.")
    return substitute(expr, images)


def limit_of_ratio(expr: Expr, symbol: Expr, value: Any) -> Expr:
    """As `limit_at`, but with one symbol it also tries L'Hopital's rule."""
    try:
        return limit_at(expr, symbol, value)
    except FormulaError:
        if expr.mask != symbol.mask or expr.has_kink or expr.has_parameter:
            raise
    if pairs := [pair for pair in algebra.terms(expr)[0] if pair[0].op == "log" and pair[0].mask]:
        logs = algebra.combine(pairs)  # their poles may cancel
        parts = algebra.exp(logs), algebra.subtract(expr, logs)
        ratio, rest = (_by_derivatives(part, symbol, value) for part in parts)
        return algebra.add(algebra.log(ratio), rest)
    return _by_derivatives(expr, symbol, value)


def _by_derivatives(expr: Expr, symbol: Expr, value: Any) -> Expr:
    form = RationalForm(expr)
    form.confirm(form.reduced)
    sides = list(map(form.expression, form.reduced))
    for _ in range(_MOST_DERIVATIVES):
        top, bottom = (limit_at(side, symbol, value) for side in sides)
        if 0 not in bottom.range.signs:
            return algebra.product([(top, ONE), (bottom, -ONE)])
        if not (top is bottom is expr.graph.zero):
            break
        sides = [derivative(side, symbol) for side in sides]
    raise FormulaError("The limit is not known.")


def _is_seldom_zero(expr: Expr) -> bool:
    """Whether the zeros have no volume. That holds for a polynomial that is non-zero at any one point."""
    if 0 not in expr.range.signs:
        return True
    if expr.op == "abs":
        return _is_seldom_zero(expr.args[0])
    if expr.op == "product":
        return all(map(_is_seldom_zero, expr.args))
    if expr.degree == float("inf"):
        return False
    sample = {symbol: point(ONE * (k + 2) ** 2 / 7) for k, symbol in enumerate(expr.symbols)}
    return 0 not in enclosure(expr)(sample).signs
