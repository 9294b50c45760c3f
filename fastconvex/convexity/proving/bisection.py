"""The sign of a smooth expression, by cutting its box into pieces on which intervals are tight enough."""

from collections import deque
from collections.abc import Callable, Mapping
from typing import Any

from flint import fmpq

from ..graph import algebra
from ..graph.calculus import gradient, substitute
from ..graph.expression import Expr, enclosure
from ..graph.interval import INF, Interval, is_finite, point
from ..graph.rationals import HALF, ONE
from ..graph.sign_sets import ANY_SIGN, ONLY_ZERO, Signs, is_decided
from ..limits import FormulaError
from .switches import limit_at

Subbox = Mapping[Expr, Interval]
_MOST_PIECES = 1500
_MOST_HARD_PIECES = 40


def signs(expr: Expr, by_derivatives: Callable[[Expr], Signs]) -> Signs:
    """The possible signs of an expression that is smooth on the whole box.

    Interval arithmetic cannot settle a piece that touches a zero of the function, and seldom one that touches
    a pole or infinity. With one symbol, such a *hard* piece is passed to `by_derivatives`.
    """
    bounds = _Bounds(expr)
    pending: deque[Subbox] = deque([{symbol: symbol.range for symbol in expr.symbols}])
    found: Signs = frozenset()
    hard = 0
    for _ in range(_MOST_PIECES):
        if not pending:
            return found
        piece = pending.popleft()
        middle = {symbol: point(side.middle()) for symbol, side in piece.items()}
        if len(at_middle := bounds.plain(middle).signs) == 1 and not is_decided(found := found | at_middle):
            break
        signs = bounds.tight(piece).signs
        if not is_decided(signs) and len(piece) == 1 and (posed := _hard_piece(expr, piece)):
            if (hard := hard + 1) > _MOST_HARD_PIECES:
                break
            signs = by_derivatives(posed)
        if is_decided(signs):
            found |= signs
            continue
        if len(piece) == 1 and 0 in at_middle:  # the halves are open, so neither holds a zero at the cut
            found |= ONLY_ZERO
        pending += _halves(piece)
    return ANY_SIGN


class _Bounds:
    def __init__(self, expr: Expr) -> None:
        self.plain = enclosure(expr)
        self._slopes = {symbol: enclosure(slope) for symbol, slope in gradient(expr).items()}

    def tight(self, piece: Subbox) -> Interval:
        """The plain interval bound if it decides the sign, and otherwise the mean-value form."""
        if is_decided((plain := self.plain(piece)).signs) or not all(s.is_bounded for s in piece.values()):
            return plain
        centre = {symbol: (side.low + side.high) * HALF for symbol, side in piece.items()}
        total = self.plain({symbol: point(value) for symbol, value in centre.items()})
        for symbol, slope in self._slopes.items():
            total = total.plus(slope(piece).times(piece[symbol].plus(point(-centre[symbol]))))
        return total


def _halves(piece: Subbox) -> list[Subbox]:
    """Cut the widest side. With one symbol the halves are open, and the caller tests the cut itself."""

    def width(symbol: Expr) -> Any:
        side = piece[symbol]
        nearest = side.abs().low
        return (side.high - side.low) / (1 + nearest) if side.is_bounded else 4 / (1 + nearest)

    symbol = max(piece, key=width)
    side, is_open = piece[symbol], len(piece) == 1
    cut = side.middle()
    halves = side._replace(high=cut, high_open=is_open), side._replace(low=cut, low_open=is_open)
    return [{**piece, symbol: half} for half in halves]


def _hard_piece(expr: Expr, piece: Subbox) -> Expr | None:
    """The function restricted to the piece, or None unless the piece is hard. A pole is moved to infinity."""
    ((symbol, side),) = piece.items()
    graph = expr.graph

    def through(bounds: Interval, place: Callable[[Expr], Expr]) -> Expr:
        return substitute(expr, {symbol: place(graph.symbol(symbol.label, bounds))})

    if not side.is_bounded:
        direction = ONE if side.high is INF else -ONE
        return through(side.scaled(direction), lambda u: algebra.scale(u, direction))
    for end, inwards in ((side.low, ONE), (side.high, -ONE)):
        try:
            if 0 in limit_at(expr, symbol, end).range.signs:
                return through(side, lambda u: u)
        except FormulaError:
            far = Interval(1 / (side.high - side.low), INF)
            return through(far, lambda u: algebra.combine([(algebra.power(u, -1), inwards)], end))  # noqa: B023
    return None


def probe(bounds: Interval, turn: int) -> Any:
    """One of five points that are spread over the interval."""
    if bounds.is_bounded:
        return bounds.low + (bounds.high - bounds.low) * fmpq((4, 27, 50, 71, 97)[turn], 101)
    distance = fmpq((1, 9, 23, 61, 401)[turn], 17)
    if is_finite(bounds.low) or is_finite(bounds.high):
        return bounds.low + distance if is_finite(bounds.low) else bounds.high - distance
    return fmpq((-151, -12, 2, 29, 167)[turn], 17)
