"""A way down from a kink, where minus the gradient may lead uphill.

The shortest mix of the gradients nearby is the steepest slope that they all agree on. If it is zero
there is no way down; if it fails, the gradient where it failed joins the mix (Wolfe, 1975).
"""

import numpy as np

from .._kernels.arrays import Floats
from .landscape import Landscape, Point, length

RADII = 1e-3, 1e-5, 1e-7  # of "nearby", as shares of the point's scale
MOST_GRADIENTS = 100


def past_kink(landscape: Landscape, point: Point) -> Point | None:
    for radius in RADII:
        if lower := _within(landscape, point, radius * point.scale):
            return lower
    return None


def _within(landscape: Landscape, point: Point, radius: float) -> Point | None:
    """Keeps to the orthant in which the L1 term is linear, so that its zeros stay exact."""
    low, high = landscape.walls(point)
    shrinkage, is_free = landscape.l1 * np.where(low < 0, -1, 1), low < high

    def along(move: Floats) -> Point:
        return landscape.at(np.clip(point.x + move, low, high))

    gradients = [is_free * (point.gradient + shrinkage)]
    walls = (point.x + radius > high) * 1.0 - (point.x - radius < low)
    for _ in range(min(2 * len(point.x) + 10, MOST_GRADIENTS)):
        slope = _shortest_mix(np.array(gradients), walls)
        if not length(slope) > 1e-9 * length(gradients[-1]):
            break
        reached = along(move := -radius / length(slope) * slope)
        if not reached.is_finite:
            break
        if reached.value < point.value - 0.1 * radius * length(slope):
            while length(move := 2 * move) < point.scale and (further := along(move)).value < reached.value:
                reached = further
            return reached if reached.is_finite else None
        gradients.append(is_free * (reached.gradient + shrinkage))
    return None


def _shortest_mix(gradients: Floats, walls: Floats) -> Floats:
    """Of the gradients' convex hull, plus any push from the walls: +1 for an upper one, -1 for a lower."""
    from scipy.optimize import nnls

    if not (largest := np.abs(gradients).max()):
        return gradients[0]
    touching = np.flatnonzero(walls)
    pushes = np.zeros((len(touching), len(walls)))
    pushes[np.arange(len(touching)), touching] = walls[touching]
    parts = np.vstack([gradients / largest, pushes])
    is_gradient = np.arange(len(parts)) < len(gradients)
    target = np.append(np.zeros(len(walls)), 1)
    try:
        shares = nnls(np.vstack([parts.T, is_gradient]), target)[0]
    except RuntimeError:  # it cycles only when the mix is zero to rounding
        return np.zeros(len(walls))
    return largest * (shares @ parts) / shares[is_gradient].sum()
