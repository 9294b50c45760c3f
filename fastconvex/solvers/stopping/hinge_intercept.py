"""The hinge's exact intercept, given the other coefficients.

The objective is piecewise linear in a shift t of the intercept, with a kink for each row at t = y - score.
Its slope starts at minus the positive rows' cost, and each kink adds its row's cost. So the best shift is a
weighted quantile of the kinks. With equal classes and a strong penalty a whole interval is optimal, over
which predictions go from all of one class to all of the other. Its middle is taken, as LIBSVM does.
"""

from functools import partial

import numpy as np

from ..._kernels.arrays import Floats
from ...certificate.proof import Certifier
from ...problem.problem import Problem
from ..sampling import spread_sample

NEGLIGIBLE = 0.01  # a shift below this share of the scores' spread is not worth a pass
EXACT = 1e-8  # a gap below this share of the gain over the null model counts as exact
KINKS = 16  # the search spans this many of the sample's kinks on either side
LEVEL = 1e-11  # a slope, relative to the summed costs, that rounding could explain


def with_exact_intercept(best: Certifier, gain: float) -> Floats | None:
    """The best theta with its exact intercept, in one pass. None if the intercept is already accurate."""
    sample = best.problem.sample
    if not sample.design.intercept or sample.is_hard_margin or _is_pinned(best, gain):
        return None
    if (window := _window(spread_sample(sample), best.theta)) is None:
        return None
    first_slope, all_costs, parts = best.problem.map_reduce(partial(_kinks_in, window, best.theta))
    kinks, costs = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(kinks)
    slopes = first_slope + np.append(0, np.cumsum(costs[order]))  # before each kink, and after the last
    ends = np.searchsorted(slopes, [-LEVEL * all_costs, LEVEL * all_costs]) - 1
    if ends[0] < 0 or ends[1] == len(kinks):
        return None
    theta = best.theta.copy()
    theta[-1] += kinks[order[ends]].mean()
    return theta


def _is_pinned(best: Certifier, gain: float) -> bool:
    """Whether the gap is tiny and a dual is well inside its range, so that its row is on the margin."""
    if best.duals is None or not best.gap < EXACT * gain:
        return False
    return bool((np.abs(np.abs(best.duals[:, 0]) / best.problem.sample.loss.costs - 0.5) < 0.49).any())


def _window(sample: Problem, theta: Floats) -> tuple[float, float] | None:
    """The shifts among which to look, unless the sample's nearest kinks pin the intercept down."""
    scores = sample.design.scores(theta)[:, 0]
    kinks = 2 * sample.loss.labels - 1 - sample.loss.shifted(scores[:, None])[:, 0]
    step = NEGLIGIBLE * np.abs(scores - np.median(scores)).mean()
    below, above = (np.append(np.sort(side[side > step])[:KINKS], np.inf) for side in (-kinks, kinks))
    if below[0] + above[0] <= 4 * step:
        return None
    return -below[min(KINKS - 1, len(below) - 1)], above[min(KINKS - 1, len(above) - 1)]


def _kinks_in(
    window: tuple[float, float], theta: Floats, block: Problem
) -> tuple[float, float, list[tuple[Floats, Floats]]]:
    """The slope where the window begins, the summed costs, and the distinct kinks inside with their costs."""
    labels, costs = block.loss.labels, block.loss.costs
    kinks = 2 * labels - 1 - block.loss.shifted(block.design.scores(theta))[:, 0]
    is_inside = (window[0] <= kinks) & (kinks <= window[1])
    distinct, places = np.unique(kinks[is_inside], return_inverse=True)
    slope = costs @ ((kinks < window[0]) - labels)
    return float(slope), float(costs.sum()), [(distinct, np.bincount(places, costs[is_inside]).astype(float))]
