"""The argument `bounds` of `minimize`, as a low and a high for each unknown."""

import math
import reprlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._kernels.arrays import Floats

FORMS = "bounds must be (low, high), each a number, an array like x or None; or a pair for each unknown"


def checked_bounds(bounds: Any, like: Any) -> tuple[Floats, Floats]:
    """`like` is a point as the user sees it. A formula's is a dict, and its bounds may then go by name."""
    if isinstance(like, Mapping):
        pairs = _by_name(bounds, list(like))
        parts = [checked_bounds(pairs.get(name, (None, None)), part) for name, part in like.items()]
        return np.concatenate([low for low, _ in parts]), np.concatenate([high for _, high in parts])
    shape = np.shape(like)
    try:
        sides = _sides(bounds, shape)
    except (TypeError, ValueError):
        raise ValueError(f"{FORMS}. x has the shape {shape}, and bounds is {reprlib.repr(bounds)}.") from None
    if sides is None:
        raise ValueError(
            f"With two unknowns, bounds={bounds!r} can be read in two ways. Write a list of tuples, "
            "[(low0, high0), (low1, high1)], or a tuple of lists, ([low0, low1], [high0, high1])."
        )
    low, high = sides
    if not (has_room := (low <= high) & (low < math.inf) & (high > -math.inf)).all():
        place = has_room.argmin()
        raise ValueError(
            f"bounds leave no value for unknown {place}: they run from {low[place]} to {high[place]}."
        )
    return low, high


def _by_name(bounds: Any, names: list[str]) -> Mapping[str, Any]:
    """Each variable's bounds, from a dict of pairs or from a pair of which either side may be a dict."""
    is_pair = isinstance(bounds, tuple | list) and len(bounds) == 2
    dicts = [each for each in (bounds if is_pair else [bounds]) if isinstance(each, Mapping)]
    if unknown := [name for each in dicts for name in each if name not in names]:
        raise ValueError(f"bounds names {unknown[0]!r}, but the formula's variables are {names}.")
    if isinstance(bounds, Mapping):
        return bounds
    are_numbers = is_pair and all(side is None or np.isscalar(side) for side in bounds)
    if len(names) > 1 and not (are_numbers or dicts):
        raise ValueError(f"bounds must be two numbers, or a dict with a (low, high) for any of {names}.")
    if not dicts:
        return dict.fromkeys(names, bounds)
    return {
        name: tuple(side.get(name) if isinstance(side, Mapping) else side for side in bounds)
        for name in names
    }


def _sides(bounds: Any, shape: tuple[int, ...]) -> tuple[Floats, Floats] | None:
    """The lower and upper bounds, or None if `bounds` could mean either (low, high) or SciPy's pairs."""
    if hasattr(bounds, "lb"):  # SciPy's Bounds
        return _spread(np.squeeze(bounds.lb), np.squeeze(bounds.ub), shape=shape)
    if isinstance(bounds, Mapping):
        raise TypeError
    if len(bounds) != math.prod(shape) or any(np.shape(pair) != (2,) for pair in bounds):
        return _spread(*bounds, shape=shape)
    as_pairs = _spread(*zip(*bounds, strict=True), shape=(len(bounds),))
    has_tuples = all(isinstance(pair, tuple) for pair in bounds)
    if len(bounds) != 2 or (isinstance(bounds, list) and has_tuples):
        return as_pairs
    as_sides = _spread(*bounds, shape=(2,))
    if isinstance(bounds, tuple) and not has_tuples:
        return as_sides
    sensible = [(low, high) for low, high in (as_pairs, as_sides) if (low < high).all()]
    return as_pairs if np.array_equal(as_pairs, as_sides) else sensible[0] if len(sensible) == 1 else None


def _spread(low: Any, high: Any, *, shape: tuple[int, ...]) -> tuple[Floats, Floats]:
    def numbers(side: Any, missing: float) -> Floats:
        entries = np.broadcast_to(np.array(side, dtype=object), shape).flat
        return np.array([missing if entry is None else entry for entry in entries], dtype=np.float64)

    return numbers(low, -math.inf), numbers(high, math.inf)
