"""Newton's method on blocks, for every loss and penalty. An iteration with a full step takes one pass.

Problem: minimise penalty(w) + sum of c_i loss(m_i), from sums over blocks that keep nothing between passes.

Method: a pass sums the objective, the gradient and a subsampled Hessian, and step.py minimises that quadratic
model. A kink is smoothed first (softplus.py). Once few rows have curvature, working_set.py finishes on them.

Source: Roosta-Khorasani and Mahoney, "Sub-sampled Newton methods" (2019). For L1, Lee, Sun and Saunders,
"Proximal Newton-type methods for minimizing composite functions" (2014).
"""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ..._kernels.arrays import Floats, Indices
from ...certificate.primal import objective_of
from ...certificate.proof import Candidate
from ...data.cost import NEGLIGIBLE_OUT_OF_CORE, hessian_row_work
from ...problem.blocks import BlockProblem
from ..iterate import Iterate, Iterates, Target
from ..linalg.preconditioner import ROWS_PER_UNKNOWN, sum_to_zero
from ..piecewise.programme import typical_residual
from ..smooth.line_search import ROUNDING
from ..smooth.newton import forcing_term
from ..smooth.settings import SETTINGS as NEWTON
from . import working_set
from .block_sums import Derivatives, Request, derivatives_at, losses_along, moved_duals
from .curvature import BlockHessian, matrix_columns
from .softplus import Smoothing
from .step import QuadraticModel, Step


class BlockNewtonSettings(NamedTuple):
    # The Hessian's sample has this many rows for each coefficient, so that a step gains about two digits.
    rows_per_coefficient: int = 60
    # The factor on that sample after a proof falls short, or a step gains little.
    resampling: float = 4.0
    # The share of the target gap that an inexact step, or the smoothing, may cost.
    slack: float = 0.3
    # The share of its predicted decrease that a full step must give.
    armijo: float = 0.1
    # The first softplus is 1 / rho typical residuals wide, which is about the error of the sample's optimum.
    first_rho: float = 8.0
    # The factor on rho in a round, as in memory.
    growth: float = 3.0
    # After this many rounds, rho times a residual is mostly rounding.
    most_rounds: int = 24
    # A round of multipliers may leave this share of its smoothing gap.
    inexactness: float = 0.3
    # A total loss below this share of the smallest class's cost suggests separation.
    separated_loss: float = 1e-4
    # From this iteration on, the margins are accurate enough to choose a working set of rows.
    first_working_set: int = 4


SETTINGS = BlockNewtonSettings()
# Step lengths that one pass tries together.
LONG_STEPS, SHORT_STEPS = 2 ** -np.arange(0, 6, 0.5), 4.0 ** -np.arange(3, 26)
REFINED_STEPS = 4 ** np.linspace(-1, 1, 33)


@dataclass(frozen=True)
class _State:
    request: Request
    derivatives: Derivatives
    objective: float
    value: float  # the smoothed objective

    @property
    def curved_rows(self) -> float:
        """The effective number of rows that have curvature."""
        _, _, total, squares = self.derivatives.curvature
        return float(total**2 / max(squares, 1e-300))

    @property
    def mean_weight(self) -> float:
        plain, weighted, _, _ = self.derivatives.curvature
        return float(weighted / plain) if plain > 0 and self.request.columns is None else 1.0

    @property
    def smoothing_gap(self) -> float:
        """The gap that the smoothing would leave if this round were solved."""
        if self.request.smoothing is None:
            return 0.0
        sums = self.derivatives
        return abs(sums.loss - sums.dual_value + float(np.vdot(sums.correlations, self.request.theta)))


def applies(problem: BlockProblem) -> bool:
    return not problem.is_in_memory and not problem.sample.is_hard_margin


def solve(problem: BlockProblem, target: Target, start: Floats) -> Iterates:
    start, rows = start.copy(), slice(0 if problem.penalty.is_smooth else -1, None)
    start[rows] = sum_to_zero(start[rows])  # with L1 or bounds, only the intercepts are centred
    state, excess = _first_state(problem, start), math.inf
    iteration, next_working_set = 0, SETTINGS.first_working_set
    while True:
        request, objective = state.request, state.objective
        gradient = problem.penalty.ridge(request.theta) - state.derivatives.correlations
        curvature = BlockHessian.of(state.derivatives, request.columns, problem.sample)
        model = QuadraticModel(problem, request, objective, gradient, curvature)
        step = model.step(forcing_term(excess), slack=SETTINGS.slack * target.gap * objective)
        if problem.sample.loss.has_flat_region and request.smoothing is None:
            step = model.allowing_for_clipping(step, state.mean_weight)
        previous, excess = excess, abs(step.decrease) / 2 / objective
        expected_gap = excess * state.mean_weight + (step.residual_cost + state.smoothing_gap) / objective
        negligible_loss = SETTINGS.separated_loss * problem.sample.loss.class_costs.min()
        if not problem.penalty and problem.sample.loss.is_plain and objective < negligible_loss:
            expected_gap = 0.0  # a proof will tell whether the classes are separable
        duals = partial(moved_duals, request, step.dual_direction)
        candidate = partial(Candidate, request.theta, duals, step.direction)
        yield Iterate(request.theta, objective, expected_gap, candidate)

        may_drop_rows = request.smoothing is not None or (problem.sample.is_plain and problem.penalty)
        if iteration >= next_working_set and may_drop_rows and state.curved_rows < problem.most_rows / 3:
            next_working_set = 2 * iteration + 2
            yield from working_set.solve(problem, target, request.theta)
        if request.columns is None and (expected_gap <= target.gap or excess > previous * NEWTON.slow_rate):
            request = replace(request, share=min(SETTINGS.resampling * request.share, 1.0))
        if request.columns is not None:
            columns = _heaviest(problem, curvature.diagonal, request.theta + step.direction)
            request = replace(request, columns=columns)
        if (following := _advance(problem, replace(state, request=request), step)) is None:
            return
        if following.request.smoothing is not request.smoothing:
            excess = math.inf
        state, iteration = following, iteration + 1


