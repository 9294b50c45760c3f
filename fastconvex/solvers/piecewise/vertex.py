"""From a point near the end of the central path to the exact optimum, given which rows lie on their kinks.

Method: the other rows' duals go to the ends of their ranges. The last Newton equations, in which the rows on
kinks far outweigh the others, then project the model onto those kinks and the duals onto their equations.
Where the optimum is not unique, this ends inside the optimal face.

Source: Mehrotra and Ye, "Finding an interior point in the optimal face of linear programs" (1993).
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._kernels.arrays import EPSILON, Floats
from .equations import Equations

PROJECTIONS = 3  # each multiplies the error by about the share of the weight in rows off their kinks


class Vertex(NamedTuple):
    theta: Floats
    residuals: Floats
    duals: Floats
    slackness: float  # the gap, beyond rounding, if the duals met their equations
    infeasibility: float  # by how much they miss them, relative to the terms


def vertex_near(equations: Equations, theta: Floats, duals: Floats, is_on_kink: NDArray[np.bool_]) -> Vertex:
    programme = equations.programme
    kinks, low, high = programme.kinks, programme.low, programme.high
    residuals = kinks - programme.times(theta)
    duals = np.where(is_on_kink, duals, np.where(residuals > 0, high, low))
    for _ in range(PROJECTIONS):
        direction = equations.solve(theta, duals, residuals * is_on_kink)
        theta, residuals = theta + direction.theta, residuals - direction.scores
        duals += direction.duals * is_on_kink
    pinned = np.flatnonzero(is_on_kink[programme.n_rows :])
    theta[programme.picked[pinned]] = kinks[programme.n_rows + pinned]
    residuals, duals = kinks - programme.times(theta), np.clip(duals, low, high)
    slackness = float(residuals @ (np.where(residuals > 0, high, low) - duals))
    rounding = 16 * EPSILON * float(programme.sizes @ np.abs(theta))
    missed = np.abs(programme.slopes(theta, duals)) / (programme.sizes + programme.ridge * np.abs(theta))
    infeasibility = float(missed[programme.sizes > 0].max(initial=0))
    return Vertex(theta, residuals, duals, max(slackness - rounding, 0), infeasibility)
