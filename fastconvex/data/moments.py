"""The columns' weighted means and standard deviations, from sums that add over blocks of rows."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .._kernels.arrays import EPSILON, Floats
from ..runtime.workers import Workers
from .design import Design
from .response import Response
from .storage import Storage

CONSTANT = 1e-14  # a variance, relative to the mean square about the centre, that is only rounding


@dataclass(frozen=True)
class Moments:
    """Sums of the weights, and of the weighted first and second powers of the distance from an origin."""

    origin: Floats
    weight: float
    first: Floats
    second: Floats

    def __add__(self, other: "Moments") -> "Moments":
        """Both must have the same origin."""
        return Moments(
            self.origin, self.weight + other.weight, self.first + other.first, self.second + other.second
        )

    @property
    def means(self) -> Floats:
        return self.origin + self.first / self.weight

    def scale(self, is_numeric: NDArray[np.bool_] | None) -> Floats:
        """1 / the standard deviation. Columns that are constant or not numeric get 1."""
        squares = self.second / self.weight
        variances = squares - (self.first / self.weight) ** 2
        # The second term covers values that differ only by rounding, as 0.1 + 0.2 and 0.3 do.
        noise = CONSTANT * squares + (4 * EPSILON * self.origin) ** 2 + 1e-300
        varies = (variances > noise) & (True if is_numeric is None else is_numeric)
        return 1 / np.sqrt(np.where(varies, variances, 1))


def design_moments(design: Design, weights: Floats | None, origin: Floats | None = None) -> Moments:
    """The design's centre and the origin must lie among the data, or the variance loses its digits."""
    origin = design.centre if origin is None else origin
    column = np.ones((design.n_rows, 1)) if weights is None else weights[:, None]
    first, second = design.rmatvec(column)[:-1, 0], design.finite(design.column_squares(column))[:-1, 0]
    weight, shift = float(column.sum()), design.centre - origin
    return Moments(origin, weight, first + weight * shift, second + shift * (2 * first + weight * shift))


def moments_of(
    storage: Storage, response: Response, workers: Workers, origin: Floats | None = None
) -> Moments:
    """The moments under the sample weights. Class weights do not count."""
    return design_moments(Design(storage, True, workers, response.rows), response.sample_weights, origin)
