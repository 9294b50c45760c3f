"""Changes of variables that reduce the number of variables, or align a kink with an axis."""

from collections.abc import Callable, Iterator, Sequence
from itertools import count
from typing import Any, NamedTuple

from flint import fmpq, fmpq_mat

from ..graph import algebra
from ..graph.atoms import ATOMS
from ..graph.calculus import substitute, transform
from ..graph.expression import Expr, walk
from ..graph.interval import INF, Interval
from ..graph.printing import show
from ..graph.rationals import ONE, ZERO
from ..limits import FormulaError
from .signs import SignProver
from .switches import limit_at

_MOST_ENTRIES = 20_000  # of the matrix of affine parts
_MOST_CANDIDATES = 8


class Change(NamedTuple):
    """The original function is `outer`, with each new symbol replaced by its expression in `meanings`."""

    outer: Expr
    meanings: dict[Expr, Expr]

    def __str__(self) -> str:
        return ", ".join(f"{new.label} = {show(old)}" for new, old in self.meanings.items() if new is not old)


def unused_names(expr: Expr) -> Iterator[str]:
    taken = {symbol.label.partition("[")[0] for symbol in expr.symbols} | expr.graph.names
    return (name for k in count() for letter in "tuvs" if (name := f"{letter}{k or ''}") not in taken)


def affine_part(node: Expr) -> Expr | None:
    """The terms of a sum that are symbols, plus its constant. None if no term is a symbol."""
    pairs, constant = algebra.terms(node)
    lines = [(term, weight) for term, weight in pairs if term.op == "symbol"]
    return algebra.combine(lines, constant) if lines else None


def affine_parts(expr: Expr) -> list[Expr]:
    """The affine functions through which the expression depends on its symbols, the shortest first."""
    nodes = walk([expr])
    parts = [affine_part(node) for node in nodes if node.op == "sum"]
    parts += [arg for node in nodes if node.op != "sum" for arg in node.args if arg.op == "symbol"]
    return sorted(dict.fromkeys(filter(None, parts)), key=lambda part: len(part.args))


def directions(expr: Expr) -> set[Expr]:
    """The expression's affine parts, without their constants and scaled to a first weight of 1."""
    lines = (algebra.terms(part)[0] for part in affine_parts(expr))
    return {
        algebra.scale(algebra.combine(line), 1 / min(line, key=lambda pair: pair[0].serial)[1])
        for line in lines
    }


def rebase(expr: Expr, unit: Expr, signs: SignProver, first: Sequence[Expr] = ()) -> Change:
    """Write the expression in a basis of its affine parts, each divided by the positive `unit`.

    With a unit of 1 this is an affine change of variables, and with any other it undoes a perspective. The
    parts in `first` enter the basis before the others.
    """
    graph, symbols = expr.graph, expr.symbols
    parts = list(dict.fromkeys([unit, *first, *affine_parts(expr)]))
    if len(parts) * len(symbols) > _MOST_ENTRIES:
        raise FormulaError("There are too many affine parts.")
    columns = [(dict(pairs), constant) for pairs, constant in map(algebra.terms, parts)]
    rows = [[weights.get(symbol, ZERO) for weights, _ in columns] for symbol in symbols]
    echelon, rank = fmpq_mat([*rows, [constant for _, constant in columns]]).rref()
    table = echelon.tolist()[:rank]
    names, basis, meanings = unused_names(expr), [graph.one], {}
    for row in table[1:]:
        meaning = algebra.product([(parts[row.index(ONE)], ONE), (unit, -ONE)])
        is_kept = meaning.op == "symbol"
        basis.append(meaning if is_kept else graph.symbol(next(names), opened(signs.bounds(meaning))))
        meanings[basis[-1]] = meaning
    images = {
        part: algebra.combine((new, row[k]) for new, row in zip(basis, table, strict=True))
        for k, part in enumerate(parts)
    }

    def replace(node: Expr, visit: Callable[[Expr], Expr]) -> Expr | None:
        if not node.mask or (part := affine_part(node)) is None:
            return None if node.mask else node
        others = [(visit(term), weight) for term, weight in algebra.terms(node)[0] if term.op != "symbol"]
        return algebra.combine([(images[part], ONE), *others])

    return Change(transform(expr, replace), meanings)


def opened(bounds: Interval) -> Interval:
    return Interval(bounds.low, bounds.high)


def is_homogeneous(expr: Expr) -> bool:
    """Whether multiplying every affine part by c > 0 multiplies the expression by c."""
    # A node f has the law (d, s) if the scaling turns it into c^d f + s log(c).
    laws: dict[Expr, tuple[Any, Any] | None] = {}
    for node in walk([expr]):
        args = [laws[arg] for arg in node.args]
        laws[node] = None if None in args else _scaling_law(node, args)
    return laws[expr] == (1, 0)


