"""How well a model labels some rows, summed piece by piece and shown. The definitions are scikit-learn's."""

import math
import warnings
from collections import Counter
from collections.abc import Iterable
from statistics import fmean
from tempfile import SpooledTemporaryFile, gettempdir
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from .._kernels.arrays import Floats
from ..io.files.errors import naming
from ..io.readers.reader import Piece
from .auc import MOST_SCORES, RECORD_BYTES, RocCurves
from .classifier import Classifier, factorized, offset_argument, plain_label
from .console import show, show_table
from .regression_metrics import RegressionMetrics, show_errors
from .regressor import Regressor

MOST_LABELS = 10_000
MOST_CURVES = 100  # each takes up to 24 bytes of disk to a row
WIDEST_MATRIX = 40
LONGEST_HEADINGS = 60  # past this many letters, the columns are numbered


def evaluation(
    fitted: Classifier | Regressor, pieces: Iterable[Piece], source: str, folder: str | None = None
) -> dict[str, Any]:
    """Scores that outgrow memory wait in `folder`."""
    with naming(folder or gettempdir()), SpooledTemporaryFile(MOST_SCORES * RECORD_BYTES, dir=folder) as file:
        metrics = (
            RegressionMetrics(fitted, source)
            if isinstance(fitted, Regressor)
            else _RunningMetrics(fitted, source, file)
        )
        for piece in pieces:
            if piece.offsets is None and getattr(fitted.model, "has_offset_", False):
                raise ValueError(
                    f"The model was fitted with an offset, so {source} needs one too. Name its column with "
                    "--offset or --exposure."
                )
            if piece.y is None:
                raise ValueError(f"{source} has no labels. If they are in a column, name it with --target.")
            metrics.add(piece.X, piece.y, piece.weights, piece.offsets)
        return metrics.results()


class _RunningMetrics:
    def __init__(self, classifier: Classifier, source: str, file: IO[bytes]) -> None:
        self.classifier, self.source = classifier, source
        self.labels, self.n_classes = list(classifier.classes), len(classifier.classes)
        self.places = {str(label): place for place, label in enumerate(self.labels)}
        self.pairs: Counter[tuple[int, int]] = Counter()  # the weight of each actual and predicted label
        self.n_rows = self.n_correct = 0
        self.loss, self.is_weighted = 0.0, False
        self.ranked = [] if classifier.positive is None else [classifier.positive]
        if 2 < self.n_classes <= MOST_CURVES:
            self.ranked = list(range(self.n_classes))
        self.curves = RocCurves(self.ranked, file)

    def add(self, X: Any, y: NDArray[Any], given: Floats | None, offsets: Floats | None) -> None:
        model, actual = self.classifier.model, self._places(y)
        predicted, scores = self.classifier.predict(X, offsets)
        weights = np.ones(len(y)) if given is None else given
        self.is_weighted = given is not None
        self.n_rows += len(y)
        self.n_correct += int((actual == predicted).sum())
        codes, which = np.unique(actual * self.n_classes + predicted, return_inverse=True)
        sums = np.bincount(which, given).tolist()
        self.pairs.update({divmod(k, self.n_classes): n for k, n in zip(codes.tolist(), sums, strict=True)})
        if self.classifier.has_probabilities:
            logs, rows = model.predict_log_proba(X, **offset_argument(offsets)), np.flatnonzero(weights)
            is_known = actual[rows].max(initial=0) < self.n_classes
            self.loss -= float((weights[rows] * logs[rows, actual[rows]]).sum()) if is_known else -math.inf
            scores = scores if scores.ndim == 1 else logs  # one of many scores means little by itself
        if self.ranked:
            self.curves.add(scores[:, None] if scores.ndim == 1 else scores[:, self.ranked], actual, weights)

    def _places(self, y: NDArray[Any]) -> NDArray[np.int64]:
        """A label that the model lacks is added to `labels`."""
        distinct, which = factorized(y)
        found = list(map(plain_label, distinct))
        for label in found:
            if self.places.setdefault(str(label), len(self.labels)) == len(self.labels):
                self.labels.append(label)
        if len(self.labels) > max(MOST_LABELS, 2 * self.n_classes):
            raise ValueError(f"{self.source} has over {MOST_LABELS:,} labels that the model lacks.")
        return np.array([self.places[str(label)] for label in found])[which]

    def results(self) -> dict[str, Any]:
        labels, pairs, positive = self.labels, self.pairs, self.classifier.positive
        if not (total := pairs.total()):
            raise ValueError(f"The weights of {self.source} are all zero.")
        if lacking := labels[self.n_classes :]:
            message = f"{self.source} has labels that the model lacks, such as {lacking[0]!r}."
            warnings.warn(message, stacklevel=1)
        actual, predicted = [0] * len(labels), [0] * len(labels)
        for (row, column), weight in pairs.items():
            actual[row] += weight
            predicted[column] += weight
        areas = dict(zip(self.ranked, self.curves.areas(), strict=True))
        if self.n_classes == 2 and not lacking:
            areas = dict.fromkeys((0, 1), *areas.values())
        by_class = [
            {
                "label": label,
                "auc": areas.get(k),
                "precision": pairs[k, k] / predicted[k] if predicted[k] else None,
                "recall": pairs[k, k] / actual[k] if actual[k] else None,
            }
            for k, label in enumerate(labels)
        ]
        headline = _macro_averages(by_class) if positive is None else by_class[positive]
        return {
            "rows": self.n_rows,
            "correct": self.n_correct,
            "weight": total if self.is_weighted else None,
            "accuracy": sum(pairs[k, k] for k in range(self.n_classes)) / total,
            "baseline": max(actual) / total,
            "majority": labels[actual.index(max(actual))],
            "positive": None if positive is None else labels[positive],
            "threshold": self.classifier.threshold,
            **{name: headline[name] for name in ("auc", "precision", "recall")},
            "log_loss": self.loss / total if self.classifier.has_probabilities else None,
            "labels": labels,
            "by_class": by_class,
            "confusion_matrix": [
                [pairs[row, column] for column in range(self.n_classes)] for row in range(len(labels))
            ],
        }


