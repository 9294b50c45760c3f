"""The regressor that `train`'s flags ask for."""

import argparse
import math
import sys
import warnings
from typing import Any

import numpy as np
from sklearn.model_selection import KFold

import fastconvex as fc

from .._kernels.arrays import Floats
from ..encoding.targets import as_numbers
from ..io.stream import Stream
from ..io.table import Table
from .estimator import FOLDS, shared_arguments
from .parser import REGRESSORS
from .regression_metrics import RegressionMetrics
from .regressor import Regressor

DECADES = 7  # that --cv goes down from the strongest penalty, two steps to each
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
    """By the model's own loss on shuffled folds, since a file is often sorted by its target."""
    if len(table.y) < FOLDS:
        raise ValueError(f"--cv needs {FOLDS} rows or more.")
    losses = np.zeros(len(alphas := _grid(options.model, table)))
    for training, test in KFold(FOLDS, shuffle=True, random_state=options.seed).split(table.y):
        fold, held_out = table._take(training), table._take(test)
        if held_out.sample_weight is not None and not held_out.sample_weight.any():
            continue
        model = _regressor(options, alphas[0], verbose=False).set_params(warm_start=True)
        for place, alpha in enumerate(alphas):
            metrics = RegressionMetrics(Regressor(model.set_params(alpha=alpha).fit(fold)), "a fold")
            metrics.add(*held_out, held_out.sample_weight, held_out.offset)
            losses[place] += metrics.sums[SCORES.get(options.model, "squared")]
    if (best := int(losses.argmin())) == len(alphas) - 1 and losses[-1] < 0.999 * losses[-2]:
        warnings.warn("--cv chose the least alpha that it tries, so try a smaller --alpha.", stacklevel=1)
    return float(alphas[best])


def _grid(model: str, table: Table) -> Floats:
    """It starts where the penalty leaves next to nothing of standardised columns."""
    y, weights = as_numbers(table.y, table.encoding), table.sample_weight
    spread, total = float(y.std()) or 1.0, len(y) if weights is None else float(weights.sum()) or 1.0
    # Ridge sums its losses. The L1 part of an elastic net is in the units of y, and its L2 part is not.
    scales = {"ridge": [10 * total], "quantile": [1.0], "elastic-net": [spread, 1.0]}.get(model, [spread])
    exponents = np.round(np.log10(scales)) + 1
    return 10 ** np.arange(exponents.max(), exponents.min() - DECADES - 0.25, -0.5)
