"""Block minimisation, for any loss with the L2 penalty on wide sparse data. An iteration is one pass.

Problem: maximise sum of c_i d(a_i) - |X' r|^2 / 2 over the duals r_i = c_i y_i a_i, which sum to zero.

Method: a pass reads blocks that are mixed afresh from all over the data, and improves each one's duals by a
few sweeps of coordinate ascent (sweeps.py). Between passes, the duals are kept in a temporary side file.
Under a loss with a flat region, the rows near the margin need many more visits, so they are kept until the
end of the pass, and solved together. The gap is a sum with one term for each row, so the sample in memory
gives an estimate of it and of the objective. Only the proof needs a pass of its own.

Source: Yu, Hsieh, Chang and Lin, "Large linear classification when data cannot fit in memory" (2010). For the
kept rows, Chang and Roth, "Selective block minimization for faster convergence of limited memory large-scale
linear models" (2011).
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from ..._kernels.arrays import EPSILON, Floats
from ...certificate.primal import Point, objective_of
from ...certificate.proof import Candidate
from ...problem.blocks import BlockProblem, InTurn, Subproblem
from ...problem.loss import EVERY_ROW
from ...problem.problem import Problem
from ..iterate import Iterate, Iterates, Target
from ..linear_rate import steps_needed
from .curvature import matrix_columns
from .drawn_rows import RowCopy, copied, joined
from .sweeps import Rows, Sweeper, slacks
from .working_set import rough_optimum


class BlockMinimisationSettings(NamedTuple):
    # The most sweeps of a block. More save few passes, and no time.
    block_sweeps: int = 3
    # The same for a smooth loss with a flat region, counted in visits for each row.
    shrinking_sweeps: int = 2
    # While each pass cuts the gap to this share, a block gets only one sweep.
    quick_rate: float = 1 / 8
    # A block gets another sweep while the last gained this share of what its first did.
    least_gain: float = 0.1
    # The rows that may be kept, in working sets. The rows with free duals alone can fill one.
    kept_factor: int = 2
    # A row whose slack is more typical errors than this is unlikely to move, and is not kept.
    kept_slack: float = 3
    # The visits to the kept rows, as a multiple of the number of all rows. They cost about a pass.
    hinge_visits: float = 2
    # The same for a smooth loss, whose rows converge sooner.
    smooth_visits: float = 1
    # The fewest passes from which the rate of convergence is judged.
    window: int = 8
    # The most such passes, so that it hands over before the driver finds it stalled.
    widest_window: int = 32
    # A model with a larger gap is not handed over, since the sample's optimum is a safer start.
    useful_gap: float = 0.01
    # If more passes than this are expected in all, Newton's method is quicker.
    most_passes: int = 100
    # The same for the hinge, which Newton's method must smooth.
    most_hinge_passes: int = 600


SETTINGS = BlockMinimisationSettings()


def suits(sample: Problem) -> bool:
    """Whether the data is sparse, and so wide that Newton's method would need a pass for each product."""
    is_wide = not sample.design.storage.stores_zeros and matrix_columns((sample.shape[0], 1)) is not None
    return is_wide and sample.penalty.is_l2 and not sample.is_hard_margin


def applies(problem: BlockProblem) -> bool:
    return problem.side_file is not None and suits(problem.sample)


def solve(problem: BlockProblem, target: Target, start: Floats | None) -> Iterates:
    """If it gives up, it returns a start for Newton's method."""
    most = SETTINGS.most_passes if problem.sample.loss.is_smooth else SETTINGS.most_hinge_passes
    ascent, gaps, caution = _Ascent(problem), list[float](), 1.0
    first = ascent.sweeper.theta.copy() if start is None else start
    objective = objective_of(problem, first) if start is None else ascent.resume(start)
    yield Iterate(first, objective, math.inf, partial(Candidate, first))
    while steps_needed(gaps, target.gap, SETTINGS.window, SETTINGS.widest_window) <= most:
        is_slow = bool(gaps) and gaps[-1] > SETTINGS.quick_rate ** len(gaps)
        theta, objective, gap = ascent.iterate(is_slow)
        if not math.isfinite(objective):
            break
        # If the fit is cut short here, its start may still be the better model.
        rival = start if gap > target.gap else None
        yield Iterate(theta, objective, caution * gap, partial(Candidate, theta, ascent.guess, rival=rival))
        if caution * gap <= target.gap:  # the proof fell short, so the sample lacks rows that hold the gap
            caution *= 2
        gaps.append(min([gap, *gaps[-1:]]))
    if gap < SETTINGS.useful_gap:
        return theta
    return problem.sample.design.centred(rough_optimum(problem.sample)) if start is None else start


