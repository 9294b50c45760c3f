"""`fastconvex train`: fit a model to a file, and report its certificate and how well it predicts."""

import argparse
import sys
import time
from collections.abc import Iterable
from contextlib import ExitStack, redirect_stdout
from dataclasses import replace
from typing import Any

from ..._kernels import native
from ...data.design import Design
from ...data.moments import design_moments
from ...data.sources.base import added
from ...data.storage import storage_for
from ...encoding.encoding import Encoding
from ...encoding.targets import FEW_CLASSES
from ...io.models.file import save
from ...io.readers.pieces import read_pieces
from ...io.readers.reader import Piece
from ...io.stream import Stream
from ...io.table import Table
from ...runtime.messages import counted
from ...runtime.workers import Workers, thread_count
from ..classifier import Classifier
from ..console import json_text, progress, say, show
from ..files import check_output, check_suffix, choices_of, is_stdout, name_of, told
from ..metrics.evaluation import evaluation
from ..metrics.report import show_evaluation, show_headline
from ..parser import REGRESSORS
from ..regressor import Regressor
from ..training.by_column import column_arguments
from ..training.checks import check_flags
from ..training.data import pieces_of, training_data
from ..training.fit import fit_classifier, fit_regressor

SCALE_ADVICE = ", and it needs columns of similar scale or --standardize"


def run(options: argparse.Namespace) -> int:
    check_flags(options)
    check_suffix(options.output, [".onnx"], "Save a .fcm file, and convert it with fastconvex.to_onnx.")
    check_output(options.output, [*options.data, options.test])
    source, folder = name_of(options.data), options.cache_dir
    with ExitStack() as stack:
        data, held_out = training_data(options, stack)
        if options.standardize is None:  # sparse and NumPy data have most often been scaled already
            options.standardize = bool(data.encoding.columns)
        options.by_column, test = column_arguments(options, data.encoding), None
        if options.test:  # read before the fit, so that a fault in it costs no training
            progress(f"reading {name_of([options.test])}")
            choices = choices_of(options, ignore=(), weight=options.weight, purpose="test")
            test = stack.enter_context(read_pieces(options.test, choices, data.encoding, folder=folder))
        progress("")
        began = time.perf_counter()
        result, settings = _fitted(options, data)
        seconds = time.perf_counter() - began
        if options.output:
            encoding = _with_deviations(data.encoding, pieces_of(data))
            if isinstance(result, Classifier) and options.positive is not None:
                assert result.positive is not None
                encoding = replace(encoding, positive=result.classes[result.positive])
            save(result.model, options.output, encoding=encoding)
        on_training_rows = evaluation(result, pieces_of(data), source, folder)
        results = _outcome(result.model, settings, on_training_rows["rows"], seconds)
        results["train"] = on_training_rows
        results |= {"standardize": options.standardize, "holdout": options.holdout, "test": None}
        if test is not None:
            results["test"] = evaluation(result, test, name_of([options.test]), folder)
        elif held_out is not None:
            results["test"] = evaluation(result, held_out, f"the held-out part of {source}", folder)
    later_notes = [f"{name_of([options.test])}: {note}" for note in (test.notes if test else ())]
    results["notes"] = told([*data.notes, *later_notes])
    # With `-o /dev/stdout`, the report must not be mixed into the model file.
    with redirect_stdout(sys.stderr if is_stdout(options.output) else sys.stdout):
        if options.json:
            say(json_text(results))
        else:
            _show(results, options)
    return 0


def _fitted(
    options: argparse.Namespace, data: Table | Stream
) -> tuple[Classifier | Regressor, dict[str, Any]]:
    """The fitted model, and the entries of the report that differ between classifiers and regressors."""
    if options.model in REGRESSORS:
        regressor, alpha = fit_regressor(options, data)
        return regressor, {"alpha": alpha}
    classifier, C = fit_classifier(options, data)
    numbers = [label for label in classifier.classes if isinstance(label, int)]
    if FEW_CLASSES < len(numbers) < (numbers[-1] - numbers[0]) / 2:  # class numbers are nearly consecutive
        data.notes.append(f"read {len(numbers):,} numbers as classes; for a regression, give --model ridge")
    return classifier, {"classes": classifier.classes, "C": C}


def _outcome(model: Any, settings: dict[str, Any], n_rows: int, seconds: float) -> dict[str, Any]:
    return {
        "rows": n_rows,
        "features": model.n_features_in_,
        "model": type(model).__name__,
        **settings,
        "seconds": seconds,
        "objective": getattr(model, "objective_", None),
        "gap": getattr(model, "gap_", None),
        "converged": getattr(model, "converged_", None),
    }


def _show(results: dict[str, Any], options: argparse.Namespace) -> None:
    rows, features = results["rows"], counted(results["features"], "feature")
    is_regression = options.model in REGRESSORS
    classes = "" if is_regression else f", {len(results['classes'])} classes"
    show("data", f"{rows:,} rows, {features}{classes}")
    if options.holdout:
        held_out = counted(results["test"]["rows"], "more row")
        show("held out", f"{held_out} for testing, drawn with --seed {options.seed}")
    manner = " by cross-validation" * options.cv + ", standardized" * options.standardize
    strength = "alpha" if is_regression else "C"
    show("model", f"{results['model']}, {strength}={results[strength]:g}{manner}")
    show("kernels", f"{native.simd_level()}, up to {counted(thread_count(None), 'thread')}")
    show("fit", f"{results['seconds']:.3f} s")
    if results["objective"] is not None:
        show("objective", f"{results['objective']:.8g}")
        show("proved gap", f"{results['gap']:.1e}")
    else:
        show("proved gap", "none: SGD proves nothing" + ("" if options.standardize else SCALE_ADVICE))
    if options.output:
        scope = f", fitted on the {rows:,} rows that were not held out" if options.holdout else ""
        show("saved", options.output + scope)
    show_headline("train ", results["train"])
    if results["test"]:
        show_evaluation("test ", results["test"])


def _with_deviations(encoding: Encoding, pieces: Iterable[Piece]) -> Encoding:
    """Adds each numeric column's standard deviation, which `inspect` needs to rank the coefficients."""
    if not any(column.kind == "number" for column in encoding.columns):
        return encoding
    total = None
    for piece in pieces:
        design = Design(storage_for(piece.X), True, Workers())
        total = added(total, design_moments(design, piece.weights, total.origin if total else None))
    assert total is not None
    deviations = 1 / total.scale(None)
    columns = [
        replace(column, deviation=float(deviations[start])) if column.kind == "number" else column
        for column, start in zip(encoding.columns, encoding.starts, strict=True)
    ]
    return replace(encoding, columns=tuple(columns))
