"""`fastconvex predict`: a saved model's label for each row, as CSV or JSON."""

import argparse
import csv
import io
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from typing import Any

from ..io.atomic import replacing
from ..io.choices import Choices
from ..io.encoding import Label
from ..io.pieces import Pieces, read_pieces
from .console import json_text, progress, tell_notes
from .metrics import plain_labels
from .paths import check_output
from .saved_model import model_and_encoding

# Some spreadsheets also start a cell after a semicolon or a tab, quoted or not.
FORMULA = re.compile(r'(?:^|(?<=[;\t\r\n]))(?=[\s"]*[=+\-@＝＋－＠])')  # noqa: RUF001
SIGNED_NUMBER = re.compile(r"[-+][0-9]+(\.[0-9]*)?")


def run(options: argparse.Namespace) -> int:
    check_output(options.output, [options.model, *options.data])
    model, encoding = model_and_encoding(options.model)
    if options.proba and not hasattr(model, "predict_proba"):
        raise ValueError(
            f"The model in {options.model} gives no probabilities. Train an svm with --probability, "
            "or sgd with --loss log_loss."
        )
    choices = Choices(numeric=options.numeric, decimal=options.decimal, purpose="prediction")
    progress(f"reading {options.data[0]}")
    with read_pieces(options.data, choices, encoding) as pieces:
        progress("")
        with replacing(options.output) if options.output else nullcontext(sys.stdout.buffer) as file:
            for text in (_as_json if options.json else _as_csv)(model, pieces, options.proba):
                file.write(text.encode())
    tell_notes(pieces.notes)
    return 0


def _as_json(model: Any, pieces: Pieces, proba: bool) -> Iterator[str]:
    labels: list[Label] = []
    probabilities: list[list[float]] = []
    for X, _ in pieces:
        labels += plain_labels(model.predict(X))
        probabilities += model.predict_proba(X).tolist() if proba else []
    extra = {"classes": plain_labels(model.classes_), "probabilities": probabilities} if proba else {}
    yield json_text({"predictions": labels, **extra, "notes": pieces.notes}) + "\n"


def _as_csv(model: Any, pieces: Pieces, proba: bool) -> Iterator[str]:
    classes = plain_labels(model.classes_)
    cells = dict(zip(model.classes_.tolist(), map(_inert, classes), strict=True))
    header = _lines([["prediction", *(_inert(f"probability_{label}") for label in classes if proba)]])
    for X, _ in pieces:  # the header waits for the first piece, so that an error there leaves no output
        columns = [[cells[label] for label in model.predict(X).tolist()]]
        columns += model.predict_proba(X).T.tolist() if proba else []
        yield header + _lines(zip(*columns, strict=True))
        header = ""


def _inert(label: Label) -> Label:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    return FORMULA.sub("'", label) if isinstance(label, str) and not SIGNED_NUMBER.fullmatch(label) else label


def _lines(rows: Iterable[Sequence[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()
