"""Dual coordinate ascent for a group of two-class problems on the same dense rows, as one-vs-rest makes.

Problem: for each, maximise sum of c_i d(a_i) - |X' r|^2 / 2 over duals r_i = c_i y_i a_i that sum to zero.

Method: a round is one sweep of all the rows, which the problems share, in single precision. A class among
many has few active rows, so each problem then sweeps a copy of its own until they are nearly solved. The
intercept is the multiplier of an augmented Lagrangian. A problem that gains too slowly leaves the group for
the solvers of the table.

Source: Hsieh, Chang, Lin, Keerthi and Sundararajan, "A dual coordinate descent method for large-scale linear
SVM" (2008), with the working sets of Joachims, "Making large-scale SVM learning practical" (1999).
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..._kernels import native
from ..._kernels.arrays import Floats
from ...certificate.primal import Primal
from ...certificate.proof import Candidate
from ...data.cost import LONGEST_CALL, NEGLIGIBLE_WORK
from ...problem.penalty import Penalty
from ...problem.problem import Problem
from ...runtime.workers import row_blocks
from ..iterate import Iterate, Iterates, Target
from ..linear_rate import steps_needed
from ..null_model import null_theta
from ..sampling import shuffled, spread_sample

NAME = "shared dual ascent"


class SharedAscentSettings(NamedTuple):
    # With fewer problems, a class is too large a share of the rows for few rows to be active.
    fewest_problems: int = 4
    # With fewer columns, a Newton step costs no more than a few sweeps.
    fewest_columns: int = 64
    # With more rows than this times problems times columns, Newton's method from a subsample is quicker.
    most_rows: float = 10
    # The intercept's rate, relative to the rows' mean squared length. With more, every step is shorter.
    intercept_rate: float = 0.3
    # The curvature that the intercept may add under a smooth loss, however short the rows are.
    harmless_curvature: float = 0.1
    # Rows with a margin this near to 1 may soon have a nonzero dual, so they count as active.
    band: float = 0.1
    # A row with less curvature than this, relative to the penalty's, is solved in one visit.
    active_curvature: float = 0.05
    # If a larger share of the rows is active, shared sweeps do as well and need no copy.
    most_active: float = 0.25
    # The most entries in the copy of one problem's active rows.
    most_copied: int = 1 << 24
    # The most visits to active rows in a round, for each row of X.
    most_visits: float = 4
    # Active rows are swept until this share of the gap is left. After that, the other rows hold the gap.
    reduction: float = 0.003
    # A row gets no step if its gap is below this fraction of an even share of the gap to be reached.
    negligible: float = 0.1
    # The goal is this share of the target gap, so that the predictions seldom need a second proof.
    goal_share: float = 0.3
    # A proof is tried even at this multiple of the goal. Large costs magnify rounding, which a proof may
    # remove.
    overestimate: float = 100
    # The smallest gap that single precision reaches reliably.
    finest_gap: float = 1e-9
    # The rounds after which the rate of convergence is judged.
    trial_rounds: int = 3
    # If more sweeps than this are expected in all, with the visits to active rows, Newton's method wins.
    most_sweeps: float = 40
    # The same for the hinge, whose other solvers are slower.
    most_hinge_sweeps: float = 100
    # A model is handed over only if its objective is below this multiple of the dual objective.
    worst_start: float = 5
    # After this many failed proofs, rounding must be the cause.
    most_proofs: int = 3


SETTINGS = SharedAscentSettings()


def applies(problem: Problem, count: int) -> bool:
    """Whether sharing pays for `count` problems like this one."""
    design = problem.design
    is_large = design.n_columns >= SETTINGS.fewest_columns and count * problem.pass_work > NEGLIGIBLE_WORK
    is_tall = design.n_rows > SETTINGS.most_rows * count * design.n_columns
    is_dense = design.storage.stores_zeros and design.storage.rows_are_contiguous
    is_soft_margin = (
        problem.loss.width == 1 and problem.penalty == Penalty(l2=1) and not problem.is_hard_margin
    )
    return count >= SETTINGS.fewest_problems and is_soft_margin and is_dense and is_large and not is_tall


def groups_of(count: int) -> list[range]:
    """Splits the problems into 2, 4, 8, ... groups of nearly equal size, so that threads finish together."""
    n_groups = max(1 << ((count - 1) // native.SHARED_SLOTS).bit_length(), 2)
    return [range(*ends) for ends in pairwise(count * group // n_groups for group in range(n_groups + 1))]


@dataclass
class _Progress:
    """The state of one problem in a group."""

    goal: float
    most_sweeps: float
    gaps: list[float] = field(default_factory=list)  # the relative gap that each shared sweep measured
    objective: float = math.inf
    sweeps: float = 1.0  # the last round's visits, divided by the number of rows

    @property
    def has_met_goal(self) -> bool:
        return bool(self.gaps) and self.gaps[-1] <= self.goal

    @property
    def wants_round(self) -> bool:
        if self.has_met_goal or len(self.gaps) <= SETTINGS.trial_rounds:
            return not self.has_met_goal
        return steps_needed(self.gaps, self.goal) * self.sweeps <= self.most_sweeps


class Group:
    """Problems that share sweeps. They are solved in order, and a round for one serves later ones too."""

    def __init__(self, problems: Sequence[Problem], gap: float) -> None:
        self.problems, self.design, self.random = problems, problems[0].design, np.random.default_rng(0)
        design = self.design
        self.method = native.SharedAscent(
            design.matrix,
            np.ones(design.n_columns) if design.scale is None else design.scale,
            [problem.loss.kernel for problem in problems],
            design.n_rows,
            np.array([null_theta(problem, problem.loss.class_costs)[-1, 0] for problem in problems]),
            intercept_rate=_intercept_rate(spread_sample(problems[0])) if design.intercept else 0.0,
            band=SETTINGS.band,
            curvature=SETTINGS.active_curvature,
        )
        most = SETTINGS.most_sweeps if problems[0].loss.is_smooth else SETTINGS.most_hinge_sweeps
        self.progress = [
            _Progress(max(SETTINGS.goal_share * gap, SETTINGS.finest_gap), most) for _ in problems
        ]
        self.negligible = np.zeros(native.SHARED_SLOTS)  # for each problem, a row's gap that earns no step

    def solve(self, slot: int, target: Target) -> Iterates:
        """If it gives up, it returns a start and its duals for the next solver, or None for both."""
        progress = self.progress[slot]
        for _ in range(SETTINGS.most_proofs):
            while progress.wants_round:
                self._round([k for k in range(slot, len(self.problems)) if self.progress[k].wants_round])
            theta, duals = self._theta(slot), self._duals(slot)
            if progress.gaps[-1] <= SETTINGS.overestimate * max(target.gap, progress.goal):
                yield Iterate(theta, progress.objective, 0.0, partial(Candidate, theta, duals)).checkpoint()
            goal = min(target.gap, SETTINGS.goal_share * progress.gaps[-1])
            if not progress.has_met_goal or goal < SETTINGS.finest_gap:
                break
            progress.goal = goal
        dual_estimate = progress.objective * (1 - progress.gaps[-1])
        is_useful = (
            dual_estimate > 0
            and Primal(self.problems[slot], theta).value < SETTINGS.worst_start * dual_estimate
        )
        return (theta, duals) if is_useful else (None, None)

    def _round(self, slots: list[int]) -> None:
        design, live, (gaps, losses) = self.design, np.array(slots), np.zeros((2, native.SHARED_SLOTS))
        order, work = shuffled(np.arange(design.n_rows), self.random), design.pass_work(len(live))
        self.method.begin_sweep(live)
        for start, stop in row_blocks(design.n_rows, work, most=work / LONGEST_CALL):
            design.workers.stop_if_cancelled()
            self.method.sweep(order[start:stop], live, self.negligible, gaps, losses)
        for slot in slots:
            progress = self.progress[slot]
            progress.objective = losses[slot] + self.problems[slot].penalty.value(self._theta(slot))
            progress.gaps.append(gaps[slot] / progress.objective)
            share = max(SETTINGS.reduction * progress.gaps[-1], SETTINGS.negligible * progress.goal)
            self.negligible[slot] = SETTINGS.negligible * share * progress.objective / design.n_rows
            progress.sweeps = 1 + self._sweep_active(slot, share * progress.objective) / design.n_rows

    def _sweep_active(self, slot: int, enough: float) -> int:
        """Returns the number of visits."""
        n_rows, n_columns = self.design.n_rows, self.design.n_columns
        most_active = min(SETTINGS.most_active * n_rows, SETTINGS.most_copied / n_columns)
        if not 0 < self.method.n_active(slot) <= most_active:
            return 0
        self.design.workers.stop_if_cancelled()
        most_visits = int(min(SETTINGS.most_visits * n_rows, LONGEST_CALL / n_columns))
        return self.method.sweep_active(slot, enough, most_visits, len(self.progress[slot].gaps) << 40)

    def _theta(self, slot: int) -> Floats:
        self.method.read_theta(slot, theta := np.empty((self.design.n_columns + 1, 1)))
        return theta

    def _duals(self, slot: int) -> Floats:
        self.method.read_alphas(slot, alphas := np.empty(self.design.n_rows))
        return (alphas * self.problems[slot].loss.signed_costs)[:, None]


def _intercept_rate(sample: Problem) -> float:
    squares = sample.design.row_squares(np.append(np.ones(sample.design.n_columns), 0))
    harmless = SETTINGS.harmless_curvature / (sample.loss.max_curvature * sample.loss.costs.mean())
    return float(max(SETTINGS.intercept_rate * squares.mean(), harmless))
