"""Proves a domain convex, and gives the prover the facts that hold on it.

The rules work on the open set where every inequality is strict. Their proof reaches the boundary if the
function and the conditions are continuous, each inequality is concave, and one point meets them all strictly
(Slater's condition), for the domain then lies in the closure of that open set.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from ..graph import algebra
from ..graph.expression import Expr
from ..graph.identities import POINTS, sample_within
from ..graph.interval import with_signs
from ..graph.printing import show
from ..graph.sign_sets import ANY_SIGN, NOT_NEGATIVE, NOT_ZERO, ONLY_ZERO, POSITIVE
from ..limits import FormulaError
from ..proving.facts import DomainSigns
from ..proving.levels import convex_where_positive
from ..proving.proof import Lemma
from ..proving.prover import Prover
from ..reading.formula import Formula, Need
from ..refuting.search import is_refuted
from .constraints import is_open
from .members import region_of
from .narrowing import implied_ranges, narrowed_box, ranges_on
from .restriction import NoInterior, Restriction
from .statement import stated
from .undefined import box_at

if TYPE_CHECKING:
    from ..subject import Subject

_MOST_SOLUTIONS = 3  # that are written out


class Domain:
    """The points of the box that meet the constraints and `needs`. Equations are ignored unless `solves`.

    `doubts` lists the needs that are proved neither to hold nor to leave a convex set. Raises FormulaError if
    a constraint is in doubt in that way, and NoInterior if no point is found that meets Slater's condition.
    """

    def __init__(
        self, subject: "Subject", needs: Sequence[Need], seconds: float, solves: bool = True
    ) -> None:
        formula, self._seconds = subject.formula, seconds
        self._has_jump = bool(formula and formula.expr.has_jump)
        start, self._hidden = Restriction.of(subject.where), {x.label for x in subject.where.hidden}
        self._natural = self._not_implied(start, formula, needs) if formula else {}
        start = start.requiring(list(self._natural.values()), lambda same: same)
        self.has_equations = bool(start.equations)
        restriction = start.solved() if solves else start
        used = list(filter(self._is_usable, restriction.conditions))
        # False if the verdict is only for the interior.
        self.is_whole = not self._may_jump_on_boundary(restriction.conditions, used)
        self._restriction = restriction = restriction.narrowed(used)
        self._has_boundary = any(map(self._reaches_boundary, used))
        self.signs = DomainSigns()
        self.lemmas: list[Lemma] = []
        self._sample()
        in_order = sorted(
            restriction.conditions, key=lambda each: each.subject.degree > 1 or each.signs == NOT_ZERO
        )
        self.doubts = [each for each in in_order if not self._admits(each)]
        for doubt in self.doubts:
            if doubt.is_constraint:
                raise FormulaError(f"A domain must be convex, and {doubt.operation} is not provably so.")
        self.expr = restriction.copier(formula)(formula.expr) if formula else restriction.graph.zero

    @property
    def has_every_point(self) -> bool:
        """False if the proof leaves out boundary points at which the function is defined."""
        closed = (each for each in self._natural.values() if each.signs == NOT_NEGATIVE and each.subject.mask)
        return self.is_whole and all(map(self._reaches_boundary, closed))

    @property
    def needs(self) -> list[Need]:
        """The needs that narrow the domain. Each is made strict unless the proof reaches its boundary."""
        return [
            need._replace(signs=POSITIVE)
            if need.signs == NOT_NEGATIVE
            and own.subject.mask
            and not (self.is_whole and self._reaches_boundary(own))
            else need
            for need, own in self._natural.items()
        ]

    def natural(self, formula: Formula) -> str:
        """The natural domain in words, or "" if the needs do not narrow the domain."""
        needs, copy = [], self._restriction.copier(formula)
        for need in self.needs:
            if need.signs == NOT_ZERO and (side := self.signs.side(copy(need.subject))):
                needs.append(need._replace(subject=algebra.scale(need.subject, side), signs=POSITIVE))
            else:
                needs.append(need)
        words = stated([need for need in needs if need.subject.mask], formula.expr.graph)
        return words and f"{'on' if self.has_every_point else 'inside'} its natural domain ({words})"

    def steps(self) -> list[str]:
        steps = [step for lemma in self.lemmas[:2] for step in lemma.steps()]
        if self.lemmas and len(self._restriction.conditions) > 1:
            steps.append("The domain is convex: it is an intersection of convex sets.")
        if self._has_boundary and self.is_whole:
            steps.append("The function is continuous, so it is enough to look inside the domain.")
        if solutions := [each for each in self._restriction.solutions.items() if each[0] not in self._hidden]:
            shown = [f"{name} = {show(image)}" for name, image in solutions[:_MOST_SOLUTIONS]]
            more = ", ..." * (len(solutions) > _MOST_SOLUTIONS)
            steps.append(f"On the domain, {', '.join(shown)}{more}, so the function is {show(self.expr)}.")
        return steps

    def _reaches_boundary(self, condition: Need) -> bool:
        subject = condition.subject
        return (
            condition.signs == NOT_NEGATIVE
            and bool(subject.mask)
            and not (self._has_jump or subject.has_parameter)
        )

    def _may_jump_on_boundary(self, conditions: Sequence[Need], used: Sequence[Need]) -> bool:
        """Whether a discontinuous condition could add boundary points that are not limits of interior ones.

        If the function itself jumps, the conditions that are used leave out their boundaries anyway.
        """
        includes_boundary = any(each.subject.mask and not is_open(each) for each in used)
        return includes_boundary and not self._has_jump and any(each.subject.has_jump for each in conditions)

    def _is_usable(self, condition: Need) -> bool:
        """Whether the rules may assume the condition, and so look only at the interior of its set.

        They may not assume a constraint that could leave no interior, or that includes a boundary on which
        the function could jump. A need of that kind is made strict instead.
        """
        if not condition.is_constraint:
            return bool(condition.subject.mask) and condition.signs != ONLY_ZERO
        if not condition.subject.mask:
            return True
        if self._has_jump:
            return is_open(condition)
        return 0 not in condition.signs or self._reaches_boundary(condition)

    def _not_implied(self, start: Restriction, formula: Formula, needs: Sequence[Need]) -> dict[Need, Need]:
        """Map each need that the constraints do not plainly imply to its copy in the restriction's graph."""
        usable, copy = list(filter(self._is_usable, start.conditions)), start.copier(formula)
        box = narrowed_box(start.symbols, usable)
        if any(side.is_empty for side in box.values()):
            raise NoInterior
        given = {each.subject: each.signs for each in usable}
        equations = {each.subject for each in start.conditions if each.signs == ONLY_ZERO}
        kept = {}
        for need in needs:
            own = copy(need.subject)
            signs = ranges_on(own, box)[own].signs & given.get(own, ANY_SIGN)
            if not (own in equations if need.signs == ONLY_ZERO else signs <= need.signs):
                kept[need] = need._replace(subject=own)
        return kept

    def _sample(self) -> None:
        """Verify Slater's condition, and move the points at which rewrites are checked into the domain."""
        restriction = self._restriction
        fixed = [each for each in restriction.conditions if not each.subject.has_parameter]
        region = region_of(restriction, fixed)
        centre = box_at(restriction.symbols, region.centre())
        for each in fixed:
            if each.signs in (POSITIVE, NOT_NEGATIVE) and each.subject.range.signs != POSITIVE:
                is_inside = all(x.range.surrounds(side.low) for x, side in centre.items())
                if not is_inside or ranges_on(each.subject, centre)[each.subject].signs != POSITIVE:
                    raise NoInterior
        positives = [
            each.subject for each in restriction.conditions if each.signs in (POSITIVE, NOT_NEGATIVE)
        ]
        points = dict(zip(restriction.symbols, region.ordinary(POINTS).T.tolist(), strict=True))
        sample_within(restriction.graph, points, positives)

    def _admits(self, condition: Need) -> bool:
        """Whether the condition is implied, or leaves the domain convex. If so, the rules may assume it."""
        subject, signs = condition.subject, condition.signs
        if not subject.mask:
            if condition.is_constraint:
                self.signs.assume(subject, with_signs(signs))
            return condition.is_constraint or self.signs.of(subject) <= signs
        if signs == ONLY_ZERO:
            return subject.degree == 1
        if subject.degree > 1 or signs == NOT_ZERO:
            is_implied = (found := self.signs.of(subject)) <= signs
            if is_implied and (0 in signs or not self._has_boundary):
                return True
            if signs == NOT_ZERO and not (is_implied and len(found) == 1):
                self.is_whole &= not is_implied
                return is_implied
            subject = algebra.scale(subject, min(found) if signs == NOT_ZERO else 1)
            if not self._is_concave(subject, condition.words):
                self.is_whole &= not is_implied
                return is_implied
        if self._is_usable(condition):
            self.signs.assume(subject, with_signs(POSITIVE))
            for inner, bounds in implied_ranges(subject, with_signs(POSITIVE)).items():
                if inner.degree == 1 and inner.op != "symbol":  # as in abs(x + y) < 1
                    self.signs.assume(inner, bounds)
        return True

    def _is_concave(self, subject: Expr, words: str) -> bool:
        """Whether the expression is concave, or quasiconcave in a way that `convex_where_positive` proves."""
        proof = None
        if subject.degree <= 1:
            return True
        with suppress(FormulaError):
            if not subject.has_jump:
                proof = convex_where_positive(Prover(self.signs, is_refuted, self._seconds / 4), subject)
        if proof and words:
            self.lemmas.append(
                Lemma(f"The set with {words} is convex, since the least eigenvalue is concave.")
            )
        elif proof:
            self.lemmas.append(Lemma(f"So the set on which {show(subject)} is positive is convex.", [proof]))
        return bool(proof)
