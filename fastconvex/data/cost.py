"""The cost model: estimates of work, by which solvers choose methods and passes are cut into blocks.

The unit is one multiply-add at the speed of a matrix product, about 20 to the nanosecond. Estimates depend
only on shapes, never on a clock or the number of threads, so fits are repeatable. A storage supplies two
figures for one of its rows: `pass_work` and `gram_work`.
"""

from .storage import Storage

ROW_WORK = 150  # of a loss, per row and output
CALL_WORK = 1e6  # what Python adds to a pass
SUM_WORK = 400  # the least work that a block should do for each entry of the sums that it returns
ENTRY_WORK, VISIT_WORK = 20, 1000.0  # of a coordinate step on a sparse column: per entry, and per visit
NEGLIGIBLE_WORK = 2e7  # about a millisecond, which is not worth saving
NEGLIGIBLE_OUT_OF_CORE = 1e9  # the same, compared with a pass over a file or a cluster
LONGEST_CALL = 1e9  # the most work in one call of a kernel, during which Ctrl-C has to wait


def pass_work(storage: Storage, n_rows: int, width: int) -> float:
    """One pass for the loss and its gradient, with `width` outputs."""
    return n_rows * (storage.pass_work(width) + ROW_WORK * width) + CALL_WORK


def hessian_row_work(storage: Storage, n_columns: int, width: int) -> float:
    """The work of adding one row to a Hessian over `n_columns` columns."""
    side = (n_columns + 1) * width
    return storage.gram_work(n_columns) if width == 1 else side * (side / 2 + 30)


def factor_work(side: float) -> float:
    """A Cholesky factorisation, with the scaling and copying around it."""
    return side**3 / 4 + 150 * side**2


def dense_step_work(n_rows: int, side: int) -> float:
    """A native Newton step on a dense copy of X: its Gram matrix and the factorisation."""
    return (n_rows + side) * side**2 / 2
