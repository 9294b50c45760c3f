"""Intervals for predictions. Each is a Wald interval for the score, mapped by the inverse link function.

With more than two classes, the score of a class is its log-odds against all the others, and its standard
error comes from the delta method.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logsumexp, softmax

from ..._kernels.arrays import Floats
from ...data.checks.response import checked_offset
from ...data.design import Design
from ...data.sources import comes_in_blocks
from ...data.storage import storage_for
from ...runtime.messages import counted, warn
from ..inputs.columns import naming_columns
from ..inputs.matrix import checked_matrix, offset_for
from ..linear_model import dense_coefficients
from ..prediction.scores import MOST_SCORES_AT_ONCE, means
from .findings import Findings

ESTIMABLE = (
    1e-4  # a row's prediction is estimable if its products with the scaled null vectors are below this
)


class Interval(NamedTuple):
    """The result of `Summary.predict`.

    Attributes
    ----------
    mean : array
        The predicted mean of y for each row.
    low, high : array
        The ends of each row's interval.
    """

    mean: Floats
    low: Floats
    high: Floats


def intervals(
    model: Any, findings: Findings, link: str, X: Any, offset: Any, quantile: float, noise: float
) -> Interval:
    """Intervals of `quantile` standard errors on each side. `noise` is a standard deviation to add."""
    scores, errors = _scores_and_errors(model, findings, X, offset)
    if len(inestimable := np.flatnonzero(np.isinf(errors).any(axis=1))):
        warn(
            f"The training data does not determine the prediction for {counted(len(inestimable), 'row')} of "
            f"X, starting at row {inestimable[0]}, so the interval there is infinite. Such a row has a new "
            "category, or breaks a linear relation that held between the columns in every training row."
        )
    if scores.shape[1] == 1:
        scores, errors = scores[:, 0], errors[:, 0]
    half_widths = quantile * np.hypot(errors, noise)
    if link == "identity":
        return Interval(scores, scores - half_widths, scores + half_widths)
    if link == "log":
        with np.errstate(over="ignore"):
            return Interval(means(scores, link), np.exp(scores - half_widths), np.exp(scores + half_widths))
    ends = expit([scores, scores - half_widths, scores + half_widths])
    if scores.ndim == 1:
        return Interval(*ends)
    by_class = np.zeros((3, len(scores), len(model.classes_)))  # a class without weight has probability 0
    by_class[:, :, findings["classes"]] = ends
    return Interval(*by_class)


def _scores_and_errors(model: Any, findings: Findings, X: Any, offset: Any) -> tuple[Floats, Floats]:
    """Each row's scores and their standard errors, which are infinite where a score is not estimable."""
    if comes_in_blocks(X):
        raise TypeError("Intervals need X in memory. Pass its rows a part at a time.")
    if (offset := offset_for(model, X, offset)) is None and model.has_offset_:
        raise ValueError(
            "The model was fitted with an offset. Pass the offset of these rows, or offset=0 if that is "
            "what you mean."
        )
    root, estimates, width = findings["root"], findings["estimates"], len(dense_coefficients(model))
    estimates = np.pad(estimates, [(0, len(root) - len(estimates)), (0, 0)])
    terms = np.concatenate([estimates[:, :, None], root], axis=2)
    theta, size = np.hstack([terms.reshape(len(root), -1), findings["aliases"]]), terms[0].size
    with model._workers() as workers, naming_columns(model):
        design = Design(storage_for(checked_matrix(model, X, workers, reset=False)), False, workers)
        if design.n_columns + 1 != len(theta):
            raise ValueError(f"X has {design.n_columns} features, but the summary has {len(theta) - 1}.")
        offsets = checked_offset(0 if offset is None else offset, design.n_rows, width)
        results, step = [], MOST_SCORES_AT_ONCE // theta.shape[1] + 1
        for start in range(0, design.n_rows, step):
            rows = np.arange(start, min(start + step, design.n_rows))
            products = design.finite(design.take(rows).scores(theta)) + theta[-1]
            by_class = products[:, :size].reshape(len(rows), *terms.shape[1:])
            if width == 1:
                scores, errors = by_class[:, :, 0] + offsets[rows], np.linalg.norm(by_class[:, :, 1:], axis=2)
            else:
                scores, errors = _against_the_rest(by_class, offsets[rows][:, findings["classes"]])
            errors[(np.abs(products[:, size:]) > ESTIMABLE).any(axis=1)] = np.inf
            results.append((scores, errors))
    scores, errors = map(np.vstack, zip(*results, strict=True))
    return scores, errors


def _against_the_rest(by_class: Floats, offsets: Floats) -> tuple[Floats, Floats]:
    """Each class's log-odds against the rest, and their standard errors.

    For each row and each class but the first, `by_class` has the score and then a root of its variance.
    """
    by_class = np.pad(by_class, [(0, 0), (1, 0), (0, 0)])
    scores, roots = by_class[:, :, 0] + offsets, by_class[:, :, 1:]
    covariances = roots @ roots.swapaxes(1, 2)
    log_odds, errors = np.empty_like(scores), np.empty_like(scores)
    for k in range(scores.shape[1]):
        rivals = np.where(np.arange(scores.shape[1]) == k, -np.inf, scores)
        slopes = -softmax(rivals, axis=1)
        slopes[:, k] = 1
        log_odds[:, k] = scores[:, k] - logsumexp(rivals, axis=1)
        errors[:, k] = np.sqrt(np.maximum(np.einsum("ri,rij,rj->r", slopes, covariances, slopes), 0))
    return log_odds, errors
