"""Reads the argument `where=` into conditions on a function's variables."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import TYPE_CHECKING, Any

from ..graph import algebra
from ..graph.calculus import copier
from ..graph.expression import Expr, walk
from ..graph.interval import is_finite, with_signs
from ..graph.printing import shorten
from ..graph.rationals import HALF
from ..graph.sign_sets import NOT_NEGATIVE, ONLY_ZERO, POSITIVE
from ..limits import FormulaError
from ..reading.builder import Builder
from ..reading.formula import Formula, Need, conjunction, wrap
from ..reading.linalg import least_eigenvalue
from ..reading.parser import names_in, parse
from ..variable import Space

if TYPE_CHECKING:
    from ..sets.shapes import Set


@dataclass(frozen=True)
class Constraints:
    inputs: list[Expr]  # the function's symbols, and then its parameters
    hidden: list[Expr] = field(default_factory=list)  # a set's extra symbols, as for an affine image
    conditions: list[Need] = field(default_factory=list)
    text: str = ""
    definite: list[str] = field(default_factory=list)  # the matrices that they keep positive definite


def listed(where: Any) -> "list[str | Set]":
    from ..sets.shapes import Set

    given = [] if where is None else list(where) if isinstance(where, list | tuple) else [where]
    if not all(isinstance(each, str | Set) or callable(each) for each in given):
        raise TypeError(
            f'where takes constraints such as "x + y <= 1", or a Set; got {shorten(repr(where))}.'
        )
    return given


def read_constraints(given: Sequence[Any], space: Space) -> Constraints:
    from ..sets.inequalities import true_set
    from ..sets.shapes import Set

    builder = Builder(space)
    inputs = builder.formula(builder.number(0)).inputs
    conditions, texts = [], []
    for each in given:
        if isinstance(each, str):
            texts.append(shorten(" ".join(each.split())))
            if unknown := [
                name for name in names_in(each, space.declarations) if name not in space.declarations
            ]:
                raise FormulaError(
                    f"The constraint {texts[-1]} names {unknown[0]}, which the function lacks. Declare it."
                )
            conditions += comparisons(parse(each, space.declarations, is_constraint=True), inputs, texts[-1])
        else:
            members = each if isinstance(each, Set) else true_set(each, space.variables)
            texts.append(f"in {members}")
            conditions += members._conditions(builder)
    conditions = [each._replace(is_constraint=True) for each in conditions]
    definite = [name for name, x in builder.variables.items() if _is_kept_definite(x, conditions)]
    return Constraints(inputs, builder.graph.symbols[space.size :], conditions, " and ".join(texts), definite)


def _is_kept_definite(x: Any, conditions: Sequence[Need]) -> bool:
    """Whether the conditions keep the matrix symmetric and positive definite, as `lambda_min(X) > 0` does."""
    if x.ndim != 2 or not 1 < x.shape[0] == x.shape[1]:
        return False
    equations = {each.subject for each in conditions if each.signs == ONLY_ZERO}
    if any(algebra.subtract(x[i, j], x[j, i]) not in equations for i, j in combinations(range(len(x)), 2)):
        return False
    means = [algebra.combine([(a, HALF), (b, HALF)]) for a, b in zip(x.flat, x.T.flat, strict=True)]
    least = least_eigenvalue(wrap(means).reshape(x.shape))
    margins = ((algebra.subtract(least, each.subject).range, each.signs) for each in conditions)
    return any(margin.plus(with_signs(signs)).signs == POSITIVE for margin, signs in margins)


def comparisons(formula: Formula, inputs: Sequence[Expr], text: str) -> list[Need]:
    """The conditions on `inputs` under which a comparison is defined and true."""
    if not formula.is_comparison:
        raise FormulaError(f"The constraint {text} compares nothing. Write it as in x + y <= 1.")
    if (found := conjunction(formula.expr, text)) is None:
        raise FormulaError(f"The constraint {text} has alternatives, so its set is not provably convex.")
    return at_inputs(formula, found, inputs, text)


def at_inputs(formula: Formula, conditions: list[Need], inputs: Sequence[Expr], text: str) -> list[Need]:
    """Copy the formula's bounds, its needs and these conditions, with `inputs` replacing its own inputs."""
    copy = copier(
        inputs[0].graph if inputs else formula.expr.graph, dict(zip(formula.inputs, inputs, strict=True))
    )
    needs = [need._replace(subject=_unguarded(need.subject, conditions)) for need in formula.needs]
    own = [*(need for x in formula.symbols for need in within_range(x)), *needs, *conditions]
    return [need._replace(subject=copy(need.subject), operation=text) for need in own]


def _unguarded(expr: Expr, conditions: Sequence[Need]) -> Expr:
    """Drop the outer branches that the conditions rule out, as those of `x >= 0 and sqrt(x) < y` do."""
    given = {(each.subject, each.signs) for each in conditions}
    while expr.op == "where":
        test, above, otherwise = expr.args
        if (test, POSITIVE) not in given and (algebra.scale(test, -1), NOT_NEGATIVE) not in given:
            break
        expr = above if (test, POSITIVE) in given else otherwise
    return expr


def is_open(condition: Need) -> bool:
    """Whether the condition excludes its boundary. `sqrt(x) < 1` is strict, but holds at x = 0."""
    return 0 not in condition.signs and not any(map(_is_root_of_possible_zero, walk([condition.subject])))


def _is_root_of_possible_zero(node: Expr) -> bool:
    if node.op == "power":
        return bool(node.mask)
    powers = node.pairs if node.op == "product" else []
    return any(base.mask and p > 0 and p.q != 1 and 0 in base.range.signs for base, p in powers)


def within_range(symbol: Expr) -> list[Need]:
    """The conditions that keep the symbol within its open range."""
    ends = [(end, side) for end, side in zip(symbol.range[:2], (1, -1), strict=True) if is_finite(end)]
    return [
        Need(algebra.combine([(symbol, side)], -side * end), POSITIVE, "a bound", is_constraint=True)
        for end, side in ends
    ]
