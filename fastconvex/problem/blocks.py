"""A problem in blocks of rows. Each block is an ordinary `Problem` with no penalty, and returns sums.

Blocks keep nothing between passes. Whatever a function needs to know about a row follows from the
coefficients that are sent with it, or is in a side file. So memory does not grow with the rows, and a lost
block can be computed again.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

import numpy as np

from .._kernels.arrays import Floats, Indices
from ..data.collinearity import NearCollinearity, near_collinearity
from ..data.sources.side_file import SideFile
from .penalty import Penalty
from .problem import Problem

Sums = TypeVar("Sums")

ROW_BYTES = 64  # the memory that solvers hold for each row and output


@dataclass(frozen=True, kw_only=True)
class Subproblem(Problem):
    """The problem of some rows."""

    numbers: Indices  # the indices of those rows in the whole data


class MapReduce(Protocol):
    """One pass: the sum of a function's values on all the blocks."""

    def __call__(self, function: Callable[[Subproblem], Sums], /) -> Sums: ...


@dataclass(frozen=True)
class InTurn(Generic[Sums]):
    """Wraps a function that keeps state. It gets shuffled blocks, one at a time and in this process."""

    function: Callable[[Subproblem], Sums]

    def __call__(self, block: Subproblem) -> Sums:
        return self.function(block)


@dataclass(frozen=True)
class BlockProblem:
    """A problem whose rows are read only through `map_reduce`, with a sample of them in memory."""

    sample: Problem  # weighted rows in memory, with the true penalty and the blocks' centre
    n_rows: int
    class_costs: Floats  # of all the rows
    map_reduce: MapReduce
    most_rows: int  # that may be held in memory
    is_in_memory: bool = False  # then the sample has every row, and is the only block
    side_file: Callable[[int], SideFile] | None = None  # makes one, if passes can be taken `InTurn`

    @classmethod
    def in_memory(cls, problem: Problem) -> "BlockProblem":
        design, loss = problem.design, problem.loss

        def map_reduce(function: "Callable[[Subproblem], Sums]") -> Sums:  # quoted, or each fit builds it
            return function(Subproblem(design, loss, Penalty(), numbers=np.arange(design.n_rows)))

        return cls(problem, design.n_rows, loss.class_costs, map_reduce, design.n_rows, is_in_memory=True)

    @property
    def penalty(self) -> Penalty:
        return self.sample.penalty

    @property
    def near_collinearity(self) -> NearCollinearity | None:
        return self.sample.design.remembered(near_collinearity)
