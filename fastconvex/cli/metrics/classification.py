"""A classifier's metrics, as scikit-learn defines them, summed over pieces of the data."""

import math
import warnings
from collections import Counter
from statistics import fmean
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from ..._kernels.arrays import Floats
from ..classifier import Classifier, factorized, offset_argument, plain_label
from .auc import RocCurves

MOST_LABELS = 10_000
MOST_CURVES = 100  # each ROC curve takes up to 24 bytes of disk for each row


class ClassificationMetrics:
    def __init__(self, classifier: Classifier, source: str, file: IO[bytes]) -> None:
        self.classifier, self.source = classifier, source
        self.labels, self.n_classes = list(classifier.classes), len(classifier.classes)
        self.places = {str(label): place for place, label in enumerate(self.labels)}
        self.pairs: Counter[tuple[int, int]] = Counter()  # the total weight of each (actual, predicted) pair
        self.n_rows = self.n_correct = 0
        self.loss, self.is_weighted = 0.0, False
        # The classes that get an AUC.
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
            scores = scores if scores.ndim == 1 else logs  # a multiclass score is only relative to the others
        if self.ranked:
            self.curves.add(scores[:, None] if scores.ndim == 1 else scores[:, self.ranked], actual, weights)

    def _places(self, y: NDArray[Any]) -> NDArray[np.int64]:
        """Each row's index in `labels`, to which any label that the model lacks is appended."""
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
    """Means over the labels that occur or are predicted. An undefined precision or recall counts as 0."""
    met = [one for one in by_class if one["precision"] is not None or one["recall"] is not None]
    areas = [one["auc"] for one in by_class if one["auc"] is not None]
    means = {name: fmean(one[name] or 0 for one in met) for name in ("precision", "recall")}
    return means | {"auc": fmean(areas) if areas else None}
