"""Dual coordinate ascent, for any loss with the L2 penalty, when there are too many columns to factorise.

Problem: maximise sum of c_i d(a_i) - |X' r|^2 / 2 over the duals r_i = c_i y_i a_i, which sum to zero.

Method: visit rows in a random order, and solve for one row's duals at a time. That is quick when rows are
nearly orthogonal, which the intercept and a few heavy columns spoil. So during a sweep, the coefficient of
such a "slow" column moves by only a fraction (its rate) of the change in X' r, and it catches up between
sweeps. That is the proximal method of multipliers. Under a weak penalty, every column is slow.

An epoch makes about as many visits as there are rows, with shrinking, and with further visits to the rows
that moved most. An iteration is a few epochs, and a pass that measures the gap.

Source: Hsieh, Chang, Lin, Keerthi and Sundararajan, "A dual coordinate descent method for large-scale linear
SVM" (2008), and Rockafellar, "Augmented Lagrangians and applications of the proximal point algorithm" (1976).
"""

import math
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ..._kernels import native
from ..._kernels.arrays import EPSILON, Floats, Indices
from ...certificate.primal import Point, Primal
from ...certificate.proof import Candidate
from ...data.cost import NEGLIGIBLE_WORK, ROW_WORK, factor_work
from ...problem.loss import EVERY_ROW
from ...problem.problem import Problem
from ..iterate import Iterate, Iterates, Target
from ..linalg.preconditioner import LARGEST_FACTOR, ROWS_PER_UNKNOWN
from ..linear_rate import steps_needed
from ..null_model import null_theta
from ..sampling import shuffled
from ..smooth.settings import SETTINGS as NEWTON
from .heavy_columns import balanced, heaviest, rates_and_squares
from .settings import SETTINGS
from .sweeps import Sweeps


def applies(problem: Problem) -> bool:
    """Whether a single factorisation would cost more than the passes that dual ascent may need."""
    design = problem.design
    side = min(design.n_rows, design.n_columns)
    work = min(design.n_rows, ROWS_PER_UNKNOWN * side) * design.storage.gram_work(side) + factor_work(side)
    is_costly = side > LARGEST_FACTOR or work > NEWTON.factor_work * design.pass_work(1) + NEGLIGIBLE_WORK
    return problem.penalty.is_l2 and is_costly and design.storage.rows_are_contiguous


def solve(problem: Problem, target: Target, start: Floats | None, duals: Floats | None = None) -> Iterates:
    """If it gives up, it returns the best start that it knows for the next solver."""
    is_dense = problem.design.storage.stores_zeros
    hinge_patience = SETTINGS.hinge_patience if is_dense else SETTINGS.sparse_hinge_patience
    patience = SETTINGS.patience if problem.loss.is_smooth else hinge_patience
    ascent, gaps, epochs = _Ascent(problem, start, duals), list[float](), 1
    while True:
        model = ascent.evaluated()
        theta, objective = model.theta, model.value
        guess, dual, noiseless = ascent.best_duals(objective / (1 + target.gap))
        yield Iterate(theta, objective, _gap(objective, dual), partial(Candidate, model, guess))
        gap = _gap(objective, noiseless)
        fall = (gaps[-1] / gap) ** (1 / epochs) if gaps else math.inf
        gaps += [min([gap, *gaps[-1:]])] * epochs
        if steps_needed(gaps, target.gap, SETTINGS.window + 1) > patience:
            return theta if gap < 10 else start
        if problem.loss.has_flat_region:  # each epoch takes a pass anyway, for shrinking
            epochs = 1 + len(gaps) // SETTINGS.long_ascent
        else:
            epochs = _next_epochs(gap, fall, target.gap)
        ascent.iterate(epochs, is_stalling=not fall > SETTINGS.stalling_fall)


def trial(
    problem: Problem, target: Target, start: Floats | None, duals: Floats | None, most: float
) -> Iterates:
    """Runs before a method with a costly set-up, while it is on course to finish in `most` iterations."""
    gaps: list[float] = []
    for iterate in solve(problem, target, start, duals):
        yield iterate
        gaps.append(min([iterate.expected_gap, *gaps[-1:]]))
        if steps_needed(gaps, target.gap) > most:
            return


