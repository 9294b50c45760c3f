"""Symmetric functions of sorted entries, of eigenvalues and of singular values (Davis, 1957; Lewis, 1995)."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from ..graph import algebra
from ..graph.calculus import substitute, transform
from ..graph.expression import Expr, walk
from ..graph.interval import POSITIVE, REALS, ZERO
from ..graph.printing import show
from .changes import unused_names
from .proof import WORDS, Lemma, by_rewriting

if TYPE_CHECKING:
    from .prover import Prover

_VALUES = {
    "sum_largest": "entries",
    "lambda_sum_largest": "eigenvalues",
    "sigma_sum_largest": "singular values",
}
_MOST_VALUES = 30


def of_sorted_values(prover: "Prover", expr: Expr, sense: int) -> Lemma | None:
    """It has the curvature of the symmetric function, which for singular values is taken of their sizes."""
    node = next((each for each in walk([expr]) if each.op in _VALUES and each.mask), None)
    if node is None or any(arg.degree > 1 for arg in node.args):
        return None
    size = min(node.rows, len(node.args) // node.rows) if node.rows else len(node.args)
    if size > _MOST_VALUES:
        return None
    sums = [algebra.atom(node.op, node.args, count, node.rows) for count in range(1, size + 1)]
    values, name = algebra.ascending(lambda count: sums[count - 1], size), next(unused_names(expr))
    symbols = [expr.graph.symbol(f"{name}[{k}]", REALS) for k in range(size)]
    sizes = list(map(algebra.absolute, symbols)) if node.op == "sigma_sum_largest" else symbols
    outer = _replaced(expr, {total: algebra.add(*sizes[-count:]) for count, total in enumerate(sums, 1)})
    if size < 2 or set(outer.symbols) != set(symbols) or not _is_total(outer):
        return None
    for turned in [*symbols[1:], symbols[0]], [symbols[1], symbols[0], *symbols[2:]]:  # they make every order
        if substitute(outer, dict(zip(symbols, turned, strict=True))) is not outer:
            return None
    proof = prover.prove(outer, sense)
    of = f"of the {_VALUES[node.op]} {name} of an affine map"
    reason = f"it is the symmetric and {WORDS[sense]} {show(outer)} {of}"
    return proof and by_rewriting(
        expr, outer, sense, reason, [proof], dict(zip(symbols, values, strict=True))
    )


def _replaced(expr: Expr, images: dict[Expr, Expr]) -> Expr:
    """The last of the images is of the sum of all the values, which a longer sum may have absorbed."""
    total, image = list(images.items())[-1]
    pivots = [pair for pair in algebra.terms(total)[0] if pair[0].degree == 1][:1]

    def replace(node: Expr, visit: Callable[[Expr], Expr]) -> Expr | None:
        if node in images or node.op != "sum" or not pivots:
            return images.get(node)
        ratio = dict(node.pairs).get(pivots[0][0], ZERO) / pivots[0][1]
        pairs = [(visit(term) if term.degree > 1 else term, weight) for term, weight in node.pairs]
        return algebra.combine([*pairs, (image, ratio), (total, -ratio)], node.constant)

    return transform(expr, replace)


def _is_total(expr: Expr) -> bool:
    """Whether it plainly has a value everywhere."""
    for node in walk([expr]):
        if node.op == "product":
            if not all(p > 0 and (p.q == 1 or base.range.low >= 0) for base, p in node.pairs if base.mask):
                return False
        elif node.op == "log":
            if node.args[0].range.signs != POSITIVE:
                return False
        elif node.mask and node.op not in ("symbol", "sum", "exp", "cosh", "abs", "max", "min", "huber"):
            return False
    return True
