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
    is_numeric: NDArray[np.bool_] | None = None  # the columns to standardise; None for all
    penalty_factor: Any = None  # None or, once problems are made, a number for each column
    bounds: Any = None  # likewise, but two such arrays: the lower and the upper bounds
    quantile: float = 0.5  # of the pinball loss
    is_mean: bool = False  # whether C weighs the mean loss, and not the sum
    output_factors: Floats | None = None  # factors on C, one for each output of a regression
    has_one_output: bool = False  # whether a y of several columns is refused

    @property
    def traits(self) -> Traits:
        traits = EVERY_LOSS[self.loss]
        return traits._replace(quantile=self.quantile) if traits.is_regression else traits

    @property
    def is_hard_margin(self) -> bool:
        return math.inf == self.C and self.traits.at_infinite_C == "hard margin"

    def for_weight(self, total: float) -> "Specification":
        """The same objective with C on the summed loss, for rows of this total weight."""
        return replace(self, C=self.C / total, is_mean=False) if self.is_mean else self

    def penalty(self, scale: Floats | None, n_columns: int) -> tuple[Penalty, Floats | None]:
        """The penalty, and the column scale that goes with it. `scale` is the one from `standardize`.

        Positive factors on a pure L1 or L2 penalty are only a change of units. They are moved into the scale,
        so that every solver applies.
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
