"""`fastconvex predict`: a saved model's prediction for each row, as CSV or JSON."""

import argparse
import re
import sys
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._kernels.arrays import Floats
from ...io.files.errors import naming
from ...io.files.output import writing
from ...io.readers.pieces import Pieces, read_pieces
from ...runtime.messages import counted, printable
from ..advice import with_flags
from ..classifier import Classifier, offset_argument
from ..console import STDOUT, json_text, progress
from ..files import check_output, check_suffix, choices_of, name_of, told
from ..regressor import Regressor
from ..saved import loaded

OTHER_FORMATS = ".xlsx", ".xls", ".parquet", ".npy", ".npz", ".zip", ".gz", ".bz2", ".xz", ".zst"
# Some spreadsheets also start a cell after a semicolon or a tab, quoted or not.
FORMULA = re.compile(r'(?:^|(?<=[;\t\r\n]))(?=[\s"\x00-\x1f\ufeff]*[=+\-@＝＋－＠])')  # noqa: RUF001
SIGNED_NUMBER_OR_SIGNS = re.compile(r"[-+]([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?%?|[-+]+")


class Predictions(NamedTuple):
    """The predictions for one piece of the data. A field that was not asked for is None."""

    kept: dict[str, list[str]]
    values: NDArray[Any]  # a regressor's predictions, or a classifier's as indices of its classes
    scores: Floats | None
    probabilities: Floats | None


def run(options: argparse.Namespace) -> int:
    check_suffix(options.output, OTHER_FORMATS, "predict writes uncompressed CSV, or JSON with --json.")
    check_output(options.output, [options.model, *options.data])
    fitted, encoding = loaded(options)
    if options.proba and isinstance(fitted, Classifier):
        fitted.require_probabilities("--proba")
    progress(f"reading {name_of(options.data)}")
    choices, remarks = choices_of(options, keep=options.keep, purpose="prediction"), list[str]()
    with read_pieces(options.data, choices, encoding) as pieces:
        progress("")
        predictions = _predictions(fitted, pieces, options)
        with writing(options.output) if options.output else _stdout() as file:
            if options.json:
                texts = _as_json(fitted, predictions, pieces)
            else:
                texts = _as_csv(fitted, predictions, file.isatty(), remarks)
            for text in texts:
                left = memoryview(text.encode(errors="backslashreplace"))
                while left:  # under PYTHONUNBUFFERED, stdout may take only a part
                    left = left[file.write(left) :]
    told([*pieces.notes, *remarks])
    return 0


@contextmanager
def _stdout() -> Iterator[BinaryIO]:
    with naming(STDOUT):
        yield sys.stdout.buffer


def _predictions(
    fitted: Classifier | Regressor, pieces: Pieces, options: argparse.Namespace
) -> Iterator[Predictions]:
    for piece in pieces:
        X, offsets, probabilities = piece.X, piece.offsets, None
        if offsets is None and getattr(fitted.model, "has_offset_", False):
            offsets = _no_offsets(fitted.model, X.shape[0])
        values: NDArray[Any]
        if isinstance(fitted, Regressor):
            values, scores = fitted.predict(X, offsets), fitted.scores(X, offsets) if options.scores else None
        else:
            values, scores = fitted.predict(X, offsets)
        if options.proba:
            probabilities = fitted.model.predict_proba(X, **offset_argument(offsets))
        yield Predictions(dict(piece.kept), values, scores if options.scores else None, probabilities)


def _no_offsets(model: Any, n_rows: int) -> Floats:
    message = "The model was fitted with an offset. This data has none, so it predicts as if it were zero."
    warnings.warn(f"{message} If a column holds it, give --offset or --exposure.", stacklevel=1)
    return np.zeros((n_rows, np.size(model.intercept_)))


def _as_json(
    fitted: Classifier | Regressor, predictions: Iterator[Predictions], pieces: Pieces
) -> Iterator[str]:
    classes = fitted.classes if isinstance(fitted, Classifier) else []
    results: dict[str, Any] = {"predictions": []}
    for kept, values, scores, probabilities in predictions:
        results["predictions"] += (
            [classes[place] for place in values.tolist()] if classes else values.tolist()
        )
        for name, cells in kept.items():
            results.setdefault("kept", {}).setdefault(name, []).extend(cells)
        for key, numbers in ("scores", scores), ("probabilities", probabilities):
            if numbers is not None:
                results |= {"classes": classes} if classes else {}
                results.setdefault(key, []).extend(numbers.tolist())
    if "scores" in results and isinstance(fitted, Classifier):
        results["positive"] = None if fitted.positive is None else classes[fitted.positive]
    yield json_text(results | {"notes": list(map(with_flags, pieces.notes))}) + "\n"


def _as_csv(
    fitted: Classifier | Regressor, predictions: Iterator[Predictions], is_terminal: bool, remarks: list[str]
) -> Iterator[str]:
    """Control characters are escaped for a terminal, and left unchanged for a file or a pipe."""
    spelled = printable if is_terminal else str
    classes = fitted.classes if isinstance(fitted, Classifier) else []
    labels = [_cell(spelled(str(label))) for label in classes]
    changed: Counter[str] = Counter()
    for number, piece in enumerate(predictions):
        columns = []
        for name, cells in piece.kept.items():
            texts = list(map(spelled, cells))
            safe = list(map(_defused, texts))
            changed[name] += sum(map(str.__ne__, safe, texts))
            columns.append([text and _quoted(text) for text in safe])
        if labels:
            columns.append([labels[place] for place in piece.values.tolist()])
        for numbers in None if labels else piece.values, piece.scores, piece.probabilities:
            if numbers is not None:
                columns += [list(map(str, column)) for column in numbers.reshape(len(numbers), -1).T.tolist()]
        if number == 0:  # the header waits for the first piece, so that an error there leaves no output
            yield ",".join(_cell(spelled(name)) for name in _headings(classes, piece, remarks)) + "\n"
        yield "".join(",".join(row) + "\n" for row in zip(*columns, strict=True))
    remarks += [
        f"put an apostrophe in {counted(count, 'cell')} of {name!r} that a spreadsheet would run as a "
        "formula; --json keeps them as they are"
        for name, count in (+changed).items()
    ]


def _headings(classes: Sequence[object], piece: Predictions, remarks: list[str]) -> list[str]:
    own = ["prediction"]
    if piece.values.ndim > 1:  # a regression with several outputs
        classes = range(piece.values.shape[1])
        own = [f"prediction_{output}" for output in classes]
    if piece.scores is not None:
        own += ["score"] if piece.scores.ndim == 1 else [f"score_{label}" for label in classes]
    if piece.probabilities is not None:
        own += [f"probability_{label}" for label in classes]
    kept: list[str] = []
    for name in piece.kept:
        heading = name
        while heading in own or (heading != name and heading in (*piece.kept, *kept)):
            heading = f"input_{heading}"
        if heading != name:
            remarks.append(f"kept {name!r} as {heading!r}, since the output has a column of that name")
        kept.append(heading)
    return kept + own


def _cell(text: str) -> str:
    """Escapes text so that both a CSV reader and a spreadsheet read it as one cell of text."""
    return _quoted(_defused(text))


def _defused(text: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    return text if SIGNED_NUMBER_OR_SIGNS.fullmatch(text) else FORMULA.sub("'", text)


def _quoted(text: str) -> str:
    """Unlike the csv module, this quotes a carriage return, and a blank cell, whose line readers skip."""
    is_plain = text.isprintable() and text.strip() and "," not in text and '"' not in text
    return text if is_plain else '"' + text.replace('"', '""') + '"'
