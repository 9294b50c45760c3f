"""`standardize=True` for SGD, which takes its steps on scaled copies of a few rows at a time."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from ..._kernels.arrays import Floats
from ...data.moments import Moments
from ...data.storage import Storage, storage_for
from ...solvers.sgd.descent import OrderedRows

SCALED_ENTRIES = 1 << 19  # copied at once: 4 MB, which is still in the cache when the steps read it
SAMPLED_ROWS = 4096  # the learning rate is set from a standardised sample of this many rows


class StandardUnits:
    """The scale and means that standardise the columns.

    Dense rows are also centred if there is an intercept. That does not change the optimal predictions, and
    SGD converges slowly without it.
    """

    def __init__(
        self, storage: Storage, moments: Moments, is_numeric: NDArray[np.bool_] | None, intercept: bool
    ) -> None:
        is_sparse, X = not storage.stores_zeros, storage.to_matrix()[:: storage.n_rows // SAMPLED_ROWS + 1]
        self.scale, self.means = moments.scale(is_numeric), moments.means * (intercept and not is_sparse)
        X = sp.csr_array(X.multiply(self.scale)) if is_sparse else (X - self.means) * self.scale
        self.sample = storage_for(X)

    def pieces(
        self, given: Iterator[OrderedRows], random: np.random.Generator | None
    ) -> Iterator[OrderedRows]:
        """Standardised copies of a few rows at a time. They are shuffled if a generator is given."""
        for piece in given:
            order = (piece if random is None else piece.shuffled(random)).listed()
            step = int(SCALED_ENTRIES / (piece.rows.entries_per_row + 1)) + 1
            for start in range(0, len(order), step):
                rows = piece.rows.gathered(order[start : start + step])
                yield OrderedRows(rows.scaled(self.scale, self.means))

    def standardised(self, thetas: Floats) -> Floats:
        """Convert thetas from the units of X. Each row is a model, with its intercept last."""
        return np.column_stack([thetas[:, :-1] / self.scale, thetas[:, -1] + thetas[:, :-1] @ self.means])

    def in_original_units(self, thetas: Floats) -> Floats:
        coef = thetas[:, :-1] * self.scale
        return np.column_stack([coef, thetas[:, -1] - coef @ self.means])
