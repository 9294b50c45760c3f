"""The quadratic model of proximal Newton, on a copy of the columns that coordinate steps can read quickly.

With one output, the model leaves out rows that have little curvature, and scales each other row by the square
root of its curvature. The copy represents the resulting Hessian to single precision, so a proof can move the
duals by the model's step.
"""

from functools import partial
from itertools import pairwise

import numpy as np

from ..._kernels import native
from ..._kernels.arrays import Floats, Indices
from ...certificate.primal import Point
from ...data.design import Design
from ...problem.loss import EVERY_ROW
from ...problem.penalty import Penalty
from ...runtime.workers import Block, row_blocks
from ..linalg.hessian import Hessian
from .by_gram import DAMPING, Expansion
from .settings import SETTINGS
from .sweeps import Changes, Shards, Sweeps, visit_costs

ROW_SCALE = np.dtype([("factor", np.float32), ("place", np.int32)])


class ColumnCopy:
    """The working columns, stored by column. The copy is kept for as long as it covers the working set."""

    def __init__(self, design: Design, columns: Indices) -> None:
        # A copy reads all of the data. If it is not much larger for it, it takes every column, and then
        # serves all the problems of a fit.
        if not design.storage.stores_zeros or len(columns) > SETTINGS.whole_copy * design.n_columns:
            columns, given = np.arange(design.n_columns), design.remembered(Design.sparse_columns)
        else:
            given = design.sparse_columns(columns)
        self.design, self.columns, self.starts, self.norms = design, columns, given.starts, given.norms
        self.sizes = np.empty_like(columns)
        self.kernel = native.ScaledColumns(*given, self.sizes)
        self.scales, self.unit = np.empty(0, ROW_SCALE), 1.0
        self.is_scaled = np.zeros(len(columns), bool)  # whether a column has the current scales
        self.used = 0  # the entries of the kernel's buffer that the scaled columns take
        self.shards = Shards(design.workers)

    def slots(self, columns: Indices) -> Indices:
        """Where these columns are in the copy."""
        is_whole = len(self.columns) == self.design.n_columns
        return columns if is_whole else np.searchsorted(self.columns, columns)

    def entries(self, slots: Indices) -> Indices:
        """The number of entries in each of these columns, with no row left out."""
        return self.starts[slots + 1] - self.starts[slots]

    def scale(self, hessian: Hessian, flat: float, slots: Indices) -> Hessian:
        """Scales the rows of `columns[slots]` by their curvature, and returns the Hessian that results."""
        scales, unit = np.zeros(self.design.n_rows, ROW_SCALE), 1.0
        rows = np.arange(len(scales)) if hessian.rows is None else hessian.rows
        if hessian.width > 1:
            scales["factor"], factors = 1, np.ones(len(rows))
        else:
            curvature = hessian.curvature[:, 0]
            unit = float(np.sqrt(curvature.max())) or 1.0
            rounded = (np.sqrt(curvature) / unit).astype(np.float32)
            scales["factor"][EVERY_ROW if hessian.rows is None else rows] = rounded
            kept = np.flatnonzero(curvature >= min(flat * curvature.mean(), curvature.max()))
            rows, factors = rows[kept], rounded[kept].astype(np.float64)
            hessian = Hessian(self.design.take(rows), (unit * factors[:, None]) ** 2, hessian.penalty, rows)
        scales["place"] = -1
        scales["place"][rows] = np.arange(len(rows))
        if unit != self.unit or not np.array_equal(scales.view(np.int64), self.scales.view(np.int64)):
            self.scales, self.unit, self.used, self.is_scaled[:] = scales, unit, 0, False
        is_uniform = len(rows) == len(scales) and factors.min() == 1
        kernel = partial(self.kernel.scale, None if is_uniform else scales, factors, unit)
        entries = self.entries(slots := slots[~self.is_scaled[slots]])
        firsts, blocks = self.used + np.cumsum(entries) - entries, _blocks(visit_costs(entries))
        self.design.workers.map(lambda block: kernel(slots[slice(*block)], firsts[slice(*block)]), blocks)
        self.is_scaled[slots], self.used = True, self.used + entries.sum()
        return hessian


