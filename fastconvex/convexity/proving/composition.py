"""Proofs by a change of variables, which write a function as an outer function of inner ones."""

from typing import TYPE_CHECKING

from ..graph.calculus import derivative, substitute
from ..graph.expression import Expr
from ..graph.identities import verbatim
from ..graph.printing import show
from ..graph.rationals import ONE
from ..graph.sign_sets import POSITIVE, Signs
from .changes import Change, affine_parts, inner_quantities, is_homogeneous, rebase, ridge
from .proof import SLOPES, WORDS, Lemma, by_rewriting
from .signs import SignProver
from .switches import find_cut, resolve

if TYPE_CHECKING:
    from .prover import Prover

_MOST_UNITS = 3


def of_affine_map(prover: "Prover", expr: Expr, sense: int) -> Lemma | None:
    """g(Ax + b) has the sense of g. This is tried if g has fewer variables."""
    if expr.mask.bit_count() == 1:
        return None
    change = rebase(expr, expr.graph.one, prover.signs)
    if len(change.meanings) >= expr.mask.bit_count():
        return None
    return through_affine(expr, sense, change, prover.prove(change.outer, sense))


def of_unknown_line(prover: "Prover", expr: Expr, sense: int) -> Lemma | None:
    """g(a @ x + b) has the sense of g, for parameters a and b. If a is zero, the function is constant."""
    change = ridge(expr, prover.signs.bounds) if expr.has_parameter else None
    if change is None or not any(line.has_parameter for line in change.meanings.values()):
        return None
    return through_affine(expr, sense, change, prover.prove(change.outer, sense))


def through_affine(expr: Expr, sense: int, change: Change, proof: Lemma | None) -> Lemma | None:
    reason = f"it is {show(change.outer)} at the affine {change}"
    return proof and by_rewriting(expr, change.outer, sense, reason, [proof], change.meanings)


def perspective(prover: "Prover", expr: Expr, sense: int) -> Lemma | None:
    """For y > 0, y g(x/y) is convex or concave as g is."""
    if expr.has_jump or not is_homogeneous(expr):
        return None
    units = [part for part in affine_parts(expr) if prover.signs.bounds(part).signs == POSITIVE]
    for unit in sorted(units, key=lambda part: -len(part.args))[:_MOST_UNITS]:
        change = rebase(expr, unit, prover.signs)
        if len(change.meanings) < expr.mask.bit_count() and (proof := prover.prove(change.outer, sense)):
            reason = f"it is {show(unit)} > 0 times {show(change.outer)} at {change}, which is a perspective"
            same = verbatim("product", [unit, change.outer], [ONE, ONE])
            return by_rewriting(expr, same, sense, reason, [proof], change.meanings)
    return None


def of_one_quantity(prover: "Prover", expr: Expr, sense: int) -> Lemma | None:
    """g(h(x)), for a monotone g of one variable and a subexpression h."""
    for change in inner_quantities(expr, prover.signs):
        if proof := _monotone_composition(prover, expr, sense, change):
            return proof
    return None


def _monotone_composition(prover: "Prover", expr: Expr, sense: int, change: Change) -> Lemma | None:
    if change.outer.op == "symbol":
        return None
    ((symbol, inner),) = change.meanings.items()
    if inner.degree <= 1:
        return None  # `of_affine_map` covers this case
    slope = monotonicity(change.outer, symbol, prover.signs)
    if not slope or (proof := prover.prove(inner, sense * slope)) is None:
        return None
    if (outer := prover.prove(change.outer, sense)) is None:
        return None
    reason = (
        f"it is the {WORDS[sense]} {show(change.outer)}, "
        f"{SLOPES[slope]} in {symbol.label} = {show(inner)}, which is {WORDS[sense * slope]}"
    )
    return by_rewriting(expr, change.outer, sense, reason, [outer, proof], change.meanings)


def monotonicity(expr: Expr, symbol: Expr, signs: SignProver) -> int:
    """1 if a continuous function never decreases, else -1 if it never increases, and 0 if that is unknown."""
    slopes = _slopes(expr, symbol, signs)
    return 1 if -1 not in slopes else -1 if 1 not in slopes else 0


def _slopes(expr: Expr, symbol: Expr, signs: SignProver) -> Signs:
    expr = resolve(expr, signs.of)
    if signs.is_smooth(expr):
        return signs.of(derivative(expr, symbol))
    if (cut := find_cut(expr)) is None or expr.mask != symbol.mask:
        return frozenset({-1, 1})
    left, right = (_slopes(substitute(expr, {symbol: cut.side(k)}), cut.side(k), signs) for k in (-1, 1))
    return left | right
