"""Newton's method with exact Hessians, for a two-class problem small enough to be copied into cache.

Problem: minimise |w|^2 / 2 + sum of c_i loss(m_i), for a smooth loss.

Method: each step is wholly native (csrc/solvers/small_newton.hpp), since the time would otherwise go to
Python. It has none of the safeguards of newton.py, which takes over at the first trouble.

Source: Boyd and Vandenberghe, "Convex Optimization" (2004), section 9.5.
"""

import math
from functools import partial

import numpy as np

from ..._kernels import native
from ..._kernels.arrays import Floats
from ...certificate.proof import Candidate
from ...data.cost import dense_step_work
from ...problem.penalty import Penalty
from ...problem.problem import Problem
from ..dual.row_space import RowSpaceProblem
from ..iterate import Iterate, Iterates, Target

MOST_ENTRIES = 1 << 17  # of X and 6 work arrays, which then fit in the second-level cache
MOST_WORK = 1e7  # of one step. Past this, sampled Hessians win
MOST_STEPS, MOST_PROOFS = 30, 4  # a well-posed problem needs about 8 and 1
SURE_FALL = 0.9  # steps that each leave less than this share of the expected gap are making real progress


def applies(problem: Problem) -> bool:
    rows, side = problem.design.n_rows, problem.shape[0]
    is_small = rows * (side + 6) <= MOST_ENTRIES and dense_step_work(rows, side) <= MOST_WORK
    is_smooth_binary = problem.loss.width == 1 and problem.loss.is_smooth
    return is_small and is_smooth_binary and problem.penalty == Penalty(l2=1)


def solve(problem: Problem, target: Target, start: Floats | None) -> Iterates:
    design, proofs, is_reduced = problem.design, 0, isinstance(problem, RowSpaceProblem)
    first = problem.null_model() if start is None else start
    method = native.SmallNewton(design.finite(design.dense_rows()), problem.loss.kernel, first)
    for _ in range(MOST_STEPS):
        theta, duals = np.empty(problem.shape), np.empty((design.n_rows, 1))
        objective, decrement = method.measure(theta, duals)
        if not (0 < objective < math.inf and 0 <= decrement < math.inf):
            return
        expected_gap = decrement / 2 / objective
        candidate = partial(_candidate, problem, theta, duals)
        yield Iterate(theta, objective, expected_gap, candidate, is_cheap=True)
        proofs += expected_gap <= target.gap
        design.workers.stop_if_cancelled()
        if proofs == MOST_PROOFS or not method.step():
            return
        # In a row space a report costs more than a step, so the steps up to the target count as one.
        while is_reduced and target.gap < method.expected_gap() < SURE_FALL * expected_gap:
            expected_gap = method.expected_gap()
            if not method.step():
                break


def _candidate(problem: Problem, theta: Floats, duals: Floats) -> Candidate:
    return Candidate(theta, duals * np.sign(problem.loss.signed_costs)[:, None])
