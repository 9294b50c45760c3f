"""Dask arrays and frames as a source. A pass is one graph: a task for each block, and a tree of sums.

A method that must visit the rows in turn gets a copy of them on this machine's disk, unless they are too
many. Dask is optional, so this module is imported only when a Dask collection is given.
"""

import shutil
import tempfile
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any

import dask
import dask.array as da
import numpy as np
from numpy.typing import NDArray

from ...runtime.workers import Workers
from ..checks.arrays import FLOATS, checked_labels, checked_weights, float_matrix
from ..checks.response import block_response, checked_targets, offsets_by_row
from ..response import Response
from ..storage import storage_for
from . import as_scipy, is_dask
from .base import Given, RowBlock, Source, Sums, added, applied, naming_rows
from .block_cache import BlockCache
from .cached import LocalCopy
from .dask_rows import (
    BY_ROW,
    aligned,
    disk_shuffles,
    matched_parts,
    part_lengths,
    with_columns,
)
from .dask_spool import Spool

FAN_IN = 8  # of the tree of sums
MOST_COPIED = 4 * 2**30  # bytes. With more, a cluster's parallel passes may beat fewer serial ones
FETCHED_BYTES = 2**27  # at a time, for a copy


class DaskSource(Source):
    def __init__(self, X: Any, given: Given) -> None:
        if X.ndim != 2:
            raise ValueError(f"X must have 2 dimensions, rows and columns, but it has {X.ndim}.")
        self.header = None if isinstance(X, da.Array) else X._meta
        # Checking a float array returns it as it is, and Dask would count that memory twice.
        self.is_checked = not (isinstance(X, da.Array) and type(X._meta) is np.ndarray and X.dtype in FLOATS)
        matrices, *parts = matched_parts(X, *given[:3])
        # Every pass must meet the rows in one order, which a shuffle that ran again would not give.
        self.spool = Spool() if disk_shuffles(matrices) and not _client() else None
        if self.is_checked:
            header = dask.delayed(self.header, traverse=False)
            matrices = [dask.delayed(_matrix)(part, header) for part in matrices]
        # X and y are computed together, so a source that they share is read once, in one order.
        keep = self.spool.kept if self.spool else _kept
        matrices, *parts = keep([matrices, *parts])
        lengths, *sizes = dask.compute(*map(part_lengths, [X, *given[:3]], [matrices, *parts]))
        if not (n_rows := sum(lengths)):
            raise ValueError("X has no rows.")
        by_row = zip(BY_ROW, _checked_in_memory(given, n_rows), parts, sizes, strict=True)
        cuts = [aligned(*each, lengths) for each in by_row]
        self.n_rows = n_rows
        firsts = np.cumsum([0, *lengths]).tolist()
        filled = [number for number, length in enumerate(lengths) if length]
        self.matrices = [matrices[n] for n in filled]
        arguments = [(*(cut[n] for cut in cuts), firsts[n], lengths[n], given.is_regression) for n in filled]
        responses = _kept(self._beside_blocks(_response, arguments))
        self.blocks = [(matrices[n], each, firsts[n]) for n, each in zip(filled, responses, strict=True)]

    def _map_reduce(self, function: Callable[[RowBlock], Sums], workers: Workers) -> Sums:
        sums = self._mapped(function)
        while len(sums) > 1:
            sums = [
                dask.delayed(_sum)(*sums[first : first + FAN_IN]) for first in range(0, len(sums), FAN_IN)
            ]
        return sums[0].compute(optimize_graph=False)

    def _local(self, classes: NDArray[Any], n_bytes: float, size: float) -> Source:
        folder = dask.config.get("temporary-directory", None) or tempfile.gettempdir()
        if n_bytes > MOST_COPIED or not Path(folder).is_dir() or 2 * n_bytes > shutil.disk_usage(folder).free:
            return self
        tasks, step = self._mapped(_whole), max(int(FETCHED_BYTES / n_bytes * len(self.blocks)), 1)
        groups = (tasks[first : first + step] for first in range(0, len(tasks), step))
        blocks = (block for group in groups for block in dask.compute(*group, optimize_graph=False))
        return LocalCopy.of(blocks, BlockCache(folder), classes, self.n_rows, size) or self

    def _mapped(self, function: Callable[[RowBlock], Any]) -> list[Any]:
        shared = dask.delayed(function, traverse=False)
        return self._beside_blocks(_apply, [(shared, self.is_checked, *block) for block in self.blocks])

    def _beside_blocks(self, function: Callable[..., Any], arguments: list[tuple[Any, ...]]) -> list[Any]:
        """A task for each block, pinned to the worker that holds it. Dask would otherwise move the blocks."""
        homes, tasks, call = {}, [], dask.delayed(function)
        if client := _client():
            from distributed import futures_of, wait

            with client.as_current():  # it need not be the default one
                wait(futures := futures_of(self.matrices))
            homes = client.who_has(futures)
        for matrix, for_block in zip(self.matrices, arguments, strict=True):
            with dask.annotate(workers=homes.get(matrix.key, ()), allow_other_workers=True):
                tasks.append(call(*for_block))
        return tasks


def _client() -> Any:
    """On a cluster, the scheduler is a method of the client."""
    return getattr(dask.base.get_scheduler(), "__self__", None)


def _kept(tasks: list[Any]) -> Any:
    """Persist the tasks on a cluster, which can spill them to disk. In one process they might not fit."""
    return dask.persist(tasks, optimize_graph=False)[0] if _client() else tasks


def _checked_in_memory(given: Given, n_rows: int) -> list[Any]:
    """y, the weights and the offset. Those that are Dask collections are checked a block at a time."""
    y, sample_weight, offset, is_regression = given
    if not is_dask(y):
        y = (checked_targets if is_regression else checked_labels)(y, n_rows)
    if sample_weight is not None and not is_dask(sample_weight):
        sample_weight = checked_weights(sample_weight, n_rows)
    if offset is not None and not is_dask(offset):
        offset = offsets_by_row(offset, n_rows)
    return [y, sample_weight, offset]


def _matrix(X: Any, header: Any = None) -> Any:
    return float_matrix(as_scipy(with_columns(X, header)), Workers()) if X.shape[0] else X


def _response(
    y: Any, sample_weight: Any, offset: Any, first: int, n_rows: int, is_regression: bool
) -> Response:
    with naming_rows(first):
        return block_response(y, sample_weight, offset, n_rows, is_regression)


def _apply(
    function: Callable[[RowBlock], Sums], is_checked: bool, X: Any, response: Response, first: int
) -> Sums:
    if (n_rows := len(response.labels)) != X.shape[0]:
        raise ValueError(
            f"The block of X from row {first} should have {n_rows} rows, but it has {X.shape[0]}."
        )
    return applied(
        function,
        RowBlock(storage_for(X if is_checked else _matrix(X)), response, np.arange(first, first + n_rows)),
    )


def _whole(block: RowBlock) -> RowBlock:
    return block


def _sum(*values: Any) -> Any:
    return reduce(added, values)
