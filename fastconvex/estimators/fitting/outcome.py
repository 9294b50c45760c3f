"""The combined result of a fit's problems, and the warnings for a fit that did not converge."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from sklearn.base import RegressorMixin
from sklearn.exceptions import ConvergenceWarning

from ...certificate.proof import summed, summed_gaps
from ...problem.problem_set import ProblemSet
from ...runtime.messages import listed, warn
from ...solvers.driver import Record, Stopping
from ...solvers.solve import SolverResult
from ..inputs.columns import given_names, naming_columns

MOST_NAMED = 8


@contextmanager
def fitting(estimator: object) -> Iterator[None]:
    """The context of a fit. Errors get their columns' names, and a failure restores the estimator."""
    before = dict(vars(estimator))
    try:
        with naming_columns(estimator):
            yield
    except BaseException:
        estimator.__dict__ = before
        raise


class FitResult(NamedTuple):
    problems: ProblemSet
    solutions: list[SolverResult]  # one for each problem
    stopping: Stopping
    has_rows: bool = True  # whether support vectors and standard errors can be taken from `problems`
    weight: float | None = None  # of all the rows, if `problems` has only a sample of them

    @property
    def total_weight(self) -> float:
        return float(self.problems.response.class_totals.sum()) if self.weight is None else self.weight


def summed_gap(solutions: Sequence[SolverResult]) -> tuple[float, float]:
    """The sum of the problems' objectives, and the proved gap of that sum."""
    return summed([solution.proof for solution in solutions])


def summed_history(solutions: Sequence[SolverResult]) -> list[Record]:
    """The problems' histories, added iteration by iteration. A shorter history repeats its last record."""
    histories = [solution.history for solution in solutions]
    totals = []
    for iteration in range(max(map(len, histories))):
        records = [history[min(iteration, len(history) - 1)] for history in histories]
        objective, gap = summed_gaps([record[:2] for record in records])
        totals.append(Record(objective, gap, sum(record.seconds for record in records)))
    if totals:
        totals[-1] = Record(*summed_gap(solutions), totals[-1].seconds)
    return totals


def has_converged(solutions: Sequence[SolverResult], stopping: Stopping) -> bool:
    reasons = {solution.reason for solution in solutions}
    if "separable" in reasons:
        return False
    return reasons <= {"proved", "flat"} or summed_gap(solutions)[1] <= stopping.tol


def warn_unless_converged(model: Any, fits: Sequence[Sequence[SolverResult]], stopping: Stopping) -> bool:
    """Give one warning for all the fits, which describes the worst. Return whether all converged."""
    if short := [solutions for solutions in fits if not has_converged(solutions, stopping)]:
        worst = max(short, key=lambda solutions: summed_gap(solutions)[1])
        count = f" ({len(short)} of its {len(fits)} fits fell short.)" if len(fits) > 1 else ""
        warn(shortfall(type(model).__name__, worst, stopping, model) + count, ConvergenceWarning)
    return not short


def warn_of_null_hinges(model: Any, where: str, which: list[Any]) -> None:
    """Warn that the optimum is w = 0 for some classes or members, which `which` lists."""
    warn(
        f"{type(model).__name__}: the hinge loss has its optimum at w = 0 {where} "
        f"{listed(which, MOST_NAMED)}, so every row gets the same score. That is usual for a rare class "
        "that overlaps the others. To rank the rows, use class_weight='balanced', loss='squared_hinge' or "
        "LogisticRegression."
    )


def describe_separation(solutions: Sequence[SolverResult], model: Any) -> str:
    """A clause that says why there is no optimum, with the columns' names or else their numbers."""
    columns, each_alone = next(solution.separation for solution in solutions if solution.separation)
    names = given_names(model)
    named = listed(columns if names is None else [str(names[column]) for column in columns], MOST_NAMED)
    what = "the classes are separable, wholly or in part,"
    if isinstance(model, RegressorMixin):
        what = "some counts of zero are separated from the other rows"
    if not each_alone:
        return f"{what} by a combination of columns, most of all {named}"
    return f"{what} by each of the columns {named}" if columns[1:] else f"{what} by the column {named}"


def shortfall(name: str, solutions: Sequence[SolverResult], stopping: Stopping, model: Any = None) -> str:
    """The message for a fit that did not converge: the cause, and what to try."""
    reasons, gap = {solution.reason for solution in solutions}, summed_gap(solutions)[1]
    proved = f"with a proved gap of {gap:.2g}, above tol={stopping.tol:g}"
    is_regressor = isinstance(model, RegressorMixin)
    more_penalty = "raise alpha" if is_regressor else "lower C"
    if "separable" in reasons:
        advice = "Use an alpha above zero" if is_regressor else "Use a finite C"
        if getattr(model, "penalty_factor", None) is not None:
            advice += " and a penalty_factor above zero"
        return (
            f"{name} has no optimum: {describe_separation(solutions, model)}. Without a penalty, some "
            f"coefficients then grow without limit. {advice}, or remove the columns that cause this."
        )
    if "max_iter" in reasons:
        return f"{name} stopped at max_iter={stopping.max_iter} {proved}. Raise max_iter, or {more_penalty}."
    return (
        f"{name} stopped {proved}, because rounding errors hide further progress. "
        f"Raise tol, {more_penalty}, or centre and rescale the largest columns."
    )
