"""Proximal gradient descent with heavy-ball momentum m, for  f(x) + l1 . |x|  on a box:

    x' = prox(x - t grad f(x) + m (x - the last x))

The rate t is given, or else is doubled at each step and halved until the value falls by |x' - x|^2 / 2t.
Sources: Polyak (1964), "Some methods of speeding up the convergence of iteration methods"; Armijo (1966),
"Minimization of functions having Lipschitz continuous first partial derivatives".
"""

from collections.abc import Iterator
from itertools import count

import numpy as np

from ..options import Options
from ..oracles.oracle import Evaluation, Oracle, norm

MOST_HALVINGS = 200  # a factor of 1e60 in the rate, which is more than a choice of units explains


def gradient_descent(oracle: Oracle, start: Evaluation, options: Options) -> Iterator[Evaluation]:
    return (_at_given_rates if options.has_given_rate else _backtracking)(oracle, start, options)


def _at_given_rates(oracle: Oracle, start: Evaluation, options: Options) -> Iterator[Evaluation]:
    before = point = start
    for iteration in count(1):
        rate = options.rate(iteration)
        x = point.x - rate * point.gradient + (options.momentum or 0.0) * (point.x - before.x)
        before, point = point, oracle.at(oracle.prox(x, rate))
        yield point


def _backtracking(oracle: Oracle, start: Evaluation, options: Options) -> Iterator[Evaluation]:
    """The value never rises: momentum is dropped for a step that it would spoil."""
    before = point = start
    rate = backtrack(oracle, start, first_rate(start))[1]
    while True:
        reached, rate = backtrack(oracle, point, rate)
        if options.momentum and before is not point:
            x = point.x - rate * point.gradient + options.momentum * (point.x - before.x)
            heavy_ball = oracle.at(oracle.prox(x, rate))
            if heavy_ball.value < point.value and heavy_ball.is_finite:
                reached = heavy_ball
        if norm(reached.x - point.x) < options.step_tol:  # this would end the run, so try a long step
            reached, rate = backtrack(oracle, reached, first_rate(reached))
        before, point, rate = point, reached, 2 * rate
        yield point


def first_rate(point: Evaluation) -> float:
    return point.scale / (norm(point.gradient) or 1.0)


def backtrack(oracle: Oracle, point: Evaluation, rate: float) -> tuple[Evaluation, float]:
    """Halves the rate until a step gives a sufficient decrease. Returns the point reached and that rate."""
    for _ in range(MOST_HALVINGS):
        x = oracle.prox(point.x - rate * point.gradient, rate)
        if np.array_equal(x, point.x):
            break
        reached, step = oracle.at(x), norm(x - point.x)
        if point.value - reached.value >= step / rate * step / 2 and reached.is_finite:
            return reached, rate
        rate /= 2
    return point, rate
