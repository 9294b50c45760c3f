"""The oracle of  F(x) = mean_i f(x, row i),  and stochastic gradient descent on it, with momentum m:

    v' = m v - t (the mean gradient of a batch),  x' = x + v', projected on the box

The rows are reshuffled for each epoch. Unless t is given, it is first tried on a sample, and then follows the
"bold driver" rule. Sources: Robbins and Monro (1951), "A stochastic approximation method"; Bottou (2012),
"Stochastic gradient descent tricks"; for the rule, Battiti (1989), "Accelerated backpropagation learning".
"""

import math
import warnings
from collections.abc import Iterator
from functools import partial
from itertools import count
from typing import Any

import numpy as np
from numba.core.errors import NumbaError

from ..._kernels import finite_sum
from ..._kernels.arrays import Floats, Indices
from ..._kernels.finite_sum import Data, Term
from ..._kernels.jit import compiled_for_user
from ..options import Options
from .differences import jacobian
from .function import as_array, checked_point, checked_result
from .oracle import Evaluation, Oracle, norm

CHUNK_ENTRIES = 1 << 20  # the work in one compiled call, which Ctrl-C cannot interrupt
TRIAL_STEPS = 300  # for each trial rate: cheap beside an epoch, but enough for a large rate to diverge
TRIAL_DIVISORS = 3.0 ** np.arange(30)  # of the largest rate. They span 14 decades, as x may have any units
GROWTH, DECAY = 1.1, 0.7  # after a good and a bad epoch. Where noise makes half of them bad, the rate falls


