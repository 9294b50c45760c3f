"""Proofs by the first- and second-order conditions, with the derivatives written out."""

import re
from collections.abc import Iterable
from contextlib import suppress

from ..graph import algebra
from ..graph.calculus import derivative, hessian, substitute
from ..graph.expression import Expr, walk
from ..graph.identities import Identity, confirm
from ..graph.printing import show, spelled
from ..limits import FormulaError
from ..proving.changes import ridge
from ..proving.matrices import quadratic_has_sense, quadratic_matrix
from ..proving.proof import Lemma, claim
from ..proving.prover import Prover
from ..proving.rational import RationalForm, simplified
from ..proving.second_order import sign_statement, why_semidefinite
from ..proving.signs import SignProver
from ..proving.sums import alike_terms, sum_of_alike

MOST_WRITTEN = 3  # the most variables for which derivatives and gaps are written out
_MOST_LETTERS = 10  # in a gap. With more, factoring it is slow, and the result is too long to read
_LONGEST_GAP = 100  # in characters. The sign of a longer one is evident to no reader
NEVER = {1: "never negative", -1: "never positive"}
AT_LEAST = {1: ">=", -1: "<="}


def by_second_order(prover: Prover, expr: Expr, sense: int) -> Lemma | None:
    if expr.degree <= 1:
        return Lemma(f"The second derivatives of {show(expr)} are all 0.")
    if (proof := _curvature(prover, expr, sense)) is None:
        return None
    if expr.mask.bit_count() == 1:
        return claim(
            expr,
            sense,
            f"its second derivative is {NEVER[sense]}, which is the second-order condition",
            [proof],
        )
    reason = f"its Hessian is {_semidefinite(sense)}, which is the second-order condition"
    return claim(expr, sense, reason, [proof])


def by_first_order(prover: Prover, expr: Expr, sense: int) -> Lemma | None:
    if expr.degree <= 1:
        return Lemma(f"{show(expr)} equals each of its tangents.")
    side = "above" if sense > 0 else "below"
    proof = over_tangents(prover, expr, sense)
    return proof and claim(
        expr, sense, f"it lies on or {side} each of its tangents, which is the first-order condition", [proof]
    )


def over_tangents(prover: Prover, expr: Expr, sense: int) -> Lemma | None:
    """Prove that the function minus any of its tangents has the sign of the sense."""
    others = second_point(expr)
    a, b = point_names(others)
    is_scalar = len(others) == 1
    slope = f"f'({a})*({b} - {a})" if is_scalar else f"gradient({a}) @ ({b} - {a})"
    gap = f"f({b}) - f({a}) - {slope}"
    if len(others) <= MOST_WRITTEN and prover.signs.is_smooth(expr):
        steps = [algebra.multiply(derivative(expr, x), algebra.subtract(x, y)) for x, y in others.items()]
        if shown := evident(algebra.add(algebra.subtract(substitute(expr, others), expr), *steps), sense):
            text = f"For any two points{where_points(others)}, {gap} = {shown}, which is {NEVER[sense]}."
            return Lemma(text, [_first_derivatives(expr)])
    if (proof := _curvature(prover, expr, sense)) is None:
        return None
    rest = f"f''(c)*({b} - {a})**2/2" if is_scalar else f"({b} - {a}) @ Hessian(c) @ ({b} - {a})/2"
    text = (
        f"For f = {show(expr)} and any two points {a} and {b}, Taylor's theorem gives "
        f"{gap} = {rest} {AT_LEAST[sense]} 0, with some c between them."
    )
    return Lemma(text, [proof])


def second_point(expr: Expr) -> dict[Expr, Expr]:
    """Map each of the expression's symbols to a new symbol with the same range."""
    taken = expr.graph.names | {x.label for x in expr.symbols}
    if len(expr.symbols) == 1 and (name := next((k for k in "yzuvs" if k not in taken), None)):
        return {x: expr.graph.symbol(name, x.range) for x in expr.symbols}
    suffix = "2"
    while any(name + suffix in taken for name in taken):
        suffix += "2"
    return {x: expr.graph.symbol(re.sub(r"^\w+", rf"\g<0>{suffix}", x.label), x.range) for x in expr.symbols}


def point_names(others: dict[Expr, Expr]) -> tuple[str, str]:
    if len(others) == 1:
        ((x, y),) = others.items()
        return x.label, y.label
    taken = next(iter(others)).graph.names
    return next((pair for pair in [("p", "q"), ("u", "v"), ("r", "s")] if taken.isdisjoint(pair)), ("P", "Q"))


def where_points(others: dict[Expr, Expr]) -> str:
    a, b = point_names(others)
    if len(others) == 1:
        return f" {a} and {b}"
    return f" {a} = {_listed(others)} and {b} = {_listed(others.values())}"


