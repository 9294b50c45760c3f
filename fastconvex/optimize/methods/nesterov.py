"""Nesterov's accelerated gradient method, for  f(x) + l1 . |x|  on a box:

    y = x + m (x - the last x),   x' = prox(y - t grad f(y))

Unless the momentum m is given, it is (k - 1) / (k + 2) after k steps, and a rise in the value resets k.
The rate t is given, or else backtracks. y is kept in the box, since f may have no value outside it.
Sources: Nesterov (1983), "A method of solving a convex programming problem with convergence rate O(1/k^2)";
Beck and Teboulle (2009), "A fast iterative shrinkage-thresholding algorithm for linear inverse problems";
O'Donoghue and Candès (2015), "Adaptive restart for accelerated gradient schemes".
"""

from collections.abc import Iterator
from itertools import count

import numpy as np

from ..options import Options
from ..oracles.oracle import Evaluation, Oracle
from .gradient_descent import backtrack, first_rate

GROWTH = 1.2  # of the automatic rate at each step. Momentum needs a steadier rate than plain descent does


def nesterov(oracle: Oracle, start: Evaluation, options: Options) -> Iterator[Evaluation]:
    """At the automatic rate the value never rises: momentum is dropped for a step that it would spoil."""
    before = point = start
    n_steps, rate = 0, first_rate(start)
    for iteration in count(1):
        momentum = max(n_steps - 1, 0) / (n_steps + 2) if options.momentum is None else options.momentum
        ahead = oracle.at(np.clip(point.x + momentum * (point.x - before.x), oracle.low, oracle.high))
        ahead = ahead if ahead.is_finite else point
        if options.has_given_rate:
            rate = options.rate(iteration)
            reached = oracle.at(oracle.prox(ahead.x - rate * ahead.gradient, rate))
        else:
            reached, rate = backtrack(oracle, ahead, GROWTH * rate)
        n_steps = n_steps + 1 if reached.value <= point.value else 0
        if not (n_steps or options.has_given_rate):
            reached, rate = backtrack(oracle, point, rate)
        before, point = point, reached
        yield point
