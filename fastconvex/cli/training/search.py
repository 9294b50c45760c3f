"""`--cv` for the models that have no cross-validating estimator: a grid search over C or 1 / alpha.

scikit-learn's GridSearchCV would drop the table's encoding, which `standardize` needs.
"""

import argparse
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import KFold, StratifiedKFold

import fastconvex as fc

from ..._kernels.arrays import Floats, Indices
from ...estimators.model_selection.automatic_grid import further_Cs
from ...estimators.path import automatic_Cs
from ...io.table import Table
from ..classifier import factorized
from ..metrics.regression import RegressionMetrics
from ..regressor import Regressor
from .estimators import make_classifier, make_regressor, shared_arguments

FOLDS = 5


def best_C(options: argparse.Namespace, table: Table) -> float:
    """The C with the best held-out accuracy."""
    labels = factorized(table.y)[1]
    n_folds = min(FOLDS, int(np.bincount(labels).max()))
    splits = list(StratifiedKFold(n_folds).split(labels, labels)) if n_folds > 1 else []

    def scores_at(Cs: Floats) -> Floats:
        scores = np.zeros(len(Cs))
        for fold, held_out in _usable_folds(table, splits, labels):
            scores += [make_classifier(options, C, len(fold.y), False).fit(fold).score(held_out) for C in Cs]
        return scores

    # All the losses have about the same scale, so the logistic grid suits them. These fits have no warm
    # starts, so only every second point is tried.
    logistic = fc.LogisticRegression(
        l1_ratio=options.l1_ratio or 0.0, multi_class="ovr", **shared_arguments(options, False)
    )
    return _best_on_grid(automatic_Cs(logistic, table)[::2], scores_at, len(labels))


def best_alpha(options: argparse.Namespace, table: Table) -> float:
    """The alpha with the least held-out loss. The folds are shuffled, since many files are sorted by y."""
    if len(table.y) < FOLDS:
        raise ValueError(f"--cv needs {FOLDS} rows or more.")
    template = make_regressor(options, 1.0, verbose=False).set_params(warm_start=True)
    splits = list(KFold(FOLDS, shuffle=True, random_state=options.seed).split(table.y))

    def scores_at(Cs: Floats) -> Floats:
        scores = np.zeros(len(Cs))
        for fold, held_out in _usable_folds(table, splits):
            model = clone(template)
            scores -= [_loss(model.set_params(alpha=1 / C).fit(fold), held_out) for C in Cs]
        return scores

    stride = 2 if getattr(template, "l1_ratio", 0) else 1  # either way, two points in each decade
    return 1 / _best_on_grid(automatic_Cs(template, table)[::stride], scores_at, len(table.y))


def _best_on_grid(Cs: Floats, scores_at: Callable[[Floats], Floats], n_rows: int) -> float:
    """The grid is extended upwards for as long as the score keeps rising."""
    scores = scores_at(Cs)
    while len(added := further_Cs(scores[None, None], Cs, n_rows)):
        Cs, scores = np.append(Cs, added), np.append(scores, scores_at(added))
    return float(Cs[scores.argmax()])


def _usable_folds(
    table: Table, splits: Iterable[tuple[Indices, Indices]], labels: Indices | None = None
) -> Iterator[tuple[Table, Table]]:
    """Skips a split if either part has no weight, or if a classifier would be trained on one class."""
    has_weight = np.ones(len(table.y), bool) if table.sample_weight is None else table.sample_weight > 0
    is_empty = True
    for training, test in splits:
        fitted = training[has_weight[training]]
        if len(fitted) and has_weight[test].any() and (labels is None or np.ptp(labels[fitted])):
            is_empty = False
            yield table._take(training), table._take(test)
    if is_empty:
        raise ValueError("--cv needs more rows: no fold can be both fitted and scored.")


def _loss(model: Any, rows: Table) -> float:
    metrics = RegressionMetrics(Regressor(model), "a fold")
    metrics.add(*rows, rows.sample_weight, rows.offset)
    return metrics.total_loss()
