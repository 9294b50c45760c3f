"""A loss of each row's score and its target. Its rows count as one class."""

from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import logsumexp

from .._kernels.arrays import Floats, Labels
from .loss import Rows, ScalarLoss


class RegressionLoss(ScalarLoss):
    """A row's dual is its cost times a number from a range that holds zero."""

    targets: Floats

    @property
    def costs(self) -> Floats:
        return self.signed_costs

    @property
    def labels(self) -> Labels:
        return np.zeros(len(self.targets), np.int32)

    @cached_property
    def class_costs(self) -> Floats:
        return self.costs.sum(keepdims=True)

    @property
    def has_asymptote(self) -> bool:
        return self.traits.link == "log"

    @property
    def kinks(self) -> Floats:
        return self.targets if self.offsets is None else self.targets - self.offsets[:, 0]

    def with_kinks(self, kinks: Floats) -> Self:
        return replace(self, targets=kinks, offsets=None)

    def with_rows(self, costs: Floats, labels: Labels) -> Self:
        """The same loss on other rows, whose targets are zero."""
        return replace(self, signed_costs=costs, multipliers=None).with_kinks(np.zeros_like(costs))

    @cached_property
    def dual_range(self) -> tuple[Floats, Floats]:
        low, high = np.empty((2, len(self.targets), 1))
        self.kernel.dual_ranges(low, high)
        low.flags.writeable = high.flags.writeable = False
        return low, high

    def huberised(self, rho: float, multipliers: Floats | None) -> Self:
        traits = self.traits._replace(is_smooth=True, rho=rho, max_curvature=rho)
        multipliers = np.zeros_like(self.targets) if multipliers is None else multipliers
        return type(self)(self.costs, None, 1, traits, multipliers, self.targets, self.offsets)

    def costs_times(self, by_class: Floats) -> Floats:
        return self.costs * by_class[0]

    def importance(self) -> Floats:
        """Under the log link, a row's dual is about the larger of its count and its mean."""
        if self.traits.link != "log":
            return self.costs
        counts = self.costs * self.targets
        exposures = 1.0 if self.offsets is None else np.exp(self.offsets[:, 0] - self.offsets.max())
        means = self.costs * exposures
        return counts + means * (max(float(counts.sum()), 1e-100) / means.sum())

    def best_intercept(self) -> Floats:
        return np.array([self._null_score])

    @cached_property
    def _null_score(self) -> float:
        costs, total = self.costs, self.class_costs[0]
        if self.traits.link == "log":
            exposure = np.log(total) if self.offsets is None else logsumexp(self.offsets[:, 0], b=costs)
            return float(np.log(max(float(costs @ self.targets), 1e-300)) - exposure)
        if self.is_smooth and not self.rho:
            return float(costs @ self.kinks / total)
        weights = costs if np.ptp(costs) else None  # without them, nothing is sorted
        return float(np.quantile(self.kinks, self.traits.quantile, method="inverted_cdf", weights=weights))

    def margins(self, scores: Floats) -> Floats:
        return self.gains(self.shifted(scores))[:, 0]

    def gains(self, change: Floats) -> Floats:
        """Only the loss of a zero count falls for ever, as its score falls. Any other change may raise it."""
        return np.where(self.has_asymptote & (self.targets[:, None] == 0), -change, -np.abs(change))

    def clip(self, duals: Floats, rows: Rows) -> Floats:
        if self.traits.is_quadratic:
            return duals.copy()
        return np.clip(duals, *(end[rows] for end in self.dual_range))
