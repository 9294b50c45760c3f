"""The losses of classifiers: one of the two-class margin, and softmax."""

from dataclasses import replace
from typing import Self

import numpy as np

from .._kernels import native
from .._kernels.arrays import Floats
from .loss import Rows, ScalarLoss, WeightedLoss
from .traits import LOSSES


class MarginLoss(ScalarLoss):
    """A two-class loss. A row's dual is its signed cost times an alpha from 0 to `dual_bound`."""

    @property
    def dual_range(self) -> tuple[Floats, Floats]:
        ends = self.signed_costs[:, None] * self.dual_bound
        return np.minimum(ends, 0), np.maximum(ends, 0)

    @property
    def kinks(self) -> Floats:
        return np.sign(self.signed_costs) - (0 if self.offsets is None else self.offsets[:, 0])

    def with_kinks(self, kinks: Floats) -> Self:
        return replace(self, offsets=(np.sign(self.signed_costs) - kinks)[:, None])

    def costs_times(self, by_class: Floats) -> Floats:
        products = (self.signed_costs > 0) * by_class.sum()  # indexing by label is four times slower
        products -= by_class[0]
        return np.multiply(products, self.signed_costs, out=products)

    def best_intercept(self) -> Floats:
        return np.array(self.kernel.best_intercept(*self.class_costs.tolist()) - self._mean_offset(), ndmin=1)

    def margins(self, scores: Floats) -> Floats:
        return np.sign(self.signed_costs) * self.shifted(scores)[:, 0]

    def gains(self, change: Floats) -> Floats:
        return np.sign(self.signed_costs)[:, None] * change

    def clip(self, duals: Floats, rows: Rows) -> Floats:
        costs = self.signed_costs[rows, None]
        alphas = duals / costs
        np.minimum(np.maximum(alphas, 0, out=alphas), self.dual_bound, out=alphas)
        return np.multiply(alphas, costs, out=alphas)


class SoftmaxLoss(WeightedLoss):
    """The multinomial logistic loss. A row's duals are cost * (onehot(label) - p) for a distribution p."""

    def costs_times(self, by_class: Floats) -> Floats:
        return self.costs * by_class[self.labels]

    def best_intercept(self) -> Floats:
        logits = np.log(self.class_costs) - self._mean_offset()
        return logits - logits.mean()

    def margins(self, scores: Floats) -> Floats:
        scores = self.shifted(scores)
        at_label, rivals = (np.arange(len(scores)), self.labels), scores.copy()
        rivals[at_label] = -np.inf
        return scores[at_label] - rivals.max(axis=1)

    def gains(self, change: Floats) -> Floats:
        """The change of the margin against each class."""
        return np.take_along_axis(change, self.labels[:, None], axis=1) - change

    def room(self, duals: Floats) -> Floats:
        masses = -duals
        masses[np.arange(len(duals)), self.labels] += self.costs
        return np.maximum(masses, 0, out=masses)

    def clip(self, duals: Floats, rows: Rows) -> Floats:
        clipped = duals.copy()
        native.repair_softmax(self.costs[rows], self.labels[rows], clipped)
        return clipped

    def cancel(self, duals: Floats, excess: Floats, rows: Rows) -> Floats | None:
        # Every row moves the same share of its probability from each class with too much to those with too
        # little.
        costs, labels, totals = self.costs[rows], self.labels[rows], np.empty(self.width)
        native.column_totals(duals, totals)
        held = np.bincount(labels, costs, self.width) - totals
        surplus, deficit = np.maximum(-excess, 0), np.maximum(excess, 0)
        if (held < surplus).any():
            return None
        shares, needs = surplus / np.maximum(held, 1e-300), deficit / max(deficit.sum(), 1e-300)
        native.repair_softmax(costs, labels, shifted := duals.copy(), shares, needs)
        return shifted


def margin_loss(
    name: str, signed_costs: Floats, is_hard_margin: bool = False, offsets: Floats | None = None
) -> MarginLoss:
    """Every loss with a flat region has the same hard margin: the hinge, with no bound on its duals."""
    traits = LOSSES["hinge"]._replace(dual_bound=np.inf) if is_hard_margin else LOSSES[name]
    return MarginLoss(signed_costs, traits=traits, offsets=offsets)
