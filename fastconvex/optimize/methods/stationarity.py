"""A test of stationarity for a nonsmooth f, which gathers subgradients g_i near x and looks at their hull.

It is epsilon-descent. The cut at y_i has the error e_i = f(x) - f(y_i) - g_i . (x - y_i).
For a convex f and any convex combination (g, e) of cuts,  f(z) >= f(x) - e - |g| |z - x|  for every z.
So it minimises |g| subject to e <= EPSILON, and takes the next cut along -g. Source: Hiriart-Urruty and
Lemaréchal (1993), Convex Analysis and Minimization Algorithms II.
"""

import math
from typing import NamedTuple

import numpy as np

from ..._kernels.arrays import Floats
from ..oracles.oracle import Evaluation, norm
from ..oracles.rescaled import Rescaled

EPSILON = 2.0  # in the oracle's units, so that cuts from about one width away count
MOST_ENTRIES = 200_000  # the limit on cuts times unknowns, which bounds the cost. 20 cuts are always allowed
MOST_STALLS, LEAST_PROGRESS = 10, 0.999  # |g| falls slowly, so only a run of cuts without a gain ends it
MOST_TRIALS = 80  # of the search for one cut: enough to bisect all the bits of its position


class _Cut(NamedTuple):
    x: Floats
    gradient: Floats
    error: float


def stationarity(oracle: Rescaled, centre: Evaluation, enough: float) -> float:
    """The least |g| found. Stops once that is `enough` or stalls, or if the oracle finds a lower point."""
    gradients, errors = np.empty((0, len(centre.x))), np.empty(0)
    slope, least = _first_slope(oracle, centre), math.inf
    n_stalled, n_incumbents = 0, len(oracle.incumbents)
    for _ in range(min(30 * len(centre.x) + 50, max(MOST_ENTRIES // len(centre.x), 20))):
        n_stalled = 0 if norm(slope) < LEAST_PROGRESS * least else n_stalled + 1
        # At a kink, differences at the centre are not a subgradient, so they give only a first direction.
        least = min(least, norm(slope)) if len(errors) or norm(slope) <= enough else math.inf
        if least <= enough or n_stalled > MOST_STALLS or not np.isfinite(slope).all():
            break
        cut = _next_cut(oracle, centre, -slope / norm(slope))
        if cut is None or len(oracle.incumbents) > n_incumbents:
            break
        gradients, errors = np.vstack([gradients, cut.gradient]), np.append(errors, cut.error)
        slope, weights = _aggregate(oracle, centre, gradients, errors)
        kept = (weights > 0) | (np.arange(len(weights)) >= len(weights) - len(slope) - 5)
        gradients, errors = gradients[kept], errors[kept]
    return least


def _first_slope(oracle: Rescaled, centre: Evaluation) -> Floats:
    """On a bound, differences are one-sided. Where kinks meet there, each axis may rise and a diagonal fall.

    So the slopes across the bounds are taken a little way inside, at a point that is on no kink.
    """
    slope, inwards = (
        oracle.least_subgradient(centre),
        1.0 * (centre.x <= oracle.low) - (centre.x >= oracle.high),
    )
    if oracle.has_exact_gradient or not inwards.any():
        return slope
    insets = max(0.01, 10 * oracle.step) * np.random.default_rng(0).uniform(1, 10, len(slope))
    inner = oracle.at(np.clip(centre.x + inwards * insets, oracle.low, oracle.high))
    if not inner.is_finite:
        return slope
    across = oracle.least_subgradient(Evaluation(centre.x, centre.value, lambda: inner.gradient))
    return np.where(inwards * across < 0, across, slope)


def _next_cut(oracle: Rescaled, centre: Evaluation, direction: Floats) -> _Cut | None:
    """A cut at a point beyond the minimum along the ray, but near enough that e <= EPSILON."""
    # On a bound the gradient may be too steep to be of use, so the points keep a little way inside.
    # Differences need more room, and unequal insets keep them off the kinks that meet in a corner.
    size = len(direction)
    shares = 0.01 if oracle.has_exact_gradient else np.random.default_rng(0).uniform(0.01, 0.5, size)
    inset = np.minimum(shares / size, (oracle.high - oracle.low) / 4)
    box = oracle.low + inset, oracle.high - inset
    end = oracle.along(centre, direction)
    x = np.clip(centre.x + direction if end is centre else end.x, *box)
    point = end if np.array_equal(x, end.x) else oracle.at(x)
    short = long = None
    for attempt in range(MOST_TRIALS):
        gradient = oracle.subgradient(point) if point.value < math.inf else math.nan * x
        rise = float(gradient @ (x - centre.x))
        cut = _Cut(x, gradient, abs(centre.value - point.value + rise))
        if not cut.error <= EPSILON:
            long = cut
        elif rise >= 0 or (long is None and attempt >= 6):  # the ray may have no minimum
            return cut
        else:
            short = cut
        if short and long:  # e jumps at a kink, and then only a combination of its two sides will do
            share = (EPSILON - short.error) / (long.error - short.error)
            gradient = short.gradient + share * (long.gradient - short.gradient)
            if gradient @ (x - centre.x) >= 0:
                return _Cut(x, gradient, EPSILON)
        x = ((short or centre).x + long.x) / 2 if long else np.clip(3 * x - 2 * centre.x, *box)
        point = oracle.at(x)
    return None


def _aggregate(
    oracle: Rescaled, centre: Evaluation, gradients: Floats, errors: Floats
) -> tuple[Floats, Floats]:
    """The aggregate g and the cuts' weights. A bound's normal may join in, and adds its distance to e."""
    from scipy.optimize import nnls

    size = len(centre.x)
    columns = [np.column_stack([gradients, errors / EPSILON, np.ones(len(errors))])]
    for side, distances in (1, oracle.high - centre.x), (-1, centre.x - oracle.low):
        axes = np.flatnonzero(np.isfinite(distances) & (side * gradients < 0).any(axis=0))
        normals = np.zeros((len(axes), size + 2))
        normals[np.arange(len(axes)), axes], normals[:, size] = side, distances[axes] / EPSILON
        columns.append(normals)
    matrix = np.vstack([*columns, np.eye(1, size + 2, size)]).T  # the last column is e's slack
    matrix /= (scales := np.abs(matrix).max(axis=0))
    target = np.append(np.zeros(size), [1, 1])
    try:
        weights = nnls(matrix, target, maxiter=30 * matrix.shape[1])[0]
    except RuntimeError:
        return gradients[-1], np.ones(len(errors))
    residual, used = matrix @ weights - target, matrix[:, weights > 0]
    # A short g results from cancellation. One step of refinement keeps it accurate enough to follow a kink.
    residual -= used @ np.linalg.lstsq(used, residual)[0]
    weights = (weights / scales)[: len(errors)]
    return residual[:size] / weights.sum(), weights
