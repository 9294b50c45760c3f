"""Adam, for  f(x) + l1 . |x|  on a box. With g the gradient, or a mini-batch's estimate of it, at step k:

    m' = b1 m + (1 - b1) g,   v' = b2 v + (1 - b2) g^2,   r = t / (sqrt(v' / (1 - b2^k)) + eps),
    x' = prox(x - r m' / (1 - b1^k))

Each entry has its own rate r, in the proximal map too. The rate t is given, or else follows the "bold driver"
rule. Sources: Kingma and Ba (2015), "Adam: a method for stochastic optimization"; for the rule, Battiti
(1989), "Accelerated backpropagation learning".
"""

import math
from collections.abc import Iterator
from itertools import count

import numpy as np

from ..._kernels.arrays import Floats
from ..options import Options
from ..oracles.oracle import Evaluation, Oracle

DEFAULT_MOMENTUM, SQUARES_DECAY, EPS = 0.9, 0.999, 1e-8  # the paper's b1, b2 and eps
FIRST_RATE = 0.1  # relative to the largest entry of x, since a step moves each entry by about the rate
GROWTH, DECAY = 1.1, 0.7  # the rate's factors after a good and a bad step. Their product is under 1


class _Moments:
    """The running means of the gradient and of its square."""

    def __init__(self, size: int, momentum: float) -> None:
        self._mean, self._square, self._momentum, self._n_steps = np.zeros(size), np.zeros(size), momentum, 0

    def step(self, oracle: Oracle, x: Floats, gradient: Floats, rate: float) -> Floats:
        self._n_steps += 1
        self._mean += (1 - self._momentum) * (gradient - self._mean)
        self._square += (1 - SQUARES_DECAY) * (gradient**2 - self._square)
        rates = rate / (np.sqrt(self._square / (1 - SQUARES_DECAY**self._n_steps)) + EPS)
        return oracle.prox(x - rates * self._mean / (1 - self._momentum**self._n_steps), rates)


def adam(
    oracle: Oracle, start: Evaluation, options: Options, random: np.random.Generator
) -> Iterator[Evaluation]:
    """It yields after each step, or with mini-batches after each epoch."""
    momentum = DEFAULT_MOMENTUM if options.momentum is None else options.momentum
    point, moments = start, _Moments(len(start.x), momentum)

    def advance(rate: float) -> Evaluation:
        if not options.is_stochastic:
            return oracle.at(moments.step(oracle, point.x, point.gradient, rate))
        x, rows = point.x, random.permutation(oracle.n_rows)
        # The batches are of one size, since a short last one would end each epoch with the noisiest step.
        for batch in np.array_split(rows, math.ceil(len(rows) / options.batch_size)):
            x = moments.step(oracle, x, oracle.batch_gradient(x, batch), rate)
        return oracle.at(x)

    if options.has_given_rate:
        for iteration in count(1):
            yield (point := advance(options.rate(iteration)))
    rate = FIRST_RATE * max(float(np.abs(start.x).max()), 1.0)
    while rate > 0:
        reached = advance(rate)
        if reached.value <= start.value and (options.is_stochastic or reached.is_finite):
            rate *= GROWTH if reached.value < point.value else DECAY
            yield (point := reached)
        else:  # it overshot or left the function's domain, so the step is undone
            rate, moments = rate / 3, _Moments(len(start.x), momentum)
