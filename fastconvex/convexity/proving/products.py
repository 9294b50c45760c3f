"""Rules for norms, means, monomials and log-convexity.

A root or logarithm of an expression is taken only after the expression's sign is proved.
"""

from typing import TYPE_CHECKING, Any

from ..graph import algebra
from ..graph.expression import Expr
from ..graph.identities import Identity, checked, confirm, verbatim
from ..graph.printing import show, show_rational
from ..graph.rationals import HALF, ONE, ZERO
from ..graph.sign_sets import NOT_ZERO, POSITIVE
from .matrices import has_one_positive_eigenvalue, is_semidefinite, quadratic_matrix
from .proof import CONCAVE, CONVEX, WORDS, Lemma, claim

if TYPE_CHECKING:
    from .prover import Prover, Rule

Powers = list[tuple[Expr, Any]]


def reduction(expr: Expr) -> "Rule | None":
    """The rule that removes a product's constant factors, if it has any. The new goal is equivalent."""
    has_constant = expr.op == "product" and not all(base.mask for base in expr.args)
    return _without_constants if has_constant else None


def _without_constants(prover: "Prover", expr: Expr, sense: int) -> Lemma | None:
    side = prover.signs.side(algebra.product((base, p) for base, p in expr.pairs if not base.mask))
    rest = algebra.product((base, p) for base, p in expr.pairs if base.mask)
    if side and (proof := prover.prove(rest, sense * side)):
        kind = "non-negative" if side > 0 else "non-positive"
        return claim(expr, sense, f"it is a {kind} multiple of a {WORDS[sense * side]} function", [proof])
    return None


def power_mean(prover: "Prover", expr: Expr, sense: int) -> Lemma | None:
    """(sum of g^p)^(1/p) increases with each g >= 0. It is convex for p >= 1, and otherwise concave."""
    if len(expr.args) > 1 or expr.args[0].op != "sum":
        return None
    ((base, root),) = expr.pairs
    if (0 < root < 1) != (sense == CONVEX):
        return _root_of_quadratic(expr, sense)
    for parts in _splits(base):
        allowed = POSITIVE if root < 0 else POSITIVE | {0}
        if not all(prover.signs.allows(part, allowed) for part in parts):
            continue
        entries = [checked("product", [part], [root]) for part in parts if part.mask]
        if (proofs := prover.prove_all(entries, sense)) is None:
            continue
        p = show_rational(1 / root)
        if sense == CONCAVE:
            reason = (
                f"a weighted power mean of order {p} is concave and increasing, and its entries are concave"
            )
        elif all(entry.degree <= 1 or _is_size_of_affine(entry) for entry in entries):
            reason, proofs = f"it is a {p}-norm of an affine map, and every norm is convex", []
        else:
            reason = f"it is a {p}-norm of non-negative convex functions"
        return claim(expr, sense, reason, proofs)
    return _root_of_quadratic(expr, sense)


def mean_of_unknown_order(prover: "Prover", expr: Expr, sense: int) -> Lemma | None:
    """`power_mean` for an order that is irrational, or has parameters."""
    if (power := algebra.as_power(expr)) is None or power[0].op != "sum" or power[0].constant < 0:
        return None
    total, order = power[0], algebra.power(power[1], -1)
    if prover.signs.side(algebra.subtract(order, expr.graph.one)) != sense:
        return None
    entries = []
    for term, weight in total.pairs:
        varying = [pair for pair in algebra.factors(term) if pair[0].mask]
        factor = algebra.scale(algebra.product([(term, ONE), *((base, -p) for base, p in varying)]), weight)
        if prover.signs.side(factor) != 1:
            return None
        if varying:
            if (own := algebra.as_power(algebra.product(varying))) is None or own[1] is not order:
                return None
            entries.append(own[0])
    if (proofs := prover.prove_all(entries, sense)) is None:
        return None
    kind = (
        f"a norm of order {show(order)} >= 1"
        if sense == CONVEX
        else f"a power mean of order {show(order)} <= 1"
    )
    reason = f"{kind} is {WORDS[sense]} and rises with its non-negative entries, which are {WORDS[sense]}"
    return claim(expr, sense, reason, proofs)


def _is_size_of_affine(expr: Expr) -> bool:
    return expr.op == "abs" and expr.args[0].degree <= 1


def _splits(total: Expr) -> list[list[Expr]]:
    """Split a sum into its terms with weights of 1 or -1, and again with its quadratic part kept whole."""
    terms = [algebra.scale(term, 1 if weight > 0 else -1) for term, weight in total.pairs]
    splits = [[*terms, total.graph.number(total.constant)] if total.constant != 0 else terms]
    low = [(term, weight) for term, weight in total.pairs if term.degree <= 2]
    if 0 < len(low) < len(terms):
        splits.append([algebra.combine(low, total.constant), *(term for term in terms if term.degree > 2)])
    return splits


