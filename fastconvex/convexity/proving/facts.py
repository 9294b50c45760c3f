"""Signs on a domain that is smaller than the box. Its inequalities narrow the ranges of expressions."""

from collections import defaultdict
from contextlib import suppress

from ..graph import algebra
from ..graph.expression import Expr, image
from ..graph.identities import Identity, confirm
from ..graph.interval import REALS, Interval, with_signs
from ..graph.rationals import HALF, ONE, ZERO
from ..graph.sign_sets import POSITIVE, Signs, is_decided
from ..limits import FormulaError
from .rational import RationalForm
from .signs import SignProver

_MOST_FACTS = 20  # that are tried on one expression


class DomainSigns(SignProver):
    """A sign prover that also knows *facts*: intervals to which the domain confines some expressions.

    Arguments from calculus follow paths across the whole box, so they are left to a prover without facts.
    """

    def __init__(self) -> None:
        super().__init__()
        self._on_box, self._mask, self._has_parameter = SignProver(), 0, False
        self.facts: dict[Expr, Interval] = {}
        self._by_term: dict[Expr, list[Expr]] = defaultdict(list)
        self._bounds: dict[Expr, Interval] = {}

    def assume(self, subject: Expr, bounds: Interval) -> None:
        """Record that the expression is within these bounds on the domain."""
        known = self.facts.get(subject, subject.range)
        if known.meet(bounds) == known:
            return
        self.facts[subject] = known.meet(bounds)
        self._mask |= subject.mask
        self._has_parameter |= subject.has_parameter
        for term, _ in algebra.terms(subject)[0]:
            self._by_term[term].append(subject)
        self._bounds.clear()

    def is_constrained(self, expr: Expr) -> bool:
        return bool(expr.mask & self._mask) or (expr.has_parameter and self._has_parameter)

    def bounds(self, expr: Expr) -> Interval:
        """Bound the expression from its arguments, and as a multiple of a fact plus a remainder."""
        if not self.is_constrained(expr):
            return expr.range
        if expr not in self._bounds:
            found = image(expr, list(map(self.bounds, expr.args))) if expr.args else expr.range
            weights = dict(algebra.terms(expr)[0])
            shared = {fact: term for term in weights for fact in self._by_term.get(term, ())}
            nearest = sorted(
                shared, key=lambda fact: (fact is not expr, abs(len(fact.args) - len(expr.args)))
            )
            for fact in nearest[:_MOST_FACTS]:
                ratio = weights[shared[fact]] / dict(algebra.terms(fact)[0])[shared[fact]]
                rest = algebra.combine([(expr, 1), (fact, -ratio)])
                found = found.meet(self.facts[fact].scaled(ratio).plus(rest.range))
            if expr.op in ("sin", "cos"):
                found = found.meet(self._between_zeros(expr))
            self._bounds[expr] = expr.range if found.is_empty else found
        return self._bounds[expr]

    def _between_zeros(self, wave: Expr) -> Interval:
        """The sign of a sine or cosine whose angle is kept between two zeros, as by 0 < x < pi.

        Intervals cannot show it, since their rational ends lie just beyond the multiples of pi.
        """
        (angle,), pi = wave.args, wave.graph.node("pi", ())
        if not (values := self.bounds(angle)).is_bounded:
            return REALS
        shift = HALF if wave.op == "cos" else ZERO  # the zeros are at pi * (k - shift)
        k = ((values.low + values.high) * HALF / pi.range.low + shift).floor()
        margins = [(angle, 1), (pi, shift - k)], [(angle, -1), (pi, k + 1 - shift)]
        signs = frozenset().union(*(self.bounds(algebra.combine(each)).signs for each in margins))
        return REALS if -1 in signs else with_signs(signs | POSITIVE).scaled(-ONE if k % 2 else ONE)

    def of(self, expr: Expr, depth: int = 0) -> Signs:
        if not self.is_constrained(expr):
            return self._on_box.of(expr, depth)
        signs = self.bounds(expr).signs
        if len(signs) > 1:
            signs = signs & self._on_box.of(expr, depth) or signs
        if not is_decided(signs) and expr.degree != 1:
            with suppress(FormulaError):
                same = RationalForm(expr).factorised()
                confirm([Identity(expr, same)])
                signs = signs & self.bounds(same).signs or signs
        return signs