class _Ascent:
    """The side file has each row's duals per unit of cost, and then its squared length."""

    def __init__(self, problem: BlockProblem) -> None:
        self.problem = problem
        self._begin_afresh()

    def _begin_afresh(self) -> None:
        problem = self.problem
        assert problem.side_file is not None
        self.sweeper, self.file = Sweeper(problem), problem.side_file(problem.sample.loss.width + 1)

    def resume(self, start: Floats) -> float:
        """Begins from the start's duals, if they are better than zeros. Returns the start's objective."""
        penalty = self.problem.penalty
        loss, rows_part, correlations = self.problem.map_reduce(partial(self._take_duals, start))
        self.sweeper.resume(start, correlations)
        theta = self.sweeper.theta
        # The dual objective, if the slow coefficients were fixed. At zero duals it is zero or more.
        if not rows_part - float(np.vdot(theta, correlations)) + penalty.value(theta) > 0:
            self._begin_afresh()
        return penalty.value(start) + loss

    def iterate(self, is_slow: bool) -> tuple[Floats, float, float]:
        """The model after one more pass, with estimates of its objective and its gap."""
        rows_part, parts = self.problem.map_reduce(InTurn(partial(self._visit, is_slow)))
        if parts:
            kept = joined(self.problem, parts, self.problem.sample.design.centre)
            parts.clear()  # or else the rows would be held twice
            rows_part -= _dual_value(rows := self._loaded(kept))
            visits = SETTINGS.smooth_visits if kept.loss.is_smooth else SETTINGS.hinge_visits
            self.sweeper.settle(rows, visits * self.problem.n_rows)
            rows_part += self._saved(kept, rows)
        return self._estimates(rows_part)

    def guess(self, point: Point) -> Floats:
        assert isinstance(point.problem, Subproblem)
        return self._duals(point.problem)

    def _take_duals(self, start: Floats, block: Subproblem) -> tuple[float, float, Floats]:
        point = Point(block, start)
        rows = Rows(block, point.duals, self.sweeper.row_squares(block), point.scores)
        return point.value, self._saved(block, rows), point.correlations

    def _visit(self, is_slow: bool, block: Subproblem) -> tuple[float, list[RowCopy]]:
        """The block's part of the dual objective, and its share of the rows to keep."""
        rows = self._loaded(block)
        if not block.loss.has_flat_region:
            first_gain = self.sweeper.improve(rows)
            for _ in range(SETTINGS.block_sweeps - 1 if is_slow else 0):
                if self.sweeper.improve(rows) <= SETTINGS.least_gain * first_gain:
                    break
            return self._saved(block, rows), []
        n_rows = block.design.n_rows
        # A hinge gains little from more sweeps here, since its free rows will be kept.
        sweeps = SETTINGS.shrinking_sweeps if is_slow and block.loss.is_smooth else 1
        self.sweeper.settle(rows, sweeps * n_rows)
        share = SETTINGS.kept_factor * self.problem.most_rows / self.problem.n_rows
        slack, room = slacks(rows, EVERY_ROW), math.ceil(share * n_rows)
        limit = np.partition(slack, room)[room] if room < n_rows else math.inf
        near = np.flatnonzero(slack < min(limit, SETTINGS.kept_slack))
        return self._saved(block, rows), [copied(block, near)] if len(near) else []

    def _estimates(self, rows_part: float) -> tuple[Floats, float, float]:
        """The gap is the sum of the Fenchel-Young gaps of the penalty and of each row's loss."""
        sample, penalty = self.problem.sample, self.problem.penalty
        assert isinstance(sample, Subproblem)
        theta, correlations = self.sweeper.theta.copy(), self.sweeper.correlations
        scores, duals = sample.design.scores(theta), sample.loss.clip(self._duals(sample), EVERY_ROW)
        by_rows = sample.summed_loss(scores) + np.vdot(duals, scores)
        by_rows -= sample.loss.kernel.dual_value(duals, 0, len(duals))
        excess = abs(float(by_rows)) + penalty.value(correlations - theta)
        dual = rows_part - penalty.conjugate(correlations) - float(theta[-1] @ correlations[-1])
        imbalance = float((np.abs(correlations[-1]) / self.problem.class_costs).max())  # what balancing costs
        gap = excess / dual + imbalance + EPSILON if dual > 0 else math.inf
        return theta, max(dual + excess, penalty.value(theta)), gap

    def _duals(self, block: Subproblem) -> Floats:
        return self.file.read(block.numbers)[:, :-1] * block.loss.costs[:, None]

    def _loaded(self, block: Subproblem) -> Rows:
        stored = self.file.read(block.numbers)
        duals, squares = stored[:, :-1] * block.loss.costs[:, None], stored[:, -1].copy()
        if not squares.any():
            squares = self.sweeper.row_squares(block)
        return Rows(block, duals, squares, np.empty_like(duals))

    def _saved(self, block: Subproblem, rows: Rows) -> float:
        """Returns the rows' part of the dual objective."""
        alphas = rows.duals / block.loss.costs[:, None]
        self.file.write(block.numbers, np.column_stack([alphas, rows.squares]))
        return _dual_value(rows)


def _dual_value(rows: Rows) -> float:
    loss = rows.problem.loss
    return loss.kernel.dual_value(loss.clip(rows.duals, EVERY_ROW), 0, len(rows.duals))
