"""The softmax objective in single precision on whitened columns. A pass also draws the Hessian's sample."""

import numpy as np
import scipy.sparse as sp
from scipy.special import softmax

from ..._kernels import native
from ..._kernels.arrays import Floats, Indices, Labels, Singles
from ...certificate.primal import objective_of
from ...problem.blocks import BlockProblem
from ...problem.problem import Problem
from ..sampling import spread_rows
from .hessian import SampledHessian
from .settings import SETTINGS
from .whitened import Whitened

UNIFORMS = 1 << 12  # rows share these random numbers, each from its own offset


class WhitenedProblem:
    """The problem divided by its mean cost, which keeps it within the range of single precision."""

    def __init__(self, problem: Problem) -> None:
        self.data, self.labels = problem.design.remembered(Whitened), problem.loss.labels
        self.unit = float(problem.loss.costs.mean())
        self.costs = (problem.loss.costs / self.unit).astype(np.float32)
        self.ridge = np.append(problem.penalty.l2 / self.unit / self.data.variances[:-1], 0)
        class_costs, rows = problem.loss.class_costs / self.unit, np.arange(len(self.labels))
        self.class_costs = np.where(class_costs > 0, class_costs, 1)  # without an intercept, one may be empty
        shares = self.costs / self.class_costs.astype(np.float32)[self.labels]
        by_class = sp.csr_array((shares, (self.labels, rows)), (len(class_costs), len(rows)))
        self.means = by_class @ self.data.X
        self.null_value = objective_of(BlockProblem.in_memory(problem), problem.null_model()) / self.unit
        self.random = np.random.default_rng(0)

    def penalty(self, W: Floats) -> float:
        return float(np.vdot(W, self.ridge * W)) / 2

    def evaluate(self, W: Floats, entries: float, has_gradient: bool) -> tuple[float, Floats, SampledHessian]:
        """One pass for the objective, the gradient if wanted, and about `entries` classes of each row."""
        X, width, singles = self.data.X, len(W), W.astype(np.float32)
        some_scores = X[spread_rows(len(X), SETTINGS.tile_rows // 2)] @ singles.T
        thresholds = _thresholds(some_scores, self.class_costs, entries)
        uniforms = self.random.random(UNIFORMS + width, np.float32)
        offsets = self.random.integers(UNIFORMS, size=len(X))
        drawn: dict[int, tuple[float, Indices, Labels, Singles]] = {}

        def add(start: int, stop: int, sums: Singles) -> None:
            starts, room = np.empty(SETTINGS.tile_rows + 1, np.int64), SETTINGS.tile_rows * width
            classes, weights = np.empty(room, np.int32), np.empty(room, np.float32)
            sample = native.ClassSample(starts, classes, weights)
            for tile in self.data.tiles((start, stop)):
                self.data.workers.stop_if_cancelled()
                duals = X[tile] @ singles.T  # scores, until the draw
                labels, costs = self.labels[tile], self.costs[tile]
                loss = sample.draw(duals, labels, costs, thresholds, uniforms, offsets[tile])
                found, counts = slice(starts[len(duals)]), np.diff(starts[: len(duals) + 1])
                drawn[tile.start] = loss, counts, classes[found].copy(), weights[found].copy()
                if has_gradient:
                    sums += duals.T @ X[tile]

        blocks = self.data.blocks(X.size * width, len(X) / (4 * SETTINGS.tile_rows))
        correlations = self.data.summed(add, blocks, *W.shape)
        losses, *parts = zip(*(drawn[start] for start in sorted(drawn)), strict=True)
        hessian = SampledHessian(self.data, self.ridge, width, *map(np.concatenate, parts))
        return sum(losses) + self.penalty(W), self.ridge * W - correlations, hessian


def _thresholds(scores: Singles, class_costs: Floats, entries: float) -> Singles:
    """Thresholds at which a row draws about `entries` classes beside its likeliest.

    A rare class has a lower threshold.
    """
    ratios = softmax(scores.astype(np.float64), axis=1)
    np.put_along_axis(ratios, scores.argmax(axis=1, keepdims=True), 0, axis=1)
    ordered = np.sort((ratios + 1e-15) / class_costs, axis=None)
    drawn = ordered.cumsum() / ordered + np.arange(len(ordered))[::-1]  # with each of them as the factor
    factor = ordered[min(int((drawn > entries * len(scores)).sum()), len(ordered) - 1)]
    return np.minimum(factor * class_costs, 1).astype(np.float32)
