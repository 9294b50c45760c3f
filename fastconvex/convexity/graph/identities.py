"""Numerical checks of rewrites, so that a faulty rewrite does not become a false proof.

Both sides are evaluated in ball arithmetic at a few points of the box. A correct rewrite always passes, since
both balls contain the true value. A point at which either side is undefined also passes.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from random import Random
from typing import Any, NamedTuple

from flint import arb, fmpq

from ..limits import FormulaError
from . import algebra
from .balls import BallProgram, value_of
from .expression import Expr, ExprGraph, walk
from .interval import around
from .precision import ball
from .rationals import ZERO

POINTS = 4
_INPUTS = ("symbol", "parameter")


class FalseIdentity(FormulaError):
    def __init__(self) -> None:
        super().__init__("A rewrite changed the formula's value. Please report this bug in fastconvex.")


class Identity(NamedTuple):
    """`rewritten` should equal `original` wherever that is defined."""

    original: Expr
    rewritten: Expr

    @property
    def is_trivial(self) -> bool:
        a, b = self
        return (a.op, a.args, a.numbers, a.constant) == (b.op, b.args, b.numbers, b.constant)


def verbatim(op: str, args: Sequence[Expr], numbers: Sequence[Any] = ()) -> Expr:
    """A node for the operation without any simplification. It may only be evaluated."""
    return Expr(args[0].graph, op, tuple(args), tuple(numbers), ZERO)


def normalised(op: str, args: Sequence[Expr], numbers: Sequence[Any] = ()) -> Identity:
    """The claim that the operation equals its normal form."""
    original = verbatim(op, args, numbers)
    return Identity(original, algebra.normal_form(original, args))


def checked(op: str, args: Sequence[Expr], numbers: Sequence[Any] = ()) -> Expr:
    """The operation in normal form, after confirming that the simplification kept its value."""
    if not (identity := normalised(op, args, numbers)).is_trivial:
        confirm([identity])
    return identity.rewritten


def confirm(identities: Sequence[Identity], meanings: Mapping[Expr, Expr] | None = None) -> None:
    """Raise FalseIdentity if an identity fails at a sample point.

    `meanings` gives the expression that each new symbol stands for. Its value must lie in the symbol's range.
    """
    for identity in identities:
        sides = _with_meanings(identity, meanings) if meanings else _at_samples(identity)
        if not all(a.overlaps(b) for a, b in sides):
            raise FalseIdentity


def confirm_function(expr: Expr, args: Sequence[Expr], function: Callable[[list[arb]], arb]) -> None:
    """Raise FalseIdentity unless the expression is this function of the values of `args`."""
    for value, *values in _at_samples([expr, *args]):
        expr.graph.budget.check()
        if not value.overlaps(function(values)):
            raise FalseIdentity


def sample_within(graph: ExprGraph, points: Mapping[Expr, Sequence[Any]], positives: Sequence[Expr]) -> None:
    """Check later rewrites at these points, skipping any at which one of `positives` is not positive."""
    graph.samples.clear()
    graph.samples.update({symbol: list(map(ball, values[:POINTS])) for symbol, values in points.items()})
    graph.usable_samples = [k for k in range(POINTS) if all(_sampled(each)[k] > 0 for each in positives)]


def _at_samples(exprs: Sequence[Expr]) -> list[Sequence[arb]]:
    rows: list[Sequence[arb]] = list(zip(*map(_sampled, exprs), strict=True))
    usable = exprs[0].graph.usable_samples if exprs else None
    return rows if usable is None else [rows[k] for k in usable]


def _sampled(expr: Expr) -> list[arb]:
    """The expression's values at the graph's sample points, which by default form a Latin hypercube."""
    if expr not in (known := expr.graph.samples):
        expr.graph.budget.tick()
        if expr.op in _INPUTS:
            seed = expr.mask.bit_length() or expr.serial
            known[expr] = [ball(expr.range.at_share(share)) for share in _shares(seed)]
        else:
            args = list(map(_sampled, expr.args))
            known[expr] = [value_of(expr, [arg[k] for arg in args]) for k in range(POINTS)]
    return known[expr]


def _with_meanings(identity: Identity, meanings: Mapping[Expr, Expr]) -> Iterator[list[arb]]:
    symbols = [node for node in walk(identity) if node.op in _INPUTS]
    program = BallProgram(identity, symbols)
    for point in _at_samples([meanings.get(each, each) for each in symbols]):
        if not all(map(_may_hold, symbols, point)):
            raise FalseIdentity
        yield program(point)


def _may_hold(symbol: Expr, value: arb) -> bool:
    bounds = around(value)
    return bool(bounds.high >= symbol.range.low and bounds.low <= symbol.range.high)


@cache
def _shares(seed: int) -> list[fmpq]:
    random = Random(seed)
    strata = random.sample(range(POINTS), POINTS)
    return [(stratum + fmpq(random.randrange(1, 997), 997)) / POINTS for stratum in strata]
