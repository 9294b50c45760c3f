"""Newton's method on sampled classes, for softmax with many classes on dense data.

Problem: minimise l2 |W|^2 / 2 + sum of c_i (logsumexp(z_i) - z_i[y_i]), where z_i = W' x_i + b.

Method: a row has few likely classes, so its Hessian keeps an importance sample of them, and a Hessian-vector
product costs only a few dot products for each row. Conjugate gradients find the step. Passes are matrix
products in single precision, until the last digits need double. No array of rows by classes is kept. The
start is linear discriminant analysis.

Source: Newton-CG with a sampled Hessian is from Byrd, Chin, Neveitt and Nocedal, "On the use of stochastic
Hessian information in optimization methods for machine learning" (2011), who sample rows.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax

from ..._kernels.arrays import EPSILON, Floats
from ...certificate.dual import relative_gap
from ...certificate.proof import Candidate
from ...certificate.tiled import TiledPoint
from ...data.cost import NEGLIGIBLE_WORK, factor_work, hessian_row_work
from ...problem.problem import Problem
from ..dual import coordinate_ascent
from ..iterate import Iterate, Iterates, Target
from ..linalg.preconditioner import LARGEST_FACTOR, ROWS_PER_UNKNOWN
from ..sampling import spread_rows
from ..smooth.line_search import ROUNDING
from ..smooth.settings import SETTINGS as NEWTON
from .hessian import SampledHessian
from .model import WhitenedProblem
from .settings import SETTINGS


class _State(NamedTuple):
    """A model and its derivatives, in the units of the `WhitenedProblem`."""

    W: Floats
    value: float
    gradient: Floats
    gap: float  # that a proof would show
    weights_gap: float  # the part of it that is |gradient|^2 / (2 l2), without the intercepts
    hessian: SampledHessian | None
    exact: TiledPoint | None  # if it was evaluated in double precision


def applies(problem: Problem) -> bool:
    """Whether the whole Hessian is too costly to factorise, but the columns' covariance is not."""
    design, (side, width) = problem.design, problem.shape
    if width < SETTINGS.fewest_classes or side > min(design.n_rows, LARGEST_FACTOR):
        return False
    rows = min(design.n_rows, ROWS_PER_UNKNOWN * side * width)
    work = rows * hessian_row_work(design.storage, side - 1, width) + factor_work(side * width)
    is_costly = work > NEWTON.factor_work * problem.pass_work + NEGLIGIBLE_WORK
    return is_costly and design.storage.stores_zeros and problem.penalty.is_l2


def may_try_ascent(problem: Problem) -> bool:
    return applies(problem) and _whitening_iterations(problem) > 1 and coordinate_ascent.applies(problem)


def try_ascent(problem: Problem, target: Target, start: Floats | None, duals: Floats | None) -> Iterates:
    """With many columns for each class, dual ascent may finish in less work than whitening X takes."""
    most = _whitening_iterations(problem) + SETTINGS.usual_passes / SETTINGS.ascent_passes
    return coordinate_ascent.trial(problem, target, start, duals, most)


def _whitening_iterations(problem: Problem) -> float:
    """The work of the covariance, its eigenvectors and the rotation, in iterations of dual ascent."""
    rows, side = problem.design.n_rows, problem.shape[0]
    return (rows * side**2 + 4 * side**3) / problem.pass_work / SETTINGS.ascent_passes


def solve(problem: Problem, target: Target, start: Floats | None) -> Iterates:
    """Returns its model if it stalls, as it may on columns that single precision cannot resolve."""
    model = WhitenedProblem(problem)
    W = _discriminant(problem, model) if start is None else model.data.coefficients(start)
    steps, least_gap, idle = _Steps(problem, model, W - W.mean(axis=0)), math.inf, 0
    while math.isfinite((state := steps.state).value + state.weights_gap):
        start = model.data.basis @ state.W.T
        candidate = partial(_candidate, problem, start, state.exact)
        yield Iterate(start, model.unit * state.value, state.gap + EPSILON, candidate)
        if idle == SETTINGS.patience or not steps.advance(target):
            break
        if steps.state.gap < least_gap / 2 or steps.state.value < (1 - SETTINGS.near_gain) * state.value:
            least_gap, idle = steps.state.gap, 0
        else:
            idle += 1
    return start