class ColumnModel:
    """The quadratic model, whose variables are the coefficients at some `places` of a flattened theta.

    `state` holds the variables' step, the intercepts' step and the change of the scores. All of it is linear
    in the step, so momentum can be applied to it as a whole.
    """

    def __init__(
        self, copy: ColumnCopy, hessian: Hessian, flat: float, about: Point | Expansion, places: Indices
    ) -> None:
        """Rows with less than the share `flat` of the mean curvature are left out."""
        width = hessian.width
        slots, outputs = copy.slots(places // width), places % width
        self.hessian = hessian = copy.scale(hessian, flat, slots[np.diff(slots, prepend=-1) > 0])
        self.places, self.start, gradient = places, about.theta.take(places), about.gradient.take(places)
        self.terms = penalty_terms(hessian.penalty, hessian.shape, places)

        curvature = np.ascontiguousarray(hessian.curvature.T)
        shares = curvature / (curvature.sum(axis=0) + 1e-300) if width > 1 else None
        inverse, size = _intercept_inverse(hessian, shares), len(places)
        self.diagonal = np.empty(size)
        self.state = np.zeros(size + width + (width + (width > 1)) * hessian.design.n_rows)
        self.step, self.intercept_step = self.state[:size], self.state[size : size + width]
        self.intercept_step[:] = -inverse @ about.gradient[-1]
        self.changes = Changes(self.state[size + width :], self.intercept_step)
        costs = visit_costs(copy.sizes[slots])
        overlap = partial(_overlap, curvature.sum()) if width == 1 else None
        self.sweeps = Sweeps(self.step, self.diagonal, costs, copy.shards, overlap)
        self.kernel = native.ColumnModel(
            copy.kernel,
            curvature,
            shares,
            response=inverse,
            terms=self.terms,
            damping=DAMPING,
            radius=SETTINGS.radius,
            diagonal=self.diagonal,
            step=self.step,
        )
        chosen, diagonals = width * slots + outputs, np.ascontiguousarray(hessian.row_diagonals.T)
        hessian.design.workers.map(
            lambda block: self.kernel.measure(diagonals, chosen, gradient, self.start, *block),
            _blocks(width * costs),
        )

    def direction(self) -> Floats:
        """The step so far, shaped like theta."""
        direction = np.zeros(self.hessian.shape)
        direction.reshape(-1)[self.places], direction[-1] = self.step, self.intercept_step
        return direction

    def descend(self, random: np.random.Generator) -> Floats:
        """A sweep of coordinate steps. Returns each variable's KKT violation when it was visited."""
        kernel = partial(self.kernel.descend, SETTINGS.over_relaxation)
        return self.sweeps.run(kernel, self.changes, random.permutation(len(self.step)))

    def project(self, random: np.random.Generator) -> Floats:
        """A sweep that moves each gradient inside the threshold. Returns how far outside each was."""
        kernel = partial(self.kernel.project, SETTINGS.reflection)
        return self.sweeps.run(kernel, self.changes, random.permutation(len(self.step)))


def _overlap(curvature: float, first: Changes, second: Changes) -> float:
    """The Hessian's inner product of two shards' changes."""
    return float(first.rows @ second.rows - curvature * first.intercept_step @ second.intercept_step)


def penalty_terms(penalty: Penalty, shape: tuple[int, int], places: Indices) -> Floats:
    """The threshold, the ridge, and the lower and upper bounds of these places of a flattened theta."""
    columns = places // shape[1]
    thresholds, low, high = penalty.terms_at(columns)
    return np.column_stack([thresholds, penalty.diagonal(shape, columns)[:-1, 0], low, high])


def _blocks(costs: Floats) -> list[Block]:
    """Runs of about equal work. Neighbouring columns, such as a field's, can differ greatly from the rest."""
    ends = np.cumsum(np.append(0, costs))
    marks = np.linspace(0, ends[-1], len(row_blocks(len(costs), ends[-1])) + 1)
    return list(pairwise(np.unique(np.searchsorted(ends, marks)).tolist()))


def _intercept_inverse(hessian: Hessian, shares: Floats | None) -> Floats:
    """The inverse of the intercepts' own Hessian."""
    own = np.zeros((1, 1)) if shares is None else -shares @ hessian.curvature
    np.fill_diagonal(own, hessian.row_diagonals.sum(axis=0))
    return np.linalg.pinv(own * hessian.design.intercept, rtol=1e-13, hermitian=True).astype(np.float64)
