"""A search of wide sparse data runs on the few columns that its models can need.

Problem: find a basis B with orthonormal columns such that every optimum is w = B v. The fits of v to X B then
have the objectives, the bounds and the scores of the fits of w to X.

Method: a column that no row stores has a zero coefficient, if its bounds allow that, and is left out. The
plain L2 penalty puts w in the span of the rows, so over the columns that only one row stores, w is a multiple
of that row. Those columns, which are most of the words of a text, become one to each row.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from ..._kernels.arrays import Floats, Indices
from ...data.checks.size import n_models
from ...data.storage.sparse import Sparse
from ...problem.problem_set import ProblemSet

WORKING_ARRAYS = 10  # a fit holds about this many arrays of the size of `coef_`
FEWEST_COEFFICIENTS = 1 << 16  # to remove from each model. Fewer would save neither time nor memory


def narrowed(problems: ProblemSet, Cs: Floats, l1_ratios: list[float]) -> tuple[ProblemSet, Any]:
    """The problems on X B, and B. If the saving is not worth a copy of X, the given problems and None."""
    spec, storage = problems.spec, problems.design.storage
    outputs = n_models(len(problems.response.classes))

    def repays(n_saved: int) -> bool:
        return n_saved * outputs > max(storage.nbytes / (8 * WORKING_ARRAYS), FEWEST_COEFFICIENTS)

    # Without a penalty, a fit may have to name the columns that separate the classes.
    has_free_columns = Cs.max() == math.inf or (
        spec.penalty_factor is not None and not spec.penalty_factor.all()
    )
    if not isinstance(storage, Sparse) or has_free_columns or not repays(storage.n_columns):
        return problems, None
    X = storage.to_matrix()
    counts = np.bincount(X.indices[: storage.n_entries], minlength=0 if spec.bounds is None else X.shape[1])
    may_merge = (
        not (any(l1_ratios) or spec.standardize) and spec.penalty_factor is None and spec.bounds is None
    )
    is_never_zero = False if spec.bounds is None else (spec.bounds[0] > 0) | (spec.bounds[1] < 0)
    kept = np.flatnonzero((counts > may_merge) | is_never_zero)
    basis = _basis(X, np.ones(len(kept)), kept, np.arange(len(kept) + 1))
    if may_merge:
        entries = np.flatnonzero((counts == 1)[X.indices[: storage.n_entries]])
        basis = sp.hstack([basis, _unit_rows(X, entries[X.data[entries] != 0])], format="csc")
    if not basis.shape[1] or not repays(X.shape[1] - basis.shape[1]):
        return problems, None
    if spec.standardize and spec.is_numeric is not None:
        spec = replace(spec, is_numeric=spec.is_numeric[kept])
    if spec.penalty_factor is not None:
        spec = replace(spec, penalty_factor=spec.penalty_factor[kept])
    if spec.bounds is not None:
        spec = replace(spec, bounds=tuple(ends[kept] for ends in spec.bounds))
    basis = basis.tocsr()
    return ProblemSet(spec, storage.times(basis), problems.response, problems.design.workers), basis


def _unit_rows(X: Any, entries: Indices) -> Any:
    """A basis vector for each row that has any of the given stored entries: those entries, at unit length."""
    rows, values = np.searchsorted(X.indptr, entries, side="right"), X.data[entries].astype(np.float64)
    _, firsts, owners = np.unique(rows, return_index=True, return_inverse=True)
    with np.errstate(all="ignore"):  # a NaN or an infinity is left for the fits to report
        values /= np.hypot.reduceat(np.abs(values), firsts)[owners]
    return _basis(X, values, X.indices[entries], np.append(firsts, len(entries)))


def _basis(X: Any, values: Floats, columns: Indices, starts: Indices) -> Any:
    """A CSC matrix with 32-bit indices, since wider ones would widen the indices of the product X B."""
    arrays = values, columns.astype(np.int32), starts.astype(np.int32)
    return sp.csc_array(arrays, shape=(X.shape[1], len(starts) - 1))
