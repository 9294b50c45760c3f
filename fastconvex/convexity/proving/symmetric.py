"""Symmetric functions of sorted entries, eigenvalues or singular values (Davis, 1957; Lewis, 1995).

If g is symmetric and convex, then g of the eigenvalues of an affine map is convex. The same holds for sorted
entries, for singular values if g ignores signs, and for concave g.
"""

from collections.abc import Callable
from itertools import accumulate
from typing import TYPE_CHECKING

from ..graph import algebra
from ..graph.calculus import substitute, transform
from ..graph.expression import Expr, walk
from ..graph.interval import REALS, with_signs
from ..graph.printing import show
from ..graph.rationals import ZERO
from ..graph.sign_sets import POSITIVE
from .changes import unused_names
from .proof import WORDS, Lemma, by_rewriting
from .switches import resolve

if TYPE_CHECKING:
    from .prover import Prover

_VALUES = {
    "sum_largest": "entries",
    "lambda_sum_largest": "eigenvalues",
    "sigma_sum_largest": "singular values",
}
_OF_DEFINITE = ("log_det", "matrix_frac")
_MOST_VALUES = 32


def of_sorted_values(prover: "Prover", expr: Expr, sense: int) -> Lemma | None:
    nodes = [node for node in walk([expr]) if node.mask and node.op in (*_VALUES, *_OF_DEFINITE)]
    if not nodes:
        return None
    node = max(nodes, key=lambda each: each.op in _OF_DEFINITE)
    is_definite, rows = node.op in _OF_DEFINITE, node.rows
    op, args = ("lambda_sum_largest", node.args[-(rows**2) :]) if is_definite else (node.op, node.args)
    size = min(rows, len(args) // rows) if rows else len(args)
    if not 1 < size <= _MOST_VALUES or any(arg.degree > 1 for arg in args):
        return None
    sums = [algebra.atom(op, args, count, rows) for count in range(1, size + 1)]
    name, bounds = next(unused_names(expr)), with_signs(POSITIVE) if is_definite else REALS
    symbols = [expr.graph.symbol(f"{name}[{k}]", bounds) for k in range(size)]
    sizes = list(map(algebra.absolute, symbols)) if op == "sigma_sum_largest" else symbols
    images = {total: algebra.add(*sizes[-count:]) for count, total in enumerate(sums, 1)}
    images |= _of_definite(args, symbols) if is_definite else {}
    outer = _replaced(expr, {old: new for old, new in images.items() if old.mask})
    if set(outer.symbols) != set(symbols) or not _is_defined_everywhere(outer) or not _is_symmetric(outer):
        return None
    proof = prover.prove(outer, sense)
    meanings = dict(zip(symbols, algebra.ascending(lambda count: sums[count - 1], size), strict=True))
    reason = f"it is the symmetric and {WORDS[sense]} {show(outer)} of the {_VALUES[op]} {name}"
    return proof and by_rewriting(expr, outer, sense, f"{reason} of an affine map", [proof], meanings)


def in_sorted_order(prover: "Prover", expr: Expr, sense: int) -> Lemma | None:
    """A symmetric function that is linear while its symbols ascend is a weighted sum of the sorted ones."""
    graph, symbols = expr.graph, expr.symbols
    if expr.has_jump or expr.has_parameter or not 1 < len(symbols) <= _MOST_VALUES:
        return None
    if not any(node.op == "sum_largest" for node in walk([expr])) or not _is_symmetric(expr):
        return None
    gaps = [graph.symbol(f"#gap{k}", with_signs(POSITIVE) if k else REALS) for k in range(len(symbols))]
    images = dict(zip(symbols, accumulate(gaps, algebra.add), strict=True))
    sums = [algebra.atom("sum_largest", symbols, count) for count in range(1, len(symbols) + 1)]
    images |= {
        total: algebra.add(*map(images.__getitem__, symbols[-k:])) for k, total in enumerate(sums[:-1], 1)
    }
    if (line := resolve(substitute(expr, images), lambda each: each.range.signs)).degree > 1:
        return None
    values = [graph.zero, *algebra.ascending(lambda count: sums[count - 1], len(symbols))]
    same = substitute(line, {gap: algebra.subtract(values[k + 1], values[k]) for k, gap in enumerate(gaps)})
    proof = prover.prove(same, sense)
    reason = f"it is symmetric, and sorting its entries shows that it equals {show(same)}"
    return proof and by_rewriting(expr, same, sense, reason, [proof])


def _is_symmetric(expr: Expr) -> bool:
    """Whether no permutation of the symbols changes it. One rotation and one swap generate them all."""
    first, second, *others = symbols = expr.symbols
    return len({symbol.range for symbol in symbols}) == 1 and all(
        substitute(expr, dict(zip(symbols, turned, strict=True))) is expr
        for turned in ([second, *others, first], [second, first, *others])
    )


def _of_definite(matrix: tuple[Expr, ...], values: list[Expr]) -> dict[Expr, Expr]:
    """Map the matrix's log det, and the trace of its inverse, to their formulas in the eigenvalues."""
    size, graph = len(values), values[0].graph
    axes = ([graph.number(int(i == j)) for j in range(size)] for i in range(size))
    trace = algebra.add(*(algebra.atom("matrix_frac", [*axis, *matrix], 0, size) for axis in axes))
    return {
        algebra.atom("log_det", matrix, 0, size): algebra.add(*map(algebra.log, values)),
        trace: algebra.add(*(algebra.power(value, -1) for value in values)),
    }


def _replaced(expr: Expr, images: dict[Expr, Expr]) -> Expr:
    """Substitute the images. A sum such as a trace is also found inside a longer sum, by one of its terms."""
    traces = {old: next(pair for pair in old.pairs if pair[0].mask) for old in images if old.op == "sum"}

    def replace(node: Expr, visit: Callable[[Expr], Expr]) -> Expr | None:
        if node in images or node.op != "sum":
            return images.get(node)
        ratios = {old: dict(node.pairs).get(term, ZERO) / weight for old, (term, weight) in traces.items()}
        pairs, constant = algebra.terms(
            algebra.combine([(node, 1), *((old, -r) for old, r in ratios.items())])
        )
        found = [(images[old], ratio) for old, ratio in ratios.items()]
        return algebra.combine([*found, *((visit(term), weight) for term, weight in pairs)], constant)

    return transform(expr, replace)


def _is_defined_everywhere(expr: Expr) -> bool:
    """Whether the ranges alone show that the expression is defined on all of its box."""
    for node in walk([expr]):
        if node.op == "product":
            unsure = [(base, p) for base, p in node.pairs if base.mask and base.range.signs != POSITIVE]
            if not all(p > 0 and (p.q == 1 or base.range.low >= 0) for base, p in unsure):
                return False
        elif node.op == "log":
            if node.args[0].range.signs != POSITIVE:
                return False
        elif node.mask and node.op not in ("symbol", "sum", "exp", "cosh", "abs", "max", "min", "huber"):
            return False
    return True