class FiniteSumOracle(Oracle):
    def __init__(self, value: Term, gradient: Term | None, data: Any, x0: Any, bounds: Any) -> None:
        if x0 is None or as_array(x0).ndim != 1:
            raise ValueError("With data=, x0 must be a vector: the point to start from.")
        self._data, self._size = _checked_data(data), len(x0)
        self._rows, self.has_given_gradient = np.arange(len(self._data[0])), gradient is not None
        self.has_exact_gradient = self.has_given_gradient
        self.confine(bounds, self.flat(x0))
        x, first_row = np.clip(self.flat(x0), *self.bounds), finite_sum.row_of(self._data, 0)
        checked_result("function", value(x, *first_row), 1)
        if gradient is not None:
            checked_result("gradient", gradient(x, *first_row), len(x))
        self._value, self._gradient = compiled_for_user(value), gradient and compiled_for_user(gradient)
        self._is_compiled = True
        try:
            self._sum_values(self._rows[:1], x)
            if gradient is not None:
                self._run(finite_sum.add_gradients, self._gradient, self._rows[:1], x, np.zeros_like(x))
        except NumbaError as error:
            self._value, self._gradient, self._is_compiled = value, gradient, False
            cause = next(line for line in str(error).splitlines() if line and "nopython" not in line)
            warnings.warn(
                f"Numba cannot compile the function or its gradient, so they run at Python's speed. {cause}",
                stacklevel=4,
            )

    def flat(self, given: Any) -> Floats:
        return checked_point(given, (self._size,))

    def at(self, x: Floats) -> Evaluation:
        return Evaluation(x, self._mean_value(x), partial(self._mean_gradient, x))

    def epochs(
        self, start: Evaluation, options: Options, random: np.random.Generator
    ) -> Iterator[Evaluation]:
        if self._gradient is None:
            raise ValueError(f"method={options.method!r} needs gradient=, the gradient of one row's term.")
        point, step = start, np.zeros(self._size)
        rate = 0.0 if options.has_given_rate else self._first_rate(start, options, random)
        for epoch in count(1):
            rate = options.rate(epoch) if options.has_given_rate else rate
            reached = self.at(self._descend(random.permutation(self._rows), options, rate, point.x, step))
            if reached.value <= point.value:
                rate *= GROWTH
            elif not options.has_given_rate:
                rate *= DECAY
                if reached.value > start.value:  # an outlying row caused divergence, so undo the epoch
                    step[:], rate = 0, rate / 3
                    reached = Evaluation(point.x, point.value, partial(np.copy, point.gradient))
            yield (point := reached)

    @property
    def n_rows(self) -> int:
        return len(self._rows)

    def batch_gradient(self, x: Floats, rows: Indices) -> Floats:
        if self._gradient is None:
            raise ValueError("batch_size needs gradient=, the gradient of one row's term.")
        total = np.zeros(self._size)
        self._run(finite_sum.add_gradients, self._gradient, rows, x, total)
        return total / len(rows)

    def _first_rate(self, start: Evaluation, options: Options, random: np.random.Generator) -> float:
        """Half the rate that does best on a sample of the rows."""
        size = min(TRIAL_STEPS * options.batch_size, len(self._rows))
        sample = random.choice(self._rows, size, replace=False)

        def reached(rate: float) -> float:
            x = self._descend(sample, options, rate, start.x, np.zeros(self._size))
            return float(np.nan_to_num(self._sum_values(sample, x), nan=math.inf, posinf=math.inf))

        largest = 16 * start.scale / (norm(start.gradient) or 1.0)
        return float(min(largest / TRIAL_DIVISORS, key=reached) / 2)

    def _descend(self, rows: Indices, options: Options, rate: float, start: Floats, step: Floats) -> Floats:
        x, batch = start.copy(), min(options.batch_size, len(rows))
        # At the automatic rate, a short last batch takes a short step, or its noise would never cancel.
        least = 1 if options.has_given_rate else batch
        low, high = np.full_like(x, self.low), np.full_like(x, self.high)
        settings = batch, least, rate, options.momentum or 0.0, low, high
        self._run(finite_sum.descend, self._gradient, rows, *settings, x, step, multiple=batch)
        return x

    def _mean_value(self, x: Floats) -> float:
        if self.is_outside(x):
            return math.nan
        try:
            return self._sum_values(self._rows, x) / len(self._rows)
        except (ArithmeticError, ValueError):  # as from math.exp in a term that is not compiled
            return math.nan

    def _mean_gradient(self, x: Floats) -> Floats:
        if self._gradient is None:
            return jacobian(self._mean_value, x, self.bounds)
        return np.full_like(x, math.nan) if self.is_outside(x) else self.batch_gradient(x, self._rows)

    def _sum_values(self, rows: Indices, x: Floats) -> float:
        return float(sum(self._run(finite_sum.sum_values, self._value, rows, x)))

    def _run(self, loop: Any, term: Term | None, rows: Indices, *rest: Any, multiple: int = 1) -> list[Any]:
        loop = loop if self._is_compiled else loop.py_func
        chunk = multiple * (CHUNK_ENTRIES // (multiple * self._size) + 1)
        return [
            loop(term, self._data, rows[first : first + chunk], *rest) for first in range(0, len(rows), chunk)
        ]


def _checked_data(data: Any) -> Data:
    parts = data if isinstance(data, tuple) else (data,)
    arrays = tuple(np.ascontiguousarray(as_array(part)).view() for part in parts)
    if not arrays or any(array.dtype.kind not in "biuf" for array in arrays):
        raise ValueError(
            "data must be a dense array of numbers, or a tuple (not a list) of such arrays. For sparse rows, "
            "use an Objective."
        )
    if len(lengths := {len(array) for array in arrays}) > 1 or 0 in lengths:
        raise ValueError(
            f"The arrays in data need the same number of rows, but have {[len(array) for array in arrays]}."
        )
    for number, array in enumerate(arrays):
        if not np.isfinite(array.sum()) and not (finite := np.isfinite(array)).all():
            raise ValueError(f"data[{number}] has NaN or infinity in row {np.argwhere(~finite)[0, 0]}.")
        array.flags.writeable = False
    return arrays
