"""`penalty_factor` and `bounds`, which users give as numbers, arrays or dicts by name, as arrays."""

from collections import defaultdict
from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np

from ..._kernels.arrays import Floats
from ...runtime.messages import listed
from .columns import given_names, named_encoding


def penalty_factors(model: Any, given: Any) -> Floats | None:
    """For a model that knows its columns. None if they are all 1."""
    if given is None:
        return None
    factors = _by_column(model, "penalty_factor", given, 1.0)
    if not (is_valid := (factors == 0) | ((factors >= 1e-100) & (factors <= 1e100))).all():
        column = int(is_valid.argmin())
        cause = "negative" if factors[column] < 0 else "out of range"
        raise ValueError(
            f"penalty_factor is {cause} for the column {_name(model, column)}: {factors[column]:g}. It "
            "must be 0, or from 1e-100 to 1e100. To keep a coefficient at zero, give it the bounds 0 and 0."
        )
    return None if (factors == 1).all() else factors


def coefficient_bounds(model: Any, given: Any) -> tuple[Floats, Floats] | None:
    """For a model that knows its columns. None if they are all infinite."""
    if given is None:
        return None
    if not isinstance(given, tuple | list | np.ndarray) or np.isscalar(given) or len(given) != 2:
        raise ValueError(
            f"bounds must be a pair (low, high), each a number, an array or a dict by name, not {given!r}."
        )
    low = _by_column(model, "The lower bound", given[0], -np.inf)
    high = _by_column(model, "The upper bound", given[1], np.inf)
    if not (is_valid := (low <= high) & (low < 1e100) & (high > -1e100)).all():
        column = int(is_valid.argmin())
        cause = "cross" if low[column] > high[column] else "allow no number under 1e100"
        raise ValueError(
            f"The bounds {cause} for the column {_name(model, column)}: the lower is {low[column]:g}, and "
            f"the upper is {high[column]:g}."
        )
    return None if np.isinf([low, high]).all() else (low, high)


def _by_column(model: Any, name: str, given: Any, default: float) -> Floats:
    values = np.full(model.n_features_in_, default)
    if hasattr(given, "to_dict") and given.index.dtype.kind not in "iu":  # a pandas series, by name
        given = given.to_dict()
    if isinstance(given, Mapping):
        places = _places(model)
        unknown = [key for key in given if str(key) not in places and not _is_place(key, len(values))]
        if unknown:
            raise ValueError(
                f"{name} names {listed(unknown)}, which is no column of X. "
                f"Its columns are {listed(list(places))}."
            )
        # One category's own value goes before that of its whole column.
        for key in sorted(given, key=lambda key: -len(places.get(str(key), ()))):
            values[places.get(str(key), key)] = _numbers(name, given[key], default, ())
    else:
        values[:] = _numbers(name, given, default, () if np.ndim(given) == 0 else values.shape)
    if np.isnan(values).any():
        raise ValueError(f"{name} is NaN for the column {_name(model, int(np.isnan(values).argmax()))}.")
    return values


def _numbers(name: str, given: Any, default: float, shape: tuple[int, ...]) -> Floats:
    """None stands for the default."""
    try:
        cells = np.asarray(given)
        numbers = (
            np.where(np.equal(cells, np.array(None)), default, cells) if cells.dtype == object else cells
        )
        if numbers.dtype.kind in "cUS":
            raise TypeError
        numbers = numbers.astype(np.float64)
    except (TypeError, ValueError):
        raise ValueError(f"{name} must hold numbers, not {given!r}.") from None
    if numbers.shape != shape:
        wanted = f"X has {shape[0]} features" if shape else "each name takes one number"
        raise ValueError(f"{name} has the shape {numbers.shape}, but {wanted}.")
    return numbers


def _places(model: Any) -> dict[str, list[int]]:
    """Of the features that each name stands for. A column of categories or text has many."""
    places = defaultdict[str, list[int]](list)
    if encoding := named_encoding(model):
        for column, start in zip(encoding.columns, encoding.starts, strict=True):
            if column.kind != "number":
                places[column.name] += range(start, start + column.width)
    for place, name in enumerate(given_names(model) or (f"x{k}" for k in range(model.n_features_in_))):
        places[name].append(place)
    return dict(places)


def _is_place(key: Any, n_columns: int) -> bool:
    return isinstance(key, Integral) and 0 <= int(key) < n_columns


def _name(model: Any, column: int) -> str:
    return repr(names[column]) if (names := given_names(model)) else str(column)
