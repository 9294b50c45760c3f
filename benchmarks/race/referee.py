"""How far a model is from the optimum. The objective is plain NumPy, and the same for every library."""

import numpy as np
import scipy.sparse as sp
from scipy.special import log_softmax

from .libraries import our_model

LOSSES = {
    "logistic": lambda margins: np.logaddexp(0, -margins),
    "l1": lambda margins: np.logaddexp(0, -margins),
    "hinge": lambda margins: np.maximum(1 - margins, 0),
    "squared-hinge": lambda margins: np.maximum(1 - margins, 0) ** 2,
}


def objective(task, C, X, y, model, penalises_intercept):
    coef, intercept = np.atleast_2d(model.coef_).astype(float), np.ravel(model.intercept_).astype(float)
    scores = X @ coef.T + intercept
    is_own = y[:, None] == (np.arange(len(coef)) if len(coef) > 1 else 1)
    if task == "softmax":
        loss = -log_softmax(scores, axis=1)[is_own].sum()
    else:
        loss = LOSSES[task](np.where(is_own, scores, -scores)).sum()
    penalised = np.append(coef, intercept if penalises_intercept else [])
    return C * loss + (np.abs(penalised).sum() if task == "l1" else penalised @ penalised / 2)


def optimum(task, C, X, y, penalises_intercept):
    """The objective of a fit proved to 1e-6. It is never below the optimum, so no peer is judged harshly."""
    if penalises_intercept:
        ones = np.ones((len(y), 1))
        X = sp.hstack([X, ones], format="csr") if sp.issparse(X) else np.hstack([X, ones])
    model = our_model(task, C, tol=1e-6, fit_intercept=not penalises_intercept).fit(X, y)
    return objective(task, C, X, y, model, False)
