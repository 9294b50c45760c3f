"""Whether a run converged, why it ended, and what to try if it fell short."""

import math
from dataclasses import replace
from itertools import islice

import numpy as np

from .gradient_descent import backtrack, first_rate
from .landscape import Landscape, Point, length
from .run import Run

CALLBACK = "The callback asked to stop."


def diagnosis(run: Run) -> tuple[bool, str]:
    settings, ending = run.settings, run.ending
    if ending == "callback":
        return False, CALLBACK
    if ending == "gradient":
        return True, f"The gradient fell below gradient_tol={settings.gradient_tol:g}.{_edge(run)}"
    if mismatch := _gradient_mismatch(run.landscape, run.start):
        return False, mismatch
    if ending == "run-off" or (ending == "max_iter" and run.excess > 1e40):
        return (
            False,
            "The value keeps falling as x runs off to infinity, so the function has no minimum this way.",
        )
    if ending in ("gap", "max_iter") and (gap := run.trail.gap(run.last.value)) <= settings.tol:
        return True, proved(gap, settings.tol)
    event = {
        "step": "No step lowers the value any further"
        if run.is_second_order
        else f"The step fell below step_tol={settings.step_tol:g}",
        "plateau": "The value stopped falling",
        "max_iter": f"It stopped at max_iter={settings.max_iter}",
        "blow-up": f"The value blew up or left the function's domain by iteration {run.trail.n_iter + 1}",
    }[ending]
    if ending in ("step", "plateau") and run.is_near_minimum:
        return True, f"{event}.{_edge(run)}"
    if ending != "blow-up" and not run.is_second_order:
        event += f", {'at most' if run.trail.bound > 0 else 'about'} {run.excess:.2g} above the minimum"
    return False, f"{event}. {_advice(run)}"


def proved(gap: float, tol: float) -> str:
    return f"The proved gap, {gap:.2g}, is within tol={tol:g}."


def _edge(run: Run) -> str:
    x, landscape = run.last.x, run.landscape
    return " x is at the edge of its bounds." if ((x <= landscape.low) | (x >= landscape.high)).any() else ""


def _advice(run: Run) -> str:
    settings = run.settings
    if run.is_second_order:
        return "Raise max_iter, or rescale x."
    slow = "Raise max_iter, rescale the variables, add momentum, or use method='auto'."
    if not settings.has_given_rate:
        return slow if run.ending == "max_iter" else "Rescale the variables, or use method='auto'."
    rate = settings.rate(max(run.trail.n_iter, 1))
    values = [record.objective for record in run.trail.history[-50:]]
    is_bouncing = np.count_nonzero(np.diff(values) >= 0) > len(values) / 5 and run.ending != "step"
    if run.ending in ("blow-up", "plateau") or is_bouncing:
        lower = min(_best_rate(run, run.start), max(_best_rate(run, run.best), rate / 30), rate / 4)
        return f"The learning rate {rate:g} is too large: try {_rounded_down(lower):g}, or 'auto'."
    if (higher := _best_rate(run, run.last)) > 5 * rate:
        return f"The learning rate {rate:g} is too small: try {_rounded_down(higher):g}, or 'auto'."
    return slow


def _best_rate(run: Run, point: Point) -> float:
    if run.settings.is_stochastic:
        return _best_stochastic_rate(run, point)
    rate = backtrack(run.landscape, point, first_rate(point))[1]
    return 1 / max(0.5 / rate, _greatest_curvature(run.landscape, point))


def _best_stochastic_rate(run: Run, point: Point) -> float:
    """By trial epochs, moving away from the user's rate for as long as that helps."""

    def reached(rate: float) -> float:
        epochs = run.landscape.epochs(
            point, replace(run.settings, learning_rate=rate), np.random.default_rng(0)
        )
        return next(islice(epochs, 1)).value

    rate = run.settings.rate(max(run.trail.n_iter, 1)) or 1e-12
    value = reached(rate)
    for factor in 4.0, 0.25:
        for _ in range(40):
            if not ((trial := reached(factor * rate)) < value or (factor < 1 and value > point.value)):
                break
            rate, value = factor * rate, trial
    return rate / 2


def _greatest_curvature(landscape: Landscape, point: Point) -> float:
    """By power iteration on differences of the gradient."""
    direction, curvature, step = np.random.default_rng(0).normal(size=len(point.x)), 0.0, 1e-5 * point.scale
    for _ in range(20):
        near = landscape.at(
            np.clip(point.x + step / length(direction) * direction, landscape.low, landscape.high)
        )
        direction = near.gradient - point.gradient
        if not 0 < length(direction) < math.inf:
            break
        curvature = length(direction) / step
    return curvature


def _gradient_mismatch(landscape: Landscape, point: Point) -> str | None:
    """At a kink, any slope between the one-sided ones is right."""
    if not landscape.has_given_gradient:
        return None
    unit = np.random.default_rng(0).normal(size=len(point.x))
    unit /= length(unit)
    claimed = float(point.gradient @ unit)
    for step in 1e-8 * point.scale, 1e-5 * point.scale:
        left = (point.value - landscape.at(point.x - step * unit).value) / step
        right = (landscape.at(point.x + step * unit).value - point.value) / step
        allowed = 1e-3 * abs(claimed) + 1e-13 * abs(point.value) / step
        if min(left, right) - allowed <= claimed <= max(left, right) + allowed:
            return None
    return (
        f"The gradient disagrees with the function: at the start it gives a slope of {claimed:.4g} along a "
        f"direction in which the function has the slope {(left + right) / 2:.4g}."
    )


def _rounded_down(rate: float) -> float:
    power = 10.0 ** math.floor(math.log10(max(rate, 1e-300)))
    return max(math.floor(rate / power * 1.001), 1) * power
