"""What reading gives: an expression, and the conditions under which it has a value."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq

from ..graph import algebra
from ..graph.expression import Expr
from ..graph.floats import FloatProgram
from ..graph.printing import show
from ..graph.sign_sets import NOT_NEGATIVE, NOT_ZERO, ONLY_ZERO, POSITIVE, Signs
from ..variable import Space

RELATIONS = {POSITIVE: ">", NOT_NEGATIVE: ">=", NOT_ZERO: "!=", ONLY_ZERO: "=="}


class Need(NamedTuple):
    """The operation is defined, or the constraint is met, where `subject` has one of these signs."""

    subject: Expr
    signs: Signs
    operation: str
    words: str = ""  # for what is not best said as a comparison
    is_constraint: bool = False  # which the user gave, and whose text is then the `operation`

    def __str__(self) -> str:
        return self.words or f"{show(self.subject)} {RELATIONS[self.signs]} 0"


@dataclass(frozen=True)
class Formula:
    expr: Expr
    space: Space
    symbols: list[Expr]  # one for each coordinate of the space
    needs: list[Need]  # inner operations first
    parameters: list[Expr] = field(default_factory=list)  # one for each entry of the space's parameters
    is_comparison: bool = False
    notes: list[str] = field(default_factory=list)  # on names that were not declared
    # Only a traced function with computed constants has these two.
    widened: "Formula | None" = None  # the same, with an interval for each rounded constant
    readings: dict[float, fmpq] = field(default_factory=dict)  # constants that were read as simpler ones

    @cached_property
    def in_floats(self) -> FloatProgram:
        return FloatProgram([self.expr], self.symbols)

    @property
    def inputs(self) -> list[Expr]:
        return [*self.symbols, *self.parameters]


class Condition(NamedTuple):
    """Entrywise `test > 0`, or its negation."""

    test: Any
    is_negated: bool


def wrap(value: Any) -> Any:
    """An array of objects, also for one expression."""
    return np.asarray(value, dtype=object)


def condition_of(value: Expr) -> Condition:
    """That it is not zero."""
    graph = value.graph
    if value.op == "where" and set(value.args[1:]) == {graph.zero, graph.one}:
        return Condition(wrap(value.args[0]), value.args[1] is graph.zero)
    return Condition(wrap(algebra.absolute(value)), False)


def conjunction(truth: Expr, text: str) -> list[Need] | None:
    """Comparisons that all hold just where the value is not zero. None if it offers a choice."""
    graph = truth.graph
    if truth.op == "number":
        return [Need(truth, POSITIVE, text)] * (truth is graph.zero)
    if truth.op in ("min", "product") and all(arg.range.low >= 0 for arg in truth.args):
        first, others = [], truth.args
    elif truth.op == "where" and graph.zero in truth.args[1:]:
        test, above, otherwise = truth.args
        is_strict, others = otherwise is graph.zero, (above if otherwise is graph.zero else otherwise,)
        if is_strict and test.range.low >= 0 and (inner := conjunction(test, text)):
            first = inner
        elif test.op == "abs":
            first = [Need(test.args[0], NOT_ZERO if is_strict else ONLY_ZERO, text)]
        else:
            first = [
                Need(test, POSITIVE, text) if is_strict else Need(algebra.scale(test, -1), NOT_NEGATIVE, text)
            ]
    else:
        return None
    for other in others:
        if (found := conjunction(other, text)) is None:
            return None
        first += found
    return first
