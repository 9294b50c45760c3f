"""Sources whose rows are in a `BlockCache`: the passes of a stream, and of a copy of a Dask collection."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from threading import Lock
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ..._kernels.arrays import Floats, Indices
from ...runtime.workers import Workers
from ..response import Response
from .base import LocalSource, RowBlock, Sums, added, applied
from .block_cache import BlockCache, Span
from .side_file import SideFile

STRIPES = 64  # a shuffled block has a run of rows from each of this many parts of the data


class CachedSource(LocalSource):
    _cache: BlockCache
    _names: NDArray[Any]  # of the classes, by their codes in the cache
    _is_regression = False
    _offsets: Floats | None = None

    @abstractmethod
    def _weights(self, rows: Indices) -> Floats | None: ...

    @abstractmethod
    def _next_edges(self, n_rows: float | None, parts: int) -> Indices:
        """Begin a pass. Return `BlockCache.edges` for blocks of about `n_rows`, or of a default size."""

    def _next_pass(self) -> list[Span]:
        return list(pairwise(np.unique(self._next_edges(None, 1)).tolist()))

    def _map_reduce(self, function: Callable[[RowBlock], Sums], workers: Workers) -> Sums:
        total: Any = None
        spans, early, summed, lock = self._next_pass(), dict[int, Sums](), 0, Lock()

        def add_in_order(number: int) -> None:
            nonlocal total, summed
            sums = applied(function, self._block([spans[number]]))
            with lock:
                early[number] = sums
                while summed in early:
                    total, summed = added(total, early.pop(summed)), summed + 1

        workers.map(add_in_order, range(len(spans)))
        return total

    def _shuffled(self, random: np.random.Generator, n_rows: float | None = None) -> Iterator[RowBlock]:
        # Each stripe is cut into as many runs as there are blocks, and a block takes a random run from each.
        edges = self._next_edges(n_rows, STRIPES)
        for chosen in random.permuted(np.arange(len(edges) - 1).reshape(STRIPES, -1), axis=1).T:
            if spans := [(int(edges[k]), int(edges[k + 1])) for k in chosen if edges[k] < edges[k + 1]]:
                yield self._block(spans)

    def _side_file(self, width: int) -> SideFile:
        return SideFile(self._cache.folder, self._cache.n_rows, width)

    def _targets(self, spans: list[Span]) -> Floats:
        return self._cache.targets.read(spans)

    def _block(self, spans: list[Span]) -> RowBlock:
        rows = np.concatenate([np.arange(*span) for span in spans])
        weights = self._weights(rows)
        if self._is_regression:
            response = Response.of_targets(self._targets(spans)[:, None], weights)
        else:
            response = Response.of(self._names, self._cache.codes.read(spans), weights)
        if self._offsets is not None:
            response = replace(response, offsets=self._offsets[rows])
        return RowBlock(self._cache.read(spans), response, rows)


class LocalCopy(CachedSource):
    """Another source's rows, on this machine's disk."""

    def __init__(
        self, cache: BlockCache, classes: NDArray[Any], weights: SideFile | None, size: float
    ) -> None:
        self._cache, self._names, self._weight_file, self._size = cache, classes, weights, size

    @classmethod
    def of(
        cls, blocks: Iterable[RowBlock], cache: BlockCache, classes: NDArray[Any], n_rows: int, size: float
    ) -> Self | None:
        """A copy in blocks of `size` rows, or None if the given blocks differ in storage or type."""
        weights = None
        for block in blocks:
            if not cache.suits(block.storage):
                return None
            cache.append(block.storage, block.response.with_classes(classes).labels)
            if block.response.weights is not None:
                weights = weights or SideFile(cache.folder, n_rows, 1)
                weights.write(block.rows, block.response.weights[:, None])
        return cls(cache, classes, weights, size)

    def _weights(self, rows: Indices) -> Floats | None:
        return None if self._weight_file is None else self._weight_file.read(rows)[:, 0]

    def _next_edges(self, n_rows: float | None, parts: int) -> Indices:
        return self._cache.edges_for_rows(n_rows or self._size, parts)
