"""Fits the model, with the strength of penalty that was given, cross-validated or left to its default."""

import argparse
import sys

from ...io.stream import Stream
from ...io.table import Table
from ..classifier import Classifier
from ..regressor import Regressor
from .estimators import make_classifier, make_cv_classifier, make_regressor
from .search import best_alpha, best_C


def fit_classifier(options: argparse.Namespace, data: Table | Stream) -> tuple[Classifier, float]:
    """The fitted model and its C."""
    verbose = sys.stderr.isatty()
    if options.cv and (search := make_cv_classifier(options, verbose)) is not None:
        return Classifier(search.fit(data), options.positive), float(search.C_)
    C = best_C(options, data) if options.cv and isinstance(data, Table) else options.C
    return Classifier(make_classifier(options, C, _n_rows(data), verbose).fit(data), options.positive), C


def fit_regressor(options: argparse.Namespace, data: Table | Stream) -> tuple[Regressor, float]:
    """The fitted model and its alpha. The default alpha is as weak a penalty as a classifier's C = 1."""
    alpha = options.alpha
    if options.cv and isinstance(data, Table):
        alpha = best_alpha(options, data)
    elif alpha is None:
        weight = _n_rows(data) if data.sample_weight is None else float(data.sample_weight.sum()) or 1.0
        alpha = {"linear": 0.0, "ridge": 1.0}.get(options.model, 1 / weight)
    return Regressor(make_regressor(options, alpha, sys.stderr.isatty()).fit(data)), alpha


def _n_rows(data: Table | Stream) -> int:
    return data.X.shape[0] if isinstance(data, Table) else data.shape[0]
