"""`fastconvex train`: fit a model to a file, and report its certificate and accuracy."""

import sys
import time
import warnings
from typing import Any

import numpy as np

from .._kernels import native
from .._kernels.arrays import Floats
from .._kernels.workers import thread_count
from ..estimators.logistic import LogisticRegression
from ..estimators.svm import LinearSVM
from ..io.svmlight import read_entries

MODELS = {"logistic": LogisticRegression, "svm": LinearSVM}


def train(path: str, model_name: str, C: float, test_path: str | None) -> None:
    (X, y), *tests = _read_alike([path] if test_path is None else [path, test_path])
    model = MODELS[model_name](C=C, verbose=sys.stderr.isatty())
    began = time.perf_counter()
    model.fit(X, y)
    seconds = time.perf_counter() - began
    _show("data", f"{X.shape[0]:,} rows, {X.shape[1]:,} columns, {len(model.classes_)} classes")
    _show("model", f"{type(model).__name__}(C={C:g})")
    _show("kernels", f"{native.simd_level()}, up to {thread_count(None)} threads")
    _show("fit", f"{seconds:.3f} s, {len(model.history_)} iterations")
    _show("objective", f"{model.objective_:.8g}")
    _show("proved gap", f"{model.gap_:.1e}")
    _show("train accuracy", _accuracy(model, X, y))
    for X_test, y_test in tests:
        if len(unseen := np.setdiff1d(y_test, model.classes_)):
            warnings.warn(f"{test_path} has labels that {path} lacks, such as {unseen[0]:g}.", stacklevel=1)
        _show("test accuracy", _accuracy(model, X_test, y_test))


def _read_alike(paths: list[str]) -> list[tuple[Any, Floats]]:
    """Files that share one index base, cut or padded to the first one's columns."""
    files = [read_entries(path) for path in paths]
    first_index = min(entries.first_index for entries in files)
    matrices = [entries.matrix(first_index) for entries in files]
    for X in matrices[1:]:  # a column that training never saw would have a coefficient of zero
        X.resize(X.shape[0], matrices[0].shape[1])
    return [(X, entries.labels) for X, entries in zip(matrices, files, strict=True)]


def _accuracy(model: Any, X: Any, y: Floats) -> str:
    right = np.count_nonzero(model.predict(X) == y)
    return f"{right / len(y):.4f} ({right:,} of {len(y):,})"


def _show(name: str, value: str) -> None:
    print(f"{name:16}{value}")
