"""The scores X w + b and their probabilities, quick for one row as well as for millions."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_expit, log_softmax, softmax

from ..._kernels import native
from ..._kernels.arrays import Floats, Indices
from ...data.checks.arrays import FLOATS
from ...data.design import Design
from ...data.storage import storage_for
from ...encoding.encoder import plain_entries
from ...runtime import arguments
from ...runtime.workers import Workers, thread_count
from ..inputs.columns import naming_columns
from ..inputs.matrix import checked_matrix

# Turns scores into predictions, row by row. With a single model the scores are a vector.
Finish: TypeAlias = Callable[[Floats], NDArray[Any]]

FEW_PRODUCTS = 100_000  # this many multiplications take less time than setting up a threaded pass
MOST_SCORES_AT_ONCE = 1 << 22
LARGEST_LOG = 709  # of a float64
FLOAT64, FLOAT32, FLOAT16 = map(np.dtype, FLOATS)


def predictions(estimator: Any, X: Any, coef: Floats, intercept: Floats, finish: Finish) -> NDArray[Any]:
    """`finish(X coef' + intercept)` for X in memory. `coef` and `intercept` must be contiguous."""
    width, n_columns = coef.shape
    if (
        type(X) is np.ndarray
        and X.shape[1:] == (n_columns,)
        and 0 < X.size * width <= FEW_PRODUCTS
        and (X.dtype is FLOAT64 or X.dtype is FLOAT32 or X.dtype is FLOAT16)
        and X.flags.aligned
        and "feature_names_in_" not in estimator.__dict__
    ):
        scores = np.empty((len(X), width))
        if native.score_few(X, coef, intercept, scores):
            return finish(squeezed(scores))
    if type(X) is list and X and (entries := _plain_records(estimator, X, n_columns)):
        features, values = entries
        return finish(squeezed((coef[:, features] * values).sum(axis=2).T + intercept))
    with Workers(thread_count(arguments.jobs(estimator.n_jobs))) as workers, naming_columns(estimator):
        X = checked_matrix(estimator, X, workers, reset=False)
        if X.shape[1] != n_columns:
            raise ValueError(f"X has {X.shape[1]} features, but coef_ has {n_columns}.")
        design = Design(storage_for(X), False, workers)
        theta = np.zeros((n_columns + 1, width))
        theta[:-1] = coef.T
        parts = [_finished(part, theta, intercept, finish) for part in _in_parts(design, width)]
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def probabilities(scores: Floats, one_vs_rest: bool = False) -> Floats:
    """The classes' probabilities, by the logistic function for two classes and otherwise by softmax.

    With `one_vs_rest`, each class's logistic probability is normalised instead. That is done with logarithms,
    so that it works even if they all underflow.
    """
    if scores.ndim == 1:
        both = np.empty((len(scores), 2))
        native.two_class_probabilities(np.ascontiguousarray(scores), both)
        return both
    return softmax(log_expit(scores) if one_vs_rest else scores, axis=1)


def log_probabilities(scores: Floats, one_vs_rest: bool = False) -> Floats:
    if scores.ndim == 1:
        return log_expit(np.stack([-scores, scores], axis=1))
    return log_softmax(log_expit(scores) if one_vs_rest else scores, axis=1)


def huber_probabilities(scores: Floats) -> Floats:
    """The probabilities of the modified Huber loss, `(clip(score, -1, 1) + 1) / 2`, normalised."""
    shares = (np.clip(scores, -1, 1) + 1) / 2
    if scores.ndim == 1:
        return np.stack([1 - shares, shares], axis=1)
    shares[~shares.any(axis=1)] = 1
    return shares / shares.sum(axis=1, keepdims=True)


def means(scores: Floats, link: str) -> Floats:
    """A regression's predictions, which are the scores under the inverse of the link function."""
    if link == "identity":
        return scores
    if scores.size and scores.max() > LARGEST_LOG:
        row = int(scores.argmax())
        raise ValueError(
            f"The prediction at row {row} is exp({scores[row]:.4g}), which overflows. Check its values."
        )
    return np.exp(scores)


def _plain_records(estimator: Any, X: list[Any], n_columns: int) -> tuple[Indices, Floats] | None:
    encoding = getattr(estimator, "encoding_", None)
    return plain_entries(encoding, X) if encoding and encoding.n_features == n_columns else None


def squeezed(scores: Floats) -> Floats:
    return scores.ravel() if scores.shape[1] == 1 else scores


def _in_parts(design: Design, width: int) -> list[Design]:
    """Split the rows if there are many models, as in one-vs-one, whose scores would take much memory."""
    if width == 1 or design.n_rows * width <= MOST_SCORES_AT_ONCE:
        return [design]
    count = min(design.n_rows * width // MOST_SCORES_AT_ONCE + 1, design.n_rows)
    return [design.take(rows) for rows in np.array_split(np.arange(design.n_rows), count)]


def _finished(design: Design, theta: Floats, intercept: Floats, finish: Finish) -> NDArray[Any]:
    scores = design.scores(theta)
    scores += intercept
    if not np.isfinite(scores).all():  # BLAS could test this sooner, but would leave its threads spinning
        design.blame_data()
    return finish(squeezed(scores))
