"""Newton's method, BFGS and L-BFGS, for  f(x) + l1 . |x|  on a box:  x' = x - t H g.

g is the least subgradient. For Newton, H inverts the Hessian with its eigenvalues made positive. For BFGS, it
is updated so that H y = s for each step s and change y in the gradient, and L-BFGS keeps only the last few
updates. t meets the weak Wolfe conditions, under which BFGS copes with kinks. Each step is projected on the
active bounds: the box, within the present orthant of the L1 term.
Sources: Nocedal and Wright (2006), Numerical Optimization, 3.4, 6.1 and 7.2; Lewis and Overton (2013),
"Nonsmooth optimization via quasi-Newton methods"; for the orthants, Andrew and Gao (2007), ICML.
"""

import math
from collections import deque
from collections.abc import Iterator
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ..._kernels.arrays import Floats
from ..oracles.oracle import INFINITE_NORM, Evaluation, Oracle, norm

LARGEST_HESSIAN = 3000  # unknowns. Each step takes an eigendecomposition, whose cost is cubic
LARGEST_BFGS = 300  # unknowns. The cost of an update is quadratic, so larger problems use L-BFGS
MEMORY = 20  # pairs (s, y) of L-BFGS: the top of Nocedal and Wright's range
ARMIJO, WOLFE = 1e-4, 0.9  # their c1 and c2, loose enough that t = 1 most often passes
MOST_TRIALS = 120  # of one line search: enough to scale t by 1e20, and then to bisect all its bits
LEAST_EIGENVALUE = 1e-12  # of the Hessian scaled to a unit diagonal. Smaller ones are mostly rounding error
LEAST_COSINE = 1e-14  # between s and y. H stays definite only if s . y > 0
POOR_STEP, MOST_POOR_STEPS = 0.01, 5  # only kinks cut Newton's step to this share so many times in a row


def newton(
    oracle: Oracle,
    start: Evaluation,
    kind: Literal["exact", "bfgs", "lbfgs"] = "bfgs",
    first_step: float = 0.1,
) -> Iterator[Evaluation]:
    """Ends when no step lowers the value, or after repeated poor steps. `first_step` is relative to |x|."""
    is_exact, is_limited = kind == "exact", kind == "lbfgs" or len(start.x) > LARGEST_BFGS
    if is_exact and len(start.x) > LARGEST_HESSIAN:
        raise ValueError(
            f"method='newton' takes up to {LARGEST_HESSIAN:,} unknowns, not {len(start.x):,}. Use 'auto'."
        )
    point, estimate, n_poor = start, _InverseHessian(is_limited), 0
    while (slope := oracle.least_subgradient(point)).any() and n_poor < MOST_POOR_STEPS:
        low, high = oracle.active_bounds(point)
        free = (slope != 0) | ((low < point.x) & (point.x < high))
        direction = (
            _newton_direction(oracle, point, slope, free) if is_exact else estimate.direction(slope, free)
        )
        reached = None if direction is None else _line_search(oracle, point, np.where(free, direction, 0))
        if reached is None:
            estimate = _InverseHessian(is_limited)
            reached = _line_search(oracle, point, -first_step * point.scale / norm(slope) * slope)
        if reached is None:
            return
        if is_exact:
            is_poor = direction is None or norm(reached.x - point.x) < POOR_STEP * norm(direction)
            n_poor = n_poor + 1 if is_poor else 0
        else:
            estimate.update(reached.x - point.x, np.where(free, reached.gradient - point.gradient, 0))
        yield (point := reached)


def _newton_direction(
    oracle: Oracle, point: Evaluation, slope: Floats, free: NDArray[np.bool_]
) -> Floats | None:
    """Negative curvature is taken as positive, so that the step leads down and not to a saddle."""
    hessian = oracle.hessian(point.x)[np.ix_(free, free)]
    if not (np.isfinite(hessian).all() and hessian.any()):
        return None
    units = np.sqrt(np.maximum(np.abs(hessian.diagonal()), 1e-30 * np.abs(hessian).max()))
    curvatures, vectors = np.linalg.eigh((hessian + hessian.T) / (2 * np.outer(units, units)))
    direction = np.zeros_like(slope)
    coordinates = slope[free] / units @ vectors / np.maximum(np.abs(curvatures), LEAST_EIGENVALUE)
    direction[free] = -(vectors @ coordinates) / units
    return direction


class _InverseHessian:
    def __init__(self, is_limited: bool) -> None:
        self._is_limited = is_limited
        self._matrix: Floats | None = None
        self._pairs: deque[tuple[Floats, Floats]] = deque(maxlen=MEMORY)

    def update(self, s: Floats, y: Floats) -> None:
        if not _is_curved(s, y):
            return
        if self._is_limited:
            self._pairs.append((s, y))
            return
        curvature = s @ y
        matrix = np.eye(len(s)) * curvature / (y @ y) if self._matrix is None else self._matrix
        mapped, unit = matrix @ y, s / curvature
        cross = np.outer(unit, mapped)
        self._matrix = matrix - cross - cross.T + (curvature + y @ mapped) * np.outer(unit, unit)

    def direction(self, slope: Floats, free: NDArray[np.bool_]) -> Floats | None:
        """-H g, which for L-BFGS is the two-loop recursion over the entries that are free to move."""
        pairs = list(self._pairs)
        if not free.all():
            pairs = [(s * free, y * free) for s, y in pairs if _is_curved(s * free, y * free)]
        if not pairs:
            return None if self._matrix is None else -self._matrix @ slope
        direction, alphas = -slope, []
        for s, y in reversed(pairs):
            alphas.append(s @ direction / (s @ y))
            direction -= alphas[-1] * y
        s, y = pairs[-1]
        direction *= s @ y / (y @ y)
        for s, y in pairs:
            direction += (alphas.pop() - y @ direction / (s @ y)) * s
        return direction


def _is_curved(s: Floats, y: Floats) -> bool:
    return bool(s @ y > LEAST_COSINE * norm(s) * norm(y))


def _line_search(oracle: Oracle, point: Evaluation, direction: Floats) -> Evaluation | None:
    """f(x + s) < f(x) + ARMIJO g . s and g(x + s) . s >= WOLFE g . s, or else the first alone."""
    slope, (low, high) = oracle.least_subgradient(point), oracle.active_bounds(point)
    size, too_short, too_long = 1.0, 0.0, math.inf
    best: Evaluation | None = None
    for _ in range(MOST_TRIALS):
        x = np.clip(point.x + size * direction, low, high)
        if np.array_equal(x, (best or point).x) or not np.isfinite(x).all():
            break
        reached, predicted = oracle.at(x), slope @ (x - point.x)
        if reached.value < point.value + ARMIJO * min(float(predicted), 0) and reached.is_finite:
            best, too_short = reached, size
            meets_wolfe = oracle.least_subgradient(reached) @ (x - point.x) >= WOLFE * predicted
            if meets_wolfe or norm(x) > INFINITE_NORM:
                break
        else:
            too_long = size
        size = 4 * size if too_long == math.inf else (too_short + too_long) / 2 if best else size / 4
    return best
