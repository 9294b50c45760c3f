"""The regressors, and fits with unpenalised columns or bounds."""

import numpy as np

import fastconvex as fc

from . import synthetic

MODELS = {
    "least squares": fc.LinearRegression,
    "lasso": lambda: fc.Lasso(alpha=0.01),
    "non-negative": lambda: fc.LinearRegression(positive=True),
    "Poisson": lambda: fc.PoissonRegressor(alpha=1e-4),
    "Poisson, free column": lambda: fc.PoissonRegressor(alpha=1e-3, l1_ratio=1.0, penalty_factor={0: 0}),
    "quantile": lambda: fc.QuantileRegressor(quantile=0.9, alpha=1e-4),
}


def counts_for(X):
    random = np.random.default_rng(0)
    scores = X @ random.normal(size=X.shape[1])
    return random.poisson(np.exp((scores - scores.mean()) / scores.std()))


class Table:
    params, param_names = list(MODELS), ("model",)

    def setup(self, _):
        self.X = synthetic.raw_table(200_000, 30)[0]
        self.y = counts_for(self.X)

    def time_fit(self, model):
        MODELS[model]().fit(self.X, self.y)


class Text:
    def setup(self):
        self.X = synthetic.text(20_000)[0]
        self.y = counts_for(self.X)

    def time_ridge(self):
        fc.Ridge().fit(self.X, self.y)

    def time_lasso(self):
        fc.Lasso(alpha=1e-4).fit(self.X, self.y)
