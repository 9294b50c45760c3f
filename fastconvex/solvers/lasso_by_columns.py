"""The step of proximal Newton, when the working set is too large for a Gram matrix.

It minimises the quadratic model plus the L1 penalty by coordinate descent on a copy of the columns.
The intercepts follow every step optimally, which centres the columns and keeps them sparse.
"""

import numpy as np

from .._kernels import native
from .._kernels.arrays import Floats, Indices
from ..problem.objective import Point
from .hessian import Hessian
from .lasso_by_gram import DAMPING

SLICE_ENTRIES = 50_000_000  # between chances for Ctrl-C


class ColumnCopy:
    """The working columns in column order. It is kept for as long as it covers the working set."""

    def __init__(self, hessian: Hessian, columns: Indices) -> None:
        self.columns = columns
        self.starts, self.rows, self.values = hessian.design.sparse_columns(columns)

    def step(self, hessian: Hessian, point: Point, accuracy: float, most_sweeps: int) -> tuple[Floats, float]:
        width, penalty = hessian.width, hessian.penalty
        start, gradient = point.theta[self.columns].ravel(), point.gradient[self.columns].ravel()
        crossed, response = self._intercept_coupling(hessian)
        drag = crossed @ response
        squares = hessian.design.column_squares(hessian.row_diagonals)[self.columns].ravel()
        centred_squares = np.maximum(squares - (crossed * drag).sum(axis=1), 0) + DAMPING * squares
        curvature = np.ascontiguousarray(hessian.curvature.T)
        step = np.concatenate([np.zeros_like(start), -response @ point.gradient[-1]])
        model = native.ColumnModel(
            self.starts,
            self.rows,
            self.values,
            curvature,
            curvature / (curvature.sum(axis=0) + 1e-300) if width > 1 else None,
            gradient=gradient,
            diagonal=np.where(squares > 0, centred_squares + penalty.l2, 1),
            start=start,
            crossed=crossed,
            drag=drag,
            threshold=penalty.l1,
            ridge=penalty.l2,
            step=step[:-width],
            intercept_step=step[-width:],
            score_changes=np.zeros_like(curvature),
            mean_changes=np.zeros(curvature.shape[1]),
        )
        candidates = np.flatnonzero((start != 0) | (np.abs(gradient) >= 0.7 * penalty.l1))
        slices = 1 + np.diff(self.starts)[candidates // width].sum() // SLICE_ENTRIES
        random = np.random.default_rng(0)
        for _ in range(most_sweeps):
            violation = 0.0
            for part in np.array_split(random.permutation(candidates), slices):
                hessian.design.workers.stop_if_cancelled()
                violation = max(violation, model.descend(part))
            if violation <= accuracy:
                break
        return step, violation

    def _intercept_coupling(self, hessian: Hessian) -> tuple[Floats, Floats]:
        """The Hessian between the variables and the intercepts, and the inverse of the intercepts' own."""
        products = []
        for k in range(hessian.width):
            change = np.zeros_like(hessian.curvature)
            change[:, k] = hessian.design.intercept
            native.bend_in_place(hessian.curvature, change)
            products.append(hessian.design.combine(change)[np.append(self.columns, -1)])
        stacked = np.stack(products, axis=-1)
        return stacked[:-1].reshape(-1, hessian.width), np.linalg.pinv(
            stacked[-1], rtol=1e-13, hermitian=True
        )
