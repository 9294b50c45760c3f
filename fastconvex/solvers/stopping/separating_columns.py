"""Finds the columns that leave no optimum, by separating the classes, or the zero counts from the rest."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._kernels.arrays import Floats
from ...problem.blocks import BlockProblem
from ...problem.problem import Problem

LEADING = 0.25  # a column is named if its part in the scores is this share of the largest part


class Separation(NamedTuple):
    """The columns that separate the classes, the most telling first."""

    columns: list[int]
    each_alone: bool  # whether each does so by itself, or else they do only together


def separation_of(theta: Floats, problem: BlockProblem) -> Separation:
    extremes = np.array(problem.map_reduce(_extremes))
    lows, highs = extremes[:, 0].min(axis=0), extremes[:, 1].max(axis=0)  # by class and column
    ranges = highs.max(axis=0) - lows.min(axis=0)
    if problem.penalty:
        ranges = ranges * np.isin(np.arange(len(ranges)), problem.penalty.free_columns)
    parts = ranges * np.abs(theta[:-1]).max(axis=1)
    is_alone = _has_threshold(lows, highs, problem.sample.design.intercept) & (ranges > 0)
    if problem.sample.loss.targets is not None:  # the other counts' means must stay as they are
        is_alone &= (lows[1] == highs[1]) & (problem.sample.design.intercept | (lows[1] == 0))
    blamed = np.flatnonzero(is_alone if is_alone.any() else parts >= LEADING * parts.max())
    return Separation(blamed[np.argsort(-parts[blamed], kind="stable")].tolist(), bool(is_alone.any()))


def _has_threshold(lows: Floats, highs: Floats, intercept: bool) -> NDArray[np.bool_]:
    """Whether some classes lie at or below a value (0, without an intercept), and the rest at or above."""
    order = np.lexsort((highs, lows), axis=0)
    below = np.maximum.accumulate(np.take_along_axis(highs, order, axis=0))[:-1]
    above = np.take_along_axis(lows, order, axis=0)[1:]
    return np.logical_or.reduce((below <= above) if intercept else (below <= 0) & (above >= 0))


def _extremes(block: Problem) -> list[Floats]:
    design, loss = block.design, block.loss
    labels = loss.labels if loss.targets is None else (loss.targets > 0).astype(np.int32)
    extremes = np.empty((2, max(loss.width, 2), design.n_columns))
    extremes[0], extremes[1] = np.inf, -np.inf
    for label in np.unique(labels):
        extremes[:, label] = design.take(np.flatnonzero(labels == label)).extremes()
    return [extremes]