def _macro_averages(by_class: list[dict[str, Any]]) -> dict[str, Any]:
    """Over the labels that occur or are predicted, with 0 for an undefined precision or recall."""
    met = [one for one in by_class if one["precision"] is not None or one["recall"] is not None]
    areas = [one["auc"] for one in by_class if one["auc"] is not None]
    means = {name: fmean(one[name] or 0 for one in met) for name in ("precision", "recall")}
    return means | {"auc": fmean(areas) if areas else None}


def show_accuracy(name: str, results: dict[str, Any]) -> None:
    counts = f"{results['correct']:,} of {results['rows']:,}"
    scope = f"({counts})" if results["weight"] is None else f"by weight ({counts} rows)"
    show(name, f"{results['accuracy']:.4f} {scope}")


def show_evaluation(prefix: str, results: dict[str, Any]) -> None:
    if "rmse" in results:
        show_errors(prefix, results)
        return
    positive, loss = results["positive"], results["log_loss"]
    scope = "(mean over the classes)" if positive is None else f"(for {positive})"
    if results["threshold"] is not None:
        show("threshold", f"{positive} from a probability of {results['threshold']:g}")
    show_accuracy(f"{prefix}accuracy", results)
    show(f"{prefix}baseline", f"{results['baseline']:.4f} (always {results['majority']})")
    for name in "AUC", "precision", "recall":
        value = results[name.lower()]
        show(f"{prefix}{name}", f"{'undefined' if value is None else _share(value)} {scope}")
    show(f"{prefix}log loss", "none: the model gives no probabilities" if loss is None else f"{loss:.6g}")
    if len(results["labels"]) > WIDEST_MATRIX:
        show("confusion", "too large to show; --json has it")
        return
    if len(results["by_class"]) > 2:
        rows = [
            [str(one["label"]), *(_share(one[name]) for name in ("auc", "precision", "recall"))]
            for one in results["by_class"]
        ]
        show_table([["class", "AUC", "precision", "recall"], *rows])
    _show_confusion(list(map(str, results["labels"])), results["confusion_matrix"])


def _share(value: float | None) -> str:
    return "-" if value is None else f"{value:.4f}"


def _show_confusion(names: list[str], matrix: list[list[float]]) -> None:
    headings = names[: len(matrix[0])]
    if sum(map(len, headings)) > LONGEST_HEADINGS:
        headings = [f"({place})" for place in range(1, len(headings) + 1)]
        names = [f"({place}) {name}" for place, name in enumerate(names, 1)]
    rows = [
        [name, *(str(cell) if isinstance(cell, int) else f"{cell:.6g}" for cell in row)]
        for name, row in zip(names, matrix, strict=True)
    ]
    show_table([["actual \\ predicted", *headings], *rows])
