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

NEGLIGIBLE_PENALTY = 1e-3  # of the gain over the null model. Below it, a larger C hardly changes the model


class PathPoint(NamedTuple):
    position: int  # in the grid
    C: float
    solutions: list[SolverResult]  # one for each problem

    def without_duals(self) -> "PathPoint":
        """A copy without the dual variables, whose size grows with the rows."""
        bare = [each if each.duals is None else replace(each, duals=None) for each in self.solutions]
        return PathPoint(self.position, self.C, bare)


def follow_path(
    problems: ProblemSet, Cs: Floats, l1_ratio: float, stopping: Stopping, last: PathPoint | None = None
) -> Iterator[PathPoint]:
    """Yield the fit at each C, from the smallest up. `last` is an earlier fit from which to continue.

    Once the penalty is negligible, the remaining values are fitted from the largest down, because the fit at
    the largest C then proves most of them. The same holds once a hinge's optimum is w = 0, which is so at
    every C or at none. The caller must hold BLAS to one thread.
    """
    waiting, end = np.argsort(Cs, kind="stable").tolist(), 0
    for point in _by_active_set(problems, Cs, list(waiting), l1_ratio, stopping):
        yield (last := point)
        del waiting[0]
    while waiting:
        position = waiting.pop(end)
        problems = problems.at(C := float(Cs[position]), l1_ratio)
        earlier = last.solutions if last else []
        proved = [_still_proved(each, C / last.C, stopping.tol) for each in earlier] if last else []
        solutions = solve(problems, stopping, [each.theta for each in earlier], proved).solutions
        yield (last := PathPoint(position, C, solutions))
        if all(_has_negligible_penalty(problems, each) for each in solutions):
            end = -1


def _by_active_set(
    problems: ProblemSet, Cs: Floats, order: list[int], l1_ratio: float, stopping: Stopping
) -> Iterator[PathPoint]:
    """Yield the first points of an L1 path, for as long as the active-set method can prove them."""
    rising = Cs[order][np.isfinite(Cs[order])]
    if not l1_ratio or problems.n_problems > 1 or problems.is_softmax or not len(rising):
        return
    problems.at(float(rising[-1]), l1_ratio)  # raises an error if that C is out of range
    if not active_set.applies(problem := problems.at(float(rising[0]), l1_ratio).problem(0), len(rising)):
        return
    proofs = active_set.solve(problem, rising / rising[0], stopping)
    for position, C, proof in zip(order, rising.tolist(), proofs, strict=False):
        history = [Record(proof.objective, proof.gap, 0.0)]
        yield PathPoint(position, C, [SolverResult(proof, "proved", history, (active_set.NAME,), None)])


def _still_proved(earlier: SolverResult, growth: float, tol: float) -> SolverResult | None:
    """The earlier solution with a proof at C times `growth`, or None if it may not be good enough there.

    A proof can be rescaled without a pass over the data, and stays within `tol` if either the loss or the
    penalty is tiny. The predictions stay settled only if the gap grows little relative to the model's gain
    over the null model.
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
