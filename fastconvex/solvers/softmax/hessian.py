"""The softmax Hessian on a sample of each row's classes, and the steps that it gives."""

from collections.abc import Callable
from functools import partial

import numpy as np
import scipy.sparse as sp

from ..._kernels import native
from ..._kernels.arrays import Floats, Indices, Labels, Singles, aligned_copy
from ...data.cost import SUM_WORK
from ...runtime.workers import Block
from ..linalg.conjugate_gradients import conjugate_gradients
from ..smooth.settings import SETTINGS as NEWTON
from .settings import SETTINGS
from .whitened import Whitened


class SampledHessian:
    def __init__(
        self, data: Whitened, ridge: Floats, width: int, counts: Indices, classes: Labels, weights: Singles
    ) -> None:
        self.data, self.ridge, self.shape = data, ridge, (width, len(ridge))
        starts = np.append(0, counts.cumsum())
        self.sample = native.ClassSample(starts, classes, weights)
        self.weights, self.changes = weights, np.empty_like(weights)
        self.classes, self.firsts, self.counts = classes, starts[:-1][counts > 0], counts[counts > 0]
        work = SETTINGS.entry_work * len(weights) * self.shape[1]
        self.blocks: list[Block] = self.data.blocks(work, max(2, work / SUM_WORK / np.prod(self.shape)))

    def newton_step(self, gradient: Floats, damping: float) -> tuple[Floats, int]:
        """The step by conjugate gradients, and the number of products. `damping` multiplies the ridge."""
        ridge = (damping * self.ridge).astype(np.float32)
        size = float(np.abs(gradient).max()) + 1e-300
        right_side = (gradient / -size).astype(np.float32)
        step, products = conjugate_gradients(
            partial(self._times, ridge),
            right_side,
            self._preconditioner(ridge),
            lambda _, left: left < SETTINGS.cg_accuracy,
            NEWTON.most_products,
        )
        return size * step.astype(np.float64), products

    def intercept_step(self, gradient: Floats) -> Floats:
        """Newton's step on the intercepts alone. For so few unknowns, the sample is accurate."""
        entries = self.weights.astype(np.float64), self.classes, np.append(self.firsts, len(self.weights))
        h = sp.csr_array(entries, (len(self.firsts), len(gradient)))
        diagonal, totals, step = h.sum(axis=0), h.sum(axis=1), np.zeros_like(gradient)
        step[:, -1] = conjugate_gradients(
            lambda b: diagonal * b - (h @ b / totals) @ h,
            -gradient[:, -1],
            lambda residual: residual / np.maximum(diagonal, 1e-6 * diagonal.mean() + 1e-300),
            lambda _, left: left < 1e-6,
            NEWTON.most_refinements,
        )[0]
        return step - step.mean(axis=0)

    def best_length(self, step: Floats, slope: float) -> tuple[float, float]:
        """The step length that minimises the sampled classes' loss under the true slope, and the decrease."""
        direction = aligned_copy(step, np.float32)
        self.data.workers.map(
            lambda block: self.sample.multiply(self.data.X, direction, self.changes, *block), self.blocks
        )
        totals = self._by_row(self.weights)
        changes = self.changes - np.repeat(self._by_row(self.weights * self.changes) / totals, self.counts)
        curvature = float(np.vdot(step, self.ridge * step))
        if not np.abs(changes).max(initial=0) > 0.3:  # the loss is then quadratic, as the step assumed
            return 1.0, -slope / 2

        def rise(length: float) -> float:
            growth = self._by_row(self.weights * np.expm1(np.minimum(length * changes, 50))) / totals
            return length * (slope + length * curvature / 2) + float(totals @ np.log1p(growth))

        length, least = 1.0, rise(1.0)
        for factor in (2**-0.5, 2**0.5):
            while length <= 1.5 and (trial := rise(factor * length)) < least:
                length, least = factor * length, trial
        return length, -least

    def _by_row(self, by_entry: Singles) -> Singles:
        return np.add.reduceat(by_entry, self.firsts) if len(by_entry) else by_entry

    def _times(self, ridge: Singles, direction: Singles) -> Singles:
        multiply = partial(
            self.sample.multiply, self.data.X, aligned_copy(direction, np.float32), self.changes
        )
        return self.data.summed(multiply, self.blocks, *self.shape) + ridge * direction

    def _preconditioner(self, ridge: Singles) -> Callable[[Singles], Singles]:
        """The inverse diagonal, once each class's columns are centred on their curvature-weighted mean."""
        diagonals = self.weights * (1 - self.weights / np.repeat(self._by_row(self.weights), self.counts))
        add = partial(self.sample.add_moments, self.data.X, diagonals.astype(np.float32, copy=False))
        sums, squares = self.data.summed(add, self.blocks, 2, *self.shape)
        totals = sums[:, -1:] + 1e-3 * sums[:, -1].mean() + 1e-20  # a class may have no entry
        means = sums / totals
        inverse = 1 / (np.maximum(squares - sums * means, 1e-4 * squares) + ridge + 1e-20)
        means[:, -1], inverse[:, -1:] = 0, sums[:, -1].any() / totals

        def solve(residual: Singles) -> Singles:
            solution = (residual - means * residual[:, -1:]) * inverse
            solution[:, -1] -= np.einsum("kj,kj->k", solution, means)
            return solution - solution.mean(axis=0)

        return solve
