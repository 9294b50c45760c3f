"""Alternates between refuting and proving a formula, with growing effort, until both senses are settled."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from .domains.domain import Domain
from .domains.members import members
from .domains.restriction import NoInterior
from .domains.undefined import raise_if_undefined, unproved_needs
from .explaining.request import Method, requested_proof
from .graph.printing import show_rational
from .limits import Budget, FormulaError, UndefinedError, processor_time
from .proving.proof import CONCAVE, CONVEX, OBVIOUS, WORDS, Lemma
from .proving.prover import Prover
from .proving.signs import SignProver
from .reading.formula import Formula, Need
from .refuting.family import FamilySearch
from .refuting.search import is_refuted
from .subject import Subject
from .verdict import Verdict, verdict_of

_MEMBERS_IN_A_ROUND = 8


class Trial:
    """One check of a formula. The constructor finds the domain, and raises if it is not provably convex."""

    def __init__(self, subject: Subject, formula: Formula, seconds: float) -> None:
        self._subject, self._formula, self._seconds, self._budget = subject, formula, seconds, Budget()
        began, self._signs = processor_time(), SignProver()
        self._doubts = needs = unproved_needs(formula, self._signs, seconds / 4)
        self._domains = self._domains_for(needs) if needs or subject.where.conditions else []
        if self._doubts:
            raise_if_undefined(subject, needs, seconds / 4)
        self._left = seconds - (processor_time() - began)  # compiling the chords is part of reading
        self._search = FamilySearch(members(subject, self._domains[-1].needs if self._domains else needs))
        if needs and not self._search.searches:  # no value of the parameters seems to leave a domain
            raise_if_undefined(subject, needs, seconds / 4)
        self._proofs: dict[int, tuple[Lemma, Domain | None]] = {}

    def _domains_for(self, needs: list[Need]) -> list[Domain]:
        """The last is the domain itself. Before it may come a wider one, on which a proof is simpler."""
        subject, seconds, domains = self._subject, self._seconds, []
        with self._budget.allow(seconds / 2):
            try:
                domains = [Domain(subject, needs, seconds / 2)]
            except (NoInterior, UndefinedError):
                if subject.where.conditions:
                    Domain(replace(subject, formula=None), [], seconds / 2)  # raises if they are at fault
                return []
            self._doubts = domains[0].doubts
            if domains[0].has_equations:
                with suppress(FormulaError):
                    wider = Domain(subject, needs, seconds / 4, solves=False)
                    domains[:0] = [wider] if wider.has_every_point and not wider.doubts else []
        if subject.where.conditions and not domains:
            raise FormulaError("The constraints were not proved convex in time. Raise seconds.")
        return domains

    def _prove(self, time_limit: float) -> None:
        domains: Sequence[Domain | None] = [*self._domains] or [None]
        for domain in domains:
            prover = self._prover(domain, time_limit)
            for sense in sorted(self._search.wanted, reverse=True):
                with self._budget.allow(2 * time_limit):
                    if proof := prover.prove((domain or self._formula).expr, sense):
                        self._proofs[sense] = proof, domain
                        self._search.wanted.discard(sense)

    def _prover(self, domain: Domain | None, time_limit: float) -> Prover:
        return Prover(domain.signs if domain else self._signs, is_refuted, time_limit)

    def _run(self) -> None:
        search, seconds, budget = self._search, self._seconds, self._budget
        others = _MEMBERS_IN_A_ROUND * bool(self._formula.parameters)
        with budget.allow(seconds / 5):
            search.glance(0)
        self._prove(seconds / 25)
        if search.wanted:
            with budget.allow(seconds / 5):
                search.glance(others)
                search.round(seconds / 25)
            self._prove(seconds / 5)
        while (
            search.wanted and not self._proofs and (others or any(each.is_curved for each in search.searches))
        ):
            search.glance(others)
            search.round(seconds / (100 if others else 6))

    def verdict(self, by: Method | None) -> Verdict:
        domain = self._domains[-1] if self._domains else None
        if (domain or self._formula).expr.degree <= 1:
            self._proofs = dict.fromkeys([CONVEX, CONCAVE], (OBVIOUS, domain))
        else:
            with self._budget.allow(self._left):
                self._run()
        subject, witnesses, notes = self._subject, self._search.witnesses(), list(self._formula.notes)
        if subject.where.conditions and not self._search.searches:
            notes.append("No values of the parameters were found that meet the constraints.")
        if self._doubts and len(witnesses) < 2:
            steps = [f"It is {WORDS[sense]} if it is defined on the whole box." for sense in self._proofs]
            steps.append(f"It is unknown whether {self._doubts[0]}, as {self._doubts[0].operation} needs.")
            return verdict_of(subject, [], steps, witnesses, notes)
        if self._proofs:
            steps = self._steps(by, notes)
        else:
            margin = (
                " by more than the rounding of its constants can explain" if self._formula.widened else ""
            )
            steps = [
                f"No rule proved it {WORDS[sense]}, and no chord refuted that{margin}."
                for sense in sorted(self._search.wanted, reverse=True)
            ]
        natural = domain.natural(self._formula) if domain and not self._doubts else ""
        is_whole = not domain or domain.is_whole
        return verdict_of(subject, list(self._proofs), steps, witnesses, notes, natural, is_whole)

    def _steps(self, by: Method | None, notes: list[str]) -> list[str]:
        steps = _readings(self._formula)
        for sense, (proof, domain) in self._proofs.items():
            expr, asked = (domain or self._formula).expr, None
            if by:
                with self._budget.allow(self._seconds / 2):
                    asked = requested_proof(by, self._prover(domain, self._seconds / 8), expr, sense)
                if not asked:
                    is_kinked = expr.has_kink and by != "definition"
                    reason = "It has kinks, or no derivatives in closed form. " * is_kinked
                    notes.append(f"{reason}No proof by {by!r} was found, so this is the usual one.")
            steps += [*(domain.steps() if domain else []), *(asked or proof).steps()]
        if all(proof is OBVIOUS for proof, _ in self._proofs.values()):
            there = " there" * bool(self._domains)
            steps.append(f"{self._subject.name} is a linear function plus a constant{there}.")
        elif len(self._proofs) == 2:
            steps.append("Being both convex and concave, it is affine.")
        return list(dict.fromkeys(steps))


def _readings(formula: Formula) -> list[str]:
    pairs = [f"{value!r} as {show_rational(meant)}" for value, meant in formula.readings.items()]
    text = ", ".join(pairs[:3]) + ", ..." * (len(pairs) > 3)
    return [f"Constants are read as they were before rounding: {text}."] if pairs else []