def _scaling_law(node: Expr, args: list[Any]) -> tuple[Any, Any] | None:
    if not node.mask or node.op == "symbol":
        return (ONE if node.mask else ZERO), ZERO
    degrees = {degree for (degree, _), arg in zip(args, node.args, strict=True) if arg is not node.graph.zero}
    if node.op == "sum":
        if node.constant != 0 and affine_part(node) is None:
            degrees.add(ZERO)
        shift = sum((weight * shift for (_, shift), weight in zip(args, node.numbers, strict=True)), ZERO)
        return (degrees.pop(), shift) if len(degrees) == 1 else None
    if any(shift != 0 for _, shift in args):
        return None
    if node.op == "product":
        return sum((degree * p for (degree, _), p in zip(args, node.numbers, strict=True)), ZERO), ZERO
    if node.op == "log":
        return ZERO, args[0][0]
    is_homogeneous = node.op in ("abs", "max", "min") or (node.op in ATOMS and ATOMS[node.op].is_homogeneous)
    if is_homogeneous and len(degrees) == 1:
        return degrees.pop(), ZERO
    return (ZERO, ZERO) if degrees == {0} else None


def inner_quantities(expr: Expr, signs: SignProver) -> Iterator[Change]:
    """Yield ways to write the expression as a function of one subexpression, the outermost first."""
    nodes = [node for node in reversed(walk([expr])) if node.mask == expr.mask and node.op != "symbol"]
    name = next(unused_names(expr))
    candidates: dict[tuple[Expr, int], None] = {}
    for node in nodes:
        if node is not expr:
            candidates[node, 1] = None
        if node.op == "product":
            candidates.update({(base, int(p.q)): None for base, p in node.pairs if 1 < p.q <= 12})
        if node.degree == 2:
            candidates[algebra.combine(algebra.terms(node)[0]), 2] = candidates[node, 2] = None
    usable = [(inner, order) for inner, order in candidates if inner.mask == expr.mask and inner.degree > 1]
    for inner, order in usable[:_MOST_CANDIDATES]:
        if (change := _through(expr, inner, signs.bounds(inner), order, name)) and (
            order == 1 or signs.side(inner) == 1
        ):
            yield change


def _through(expr: Expr, inner: Expr, values: Interval, order: int, name: str) -> Change | None:
    """The expression in terms of t = inner^(1/order). For an order above 1, `inner` must not be negative."""
    bounds = values.power(fmpq(1, order)) if order == 1 or values.high > 0 else Interval(ZERO, INF)
    if bounds.is_single:
        return None
    t = expr.graph.symbol(name, opened(bounds))
    ends = [end for end, is_open in zip(bounds[:2], bounds[2:], strict=True) if expr.has_jump and not is_open]
    try:
        outer = _written_in(t, expr, inner, order)
        # The proof is for the open range, so the function must not jump at an end that t reaches.
        if outer.mask != t.mask or any(
            limit_at(outer, t, end) is not _written_in(expr.graph.number(end), expr, inner, order)
            for end in ends
        ):
            return None
    except FormulaError:
        return None
    return Change(outer, {t: algebra.power(inner, fmpq(1, order))})


def _written_in(t: Expr, expr: Expr, inner: Expr, order: int) -> Expr:
    ((pivot, weight), *others), constant = algebra.terms(inner)
    solved = algebra.combine([(algebra.power(t, order), ONE), *((term, -w) for term, w in others)], -constant)
    images = {pivot: algebra.scale(solved, 1 / weight)}
    if inner.op == "abs":  # for even p, |a|^p is held as a^p, which is t^(order p)
        images |= {
            node: algebra.power(t, order * node.numbers[0])
            for node in walk([expr])
            if node.op == "product" and node.args == inner.args and algebra.is_even(node.numbers[0])
        }
    return substitute(expr, images)


def ridge(expr: Expr, bounds: Callable[[Expr], Interval]) -> Change | None:
    """Write the expression as g(t) for one affine t, whose weights may be parameters, or return None."""
    curved = [node for node in walk([expr]) if node.degree > 1]
    lines = [arg for node in curved if node.op != "sum" for arg in node.args if arg.degree == 1]
    if not lines or (values := bounds(line := lines[0])).is_single:
        return None
    t = expr.graph.symbol(next(unused_names(expr)), opened(values))
    pivot, weight = next(pair for pair in algebra.terms(line)[0] if pair[0].mask)

    def replace(node: Expr, visit: Callable[[Expr], Expr]) -> Expr | None:
        if node.degree != 1 and node.op != "sum":
            return None if node.mask else node
        pairs, constant = algebra.terms(node)
        ratio = dict(pairs).get(pivot, ZERO) / weight
        images = [(visit(term) if term.degree > 1 else term, w) for term, w in pairs]
        return algebra.combine([*images, (t, ratio), (line, -ratio)], constant)

    outer = transform(expr, replace)
    return Change(outer, {t: line}) if outer.mask == t.mask else None
