"""An interior-point method, for a soft-margin hinge problem small enough to be copied into cache.

Problem: minimise |w|^2 / 2 + sum of c_i s_i, subject to m_i + s_i >= 1 and s_i >= 0.

Method: predictor-corrector steps, each wholly native (csrc/solvers/interior_point.hpp), since the time would
otherwise go to Python. The last digits cost only a step or two, and show exactly which rows are support
vectors, so no proof is offered before them.

Source: Mehrotra, "On the implementation of a primal-dual interior point method" (1992), as Ferris and Munson
apply it in "Interior-point methods for massive support vector machines" (2002).
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from ..._kernels import native
from ..._kernels.arrays import Floats
from ...certificate.proof import Candidate
from ...data.cost import dense_step_work
from ...problem.penalty import Penalty
from ...problem.problem import Problem
from ..driver import FINEST
from ..iterate import Iterate, Iterates, Target


class InteriorPointSettings(NamedTuple):
    # The most entries of X and 16 work arrays, which then fit in the second-level cache.
    most_entries: int = 1 << 18
    # With more work than this in a step, the augmented Lagrangian's sparser steps win.
    most_work: float = 3e7
    # It usually takes about 15 steps.
    most_steps: int = 100
    # After this many failed proofs, rounding must be the cause.
    most_proofs: int = 3
    # Within this many steps, the complementarity must fall to a quarter.
    window: int = 10
    # At this gap, the support vectors can be told from the other rows.
    identifying_gap: float = 1e-10
    diverged_gap: float = 1e20


SETTINGS = InteriorPointSettings()


def applies(problem: Problem) -> bool:
    rows, side = problem.design.n_rows, problem.shape[0]
    entries = rows * (side + 16)
    is_small = entries <= SETTINGS.most_entries and dense_step_work(rows, side) <= SETTINGS.most_work
    is_soft_hinge = not problem.loss.is_smooth and not problem.is_hard_margin
    return is_small and is_soft_hinge and problem.penalty == Penalty(l2=1)


def solve(problem: Problem, target: Target, start: Floats | None) -> Iterates:
    """Ends early if rounding defeats it, which leaves the problem to another method."""
    design, proofs, gaps = problem.design, 0, list[float]()
    method = native.InteriorPoint(design.finite(design.dense_rows()), problem.loss.signed_costs)
    for _ in range(SETTINGS.most_steps):
        theta = np.empty(problem.shape)
        objective, complementarity = method.measure(theta)
        gap = complementarity / max(objective, 1e-300)
        is_identified = gap <= SETTINGS.identifying_gap
        candidate = partial(_candidate, problem, method, theta, is_identified)
        yield Iterate(theta, objective, gap if is_identified else max(gap, 2 * target.gap), candidate)
        gaps.append(complementarity)
        if len(gaps) > SETTINGS.window and not gaps[-1] < gaps[-1 - SETTINGS.window] / 4:
            return  # progress is slow, as when one row outweighs the rest
        proofs += gap <= min(max(target.gap, FINEST), SETTINGS.identifying_gap)
        design.workers.stop_if_cancelled()
        if proofs == SETTINGS.most_proofs or not gap < SETTINGS.diverged_gap or not method.step():
            return


def _candidate(problem: Problem, method: native.InteriorPoint, theta: Floats, at_vertex: bool) -> Candidate:
    duals = np.empty((problem.design.n_rows, 1))
    method.guess_duals(at_vertex, duals)
    duals[:, 0] *= np.sign(problem.loss.signed_costs)
    return Candidate(theta, duals)
