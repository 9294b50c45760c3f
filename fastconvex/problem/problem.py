"""The problem: to minimise penalty(w) + sum of cost * loss(scores), where scores = X w + b + offset."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial, reduce
from typing import Any

import numpy as np

from .._kernels.arrays import Floats
from ..data.cost import ROW_WORK
from ..data.design import Design
from ..data.sources.base import added
from ..runtime.workers import Block, row_blocks
from .loss import WeightedLoss
from .penalty import Penalty

TILE_SCORES = 1 << 19  # rows times outputs, for work that needs no array over all the rows
MOST_SUMS = 16  # the most blocks in `sum_over_tiles`, since each returns arrays as large as theta


@dataclass(frozen=True)
class Problem:
    design: Design
    loss: WeightedLoss
    penalty: Penalty
    has_rivals: bool = field(default=False, kw_only=True)  # whether its scores compete with other models'

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of theta."""
        return self.design.n_columns + 1, self.loss.width

    @property
    def pass_work(self) -> float:
        return self.design.pass_work(self.loss.width)

    @property
    def is_hard_margin(self) -> bool:
        return self.loss.is_hard_margin

    @property
    def is_plain(self) -> bool:
        """A classification without offsets, whose columns all have the same penalty and no bounds."""
        return self.loss.is_plain and self.penalty.by_column is None

    def null_model(self) -> Floats:
        """The intercept-only model. Its weights are zero, or as near to zero as the bounds allow."""
        theta = self.penalty.clip(np.zeros(self.shape))
        if self.design.intercept:
            theta[-1] = self.loss.best_intercept()
        return theta

    @cached_property
    def null_loss(self) -> float:
        """The summed loss of the intercept alone, which needs no pass."""
        return self.summed_loss(np.full((self.design.n_rows, self.loss.width), self.null_model()[-1]))

    def null_objective_limit(self) -> float:
        """About the most that the null model's objective can be. Only bounds away from 0 need a pass."""
        if self.is_plain:
            return self.loss.class_costs.sum() * np.log(self.loss.width + 2)
        if (theta := self.null_model())[:-1].any():
            return self.penalty.value(theta) + self.summed_loss(self.design.scores(theta))
        return self.null_loss

    def summed_loss(
        self, scores: Floats, duals: Floats | None = None, curvature: Floats | None = None
    ) -> float:
        """The sum of cost * loss. It also fills in `duals` and `curvature`, if they are given."""
        kernel = partial(self.loss.kernel.evaluate, scores, duals, curvature)
        return sum(self.design.over_rows(kernel, scores.size * ROW_WORK))

    def curvature(self, scores: Floats) -> Floats:
        """The rows' second derivatives; for softmax, cost times the probabilities."""
        curvature = np.empty_like(scores)
        self.summed_loss(scores, None, curvature)
        return curvature

    def loss_along(self, scores: Floats, change: Floats, length: float) -> tuple[float, float, float]:
        """The summed loss at scores + length * change, and its two derivatives by length."""
        kernel = partial(self.loss.kernel.along, scores, change, length)
        parts = self.design.over_rows(kernel, scores.size * ROW_WORK)
        value, slope, curvature = map(sum, zip(*parts, strict=True))
        return value, slope, curvature

    def sum_over_tiles(self, function: Callable[["Problem"], tuple[Any, ...]]) -> tuple[Any, ...]:
        """The sums of a function's results on the problems of a few rows at a time, without the penalty."""
        workers, height = self.design.workers, TILE_SCORES // self.loss.width + 1
        design = self.design.using(workers.alone())

        def on_block(block: Block) -> tuple[Any, ...]:
            tiles = (np.arange(row, min(row + height, block[1])) for row in range(*block, height))
            problems = (Problem(design.take(rows), self.loss.take(rows, 1.0), Penalty()) for rows in tiles)
            return reduce(added, map(function, problems))

        blocks = row_blocks(design.n_rows, self.pass_work, MOST_SUMS)
        return reduce(added, workers.lazy_map(on_block, blocks))
