"""What a model minimises, apart from its data."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._kernels.arrays import Floats
from .penalty import ByColumn, Penalty
from .traits import EVERY_LOSS, Traits


@dataclass(frozen=True)
class Specification:
    """penalty(w) + C * sum of weighted losses. An infinite C leaves the loss alone, or a hard margin."""

    loss: str  # a name in the registry
    C: float
    l1_ratio: float = 0.0
    fit_intercept: bool = True
    class_weight: Any = None
    multi_class: str = "ovr"  # anything else is softmax
    standardize: bool = False
    is_numeric: NDArray[np.bool_] | None = None  # the columns that it applies to; None for all
    penalty_factor: Any = None  # None or, by the time that problems are made, a number to each column
    bounds: Any = None  # likewise, but a pair of them
    quantile: float = 0.5  # of the pinball loss
    is_mean: bool = False  # whether C weighs the mean loss, and not the sum
    output_factors: Floats | None = None  # on C, for each of a regression's outputs
    has_one_output: bool = False  # whether a y of several columns is refused

    @property
    def traits(self) -> Traits:
        traits = EVERY_LOSS[self.loss]
        return traits._replace(quantile=self.quantile) if traits.is_regression else traits

    @property
    def is_hard_margin(self) -> bool:
        return math.inf == self.C and self.traits.at_infinite_C == "hard margin"

    def for_weight(self, total: float) -> "Specification":
        """The same as a sum, over rows of this total weight."""
        return replace(self, C=self.C / total, is_mean=False) if self.is_mean else self

    def penalty(self, scale: Floats | None, n_columns: int) -> tuple[Penalty, Floats | None]:
        """The penalty, and the scale of the design that it is for, given that of `standardize`.

        Positive factors on one norm are a change of units, after which every solver applies.
        """
        has_penalty = self.C < math.inf or self.is_hard_margin
        penalty = Penalty(1 - self.l1_ratio, self.l1_ratio) if has_penalty else Penalty()
        if self.penalty_factor is None and self.bounds is None:
            return penalty, scale
        factors = np.ones(n_columns) if self.penalty_factor is None else self.penalty_factor
        if not has_penalty or not factors.any():
            penalty, factors = Penalty(), np.zeros(n_columns)
        if self.penalty_factor is not None and factors.all() and self.l1_ratio in (0, 1):
            units = 1 / factors if self.l1_ratio else 1 / np.sqrt(factors)
            scale, factors = units if scale is None else scale * units, np.ones(n_columns)
        if self.bounds is None and (not penalty or (factors == 1).all()):
            return penalty, scale
        ends = (
            np.full((2, n_columns), [[-np.inf], [np.inf]]) if self.bounds is None else np.array(self.bounds)
        )
        low, high = (ends if scale is None else ends / scale)[:, :, None]
        return replace(penalty, by_column=ByColumn(factors[:, None], low, high)), scale
