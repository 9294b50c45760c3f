"""The coefficients from which SGD starts: zeros, the user's, or those of an earlier fit."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..._kernels.arrays import Floats
from ...data.checks.size import n_models
from ..inputs.columns import given_names
from ..linear_model import dense_coefficients
from .data import ArrayRows, StreamRows


def starting_thetas(
    data: ArrayRows | StreamRows, coef: ArrayLike | None, intercept: ArrayLike | None
) -> Floats:
    """One row for each model, with the intercept last. Whatever is not given is zero."""
    thetas = np.zeros((n_models(len(data.classes)), data.storage.n_columns + 1))
    for name, given, part in (
        ("coef_init", coef, thetas[:, :-1]),
        ("intercept_init", intercept, thetas[:, -1]),
    ):
        if given is not None:
            values = np.array(given, np.float64, ndmin=part.ndim)
            if values.shape != part.shape or not np.isfinite(values).all():
                raise ValueError(
                    f"Provided {name} (or the warm start) does not match dataset: it must be finite and "
                    f"of shape {part.shape}, and its shape is {values.shape}."
                )
            part[...] = values
    return thetas


def warm_coefficients(model: Any, earlier_names: list[str] | None) -> Floats:
    """The coefficients of the last fit, matched by name if both fits have names. A new feature gets 0."""
    coef, names = dense_coefficients(model), given_names(model)
    if not (names and earlier_names) or names == earlier_names:
        return coef
    position_of = {name: position for position, name in enumerate(earlier_names)}
    return np.pad(coef, [(0, 0), (0, 1)])[:, [position_of.get(name, -1) for name in names]]
