"""What a source of blocks must provide: a map-reduce whose reduction is a sum."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..._kernels.arrays import Indices
from ...runtime.blas import single_threaded_blas
from ...runtime.workers import Workers
from ..response import Response
from ..storage import Storage
from .side_file import SideFile

Sums = TypeVar("Sums")


@dataclass(frozen=True)
class RowBlock:
    storage: Storage  # with at least one row
    response: Response
    rows: Indices  # the indices of the storage's rows in the whole data


class Given(NamedTuple):
    """The arguments of `fit` other than X."""

    y: Any
    sample_weight: Any
    offset: Any = None
    is_regression: bool = False  # whether y holds targets, and not labels


class Source(ABC):
    """Blocks of rows. The methods are private, since a stream is a source and users hold streams."""

    header: Any = None  # a frame without rows, if the columns have names

    @abstractmethod
    def _map_reduce(self, function: Callable[[RowBlock], Sums], workers: Workers) -> Sums:
        """One pass: the function is `applied` to each block, and its values are `added` in a fixed order.

        A block's response has all of the block's rows. Its classes may be unsorted, unused, or different from
        those of other blocks.
        """

    def _with(self, given: Given) -> "Source":
        """These blocks, with the other arguments of `fit`."""
        return self

    def _local(self, classes: NDArray[Any], n_bytes: float, size: float) -> "Source":
        """A `LocalSource` of these rows with about `size` rows per block if possible, or else this source."""
        return self


class LocalSource(Source):
    """Blocks that this process reads, so that a method can take rows one after another."""

    @abstractmethod
    def _shuffled(self, random: np.random.Generator, n_rows: float | None = None) -> Iterator[RowBlock]:
        """One pass, in blocks whose rows come from all over the data: about `n_rows`, if that is given."""

    @abstractmethod
    def _side_file(self, width: int) -> SideFile:
        """A file of `width` zeros for each row, on the disk that holds the blocks."""


def applied(function: Callable[[RowBlock], Sums], block: RowBlock) -> Sums:
    # Trial steps may overflow. Whatever is kept is checked.
    with naming_rows(block.rows[0]), single_threaded_blas(), np.errstate(all="ignore"):
        return function(block)


def added(total: Any, part: Any) -> Any:
    """The sum of two results. Lists are joined, tuples are added item by item, and None counts as zero."""
    if total is None or part is None:
        return part if total is None else total
    if isinstance(total, tuple):
        return getattr(total, "_make", tuple)(map(added, total, part))
    return total + part


@contextmanager
def naming_rows(first: int) -> Iterator[None]:
    """Correct the row numbers in an error, which a block's checks count from the start of that block."""
    try:
        yield
    except ValueError as error:
        message = re.sub(r"(?<=at row )\d+", lambda row: str(first + int(row[0])), str(error))
        error.args = (message,)
        raise
