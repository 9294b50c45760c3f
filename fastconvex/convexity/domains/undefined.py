"""Decides whether a formula is defined on its whole box, and otherwise finds a point where it is not."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING, NoReturn

import numpy as np

from ..._kernels.arrays import Floats
from ..graph.expression import Expr, enclosure
from ..graph.floats import FloatProgram
from ..graph.interval import Interval, point
from ..graph.sign_sets import NOT_NEGATIVE, Signs
from ..limits import Budget, FormulaError, UndefinedError
from ..proving.signs import SignProver
from ..reading.builder import decimal
from ..reading.formula import Formula, Need
from ..variable import Point, Variable, show_point
from .advice import advice, special_points, suggested_bounds
from .members import Member, members

if TYPE_CHECKING:
    from ..subject import Subject

_MOST_MEMBERS = 12


def unproved_needs(formula: Formula, signs: SignProver, seconds: float) -> list[Need]:
    """The formula's needs that are not proved, in this time, to hold on the whole box."""
    budget, pending = formula.expr.graph.budget, dict.fromkeys(formula.needs)
    with budget.allow(seconds):
        for need in formula.needs:
            with budget.allow(seconds / 2):
                if signs.of(need.subject) <= need.signs:
                    del pending[need]
    return list(pending)


def raise_if_undefined(subject: "Subject", needs: Sequence[Need], seconds: float) -> None:
    """Raise UndefinedError if a point is found in time that meets the constraints but fails a need."""
    formula = subject.formula
    assert formula
    with Budget().allow(seconds):
        for member in filter(None, islice(members(subject, []), _MOST_MEMBERS if needs else 0)):
            restriction = member.restriction
            for need in needs:
                if restriction and formula.widened and need.signs == NOT_NEGATIVE:
                    continue  # it may fail only through rounded constants
                own = (
                    need._replace(subject=restriction.copier(formula)(need.subject)) if restriction else need
                )
                with suppress(RecursionError):
                    if found := _Violation(own, formula, member).find():
                        _fail(subject, formula, need, member.named(found[0]), found[1])


def _fail(subject: "Subject", formula: Formula, need: Need, place: Point, nearness: str) -> NoReturn:
    bounds: dict[str, Variable] = {}
    if need.subject.mask and not (subject.where.conditions or need.words):
        with Budget().allow(0.2), suppress(FormulaError):
            bounds = suggested_bounds(formula, need, SignProver())
    hint = "Choose bounds within which that holds." if need.subject.mask else ""
    if not need.subject.mask and need.subject.has_parameter:
        hint = "A parameter may equal its bounds. Narrow them, or add a constraint with where=."
    raise UndefinedError(
        f"The function is undefined {nearness} {show_point(place) or 'every point'}: "
        f"{need.operation} needs {need}.",
        place,
        bounds or None,
        " ".join(advice(name, each) for name, each in bounds.items()) or hint,
    )


class _Violation:
    """The search for a point at which a need fails."""

    def __init__(self, need: Need, formula: Formula, member: Member) -> None:
        restriction = member.restriction
        self._need, self._region, self._symbols = need, member.region, (restriction or formula).symbols
        self._widened = None if restriction else formula.widened
        self._conditions = restriction.conditions if restriction else []
        self._program = FloatProgram([need.subject], self._symbols)
        self._enclose = enclosure(need.subject)

    def find(self) -> tuple[Floats, str] | None:
        """Return a point and the word "at", or "near" if the need fails at a zero beside the point."""
        seen: dict[int, Floats] = {}
        for points in self._candidates():
            values = self._program(points)[0]
            for k in np.concatenate(
                [np.flatnonzero(each)[:3] for each in (values == 0, values < 0, values > 0)]
            ):
                signs = self._signs_at(points[k])
                if signs and not signs & self._need.signs and not self._is_rounding(points[k]):
                    return points[k], "at"
                if len(signs) == 1:
                    seen.setdefault(min(signs), points[k])
        is_zero_between = {-1, 1} <= seen.keys() and not self._need.subject.has_jump
        if is_zero_between and 0 not in self._need.signs:
            return self._crossing(seen[-1], seen[1]), "near"
        return None

    def _candidates(self) -> Iterator[Floats]:
        region = self._region
        simplest = np.array(
            [np.where((region.low < v) & (v < region.high), v, region.centre()) for v in (0, -1, 1)]
        )
        for points in (simplest, region.plain(60, 8), region.wide(200, 3), region.wide(200, 30)):
            yield points[region.holds(points)]
        zeros = special_points(self._need.subject, self._symbols, region) if region.size else []
        yield np.array([[float(f"{entry:.7g}") for entry in zero] for zero in zeros] or simplest)

    def _signs_at(self, place: Floats) -> Signs:
        if not self._region.holds(place):
            return frozenset()
        box = box_at(self._symbols, place)
        is_inside = all(symbol.range.surrounds(side.low) for symbol, side in box.items())
        # The region is tested in floats, which lose the sign of an eigenvalue that is far below the largest.
        is_met = is_inside and all(
            enclosure(each.subject)(box).signs <= each.signs for each in self._conditions
        )
        return self._enclose(box).signs if is_met else frozenset()

    def _is_rounding(self, place: Floats) -> bool:
        """Whether a root's argument may be negative only through rounded constants, as `w @ cov @ w` may."""
        if (widened := self._widened) is None or self._need.signs != NOT_NEGATIVE:
            return False
        box = box_at(widened.symbols, place)
        return all(enclosure(need.subject)(box).signs & need.signs for need in widened.needs)

    def _crossing(self, below: Floats, above: Floats) -> Floats:
        for _ in range(200):
            middle = below / 2 + above / 2
            below, above = (middle, above) if self._program(middle[None])[0, 0] < 0 else (below, middle)
        return above


def box_at(symbols: Sequence[Expr], place: Floats) -> dict[Expr, Interval]:
    return {symbol: point(decimal(value)) for symbol, value in zip(symbols, place, strict=True)}