class _Ascent:
    def __init__(self, problem: Problem, start: Floats | None, duals: Floats | None) -> None:
        self.problem, self.random = problem, np.random.default_rng(0)
        # A hinge's null model puts the larger class on its kink, where even a tiny curvature slows the
        # ascent.
        loss = problem.loss
        null_intercept = 0 if loss.is_smooth else null_theta(problem, loss.class_costs)[-1, 0]
        curvature = min(loss.max_curvature, 10) * float(loss.costs.mean()) / loss.width  # of one class
        harmless = 0.0 if null_intercept else SETTINGS.harmless_curvature / curvature
        rates, self.row_squares = problem.design.remembered(rates_and_squares, harmless)
        self.heaviest = heaviest(rates) if loss.width == 1 else np.empty(0, np.int64)
        heavy = np.append(rates[:-1] < 1, problem.design.intercept)
        if (common := _common_rate(problem, self.row_squares)) < 1:
            rates, self.row_squares = common * rates, common * self.row_squares
        is_slow = np.append(rates[:-1] < 1, problem.design.intercept)
        self.heaviest_places = np.searchsorted(np.flatnonzero(is_slow), self.heaviest)
        self.slow = _as_slice(np.flatnonzero(is_slow))
        self.sweeps = Sweeps(problem, rates, self.slow, self.row_squares)
        self.is_weight = (np.arange(len(rates)) < problem.design.n_columns)[self.slow, None]
        self.retained = 1 - self.is_weight * self.sweeps.rates[self.slow, None]
        self.epochs, self.next_pairing = 0, SETTINGS.window // 2
        self.every_row = np.arange(problem.design.n_rows)
        if start is not None and self._resume(start, duals, heavy):
            return
        self.theta, self.duals = np.zeros(problem.shape), np.zeros((problem.design.n_rows, loss.width))
        self.correlations = self.theta[self.slow].copy()  # X' duals, in the slow columns
        if null_intercept and rates[-1] * loss.class_costs.sum() < SETTINGS.least_intercept_step:
            self.theta[-1] = null_intercept

    def _resume(self, start: Floats, duals: Floats | None, heavy: NDArray[np.bool_]) -> bool:
        """Starts from the given duals, or else the start's. Returns whether they are better than zeros."""
        problem = self.problem
        if duals is None or duals.shape != (problem.design.n_rows, problem.loss.width):
            point = Point(problem, start)
            self.duals, self.theta = point.duals.copy(), point.correlations.copy()
        else:
            self.duals = problem.loss.clip(duals, EVERY_ROW)
            self.theta = problem.design.rmatvec(self.duals)
        self.correlations, self.theta[heavy] = self.theta[self.slow].copy(), start[heavy]
        return self.dual_estimate(holding_slow=True) > 0

    def evaluated(self) -> Primal:
        """The current model with its objective. Its scores are kept for the sweeps."""
        model = Primal(self.problem, self.theta)
        self.scores = model.scores.copy()
        return model

    def dual_estimate(self, holding_slow: bool = False) -> float:
        """The dual objective, with the intercept as the multiplier of its constraint. It is no bound.

        With `holding_slow`, it is the dual of the problem in which all slow coefficients are fixed.
        """
        design, kernel = self.problem.design, self.problem.loss.kernel
        rows_part = sum(design.over_rows(partial(kernel.dual_value, self.duals), self.duals.size * ROW_WORK))
        held = self.theta[self.slow]
        terms = held * (self.correlations - held) if holding_slow else (self.correlations**2 - held**2) / 2
        slow_part = np.where(self.is_weight, terms, held * self.correlations).sum()
        return rows_part - self.problem.penalty.value(self.theta) - float(slow_part)

    def best_duals(self, enough: float) -> tuple[Floats, float, float]:
        """Duals for a proof, their dual estimate, and that estimate without the heaviest columns' noise.

        The last shows the true progress. Once it is `enough`, the noise is removed from the duals too.
        """
        dual, columns = self.dual_estimate(), self.heaviest
        excess = self.correlations[self.heaviest_places, 0] - self.theta[columns, 0]
        noiseless = dual + float(excess @ excess) / 2
        if len(columns) and noiseless >= enough:
            excess = np.append(excess, self.problem.design.intercept * self.correlations[-1, 0])
            duals, cost = balanced(self.problem, self.duals, self.row_squares, columns, excess)
            if noiseless - cost >= min(dual, enough):
                return duals, noiseless - cost, noiseless
        return self.duals, dual, noiseless

    def iterate(self, epochs: int, is_stalling: bool) -> None:
        design = self.problem.design
        steps = design.scaled(self.sweeps.rates)[self.slow, None]
        self.theta = design.scaled(self.theta)  # the kernels read X in the user's units
        self.offsets = self.theta[self.slow] - steps * self.correlations  # sweeps leave this difference fixed
        if is_stalling and self.epochs >= self.next_pairing and self.sweeps.has_stiff_rows:
            self._sweep_and_pair()
        self.epochs += epochs
        for epoch in range(epochs):
            if epoch and self.problem.loss.has_flat_region:  # shrinking needs fresh scores to bring rows back
                self.scores = design.scores(design.scaled(self.theta, -1))
            active, visits = self.every_row, 0
            for _ in range(SETTINGS.most_sweeps):
                active = self._shrunk(active)
                visits += self._sweep_and_revisit(active)
                if visits >= 0.9 * len(self.every_row):
                    break
        self.correlations = (self.theta[self.slow] - self.offsets) / steps
        self.theta = design.scaled(self.theta, -1)
        # The intercept's rounding errors may dwarf the duals' sum, so it is summed afresh.
        if design.intercept:
            native.column_totals(self.duals, self.correlations[-1])

    def _shrunk(self, rows: Indices) -> Indices:
        if not (loss := self.problem.loss).has_flat_region:
            return rows
        kept = np.empty_like(rows)
        found = native.shrink_active_set(loss.kernel, self.duals, self.scores, SETTINGS.shrinking, rows, kept)
        return kept[:found] if found else rows

    def _sweep_and_revisit(self, rows: Indices) -> int:
        """Returns the number of visits. Rows are revisited for as long as that repays the time."""
        order, overhead = shuffled(rows, self.random), SETTINGS.sweep_work / self.sweeps.row_work
        self._catch_up()
        gains, visits = self.sweeps.visit(order, self.theta, self.duals, self.scores), len(order)
        enough, budget = SETTINGS.revisit_gain * gains.mean(), SETTINGS.revisit_budget * len(rows)
        pairing = SETTINGS.first_pairing
        for revisit in range(1, SETTINGS.most_revisits + 1):
            order = order.compress(has_moved := gains > enough)
            if budget <= 0 or not gains @ has_moved > enough * (len(order) + overhead):
                break
            if revisit == pairing:  # rows that go on moving are often near duplicates
                self.sweeps.visit_pairs(order, self.theta, self.duals, self.random)
                pairing *= 2
            if len(order) > len(rows) / 100:  # fewer rows could not absorb the update
                self._catch_up()
            gains = self.sweeps.visit(order, self.theta, self.duals, self.scores)
            visits, budget = visits + len(order), budget - len(order) - overhead
        return visits

    def _sweep_and_pair(self) -> None:
        """A sweep, and then steps on pairs of near duplicates among the rows whose scores moved most.

        The steps of a long row are too short to earn it the revisits in which pairs are usually sought.
        """
        order = shuffled(self.every_row, self.random)
        moves = self.sweeps.visit(order, self.theta, self.duals, self.scores) * self.row_squares[order]
        order = order.compress(moves > SETTINGS.revisit_gain * moves.mean())
        pairs = self.sweeps.visit_pairs(order, self.theta, self.duals, self.random)
        if pairs <= SETTINGS.many_pairs * len(order):
            self.next_pairing = 2 * self.epochs

    def _catch_up(self) -> None:
        """The multipliers' update: slow coefficients move towards X' duals, at their rates."""
        held = self.theta[self.slow]
        before, self.offsets = self.offsets, self.retained * held
        held -= before
        held += self.offsets
        self.theta[self.slow] = held


