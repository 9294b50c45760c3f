"""Whether a matrix of floats is positive semidefinite, and along which direction it is not."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .._kernels.arrays import Floats
from .arguments import checked_array, checked_tolerance

_MOST_ASYMMETRY = 1e-6  # as a share of the largest entry; finite differences leave some


@dataclass(frozen=True, eq=False)
class Definiteness:
    """The result of `is_psd`, which is true if the matrix is positive semidefinite.

    Attributes
    ----------
    direction : array or None
        A unit vector v with `v @ matrix @ v < 0`.
    curvature : float
        `v @ matrix @ v` for that direction, and otherwise the least eigenvalue.
    """

    direction: Floats | None
    curvature: float

    def __bool__(self) -> bool:
        return self.direction is None


def is_psd(matrix: ArrayLike, *, tol: float = 1e-14) -> Definiteness:
    """Test a symmetric matrix in floating point.

    Rows and columns are first scaled to a unit diagonal, so that their units do not matter. A negative
    eigenvalue then counts if it is more than `tol` times the largest in size.
    """
    square, tol = checked_array("matrix", matrix, 2), checked_tolerance(tol)
    if square.shape[0] != square.shape[1]:
        raise ValueError(f"matrix must be square, but its shape is {square.shape}.")
    if (skew := np.abs(square / 2 - square.T / 2)).max() > _MOST_ASYMMETRY * np.abs(square).max():
        i, j = np.unravel_index(skew.argmax(), skew.shape)
        raise ValueError(f"matrix is not symmetric at ({i}, {j}). For x @ A @ x, pass (A + A.T) / 2.")
    square = square / 2 + square.T / 2
    values, vectors = np.linalg.eigh(square)
    if values[0] < -max(tol, 1e-8) * np.abs(values).max():
        direction = vectors[:, 0]
    else:
        scales = _scales(square)
        balanced, vectors = np.linalg.eigh(square / scales / scales[:, None])
        if balanced[0] >= -tol * np.abs(balanced).max():
            return Definiteness(None, max(float(values[0]), 0.0))
        direction = vectors[:, 0] / scales
    direction = direction / direction[np.abs(direction).argmax()]
    direction = direction / np.linalg.norm(direction) + 0.0
    return Definiteness(direction, float(direction @ square @ direction))


def _scales(square: Floats) -> Floats:
    """Roots of the diagonal. A row whose diagonal is too small for its other entries is scaled by those."""
    roots = np.sqrt(np.abs(square.diagonal()))
    divisors = np.where(roots > 0, roots, np.sqrt(np.abs(square).max(axis=1)))
    with np.errstate(over="ignore"):
        implied = (np.abs(square) / np.where(divisors > 0, divisors, 1)).max(axis=1)
    scales = np.where(implied > 2 * roots, implied, roots)
    return np.where(scales > 0, scales, 1)
