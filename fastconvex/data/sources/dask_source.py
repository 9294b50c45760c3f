"""Dask arrays and frames as blocks. A pass is one graph: a task to each block, and a tree of sums.

A method that must meet the rows in turn gets a copy of them on this machine's disk, unless they are too many.
Dask is optional, so only a Dask collection leads here.
"""

import pickle
import shutil
import tempfile
import warnings
import weakref
from collections.abc import Callable, Sequence
from functools import reduce
from itertools import pairwise
from pathlib import Path
from typing import Any

import dask
import dask.array as da
import numpy as np
from numpy.typing import NDArray

from ...encoding.matching import difference
from ...runtime.workers import Workers
from ..checks.arrays import FLOATS, checked_labels, checked_weights, float_matrix
from ..checks.response import block_response, checked_targets, offsets_by_row
from ..response import Response
from ..storage import storage_for
from . import as_scipy, is_dask
from .base import Given, RowBlock, Source, Sums, added, applied, naming_rows
from .block_cache import BlockCache
from .cached import LocalCopy

BY_ROW = Given._fields[:3]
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
        lengths, *own_lengths = dask.compute(*map(_lengths, [X, *given[:3]], [matrices, *parts]))
        if not (n_rows := sum(lengths)):
            raise ValueError("X has no rows.")
        by_row = zip(BY_ROW, _checked_in_memory(given, n_rows), parts, own_lengths, strict=True)
        cuts = [_aligned(*each, lengths) for each in by_row]
        self.n_rows = n_rows
        firsts = np.cumsum([0, *lengths]).tolist()
        filled = [number for number, length in enumerate(lengths) if length]
        self.matrices = [matrices[n] for n in filled]
        arguments = [(*(cut[n] for cut in cuts), firsts[n], lengths[n], given.is_regression) for n in filled]
        responses = _kept(self._beside_blocks(_response, arguments))
        self.blocks = [(matrices[n], own, firsts[n]) for n, own in zip(filled, responses, strict=True)]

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
        """A task to each block, on the worker that holds it while that lives. Dask would move blocks."""
        homes, tasks, call = {}, [], dask.delayed(function)
        if client := _client():
            from distributed import futures_of, wait

            with client.as_current():  # it need not be the default one
                wait(futures := futures_of(self.matrices))
            homes = client.who_has(futures)
        for matrix, own in zip(self.matrices, arguments, strict=True):
            with dask.annotate(workers=homes.get(matrix.key, ()), allow_other_workers=True):
                tasks.append(call(*own))
        return tasks


def _client() -> Any:
    """On a cluster, the scheduler is a method of the client."""
    return getattr(dask.base.get_scheduler(), "__self__", None)


def _kept(tasks: list[Any]) -> Any:
    """A cluster keeps results, since it can spill and remake them. In one process they might not fit."""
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


def _lengths(rows: Any, parts: list[Any]) -> Any:
    if isinstance(rows, da.Array) and not np.isnan(rows.shape[0]):
        return rows.chunks[0]
    return [part.shape[0] for part in parts]


def _aligned(name: str, rows: Any, parts: list[Any], own: Sequence[int], lengths: Sequence[int]) -> list[Any]:
    """y, the weights or the offset, cut where X is. Rows are matched by position, as in memory."""
    if rows is None:
        return [None] * len(lengths)
    spans = list(pairwise(np.cumsum([0, *lengths])))
    if not is_dask(rows):
        return [rows[start:stop] for start, stop in spans]
    if sum(own) != sum(lengths):
        raise ValueError(
            f"X has {sum(lengths)} rows but {name} has {sum(own)}: inconsistent numbers of samples."
        )
    if tuple(own) == tuple(lengths):
        return parts
    edges, cuts = np.cumsum([0, *own]), []
    for start, stop in spans:
        first, last = np.searchsorted(edges, start, "right") - 1, np.searchsorted(edges, stop)
        cuts.append(dask.delayed(_cut)(parts[first:last], start - edges[first], stop - edges[first]))
    return cuts


def _cut(parts: list[Any], start: int, stop: int) -> Any:
    return joined(parts)[start:stop]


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


