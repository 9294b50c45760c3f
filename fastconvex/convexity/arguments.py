"""Checks of the arrays and tolerances that users pass to sets and to `is_psd`."""

import reprlib
from typing import Any

import numpy as np

from .._kernels.arrays import Floats


def checked_array(name: str, given: Any, ndim: int, may_be_infinite: bool = False) -> Floats:
    """Return a copy in floats. A number is accepted as a vector with one entry."""
    wanted = f"{name} must be {['a number', 'a vector of numbers', 'a matrix of numbers'][ndim]}"
    try:
        array = np.array(given, ndmin=int(ndim == 1))
    except ValueError:
        raise ValueError(f"{wanted}, but its rows differ in length.") from None
    if array.dtype.kind not in "biuf" or array.ndim != ndim or not array.size:
        raise ValueError(f"{wanted}; got {reprlib.repr(given)}.")
    if np.isnan(array).any() or not (may_be_infinite or np.isfinite(array).all()):
        raise ValueError(f"{name} contains {'NaN' if np.isnan(array).any() else 'infinity'}.")
    return array.astype(float)


def checked_tolerance(tol: Any) -> float:
    if (value := float(checked_array("tol", tol, 0))) < 0:
        raise ValueError(f"tol must not be negative; got {tol!r}.")
    return value
