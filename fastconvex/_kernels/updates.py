"""The steps of solvers/sgd, whose header gives the method.

The weights are stored as `w = scale * soft_threshold(raw, threshold)`, so that a step costs only its batch's
nonzeros: the penalty changes two numbers, and the rows are added to `raw`. The last entry of `raw` is the
intercept, which is not scaled.

A row's dual variable is -y * weight * loss'(margin), so its gradient is -dual * x.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from .arrays import Floats, Indices
from .by_column import ColumnTerms, least_factor, threshold_of
from .column_steps import finish_columns, finish_rows, note_eager_weights
from .jit import call_loss, inlined, kernel
from .rows import LabelledRows, add_row, dot_and_square, fetch_ahead, plus_offset, soft_threshold

GIVEN, FROM_DATA, PA_1, PA_2 = range(4)  # where a step's rate comes from
SMALLEST_SCALE = 1e-4  # the sums behind an average lose digits as the scale falls
REFRESH_GROWTH = 1.25  # the DoG rate costs a pass over w, so it is kept until its sum grows by this factor
FIRST_MARGIN = 4.0  # the first DoG distance is the length of a w that changes a typical margin by this

SCALARS = np.dtype(
    [
        (name, np.float64)
        for name in (
            *("scale", "threshold"),
            *("steps", "rows", "rate"),  # so far, and the latest rate
            *("loss", "squares", "gradient_squares"),  # sums over the rows so far; see `Batch`
            *("inverse_dog_rate", "next_refresh"),  # the second is a value of gradient_squares
            "rate_factor",  # the product of the decays so far
            *("averaged", "scale_sum", "threshold_sum"),  # the steps in the average, and sums over them
        )
    ]
)


class State(NamedTuple):
    scalars: Any  # one record of SCALARS
    raw: Floats
    correction: Floats  # the sum of scale * raw over the averaged steps is scale_sum * raw - correction
    previous: Floats  # for momentum: the coefficients one step ago
    duals: Floats  # scratch, with a number for each row of a batch
    terms: ColumnTerms | None


class StepRule(NamedTuple):
    loss: int  # the address of a function from csrc/loss/registry.hpp, or a user's
    curvature: float  # of the loss
    intercept_square: float  # of the constant column that the intercept multiplies, or 0 if there is none
    positive: int = 1  # the label whose y is +1
    l2: float = 0.0
    l1: float = 0.0
    batch_size: int = 1
    rate_kind: int = FROM_DATA
    momentum: float = 0.0
    average_from: float = math.inf  # a count of rows
    top_share: float = 1.0  # the top eigenvalue of the mean of x x', over its trace
    rest_of_trace: float = 0.0  # that trace minus that eigenvalue
    stochastic: float = 1.0  # 0 if gradients are exact and smooth, so that the rate need not fall


class Batch(NamedTuple):
    size: int
    loss: float  # the sum of weight * loss
    squares: float  # the sum of weight * |x|^2
    gradient_squares: float  # the sum of the rows' squared gradients
    dual_sum: float


@inlined
def _with_row(
    batch: Batch,
    rows: LabelledRows,
    row: int,
    rule: StepRule,
    raw: Floats,
    scale: float,
    threshold: float,
    terms: Any,
) -> tuple[Batch, float]:
    """The batch's sums with one more row, and that row's dual variable."""
    sign = 1.0 if rows.labels[row] == rule.positive else -1.0
    weight = rows.weights[row] if len(rows.weights) else 1.0
    dot, square = dot_and_square(rows, row, raw, threshold, terms)
    score = plus_offset(scale * dot + raw[rows.width], rows.offsets, row, rule.positive)
    value, slope = call_loss(rule.loss, sign * score)
    dual, square = -sign * weight * slope, square + rule.intercept_square
    return Batch(
        batch.size + 1,
        batch.loss + weight * value,
        batch.squares + weight * square,
        batch.gradient_squares + dual * dual * square,
        batch.dual_sum + dual,
    ), dual


@kernel
def descend(rows: LabelledRows, order: Indices, rates: Floats, rule: StepRule, state: State) -> None:
    """One step for each batch of the order. `rates` has a rate for each step, unless it is `FROM_DATA`."""
    scalars, raw, duals = state.scalars[0], state.raw, state.duals
    for step, first in enumerate(range(0, len(order), rule.batch_size)):
        batch = Batch(0, 0.0, 0.0, 0.0, 0.0)
        for place in range(min(rule.batch_size, len(order) - first)):
            fetch_ahead(rows, order, first + place)
            row = order[first + place]
            batch, duals[place] = _with_row(
                batch, rows, row, rule, raw, scalars.scale, scalars.threshold, state.terms
            )
        note_eager_weights(state.terms, state)
        factor, correction = _begin_step(batch, rates[step] if len(rates) else 0.0, rule, state)
        for place in range(batch.size):
            if duals[place] != 0:
                add_row(rows, order[first + place], factor * duals[place], raw)
                if correction != 0:
                    add_row(rows, order[first + place], correction * duals[place], state.correction)
        finish_rows(state.terms, rule, state, rows, order, first, batch.size)


@kernel
def sum_rows(rows: LabelledRows, start: int, stop: int, rule: StepRule, theta: Floats, out: Floats) -> Batch:
    """For a batch too large for one call: add these rows' X' duals to `out`."""
    batch = Batch(0, 0.0, 0.0, 0.0, 0.0)
    for row in range(start, stop):
        batch, dual = _with_row(batch, rows, row, rule, theta, 1.0, 0.0, None)
        if dual != 0:
            add_row(rows, row, dual, out)
    return batch


@kernel
def step_on_sums(batch: Batch, correlations: Floats, given: float, rule: StepRule, state: State) -> None:
    note_eager_weights(state.terms, state)
    factor, correction = _begin_step(batch, given, rule, state)
    for column in range(len(correlations)):
        state.raw[column] += factor * correlations[column]
        if correction != 0:
            state.correction[column] += correction * correlations[column]
    finish_columns(state.terms, rule, state)


@inlined
def _begin_step(batch: Batch, given: float, rule: StepRule, state: State) -> tuple[float, float]:
    """Do all of a step except adding its rows. Return the factors of dual * x in `raw` and `correction`."""
    scalars = state.scalars[0]
    scalars.steps += 1
    scalars.rows += batch.size
    scalars.loss += batch.loss
    scalars.squares += batch.squares
    scalars.gradient_squares += rule.stochastic * batch.gradient_squares / rule.batch_size**2
    scalars.rate = rate = _rate(batch, given, rule, state)
    decay = max(1 - rate * rule.l2, 0.0)
    if rule.momentum != 0 or rule.stochastic == 0:
        _write_out(decay, rule.momentum, state)
    elif scalars.scale * decay < SMALLEST_SCALE:
        _fold_scale(decay, state)
    else:
        scalars.scale *= decay
    unscaled = rate / scalars.scale
    scalars.threshold += unscaled * rule.l1
    state.raw[-1] += rule.intercept_square * rate / batch.size * batch.dual_sum
    factor = unscaled / batch.size
    correction = factor * scalars.scale_sum
    if scalars.rows >= rule.average_from:
        scalars.averaged += 1
        scalars.scale_sum += scalars.scale
        scalars.threshold_sum += scalars.scale * scalars.threshold
        state.correction[-1] += state.raw[-1]  # the intercept has no scale, so this is its plain sum
    return factor, correction


@inlined
def _rate(batch: Batch, given: float, rule: StepRule, state: State) -> float:
    """The learning rate. `FROM_DATA` gives 1 / (max(smoothness, 1 / the DoG rate) + l2 * (1 + steps))."""
    scalars = state.scalars[0]
    if rule.rate_kind == GIVEN:
        return scalars.rate_factor * given
    if rule.rate_kind != FROM_DATA:  # passive-aggressive: the step that would leave this row no hinge loss
        weight = abs(batch.dual_sum)
        if weight == 0:
            return 0.0
        loss, square = batch.loss / weight, max(batch.squares / weight - rule.intercept_square, 0.0)
        if rule.rate_kind == PA_2:
            return loss / (square + 0.5 / given)
        return min(given, loss / square) if square > 0 else 0.0
    square = max(scalars.squares / scalars.rows, batch.squares / batch.size)
    if not square > 0:
        return 0.0
    cancelled = min(rule.rest_of_trace, square * (1 - rule.top_share)) * (1 - 1 / rule.batch_size)
    smoothness = rule.curvature * (square - cancelled)
    if scalars.gradient_squares > scalars.next_refresh:
        _refresh_dog_rate(rule.intercept_square, state)
    steps = least_factor(state.terms) * scalars.steps  # the least penalised column must still converge
    inverse = max(smoothness, scalars.inverse_dog_rate) + rule.l2 * (1 + rule.stochastic * steps)
    return scalars.rate_factor * (1 - rule.momentum) * batch.size / (rule.batch_size * inverse)


@kernel
def _refresh_dog_rate(intercept_square: float, state: State) -> None:
    """Distance over gradients: rate = |theta| / sqrt(the sum of the squared gradients so far)."""
    scalars, square = state.scalars[0], 0.0
    for column, value in enumerate(state.raw[:-1]):
        square += soft_threshold(value, threshold_of(state.terms, column, scalars.threshold)) ** 2
    unit_margin = scalars.rows / scalars.squares  # the squared length that moves a typical margin by one
    square = scalars.scale**2 * square + FIRST_MARGIN**2 * unit_margin
    if intercept_square:
        square += state.raw[-1] ** 2 / intercept_square
    scalars.inverse_dog_rate = math.sqrt(scalars.gradient_squares / square)
    scalars.next_refresh = REFRESH_GROWTH * scalars.gradient_squares


@kernel
def _fold_scale(decay: float, state: State) -> None:
    """Multiply the scale into `raw`, and reset it to 1."""
    scalars = state.scalars[0]
    scale = scalars.scale * decay
    for column in range(len(state.raw) - 1):
        if scalars.scale_sum != 0:
            state.correction[column] -= scalars.scale_sum * state.raw[column]
        state.raw[column] *= scale
    scalars.scale, scalars.threshold, scalars.scale_sum = 1.0, scale * scalars.threshold, 0.0


@kernel
def _write_out(decay: float, momentum: float, state: State) -> None:
    """Store the decayed coefficients themselves in `raw`, plus `momentum` times the last step."""
    scalars, raw = state.scalars[0], state.raw
    for column in range(len(raw)):
        is_intercept, entry = column == len(raw) - 1, raw[column]
        threshold = 0.0 if is_intercept else threshold_of(state.terms, column, scalars.threshold)
        value = entry if is_intercept else scalars.scale * soft_threshold(entry, threshold)
        if scalars.scale_sum != 0 and not is_intercept:
            state.correction[column] -= scalars.scale_sum * entry
        raw[column] = value if is_intercept else decay * value
        if momentum != 0:
            raw[column] += momentum * (value - state.previous[column])
            state.previous[column] = value
    scalars.scale, scalars.threshold, scalars.scale_sum = 1.0, 0.0, 0.0
