"""Evaluates expressions in Arb's ball arithmetic. Each result contains the true value, or is NaN."""

import math
from collections.abc import Sequence
from operator import mul
from typing import Any

from flint import arb

from .atoms import ATOMS
from .expression import Expr, walk
from .precision import BITS, BallCache, ball, precisely
from .rationals import ONE

_NAN = arb.nan()


class BallProgram:
    """Evaluates `roots` at a point whose coordinates are `symbols`, in this thread's precision."""

    def __init__(self, roots: Sequence[Expr], symbols: Sequence[Expr]) -> None:
        self._roots, self._symbols = roots, symbols
        nodes = walk(roots)
        self._steps = [node for node in nodes if node.args and not node.is_fixed]
        self._constants = [node for node in nodes if node.is_fixed or node.op == "parameter"]
        self._by_precision = BallCache()  # the constants' values

    def __call__(self, point: Sequence[Any]) -> list[arb]:
        self._roots[0].graph.budget.check()
        if (bits := BITS.get()) not in self._by_precision:
            self._by_precision[bits] = _evaluated(self._constants, {})
        given = dict(zip(self._symbols, map(ball, point), strict=True))
        values = _evaluated(self._steps, self._by_precision[bits] | given)
        return [values[root] for root in self._roots]


def weighted_sum(values: Sequence[arb], weights: Sequence[Any], constant: Any = 0) -> arb:
    return precisely(sum, map(mul, values, weights), constant)


def _evaluated(nodes: list[Expr], values: dict[Expr, arb]) -> dict[Expr, arb]:
    for node in nodes:
        values[node] = value_of(node, [values[arg] for arg in node.args])
    return values


def value_of(node: Expr, args: list[arb]) -> arb:
    if node.op == "sum":
        return weighted_sum(args, node.numbers, node.constant)
    if node.op == "where":
        return args[1] if args[0] > 0 else args[2] if args[0] <= 0 else _NAN
    if not all(map(arb.is_finite, args)):
        return _NAN
    match node.op:
        case "number" | "parameter":
            return ball(node.constant)
        case "product":
            return precisely(math.prod, list(map(_power, args, node.numbers)))
        case "power":
            return precisely(pow, *args)
        case "ball":
            return precisely(arb, node.constant, args[0])
        case "pi":
            return precisely(arb.pi)
        case "abs":
            return precisely(abs, args[0])
        case "max" | "min":
            pick = max if node.op == "max" else min
            return precisely(arb.union, *(precisely(pick, map(end, args)) for end in (arb.lower, arb.upper)))
    if node.op in ATOMS:
        return ATOMS[node.op].at(node, args)
    return precisely(getattr(arb, node.op), args[0])


def _power(base: arb, exponent: Any) -> arb:
    if exponent == ONE:
        return base
    if exponent.q == 1 and exponent > 0 and base.contains(0):  # Arb gives NaN for such a power
        return precisely(arb, 0, precisely(pow, precisely(base.abs_upper), exponent))
    return precisely(pow, base, exponent)
