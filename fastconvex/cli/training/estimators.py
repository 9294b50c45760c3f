"""The unfitted estimator that the flags of `train` describe."""

import argparse
from typing import Any

import fastconvex as fc

from ..parser import REGRESSORS


def make_classifier(options: argparse.Namespace, C: float, n_rows: int, verbose: bool) -> Any:
    shared = shared_arguments(options, verbose and not options.multiclass)
    loss, ratio = options.loss or "hinge", options.l1_ratio or 0.0
    model: Any
    if options.model == "logistic":
        model = fc.LogisticRegression(C=C, l1_ratio=ratio, **shared)
    elif options.model == "sgd":
        penalty: dict[str, Any] = {"penalty": "elasticnet", "l1_ratio": ratio} if ratio else {}
        model = fc.SGDClassifier(
            loss=loss, alpha=1 / (C * n_rows), random_state=options.seed, **penalty, **shared
        )
    elif ratio:
        model = fc.LinearSVC(penalty="l1", loss=loss, C=C, **shared)
    else:
        model = fc.LinearSVM(C=C, loss=loss, probability=options.probability, **shared)
    if options.multiclass is None:
        return model
    wrapper = fc.OneVsOneClassifier if options.multiclass == "one-vs-one" else fc.OneVsRestClassifier
    return wrapper(model, verbose=int(verbose))


def make_cv_classifier(options: argparse.Namespace, verbose: bool) -> Any:
    """The library's cross-validating estimator for these flags, or None if it has none."""
    if options.multiclass:
        return None
    shared = shared_arguments(options, verbose)
    if options.model == "logistic":
        return fc.LogisticRegressionCV(Cs="auto", l1_ratios=(options.l1_ratio or 0.0,), **shared)
    if options.model == "svm" and not options.l1_ratio:
        return fc.LinearSVMCV("auto", options.loss or "hinge", probability=options.probability, **shared)
    return None


def make_regressor(options: argparse.Namespace, alpha: float, verbose: bool) -> Any:
    given = _given(options, "l1_ratio", "quantile") | ({} if options.model == "linear" else {"alpha": alpha})
    return getattr(fc, REGRESSORS[options.model])(**given, **shared_arguments(options, verbose))


def shared_arguments(options: argparse.Namespace, verbose: bool) -> dict[str, Any]:
    """The arguments that every kind of model takes."""
    given = _given(options, "tol", "max_iter")
    given |= {"standardize": True} if options.standardize else {}
    given |= {"class_weight": "balanced"} if options.balanced else {}
    return given | options.by_column | {"verbose": int(verbose)}


def _given(options: argparse.Namespace, *names: str) -> dict[str, Any]:
    """A flag that was not given leaves the estimator's default in place."""
    return {name: value for name in names if (value := getattr(options, name)) is not None}
