"""`fastconvex train`: fit a model to a file, and report its certificate and how well it predicts."""

import argparse
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, redirect_stdout
from dataclasses import replace
from tempfile import SpooledTemporaryFile
from typing import Any

from ..._kernels import native
from ...data.design import Design
from ...data.moments import design_moments
from ...data.sources.base import added
from ...data.sources.block_cache import BlockCache
from ...data.storage import storage_for
from ...encoding.encoding import Encoding
from ...encoding.targets import FEW_CLASSES, could_be_classes
from ...io.models.file import save
from ...io.readers.pieces import read_pieces
from ...io.readers.reader import Piece
from ...io.stream import Stream
from ...io.table import Table, table_of
from ...runtime.messages import counted, listed
from ...runtime.workers import Workers, thread_count
from ..by_column import column_arguments
from ..classifier import Classifier, place_of_positive, plain_label
from ..console import json_text, progress, say, show
from ..estimator import check_flags, fitted
from ..files import check_output, choices_of, is_stdout, name_of, told
from ..holdout import Holdout, TrainingPieces
from ..metrics import evaluation, show_accuracy, show_evaluation
from ..parser import REGRESSORS
from ..regression import check_regression_flags, fitted_regressor
from ..regression_metrics import show_headline
from ..regressor import Regressor

SLICE_ROWS = 2**16
SCALE_ADVICE = ", and it needs columns of like scale or --standardize"
HELD_OUT_BYTES = 2**24  # any more of the held-out rows wait on disk


def run(options: argparse.Namespace) -> int:
    if options.model in REGRESSORS:
        check_regression_flags(options)
    check_flags(options)
    check_output(options.output, [*options.data, options.test])
    source, folder = name_of(options.data), options.cache_dir
    with ExitStack() as stack:
        data, held_out = _training_data(options, stack)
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
            encoding = _with_deviations(data.encoding, _pieces(data))
            if isinstance(result, Classifier) and options.positive is not None:
                place = place_of_positive(options.positive, result.classes)
                encoding = replace(encoding, positive=result.classes[place])
            save(result.model, options.output, encoding=encoding)
        on_training_rows = evaluation(result, _pieces(data), source, folder)
        results = _outcome(result.model, settings, on_training_rows["rows"], seconds)
        results["train"] = on_training_rows
        results |= {"standardize": options.standardize, "holdout": options.holdout, "test": None}
        if test is not None:
            results["test"] = evaluation(result, test, name_of([options.test]), folder)
        elif held_out is not None:
            results["test"] = evaluation(result, held_out, f"the held-out part of {source}", folder)
    later_notes = [f"{name_of([options.test])}: {note}" for note in (test.notes if test else ())]
    results["notes"] = told([*data.notes, *later_notes])
    with redirect_stdout(sys.stderr if is_stdout(options.output) else sys.stdout):  # never into the model
        if options.json:
            say(json_text(results))
        else:
            _show(results, options)
    return 0


def _fitted(
    options: argparse.Namespace, data: Table | Stream
) -> tuple[Classifier | Regressor, dict[str, Any]]:
    """With what the report says of only that kind of model."""
    if options.model in REGRESSORS:
        model, alpha = fitted_regressor(options, data)
        return Regressor(model), {"alpha": alpha}
    model, C = fitted(options, data)
    classifier = Classifier(model, options.positive)
    numbers = [label for label in classifier.classes if isinstance(label, int)]
    if FEW_CLASSES < len(numbers) < (numbers[-1] - numbers[0]) / 2:  # numbered classes leave few gaps
        data.notes.append(f"took {len(numbers):,} numbers for classes: for a regression, give --model ridge")
    return classifier, {"classes": classifier.classes, "C": C}


