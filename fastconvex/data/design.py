"""The data as solvers see it: sums over blocks of rows, never the array itself.

A design's columns are the user's, minus a centre and times a scale, followed by one constant column (ones
with an intercept, zeros without). So coefficients `theta` have the shape (columns + 1, outputs), and per-row
arrays (rows, outputs). Centring only moves the intercept, which carries no penalty. The kernels subtract the
centre. The scale is applied here, to the kernels' arguments and results.
"""

import copy
import math
from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn, TypeVar

import numpy as np

from .._kernels import native
from .._kernels.arrays import EPSILON, Floats, Indices
from ..runtime.workers import SHARED_WORK, Block, Workers, row_blocks
from .cost import LONGEST_CALL, SUM_WORK, pass_work
from .sparse_columns import SparseColumns, transposed
from .storage.base import HalfGram, Storage

Result = TypeVar("Result")

SMALL_SHIFT = 100  # below this |shift| * |w|, an intercept is shifted without a compensated sum


class Design:
    def __init__(
        self,
        storage: Storage,
        intercept: bool,
        workers: Workers,
        rows: Indices | None = None,
        scale: Floats | None = None,
        centre: Floats | None = None,
    ) -> None:
        """With an intercept, the centre is by default that of the given rows."""
        if centre is None:
            centre = storage.centre(rows) if intercept else np.zeros(storage.n_columns)
        self.storage, self.intercept, self.centre = storage, intercept, centre
        self.n_columns, self._all_rows = storage.n_columns, storage.kernels(centre, intercept)
        self._select(workers, rows, scale)

    def _select(self, workers: Workers, rows: Indices | None, scale: Floats | None) -> None:
        self.workers, self.rows, self.scale = workers, rows, scale
        self.n_rows = self.storage.n_rows if rows is None else len(rows)
        self.matrix = self._all_rows if rows is None else self._all_rows.select(np.ascontiguousarray(rows))
        self._summaries: dict[object, Any] = {}

    def view(self, workers: Workers, rows: Indices | None, scale: Floats | None = None) -> "Design":
        """Any rows of the storage, with the same centre."""
        view = object.__new__(Design)  # solvers take many views, and copy.copy is slow
        view.storage, view.intercept, view.centre = self.storage, self.intercept, self.centre
        view.n_columns, view._all_rows = self.n_columns, self._all_rows
        view._select(workers, rows, scale)
        return view

    def take(self, rows: Indices | None) -> "Design":
        """A view of some of this design's rows; None means all."""
        if rows is None:
            return self
        return self.view(self.workers, rows if self.rows is None else self.rows[rows], self.scale)

    def copy_rows(self, rows: Indices) -> Storage:
        """A copy of some of this design's rows as the user gave them, without the centre and the scale."""
        return self.storage.take_rows(rows if self.rows is None else self.rows[rows])

    def using(self, workers: Workers) -> "Design":
        """The same design, with other workers."""
        twin = copy.copy(self)
        twin.workers = workers
        return twin

    def remembered(self, summarise: Callable[..., Result], *arguments: float) -> Result:
        """summarise(self, *arguments), computed once for all the problems of one fit."""
        if (key := (summarise, arguments)) not in self._summaries:
            self._summaries[key] = summarise(self, *arguments)
        return self._summaries[key]

    def centred(self, theta: Floats) -> Floats:
        """Coefficients for this design's columns, from those for the user's."""
        return self.scaled(self._shifted(theta, self.centre), -1)

    def uncentred(self, theta: Floats) -> Floats:
        """Coefficients for the user's columns, from those for this design's."""
        return self._shifted(self.scaled(theta), -self.centre)

    def scaled(self, by_column: Floats, power: int = 1) -> Floats:
        """Multiply row j of an array by scale[j] ** power. The last row, the constant column's, is kept."""
        if self.scale is None:
            return by_column
        product = by_column.copy()
        product.T[..., :-1] *= self.scale**power
        return product

    def rounding_room(self, theta: Floats) -> float:
        """How far rounding may move a score that a user computes from `uncentred(theta)`."""
        offset = np.abs(self.centre) @ np.abs(self.scaled(theta)[:-1, 0])
        return 4 * float(EPSILON * (1 + offset + abs(theta[-1, 0])))

    def pass_work(self, width: int) -> float:
        return pass_work(self.storage, self.n_rows, width)

    def over_rows(self, kernel: Callable[[int, int], Result], work: float) -> list[Result]:
        """The results of kernel(start, stop) on blocks of rows, in order. `work` is the total."""
        if work < SHARED_WORK:
            self.workers.stop_if_cancelled()
            return [kernel(0, self.n_rows)] if self.n_rows else []
        return self.workers.map(lambda block: kernel(*block), row_blocks(self.n_rows, work))

    def scores(self, theta: Floats) -> Floats:
        """X theta"""
        scores = np.empty((self.n_rows, theta.shape[1]))
        kernel = partial(self.matrix.multiply, self.scaled(theta), scores)
        self.over_rows(kernel, self.pass_work(theta.shape[1]))
        return scores

    def rmatvec(self, duals: Floats) -> Floats:
        """X' duals"""
        return self._sum_by_column(partial(self.matrix.rmatvec, duals), duals.shape[1])[0]

    def rmatvec_near(self, duals: Floats, known_duals: Floats, known: Floats) -> Floats:
        """X' duals, from `known` = X' known_duals. If few rows' duals differ, only those rows are read."""
        changed = np.flatnonzero(
            (duals != known_duals).any(axis=1) if duals.shape[1] > 1 else duals != known_duals
        )
        if len(changed) < self.n_rows / 3:
            change = duals[changed] - known_duals[changed]
            if np.vdot(change, change) < np.vdot(duals, duals):  # or else digits would cancel
                return known + self.take(changed).rmatvec(change)
        return self.rmatvec(duals)

    def loss_and_gradient(self, loss: native.LossSum, theta: Floats) -> tuple[float, Floats, Floats, Floats]:
        """In one read of the data: the summed loss, the scores, the duals and X' duals."""
        scores, duals = np.empty((self.n_rows, theta.shape[1])), np.empty((self.n_rows, theta.shape[1]))
        kernel = partial(self.matrix.loss_and_gradient, loss, self.scaled(theta), scores, duals)
        correlations, values = self._sum_by_column(kernel, theta.shape[1])
        return sum(values), scores, duals, correlations

    def hessian_product(self, curvature: Floats, direction: Floats) -> Floats:
        """X' H X direction, where H holds the rows' Hessians."""
        kernel = partial(self.matrix.hessian_product, curvature, self.scaled(direction))
        return self._sum_by_column(kernel, direction.shape[1])[0]

    def column_squares(self, weights: Floats) -> Floats:
        """The diagonal of X' diag(weights) X, for each column of weights."""
        sums, _ = self._sum_by_column(partial(self.matrix.column_squares, weights), weights.shape[1])
        return self.scaled(sums)  # a square has the scale twice

    def term_sizes(self, duals: Floats) -> Floats:
        """|X|' |duals|, which the rounding error of X' duals scales with. It is zero for the intercept."""
        return self.finite(self._sum_by_column(partial(self.matrix.term_sizes, duals), duals.shape[1])[0])

    def row_squares(self, weights: Floats) -> Floats:
        """The diagonal of X diag(weights) X'."""
        squares = np.empty(self.n_rows)
        self.over_rows(partial(self.matrix.row_squares, self.scaled(weights, 2), squares), self.pass_work(1))
        return self.finite(squares)

    def gram(self, weights: Floats, columns: Indices | None = None) -> Floats:
        """X' diag(weights) X over the given columns and the constant one."""
        slots, size = self._slots(columns)
        add = self.storage.gram_kernel(self.matrix, slots, weights)
        return self._scaled_square(self._sum_squares(add, size + 1, self.storage.gram_work(size)), columns)

    def gram_with(self, weights: Floats, targets: Floats) -> Floats:
        """`gram`, with the targets as a last column. Dense rows are read only once for both."""
        if not self.storage.stores_zeros:
            crossed = self.finite(self.rmatvec(weighted := (weights * targets)[:, None]))
            return np.block([[self.gram(weights), crossed], [crossed.T, targets @ weighted]])

        def add(start: int, stop: int, sums: Floats) -> None:
            roots = np.sqrt(weights[start:stop])[:, None]
            self.matrix.dense_gram(None, roots, start, stop, sums, targets[start:stop])

        gram = self._sum_squares(add, self.n_columns + 2, self.storage.gram_work(self.n_columns))
        scale = np.append(self.scaled(np.ones(self.n_columns + 1)), 1)
        return gram * scale * scale[:, None]

    def product_gram(self, factors: Floats, columns: Indices | None = None) -> Floats:
        """The Gram matrix of the rows kron(x, factors), which is ordered like a flattened theta."""
        slots, size = self._slots(columns)
        side = (size + 1) * factors.shape[1]

        def add(start: int, stop: int, sums: Floats) -> None:
            self.matrix.dense_gram(slots, factors[start:stop], start, stop, sums)

        return self._scaled_square(self._sum_squares(add, side, side * side / 2), columns)

    def row_gram(self, left_out: Indices) -> Floats:
        """X X' without the constant column and those left out."""
        scale = np.ones(self.n_columns) if self.scale is None else self.scale.copy()
        scale[left_out] = 0
        return self.finite(self.storage.row_gram(self.rows, self.centre, scale, self.workers))

    def extremes(self) -> Floats:
        """The least and the greatest value of each column, without the centring."""
        rows = np.arange(self.n_rows) if self.rows is None else self.rows
        parts = np.array(
            [self.storage.extremes(rows[slice(*block)]) for block in row_blocks(len(rows), self.pass_work(1))]
        )
        extremes = np.array([parts[:, 0].min(axis=0), parts[:, 1].max(axis=0)])
        return extremes if self.scale is None else extremes * self.scale

    def dense_rows(self, columns: Indices | None = None) -> Floats:
        """A copy of the given columns and the constant one."""
        slots, size = self._slots(columns)
        gathered = np.empty((self.n_rows, size + 1))
        self.matrix.gather(slots, 0, self.n_rows, gathered)
        if self.scale is not None:
            gathered[:, :-1] *= self.scale if columns is None else self.scale[columns]
        return gathered

    def sparse_columns(self, columns: Indices | None = None) -> SparseColumns:
        """A copy of the given columns, in CSC form."""
        chosen = slice(None) if columns is None else columns
        matrix, shape, slots = self.matrix, (self.n_rows, self.n_columns), self._slots(columns)[0]
        copied = transposed(matrix, shape, chosen, slots, self.pass_work(1), self.workers)
        return copied if self.scale is None else copied._replace(norms=copied.norms * self.scale[chosen])

    def finite(self, result: Floats) -> Floats:
        """A NaN or infinity in X reaches every result, so results are checked and X is not."""
        if not math.isfinite(np.vdot(result, result)) and not np.isfinite(result).all():  # quicker first
            self.blame_data()
        return result

    def blame_data(self) -> NoReturn:
        """After a result that is not finite, raise an error that names the cell of X that caused it."""
        row, column, value = self.storage.worst_entry()
        where = f"at row {row}, column {column}"
        if np.isnan(value):
            raise ValueError(f"X contains NaN {where}. Fill in or drop missing values first.")
        if np.isinf(value):
            raise ValueError(f"X contains infinity {where}.")
        raise ValueError(
            f"The arithmetic overflowed. The largest value in X is {value:.3g}, {where}: "
            "rescale X, or use a smaller C or smaller weights."
        )

    def _shifted(self, theta: Floats, shift: Floats) -> Floats:
        moved = theta.copy()
        if square := np.vdot(shift, shift):
            if square * np.vdot(theta[:-1], theta[:-1]) < SMALL_SHIFT**2:
                moved[-1] = theta[-1] + shift.dot(theta[:-1])
            else:
                native.shift_intercepts(shift, moved.reshape(len(moved), -1))
        return moved

    def _slots(self, columns: Indices | None) -> tuple[Indices | None, int]:
        """Each column's position among the chosen ones, or -1, and how many are chosen."""
        if columns is None:
            return None, self.n_columns
        slots = np.full(self.n_columns, -1)
        slots[columns] = np.arange(len(columns))
        return slots, len(columns)

    def _sum_by_column(
        self, kernel: Callable[[int, int, Floats], Result], width: int
    ) -> tuple[Floats, list[Result]]:
        sums, results = self._sum(kernel, (self.n_columns + 1, width), self.pass_work(width))
        return self.scaled(sums), results

    def _scaled_square(self, gram: Floats, columns: Indices | None) -> Floats:
        if self.scale is not None:
            scale = np.append(self.scale if columns is None else self.scale[columns], 1)
            scale = np.repeat(scale, len(gram) // len(scale))
            gram *= scale
            gram *= scale[:, None]
        return gram

    def _sum_squares(self, add: HalfGram, side: int, row_work: float) -> Floats:
        step = max(int(LONGEST_CALL / row_work), 256)

        def add_in_chunks(start: int, stop: int, sums: Floats) -> None:
            for first in range(start, stop, step):
                self.workers.stop_if_cancelled()
                add(first, min(first + step, stop), sums)

        half = self._sum(add_in_chunks, (side, side), self.n_rows * row_work)[0]
        return self.finite(half + half.T)

    def _sum(
        self, kernel: Callable[[int, int, Floats], Result], shape: tuple[int, int], work: float
    ) -> tuple[Floats, list[Result]]:
        """Each block of rows adds into a separate array, so there are fewer blocks if `shape` is large."""
        if work < SHARED_WORK:
            self.workers.stop_if_cancelled()
            total = np.zeros(shape)
            return total, [kernel(0, self.n_rows, total)] if self.n_rows else []

        def run(block: Block) -> tuple[Floats, Result]:
            sums = np.zeros(shape)
            return sums, kernel(*block, sums)

        most = max(2, min(work, self.pass_work(1)) / (SUM_WORK * shape[0] * shape[1]))
        parts = self.workers.map(run, row_blocks(self.n_rows, work, most))
        total = parts[0][0]
        for sums, _ in parts[1:]:
            total += sums
        return total, [result for _, result in parts]
