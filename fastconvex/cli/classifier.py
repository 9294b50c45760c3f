"""A fitted model and its class labels, as the commands show them and as a user types them."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._kernels.arrays import Floats
from ..encoding.encoding import Label
from ..estimators.linear_model import top_class

MOST_LISTED = 12


class Classifier:
    """`positive` is an index into `classes`. By default it is 1 for two classes, and None for more."""

    def __init__(self, model: Any, positive: str | None = None, threshold: float | None = None) -> None:
        self.model, self.threshold = model, threshold
        self.classes = list(map(plain_label, model.classes_.tolist()))
        self.has_probabilities = hasattr(model, "predict_proba")
        usual = 1 if len(self.classes) == 2 else None
        self.positive = usual if positive is None else place_of_positive(positive, self.classes)
        if threshold is None:
            return
        if not 0 <= threshold <= 1:
            raise ValueError(f"--threshold is a probability, from 0 to 1, and not {threshold:g}.")
        self.require_probabilities("--threshold")
        if self.positive is None:
            raise ValueError(f"With {len(self.classes):,} classes, --threshold needs --positive to name one.")

    def require_probabilities(self, flag: str) -> None:
        if not self.has_probabilities:
            raise ValueError(
                f"The model gives no probabilities, which {flag} needs. Train an svm with --probability, "
                "or sgd with --loss log_loss."
            )

    @property
    def sign(self) -> int:
        """The factor, 1 or -1, that makes a two-class model's score rise with the positive class."""
        return -1 if len(self.classes) == 2 and self.positive == 0 else 1

    def predict(self, X: Any, offsets: Floats | None) -> tuple[NDArray[np.int64], Floats]:
        """Each row's predicted class, as an index, and its scores. Two classes share one score."""
        scores = self.model.decision_function(X, **offset_argument(offsets))
        places = top_class(np.arange(len(self.classes)), scores)
        if self.threshold is not None and self.positive is not None:
            rivals = np.delete(np.arange(len(self.classes)), self.positive)
            best_rival = rivals[0 if scores.ndim == 1 else scores[:, rivals].argmax(axis=1)]
            is_positive = (
                self.model.predict_proba(X, **offset_argument(offsets))[:, self.positive] >= self.threshold
            )
            places = np.where(is_positive, self.positive, best_rival)
        return places, self.sign * scores + 0.0  # which turns -0.0 into 0.0


def offset_argument(offsets: Floats | None) -> dict[str, Floats]:
    """Leaves out an absent offset, because the multiclass wrappers have no such argument."""
    return {} if offsets is None else {"offset": offsets}


def plain_label(label: Any) -> Label:
    """A whole float, such as svmlight's label 1.0, becomes an int. Whatever is not a number becomes text."""
    if isinstance(label, float):
        return int(label) if label.is_integer() else label
    return label if isinstance(label, int) and not isinstance(label, bool) else str(label)


def factorized(labels: NDArray[Any]) -> tuple[list[Any], NDArray[np.int64]]:
    """The sorted distinct labels, and each row's index among them. `np.unique` is slow on text."""
    rows = labels.tolist()
    places = {label: place for place, label in enumerate(sorted(set(rows)))}
    return list(places), np.fromiter(map(places.__getitem__, rows), np.int64, len(rows))


def place_of_positive(typed: str, classes: Sequence[Label]) -> int:
    """The index of the class with that name. Failing that, of the only one equal in value or but for case."""
    spellings: tuple[Callable[[Label], bool], ...] = (
        lambda label: str(label) == typed,
        lambda label: label == _number(typed) or str(label).casefold() == typed.casefold(),
    )
    for is_meant in spellings:
        if len(places := [place for place, label in enumerate(classes) if is_meant(label)]) == 1:
            return places[0]
    shown = ", ".join(map(repr, classes[:MOST_LISTED])) + (" and more" if classes[MOST_LISTED:] else "")
    raise ValueError(f"--positive {typed!r} is not one of the classes, which are {shown}.")


def _number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None
