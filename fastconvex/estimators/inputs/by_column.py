"""Converts `penalty_factor` and `bounds` from numbers, arrays or dicts into one value for each feature."""

from collections import defaultdict
from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np

from ..._kernels.arrays import Floats
from ...runtime.messages import listed
from .columns import are_positions, given_names, named_encoding


def penalty_factors(model: Any, given: Any) -> Floats | None:
    """The factor of each feature of a model that knows its columns, or None if all are 1."""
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
    """The lower and upper bounds of a model that knows its columns, or None if all are infinite."""
    if given is None:
        return None
    is_sequence = isinstance(given, tuple | list) or (isinstance(given, np.ndarray) and given.ndim > 0)
    if not is_sequence or len(given) != 2:
        raise ValueError(
            f"bounds must be a pair (low, high), each a number, an array or a dict by name, not {given!r}."
        )
    low = _by_column(model, "The lower bound", given[0], -np.inf)
    high = _by_column(model, "The upper bound", given[1], np.inf)
    if model.n_features_in_ == 2 and _could_be_pairs(given):
        raise ValueError(
            f"With two features, bounds={given!r} can be read in two ways. Write a tuple of two lists: "
            "([low0, low1], [high0, high1])."
        )
    if not (is_valid := (low <= high) & (low < 1e100) & (high > -1e100)).all():
        column = int(is_valid.argmin())
        cause = "cross" if low[column] > high[column] else "allow no number under 1e100"
        raise ValueError(
            f"The bounds {cause} for the column {_name(model, column)}: the lower is {low[column]:g}, and "
            f"the upper is {high[column]:g}."
        )
    return None if np.isinf([low, high]).all() else (low, high)


def _could_be_pairs(bounds: Any) -> bool:
    """Whether the bounds of two features could be in SciPy's form, [(low0, high0), (low1, high1)]."""
    is_square = all(isinstance(side, tuple | list | np.ndarray) and np.ndim(side) == 1 for side in bounds)
    return is_square and (not isinstance(bounds, tuple) or all(isinstance(side, tuple) for side in bounds))


def _by_column(model: Any, name: str, given: Any, default: float) -> Floats:
    values = np.full(model.n_features_in_, default)
    if is_named_series(given):
        if not given.index.is_unique:
            raise ValueError(f"{name} names the column {given.index[given.index.duplicated()][0]} twice.")
        given = given.to_dict()
    if isinstance(given, Mapping):
        features = _features_by_name(model)
        unknown = [key for key in given if str(key) not in features and not _is_position(key, len(values))]
        if unknown:
            raise ValueError(
                f"{name} names {listed(unknown)}, which is no column of X. "
                f"Its columns are {listed(list(features))}."
            )
        # Whole columns are set first, so that a value for one category overrides its column's value.
        for key in sorted(given, key=lambda key: -len(features.get(str(key), ()))):
            values[features.get(str(key), key)] = _numbers(name, given[key], default, ())
    else:
        values[:] = _numbers(name, given, default, values.shape)
    if np.isnan(values).any():
        raise ValueError(f"{name} is NaN for the column {_name(model, int(np.isnan(values).argmax()))}.")
    return values


def is_named_series(given: Any) -> bool:
    """A pandas series is matched by its index, unless that is the default one: 0, 1, 2 and so on."""
    is_series = hasattr(given, "to_dict") and getattr(given, "ndim", None) == 1
    return is_series and not (given.index.dtype.kind in "iu" and are_positions(list(map(str, given.index))))


def _numbers(name: str, given: Any, default: float, shape: tuple[int, ...]) -> Floats:
    """A float array of the given shape, or one number. None stands for the default."""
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
    if numbers.shape not in (shape, ()):
        wanted = f"X has {shape[0]} features" if shape else "each name takes one number"
        raise ValueError(f"{name} has the shape {numbers.shape}, but {wanted}.")
    return numbers


def _features_by_name(model: Any) -> dict[str, list[int]]:
    """The positions of the features that each name stands for. A column of categories or text has many."""
    features = defaultdict[str, list[int]](list)
    if encoding := named_encoding(model):
        for column, start in zip(encoding.columns, encoding.starts, strict=True):
            if column.kind != "number":
                features[column.name] += range(start, start + column.width)
    for position, name in enumerate(given_names(model) or (f"x{k}" for k in range(model.n_features_in_))):
        features[name].append(position)
    return dict(features)


def _is_position(key: Any, n_columns: int) -> bool:
    return isinstance(key, Integral) and not isinstance(key, bool) and 0 <= int(key) < n_columns


def _name(model: Any, column: int) -> str:
    return repr(names[column]) if (names := given_names(model)) else str(column)
