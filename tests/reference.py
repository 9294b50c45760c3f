"""Objectives and optima that share no code with fastconvex: NumPy, SciPy and CVXPY."""

import contextlib
import math
import warnings

import cvxpy as cp
import numpy as np
import scipy.sparse as sp
from scipy.special import expit, logsumexp

import fastconvex as fc

MARGIN_LOSSES = {
    "logistic": lambda margin: np.logaddexp(0, -margin),
    "hinge": lambda margin: np.maximum(0, 1 - margin),
    "squared_hinge": lambda margin: np.maximum(0, 1 - margin) ** 2,
    "modified_huber": lambda margin: np.where(margin < -1, -4 * margin, np.maximum(0, 1 - margin) ** 2),
}
MARGIN_SLOPES = {
    "logistic": lambda margin: -expit(-margin),
    "hinge": lambda margin: -1.0 * (margin < 1),
    "squared_hinge": lambda margin: -2 * np.maximum(0, 1 - margin),
    "modified_huber": lambda margin: -2 * np.clip(1 - margin, 0, 2),
}


def loss_and_l1_ratio(model):
    if isinstance(model, fc.LogisticRegression):
        return "logistic", model.l1_ratio
    if isinstance(model, fc.Objective):
        return model.loss.name, model.l1_ratio
    return model.loss, float(getattr(model, "penalty", "l2") == "l1")


def signs_of(y):
    classes = np.unique(y)
    return np.where(y[:, None] == (classes[1:] if len(classes) == 2 else classes), 1.0, -1.0)


def halves(values):
    """Two parts of 26 bits each, whose products with other such parts are exact."""
    fractions, exponents = np.frexp(np.asarray(values, float))
    leading = np.ldexp(np.rint(fractions * 2**26), exponents - 26)
    return leading, values - leading


def exact_scores(X, coef, intercept):
    """X coef' + intercept. Where more than three digits cancel, the terms are summed exactly."""
    X, intercept = X.tocsr() if sp.issparse(X) else np.asarray(X), np.broadcast_to(intercept, len(coef))
    X, coef = X.astype(float), np.asarray(coef, float)
    scores = X @ coef.T + intercept
    for i, k in np.argwhere(abs(X) @ abs(coef.T) > 1e3 * (1 + abs(scores))):
        stored = slice(*X.indptr[i : i + 2]) if sp.issparse(X) else None
        x, w = (X.data[stored], coef[k, X.indices[stored]]) if stored else (X[i], coef[k])
        products = np.concatenate([left * right for left in halves(x) for right in halves(w)])
        scores[i, k] = math.fsum([*products.tolist(), intercept[k]])
    return scores


def objective(model, X, y, weights=None, coef=None, intercept=None):
    """What the model minimises, at its own coefficients or at the given ones."""
    loss, l1_ratio = loss_and_l1_ratio(model)
    coef, intercept = (model.coef_, model.intercept_) if coef is None else (coef, intercept)
    scores, signs = exact_scores(X, coef, intercept), signs_of(y)
    if loss == "logistic" and len(coef) > 1:
        rivals = np.where(signs > 0, -np.inf, scores - scores[signs > 0][:, None])
        losses = np.logaddexp(0, logsumexp(rivals, axis=1))
    elif loss == "squared_error":
        losses = (signs - scores)[:, 0] ** 2 / 2
    else:
        losses = MARGIN_LOSSES[loss](signs * scores).sum(axis=1)
    penalty = (1 - l1_ratio) / 2 * np.sum(coef**2) + l1_ratio * np.abs(coef).sum()
    return penalty + model.C * (losses.sum() if weights is None else losses @ weights)


def best_known(model, X, y, weights=None):
    """The objective at CVXPY's solution. However well CVXPY did, it is at least the optimum."""
    loss, l1_ratio = loss_and_l1_ratio(model)
    dense, signs = X.toarray() if sp.issparse(X) else X, signs_of(y)
    costs = model.C * (np.ones(len(y)) if weights is None else weights)
    centre = dense.mean(axis=0) * model.fit_intercept
    scale = np.maximum(np.abs(dense - centre).mean(axis=0), 1)

    scaled, offset = cp.Variable((X.shape[1], signs.shape[1])), cp.Variable((1, signs.shape[1]))
    scores = (dense - centre) / scale @ scaled + np.full((len(y), 1), float(model.fit_intercept)) @ offset
    margins, w = cp.multiply(signs, scores), cp.multiply(scaled, 1 / scale[:, None])
    if loss == "logistic" and signs.shape[1] > 1:
        losses = cp.log_sum_exp(scores, axis=1) - cp.sum(cp.multiply(signs > 0, scores), axis=1)
    elif loss == "logistic":
        losses = cp.sum(cp.logistic(-margins), axis=1)
    elif loss == "squared_error":
        losses = cp.sum(cp.square(1 - margins), axis=1) / 2
    elif loss == "modified_huber":
        losses = cp.sum(cp.huber(cp.pos(1 - margins), 2), axis=1)
    else:
        losses = cp.sum(cp.pos(1 - margins) ** (1 if loss == "hinge" else 2), axis=1)
    total = (1 - l1_ratio) / 2 * cp.sum_squares(w) + l1_ratio * cp.sum(cp.abs(w)) + costs @ losses
    problem, values = cp.Problem(cp.Minimize(total / costs.mean())), [np.inf]
    for tol in 1e-8, 1e-11:  # the tighter one is usually better, and sometimes fails
        with warnings.catch_warnings(action="ignore"), contextlib.suppress(cp.SolverError):
            problem.solve(cp.CLARABEL, tol_gap_abs=tol / 10, tol_gap_rel=tol, tol_feas=tol, warm_start=False)
        if scaled.value is not None:
            coef = (scaled.value / scale[:, None]).T
            intercept = offset.value[0] * model.fit_intercept - coef @ centre
            values.append(objective(model, X, y, weights, coef, intercept))
    return min(values)


def proved_bound(model):
    return model.objective_ / (1 + model.gap_)
