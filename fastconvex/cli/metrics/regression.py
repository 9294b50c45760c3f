"""A regressor's metrics, as scikit-learn defines them, summed over pieces of the data."""

import math
from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlogy

from ..._kernels.arrays import Floats
from ...encoding.encoding import Encoding
from ...encoding.targets import as_numbers
from ..regressor import Regressor


class RegressionMetrics:
    def __init__(self, regressor: Regressor, source: str) -> None:
        if regressor.n_outputs > 1:
            raise ValueError(
                f"The model predicts {regressor.n_outputs} numbers for each row, but a file has one target."
            )
        self.regressor, self.source = regressor, source
        self.n_rows, self.is_weighted = 0, False
        self.weight = self.mean = self.spread = 0.0  # spread is the sum of (y - mean)^2, weighted
        self.sums = defaultdict[str, float](float)

    def add(self, X: Any, y: NDArray[Any], given: Floats | None, offsets: Floats | None) -> None:
        regressor, y = self.regressor, as_numbers(y, Encoding(0))
        predicted, weights = regressor.predict(X, offsets), np.ones(len(y)) if given is None else given
        residuals = y - predicted
        by_row = {"squared": residuals**2, "absolute": np.abs(residuals), "predicted": predicted}
        if (quantile := regressor.quantile) is not None:
            by_row |= {"pinball": residuals * (quantile - (residuals < 0)), "covered": residuals <= 0}
        if regressor.has_log_link:
            if y.min() < 0:
                raise ValueError(f"{self.source} has the target {y.min():g}, but counts cannot be negative.")
            entropies = xlogy(y, y)
            deviances = 2 * (entropies - y * regressor.scores(X, offsets) - residuals)
            by_row |= {"deviance": deviances, "entropy": entropies}
        for name, values in by_row.items():
            self.sums[name] += float(weights @ values)
        self.n_rows, self.is_weighted = self.n_rows + len(y), given is not None
        if weight := float(weights.sum()):
            self._add_moments(y, weights, weight)

    def _add_moments(self, y: Floats, weights: Floats, weight: float) -> None:
        """The pairwise update of Chan, Golub and LeVeque, in which a large mean causes no cancellation."""
        mean = float(y[0] + weights @ (y - y[0]) / weight)
        share = weight / (self.weight + weight)
        self.spread += float(weights @ (y - mean) ** 2) + (mean - self.mean) ** 2 * self.weight * share
        self.mean += (mean - self.mean) * share
        self.weight += weight

    def results(self) -> dict[str, Any]:
        if not self.weight:
            raise ValueError(f"The weights of {self.source} are all zero.")
        means = {name: total / self.weight for name, total in self.sums.items()}
        variance = self.spread / self.weight
        results = {
            "rows": self.n_rows,
            "weight": self.weight if self.is_weighted else None,
            "rmse": math.sqrt(means["squared"]),
            "mae": means["absolute"],
            "r2": 1 - means["squared"] / variance if variance else None,
            "baseline": math.sqrt(variance),
            "mean": self.mean,
            "mean_prediction": means["predicted"],
        }
        if self.regressor.has_log_link:
            null = 2 * (means["entropy"] - float(xlogy(self.mean, self.mean)))
            explained = 1 - means["deviance"] / null if variance and null > 0 else None
            results |= {"deviance": means["deviance"], "d2": explained}
        if (quantile := self.regressor.quantile) is not None:
            results |= {"quantile": quantile, "pinball_loss": means["pinball"], "coverage": means["covered"]}
        return results
