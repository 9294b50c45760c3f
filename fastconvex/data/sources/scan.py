"""The first pass over a source, which reads its labels and weights, and none of X."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._kernels.arrays import Floats
from ...runtime.workers import Workers
from ..checks.response import (
    checked_response,
    has_counts,
    refuse_only_zeros,
    refuse_other_width,
    regression_response,
)
from ..checks.size import check_data
from ..response import Response
from .base import RowBlock, Source
from .dataset import BlockDataset


class _Tally(NamedTuple):
    """What the first pass learns about one block."""

    shape: tuple[int, int]
    n_bytes: int
    n_entries: int
    names: NDArray[Any]  # of its classes
    counts: NDArray[Any]  # of each class's rows that have weight
    totals: Floats  # of each class's weights
    widths: tuple[int, int]  # of the targets and the offsets, or 0 where it has none
    has_counts: bool


def scan(source: Source, class_weight: Any, workers: Workers, are_counts: bool = False) -> BlockDataset:
    tallies = source._map_reduce(partial(_tally, are_counts), workers)
    shapes, sizes, entries, names, counts, totals, _, have_counts = zip(*tallies, strict=True)
    lengths, widths = zip(*shapes, strict=True)
    if len(set(widths)) > 1:
        raise ValueError(f"The blocks of X have from {min(widths)} to {max(widths)} columns.")
    if not widths[0]:
        raise ValueError("X has no columns, but a fit needs at least one feature.")
    if len({part.dtype.kind in "OUS" for part in names}) > 1:
        raise ValueError("y mixes types: some blocks have text for labels, and others numbers.")
    # One row for each class of each block gives the same classes and total weights as the data.
    y, weights, (n_targets, n_offsets) = np.concatenate(names), np.concatenate(totals), tallies[0].widths
    if n_targets:
        response = regression_response(np.zeros((len(y), n_targets)), weights, len(y))
        refuse_only_zeros(any(have_counts) or not are_counts)
    else:
        response = checked_response(y, weights, class_weight, len(y))
    if n_offsets:
        refuse_other_width(n_offsets, response.n_outputs)
    classes, factors, n_rows = response.classes, response.class_factors, sum(lengths)
    check_data((n_rows, widths[0]), sum(entries), len(classes))
    places = np.searchsorted(classes, y)
    by_class = np.bincount(places, weights).astype(np.float64)
    summary = Response.of(classes, np.arange(len(classes), dtype=np.int32), by_class)
    if factors is not None and (factors != 1).any():
        summary = summary.with_class_factors(factors)
    n_weighted_rows = int(np.bincount(places, np.concatenate(counts))[response.present].sum())
    return BlockDataset(
        source,
        workers,
        summary.without_zero_weights(),
        n_rows,
        n_weighted_rows,
        widths[0],
        sum(sizes) / n_rows,
    )


def _tally(are_counts: bool, block: RowBlock) -> list[_Tally]:
    storage, response = block.storage, block.response.without_empty_classes()
    names, totals = response.classes[response.present], response.class_totals
    counts = totals if response.weights is None else np.bincount(response.labels, response.weights > 0)
    n_targets, n_offsets = (
        0 if each is None else each.shape[1] for each in (response.targets, response.offsets)
    )
    sizes = storage.shape, storage.matrix_bytes, storage.n_entries
    return [
        _Tally(*sizes, names, counts, totals, (n_targets, n_offsets), are_counts and has_counts(response))
    ]
