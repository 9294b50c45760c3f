"""Quasiconvexity: the sublevel sets of a convex function, or of a monotone function of one, are convex."""

from ..graph import algebra
from ..graph.expression import Expr
from ..graph.identities import checked
from ..graph.printing import show
from ..graph.rationals import ZERO
from ..graph.sign_sets import POSITIVE
from .products import leading_degree
from .proof import CONCAVE, CONVEX, SLOPES, Lemma
from .prover import Prover


def convex_sublevels(prover: Prover, expr: Expr, sense: int = CONVEX) -> Lemma | None:
    """Prove that every sublevel set is convex or, for the concave sense, every superlevel set."""
    if expr.degree <= 1:
        return Lemma(f"{show(expr)} is affine.")
    if proof := prover.prove(expr, sense):
        return proof
    if expr.op == ("max" if sense == CONVEX else "min"):
        proofs = [convex_sublevels(prover, arg, sense) for arg in expr.args]
        text = f"{show(expr)} is within a bound where each of its arguments is."
        return Lemma(text, list(filter(None, proofs))) if all(proofs) else None
    if (peeled := _inner(prover, expr)) is None:
        return None
    inner, slope = peeled
    proof = convex_sublevels(prover, inner, sense * slope)
    return proof and Lemma(f"{show(expr)} is {SLOPES[slope]} in {show(inner)}.", [proof])


def convex_where_positive(prover: Prover, expr: Expr) -> Lemma | None:
    """Prove that the expression is quasiconcave, or has the sign of a concave function."""
    if proof := convex_sublevels(prover, expr, CONCAVE):
        return proof
    pairs, constant = algebra.terms(expr)
    zero = expr.graph.zero
    above = algebra.combine([(zero, 1), *(pair for pair in pairs if pair[1] > 0)], max(constant, ZERO))
    sides = above, algebra.subtract(above, expr)
    if any(prover.signs.side(side) != 1 for side in sides) or not above.mask:
        return None
    # As in t**2 > x @ x, whose sides' roots are concave and convex.
    if (degree := leading_degree(above)) <= 1:
        return None
    roots = [checked("product", [side], [1 / degree]) for side in sides]
    proof = prover.prove(same := algebra.subtract(*roots), CONCAVE)
    return proof and Lemma(f"{show(expr)} has the sign of the concave {show(same)}.", [proof])


def _inner(prover: Prover, expr: Expr) -> tuple[Expr, int] | None:
    """Write the expression as a monotone function of another, and return that one and the slope's sign."""
    if expr.op in ("exp", "log", "sinh", "tanh", "power", "log_ndtr"):
        return expr.args[0], 1
    varying = [pair for pair in expr.pairs if pair[0].mask] if expr.op in ("sum", "product") else []
    if expr.op == "sum" and len(varying) == 1:
        return varying[0][0], 1 if varying[0][1] > 0 else -1
    if expr.op != "product":
        return None
    (base, p), *others = expr.pairs
    if not others and p > 0 and (p.q != 1 or p.p % 2 or prover.signs.side(base) == 1):
        return base, 1
    if not all(prover.signs.of(each) == POSITIVE for each in expr.args):
        return None
    return (checked("log", [expr]), 1) if others else (base, -1)
