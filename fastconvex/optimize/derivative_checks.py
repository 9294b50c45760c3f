"""Compares the gradient or the Hessian that the user gave with central differences along one direction."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._kernels.arrays import EPSILON, Floats
from .oracles.differences import rounding_error, small_steps
from .oracles.oracle import Oracle, norm

CHECK_STEPS = 4.0 ** np.arange(6, -40, -1)  # the step sizes that are tried, as multiples of the direction


def gradient_mismatch(oracle: Oracle, x: Floats, widths: Floats, where: str) -> str | None:
    """A message if the gradient is wrong near x. `widths` is the scale of each entry."""
    x, direction = _generic_point(oracle, x, widths)
    slopes = _slopes(lambda near: oracle.at(near).value, oracle.at(x).gradient, x, direction)
    return slopes and (
        f"The gradient disagrees with the function: near the {where} it gives a slope of {slopes[0]:.4g} "
        f"along a direction in which the function has the slope {slopes[1]:.4g}."
    )


def hessian_mismatch(oracle: Oracle, x: Floats) -> str | None:
    x, direction = _generic_point(oracle, x, small_steps(x))
    if not oracle.at(x).is_finite:
        return None
    unit = direction / norm(direction)
    found = _slopes(lambda near: oracle.at(near).gradient @ unit, oracle.hessian(x) @ unit, x, direction)
    return found and (
        f"The Hessian disagrees with the function: it gives a curvature of {found[0]:.4g} along a direction "
        f"in which the function has the curvature {found[1]:.4g}."
    )


def _generic_point(oracle: Oracle, x: Floats, widths: Floats) -> tuple[Floats, Floats]:
    """A random point near x, and a direction. At x itself, a kink or a vanishing term could mislead."""
    offset, direction = np.random.default_rng(0).normal(size=(2, len(x)))
    value, (low, high) = oracle.at(x).value, oracle.bounds

    def moved(sizes: Floats) -> Floats:
        move = np.clip(sizes * offset, (low - high) / 3, (high - low) / 3)
        return np.where((x + move < low) | (x + move > high), x - move, x + move)

    for _ in range(15):  # widen until the change in the value is far above its rounding error
        if abs(oracle.at(moved(widths)).value - value) >= 1e7 * EPSILON * abs(value):
            break
        widths = 16 * widths
    return moved(widths + 1e-3 * np.abs(x)), np.minimum(widths, high - low) * direction


def _slopes(
    function: Callable[[Floats], Any], gradient: Floats, x: Floats, direction: Floats
) -> tuple[float, float] | None:
    """The claimed and the measured slope, if three successive steps agree and no step supports the claim."""
    claimed = float(gradient @ direction)
    errors, noise = [], rounding_error(function, x, function(x))
    for step in CHECK_STEPS:
        above, below = x + step * direction, x - step * direction
        if norm(above - below) < step * norm(direction):  # the step is lost in the rounding of x
            break
        error = function(above) - function(below) - gradient @ (above - below)
        if abs(error) <= 1e-3 * norm(gradient * (above - below)):
            return None
        if abs(error) <= 30 * noise:
            break
        errors.append(error / (2 * step))
    least = min(np.abs(errors)[np.isfinite(errors)], default=0.0)
    for three in zip(errors, errors[1:], errors[2:], strict=False):
        if np.ptp(three) < 0.02 * abs(three[1]) and abs(three[1]) < 10 * least:
            return claimed / norm(direction), (claimed + three[1]) / norm(direction)
    return None
