"""A level bundle method, for a function with kinks on a box.

Each point y_i that was tried gives a cut: its subgradient g_i, and  e_i = f(x) - f(y_i) - g_i . (x - y_i).
The next point is the nearest at which every cut predicts a decrease of `depth`:

    minimise |d|   subject to   g_i . d - |e_i| <= -depth   and   low <= x + d <= high

If the value decreases by a fair share of the depth, x moves there (a serious step). Otherwise only the cut is
added (a null step). The depth is halved when the cuts show that it is out of reach.
Sources: Brännlund, Kiwiel and Lindberg (1995), "A descent proximal level bundle method for convex
nondifferentiable optimization"; for the programme, Lawson and Hanson (1974), Solving Least Squares Problems.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..._kernels.arrays import Floats
from ..oracles.oracle import Evaluation
from ..oracles.rescaled import Rescaled

MOST_UNKNOWNS = 300  # each trial solves a quadratic programme, whose cost is about cubic in the unknowns


class Settings(NamedTuple):
    first_depth: float = 128  # in the oracle's units, and so a few times the tolerance
    least_depth: float = 0.1  # below this, a verification would find no point that is a unit lower
    serious: float = 0.1  # the share of the depth that makes a serious step
    good: float = 0.7  # the share that doubles the depth, since the cuts are then a close model
    out_of_reach: float = 0.9  # the cuts' aggregate error, as a share of the depth. 0.5 gives up too soon
    trials: int = 20  # for each unknown. Kinks take about ten, and a curved valley is better left to BFGS


SETTINGS = Settings()


def level_bundle(oracle: Rescaled, start: Evaluation) -> Iterator[Evaluation]:
    """Yields the point of each serious step, and ends once the depth is under `least_depth`."""
    point, size, depth, random = start, len(start.x), SETTINGS.first_depth, np.random.default_rng(0)
    gradients, errors = np.empty((0, size)), np.empty(0)
    move, weights = np.zeros(size), np.empty(0)
    for _ in range(SETTINGS.trials * size + 100):
        if not oracle.has_exact_gradient:  # trials land on kinks, where differences are not subgradients
            move += max(0.02 * depth / size, 10 * oracle.step) * random.normal(size=size)
        trial = oracle.at(np.clip(point.x + move, oracle.low, oracle.high))
        if trial.is_finite:
            move, gradient, decrease = trial.x - point.x, oracle.subgradient(trial), point.value - trial.value
            kept = (weights > 0) | (np.arange(len(weights)) >= len(weights) - size - 5)
            gradients = np.vstack([gradients[kept], gradient])
            errors = np.append(errors[kept], decrease + gradient @ move)
            if decrease >= SETTINGS.serious * depth:
                errors -= decrease + gradients @ move
                depth *= 2 if decrease >= SETTINGS.good * depth else 1
                yield (point := trial)
        else:
            depth /= 2
        while (found := _nearest(oracle, point.x, gradients, np.abs(errors), depth)) is None:
            if (depth := depth / 2) < SETTINGS.least_depth:
                return
        move, weights = found


def _nearest(
    oracle: Rescaled, x: Floats, gradients: Floats, errors: Floats, depth: float
) -> tuple[Floats, Floats] | None:
    """The move d and the cuts' multipliers, or None if the depth is out of reach."""
    from scipy.optimize import nnls

    size, decreases = len(x), depth - errors
    length = (decreases / np.linalg.norm(gradients, axis=1)).max(initial=0)  # the move is at least so long
    if not 0 < length < np.inf or depth < SETTINGS.least_depth:
        return None
    rows = [np.column_stack([-gradients, decreases / length])]
    for side, distances in (1, oracle.high - x), (-1, x - oracle.low):
        axes = np.flatnonzero(np.isfinite(distances))
        normals = np.zeros((len(axes), size + 1))
        normals[np.arange(len(axes)), axes], normals[:, size] = -side, -distances[axes] / length
        rows.append(normals)
    matrix = np.vstack(rows).T
    matrix /= (scales := np.abs(matrix).max(axis=0))
    target = np.eye(1, size + 1, size)[0]
    try:
        weights = nnls(matrix, target, maxiter=30 * matrix.shape[1])[0]
    except (RuntimeError, ValueError):  # it cycles, or a cut has overflowed
        return None
    residual, weights = matrix @ weights - target, (weights / scales)[: len(decreases)]
    if not residual[size] < -1e-12 or weights @ errors > SETTINGS.out_of_reach * depth * weights.sum():
        return None
    return -length / residual[size] * residual[:size], weights
