"""The method that the options name, as a generator of iterates."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from ..options import Options
from ..oracles.oracle import Evaluation, Oracle
from .adam import adam
from .gradient_descent import gradient_descent
from .nesterov import nesterov
from .newton import newton

MOST_NEWTON_STEPS = 200  # more suggest a wrong Hessian or kinks, so BFGS then takes over


def points_from(
    oracle: Oracle, start: Evaluation, options: Options, random: np.random.Generator
) -> Iterator[Evaluation]:
    match options.method:
        case "gd":
            return gradient_descent(oracle, start, options)
        case "nesterov":
            return nesterov(oracle, start, options)
        case "adam":
            return adam(oracle, start, options, random)
        case "sgd" | "minibatch":
            return oracle.epochs(start, options, random)
        case "lbfgs":
            return newton(oracle, start, "lbfgs")
    if options.method == "newton" or oracle.has_given_hessian:
        return islice(newton(oracle, start, "exact"), MOST_NEWTON_STEPS)
    return newton(oracle, start)
