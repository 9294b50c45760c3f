"""Random problems with factors, bounds and offsets, and their optima by CVXPY, with no code of a fit."""

import contextlib
import warnings
from dataclasses import dataclass

import cvxpy as cp
import numpy as np
import scipy.sparse as sp
from reference import MARGIN_LOSSES, exact_scores, signs_of
from scipy.special import logsumexp, xlogy

import fastconvex as fc

REGRESSIONS = ["squared_error", "poisson", "pinball"]
LOSSES = ["logistic", "softmax", "hinge", "squared_hinge", *REGRESSIONS]
EXTRAS = ["factors", "free", "bounds", "offset"]


@dataclass
class Case:
    loss: str
    model: object
    X: object
    y: np.ndarray
    weights: np.ndarray
    offset: np.ndarray | None
    l1_ratio: float

    def fit(self, X=None, y=None):
        X, y = (self.X, self.y) if X is None else (X, y)
        return self.model.fit(X, y, self.weights, offset=self.offset)

    @property
    def dense(self):
        return self.X.toarray() if sp.issparse(self.X) else self.X

    def _parts(self):
        """The weights of the penalty and of the rows, the columns' units and factors, and their bounds."""
        model, columns = self.model, self.X.shape[1]
        if self.loss in REGRESSIONS:
            strength, costs = model.alpha, self.weights / self.weights.sum()
        else:
            strength, costs = (1, model.C * self.weights) if model.C < np.inf else (0, self.weights)
        deviations = np.sqrt(
            np.cov(self.dense.T, aweights=self.weights, bias=True).reshape(columns, -1).diagonal()
        )
        units = deviations if model.standardize else np.ones(columns)
        factors = np.ones(columns) if model.penalty_factor is None else model.penalty_factor
        low, high = model.bounds or np.outer([-np.inf, np.inf], np.ones(columns))
        return strength * factors[:, None], costs, units[:, None], low[:, None], high[:, None]

    def objective(self, coef, intercept):
        factors, costs, units, low, high = self._parts()
        w, y = np.atleast_2d(coef).T, self.y
        assert (low <= w).all() and (w <= high).all()
        scores = exact_scores(self.dense, w.T, intercept)
        scores += 0 if self.offset is None else self.offset.reshape(scores.shape)
        s = scores[:, 0]
        if self.loss == "squared_error":
            losses = (y - s) ** 2 / 2
        elif self.loss == "poisson":
            losses = np.exp(s) - y - y * s + xlogy(y, y)
        elif self.loss == "pinball":
            losses = (y - s) * (self.model.quantile - (y < s))
        elif self.loss == "softmax":
            losses = logsumexp(scores, axis=1) - scores[signs_of(y) > 0]
        else:
            losses = MARGIN_LOSSES[self.loss](signs_of(y) * scores).sum(axis=1)
        terms = (1 - self.l1_ratio) / 2 * (units * w) ** 2 + self.l1_ratio * np.abs(units * w)
        return np.sum(factors * terms) + costs @ losses

    def best_known(self):
        """The objective at CVXPY's solution. However well CVXPY did, it is at least the optimum."""
        factors, costs, units, low, high = self._parts()
        y, has_intercept = self.y, float(self.model.fit_intercept)
        signs = None if self.loss in REGRESSIONS else signs_of(y)
        centre = self.dense.mean(axis=0) * has_intercept
        scale = np.abs(self.dense - centre).mean(axis=0)[:, None] + 1e-9
        width = 1 if signs is None else signs.shape[1]
        scaled, shift = cp.Variable((len(scale), width)), cp.Variable((1, width))
        scores = (self.dense - centre) / scale.T @ scaled + np.full((len(y), 1), has_intercept) @ shift
        scores += 0 if self.offset is None else self.offset.reshape(len(y), width)
        s, w = scores[:, 0], cp.multiply(scaled, units / scale)
        if self.loss == "squared_error":
            losses = cp.square(y - s) / 2
        elif self.loss == "poisson":
            losses = cp.exp(s) - cp.multiply(y, s)
        elif self.loss == "pinball":
            losses = cp.abs(y - s) / 2 + (self.model.quantile - 0.5) * (y - s)
        elif self.loss == "softmax":
            losses = cp.log_sum_exp(scores, axis=1) - cp.sum(cp.multiply(signs > 0, scores), axis=1)
        elif self.loss == "logistic":
            losses = cp.sum(cp.logistic(-cp.multiply(signs, scores)), axis=1)
        else:
            losses = cp.sum(
                cp.pos(1 - cp.multiply(signs, scores)) ** (1 if self.loss == "hinge" else 2), axis=1
            )
        terms = (1 - self.l1_ratio) / 2 * cp.square(w) + self.l1_ratio * cp.abs(w)
        total = (cp.sum(cp.multiply(factors, terms)) + costs @ losses) / costs.mean()
        limits = [scaled[j] >= (low * scale)[j] for j in np.flatnonzero(low > -1e6)]
        limits += [scaled[j] <= (high * scale)[j] for j in np.flatnonzero(high < 1e6)]
        with warnings.catch_warnings(action="ignore"), contextlib.suppress(cp.SolverError):
            cp.Problem(cp.Minimize(total), limits).solve(cp.CLARABEL, tol_gap_rel=1e-10, tol_feas=1e-10)
        if scaled.value is None:
            return np.inf
        coef = np.clip(scaled.value / scale, low, high).T
        return self.objective(coef, shift.value[0] * has_intercept - coef @ centre)

    def check(self):
        """The fitted model is proved, and its bound is true."""
        model = self.model
        assert model.converged_ and model.gap_ <= model.tol
        found = self.objective(model.coef_, model.intercept_)
        assert abs(model.objective_ / found - 1) < 1e-9
        assert found / (1 + model.gap_) <= self.best_known() * (1 + 1e-10)


