"""The objectives that scikit-learn's linear classifiers minimise, in its releases 1.6 to 1.10."""

import inspect
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV, SGDClassifier
from sklearn.svm import SVC, LinearSVC
from sklearn.utils.class_weight import compute_class_weight

from ..._kernels.arrays import Floats, Labels
from ...data.checks.arrays import checked_weights
from ...data.checks.response import checked_response
from ...data.response import Response, class_factors
from ...data.storage import Storage, storage_for
from ...problem.specification import Specification
from ...problem.traits import SGD_LOSSES
from ..linear_model import dense_coefficients
from .parameters import logistic_specification, sgd_specification, svc_specification

BALANCES_WEIGHTS = "sample_weight" in inspect.signature(compute_class_weight).parameters  # from 1.7 on


class FittedProblem(NamedTuple):
    """A problem, and the coefficients that were fitted to it."""

    spec: Specification
    storage: Storage
    response: Response
    coef: Floats
    intercept: Floats


def refuse_unknown_objective(model: Any) -> None:
    """Refuse a model unless its objective is known, and is one that we can bound."""
    if isinstance(model, SGDClassifier):
        if model.loss not in SGD_LOSSES:
            raise ValueError(f"Cannot certify loss={model.loss!r}. It must be one of {SGD_LOSSES}.")
        if model.learning_rate in ("pa1", "pa2"):
            raise ValueError("Cannot certify passive-aggressive updates, which minimise no fixed objective.")
        if model.early_stopping:
            raise ValueError(
                "Cannot certify a fit with early_stopping=True, which set aside rows that it does not name. "
                "To measure it on all the rows, call set_params(early_stopping=False) first."
            )
    elif isinstance(model, LogisticRegressionCV) and not model.refit:
        raise ValueError("Cannot certify refit=False: the mean of the folds' models has no objective.")
    elif not isinstance(model, LogisticRegression | LinearSVC) and not (
        isinstance(model, SVC) and model.kernel == "linear" and len(getattr(model, "classes_", ())) <= 2
    ):
        raise ValueError(
            f"Cannot certify {model!r}. It must be fastconvex's or scikit-learn's LogisticRegression, "
            "LogisticRegressionCV, LinearSVM, LinearSVC, SGDClassifier, two-class SVC(kernel='linear'), "
            "LinearRegression, Ridge, Lasso, ElasticNet, LassoCV, ElasticNetCV, PoissonRegressor or "
            "QuantileRegressor."
        )


def scikit_learn_problems(
    model: Any, X: Any, labels: Labels, sample_weight: ArrayLike | None
) -> Iterator[FittedProblem]:
    """The problems whose objectives add up to the model's. `labels` are indices into its `classes_`."""
    specs, coef = _specifications(model, len(labels)), dense_coefficients(model)
    intercept = np.broadcast_to(model.intercept_, len(coef))
    weights = np.ones(len(labels)) if sample_weight is None else checked_weights(sample_weight, len(labels))
    if _uses_liblinear(model) and model.fit_intercept:
        # liblinear's intercept is the penalised coefficient of a constant column.
        constant = _intercept_scaling(model)
        X, coef = _with_column(X, constant), np.column_stack([coef, intercept / constant])
        specs = [replace(spec, fit_intercept=False) for spec in specs]
    storage, is_one_vs_rest = storage_for(X), len(coef) > 1 and specs[0].multi_class == "ovr"
    if not is_one_vs_rest or (model.class_weight is None and len(specs) == 1):
        weights = weights * _class_factors(model, labels, weights)[labels]
        yield FittedProblem(
            specs[0], storage, checked_response(labels, weights, None, len(labels)), coef, intercept
        )
        return
    for k, factors in enumerate(_one_vs_rest_factors(model, labels, weights)):
        costs = weights * factors[labels]
        if not costs[labels == k].any():
            raise ValueError(f"Cannot certify the class {model.classes_.tolist()[k]!r}, which has no weight.")
        response = checked_response(labels == k, costs, None, len(labels))
        yield FittedProblem(specs[k if len(specs) > 1 else 0], storage, response, coef[[k]], intercept[[k]])


def _specifications(model: Any, n_rows: int) -> list[Specification]:
    """One specification, or one for each class if cross-validation chose a C for each.

    Their class weights are ignored, because the caller puts those into the sample weights.
    """
    if isinstance(model, SGDClassifier):
        return [sgd_specification(model, n_rows)]
    if isinstance(model, LinearSVC):
        return [svc_specification(model)]
    if isinstance(model, SVC):
        return [Specification("hinge", model.C)]
    if getattr(model, "multi_class", None) == "multinomial" and len(model.classes_) == 2:
        raise ValueError(
            "Cannot certify multi_class='multinomial' with two classes, which penalises a weight vector "
            "for each class and keeps only one. Fit without multi_class."
        )
    if not isinstance(model, LogisticRegressionCV):
        choices = [(model.C, model.l1_ratio)]
    else:
        with np.errstate(divide="ignore"):  # from 1.10 on, C_ is deprecated
            Cs = 1 / np.ravel(model.alpha_) if hasattr(model, "alpha_") else np.ravel(model.C_)
        choices = list(zip(Cs.tolist(), np.ravel(model.l1_ratio_).tolist(), strict=True))
    specs = [
        logistic_specification(model, *choice)
        for choice in (choices if len(set(choices)) > 1 else choices[:1])
    ]
    return [replace(spec, multi_class="ovr") for spec in specs] if _uses_liblinear(model) else specs


def _uses_liblinear(model: Any) -> bool:
    return isinstance(model, LinearSVC) or getattr(model, "solver", None) == "liblinear"


def _intercept_scaling(model: Any) -> float:
    is_default = model.intercept_scaling == "deprecated"
    # The last fit of LogisticRegressionCV is not given the argument.
    return 1.0 if is_default or isinstance(model, LogisticRegressionCV) else float(model.intercept_scaling)


def _with_column(X: Any, value: float) -> Any:
    column = np.full((X.shape[0], 1), value)
    return sp.hstack([X, sp.csr_array(column)], format="csr") if sp.issparse(X) else np.hstack([X, column])


def _class_factors(model: Any, labels: Labels, weights: Floats) -> Floats:
    """Each class's weight. SVC and SGDClassifier record theirs, since they balance by counts of rows."""
    if isinstance(model, SVC):
        return model.class_weight_
    if isinstance(model, SGDClassifier):
        return model._expanded_class_weight
    if model.class_weight is None:
        return np.ones(len(model.classes_))
    return class_factors(model.class_weight, model.classes_, _class_totals(labels, weights))


def _class_totals(labels: Labels, weights: Floats) -> Any:
    return np.bincount(labels, weights if BALANCES_WEIGHTS else None)


def _one_vs_rest_factors(model: Any, labels: Labels, weights: Floats) -> Floats:
    """Row k has the classes' weights in the problem of class k against the rest."""
    factors = _class_factors(model, labels, weights)
    is_own = np.eye(len(factors), dtype=bool)
    if not isinstance(model, LogisticRegressionCV):
        if isinstance(model, SGDClassifier) or _uses_liblinear(model):
            return np.where(is_own, factors, 1.0)
        if model.class_weight == "balanced":  # each class is balanced against the rest as a whole
            totals = _class_totals(labels, weights)[:, None]
            return totals.sum() / (2 * np.where(is_own, totals, totals.sum() - totals))
    return np.broadcast_to(factors, is_own.shape)
