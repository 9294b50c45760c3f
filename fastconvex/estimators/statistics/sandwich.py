"""Robust and clustered covariances, H^-1 B H^-1, which hold even if the model's variance is wrong.

B sums g g' over the gradients g of the rows (White, 1980) or of the clusters (Liang and Zeger, 1986). A row
of weight k counts as k rows, all in its cluster. The small-sample factors are those of statsmodels.
"""

from typing import Any

import numpy as np
import scipy.sparse as sp

from ..._kernels.arrays import Floats, Indices, Labels
from ...certificate.primal import Point
from ...data.checks.arrays import with_nan_for_missing
from ...data.design import Design
from ...data.response import encoded

COPIED_ENTRIES = 1 << 21  # the most entries of X, times the classes, to copy at a time
DENSE_SHARE = 0.1  # with a larger share of nonzeros, a dense product is quicker


def cluster_codes(clusters: Any, n_rows: int, rows: Indices | None) -> Labels:
    """The cluster of each of the given rows of X, numbered from 0."""
    given = np.asarray(with_nan_for_missing(clusters))
    if given.dtype.kind == "U" and isinstance(clusters, list | tuple):  # NaN has become the word "nan"
        given = np.array(clusters, object)
    if given.shape not in ((n_rows,), (n_rows, 1)):
        raise ValueError(
            f"clusters must have one label for each of {n_rows} rows, not the shape {given.shape}."
        )
    given = given.ravel()
    is_missing = given != given
    if given.dtype == object:
        is_missing |= np.equal(given, np.array(None))
    if is_missing.any():
        raise ValueError(f"clusters has NaN or a missing label at row {is_missing.argmax()}.")
    given = given if rows is None else given[rows]
    try:  # `encoded` takes numbers to be whole
        codes = encoded(given)[1] if given.dtype.kind != "f" else np.unique(given, return_inverse=True)[1]
    except (TypeError, OverflowError):
        raise ValueError("clusters must be all numbers or all text.") from None
    if not codes.any():
        raise ValueError("Clustered errors need at least 2 clusters, but every row with weight is in one.")
    return codes.astype(np.int32, copy=False)


def whitened_spread(point: Point, root: Floats, codes: Labels | None, total: float) -> Floats:
    """R' B R with its small-sample factor, where H^-1 = R R', and the rows' weights add up to `total`."""
    design, loss, rank = point.problem.design, point.problem.loss, root.shape[2]
    duals = np.ascontiguousarray(point.duals[:, int(loss.width > 1) :])
    if codes is None:
        factor = total / (total - rank) if loss.traits.is_quadratic else 1.0
        duals = duals / np.sqrt(loss.costs * total / loss.costs.sum())[:, None]  # by the weights
        spread = design.gram(np.square(duals[:, 0])) if loss.width == 1 else design.product_gram(duals)
    else:
        factor = (1 + 1 / int(codes.max())) * (total - 1) / (total - rank)
        spread, root = _clustered(design, duals, codes), design.scaled(root.reshape(len(root), -1))
        root = root.reshape(len(root), duals.shape[1], rank).swapaxes(0, 1)
    root = root.reshape(len(spread), rank)
    return factor * (root.T @ spread @ root)


def _clustered(design: Design, duals: Floats, codes: Labels) -> Floats:
    """B without the design's scale, class by class. The rows are copied in parts, in the clusters' order."""
    size, order = (design.n_columns + 1) * duals.shape[1], np.argsort(codes, kind="stable")
    row_entries = (design.storage.n_entries / design.storage.n_rows + 1) * duals.shape[1]
    step = int(COPIED_ENTRIES / row_entries) + 1
    spread, begun, last = np.zeros((size, size)), np.zeros(size), -1
    for start in range(0, len(order), step):
        rows = order[start : start + step]
        sums = _cluster_sums(design, rows, duals[rows], codes[rows] - codes[rows[0]])
        spread += _dense(sums.T @ sums)
        first_sum, last_sum = _dense(sums[[0, sums.shape[0] - 1]])
        if codes[rows[0]] == last:  # the part before holds some of this cluster
            spread += np.outer(begun, first_sum) + np.outer(first_sum, begun)
        begun, last = last_sum + begun * (codes[rows[-1]] == last), codes[rows[-1]]
    return spread


def _cluster_sums(design: Design, rows: Indices, duals: Floats, codes: Labels) -> Any:
    """The sum of the gradients in each cluster, one row for each. The codes must be sorted and start at 0."""
    X, starts = design.copy_rows(rows).to_matrix(), np.append(0, np.cumsum(np.bincount(codes)))
    adders = [sp.csr_array((column.copy(), np.arange(len(rows)), starts)) for column in duals.T]
    ones = np.ones((len(rows), 1))
    if design.storage.stores_zeros:
        X = X - design.centre
        return np.hstack([adder @ part for adder in adders for part in (X, ones)])
    X = sp.csr_array((X.data - design.centre[X.indices], X.indices, X.indptr), shape=X.shape)
    sums = sp.hstack([adder @ part for adder in adders for part in (X, sp.csr_array(ones))], format="csr")
    return sums.toarray() if sums.nnz > DENSE_SHARE * sums.shape[0] * sums.shape[1] else sums


def _dense(matrix: Any) -> Floats:
    return matrix.toarray() if sp.issparse(matrix) else matrix


def square_root(spread: Floats) -> Floats:
    """A root of a covariance, from its eigenvalues. With few clusters it is singular, so Cholesky fails."""
    values, vectors = np.linalg.eigh(spread)
    return vectors * np.sqrt(np.maximum(values, 0))


def wald_statistic(point: Point, root: Floats, spread: Floats, has_constant: bool) -> float:
    """The Wald statistic of a linear model against the null model, which is a constant or else zero.

    It is NaN if the covariance is singular, as it is with no more clusters than coefficients.
    """
    design, costs = point.problem.design, point.problem.loss.costs[:, None]
    estimates, constant = design.rmatvec(np.hstack([costs * point.scores, costs])).T @ root[:, 0]
    tested = np.linalg.qr(constant[:, None], "complete")[0][:, 1:] if has_constant else np.eye(len(spread))
    values, vectors = np.linalg.eigh(tested.T @ spread @ tested)
    variance = 2 * point.value / costs.sum()  # with classical errors, every eigenvalue would be this
    if not len(values) or values[0] <= 1e-12 * max(values[-1], variance):
        return np.nan
    return float(np.sum(np.square(estimates @ tested @ vectors) / values))