def random_case(seed, loss, extras, rows=150, columns=6):
    """Raw columns, with enough noise that free columns do not separate the classes."""
    random = np.random.default_rng([seed, LOSSES.index(loss)])
    is_sparse, width = (
        random.random() < 0.4,
        3 if loss == "softmax" or (seed % 5 == 4 and "hinge" in loss) else 1,
    )
    Z = random.normal(size=(rows, columns)) + random.normal(size=(rows, 1)) * random.choice([0, 1])
    Z[:, 0] = Z[:, 0] > 0
    Z *= random.random(Z.shape) < 0.5 if is_sparse else 1
    if "group" in extras:  # one-hot, and so collinear with the intercept. The next column repeats one of them
        Z[:, :4] = np.eye(3)[random.integers(3, size=rows)][:, [0, 1, 2, 2]]
    units = 10.0 ** random.uniform(-2, 2, columns) if random.random() < 0.6 else np.ones(columns)
    fit_intercept = random.random() < 0.8
    X = (Z + (0 if is_sparse or not fit_intercept else random.choice([0, 0, 100], columns))) * units
    offset = random.normal(0.3, 0.7, (rows, width)) if "offset" in extras else None
    scores = Z @ random.normal(size=(columns, width)) / np.sqrt(columns) + (0 if offset is None else offset)
    if loss == "poisson":
        y = random.poisson(np.exp(scores[:, 0] / 2)) * random.choice([1, 0.3, 50])
    elif loss in REGRESSIONS:
        y = scores[:, 0] + random.standard_t(4, rows) + fit_intercept * random.choice([0, 1000])
        y = y.round() if random.random() < 0.3 else y
    else:
        noisy = scores + random.logistic(size=scores.shape)
        y = noisy.argmax(axis=1) if width > 1 else (noisy[:, 0] > 0) * 1

    options = {"fit_intercept": fit_intercept, "standardize": random.random() < 0.25}
    if "factors" in extras or "free" in extras:
        factors = 10.0 ** random.uniform(-1, 1, columns) if "factors" in extras else np.ones(columns)
        factors[random.choice(columns, 2 * ("free" in extras), replace=False)] = 0
        options["penalty_factor"] = factors
    if "group" in extras:
        options["penalty_factor"] = np.where(np.arange(columns) < 4, 0, options.get("penalty_factor", 1.0))
    if "bounds" in extras:
        kinds = [
            (0, np.inf),
            (-np.inf, 0),
            (-0.1, 0.2),
            (0.05, np.inf),
            (-1e12, 1e12),
            (0.1, 0.1),
            (-np.inf, np.inf),
        ]
        options["bounds"] = tuple(np.array(kinds)[random.integers(len(kinds), size=columns)].T / units)
    l1_ratio = random.choice({"hinge": [0], "squared_hinge": [0, 1]}.get(loss, [0, 0.5, 1]))
    C = np.inf if "hinge" not in loss and random.random() < 0.2 else 10.0 ** random.uniform(-2, 2)
    alpha = 1 / C / rows
    if loss in ("logistic", "softmax"):
        model = fc.LogisticRegression(C=C, l1_ratio=l1_ratio, **options)
    elif "hinge" in loss:
        model = fc.LinearSVC("l1" if l1_ratio else "l2", loss, C=C, **options)
    elif loss == "pinball":
        quantile = random.choice([0.02, 0.5, 0.9])
        model = fc.QuantileRegressor(quantile=quantile, alpha=alpha, l1_ratio=l1_ratio, **options)
    else:
        model = (fc.PoissonRegressor if loss == "poisson" else fc.ElasticNet)(
            alpha=alpha, l1_ratio=l1_ratio, **options
        )
    weights = random.choice([0, 0.5, 1, 3], rows) if random.random() < 0.5 else np.ones(rows)
    offset = offset[:, 0] if offset is not None and width == 1 else offset
    return Case(loss, model, sp.csr_array(X) if is_sparse else X, y, weights, offset, l1_ratio)