def matched_parts(X: Any, *by_row: Any) -> list[list[Any]]:
    """The tasks of X, y, the weights and any offset. Computed together, one source's rows have one order."""
    parts = [_parts(rows) for rows in (X, *by_row)]
    for name, rows, own in zip(BY_ROW, by_row, parts[1:], strict=False):
        if rows is not None and not np.isscalar(rows) and disk_shuffles(own) != disk_shuffles(parts[0]):
            warnings.warn(
                f"X and {name} do not come from the same Dask merge, sort or shuffle, so their rows may not "
                f"match: its order of rows can change each time that it is computed. Take X and {name} as "
                "columns of one frame, or persist() the frame first.",
                stacklevel=2,
            )
    return parts


def cut_like(scores: Any, offset: Any) -> tuple[list[Any], list[Any]]:
    """The tasks of some scores, and the offset for each. Unknown numbers of rows are computed now."""
    parts, _, _, own = matched_parts(scores, None, None, offset)
    if np.isscalar(offset):
        return parts, [offset] * len(parts)
    if hasattr(scores, "divisions") and getattr(offset, "divisions", None) == scores.divisions:
        return parts, own  # columns of one frame
    lengths, own_lengths = dask.compute(_lengths(scores, parts), _lengths(offset, own))
    offset = offset if is_dask(offset) else offsets_by_row(offset, sum(lengths))
    return parts, _aligned("offset", offset, own, own_lengths, lengths)


def gathered(predictions: Any, y: Any, sample_weight: Any) -> list[Any]:
    """All three in memory, row for row."""
    computed = dask.compute(*matched_parts(predictions, y, sample_weight), optimize_graph=False)
    given = predictions, y, sample_weight
    return [joined(parts) if parts else rows for rows, parts in zip(given, computed, strict=True)]


def joined(parts: list[Any]) -> NDArray[Any]:
    """Empty parts may have another type."""
    arrays = [np.asanyarray(part) for part in parts if len(part)] or [np.asarray(parts[0])]
    library: Any = np.ma if any(map(np.ma.is_masked, arrays)) else np
    return library.concatenate(arrays)


def with_columns(partition: Any, header: Any) -> Any:
    """Dask lets each partition have its own order of columns, and matches them only when it joins them."""
    if header is None or partition.columns.equals(header.columns):
        return partition
    given, wanted = list(partition.columns), list(header.columns)
    if len(given) != len(wanted) or set(given) != set(wanted):
        raise ValueError(f"A partition of X has other columns than the frame: {difference(given, wanted)}.")
    return partition.reindex(columns=header.columns)


def disk_shuffles(parts: list[Any]) -> set[str]:
    """The names of the shuffles that give a partition's rows in another order each time that they run.

    Dask shuffles on disk for a merge, sort or new index, unless there is a default client.
    """
    graph = parts[0].__dask_graph__() if parts else ()
    return {key[0] for key in graph if isinstance(key, tuple) and str(key[0]).startswith("diskshuffle-")}


class Spool:
    """The results of tasks, in a private temporary folder that lasts as long as this object."""

    def __init__(self) -> None:
        self._folder = Path(
            tempfile.mkdtemp(prefix="fastconvex-", dir=dask.config.get("temporary-directory"))
        )
        weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)

    def kept(self, collections: list[list[Any]]) -> list[list[Any]]:
        """Runs the tasks once, together, and returns tasks that read their results."""
        writes = [
            [dask.delayed(_written)(part, self._folder / f"{i}-{j}") for j, part in enumerate(parts)]
            for i, parts in enumerate(collections)
        ]
        return [
            list(map(dask.delayed(_read), paths)) for paths in dask.compute(*writes, optimize_graph=False)
        ]


def _parts(rows: Any) -> list[Any]:
    """Optimising could cut frames of one source at different rows, or shuffle each by itself."""
    if not is_dask(rows):
        return []
    if isinstance(rows, da.Array):
        whole_rows = rows.rechunk({1: -1}) if rows.ndim > 1 else rows
        return list(whole_rows.to_delayed(optimize_graph=False).ravel())
    return rows.to_delayed(optimize_graph=False)


def _written(result: Any, path: Path) -> Path:
    with open(path, "wb") as file:
        pickle.dump(result, file, protocol=5)
    return path


def _read(path: Path) -> Any:
    with open(path, "rb") as file:
        return pickle.load(file)
