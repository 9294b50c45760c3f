"""A model's accuracy, log loss and confusion matrix, summed piece by piece."""

import math
import warnings
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..io.encoding import Label
from ..io.reader import Piece
from .console import printable, show

WIDEST_MATRIX = 40
LONGEST_HEADINGS = 60  # past this many letters, the columns are numbered
MOST_LABELS = 10_000


def plain_labels(labels: NDArray[Any]) -> list[Label]:
    """svmlight's label 1.0 is shown as 1, and True as a table would spell it."""
    return [_plain(label) for label in labels.tolist()]


def _plain(label: Any) -> Label:
    if isinstance(label, float):
        return int(label) if label.is_integer() else label
    return label if isinstance(label, int) and not isinstance(label, bool) else str(label)


def evaluation(model: Any, pieces: Iterable[Piece], source: str) -> dict[str, Any]:
    """The log loss is None without probabilities, and infinite if a row's label is not a class."""
    classes = plain_labels(model.classes_)
    places = {str(label): place for place, label in enumerate(classes)}
    labels, loss = list(classes), 0.0
    pairs: Counter[tuple[int, int]] = Counter()
    for X, y in pieces:
        if y is None:
            raise ValueError(f"{source} has no labels. If they are in a column, name it with --target.")
        actual, predicted = _places(y, places, labels), _places(model.predict(X), places, labels)
        if len(labels) > max(MOST_LABELS, 2 * len(classes)):
            raise ValueError(f"{source} has over {MOST_LABELS:,} labels that the model lacks.")
        codes, counts = np.unique(actual * len(classes) + predicted, return_counts=True)
        pairs.update(
            {divmod(code, len(classes)): n for code, n in zip(codes.tolist(), counts.tolist(), strict=True)}
        )
        if len(labels) == len(classes) and hasattr(model, "predict_log_proba"):
            loss -= float(model.predict_log_proba(X)[np.arange(len(y)), actual].sum())
    if len(labels) > len(classes):
        warnings.warn(
            f"{source} has labels that the model lacks, such as {labels[len(classes)]!r}.", stacklevel=1
        )
        loss = math.inf
    right = sum(pairs[place, place] for place in range(len(classes)))
    return {
        "rows": pairs.total(),
        "correct": right,
        "accuracy": right / pairs.total(),
        "log_loss": loss / pairs.total() if hasattr(model, "predict_log_proba") else None,
        "labels": labels,
        "confusion_matrix": [
            [pairs[row, column] for column in range(len(classes))] for row in range(len(labels))
        ],
    }


def _places(values: NDArray[Any], places: dict[str, int], labels: list[Label]) -> NDArray[np.int64]:
    """A label that is new is added to `places` and `labels`."""
    distinct, which = np.unique(values, return_inverse=True)
    found = plain_labels(distinct)
    for label in found:
        if places.setdefault(str(label), len(labels)) == len(labels):
            labels.append(label)
    return np.array([places[str(label)] for label in found])[which]


def show_accuracy(name: str, results: dict[str, Any]) -> None:
    show(name, f"{results['accuracy']:.4f} ({results['correct']:,} of {results['rows']:,})")


def show_evaluation(prefix: str, results: dict[str, Any]) -> None:
    show_accuracy(f"{prefix}accuracy", results)
    loss, matrix = results["log_loss"], results["confusion_matrix"]
    show(f"{prefix}log loss", "none: the model gives no probabilities" if loss is None else f"{loss:.6g}")
    if len(matrix) > WIDEST_MATRIX:
        show("confusion", "too large to show; --json has it")
        return
    names = [printable(str(label)) for label in results["labels"]]
    headings = names[: len(matrix[0])]
    if sum(map(len, headings)) > LONGEST_HEADINGS:
        headings = [f"({place})" for place in range(1, len(headings) + 1)]
        names = [f"({place}) {name}" for place, name in enumerate(names, 1)]
    table = [["actual \\ predicted", *headings]]
    table += [[name, *map(str, row)] for name, row in zip(names, matrix, strict=True)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    print()
    for first, *cells in table:
        print(first.ljust(widths[0]), *map(str.rjust, cells, widths[1:]), sep="  ")
