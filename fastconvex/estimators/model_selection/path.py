"""The regularisation path: fits along a grid of C, each starting from the one before."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..._kernels.arrays import EPSILON, Floats
from ...problem.problem_set import ProblemSet
from ...solvers.driver import Record, Stopping
from ...solvers.l1 import active_set
from ...solvers.solve import SolverResult
from ..fitting.fit import solve

NEGLIGIBLE_PENALTY = 1e-3  # of the gain over the null model. Below it, the rest of a path is nearly one model


class PathPoint(NamedTuple):
    place: int  # in the grid
    C: float
    solutions: list[SolverResult]  # one to each problem

    def without_duals(self) -> "PathPoint":
        """So that it holds nothing that grows with the rows."""
        bare = [each if each.duals is None else replace(each, duals=None) for each in self.solutions]
        return PathPoint(self.place, self.C, bare)


def follow_path(
    problems: ProblemSet, Cs: Floats, l1_ratio: float, stopping: Stopping, last: PathPoint | None = None
) -> Iterator[PathPoint]:
    """Each fit, from the smallest C up. `last` is a fit to go on from. The caller holds BLAS to one thread.

    Once the penalty is negligible, the rest are taken from the largest down, since one fit at the top
    then proves most of them. The same goes for a hinge's optimum at w = 0, which holds at every C or none.
    """
    waiting, end = np.argsort(Cs, kind="stable").tolist(), 0
    for point in _by_active_set(problems, Cs, list(waiting), l1_ratio, stopping):
        yield (last := point)
        del waiting[0]
    while waiting:
        place = waiting.pop(end)
        problems = problems.at(C := float(Cs[place]), l1_ratio)
        earlier = last.solutions if last else []
        proved = [_still_proved(each, C / last.C, stopping.tol) for each in earlier] if last else []
        solutions = solve(problems, stopping, [each.theta for each in earlier], proved).solutions
        yield (last := PathPoint(place, C, solutions))
        if all(_has_negligible_penalty(problems, each) for each in solutions):
            end = -1


def _by_active_set(
    problems: ProblemSet, Cs: Floats, order: list[int], l1_ratio: float, stopping: Stopping
) -> Iterator[PathPoint]:
    """The first points, for as long as that method applies."""
    rising = Cs[order][np.isfinite(Cs[order])]
    if not l1_ratio or problems.n_problems > 1 or problems.is_softmax or not len(rising):
        return
    problems.at(float(rising[-1]), l1_ratio)  # which refuses a C that is out of range
    if not active_set.applies(problem := problems.at(float(rising[0]), l1_ratio).problem(0), len(rising)):
        return
    proofs = active_set.solve(problem, rising / rising[0], stopping)
    for place, C, proof in zip(order, rising.tolist(), proofs, strict=False):
        history = [Record(proof.objective, proof.gap, 0.0)]
        yield PathPoint(place, C, [SolverResult(proof, "proved", history, (active_set.NAME,), None)])


def _still_proved(earlier: SolverResult, growth: float, tol: float) -> SolverResult | None:
    """If the loss or the penalty is next to nothing, the model is within `tol` at C times `growth` too.

    No pass is needed. The predictions stay as good only if the gap widens by little beside the gain.
    """
    if not 0 < growth < math.inf:
        return None
    proof = earlier.proof.rescaled(growth)
    if not (proof.gap <= tol and proof.gap - earlier.proof.gap <= tol * earlier.gain + 8 * EPSILON):
        return None
    history = [Record(proof.objective, proof.gap, 0.0)]
    return replace(earlier, proof=proof, reason="proved", history=history, solvers=(), duals=None)


def _has_negligible_penalty(problems: ProblemSet, solution: SolverResult) -> bool:
    penalty = solution.proof.penalty
    return penalty < NEGLIGIBLE_PENALTY * solution.gain * solution.objective or (
        not problems.spec.traits.is_smooth and penalty == 0
    )
