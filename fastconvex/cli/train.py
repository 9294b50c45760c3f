"""`fastconvex train`: fit a model to a file, and report its certificate and accuracy."""

import argparse
import time
from contextlib import ExitStack
from typing import Any

from .._kernels import native
from .._kernels.workers import thread_count
from ..io.choices import Choices
from ..io.encoding import Encoding
from ..io.model_file import save
from ..io.pieces import read_pieces
from ..io.reader import counted
from ..io.stream import open_stream
from ..io.table import whole_table
from .console import json_text, progress, show, tell_notes
from .metrics import evaluation, plain_labels, show_accuracy, show_evaluation
from .models import check_flags, fitted
from .paths import check_output

FEW_CLASSES = 20


def run(options: argparse.Namespace) -> int:
    check_flags(options)
    check_output(options.output, [*options.data, options.test])
    data = _training_data(options)
    X, y = (data, None) if options.stream else data
    _check_classes(data.encoding, X.shape[0])
    with ExitStack() as stack:
        test = None
        if options.test:  # read before the fit, so that a fault in it costs no training
            progress(f"reading {options.test}")
            choices = Choices(numeric=options.numeric, decimal=options.decimal, purpose="evaluation")
            test = stack.enter_context(
                read_pieces(options.test, choices, data.encoding, folder=options.cache_dir)
            )
        progress("")
        began = time.perf_counter()
        model, C = fitted(options, X, y)
        results = _outcome(model, C, X.shape, time.perf_counter() - began)
        if options.output:
            save(model, options.output, encoding=data.encoding)
        results["train"] = evaluation(model, data.pieces() if options.stream else [(X, y)], options.data[0])
        results["test"] = test and evaluation(model, test, options.test)
    results["notes"] = [*data.notes, *(f"{options.test}: {note}" for note in (test.notes if test else ()))]
    tell_notes(results["notes"])
    if options.json:
        print(json_text(results))
    else:
        _show(results, options)
    return 0


def _training_data(options: argparse.Namespace) -> Any:
    progress(f"reading {options.data[0]}")
    choices = Choices(options.target, options.numeric, options.categorical, options.ignore, options.decimal)
    if options.stream:
        return open_stream(options.data, choices, None, options.cache_dir)
    return whole_table(options.data, choices, None)


def _check_classes(encoding: Encoding, n_rows: int) -> None:
    """The target may have been guessed, so the refusal names it."""
    labels = encoding.labels
    fractions = [label for label in labels if isinstance(label, float) and not label.is_integer()]
    if fractions or len(labels) > max(n_rows / 2, FEW_CLASSES):
        raise ValueError(
            f"The target {encoding.target!r} does not look like classes: it has {len(labels):,} values in "
            f"{n_rows:,} rows, such as {(fractions or labels)[0]!r}. Name another column with --target."
        )


def _outcome(model: Any, C: float, shape: tuple[int, int], seconds: float) -> dict[str, Any]:
    return {
        "rows": shape[0],
        "features": shape[1],
        "classes": plain_labels(model.classes_),
        "model": type(model).__name__,
        "C": C,
        "seconds": seconds,
        "objective": getattr(model, "objective_", None),
        "gap": getattr(model, "gap_", None),
        "converged": getattr(model, "converged_", None),
    }


def _show(results: dict[str, Any], options: argparse.Namespace) -> None:
    features = counted(results["features"], "feature")
    show("data", f"{results['rows']:,} rows, {features}, {len(results['classes'])} classes")
    show("model", f"{results['model']}, C={results['C']:g}{' by cross-validation' if options.cv else ''}")
    show("kernels", f"{native.simd_level()}, up to {thread_count(None)} threads")
    show("fit", f"{results['seconds']:.3f} s")
    if results["objective"] is not None:
        show("objective", f"{results['objective']:.8g}")
        show("proved gap", f"{results['gap']:.1e}")
    else:
        show("proved gap", "none: SGD proves nothing, and it needs columns of like scale")
    if options.output:
        show("saved", options.output)
    show_accuracy("train accuracy", results["train"])
    if results["test"]:
        show_evaluation("test ", results["test"])