class _Steps:
    def __init__(self, problem: Problem, model: WhitenedProblem, W: Floats) -> None:
        self.problem, self.model, self.moved_intercepts = problem, model, False
        self.entries = self.fewest_entries = SETTINGS.fewest_entries
        self.state = self._at(W, is_exact=False)
        if self.state.value > (1 - SETTINGS.least_single_gain**0.5) * model.null_value:
            self.state = self._at(W, is_exact=True)  # single precision would hide so small a gain
        # A step may raise classes that the sample lacks. So at first the ridge weighs as much as the loss.
        self.damping = max(self.state.value / max(model.penalty(W), 1e-12 * self.state.value) - 1, 1)

    def advance(self, target: Target) -> bool:
        state = self.state
        hessian = state.hessian or self.model.evaluate(state.W, self.entries, has_gradient=False)[2]
        # The intercepts' gradient costs the bound more than the rest, and is the easiest to cancel.
        self.moved_intercepts = not self.moved_intercepts and state.weights_gap < SETTINGS.slack * target.gap
        if self.moved_intercepts and state.gap > target.gap:
            step, fall = hessian.intercept_step(state.gradient), 0.0
        else:
            step, fall = self._newton_step(hessian)
        is_exact = state.exact is not None or fall < SETTINGS.least_single_gain * state.value
        highest = state.value * (1 + (ROUNDING if state.exact else SETTINGS.single_rounding))
        for halvings in range(SETTINGS.most_halvings):
            if (following := self._at(state.W + step / 2**halvings, is_exact)).value <= highest:
                break
            self.damping *= SETTINGS.damping_growth
        else:
            return False
        if halvings == 0 and state.value - following.value > fall / 2 - (highest - state.value):
            self.damping = max(self.damping / SETTINGS.damping_decay, 1)
        if 0 < fall < SETTINGS.near_gain * state.value and not following.weights_gap < state.weights_gap / 2:
            self.fewest_entries = SETTINGS.resampling * self.entries
        self.state = following
        return True

    def _newton_step(self, hessian: SampledHessian) -> tuple[Floats, float]:
        """The step and its expected decrease. It also sets the size of the next sample."""
        step, products = hessian.newton_step(self.state.gradient, self.damping)
        length, fall = hessian.best_length(step, float(np.vdot(self.state.gradient, step)))
        balanced = SETTINGS.product_share * len(step) / (SETTINGS.entry_work * products)
        self.entries = min(max(balanced, self.fewest_entries), SETTINGS.most_entries)
        return length * step, fall

    def _at(self, W: Floats, is_exact: bool) -> _State:
        model, hessian, exact = self.model, None, None
        if is_exact and np.isfinite(W).all():
            exact = TiledPoint(self.problem, model.data.basis @ W.T)
            value, gradient = exact.value / model.unit, exact.gradient.T @ model.data.basis / model.unit
        else:
            value, gradient, hessian = model.evaluate(W, self.entries, has_gradient=True)
        value = max(value, 1e-300)
        weights_gap = float(np.vdot(gradient[:, :-1], gradient[:, :-1] / model.ridge[:-1])) / 2 / value
        # What balancing the duals costs the bound, to first order. See certificate/dual_blocks.py.
        deficits, leads = np.maximum(gradient[:, -1], 0), np.abs(np.einsum("kj,kj->k", W, model.means))
        balancing = (deficits / model.class_costs).max() * (value - model.penalty(W)) + deficits @ leads
        gap = relative_gap(exact.value, exact.bound) if exact else weights_gap + float(balancing) / value
        return _State(W, value, gradient - gradient.mean(axis=0), gap, weights_gap, hessian, exact)


def _candidate(problem: Problem, theta: Floats, exact: TiledPoint | None) -> Candidate:
    return Candidate(exact or TiledPoint(problem, theta))


def _discriminant(problem: Problem, model: WhitenedProblem) -> Floats:
    """Shrunken diagonal LDA on the principal components, times the factor with the least objective."""
    X, variances, labels, means = model.data.X, model.data.variances, model.labels, model.means
    priors = model.class_costs / model.class_costs.sum()
    within = np.maximum(1 - priors @ means**2, 0) * variances
    slopes = means * variances / (within + within[:-1].mean() + 1e-3 * variances[-1])
    slopes[:, -1] = 0
    slopes[:, -1] = np.einsum("kj,kj->k", slopes, means) / -2 * problem.design.intercept
    null, rows = model.data.coefficients(problem.null_model()), spread_rows(len(X), 2 * SETTINGS.tile_rows)
    scores, penalty = X[rows] @ slopes.T.astype(np.float32), model.penalty(slopes - slopes.mean(axis=0))

    def value(factor: float) -> float:
        logs = log_softmax(factor * scores + null[:, -1].astype(np.float32), axis=1)
        losses = -logs[np.arange(len(rows)), labels[rows]]
        return float(losses @ model.costs[rows]) * len(X) / len(rows) + factor**2 * penalty

    factor, least = 2.0, math.inf
    while factor > 1e-12 and (trial := value(factor / 2)) < least:
        factor, least = factor / 2, trial
    return null + factor * slopes
