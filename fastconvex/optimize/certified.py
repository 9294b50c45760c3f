"""A run of the estimators' own solvers, for an `Objective` with a built-in loss."""

from dataclasses import replace

from .._kernels.arrays import Floats
from ..estimators.fitting.outcome import has_converged, shortfall
from ..objective import Objective
from ..solvers.driver import Stopping
from .diagnosis import CALLBACK, proved
from .history import History
from .solution import Solution


def certified_run(objective: Objective, start: Floats | None, history: History) -> Solution:
    stopping, was_stopped = Stopping(history.options.tol, history.options.max_iter), False

    def watch(theta: Floats, value: float) -> bool:
        nonlocal was_stopped
        return (was_stopped := history.add(theta[: objective.size, 0], float(value)))

    found = objective._solve(start, stopping, watch)
    history.bound, x, value = found.bound, found.theta[: objective.size, 0].copy(), float(found.objective)
    last = history.iterates[-1]  # a proof may improve on the iterate that it was asked about
    history.iterates[-1] = last._replace(objective=value, x=None if last.x is None else x.copy())
    if found.bound > 0:
        history.iterates = [record._replace(gap=history.gap(record.objective)) for record in history.iterates]
    solution = Solution(
        x, value, history.gap(value), False, CALLBACK, history.n_iter, False, history.iterates
    )
    if not has_converged([found], stopping):
        return solution if was_stopped else replace(solution, reason=shortfall("The fit", [found], stopping))
    reason = (
        proved(solution.gap, stopping.tol)
        if solution.gap <= stopping.tol
        else "Newton's step predicts no further decrease."
    )
    return replace(solution, converged=True, reason=reason, is_global=True)
