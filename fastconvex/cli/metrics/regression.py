"""A regressor's metrics, summed over pieces of the data."""

import math
from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._kernels.arrays import Floats
from ...data.checks.response import block_response
from ...encoding.encoding import Encoding
from ...encoding.targets import as_numbers
from ...estimators.prediction.explained import Part, parts_of, total_losses
from ...problem.traits import EVERY_LOSS
from ..regressor import Regressor


class RegressionMetrics:
    def __init__(self, regressor: Regressor, source: str) -> None:
        if regressor.n_outputs > 1:
            raise ValueError(
                f"The model predicts {regressor.n_outputs} numbers for each row, but a file has one target."
            )
        self.regressor, self.source = regressor, source
        self.n_rows, self.is_weighted = 0, False
        self.weight, self.sums = 0.0, defaultdict[str, float](float)
        self.parts = defaultdict[str, list[Part]](list)  # by the name of the loss

    def add(self, X: Any, y: NDArray[Any], given: Floats | None, offsets: Floats | None) -> None:
        regressor, y = self.regressor, as_numbers(y, Encoding(0))
        predicted, weights = regressor.predict(X, offsets), np.ones(len(y)) if given is None else given
        residuals = y - predicted
        by_row = {"absolute": np.abs(residuals), "y": y, "predicted": predicted}
        if (quantile := regressor.quantile) is not None:
            by_row |= {"pinball": residuals * (quantile - (residuals < 0)), "covered": residuals <= 0}
        response = block_response(y, given, offsets, len(y), is_regression=True)
        if regressor.has_log_link:
            if y.min() < 0:
                raise ValueError(f"{self.source} has the target {y.min():g}, but counts cannot be negative.")
            self.parts["poisson"] += parts_of(EVERY_LOSS["poisson"], regressor.scores(X, offsets), response)
            response = replace(response, offsets=None)  # a log of an exposure is not in the units of y
        self.parts["squared_error"] += parts_of(EVERY_LOSS["squared_error"], predicted, response)
        for name, values in by_row.items():
            self.sums[name] += float(weights @ values)
        self.n_rows, self.is_weighted = self.n_rows + len(y), given is not None
        self.weight += float(weights.sum())

    def _deviances(self, loss: str) -> tuple[float, float]:
        """The mean deviance of the model and of the null model. A deviance is twice the loss."""
        own, null = total_losses(EVERY_LOSS[loss], self.parts[loss])
        return 2 * own.item() / self.weight, 2 * null.item() / self.weight

    def total_loss(self) -> float:
        """The sum over the rows of the loss that the model was trained on."""
        if self.regressor.quantile is not None:
            return self.sums["pinball"]
        return sum(part.loss.item() for part in self.parts[self.regressor.model._loss])

    def results(self) -> dict[str, Any]:
        if not self.weight:
            raise ValueError(f"The weights of {self.source} are all zero.")
        means = {name: total / self.weight for name, total in self.sums.items()}
        squared_error, variance = self._deviances("squared_error")
        results = {
            "rows": self.n_rows,
            "weight": self.weight if self.is_weighted else None,
            "rmse": math.sqrt(squared_error),
            "mae": means["absolute"],
            "r2": 1 - squared_error / variance if variance else None,
            "baseline": math.sqrt(variance),
            "mean": means["y"],
            "mean_prediction": means["predicted"],
        }
        if self.regressor.has_log_link:
            deviance, null = self._deviances("poisson")
            results |= {"deviance": deviance, "d2": 1 - deviance / null if null > 0 else None}
        if (quantile := self.regressor.quantile) is not None:
            results |= {"quantile": quantile, "pinball_loss": means["pinball"], "coverage": means["covered"]}
        return results