def _evaluated(problem: BlockProblem, request: Request) -> _State:
    # Rounding may have taken a step across a bound.
    request = replace(request, theta=problem.penalty.clip(request.theta))
    sums, penalty = problem.map_reduce(partial(derivatives_at, request)), problem.penalty.value(request.theta)
    return _State(request, sums, max(penalty + sums.loss, 1e-300), penalty + sums.smooth_loss)


def _first_state(problem: BlockProblem, start: Floats) -> _State:
    """A start that has overfitted the sample is drawn back towards the null model, if that is better."""
    sample = problem.sample
    smoothing = (
        None if sample.loss.is_smooth else Smoothing(SETTINGS.first_rho / typical_residual(sample, start))
    )
    columns = None
    if matrix_columns(sample.shape) is not None:
        columns = _heaviest(problem, sample.design.column_squares(sample.loss.costs[:, None].copy()), start)
    state = _evaluated(problem, Request(start, smoothing, columns, _first_share(problem, columns)))
    null = sample.null_model()
    if state.objective < objective_of(problem, null):
        return state
    length = _best_length(problem, replace(state.request, theta=null), start - null)[0]
    theta = null + length * (start - null)
    return state if length == 1 else _evaluated(problem, replace(state.request, theta=theta))


def _first_share(problem: BlockProblem, columns: Indices | None) -> float:
    """The share of the rows in the Hessian: half a pass's work, or more if its size calls for more rows."""
    sample, (side, width) = problem.sample, problem.sample.shape
    if not problem.penalty.holds_every_column:  # a sample may miss a column that no penalty restrains
        return 1.0
    if columns is None:
        if problem.near_collinearity:  # steps then come from products with the whole Hessian
            return 1.0
        rows = SETTINGS.rows_per_coefficient * side * width
        work = hessian_row_work(sample.design.storage, side - 1, width)
    else:
        rows = 2 * ROWS_PER_UNKNOWN * len(columns)
        work = width * sample.design.storage.gram_work(len(columns))
    budget = problem.n_rows * sample.design.storage.pass_work(width) / 2 + NEGLIGIBLE_OUT_OF_CORE
    return max(rows, budget / work) / problem.n_rows


def _heaviest(problem: BlockProblem, diagonal: Floats, theta: Floats) -> Indices:
    """The columns with the most curvature. With L1 or bounds, those in use come first."""
    weights = diagonal[:-1].sum(axis=1)
    if not problem.penalty.is_smooth:
        weights = np.where(theta[:-1].any(axis=1), weights, -1 / (weights + 1e-300))
    size = matrix_columns(problem.sample.shape)
    assert size is not None
    return np.sort(np.argpartition(-weights, size - 1)[:size])


def _advance(problem: BlockProblem, state: _State, step: Step) -> _State | None:
    """The next state, after a step, a new round of multipliers, or both. None if neither helps."""
    request, smoothing = state.request, state.request.smoothing
    if smoothing is None or step.decrease / 2 > SETTINGS.inexactness * state.smoothing_gap:
        following = _descend(problem, state, step)
        return following if following or not smoothing else _next_round(problem, state, request.theta)
    # The round is nearly solved, so its last step and the next round can share a pass.
    following = _next_round(problem, state, request.theta + step.direction)
    if following and following.objective <= state.objective + state.smoothing_gap:
        return following
    return _next_round(problem, state, (_descend(problem, state, step) or state).request.theta)


def _descend(problem: BlockProblem, state: _State, step: Step) -> _State | None:
    request = state.request
    if not step.decrease > 0:
        return None
    trial = _evaluated(problem, replace(request, theta=request.theta + step.direction))
    if trial.value <= state.value * (1 + ROUNDING) - SETTINGS.armijo * step.decrease:
        return trial
    length, value = _best_length(problem, request, step.direction)
    if not value < state.value:
        return None
    theta = request.theta + length * step.direction
    return trial if length == 1 else _evaluated(problem, replace(request, theta=theta))


def _best_length(problem: BlockProblem, request: Request, direction: Floats) -> tuple[float, float]:
    """The best of many lengths, tried in one pass or two, and the smooth objective there."""

    def best_of(lengths: Floats) -> tuple[float, float]:
        values = problem.map_reduce(partial(losses_along, request, direction, lengths))
        values += [problem.penalty.value(request.theta + length * direction) for length in lengths]
        best = np.nan_to_num(values, nan=np.inf).argmin()
        return float(lengths[best]), float(values[best])

    length, value = best_of(np.concatenate([LONG_STEPS, SHORT_STEPS]))
    return (length, value) if length > SHORT_STEPS[0] else best_of(length * REFINED_STEPS)


def _next_round(problem: BlockProblem, state: _State, theta: Floats) -> _State | None:
    smoothing = state.request.smoothing
    assert smoothing is not None
    if smoothing.rounds >= SETTINGS.most_rounds:
        return None
    following = smoothing.after(theta, SETTINGS.growth)
    return _evaluated(problem, replace(state.request, theta=theta, smoothing=following))
