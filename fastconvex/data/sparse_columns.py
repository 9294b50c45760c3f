"""A copy of some columns in CSC form and single precision, for coordinate descent."""

from functools import reduce
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._kernels import native
from .._kernels.arrays import Floats, Indices
from ..runtime.workers import Block, Workers, row_blocks
from .cost import SUM_WORK

# The structs Entry and Cursor of csrc/matrix/.
ENTRY = np.dtype([("row", np.int32), ("value", np.float32)])
CURSOR = np.dtype([("at", np.int64), ("factor", np.float64)])


class SparseColumns(NamedTuple):
    """Columns in CSC form. Each is divided by its norm, so that single precision can hold it."""

    starts: Indices
    entries: NDArray[Any]  # of type ENTRY
    norms: Floats


def transposed(
    matrix: native.Matrix,
    shape: tuple[int, int],
    chosen: Indices | slice,
    slots: Indices | None,
    pass_work: float,
    workers: Workers,
) -> SparseColumns:
    """One pass counts each block's entries in each column, and a second lets the blocks write in parallel.

    `slots` has each column's position among the `chosen` ones, or is None if all are chosen.
    """
    n_rows, n_columns = shape
    blocks = row_blocks(n_rows, pass_work, most=pass_work / (SUM_WORK * n_columns))

    def count(block: Block) -> Floats:
        matrix.count_entries(*block, sums := np.zeros((n_columns, 2)))
        return sums[chosen]

    parts = workers.map(count, blocks)
    counts, squares = reduce(np.add, parts).T
    starts, norms = np.append(0, np.cumsum(counts, dtype=np.int64)), np.sqrt(np.maximum(squares, 1e-300))
    entries = np.empty(starts[-1], ENTRY)
    firsts = list(accumulate((part[:, 0] for part in parts[:-1]), initial=starts[:-1]))

    def fill(number: int) -> None:
        cursors = np.empty(len(norms), CURSOR)
        cursors["at"], cursors["factor"] = firsts[number], 1 / norms
        matrix.transpose(slots, entries, *blocks[number], cursors)

    workers.map(fill, range(len(blocks)))
    return SparseColumns(starts, entries, norms)
