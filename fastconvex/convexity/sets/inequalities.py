"""Sets that are given by a function: where it is at most a level, or where it is true."""

import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from typing import Any

from ..arguments import checked_array
from ..checker import is_defined, judge
from ..domains.constraints import Constraints, at_inputs
from ..domains.domain import Domain
from ..graph import algebra
from ..graph.sign_sets import NOT_ZERO, ONLY_ZERO
from ..limits import Budget, FormulaError, UndefinedError
from ..proving.levels import convex_sublevels
from ..proving.proof import Lemma
from ..proving.prover import Prover
from ..proving.signs import SignProver
from ..reading.formula import Need, conjunction
from ..refuting.search import is_refuted
from ..subject import Subject, subject_of
from ..variable import Variable, show_number
from .constraints import Constraint, Inequality, Level
from .shapes import BasicSet, Set

_AT_AN_END = "on a segment, its function is largest at an end"
_PROVING = threading.Lock()  # a proof adds nodes to its set's graph, and threads may share a set


class Sublevel(BasicSet):
    """The points at which a function is at most `level`, or at which an inequality is true.

    A point is a dict by name, or one vector. In the vector, a formula's variables are in the order of
    `variables` if that declares them all, and otherwise in alphabetical order.

    Parameters
    ----------
    function : str, callable, loss or Objective
        A function as for `check`, which must be defined on the whole box. An inequality, or a function
        that returns true or false, gives the points at which it is true.
    level : float, default=0.0
        The upper bound on the function. An inequality takes no level.
    variables : dict of str to Variable, optional
        The shapes and open bounds of the variables. The set lies within those bounds.
    """

    def __init__(
        self, function: Any, level: float = 0.0, variables: Mapping[str, Variable] | None = None
    ) -> None:
        self._subject = subject_of(function, variables, is_constraint=True)
        space, height = self._subject.space, float(checked_array("level", level, 0))
        if self._subject.is_predicate and height:
            raise ValueError(f"{self._subject.name} is true or false, so it takes no level; got {level!r}.")
        self._is_defined = is_defined(self._subject)
        if self._subject.is_predicate:
            text, self._constraint = self._subject.name, self._where_true()
        else:
            text = f"{self._subject.name} <= {show_number(height)}"
            self._constraint = Level(self._subject, height)
        super().__init__(space.size, f"{{{space}: {text}}}", space)

    def _where_true(self) -> Constraint:
        formula = self._subject.formula
        found = conjunction(formula.expr, "") if formula else None
        if not found or not all(0 in each.signs for each in found):
            return Level(self._subject, None)
        excesses = (
            algebra.absolute(g) if signs == ONLY_ZERO else algebra.scale(g, -1) for g, signs, *_ in found
        )
        return Inequality(self._subject, algebra.extremum("max", excesses))

    def _proof(self, seconds: float) -> Lemma | None:
        if self._subject.is_predicate:
            return _of_comparisons(self, self._subject, self._is_defined, seconds)
        if self._subject.objective and (verdict := judge(self._subject, seconds)).is_convex:
            return self._because(_AT_AN_END, _chained(verdict.proof))
        if self._subject.formula and self._is_defined:
            with _PROVING, Budget().allow(seconds), suppress(FormulaError):
                prover = Prover(SignProver(), is_refuted, seconds / 4)
                return self._because(_AT_AN_END, convex_sublevels(prover, self._subject.formula.expr))
        return None


class _TrueSet(BasicSet):
    """The points of a box at which a function has a value, and is not zero."""

    def __init__(self, subject: Subject) -> None:
        super().__init__(subject.space.size, f"{{{subject.space}: {subject.name}}}", subject.space)
        self._subject, self._constraint = subject, Level(subject, None)

    def _proof(self, seconds: float) -> Lemma | None:
        return _of_comparisons(self, self._subject, False, seconds)


def true_set(members: Any, variables: Mapping[str, Variable] | None) -> Set:
    """The set on which an inequality or a function is true."""
    subject = subject_of(members, variables, is_constraint=True)
    if isinstance(members, str) and not subject.is_predicate:
        raise TypeError(
            f"{subject.name} compares nothing. Write an inequality, or use Sublevel(formula, level)."
        )
    with suppress(UndefinedError):
        if subject.formula and subject.is_predicate:
            return Sublevel(members, variables=variables)  # its gradient guides the search for a segment
    return _TrueSet(subject)


def _of_comparisons(members: Set, subject: Subject, is_defined: bool, seconds: float) -> Lemma | None:
    if not (formula := subject.formula) or (found := conjunction(formula.expr, subject.name)) is None:
        return None
    with _PROVING, Budget().allow(seconds), suppress(FormulaError):
        prover = Prover(SignProver(), is_refuted, seconds / 4)
        if is_defined and all(proofs := [_of_comparison(prover, each) for each in found]):
            return members._because(
                "it is an intersection of convex sets" if len(found) > 1 else _AT_AN_END, *proofs
            )
        needs = at_inputs(formula, found, formula.inputs, subject.name)
        where = Constraints(formula.inputs, [], [need._replace(is_constraint=True) for need in needs])
        if (domain := Domain(replace(subject, formula=None, constraints=where), [], seconds)).is_whole:
            steps = _chained([step for lemma in domain.lemmas for step in lemma.steps()])
            return members._because(
                "each condition leaves a convex part of where those before it hold", steps
            )
    return None


def _of_comparison(prover: Prover, condition: Need) -> Lemma | None:
    if condition.signs == NOT_ZERO or (condition.signs == ONLY_ZERO and condition.subject.degree > 1):
        return None
    return convex_sublevels(prover, algebra.scale(condition.subject, -1))


def _chained(steps: list[str]) -> Lemma:
    return reduce(lambda earlier, step: Lemma(step, [earlier]), steps, Lemma(""))
