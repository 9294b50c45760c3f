"""An importance sample of the rows of all blocks, in one pass.

Row i is kept with a probability p_i that grows with its weight, its leverage and the rarity of its class. Its
weight is divided by p_i, so a weighted sum over the sample is an unbiased estimate of that over the data.
"""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ..._kernels.arrays import Floats, Indices
from ...runtime.workers import Workers
from ..design import Design
from ..response import Response
from ..storage import concatenate
from .base import RowBlock
from .dataset import BlockDataset

FEWEST_OF_A_CLASS = 30  # rows expected in the sample, so that no class is missed


def importance_sample(
    dataset: BlockDataset, size: float, intercept: bool
) -> tuple[RowBlock, NDArray[np.bool_]]:
    """About `size` rows, or all that have weight, and which columns every block would centre."""
    rates, totals = None, dataset.summary.class_totals
    if dataset.n_weighted_rows > size:  # for each class, a row's probability per unit of weight
        rates = np.maximum(size * np.sqrt(totals) / np.sqrt(totals).sum(), FEWEST_OF_A_CLASS) / totals
    parts, centred = dataset.map_reduce(partial(_draw, rates, intercept))
    sample = RowBlock(
        concatenate([part.storage for part in parts]),
        Response.concatenate([part.response for part in parts]),
        np.concatenate([part.rows for part in parts]),
    )
    return sample, np.bincount(np.concatenate(centred), minlength=dataset.n_columns) == len(centred)


def _draw(rates: Floats | None, intercept: bool, block: RowBlock) -> tuple[list[RowBlock], list[Indices]]:
    response, design = block.response, Design(block.storage, intercept, Workers())
    rows = np.arange(len(block.rows)) if response.rows is None else response.rows
    weights = np.ones(len(rows)) if response.weights is None else response.weights
    boosts = (1 + _leverage(design)[rows]) / 2
    p = np.ones(len(rows)) if rates is None else np.minimum(boosts * rates[response.labels] * weights, 1)
    kept = np.flatnonzero(np.random.default_rng(block.rows[0]).random(len(rows)) < p)
    drawn = replace(response.subset(kept), weights=weights[kept] / p[kept], rows=None)
    part = RowBlock(block.storage.take_rows(rows[kept]), drawn, block.rows[rows[kept]])
    return [part], [np.flatnonzero(design.centre)]


def _leverage(design: Design) -> Floats:
    """About 1 for a typical row, and large for outliers and rare categories. It also finds any NaN."""
    squares = design.finite(design.column_squares(np.ones((design.n_rows, 1))))[:, 0]
    leverage = design.row_squares(np.divide(1, squares, out=np.zeros_like(squares), where=squares > 1e-300))
    return leverage / (leverage.mean() + 1e-300)
