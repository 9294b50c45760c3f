"""Rules for the standard functions, and the composition rule for monotone functions."""

from typing import TYPE_CHECKING

from ..graph import algebra
from ..graph.atoms import ATOMS
from ..graph.calculus import hessian
from ..graph.expression import Expr
from ..graph.printing import show, show_rational
from ..graph.sign_sets import POSITIVE
from .proof import CONCAVE, CONVEX, SLOPES, WORDS, Lemma, by_rewriting, claim

if TYPE_CHECKING:
    from .prover import Prover

_SIDES = {1: " for t >= 0", -1: " for t <= 0", 0: ""}


def exponential(prover: "Prover", expr: Expr, sense: int) -> Lemma | None:
    return _compose(prover, expr, sense, "exp(t)", 1) if sense == CONVEX else None


def logarithm(prover: "Prover", expr: Expr, sense: int) -> Lemma | None:
    return _compose(prover, expr, sense, "log(t)", 1) if sense == CONCAVE else None


def even(prover: "Prover", expr: Expr, sense: int) -> Lemma | None:
    """abs and cosh are convex, decreasing below zero and increasing above it."""
    if sense != CONVEX:
        return None
    side = 0 if expr.args[0].degree <= 1 else prover.signs.side(expr.args[0])
    return _compose(prover, expr, sense, f"{expr.op}(t)", side, side)


def power(prover: "Prover", expr: Expr, sense: int) -> Lemma | None:
    """A single power with a rational exponent."""
    if len(expr.args) > 1:
        return None
    ((base, p),) = expr.pairs
    is_even = algebra.is_even(p)
    side = 1 if p.q != 1 else 0 if is_even and base.degree <= 1 else prover.signs.side(base)
    own = CONVEX if is_even else side * (CONCAVE if 0 < p < 1 else CONVEX)
    slope = (side if is_even else 1) * (1 if p > 0 else -1)
    exponent = show_rational(p)
    name = f"t**({exponent})" if "/" in exponent else f"t**{exponent}"
    name = {"0.5": "sqrt(t)", "-1": "1/t"}.get(exponent, name)
    return _compose(prover, expr, sense, name, slope, side, is_strict=p < 0) if own == sense else None


def real_power(prover: "Prover", expr: Expr, sense: int) -> Lemma | None:
    """A power whose exponent is irrational, or has parameters."""
    if (power := algebra.as_power(expr)) is None:
        return None
    base, exponent = power
    sign, excess = map(prover.signs.side, [exponent, algebra.subtract(exponent, expr.graph.one)])
    if sign * excess != sense:
        return None
    p = show(exponent) if not exponent.args else f"({show(exponent)})"
    reason = f"its second derivative is {p}*({p} - 1)*{show(base)}**({p} - 2) {'>=' if sense > 0 else '<='} 0"
    if base.op == "symbol":
        return claim(expr, sense, reason)
    return _compose(prover, expr, sense, f"t**{p}", sign, 1, expr.op == "exp", base)


def _compose(
    prover: "Prover",
    expr: Expr,
    sense: int,
    name: str,
    slope: int,
    side: int = 0,
    is_strict: bool = False,
    inner: Expr | None = None,
) -> Lemma | None:
    """The composition rule, for an outer function `name` that is known to have the wanted sense.

    `slope` is 1 if the outer function increases, -1 if it decreases, and 0 if that is unknown. `side` is the
    sign of the inner function, if the outer function's sense or slope depends on it.
    """
    inner, word = inner or expr.args[0], WORDS[sense]
    where = _SIDES[side].replace("=", "") if is_strict else _SIDES[side]
    if inner.op == "symbol" and expr.op == "abs":
        return claim(expr, sense, f"it is the maximum of the linear {inner.label} and -{inner.label}")
    if inner.op == "symbol":
        second = hessian(expr)[0][0]
        relation = (">" if sense > 0 else "<") + "=" * (0 in second.range.signs)
        return claim(expr, sense, f"its second derivative is {show(second)} {relation} 0")
    if inner.degree <= 1:
        return claim(expr, sense, f"{name} is {word}{where}, and t = {show(inner)} is affine")
    if slope and (proof := prover.prove(inner, sense * slope)):
        reason = (
            f"{name} is {word} and {SLOPES[slope]}{where}, and t = {show(inner)} is {WORDS[sense * slope]}"
        )
        return claim(expr, sense, reason, [proof])
    return None


def extremum(prover: "Prover", expr: Expr, sense: int) -> Lemma | None:
    if (expr.op == "max") != (sense == CONVEX) or (proofs := prover.prove_all(expr.args, sense)) is None:
        return None
    kind = "affine" if all(arg.degree <= 1 for arg in expr.args) else WORDS[sense]
    return claim(expr, sense, f"it is the pointwise {expr.op}imum of {kind} functions", proofs)


def either_branch(prover: "Prover", expr: Expr, sense: int) -> Lemma | None:
    """A `where` whose test depends only on parameters."""
    if expr.args[0].mask or (proofs := prover.prove_all(expr.args[1:], sense)) is None:
        return None
    return claim(expr, sense, f"the parameters choose a branch, and both are {WORDS[sense]}", proofs)


def over_extremum(prover: "Prover", expr: Expr, sense: int) -> Lemma | None:
    """A monotone function of a maximum or minimum is an extremum of the function's values."""
    inner = expr.args[0]
    if len(expr.args) > 1 or inner.op not in ("max", "min"):
        return None
    rises = expr.op == "log" or expr.numbers[0] > 0
    allowed = POSITIVE | {0} if rises and expr.op != "log" else POSITIVE
    if not all(prover.signs.allows(arg, allowed) for arg in inner.args):
        return None
    op = "max" if (inner.op == "max") == rises else "min"
    same = algebra.extremum(op, (algebra.rebuild(expr, [arg]) for arg in inner.args))
    proof = prover.prove(same, sense)
    return proof and by_rewriting(expr, same, sense, f"it equals {show(same)}", [proof])


def tabulated(prover: "Prover", expr: Expr, sense: int) -> Lemma | None:
    """One of ATOMS. Each argument must be affine, or meet the composition rule for the atom's slope in it."""
    if (atom := ATOMS[expr.op]).sense(expr) != sense:
        return None
    if all(arg.op == "symbol" or not arg.mask for arg in expr.args):
        return claim(expr, sense, atom.why)
    if all(arg.degree <= 1 for arg in expr.args):
        return claim(expr, sense, f"{atom.why}, and its argument is affine")
    proofs = []
    for arg, slope in zip(expr.args, atom.slopes(expr, prover.signs.side), strict=True):
        if arg.degree > 1:
            if not slope or (proof := prover.prove(arg, sense * slope)) is None:
                return None
            proofs.append(proof)
    slopes = f"It rises with its {WORDS[sense]} arguments, and falls with any {WORDS[-sense]} ones"
    return claim(expr, sense, f"{atom.why}. {slopes}", proofs)
