"""When the boundary of a domain cannot be inferred from its interior."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..graph.expression import Expr, walk
from ..reading.formula import Need

if TYPE_CHECKING:
    from ..subject import Subject


def has_jump(subject: "Subject", needs: Sequence[Need]) -> bool:
    """Whether the function, or a condition on its domain, may be discontinuous."""
    conditions = [*subject.where.conditions, *needs]
    return bool(subject.formula and subject.formula.expr.has_jump) or any(
        each.subject.has_jump for each in conditions
    )


def is_open(condition: Need) -> bool:
    """Whether the condition excludes its boundary. `sqrt(x) < 1` is strict, but holds at x = 0."""
    return 0 not in condition.signs and not any(map(_is_root_of_possible_zero, walk([condition.subject])))


def _is_root_of_possible_zero(node: Expr) -> bool:
    if node.op == "power":
        return bool(node.mask)
    powers = node.pairs if node.op == "product" else []
    return any(base.mask and p > 0 and p.q != 1 and 0 in base.range.signs for base, p in powers)
