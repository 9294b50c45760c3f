"""A fitted regressor, as the commands use it."""

from typing import Any

import numpy as np

from .._kernels.arrays import Floats
from ..estimators.linear_model import dense_coefficients
from ..problem.traits import EVERY_LOSS


class Regressor:
    def __init__(self, model: Any) -> None:
        self.model, self.n_outputs = model, len(dense_coefficients(model))
        self.has_log_link = EVERY_LOSS[model._loss].link == "log"
        self.quantile: float | None = getattr(model, "quantile", None)

    def predict(self, X: Any, offsets: Floats | None) -> Floats:
        predicted = self.model.predict(X, offset=offsets)
        return predicted if self.n_outputs > 1 else predicted.ravel()

    def scores(self, X: Any, offsets: Floats | None) -> Floats:
        """w.x + b + offset, which is the logarithm of a Poisson regression's prediction."""
        return self.model._by_rows(X, np.asarray, offsets)
