"""The extra work for penalty factors and bounds in a step of updates.py. None is done if `terms` is None."""

from typing import Any

from .arrays import Indices
from .by_column import projected
from .jit import inlined
from .rows import LabelledRows, column_at, row_span, soft_threshold


@inlined
def note_eager_weights(terms: Any, state: Any) -> None:
    if terms is not None:
        scalars = state.scalars[0]
        for place, column in enumerate(terms.eager):
            threshold = scalars.threshold * terms.factors[column]
            terms.before[place] = scalars.scale * soft_threshold(state.raw[column], threshold)


@inlined
def finish_rows(
    terms: Any, rule: Any, state: Any, rows: LabelledRows, order: Indices, first: int, count: int
) -> None:
    """Finish a step on `count` rows of the order. Only their columns and the eager ones need work."""
    if terms is not None:
        _finish_eager(terms, rule, state)
        for place in range(count):
            if state.duals[place] != 0:
                start, length = row_span(rows.starts, rows.width, order[first + place])
                for entry in range(length):
                    _move(terms, rule, state, column_at(rows.columns, start, entry), 0.0)


@inlined
def finish_columns(terms: Any, rule: Any, state: Any) -> None:
    """Finish a step that may have moved any column."""
    if terms is not None:
        _finish_eager(terms, rule, state)
        for column in range(len(terms.factors)):
            _move(terms, rule, state, column, 0.0)


@inlined
def _finish_eager(terms: Any, rule: Any, state: Any) -> None:
    """Correct the L2 decay, which the step applied to every column as if its factor were 1.

    A column with a smaller factor gets the difference back. A column with a larger factor takes a proximal
    step on the rest of its penalty, which is stable however large that penalty is.
    """
    scalars = state.scalars[0]
    shrinkage = scalars.rate * rule.l2
    for place, column in enumerate(terms.eager):
        factor = terms.factors[column]
        if factor < 1:
            change = (min(shrinkage, 1) - min(factor * shrinkage, 1)) * terms.before[place] / scalars.scale
        else:
            rest = (factor - 1) * shrinkage
            change = -soft_threshold(state.raw[column], factor * scalars.threshold) * rest / (1 + rest)
        _move(terms, rule, state, column, change)


@inlined
def _move(terms: Any, rule: Any, state: Any, column: int, change: float) -> None:
    """Add to a raw value and project it, without changing the sum of the earlier steps' values."""
    scalars, old = state.scalars[0], state.raw[column]
    new = projected(terms, column, old + change, scalars.scale, scalars.threshold)
    if new != old:
        state.raw[column] = new
        if scalars.rows >= rule.average_from:
            state.correction[column] += (scalars.scale_sum - scalars.scale) * (new - old)