def evident(gap: Expr, sense: int) -> str | None:
    """The gap's text as a product, if its factors make it evident that it has the sign of the sense."""
    if sum(node.op in ("symbol", "parameter") for node in walk([gap])) > _MOST_LETTERS:
        return None
    with suppress(FormulaError):
        pairs, _ = algebra.terms(RationalForm(gap).factorised())
        if len(pairs) != 1:
            return None
        ((product, weight),), signs, sizes = pairs, SignProver(), []
        for base, p in algebra.factors(product):
            is_simple = base.degree <= 2 or len(base.range.signs) == 1
            if not (side := 1 if algebra.is_even(p) else is_simple and signs.side(base)):
                return None
            sizes.append((algebra.scale(base, side), p))  # 1 - theta reads better than theta - 1
            weight *= side
        confirm([Identity(gap, same := algebra.scale(algebra.product(sizes), weight))])
        is_short = "..." not in (text := spelled(same)) and len(text) <= _LONGEST_GAP
        return text if weight * sense > 0 and is_short else None
    return None


def _semidefinite(sense: int) -> str:
    return f"{'positive' if sense > 0 else 'negative'} semidefinite"


def _listed(exprs: Iterable[Expr]) -> str:
    return f"[{', '.join(spelled(simplified(each)) for each in exprs)}]"


def _first_derivatives(expr: Expr, name: str = "f") -> Lemma:
    slopes = [derivative(expr, x) for x in expr.symbols]
    if len(slopes) > 1:
        return Lemma(f"The gradient of f = {show(expr)} in {_listed(expr.symbols)} is {_listed(slopes)}.")
    x = expr.symbols[0].label
    return Lemma(
        f"The derivative of {name}({x}) = {show(expr)} is {name}'({x}) = {spelled(simplified(slopes[0]))}."
    )


def _curvature(prover: Prover, expr: Expr, sense: int) -> Lemma | None:
    """Prove that the second derivative, or the Hessian, has the sign of the sense."""
    if expr.mask.bit_count() == 1:
        return _in_one_variable(prover, expr, sense, "f") or _term_by_term(prover, expr, sense)
    is_small = expr.mask.bit_count() <= MOST_WRITTEN and len(expr.args) <= 2 * MOST_WRITTEN
    ways = (
        [_whole_hessian, _term_by_term]
        if is_small and not expr.has_parameter
        else [_term_by_term, _whole_hessian]
    )
    return next(filter(None, (way(prover, expr, sense) for way in ways)), None)


def _in_one_variable(prover: Prover, expr: Expr, sense: int, name: str) -> Lemma | None:
    if not prover.signs.is_smooth(expr) or -sense in (
        signs := prover.signs.of(second := hessian(expr)[0][0])
    ):
        return None
    x, bound = expr.symbols[0].label, sign_statement(prover.signs, expr, sense, signs)
    text = f"Its second derivative is {name}''({x}) = {spelled(simplified(second))} {bound}."
    return Lemma(text, [_first_derivatives(expr, name)])


def _whole_hessian(prover: Prover, expr: Expr, sense: int) -> Lemma | None:
    if matrix := quadratic_matrix(expr):
        holds = quadratic_has_sense(matrix, sense, expr.graph.budget)
        reason = (
            f"exact elimination meets no {'negative' if sense > 0 else 'positive'} pivot" if holds else None
        )
    elif (reason := why_semidefinite(prover, expr, sense)) and sense < 0:
        reason = f"for its negative {reason}"
    if not reason:
        return None
    if not prover.signs.is_smooth(expr):
        reason += ". It does not exist at the tip of a cone, which almost every segment misses"
    if expr.mask.bit_count() > MOST_WRITTEN:
        return Lemma(f"The Hessian of {show(expr)} is {_semidefinite(sense)}, since {reason}.")
    rows = ", ".join(map(_listed, hessian(expr)))
    written = Lemma(
        f"Its Hessian, the matrix of second derivatives, is [{rows}].", [_first_derivatives(expr)]
    )
    return Lemma(f"That is {_semidefinite(sense)}, since {reason}.", [written])


def _term_by_term(prover: Prover, expr: Expr, sense: int) -> Lemma | None:
    """A term g(t), at an affine t with the gradient u, has the Hessian g''(t)*outer(u, u)."""
    proofs, rest = [], expr
    groups = alike_terms(prover, expr) if expr.op == "sum" else {}
    if expr.op != "sum" and (change := ridge(expr, prover.signs.bounds)):
        groups = {(change.outer, 1): [(expr, 1, change)]}
    for (outer, sign), members in groups.items():
        if proof := _in_one_variable(prover, outer, sense * sign, "g"):
            t = outer.symbols[0].label
            part, form = sum_of_alike(members, f"g({t})")
            text = (
                f"For {show(part)}, {form}. If u is the gradient of {t}, the Hessian of g({t}) is "
                f"g''({t})*outer(u, u), so the term's is {_semidefinite(sense)}."
            )
            proofs.append(Lemma(text, [proof]))
            rest = algebra.subtract(rest, part)
    others = [algebra.scale(*pair) for pair in algebra.terms(rest)[0] if pair[0].degree > 1]
    for term in others:
        if term is expr or not (proof := _curvature(prover, term, sense)):
            return None
        proofs.append(proof)
    return (
        proofs[0]
        if len(proofs) == 1
        else Lemma(f"A sum of {_semidefinite(sense)} matrices is one too.", proofs)
    )
