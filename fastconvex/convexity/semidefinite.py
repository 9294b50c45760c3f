"""Whether a matrix of floats is positive semidefinite, and along which direction it is not."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .._kernels.arrays import Floats
from .arguments import checked_array, checked_tolerance

_MOST_ASYMMETRY = 1e-6  # as a share of the largest entry; finite differences leave some


@dataclass(frozen=True, eq=False)
class Definiteness:
    """The result of `is_psd`. It is true if the matrix is positive semidefinite, and otherwise false.

    Attributes
    ----------
    direction : array or None
        A unit vector v with `v @ matrix @ v < 0`, or None if the matrix is positive semidefinite.
    curvature : float
        The value of `v @ matrix @ v` for that direction. If there is no direction, it is the least
        eigenvalue, or 0 if rounding made that negative.
    """

    direction: Floats | None
    curvature: float

    def __bool__(self) -> bool:
        return self.direction is None


def is_psd(matrix: ArrayLike, *, tol: float = 1e-14) -> Definiteness:
    """Test in floating point whether a symmetric matrix is positive semidefinite.

    Rows and columns are first scaled to a unit diagonal, so that their units do not matter.

    Parameters
    ----------
    matrix : array of shape (n, n)
        The matrix must be symmetric to within about a millionth of its largest entry.
    tol : float, default=1e-14
        A negative eigenvalue counts only if its size is more than `tol` times that of the largest.

    Returns
    -------
    Definiteness
        The answer, with a direction of negative curvature if there is one.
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
    """The square roots of the diagonal. A row whose diagonal is too small is scaled by its other entries."""
    roots = np.sqrt(np.abs(square.diagonal()))
    divisors = np.where(roots > 0, roots, np.sqrt(np.abs(square).max(axis=1)))
    with np.errstate(over="ignore"):
        implied = (np.abs(square) / np.where(divisors > 0, divisors, 1)).max(axis=1)
    scales = np.where(implied > 2 * roots, implied, roots)
    return np.where(scales > 0, scales, 1)
