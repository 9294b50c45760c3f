"""A source whose labels have been read, so that its size is known and its blocks share their classes."""

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ..._kernels.arrays import Floats
from ...runtime.workers import Workers
from ..moments import Moments, moments_of
from ..response import Response
from .base import LocalSource, RowBlock, Source, Sums, added, applied


@dataclass(frozen=True)
class BlockDataset:
    source: Source
    workers: Workers
    summary: Response  # one row for each class that has weight, with the class's total weight
    n_rows: int
    n_weighted_rows: int
    n_columns: int
    row_bytes: float

    def map_reduce(self, function: Callable[[RowBlock], Sums]) -> Sums:
        """One pass. A block's response has only its rows with weight, which may be none."""
        return self.source._map_reduce(partial(_on_weighted_rows, self.summary, function), self.workers)

    def local(self, size: float) -> "BlockDataset":
        """The same data from a `LocalSource`, if that is possible. Making one may take a pass."""
        return replace(
            self, source=self.source._local(self.summary.classes, self.n_rows * self.row_bytes, size)
        )

    def in_turn(self, function: Callable[[RowBlock], Sums], random: np.random.Generator, size: float) -> Sums:
        """As `map_reduce`, but on shuffled blocks of about `size` rows, one at a time."""
        assert isinstance(self.source, LocalSource)
        on_block = partial(applied, partial(_on_weighted_rows, self.summary, function))
        read_next = partial(next, self.source._shuffled(random, size), None)
        total: Any = None
        block: Any = read_next()
        while block is not None:  # a spare thread reads ahead
            sums, block = self.workers.map(operator.call, [partial(on_block, block), read_next])
            total = added(total, sums)
        return total

    def shuffled(self, random: np.random.Generator) -> Iterator[RowBlock]:
        """One pass over shuffled blocks, which include the rows that have no weight."""
        assert isinstance(self.source, LocalSource)
        for block in self.source._shuffled(random):
            yield replace(block, response=_relabelled(block.response, self.summary))

    def moments(self, origin: Floats) -> Moments:
        """One pass. The origin must lie among the data."""
        moments = self.map_reduce(partial(_moments, origin))
        assert moments is not None  # some row has weight
        return moments


def _relabelled(response: Response, summary: Response) -> Response:
    return response.with_classes(summary.classes).with_class_factors(summary.class_factors)


def _on_weighted_rows(summary: Response, function: Callable[[RowBlock], Sums], block: RowBlock) -> Sums:
    response = _relabelled(block.response, summary).without_zero_weights().with_present(summary.present)
    return function(replace(block, response=response))


def _moments(origin: Floats, block: RowBlock) -> Moments | None:
    if not len(block.response.labels):
        return None
    return moments_of(block.storage, block.response, Workers(), origin)
