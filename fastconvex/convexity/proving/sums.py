"""Rules for sums: term by term where that works, and otherwise in groups of terms."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from ..graph import algebra
from ..graph.expression import Expr
from ..graph.identities import Identity, confirm
from ..graph.interval import with_signs
from ..graph.printing import show
from .changes import Change, directions, ridge
from .matrices import Matrix, quadratic_has_sense, quadratic_matrix, show_matrix
from .proof import WORDS, Lemma, by_rewriting, claim

if TYPE_CHECKING:
    from .prover import Prover, Rule

Member = tuple[Expr, Any, Change]  # a term, its weight, and how it depends on one affine quantity
_LEAST_ALIKE = 3  # the fewest terms g(t) that share one proof


def reduction(expr: Expr) -> "Rule | None":
    """A rule that reduces the goal to an equivalent one, so that no other rule need be tried if it fails."""
    if expr.op != "sum":
        return _quadratic_rule(expr) if len(expr.args) > 1 else None
    curved = [algebra.scale(term, weight) for term, weight in expr.pairs if term.degree > 1]
    if algebra.is_scaled(expr):
        return _multiple
    if len(blocks := _blocks(curved)) > 1 or blocks[0] is not expr:
        return partial(_each, blocks)
    return None if _are_squares(curved) else _quadratic_rule(expr)


def alike_terms(prover: "Prover", expr: Expr) -> dict[tuple[Expr, int], list[Member]]:
    """Group the terms of the form weight * g(t), with t affine, by g and by the sign of the weight."""
    groups = defaultdict(list)
    for term, weight in algebra.terms(expr)[0]:
        if term.degree > 1 and (change := ridge(term, lambda t: with_signs(prover.signs.bounds(t).signs))):
            groups[change.outer, 1 if weight > 0 else -1].append((term, weight, change))
    return groups


def sum_of_alike(members: list[Member], name: str) -> tuple[Expr, str]:
    """The sum of a group, and a clause that describes it. A long sum is given a label such as `sum(t**2)`."""
    part, (_, weight, change) = algebra.combine(member[:2] for member in members), members[0]
    is_plain = all(member[1] == 1 for member in members)
    if not part.label and show(part).endswith("..."):
        part.label = f"sum({'' if is_plain else 'c*'}{show(change.outer)})"
    multiple = "" if is_plain else f"a {'positive' if weight > 0 else 'negative'} multiple of "
    if len(members) == 1:
        return part, f"it is {multiple}{name} at the affine {change}"
    return part, f"each of its {len(members)} terms is {multiple}{name} at an affine map, such as {change}"


def of_one_form(prover: "Prover", expr: Expr, sense: int) -> Lemma | None:
    """Prove g once for all the terms g(t) with t affine, such as the rows of a data set."""
    if len(expr.args) < _LEAST_ALIKE:
        return None
    proofs, rest = [], expr
    for (outer, sign), members in alike_terms(prover, expr).items():
        if len(members) < _LEAST_ALIKE:
            continue
        if (proof := prover.prove(outer, sense * sign)) is None:
            return None
        for term, _, change in members:
            confirm([Identity(term, outer)], change.meanings)
        part, text = sum_of_alike(members, show(outer))
        proofs.append(claim(part, sense, text, [proof]))
        rest = algebra.subtract(rest, part)
    if not proofs or (proof := prover.prove(rest, sense)) is None:
        return None
    is_whole = len(proofs) == 1 and rest is expr.graph.zero
    return proofs[0] if is_whole else _total(expr, sense, proofs + [proof] * (rest.degree > 1))


def log_beta(prover: "Prover", expr: Expr, sense: int) -> Lemma | None:
    """For positive a, sum(gammaln(a)) - gammaln(sum(a)) is convex: it is a log-partition function."""
    gammas = [pair for pair in expr.pairs if pair[0].op == "gammaln" and pair[0].args[0].degree == 1]
    for whole, weight in (pair for pair in gammas if sense * pair[1] < 0):
        left, pairs = whole.args[0], [(whole, weight)]
        for part in (term for term, own in gammas if sense * (own + weight) >= 0):
            if (shorter := algebra.subtract(left, part.args[0])).mask.bit_count() < left.mask.bit_count():
                left, pairs = shorter, [*pairs, (part, -weight)]
        if left.mask or left.range.low < 0:
            continue
        rest = algebra.subtract(expr, beta := algebra.combine([*pairs[1:], pairs[0]]))
        if proof := prover.prove(rest, sense):
            reason = "log Beta is the logarithm of an integral of exponentials of affine functions"
            own = claim(beta, sense, reason)
            return own if beta is expr else _total(expr, sense, [own] + [proof] * (rest.degree > 1))
    return None


def sum_of_smallest(prover: "Prover", expr: Expr, sense: int) -> Lemma | None:
    """Rewrite sum(v) - sum_largest(v, k), which `sort` produces, as a sum of the smallest entries."""
    weights = dict(expr.pairs)
    for term, weight in (pair for pair in expr.pairs if pair[0].op == "sum_largest"):
        curved = [inner for arg in term.args for inner, _ in algebra.terms(arg)[0] if inner.degree > 1]
        if curved and all(inner in weights for inner in curved):
            negated = [algebra.scale(arg, -1) for arg in term.args]
            others = algebra.atom("sum_largest", negated, len(negated) - term.order)
            same = algebra.combine(
                [(expr, 1), (term, -weight), (others, weight), *((arg, weight) for arg in term.args)]
            )
            if proof := prover.prove(same, sense):
                return by_rewriting(expr, same, sense, f"it equals {show(same)}", [proof])
    return None


def _blocks(terms: list[Expr]) -> list[Expr]:
    """Split the terms into sums, of which no two share a symbol."""
    groups: dict[int, list[Expr]] = {}
    covered = 0
    for term in terms:
        mask, members = term.mask, []
        for other in [each for each in groups if each & mask] if covered & mask else []:
            mask |= other
            members += groups.pop(other)
        groups[mask], covered = [*members, term], covered | mask
    return [algebra.add(*members) for members in groups.values()]


def _are_squares(terms: list[Expr]) -> bool:
    """Whether each term has one argument, as a square does, and all the weights have one sign."""
    pairs = [algebra.terms(term)[0][0] for term in terms]
    return all(len(term.args) == 1 for term, _ in pairs) and len({weight > 0 for _, weight in pairs}) == 1


def _multiple(prover: "Prover", expr: Expr, sense: int) -> Lemma | None:
    ((term, weight),) = expr.pairs
    proof = prover.prove(term, sense if weight > 0 else -sense)
    if proof is None or weight > 0:
        return proof and claim(
            expr, sense, f"it is a positive multiple of a {WORDS[sense]} function", [proof]
        )
    return claim(expr, sense, f"it is a negative multiple of a {WORDS[-sense]} function", [proof])


def _each(parts: list[Expr], prover: "Prover", expr: Expr, sense: int) -> Lemma | None:
    proofs = prover.prove_all(parts, sense)
    return None if proofs is None else _total(expr, sense, proofs)


def _total(expr: Expr, sense: int, proofs: list[Lemma]) -> Lemma:
    if not expr.label and show(expr).endswith("..."):
        return Lemma(f"The sum of those, and of any affine terms, is {WORDS[sense]}.", proofs)
    if len(proofs) == 1:
        return claim(expr, sense, f"it is a {WORDS[sense]} function plus an affine one", proofs)
    return claim(expr, sense, f"it is a sum of {WORDS[sense]} functions", proofs)


def _quadratic_rule(expr: Expr) -> "Rule | None":
    matrix = quadratic_matrix(expr)
    return None if matrix is None else partial(_quadratic, matrix)


def _quadratic(matrix: Matrix, _: "Prover", expr: Expr, sense: int) -> Lemma | None:
    hessian = [[2 * entry for entry in row[:-1]] for row in matrix[:-1]]
    if not any(entry != 0 for row in hessian for entry in row):
        return Lemma(f"{show(expr)} is affine: its quadratic terms cancel.")
    if not quadratic_has_sense(matrix, sense, expr.graph.budget):
        return None
    kind = "positive" if sense > 0 else "negative"
    reason = (
        f"it is quadratic, and exact elimination shows its Hessian{show_matrix(hessian)} {kind} semidefinite"
    )
    return claim(expr, sense, reason)


def by_parts(prover: "Prover", expr: Expr, sense: int) -> Lemma | None:
    """Prove each term alone, and join each term that fails to a group of others."""
    parts = [algebra.scale(term, weight) for term, weight in expr.pairs]
    quadratics = [part for part in parts if part.degree == 2]
    if 1 < len(quadratics) < len(parts) and not _are_squares(quadratics):
        parts = [algebra.add(*quadratics), *(part for part in parts if part.degree > 2)]
    pool = {part: prover.prove(part, sense) for part in parts}
    settled = []
    for weak in sorted((part for part in parts if not pool[part]), key=lambda part: -part.mask.bit_count()):
        if weak not in pool:
            continue
        for group in _groups(weak, pool):
            if 1 < len(group) < len(parts) and (proof := prover.prove(algebra.add(*group), sense)):
                settled.append(proof)
                pool = {part: own for part, own in pool.items() if part not in group}
                break
        else:
            return None
    return _total(expr, sense, [*settled, *filter(None, pool.values())])


def _groups(weak: Expr, pool: dict[Expr, Lemma | None]) -> Iterator[list[Expr]]:
    """Ever larger groups of terms, whose curvature might outweigh that of the failed term `weak`."""
    within = [part for part in pool if part.mask | weak.mask == weak.mask]
    own = directions(weak)
    yield [part for part in within if directions(part) <= own]
    near = [part for part in pool if part.mask & weak.mask]
    for parts in (within, near, list(pool)):
        yield [part for part in parts if part.degree < float("inf") or not pool[part]]
        yield [part for part in parts if not part.has_kink or not pool[part]]
        yield parts