def _root_of_quadratic(expr: Expr, sense: int) -> Lemma | None:
    """The square root of a semidefinite form is a norm, and that of a Lorentz form is concave."""
    ((base, root),) = expr.pairs
    if root.q == 1 or root < 0 or (root - HALF) * sense < 0 or (matrix := quadratic_matrix(base)) is None:
        return None
    further = "" if root == HALF else f", and t**{show_rational(2 * root)} is {WORDS[sense]} and increasing"
    if is_semidefinite(matrix, expr.graph.budget):
        reason = f"{show(base)} is a sum of squares, so its square root is a norm of an affine map{further}"
        return claim(expr, sense, reason) if sense == CONVEX else None
    if sense == CONCAVE and has_one_positive_eigenvalue(matrix):
        reason = f"{show(base)} is one square less a sum of squares, so its square root is concave{further}"
        return claim(expr, sense, reason)
    return None


def leading_degree(total: Expr) -> Any:
    """The sum of the exponents in the first positive term, which is 2 for u*v - x @ x."""
    terms = [term for term, weight in algebra.terms(total)[0] if weight > 0 and term.mask]
    return sum((p for term in terms[:1] for base, p in algebra.factors(term) if base.mask), ZERO)


def log_of_root(prover: "Prover", expr: Expr, sense: int) -> Lemma | None:
    """log(g) is concave if a root of g is concave."""
    inner = expr.args[0]
    degree = 2 * ONE if inner.degree == 2 else leading_degree(inner)
    if sense != CONCAVE or degree <= 1 or inner.op != "sum":
        return None
    proof = prover.prove(root := checked("product", [inner], [1 / degree]), CONCAVE)
    reason = f"it is {show_rational(degree)} times the logarithm of the concave {show(root)}"
    return proof and claim(expr, sense, reason, [proof])


def log_sum_exp(prover: "Prover", expr: Expr, sense: int) -> Lemma | None:
    if sense != CONVEX or expr.args[0].op != "sum":
        return None
    parts = _splits(expr.args[0])[0]
    if not all(prover.signs.of(part) == POSITIVE for part in parts):
        return None
    logs = [checked("log", [part]) for part in parts if part.mask]
    if (proofs := prover.prove_all(logs, CONVEX)) is None:
        return None
    kind = "affine" if all(each.degree <= 1 for each in logs) else "convex"
    return claim(expr, sense, f"log-sum-exp is convex and increasing, and its arguments are {kind}", proofs)


def _positive_bases(prover: "Prover", expr: Expr) -> tuple[int, Powers] | None:
    """Write a product as a sign times powers of non-negative bases."""
    sign, powers = 1, []
    for base, p in expr.pairs:
        side = 1 if p.q != 1 else prover.signs.side(base)
        if not side and p.p % 2:
            return None
        sign *= side if p.p % 2 else 1
        powers.append((algebra.scale(base, side) if side else algebra.absolute(base), p))
    confirm([Identity(algebra.scale(expr, sign), verbatim("product", *zip(*powers, strict=True)))])
    return sign, powers


def monomial(prover: "Prover", expr: Expr, sense: int) -> Lemma | None:
    """A product of powers, as a concave geometric mean or as the convex u**(1 + w)/v**w."""
    if len(expr.args) == 1 or (signed := _positive_bases(prover, expr)) is None:
        return None
    sign, powers = signed
    start = "it is" if sign > 0 else "it is minus"
    if sense * sign == CONCAVE:
        if sum((abs(p) for _, p in powers), ZERO) > 1:
            return None
        proofs = prover.prove_all((checked("product", [base], [p / abs(p)]) for base, p in powers), CONCAVE)
        reason = f"{start} a geometric mean of non-negative concave functions, with weights of sum at most 1"
        return None if proofs is None else claim(expr, sense, reason, proofs)
    above, below = [each for each in powers if each[1] > 0], [each for each in powers if each[1] < 0]
    if not above or not below or (proofs := prover.prove_all((base for base, _ in below), CONCAVE)) is None:
        return None
    weight = -sum((p for _, p in below), ZERO)
    top = checked("product", [base for base, _ in above], [p / (1 + weight) for _, p in above])
    if (proof := prover.prove(top, CONVEX)) is None:
        return None
    form = "u**2/v" if weight == 1 else f"u**{show_rational(1 + weight)}/v**{show_rational(weight)}"
    reason = (
        f"{start} {form}, which is convex, rises with u >= 0 and falls with v > 0, "
        f"where u = {show(top)} is convex and v is concave"
    )
    return claim(expr, sense, reason, [proof, *proofs])


def log_convex(prover: "Prover", expr: Expr, sense: int) -> Lemma | None:
    """A positive product is convex if its logarithm is convex."""
    if expr.op != "product" or (signed := _positive_bases(prover, expr)) is None:
        return None
    sign, powers = signed
    if sense != sign or not prover.signs.of(expr) <= NOT_ZERO:
        return None
    logarithm = algebra.combine((checked("log", [base]), p) for base, p in powers)
    proof = prover.prove(logarithm, CONVEX)
    reason = f"it is {'' if sign > 0 else 'minus '}the exponential of the convex {show(logarithm)}"
    return proof and claim(expr, sense, reason, [proof])
