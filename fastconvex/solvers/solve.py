"""From problems to proved models in the user's own coordinates."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import numpy as np

from .._kernels.arrays import Floats
from ..certificate.proof import Candidate, Certifier, Proof
from ..problem.blocks import BlockProblem
from ..problem.problem import Problem
from ..runtime.blas import single_threaded_blas
from ..runtime.progress import ProgressBar
from ..runtime.workers import Workers
from .driver import Reason, Record, Report, Stopping, drive
from .free_columns import with_feasible_duals
from .hinge.separation import HullsMeet, overlap_error
from .iterate import Iterate, Iterates, Target
from .one_vs_rest import shared_ascent
from .sampling import is_usable_start
from .stopping.rule import drive_until_settled
from .stopping.separating_columns import Separation, separation_of
from .table import Succession

Shared = Callable[[Target], Iterates]  # one problem's view of a solver that solves several together
Watch = Callable[[Floats, float], bool]  # sees each iterate's theta and objective; True ends the iterations


@dataclass(frozen=True)
class SolverResult:
    proof: Proof
    reason: Reason
    history: list[Record]
    solvers: tuple[str, ...]  # the names of those that ran, in order
    duals: Floats | None  # those that gave the bound, if the rows are in memory
    gain: float = 0.0  # 1 - objective / the null model's, in a fit that stops on its predictions
    separation: Separation | None = None

    @property
    def theta(self) -> Floats:
        return self.proof.theta

    @property
    def objective(self) -> float:
        return self.proof.objective

    @property
    def bound(self) -> float:
        return self.proof.bound


def solve_all(
    make_problem: Callable[[int], Problem],
    starts: Sequence[Floats | None],
    stopping: Stopping,
    workers: Workers,
    verbose: bool = False,
    watch: Watch | None = None,
    duals: Sequence[Floats | None] = (),
    groups: Sequence[range] = (),
    keeps_duals: bool = True,
) -> list[SolverResult]:
    """Solves one problem in memory for each start. With enough of them, each thread takes whole problems.

    `duals` are those that came with the starts, if any did. `groups` come from `shared_groups`, and their
    solver ignores the starts. Without `keeps_duals`, the results hold nothing that grows with the rows.
    """
    bar = ProgressBar(len(starts), stopping.tol, shown=verbose)

    def solve_one(number: int, problem: Problem, shared: Shared | None = None) -> SolverResult:
        start = starts[number]
        if start is not None and not is_usable_start(problem, start := problem.design.centred(start)):
            start = None
        start_duals = duals[number] if len(duals) == len(starts) else None
        try:
            blocks = BlockProblem.in_memory(problem)
            result = solve(blocks, start, stopping, bar.reporter(number), watch, start_duals, shared)
        except HullsMeet as evidence:
            raise overlap_error(problem.design, evidence.duals) from None
        return result if keeps_duals else replace(result, duals=None)

    def problem_on(own: Workers, number: int) -> Problem:
        problem = make_problem(number)
        return replace(problem, design=problem.design.using(own))

    def solve_alone(number: int) -> SolverResult:
        return solve_one(
            number, problem_on(workers.alone(), number) if side_by_side else make_problem(number)
        )

    def solve_group(place: int, own: Workers) -> list[SolverResult]:
        problems = [problem_on(own, number) for number in groups[place]]
        group = shared_ascent.Group(problems, stopping.tol)
        parts = [partial(group.solve, slot) for slot in range(len(problems))]
        return list(map(solve_one, groups[place], problems, parts))

    side_by_side = len(starts) >= workers.threads > 1
    # Trial steps may overflow. Whatever is kept is checked.
    with single_threaded_blas(), np.errstate(all="ignore"), bar:
        if groups:
            return list(chain.from_iterable(workers.spread(solve_group, len(groups))))
        return (workers if side_by_side else Workers()).map(solve_alone, range(len(starts)))


def shared_groups(make_problem: Callable[[int], Problem], count: int, stopping: Stopping) -> list[range]:
    """Groups problems that differ only in their labels and costs. The list is empty unless sharing pays."""
    if count < 2 or not stopping.max_iter or not (problem := make_problem(0)).is_plain:
        return []
    return shared_ascent.groups_of(count) if shared_ascent.applies(problem, count) else []


def solve(
    problem: BlockProblem,
    start: Floats | None,
    stopping: Stopping,
    report: Report | None = None,
    watch: Watch | None = None,
    start_duals: Floats | None = None,
    shared: Shared | None = None,
) -> SolverResult:
    """Solves and proves one problem. `start` is in the design's centred and scaled coordinates."""
    target, certifier, solvers = Target(stopping.tol), Certifier(problem), Succession(start_duals)
    iterates: Iterator[Iterate] = (
        _after(shared, solvers, problem, target) if shared else solvers.run(problem, target, start)
    )
    iterates = with_feasible_duals(problem, iterates)
    if certifier.null_objective == 0 and not (null := problem.sample.null_model())[:-1].any():
        # Solvers divide by the objective.
        iterates = iter([Iterate(null, 0.0, 0.0, partial(Candidate, null))])
    if watch:
        iterates = _watched(problem.sample, iterates, watch)
    if stopping.on_predictions:
        reason, history, gain = drive_until_settled(iterates, certifier, target, stopping, report)
    else:
        (reason, history), gain = drive(iterates, certifier, target, stopping, None, report), 0.0
    proof = certifier.proof()
    if reason in ("proved", "flat") and (proof.gap if reason == "proved" else certifier.doubt) > stopping.tol:
        reason = "stalled"  # the final allowance for rounding has taken the gap above tol
    if history:
        history[-1] = Record(proof.objective, proof.gap, history[-1].seconds)
    separation = separation_of(certifier.theta, problem) if reason == "separable" else None
    return SolverResult(proof, reason, history, tuple(solvers.names), certifier.duals, gain, separation)


def _after(shared: Shared, solvers: Succession, problem: BlockProblem, target: Target) -> Iterates:
    """The table's solvers take over if the shared one gives up."""
    solvers.names.append(shared_ascent.NAME)
    start, solvers.start_duals = yield from shared(target)
    yield from solvers.run(problem, target, start)


def _watched(problem: Problem, iterates: Iterator[Iterate], watch: Watch) -> Iterator[Iterate]:
    for iterate in iterates:
        theta = iterate.lift(iterate.theta) if iterate.lift else iterate.theta
        is_last = watch(problem.design.uncentred(theta), iterate.objective)
        yield iterate
        if is_last:
            return
