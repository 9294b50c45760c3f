"""Matches the rows of Dask collections, whose chunks may differ and whose shuffles may reorder them.

A *part* is the delayed task that gives one block of a collection's rows.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import dask
import dask.array as da
import numpy as np
from numpy.typing import NDArray

from ...encoding.matching import difference
from ...runtime.messages import warn
from ..checks.response import offsets_by_row
from . import is_dask
from .base import Given

BY_ROW = Given._fields[:3]  # the arguments that have an item for each row


def matched_parts(X: Any, *by_row: Any) -> list[list[Any]]:
    """The parts of X, y, the weights and any offset. It warns if their rows may come in different orders."""
    parts = [_parts(rows) for rows in (X, *by_row)]
    for name, rows, tasks in zip(BY_ROW, by_row, parts[1:], strict=False):
        if rows is not None and not np.isscalar(rows) and disk_shuffles(tasks) != disk_shuffles(parts[0]):
            warn(
                f"X and {name} do not come from the same Dask merge, sort or shuffle, so their rows may not "
                f"match: its order of rows can change each time that it is computed. Take X and {name} as "
                "columns of one frame, or persist() the frame first."
            )
    return parts


def cut_like(scores: Any, offset: Any) -> tuple[list[Any], list[Any]]:
    """The parts of some scores, and the offset for each. Unknown numbers of rows are computed now."""
    parts, _, _, offset_parts = matched_parts(scores, None, None, offset)
    if np.isscalar(offset):
        return parts, [offset] * len(parts)
    if hasattr(scores, "divisions") and getattr(offset, "divisions", None) == scores.divisions:
        return parts, offset_parts  # columns of one frame
    lengths, sizes = dask.compute(part_lengths(scores, parts), part_lengths(offset, offset_parts))
    offset = offset if is_dask(offset) else offsets_by_row(offset, sum(lengths))
    return parts, aligned("offset", offset, offset_parts, sizes, lengths)


def gathered(*given: Any) -> list[Any]:
    """Compute the predictions, y, the weights and any offset together, so that their rows match."""
    computed = dask.compute(*matched_parts(*given), optimize_graph=False)
    return [joined(parts) if parts else rows for rows, parts in zip(given, computed, strict=True)]


def joined(parts: list[Any]) -> NDArray[Any]:
    """Concatenate computed parts. Empty ones are left out, since they may have another type."""
    arrays = [np.asanyarray(part) for part in parts if len(part)] or [np.asarray(parts[0])]
    library: Any = np.ma if any(map(np.ma.is_masked, arrays)) else np
    return library.concatenate(arrays)


def with_columns(partition: Any, header: Any) -> Any:
    """A partition with its columns in the header's order, which Dask does not guarantee."""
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


def part_lengths(rows: Any, parts: list[Any]) -> Any:
    """The number of rows in each part. Those that Dask does not know are returned as tasks."""
    if isinstance(rows, da.Array) and not np.isnan(rows.shape[0]):
        return rows.chunks[0]
    return [part.shape[0] for part in parts]


def aligned(
    name: str, rows: Any, parts: list[Any], sizes: Sequence[int], lengths: Sequence[int]
) -> list[Any]:
    """y, the weights or the offset, cut into X's `lengths`. Rows are matched by position, as in memory."""
    if rows is None:
        return [None] * len(lengths)
    spans = list(pairwise(np.cumsum([0, *lengths])))
    if not is_dask(rows):
        return [rows[start:stop] for start, stop in spans]
    if sum(sizes) != sum(lengths):
        raise ValueError(
            f"X has {sum(lengths)} rows but {name} has {sum(sizes)}: inconsistent numbers of samples."
        )
    if tuple(sizes) == tuple(lengths):
        return parts
    edges, cuts = np.cumsum([0, *sizes]), []
    for start, stop in spans:
        first, last = np.searchsorted(edges, start, "right") - 1, np.searchsorted(edges, stop)
        cuts.append(dask.delayed(_cut)(parts[first:last], start - edges[first], stop - edges[first]))
    return cuts


def _cut(parts: list[Any], start: int, stop: int) -> Any:
    return joined(parts)[start:stop]


def _parts(rows: Any) -> list[Any]:
    """The graph is not optimised, which could cut two frames of one source differently, or shuffle twice."""
    if not is_dask(rows):
        return []
    if isinstance(rows, da.Array):
        whole_rows = rows.rechunk({1: -1}) if rows.ndim > 1 else rows
        return list(whole_rows.to_delayed(optimize_graph=False).ravel())
    return rows.to_delayed(optimize_graph=False)
