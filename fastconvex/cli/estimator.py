"""The estimator that `train`'s flags ask for."""

import argparse
import math
import sys
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedKFold

import fastconvex as fc

from .._kernels.arrays import Floats
from ..estimators.model_selection.automatic_grid import further_Cs
from ..estimators.path import automatic_Cs
from ..io.stream import Stream
from ..io.table import Table
from ..problem.traits import LOSSES, SVM_LOSSES
from .classifier import factorized
from .parser import REGRESSORS

FOLDS = 5


def check_flags(options: argparse.Namespace) -> None:
    """Before the data is read, which can take long."""
    model, loss, is_regression = options.model, options.loss, options.model in REGRESSORS
    if not is_regression:
        options.l1_ratio = options.l1_ratio or 0.0
    losses = {"logistic": ("log_loss",), "svm": SVM_LOSSES}.get(model, (loss,))
    is_smooth = loss in SVM_LOSSES and LOSSES[loss].is_smooth
    has_l1 = is_smooth and options.l1_ratio == 1 and not options.probability
    faults = {
        "-C must be above 0.": not options.C > 0,
        "--l1-ratio must be from 0 to 1.": not 0 <= (options.l1_ratio or 0) <= 1,
        f"--model {model} has no --loss {loss}.": loss and loss not in losses,
        "--probability is for --model svm. Logistic models give probabilities anyway.": (
            options.probability and model != "svm"
        ),
        "An svm's L1 penalty needs --l1-ratio 1 and --loss squared_hinge, without --probability.": (
            model == "svm" and options.l1_ratio and not has_l1
        ),
        f"--alpha is for regressions. --model {model} takes -C.": options.alpha is not None
        and not is_regression,
        "--quantile is for --model quantile.": options.quantile is not None and model != "quantile",
        "--exposure is for --model poisson. Other models take --offset.": options.exposure
        and model != "poisson",
        "--multiclass takes no --offset.": options.offset and options.multiclass,
        "--holdout is a share of the rows, between 0 and 1, such as 0.2.": (
            options.holdout is not None and not 0 < round(options.holdout, 6) < 1
        ),
        "--seed must be from 0 to 4,294,967,295.": not 0 <= options.seed < 2**32,
        "Standard input can be read only once.": [*options.data, options.test].count("-") > 1,
        "--model sgd needs a finite -C.": model == "sgd" and math.isinf(options.C),
        "--cv, --multiclass and --probability need the data in memory. Leave out --stream.": (
            options.stream and (options.cv or options.multiclass or options.probability)
        ),
    }
    for message, is_fault in faults.items():
        if is_fault:
            raise ValueError(message)


def fitted(options: argparse.Namespace, data: Table | Stream) -> tuple[Any, float]:
    """The model, and the C that it was given or chose."""
    if options.cv and not options.multiclass and (path := _path_estimator(options)) is not None:
        return path.fit(data), float(path.C_)
    n_rows = data.X.shape[0] if isinstance(data, Table) else data.shape[0]
    C = _best_C(options, data) if options.cv and isinstance(data, Table) else options.C
    return _estimator(options, C, n_rows, sys.stderr.isatty()).fit(data), C


def _best_C(options: argparse.Namespace, table: Table) -> float:
    """By accuracy. A search of scikit-learn's would drop the encoding, which `standardize` needs."""

    def accuracies_at(Cs: Floats) -> Floats:
        totals = np.zeros(len(Cs))
        for training, test in StratifiedKFold(FOLDS).split(table.X, factorized(table.y)[1]):
            fold, held_out = table._take(training), table._take(test)
            totals += [_estimator(options, C, len(training), False).fit(fold).score(held_out) for C in Cs]
        return totals

    # Every loss has about the same scale. Each of these fits starts afresh, so the grid is thinned.
    similar = fc.LogisticRegression(
        l1_ratio=options.l1_ratio, multi_class="ovr", **shared_arguments(options, False)
    )
    accuracies = accuracies_at(Cs := automatic_Cs(similar, table)[::2])
    while len(added := further_Cs(accuracies[None, None], Cs, len(table.y))):
        Cs, accuracies = np.append(Cs, added), np.append(accuracies, accuracies_at(added))
    return float(Cs[accuracies.argmax()])


def shared_arguments(options: argparse.Namespace, verbose: bool) -> dict[str, Any]:
    """The arguments of every estimator. A flag that was not given leaves its default."""
    given = {name: value for name in ("tol", "max_iter") if (value := getattr(options, name)) is not None}
    given |= {"standardize": True} if options.standardize else {}
    given |= {"class_weight": "balanced"} if options.balanced else {}
    return given | options.by_column | {"verbose": int(verbose)}


def _estimator(options: argparse.Namespace, C: float, n_rows: int, verbose: bool) -> Any:
    shared = shared_arguments(options, verbose and not options.multiclass)
    loss, ratio = options.loss or "hinge", options.l1_ratio
    model: Any
    if options.model == "logistic":
        model = fc.LogisticRegression(C=C, l1_ratio=ratio, **shared)
    elif options.model == "sgd":
        penalty = {"penalty": "elasticnet", "l1_ratio": ratio} if ratio else {}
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


def _path_estimator(options: argparse.Namespace) -> Any:
    """These follow the optimum from one C to the next, which is far quicker than a grid of fits."""
    shared = shared_arguments(options, sys.stderr.isatty())
    if options.model == "logistic":
        return fc.LogisticRegressionCV(Cs="auto", l1_ratios=(options.l1_ratio,), **shared)
    if options.model == "svm" and not options.l1_ratio:
        return fc.LinearSVMCV("auto", options.loss or "hinge", probability=options.probability, **shared)
    return None
