"""The regressor that `train`'s flags ask for."""

import argparse
import math
import sys
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import KFold

import fastconvex as fc

from .._kernels.arrays import Floats
from ..estimators.model_selection.automatic_grid import further_Cs
from ..estimators.path import automatic_Cs
from ..io.stream import Stream
from ..io.table import Table
from .estimator import FOLDS, shared_arguments
from .parser import REGRESSORS
from .regression_metrics import RegressionMetrics
from .regressor import Regressor

SCORES = {
    "poisson": "deviance",
    "quantile": "pinball",
}  # the sums that --cv compares, if not the squared error


def check_regression_flags(options: argparse.Namespace) -> None:
    model, alpha, quantile = options.model, options.alpha, options.quantile
    for_classifiers = {
        "--loss": options.loss,
        "--multiclass": options.multiclass,
        "--probability": options.probability,
        "--balanced": options.balanced,
        "--positive": options.positive is not None,
    }
    faults = {
        f"{flag} is for classifiers, and --model {model} is a regression.": given
        for flag, given in for_classifiers.items()
    } | {
        "-C is for classifiers. A regression's penalty is --alpha.": options.C != 1,
        "--model linear has no penalty. For --alpha, --cv or --penalty-factor, use --model ridge.": (
            model == "linear" and (alpha is not None or options.cv or options.penalty_factor)
        ),
        f"--model {model} has no --l1-ratio. Use --model elastic-net.": (
            model in ("linear", "ridge", "lasso") and options.l1_ratio is not None
        ),
        "--alpha must be a finite number, 0 or more.": alpha is not None and not 0 <= alpha < math.inf,
        "--quantile must be between 0 and 1, such as 0.9.": quantile is not None and not 0 < quantile < 1,
    }
    for message, is_fault in faults.items():
        if is_fault:
            raise ValueError(message)


def fitted_regressor(options: argparse.Namespace, data: Table | Stream) -> tuple[Any, float]:
    """The model, and the alpha that it was given or chose. The default is as weak as a classifier's C = 1."""
    alpha = options.alpha
    if options.cv and isinstance(data, Table):
        alpha = _best_alpha(options, data)
    elif alpha is None:
        n_rows = data.X.shape[0] if isinstance(data, Table) else data.shape[0]
        weight = n_rows if data.sample_weight is None else float(data.sample_weight.sum()) or 1.0
        alpha = {"linear": 0.0, "ridge": 1.0}.get(options.model, 1 / weight)
    return _regressor(options, alpha, sys.stderr.isatty()).fit(data), alpha


def _regressor(options: argparse.Namespace, alpha: float, verbose: bool) -> Any:
    given = {
        name: value for name in ("l1_ratio", "quantile") if (value := getattr(options, name)) is not None
    }
    given |= {} if options.model == "linear" else {"alpha": alpha}
    return getattr(fc, REGRESSORS[options.model])(**given, **shared_arguments(options, verbose))


def _best_alpha(options: argparse.Namespace, table: Table) -> float:
    """By the model's own loss, on a grid that grows for as long as that falls."""
    if (n_rows := len(table.y)) < FOLDS:
        raise ValueError(f"--cv needs {FOLDS} rows or more.")
    model = _regressor(options, 1.0, verbose=False).set_params(warm_start=True)
    Cs = automatic_Cs(model, table)[:: 2 if getattr(model, "l1_ratio", 0) else 1]  # two to a decade
    scores = _scores(options, model, table, Cs)
    while len(added := further_Cs(scores[None, None], Cs, n_rows)):
        Cs, scores = np.append(Cs, added), np.append(scores, _scores(options, model, table, added))
    return float(1 / Cs[scores.argmax()])


def _scores(options: argparse.Namespace, template: Any, table: Table, Cs: Floats) -> Floats:
    """Minus the held-out losses. The folds are shuffled, since a file is often sorted by its target."""
    scores = np.zeros(len(Cs))
    for training, test in KFold(FOLDS, shuffle=True, random_state=options.seed).split(table.y):
        model, fold, held_out = clone(template), table._take(training), table._take(test)
        if held_out.sample_weight is not None and not held_out.sample_weight.any():
            continue
        for place, C in enumerate(Cs):
            metrics = RegressionMetrics(Regressor(model.set_params(alpha=1 / C).fit(fold)), "a fold")
            metrics.add(*held_out, held_out.sample_weight, held_out.offset)
            scores[place] -= metrics.sums[SCORES.get(options.model, "squared")]
    return scores
