"""A regressor's score, `1 - loss / null loss`. It takes one pass over a stream or Dask.

The null model is the best intercept plus the offset, which without an offset is the mean of y.
"""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..._kernels.arrays import EPSILON, Floats
from ...data.checks.response import block_response, has_counts
from ...data.response import Response
from ...data.sources import is_dask, source_of
from ...data.sources.base import RowBlock
from ...problem.regression import RegressionLoss
from ...problem.traits import Traits
from ...runtime.workers import Workers
from ..inputs.columns import without_names
from ..inputs.matching import Recode
from ..inputs.matrix import scored_response
from .evaluation import is_scored_in_blocks, matched_blocks

_MOST_LOG_EXPOSURE = 600  # so that sums of exposures and of rates stay finite


class Part(NamedTuple):
    """The sums over some of the rows. Each array has one number for each output."""

    weight: float
    means: Floats
    loss: Floats  # of the model
    null_loss: Floats  # of the null model of these rows, which predicts `means`
    rounding: Floats  # the largest error from taking the offset out of a target


def explained_share(
    model: Any, traits: Traits, X: Any, y: Any, sample_weight: Any, offset: Any, workers: Workers
) -> float:
    """The score, averaged over the outputs.

    As in scikit-learn, a y that the null model predicts exactly scores 1 if the model does too, and else 0.
    """
    if is_scored_in_blocks(model, X, y):
        with matched_blocks(model, X) as (rows, recode):
            source = source_of(rows, y, sample_weight, offset, is_regression=True)
            parts = source._map_reduce(partial(_of_block, without_names(model), traits, recode), workers)
    else:
        y, sample_weight = scored_response(model, X, y, sample_weight)
        scores = model._by_rows(X, np.asarray, offset)
        if any(map(is_dask, (scores, y, sample_weight, offset))):
            from ...data.sources.dask_rows import gathered

            scores, y, sample_weight, offset = gathered(scores, y, sample_weight, offset)
        parts = parts_of(traits, scores, block_response(y, sample_weight, offset, len(scores), True))
    if not parts:
        raise ValueError("sample_weight is all zero.")
    loss, null_loss = total_losses(traits, parts)
    shares = np.where(null_loss > 0, 1 - loss / np.where(null_loss > 0, null_loss, 1), loss == 0)
    return float(shares.mean())


def total_losses(traits: Traits, parts: list[Part]) -> tuple[Floats, Floats]:
    """The loss of the model and that of the null model, over the rows of all the parts."""
    weights, means, losses, null_losses, roundings = map(np.array, zip(*parts, strict=True))
    # The loss about the whole mean is that about each part's, plus that of the parts' means about it.
    between = _about_means(traits, weights, means, roundings.max(axis=0))[1]
    return losses.sum(axis=0), null_losses.sum(axis=0) + between


def _of_block(model: Any, traits: Traits, recode: Recode, block: RowBlock) -> list[Part]:
    scores = model._by_rows(recode(block.storage.to_matrix()), np.asarray, block.response.offsets)
    return parts_of(traits, scores, block.response)


def parts_of(traits: Traits, scores: Floats, response: Response) -> list[Part]:
    """One part for these rows, or none if they have no weight. The scores include the offsets."""
    targets, scores = response.targets, scores.reshape(len(scores), -1)
    assert targets is not None
    if targets.shape != scores.shape:
        raise ValueError(f"y has {targets.shape[1]} column(s), but the model predicts {scores.shape[1]}.")
    if traits.link == "log":
        has_counts(response)
    weights = np.ones(len(targets)) if response.weights is None else response.weights
    if not (kept := weights > 0).any():
        return []
    weights, targets = weights[kept], targets[kept]
    loss, rounding = _losses(traits, weights, targets, scores[kept]), np.zeros(targets.shape[1])
    if response.offsets is not None:
        weights, targets, rounding = _without_offsets(traits, weights, targets, response.offsets[kept])
    means, null_loss = _about_means(traits, weights, targets, rounding)
    return [Part(float(weights.sum()), means, loss, null_loss, rounding)]


def _without_offsets(
    traits: Traits, weights: Floats, targets: Floats, offsets: Floats
) -> tuple[Floats, Floats, Floats]:
    """Weights and targets that give the same loss with no offset, and the rounding error of those targets.

    For counts, they are the exposures and the rates.
    """
    if traits.link != "log":
        return weights, targets - offsets, EPSILON * (np.abs(targets) + np.abs(offsets)).max(axis=0)
    if (largest := np.abs(offsets).max()) > _MOST_LOG_EXPOSURE:
        raise ValueError(
            f"The offset has a size of {largest:g}, which is too far from zero for the logarithm of an "
            "exposure. Pass offset=np.log(exposure)."
        )
    exposures = np.exp(offsets)
    rates = targets / exposures
    return weights * exposures[:, 0], rates, EPSILON * (2 + largest) * rates.max(axis=0)


def _about_means(traits: Traits, weights: Floats, targets: Floats, rounding: Floats) -> tuple[Floats, Floats]:
    """Each output's weighted mean, and the loss of predicting it: zero if only rounding makes it vary."""
    means = targets[0] + np.average(targets - targets[0], axis=0, weights=weights)
    scores = np.log(np.maximum(means, math.ulp(0))) if traits.link == "log" else means
    losses = _losses(traits, weights, targets, np.tile(scores, (len(targets), 1)))
    return means, losses * (np.ptp(targets, axis=0) > 2 * rounding)


def _losses(traits: Traits, weights: Floats, targets: Floats, scores: Floats) -> Floats:
    def summed(own_targets: Floats, own_scores: Floats) -> float:
        loss = RegressionLoss(weights, traits=traits, targets=np.ascontiguousarray(own_targets))
        return loss.kernel.evaluate(np.ascontiguousarray(own_scores[:, None]), None, None, 0, len(weights))

    return np.array(list(map(summed, targets.T, scores.T)))
