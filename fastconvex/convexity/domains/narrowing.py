"""The bounds that inequalities put on single symbols, by passing intervals from the top of each down."""

from collections.abc import Sequence
from itertools import accumulate

from ..graph import algebra
from ..graph.expression import Expr, image, walk
from ..graph.interval import INF, MINUS_INF, NOT_NEGATIVE, ONE, Interval, point, with_signs
from ..reading.formula import Need

Box = dict[Expr, Interval]
_PASSES = 2


def narrowed_box(symbols: Sequence[Expr], conditions: Sequence[Need]) -> Box:
    """It holds every point of the box that meets the conditions. A side of it may be empty."""
    box = {symbol: symbol.range for symbol in symbols}
    for condition in [*conditions] * _PASSES:
        _narrow(condition.subject, with_signs(condition.signs), ranges_on(condition.subject, box), box)
        if any(box[symbol].is_empty for symbol in condition.subject.symbols):
            break
    return box


def ranges_on(expr: Expr, box: Box) -> Box:
    """Of each of its nodes."""
    found: Box = {}
    for node in walk([expr]):
        is_inner = node.mask and node.args
        found[node] = (
            image(node, [found[arg] for arg in node.args]) if is_inner else box.get(node, node.range)
        )
    return found


def _narrow(node: Expr, bounds: Interval, ranges: Box, box: Box) -> None:
    if not node.mask or (bounds := bounds.meet(ranges[node])) == ranges[node]:
        return
    ranges[node] = bounds
    if node.op == "symbol":
        box[node] = box[node].meet(bounds)
    elif not bounds.is_empty:
        for arg, own in zip(node.args, _of_arguments(node, bounds, ranges), strict=False):
            _narrow(arg, own, ranges, box)


def _of_arguments(node: Expr, bounds: Interval, ranges: Box) -> list[Interval]:
    match node.op:
        case "sum":
            parts = [ranges[term].scaled(-weight) for term, weight in node.pairs]
            before = accumulate(parts, Interval.plus, initial=bounds)
            after = list(accumulate(reversed(parts[1:]), Interval.plus, initial=point(-node.constant)))
            sides = zip(before, reversed(after), node.numbers, strict=False)
            return [left.plus(right).scaled(1 / weight) for left, right, weight in sides]
        case "exp":
            return [bounds.log()]
        case "log":
            return [bounds.exp()]
        case "max":
            return [bounds._replace(low=MINUS_INF, low_open=True)] * len(node.args)
        case "min":
            return [bounds._replace(high=INF, high_open=True)] * len(node.args)
        case "abs" | "product" if len(node.args) == 1 and bounds.low >= 0:
            sizes = bounds if node.op == "abs" else bounds.power(1 / node.numbers[0])
            if (node.op == "product" and not algebra.is_even(node.numbers[0])) or ranges[
                node.args[0]
            ].signs <= NOT_NEGATIVE:
                return [sizes]
            mirrored = sizes.scaled(-ONE)
            return [mirrored if ranges[node.args[0]].high <= 0 else mirrored.hull(sizes)]
    return []
