"""Finds the bounds that inequalities put on single symbols, by interval constraint propagation."""

from collections.abc import Sequence
from itertools import accumulate

from ..graph import algebra
from ..graph.expression import Expr, image, walk
from ..graph.identities import Identity, confirm
from ..graph.interval import INF, MINUS_INF, Interval, point, with_signs
from ..graph.rationals import ONE
from ..graph.sign_sets import NOT_NEGATIVE
from ..limits import FormulaError
from ..proving.rational import RationalForm
from ..proving.switches import rational_zeros
from ..reading.formula import Need

Box = dict[Expr, Interval]
_PASSES = 2


def narrowed_box(symbols: Sequence[Expr], conditions: Sequence[Need]) -> Box:
    """A box that contains every point which meets the conditions. A side of it may be empty."""
    box = {symbol: symbol.range for symbol in symbols}
    for condition in [*conditions] * _PASSES:
        _narrow(condition.subject, with_signs(condition.signs), ranges_on(condition.subject, box), box)
        if any(box[symbol].is_empty for symbol in condition.subject.symbols):
            break
        if condition.subject.mask.bit_count() == 1 and condition.subject.degree > 1:
            _trim(condition, box)
    return box


def implied_ranges(expr: Expr, bounds: Interval) -> Box:
    """The ranges of the expression's nodes, given that the expression is within these bounds."""
    ranges = ranges_on(expr, {})
    _narrow(expr, bounds, ranges, {symbol: symbol.range for symbol in expr.symbols})
    return ranges


def _trim(condition: Need, box: Box) -> None:
    """For one symbol, cut off the range beyond each outermost rational zero if the condition fails there."""
    (symbol,) = condition.subject.symbols
    if not (zeros := sorted(filter(box[symbol].surrounds, rational_zeros(condition.subject)))):
        return
    try:
        same = RationalForm(condition.subject).factorised()  # a product has a tighter range
        confirm([Identity(condition.subject, same)])
    except FormulaError:
        return
    for cut, outwards in (zeros[0], -1), (zeros[-1], 1):
        beyond = Interval(cut, INF) if outwards > 0 else Interval(MINUS_INF, cut)
        rest = Interval(MINUS_INF, cut, True, False) if outwards > 0 else Interval(cut, INF, False)
        if (
            not (end := box[symbol].meet(beyond)).is_empty
            and not ranges_on(same, {symbol: end})[same].signs & condition.signs
        ):
            box[symbol] = box[symbol].meet(rest)


def ranges_on(expr: Expr, box: Box) -> Box:
    """The range of each of the expression's nodes on this box."""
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
            known, is_even = ranges[node.args[0]], node.op == "abs" or algebra.is_even(node.numbers[0])
            if not is_even or known.signs <= NOT_NEGATIVE:
                return [sizes]
            mirrored = sizes.scaled(-ONE)
            return [mirrored if known.high <= 0 else mirrored.hull(sizes)]
    return []
