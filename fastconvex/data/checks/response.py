"""Checks of y, the weights and the offset together, from which a `Response` is made."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..._kernels.arrays import Floats
from ...runtime.messages import counted
from ..response import Response, encoded
from .arrays import block_weights, checked_labels, checked_weights, conversion_failure, with_nan_for_missing

LARGEST_NUMBER = 1e100  # of a target or an offset, whose squares must be summed


def checked_response(
    y: ArrayLike, sample_weight: ArrayLike | None, class_weight: Any, n_rows: int, offset: Any = None
) -> Response:
    """The response of a classifier's whole training data."""
    classes, labels = encoded(checked_labels(y, n_rows))
    if len(classes) < 2:
        raise ValueError(
            f"y has only one class, {classes.tolist()[0]!r}. A classifier needs at least 2 classes."
        )
    weights = None if sample_weight is None else checked_weights(sample_weight, n_rows)
    return with_offset(Response.of(classes, labels, weights), offset).for_fit(class_weight)


def regression_response(y: Any, sample_weight: Any, n_rows: int, offset: Any = None) -> Response:
    """The response of a regressor's whole training data."""
    weights = None if sample_weight is None else checked_weights(sample_weight, n_rows)
    response = Response.of_targets(checked_targets(y, n_rows), weights)
    return with_offset(response, offset).without_zero_weights()


def block_response(y: Any, sample_weight: Any, offset: Any, n_rows: int, is_regression: bool) -> Response:
    """The response of one block, which may have only one class, no weight, or an offset of any width."""
    weights = None if sample_weight is None else block_weights(sample_weight, n_rows)
    if is_regression:
        response = Response.of_targets(checked_targets(y, n_rows), weights)
    else:
        response = Response.of(*encoded(checked_labels(y, n_rows)), weights)
    return response if offset is None else replace(response, offsets=offsets_by_row(offset, n_rows))


def with_offset(response: Response, offset: Any) -> Response:
    """Add the checked offset to a response that still has every row of X."""
    if offset is None:
        return response
    return replace(response, offsets=checked_offset(offset, len(response.labels), response.n_outputs))


def checked_offset(offset: Any, n_rows: int, n_outputs: int) -> Floats:
    """The offset, in the shape of the scores."""
    offsets = offsets_by_row(offset, n_rows)
    if np.isscalar(offset):
        return np.broadcast_to(offsets, (n_rows, n_outputs))
    refuse_other_width(offsets.shape[1], n_outputs)
    return offsets


def offsets_by_row(offset: Any, n_rows: int) -> Floats:
    """The offset as a table. A single number applies to every row."""
    if np.isscalar(offset):
        return np.broadcast_to(numbers_by_row("offset", [offset], 1), (n_rows, 1))
    return numbers_by_row("offset", offset, n_rows)


def refuse_other_width(width: int, n_outputs: int) -> None:
    if width != n_outputs:
        raise ValueError(
            f"offset has {counted(width, 'number')} per row, but the model has "
            f"{counted(n_outputs, 'score')}: one for two classes, and otherwise one for each class or "
            "column of y."
        )


def checked_targets(y: Any, n_rows: int) -> Floats:
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    return numbers_by_row("y", y, n_rows)


def has_counts(response: Response) -> bool:
    """Whether any target with a positive weight is above zero. A negative target is refused."""
    targets = response.targets
    assert targets is not None
    if targets.min(initial=0) < 0:
        place = int((targets < 0).any(axis=1).argmax())
        raise ValueError(
            f"y is negative at row {place if response.rows is None else response.rows[place]} "
            f"({targets[place].min():g}), but a Poisson regression needs counts or rates of zero or more."
        )
    return bool(targets.any() if response.weights is None else (response.weights @ targets).any())


def refuse_only_zeros(has_any: bool) -> None:
    if not has_any:
        raise ValueError("y is zero in every row that has weight, so a Poisson regression has no optimum.")


def numbers_by_row(name: str, values: Any, n_rows: int) -> Floats:
    """A contiguous table of finite numbers, with one column if they came as a vector."""
    if hasattr(values, "toarray"):
        raise TypeError(f"{name} is a sparse matrix, but dense data is required. Call its toarray() first.")
    given = np.asarray(with_nan_for_missing(values))
    if given.dtype.kind in "cmM":
        kind = "Complex data" if given.dtype.kind == "c" else f"The type {given.dtype}"
        raise ValueError(f"{kind} not supported: {name} must hold real numbers.")
    try:
        table = np.require(given, np.float64, ["C", "A"])
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers: {conversion_failure(error)}.") from None
    if table.ndim not in (1, 2) or 0 in table.shape[1:]:
        raise ValueError(f"{name} must be a vector or a table with columns, but its shape is {given.shape}.")
    if len(table) != n_rows:
        raise ValueError(f"X has {n_rows} rows but {name} has {len(table)}: inconsistent numbers of samples.")
    table = table.reshape(n_rows, -1)
    if not -LARGEST_NUMBER <= table.min(initial=0) <= table.max(initial=0) <= LARGEST_NUMBER:
        row, column = np.argwhere(~(np.abs(table) <= LARGEST_NUMBER))[0]
        value = table[row, column]
        cause = "NaN" if np.isnan(value) else "infinity" if np.isinf(value) else f"{value:g}, beyond 1e100,"
        is_log_zero = name == "offset" and value == -np.inf
        advice = " The logarithm of an exposure of zero is one cause." if is_log_zero else ""
        raise ValueError(f"{name} contains {cause} at row {row}.{advice}")
    return table
