"""A loss together with its rows' labels, offsets and costs (C times the weight, always positive).

The formulas and the traits live in csrc/loss/. A row's dual is minus the derivative of its weighted loss
by its scores, and with an intercept the duals sum to zero. The loss adds the offsets to the scores.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._kernels import native
from .._kernels.arrays import Floats, Indices, Labels
from .traits import LOSSES, Traits

Rows: TypeAlias = Indices | slice
EVERY_ROW = slice(None)


@dataclass(frozen=True)
class WeightedLoss(ABC):
    """All that solvers and the certificate may ask of a loss. Its arrays are read-only."""

    signed_costs: Floats
    classes: Labels | None = None  # each row's label, unless the sign of its cost gives that
    width: int = 1  # scores per row
    traits: Traits = LOSSES["logistic"]  # which softmax extends to many classes
    multipliers: Floats | None = None
    targets: Floats | None = None  # of a regression
    offsets: Floats | None = None  # shaped like the scores

    def __post_init__(self) -> None:
        vars(self).update({key: _read_only(x) for key, x in vars(self).items() if isinstance(x, np.ndarray)})

    @cached_property
    def kernel(self) -> native.LossSum:
        by_row = self.multipliers, self.targets, self.offsets
        return native.LossSum(self.traits, self.signed_costs, self.classes, self.width, *by_row)

    @property
    def is_plain(self) -> bool:
        """Whether rows of one class differ only in their costs: there are no targets and no offsets."""
        return self.targets is None and self.offsets is None

    @property
    def has_asymptote(self) -> bool:
        """Whether the loss only approaches its infimum, so that without a penalty there may be no optimum."""
        return not self.has_flat_region

    @property
    def is_smooth(self) -> bool:
        return self.traits.is_smooth

    @property
    def has_flat_region(self) -> bool:
        return self.traits.has_flat_region

    @property
    def has_linear_pieces(self) -> bool:
        """Whether rows may have no curvature at all."""
        return self.has_flat_region or self.rho > 0

    @property
    def max_curvature(self) -> float:
        return self.traits.max_curvature

    @property
    def dual_bound(self) -> float:
        return self.traits.dual_bound

    @property
    def rho(self) -> float:
        return self.traits.rho

    @property
    def is_hard_margin(self) -> bool:
        return not self.is_smooth and self.has_flat_region and self.dual_bound == np.inf

    @property
    def is_squared_hinge(self) -> bool:
        return self.has_flat_region and self.rho > 0 and self.dual_bound == np.inf

    @property
    def costs(self) -> Floats:
        return np.abs(self.signed_costs) if self.classes is None else self.signed_costs

    @property
    def labels(self) -> Labels:
        return (self.signed_costs > 0).astype(np.int32) if self.classes is None else self.classes

    @cached_property
    def class_costs(self) -> Floats:
        costs = self.signed_costs
        if self.classes is None:
            return _read_only(np.array([-np.minimum(costs, 0).sum(), np.maximum(costs, 0).sum()]))
        return _read_only(np.bincount(self.classes, costs, self.width).astype(np.float64))

    def huberised(self, rho: float, multipliers: Floats | None) -> Self:
        """A non-smooth loss's augmented Lagrangian term. `multipliers` are duals over signed costs."""
        traits = LOSSES["modified_huber"]._replace(dual_bound=self.dual_bound, rho=rho, max_curvature=rho)
        return replace(self, traits=traits, multipliers=multipliers)

    def with_rows(self, costs: Floats, labels: Labels) -> Self:
        """The same loss on other rows, which have no offsets."""
        if self.classes is None:
            return type(self)(np.where(labels, costs, -costs), traits=self.traits)
        return replace(self, signed_costs=costs, classes=labels, offsets=None)

    def by_class(self, class_costs: Floats) -> Self:
        """The same loss on one row for each class."""
        return self.with_rows(class_costs, np.arange(len(class_costs), dtype=np.int32))

    def take(self, rows: Rows, factors: Floats | float) -> Self:
        """The loss of some rows, with their costs multiplied by `factors`."""
        by_row: list[Any] = [self.classes, self.multipliers, self.targets, self.offsets]
        classes, *others = (None if each is None else each[rows] for each in by_row)
        return type(self)(self.signed_costs[rows] * factors, classes, self.width, self.traits, *others)

    def importance(self) -> Floats:
        """Each row's relative probability of being in a subsample. It is higher in rare classes."""
        return self.costs_times(1 / np.sqrt(self.class_costs + 1e-300))

    def shifted(self, scores: Floats) -> Floats:
        """The scores plus the offsets."""
        return scores if self.offsets is None else scores + self.offsets

    def _mean_offset(self) -> Floats | float:
        return 0.0 if self.offsets is None else np.average(self.offsets, axis=0, weights=self.costs)

    @abstractmethod
    def costs_times(self, by_class: Floats) -> Floats:
        """Each row's cost times its class's factor."""

    @abstractmethod
    def best_intercept(self) -> Floats:
        """The optimum when all other coefficients are zero. For the hinge, the optimum is its sign.

        For a classifier with offsets, it is only a start.
        """

    @abstractmethod
    def margins(self, scores: Floats) -> Floats:
        """Each row's score for its class, minus its highest score for another class."""

    @abstractmethod
    def gains(self, change: Floats) -> Floats:
        """What a change of the scores does to the margins. Where none is negative, the loss cannot rise."""

    @abstractmethod
    def room(self, duals: Floats) -> Floats:
        """A curvature under which a change of the scores by less than 1 keeps the duals in their domain."""

    @abstractmethod
    def clip(self, duals: Floats, rows: Rows) -> Floats:
        """Nearby duals in the domain, for the given rows."""

    @abstractmethod
    def cancel(self, duals: Floats, excess: Floats, rows: Rows) -> Floats | None:
        """Duals in the domain whose sum is lower by `excess`, or None if these rows' duals are too small."""


class ScalarLoss(WeightedLoss):
    """A loss of one score per row. Each dual lies in an interval that contains zero."""

    @property
    @abstractmethod
    def dual_range(self) -> tuple[Floats, Floats]:
        """The ends of those intervals, shaped like the duals."""

    @property
    @abstractmethod
    def kinks(self) -> Floats:
        """For a loss that is not smooth, the score at which each row's loss has its kink."""

    @abstractmethod
    def with_kinks(self, kinks: Floats) -> Self:
        """The same loss with other `kinks`."""

    def room(self, duals: Floats) -> Floats:
        low, high = self.dual_range
        with np.errstate(divide="ignore"):
            room = 1 / (1 / np.abs(duals - low) + 1 / np.abs(high - duals))
        return np.where(np.isinf(room), self.costs[:, None], room)

    def cancel(self, duals: Floats, excess: Floats, rows: Rows) -> Floats | None:
        heavy = duals * np.sign(excess) > 0
        available = np.vdot(duals, heavy)
        if abs(available) < abs(excess[0]):
            return None
        return duals - heavy * duals * (excess / available)


def _read_only(array: NDArray[Any]) -> NDArray[Any]:
    view = array.view()
    view.setflags(write=False)
    return view
