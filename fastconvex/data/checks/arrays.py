"""Checks of X, y and weights. X's values are not read here: the first pass over them finds any NaN.

A conversion to NumPy's floats would lose some missing values: it drops a mask, and makes NaT -9.2e18.
"""

import re
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from ..._kernels.arrays import Floats
from ...encoding.cells import is_missing
from ...encoding.coded import CodedRows
from ...encoding.frames import is_pandas
from ...runtime.messages import listed
from ...runtime.workers import Workers
from .sparse import checked_csr

FLOATS = (np.float64, np.float32, np.float16)
NUMERIC = "biufc"  # the kinds of dtype
LONGEST_MESSAGE = 100  # characters


def float_matrix(X: Any, workers: Workers, estimator: Any = None) -> Any:
    """X as an aligned float array, sound CSR or coded rows. It is copied only if it is none of those."""
    if isinstance(X, CodedRows):  # only the encoder makes these
        return X
    # scikit-learn would convert a sparse type by summing duplicates in the user's own arrays.
    X, dtype = (X, "numeric") if sp.issparse(X) else (with_nan_for_missing(X), FLOATS)
    try:
        X = check_array(X, True, dtype=dtype, ensure_all_finite=False, estimator=estimator, input_name="X")
    except ValueError as error:
        if "convert string" in str(error):
            raise ValueError(
                f"X must hold numbers: {conversion_failure(error)}. {_where_text_goes(X)}"
            ) from None
        raise
    return checked_csr(X, workers) if sp.issparse(X) else np.require(X, requirements="A")


def conversion_failure(error: Exception) -> str:
    """NumPy's message without `np.str_`, and cut short, since the cell that it quotes may be a document."""
    message = re.sub(r"np\.str_\((.*)\)$", r"\1", str(error))
    return message if len(message) <= LONGEST_MESSAGE else f"{message[:LONGEST_MESSAGE]}..."


def _where_text_goes(X: Any) -> str:
    if not is_pandas(X):
        return 'To have text encoded, give a frame or a list of dicts. For one column, use frame[["name"]].'
    texts = [str(name) for name, dtype in X.dtypes.items() if dtype.kind not in NUMERIC]
    return f"Text, as in {listed(texts)}, is encoded only by a fit on a frame in memory, or on files."


def checked_labels(y: ArrayLike | None, n_rows: int | None) -> NDArray[Any]:
    """y as a vector of class labels, none of which is missing. `n_rows` of None allows any length."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    labels = y if type(y) is np.ndarray and y.ndim == 1 else column_or_1d(y, warn=True)
    if n_rows not in (None, len(labels)):
        raise ValueError(f"X has {n_rows} rows but y has {len(labels)}: inconsistent numbers of samples.")
    refuse_missing("y", y if np.ma.is_masked(y) else labels)
    if labels.dtype.kind == "f" and not np.isfinite(labels).all():
        row = int(np.argmin(np.isfinite(labels)))
        raise ValueError(f"y contains {'NaN' if np.isnan(labels[row]) else 'infinity'} at row {row}.")
    given: Any = labels if labels.dtype == object else ()
    if isinstance(y, list | tuple) and labels.dtype.kind == "U":
        given = y  # NumPy has turned any NaN in a list of strings into the class "nan"
    if len(kinds := set(map(type, given))) > 1:
        for is_odd in is_missing, lambda label: not isinstance(label, str):
            for row, label in enumerate(given):
                if is_odd(label):
                    raise ValueError(f"y mixes types, or has a missing label: {label!r} at row {row}.")
    if kinds and all(issubclass(kind, str) for kind in kinds):
        return labels
    are_whole_floats = labels.dtype.kind == "f" and (labels == labels.round()).all()
    if labels.dtype.kind not in "biuUS" and not are_whole_floats:
        check_classification_targets(labels)
    return labels


def refuse_unlike_labels(names: NDArray[Any], classes: NDArray[Any]) -> None:
    if (names.dtype.kind in "OUS") != (classes.dtype.kind in "OUS"):
        raise ValueError(f"y has the labels {names[:5].tolist()}, unlike the model's {classes[:5].tolist()}.")


def checked_weights(sample_weight: Any, n_rows: int) -> Floats:
    if not (weights := block_weights(sample_weight, n_rows)).any():
        raise ValueError("Every sample weight is zero. At least one weight must be non-zero.")
    return weights


def block_weights(sample_weight: Any, n_rows: int) -> Floats:
    """The checked weights of one block, which may all be zero."""
    weights = np.full(n_rows, sample_weight) if np.isscalar(sample_weight) else sample_weight
    weights = check_array(
        with_nan_for_missing(weights),
        ensure_2d=False,
        dtype=np.float64,
        ensure_all_finite=False,
        input_name="sample_weight",
    )
    if weights.shape != (n_rows,):
        raise ValueError(f"X has {n_rows} rows but sample_weight has the shape {weights.shape}.")
    if not (valid := np.isfinite(weights) & (weights >= 0)).all():
        row = int(valid.argmin())
        cause = "NaN" if np.isnan(weights[row]) else "a negative weight" if weights[row] < 0 else "infinity"
        raise ValueError(f"sample_weight contains {cause} at row {row}.")
    return np.require(weights, requirements="A")


def with_nan_for_missing(values: Any) -> Any:
    """The values or, if any is missing, an array with NaN in those places, which the caller will refuse."""
    if isinstance(values, list | tuple) and any(map(np.ma.isMaskedArray, values)):
        values = np.ma.array(values)
    elif not isinstance(values, np.ndarray) and not hasattr(values, "isna"):
        values = np.asarray(values)
    missing = _missing_cells(values)
    return np.where(missing, np.nan, 0.0) if missing.any() else values


def refuse_missing(name: str, values: Any) -> None:
    """Refuse masked values and NaT where they are not converted to floats. Other checks find None and NaN."""
    if np.ma.is_masked(values):
        cause, missing = "a masked value", np.ma.getmaskarray(values)
    elif isinstance(values, np.ndarray) and values.dtype.kind in "mM":
        cause, missing = "NaT", np.isnat(np.asarray(values))
    else:
        return
    if len(places := np.argwhere(missing)):
        raise ValueError(f"{name} contains {cause} at row {places[0, 0]}. Drop the rows where it is missing.")


def unmasked(X: Any) -> Any:
    """Masked cells as NaN, for another library's estimator, which may know how to fill them."""
    if not np.ma.is_masked(X):
        return X
    return X.astype(float if X.dtype.kind in NUMERIC else object).filled(np.nan)


def _missing_cells(values: Any) -> NDArray[np.bool_]:
    """A mask of the missing cells. Plain numbers are not read, since their NaN survives any conversion."""
    if hasattr(values, "isna"):  # pandas
        dtypes = set(values.dtypes) if values.ndim == 2 else {values.dtype}
        return np.asarray(any(dtype.kind not in NUMERIC for dtype in dtypes) and values.isna())
    if np.ma.is_masked(values):
        return np.ma.getmaskarray(values)
    if values.dtype == object:
        return np.vectorize(is_missing, otypes=[bool])(values)
    return np.asarray(values.dtype.kind in "mM" and np.isnat(values))