def _as_slice(places: Indices) -> Indices | slice:
    """Places 0, 1, 2, ... become a slice, through which they are read many times faster."""
    return slice(len(places)) if len(places) and places[-1] == len(places) - 1 else places


def _common_rate(problem: Problem, row_squares: Floats) -> float:
    """A factor on every column's rate. It is below 1 if the penalty is weak and catching up is cheap."""
    if problem.design.storage.stores_zeros:  # dense rows come here only if they are nearly orthogonal
        return 1.0
    is_cheap = problem.pass_work > SETTINGS.catch_up_work * math.prod(problem.shape)
    is_stiff = problem.loss.costs @ row_squares > SETTINGS.stiff_row * len(row_squares)
    return SETTINGS.common_rate if is_cheap and is_stiff else 1.0


def _gap(objective: float, dual: float) -> float:
    return abs(objective / dual - 1) + EPSILON if dual > 0 else math.inf


def _next_epochs(gap: float, fall: float, wanted: float) -> int:
    """The epochs until the gap is measured again, if it falls by a factor `fall` in each.

    It rounds down, since an epoch too many costs more than a measurement.
    """
    fall = fall if 0 < fall < math.inf else SETTINGS.first_fall
    needed = math.log(min(gap, 0.1) / max(wanted, EPSILON)) / math.log(max(fall, 2))
    return int(min(max(needed, 1), SETTINGS.most_epochs))
