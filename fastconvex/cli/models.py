"""The estimator that `train`'s flags ask for."""

import argparse
import math
import sys
from typing import Any

import numpy as np
from sklearn.model_selection import GridSearchCV

import fastconvex as fc

GRID = np.logspace(-4, 4, 9)


def check_flags(options: argparse.Namespace) -> None:
    """Before the data is read, which can take long."""
    model, loss = options.model, options.loss
    losses = {"logistic": ["log_loss"], "svm": ["hinge", "squared_hinge"]}.get(model, [loss])
    has_l1 = loss == "squared_hinge" and options.l1_ratio == 1 and not options.probability
    faults = {
        "-C must be above 0.": not options.C > 0,
        "--l1-ratio must be from 0 to 1.": not 0 <= options.l1_ratio <= 1,
        f"--model {model} has no --loss {loss}.": loss and loss not in losses,
        "--probability is for --model svm. Logistic models give probabilities anyway.": (
            options.probability and model != "svm"
        ),
        "An svm's L1 penalty needs --l1-ratio 1 and --loss squared_hinge, without --probability.": (
            model == "svm" and options.l1_ratio and not has_l1
        ),
        "--model sgd needs a finite -C.": model == "sgd" and math.isinf(options.C),
        "--cv, --multiclass and --probability need the data in memory. Leave out --stream.": (
            options.stream and (options.cv or options.multiclass or options.probability)
        ),
    }
    for message, is_fault in faults.items():
        if is_fault:
            raise ValueError(message)


def fitted(options: argparse.Namespace, X: Any, y: Any) -> tuple[Any, float]:
    """The model, and the C that it was given or chose."""
    data = (X,) if y is None else (X, y)
    if not options.cv:
        return _estimator(options, options.C, X.shape[0], sys.stderr.isatty()).fit(*data), options.C
    if not options.multiclass and (path := _path_estimator(options)) is not None:
        return path.fit(*data), float(path.C_)
    candidates = [_estimator(options, C, X.shape[0], verbose=False) for C in GRID]
    grid = [{name: [value] for name, value in one.get_params(deep=False).items()} for one in candidates]
    search = GridSearchCV(candidates[0], grid, error_score="raise").fit(*data)
    return search.best_estimator_, float(GRID[search.best_index_])


def _shared(options: argparse.Namespace, verbose: bool) -> dict[str, Any]:
    given = {
        "tol": options.tol,
        "max_iter": options.max_iter,
        "class_weight": options.balanced and "balanced",
    }
    return {name: value for name, value in given.items() if value is not None and value is not False} | {
        "verbose": int(verbose)
    }


def _estimator(options: argparse.Namespace, C: float, n_rows: int, verbose: bool) -> Any:
    shared = _shared(options, verbose and not options.multiclass)
    loss, ratio = options.loss or "hinge", options.l1_ratio
    model: Any
    if options.model == "logistic":
        model = fc.LogisticRegression(C=C, l1_ratio=ratio, **shared)
    elif options.model == "sgd":
        penalty = {"penalty": "elasticnet", "l1_ratio": ratio} if ratio else {}
        model = fc.SGDClassifier(loss=loss, alpha=1 / (C * n_rows), random_state=0, **penalty, **shared)
    elif ratio:
        model = fc.LinearSVC(penalty="l1", C=C, **shared)
    else:
        model = fc.LinearSVM(C=C, loss=loss, probability=options.probability, **shared)
    if options.multiclass is None:
        return model
    wrapper = fc.OneVsOneClassifier if options.multiclass == "one-vs-one" else fc.OneVsRestClassifier
    return wrapper(model, verbose=int(verbose))


def _path_estimator(options: argparse.Namespace) -> Any:
    """These follow the optimum from one C to the next, which is far quicker than a grid of fits."""
    shared = _shared(options, sys.stderr.isatty())
    if options.model == "logistic":
        return fc.LogisticRegressionCV(l1_ratios=(options.l1_ratio,), **shared)
    if options.model == "svm" and not options.l1_ratio:
        return fc.LinearSVMCV(loss=options.loss or "hinge", probability=options.probability, **shared)
    return None
