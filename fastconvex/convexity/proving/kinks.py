"""Rules for functions with branches. At a kink, the slopes on its two sides are compared."""

from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING

from ..graph import algebra
from ..graph.calculus import derivative, substitute
from ..graph.expression import Expr
from ..graph.identities import Identity, confirm, verbatim
from ..graph.printing import show, show_rational
from ..graph.sign_sets import ONLY_ZERO
from ..limits import FormulaError
from .changes import affine_part, rebase
from .composition import through_affine
from .proof import CONVEX, WORDS, Lemma, by_rewriting, claim
from .switches import Cut, cuts, find_cut, limit_of_ratio, resolve, switches

if TYPE_CHECKING:
    from .prover import Prover

_MOST_FIRST_CUTS = 4
_MOST_ARBITRARY_CUTS = 4


def never_reached(prover: "Prover", expr: Expr, sense: int) -> Lemma | None:
    """Drop the branches that the sign prover shows are never taken."""
    same = resolve(expr, prover.signs.of)
    proof = None if same is expr else prover.prove(same, sense)
    return proof and by_rewriting(expr, same, sense, f"on its box it equals {show(same)}", [proof])


def as_extremum(prover: "Prover", expr: Expr, sense: int) -> Lemma | None:
    """f + max(a, b) is max(f + a, f + b)."""
    for term, weight in expr.pairs if expr.op == "sum" else ():
        if term.op in ("abs", "max", "min") and ((term.op != "min") == (weight > 0)) == (sense == CONVEX):
            branches = [*term.args, algebra.scale(term.args[0], -1)] if term.op == "abs" else term.args
            rivals = [algebra.combine([(expr, 1), (term, -weight), (each, weight)]) for each in branches]
            if (proofs := prover.prove_all(rivals, sense)) is None:
                return None
            op = "max" if sense == CONVEX else "min"
            reason = f"it is the {op}imum of {WORDS[sense]} functions, one for each branch of {show(term)}"
            return by_rewriting(expr, verbatim(op, rivals), sense, reason, proofs)
    return None


def across_a_cut(prover: "Prover", expr: Expr, sense: int) -> Lemma | None:
    """Cut the box at a kink, after an affine change of variables if the kink is oblique."""
    if not expr.has_kink or (expr.has_jump and expr.mask.bit_count() > 1):
        return None
    for place in islice(cuts(expr), _MOST_FIRST_CUTS):
        with suppress(FormulaError):  # a slope here may be unknown until another cut is made first
            return _glue(prover, expr, sense, place)
    if expr.mask.bit_count() == 1:  # the kink is irrational, but a cut near it may leave two easy sides
        (symbol,) = expr.symbols
        is_early = prover.cuts < _MOST_ARBITRARY_CUTS
        return _glue(prover, expr, sense, Cut(symbol, symbol.range.middle())) if is_early else None
    for switch in switches(expr):
        if affine_part(switch) is switch and switch.range.surrounds(0):  # with rational weights
            change = rebase(expr, expr.graph.one, prover.signs, [switch])
            cut = find_cut(change.outer)
            return cut and through_affine(expr, sense, change, _glue(prover, change.outer, sense, cut))
    return None


def _glue(prover: "Prover", expr: Expr, sense: int, cut: Cut) -> Lemma | None:
    """Prove both sides of the cut, that they meet, and that the slope across it jumps the right way."""
    symbols = [cut.side(-1), cut.side(1)]
    sides = [resolve(substitute(expr, {cut.symbol: symbol}), prover.signs.of) for symbol in symbols]
    if expr.has_jump:
        value = substitute(expr, {cut.symbol: expr.graph.number(cut.value)})
        limits = [
            limit_of_ratio(side, symbol, cut.value) for side, symbol in zip(sides, symbols, strict=True)
        ]
        if any(prover.signs.of(algebra.subtract(limit, value)) != ONLY_ZERO for limit in limits):
            return None
    left, right = (
        limit_of_ratio(derivative(side, x), x, cut.value) for side, x in zip(sides, symbols, strict=True)
    )
    if -sense in prover.signs.of(algebra.subtract(right, left)):
        return None
    prover.cuts += 1
    try:
        proofs = prover.prove_all(sides, sense)
    finally:
        prover.cuts -= 1
    if proofs is None:
        return None
    for side, symbol in zip(sides, symbols, strict=True):
        confirm([Identity(expr, side)], {cut.symbol: symbol})
    name, place = cut.symbol.label, show_rational(cut.value)
    turn = "does not change" if left is right else f"goes from {show(left)} to {show(right)}"
    reason = (
        f"it is {show(sides[0])} for {name} < {place} and {show(sides[1])} for {name} > {place}. "
        f"Both are {WORDS[sense]}, they meet, and there the slope {turn}"
    )
    return claim(expr, sense, reason, proofs)
