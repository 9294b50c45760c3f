"""Whether a run converged, why it ended, and what to try if it fell short."""

import math
from dataclasses import replace
from itertools import islice

import numpy as np

from .derivative_checks import hessian_mismatch
from .methods.choice import points_from
from .methods.gradient_descent import backtrack, first_rate
from .oracles.oracle import Evaluation, Oracle, norm
from .run import Run
from .stopping import STOPS

TRIAL_STEPS = 30  # of Adam: a few times the memory of its momentum
CALLBACK = "The callback asked to stop."
NO_MINIMUM = "The value keeps falling as x tends to infinity or to a pole, so there is no minimum that way."


def diagnosis(run: Run) -> tuple[bool, str]:
    """The solution's `converged` and `reason`."""
    options, ending = run.options, run.ending
    if ending == "callback":
        return False, CALLBACK
    if run.mismatch:
        return False, run.mismatch
    if ending == "unbounded" or (ending == "max_iter" and run.is_unbounded):
        return False, NO_MINIMUM
    if ending in ("gap", "max_iter") and (gap := run.history.gap(run.last.value)) <= options.tol:
        return True, proved(gap, options.tol)
    event = _event(run)
    if ending in (*STOPS, "max_iter") and run.is_near_minimum:
        return True, f"{event}.{' x is at the edge of its bounds.' if run.is_at_edge else ''}"
    if ending != "diverged" and (not run.is_second_order or ending in STOPS) and not _is_unconfirmed(run):
        event += f", {'at most' if run.history.bound > 0 else 'about'} {run.excess:.2g} above the minimum"
    return False, f"{event}. {_advice(run)}"


def proved(gap: float, tol: float) -> str:
    return f"The proved gap, {gap:.2g}, is within tol={tol:g}."


def _event(run: Run) -> str:
    options = run.options
    event = {
        "gradient": f"The gradient fell below gradient_tol={options.gradient_tol:g}",
        "step": "No step lowers the value any further"
        if run.is_second_order
        else f"The step fell below step_tol={options.step_tol:g}",
        "plateau": "The value stopped falling",
        "max_iter": f"It stopped at max_iter={options.max_iter}",
        "diverged": f"The value blew up or left the function's domain by iteration {run.history.n_iter + 1}",
    }[run.ending]
    handovers = {
        run.bfgs_from: "BFGS took over at iteration {}, from a lower point and in rescaled units. ",
        run.bundle_from: "The function has kinks, so a bundle method took over at iteration {}. ",
    }
    return "".join(text.format(first) for first, text in sorted(handovers.items()) if first) + event


def _is_unconfirmed(run: Run) -> bool:
    """For a run that has not converged: whether that is although the verification found no lower point."""
    return run.ending in STOPS and run.history.bound <= 0 and not run.verification.found_lower


def _advice(run: Run) -> str:
    options = run.options
    if _is_unconfirmed(run):
        return (
            "x may not be a minimum: it lies on a jump, on many kinks or at the edge of the function's "
            "domain. Smooth the function, or give it an exact gradient or a barrier."
        )
    if run.is_second_order:
        mismatch = run.oracle.has_given_hessian and hessian_mismatch(run.oracle, run.last.x)
        return mismatch or ("Raise max_iter, or rescale x." if run.ending == "max_iter" else "Rescale x.")
    if run.was_asked_to_stop_early:
        return f"Lower {run.ending}_tol, or raise tol."
    momentum = "" if options.method in ("nesterov", "adam") else " add momentum,"
    slow = f"Raise max_iter, rescale the variables,{momentum} or use method='auto'."
    if not options.has_given_rate:
        return slow if run.ending == "max_iter" else "Rescale the variables, or use method='auto'."
    rate = options.rate(max(run.history.n_iter, 1))
    values = [record.objective for record in run.history.iterates[-50:]]
    oscillates = np.count_nonzero(np.diff(values) >= 0) > len(values) / 5 and run.ending != "step"
    if run.ending in ("diverged", "plateau") or oscillates:
        lower = min(_best_rate(run, run.start), max(_best_rate(run, run.best), rate / 30), rate / 4)
        return f"The learning rate {rate:g} is too large: try {_rounded_down(lower):g}, or 'auto'."
    if (higher := _best_rate(run, run.last)) > 5 * rate:
        return f"The learning rate {rate:g} is too small: try {_rounded_down(higher):g}, or 'auto'."
    return slow


def _best_rate(run: Run, point: Evaluation) -> float:
    if run.options.is_stochastic or run.options.method == "adam":
        return _best_rate_by_trials(run, point)
    rate = backtrack(run.oracle, point, first_rate(point))[1]
    return 1 / max(0.5 / rate, _greatest_curvature(run.oracle, point))


def _best_rate_by_trials(run: Run, point: Evaluation) -> float:
    """Tries rates for an epoch or a few steps each, moving away from the given one while that helps."""

    def reached(rate: float) -> float:
        options = replace(run.options, learning_rate=rate)
        points = points_from(run.oracle, point, options, np.random.default_rng(0))
        return next(islice(points, 0 if options.is_stochastic else TRIAL_STEPS, None)).value

    rate = run.options.rate(max(run.history.n_iter, 1)) or 1e-12
    value = reached(rate)
    for factor in 4.0, 0.25:
        for _ in range(40):
            if not ((trial := reached(factor * rate)) < value or (factor < 1 and value > point.value)):
                break
            rate, value = factor * rate, trial
    return rate / 2


def _greatest_curvature(oracle: Oracle, point: Evaluation) -> float:
    """The Hessian's largest eigenvalue in size, by power iteration on differences of the gradient."""
    direction, curvature, step = np.random.default_rng(0).normal(size=len(point.x)), 0.0, 1e-5 * point.scale
    for _ in range(20):
        near = oracle.at(np.clip(point.x + step / norm(direction) * direction, oracle.low, oracle.high))
        direction = near.gradient - point.gradient
        if not 0 < norm(direction) < math.inf:
            break
        curvature = norm(direction) / step
    return curvature


def _rounded_down(rate: float) -> float:
    power = 10.0 ** math.floor(math.log10(max(rate, 1e-300)))
    return max(math.floor(rate / power * 1.001), 1) * power
