"""The result of reading: an expression, and the conditions under which it is defined."""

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
    """A condition on the domain: `subject` must have one of `signs`.

    It comes from an operation, as a logarithm needs a positive argument, or from a constraint.
    """

    subject: Expr
    signs: Signs
    operation: str
    words: str = ""  # a description to show in place of the comparison, such as "X symmetric"
    is_constraint: bool = False  # if so, `operation` is the constraint's text

    def __str__(self) -> str:
        return self.words or f"{show(self.subject)} {RELATIONS[self.signs]} 0"


@dataclass(frozen=True)
class Formula:
    """An expression in a space's symbols. It equals the user's function wherever all the `needs` hold."""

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
    """An array of objects, which has no dimensions for a single expression."""
    return np.asarray(value, dtype=object)


def condition_of(value: Expr) -> Condition:
    """The condition that the value is not zero."""
    graph = value.graph
    if value.op == "where" and set(value.args[1:]) == {graph.zero, graph.one}:
        return Condition(wrap(value.args[0]), value.args[1] is graph.zero)
    return Condition(wrap(algebra.absolute(value)), False)


def conjunction(truth: Expr, text: str) -> list[Need] | None:
    """Comparisons that all hold exactly where `truth` is not zero, or None if it is no conjunction."""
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