def _training_data(
    options: argparse.Namespace, stack: ExitStack
) -> tuple[Table | Stream, Iterable[Piece] | None]:
    """The rows to fit, and those that are held out, which last as long as `stack` does."""
    progress(f"reading {name_of(options.data)}")
    folder, is_regression = options.cache_dir, options.model in REGRESSORS
    holdout = options.holdout and Holdout(options.holdout, options.seed, by_class=not is_regression)
    roles = {name: getattr(options, name) for name in ("target", "categorical", "text", "weight")}
    if holdout:
        roles |= {"held_out": holdout.mark, "restart_held_out": holdout.restart}
    choices = choices_of(options, for_fit=True, has_numeric_target=is_regression, **roles)
    cache = BlockCache(folder) if options.stream else None  # a bad folder is found before the parsing
    with read_pieces(options.data, choices, spill=options.stream, folder=folder) as pieces:
        if is_regression:
            pieces.encoding = pieces.encoding.for_regression()
        else:
            _check_classes(pieces.encoding, pieces.n_rows, options.positive)
        split = None
        if holdout:
            file = stack.enter_context(SpooledTemporaryFile(HELD_OUT_BYTES, dir=folder))  # noqa: SIM115
            split = TrainingPieces(pieces, holdout, file)
        data = table_of(split or pieces) if cache is None else Stream(split or pieces, cache)
    if not is_regression:
        _check_numbers(data)
    if split and not split.n_held_out:
        raise ValueError(f"--holdout {options.holdout:g} sets none of the {pieces.n_rows:,} rows aside.")
    return data, split.held_out() if split else None


def _pieces(data: Table | Stream) -> Iterator[Piece]:
    start = 0
    for X, y in data.pieces() if isinstance(data, Stream) else _in_slices(*data):
        rows = slice(start, start := start + X.shape[0])
        weights, offsets = (
            None if each is None else each[rows] for each in (data.sample_weight, data.offset)
        )
        yield Piece(X, y, weights, offsets=offsets)


def _in_slices(X: Any, y: Any) -> Iterator[tuple[Any, Any]]:
    """The metrics hold several numbers to each row and class of a piece."""
    return ((X[k : k + SLICE_ROWS], y[k : k + SLICE_ROWS]) for k in range(0, len(y), SLICE_ROWS))


def _check_classes(encoding: Encoding, n_rows: int, positive: str | None) -> None:
    """The target may have been guessed, so the refusal names it."""
    labels = encoding.labels
    if len(labels) > max(n_rows / 2, FEW_CLASSES):
        example = listed([str(labels[0])])
        raise ValueError(
            f"The target {encoding.target!r} does not look like classes: it has {len(labels):,} values in "
            f"{n_rows:,} rows, such as {example}. Name another column with --target."
        )
    if labels and positive is not None:
        place_of_positive(positive, list(map(plain_label, labels)))


def _check_numbers(data: Table | Stream) -> None:
    """A target of numbers is more often a regression's than a classifier's."""
    if isinstance(data, Stream):
        are_classes = data._has_classes or not data._has_targets
    elif data.encoding.has_numeric_target:
        are_classes = could_be_classes(data.y)
    else:
        are_classes = data.y is None or data.y.dtype.kind != "f" or not (data.y % 1).any()
    if not are_classes:
        target = "" if data.encoding.target is None else f" {data.encoding.target!r}"
        raise ValueError(
            f"The target{target} does not look like classes: it has fractions, or too many values. For a "
            f"regression, give --model, which may be {', '.join(REGRESSORS)}. Or name another column with "
            "--target."
        )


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
        show("held out", f"{held_out} for the test, by --seed {options.seed}")
    manner = " by cross-validation" * options.cv + ", standardized" * options.standardize
    strength = "alpha" if is_regression else "C"
    show("model", f"{results['model']}, {strength}={results[strength]:g}{manner}")
    show("kernels", f"{native.simd_level()}, up to {thread_count(None)} threads")
    show("fit", f"{results['seconds']:.3f} s")
    if results["objective"] is not None:
        show("objective", f"{results['objective']:.8g}")
        show("proved gap", f"{results['gap']:.1e}")
    else:
        show("proved gap", "none: SGD proves nothing" + ("" if options.standardize else SCALE_ADVICE))
    if options.output:
        scope = f", fitted on the {rows:,} rows that were not held out" if options.holdout else ""
        show("saved", options.output + scope)
    if is_regression:
        show_headline("train ", results["train"])
    else:
        show_accuracy("train accuracy", results["train"])
    if results["test"]:
        show_evaluation("test ", results["test"])


def _with_deviations(encoding: Encoding, pieces: Iterable[Piece]) -> Encoding:
    """The standard deviations of the numeric columns, by which `inspect` compares their coefficients."""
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
