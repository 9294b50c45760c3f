"""The step of proximal Newton, when the working set is too large for a Gram matrix.

Problem: minimise g . d + d' H d / 2 + l1 |w + d|_1, on a copy of the columns (column_model.py).

Method: sweeps of coordinate descent in a random order (sweeps.py). Collinear columns, such as nested one-hot
fields, leave long flat valleys in which sweeps are slow. So each slow sweep starts with momentum, which is
restarted when it leads uphill.

A proof needs |gradient| <= l1 in every column of the quadratic model, but needs |gradient| = l1 on the
support only on average. So the last step is followed by a projection, which corrects only the columns whose
gradient is too large.

Source: O'Donoghue and Candes, "Adaptive restart for accelerated gradient schemes" (2015), and Motzkin and
Schoenberg, "The relaxation method for linear inequalities" (1954).
"""

import math
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from ..._kernels.arrays import Floats
from .column_model import ColumnModel
from .settings import SETTINGS


class ColumnStep(NamedTuple):
    direction: Floats
    violation: float  # the KKT violation that is left, or one that would cost the bound as much
    dual_step: Floats | None = None  # the step that the duals follow, if it differs from the direction
    has_failed: bool = False  # whether the sweeps ran out


def step_by_columns(
    model: ColumnModel, objective: float, gap: float, needed: float, caution: float
) -> ColumnStep:
    """Minimises the model as far as is useful for a proof of the relative `gap`.

    A step that gains much of that gap cannot be the last, so it may be rough. The last may leave a KKT
    violation of `needed`.
    """
    total, gain, wanted_mean = 0.0, math.inf, SETTINGS.mean_share * needed / caution
    ridged = np.flatnonzero(ridges := model.terms[:, 1])
    for violations in islice(_accelerated_sweeps(model), SETTINGS.most_sweeps):
        left = SETTINGS.left_by_sweep * violations
        worst = float(left.max(initial=0))
        if len(ridged):  # with an L2 part, the bound loses only the violations' squares
            cost = float(left[ridged] @ (left[ridged] / ridges[ridged])) / (2 * objective)
            elsewhere = float(left.max(initial=0, where=ridges == 0))
            worst = min(worst, elsewhere + needed * cost / (SETTINGS.slack * gap + 1e-300))
        if worst <= needed:
            return ColumnStep(model.direction(), worst)
        previous, gain = gain, model.sweeps.gain(violations) / objective
        total += gain
        if total > SETTINGS.last_step * gap:
            remaining = gain / (1 - min(gain / (previous + 1e-300), SETTINGS.slowest_rate))
            if remaining <= total * min(SETTINGS.forcing, SETTINGS.forcing_rate * math.sqrt(total)):
                # The violation rules out a proof, but says far less of the distance left than the gain does.
                return ColumnStep(model.direction(), min(worst, needed * max(2, total / gap)))
        elif (mean := _weighted_mean(left, model)) <= wanted_mean:
            direction, state = model.direction(), model.state.copy()
            if (violation := mean + project(model, needed - mean)) <= needed:
                if gain <= (1 - SETTINGS.slowest_rate) * total:  # then the gain says how far the optimum is
                    violation = min(violation, needed * 2 * total / gap)
                return ColumnStep(direction, violation, model.direction())
            model.state[:], wanted_mean = state, SETTINGS.after_failure * mean
    return ColumnStep(model.direction(), worst, has_failed=True)


def _weighted_mean(violations: Floats, model: ColumnModel) -> float:
    """The mean by |coefficient|, which is how a gradient that is short of the threshold costs the bound."""
    sizes = np.abs(model.start + model.step)
    return float(sizes @ violations / (sizes.sum() + 1e-300))


def _accelerated_sweeps(model: ColumnModel) -> Iterator[Floats]:
    """After each sweep, yields the KKT violation that each variable had when it was visited."""
    random, previous, run = np.random.default_rng(0), model.state.copy(), 0
    gain = math.inf
    while True:
        before = model.step.copy()
        yield (violations := model.descend(random))
        last_gain, gain = gain, model.sweeps.gain(violations)
        move, previous = np.subtract(model.state, previous, out=previous), model.state.copy()
        is_uphill = (model.step - before) * model.diagonal @ move[: len(before)] < 0
        run = 0 if is_uphill or gain < SETTINGS.fast_rate * last_gain < math.inf else run + 1
        move *= run / (run + SETTINGS.momentum_delay)
        model.state += move


def project(model: ColumnModel, needed: float) -> float:
    """Moves the model's gradients inside the threshold, and estimates the worst excess that is left."""
    random = np.random.default_rng(0)
    for _ in range(SETTINGS.most_projections):
        worst = SETTINGS.left_by_sweep * float(model.project(random).max(initial=0))
        if worst <= needed:
            break
    return worst
