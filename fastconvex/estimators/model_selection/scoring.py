"""A cross-validated model's `scoring`. Its folds and its `score` both go through `Scorer`, and so agree."""

import copy
import inspect
import math
from collections.abc import Callable, Iterable
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import get_scorer
from sklearn.utils import _safe_indexing

from ..._kernels.arrays import EPSILON, Floats, Indices, Labels
from ...data.checks.arrays import checked_labels, refuse_unlike_labels
from ...data.design import Design
from ...data.response import encoded
from ...problem.specification import Specification
from ..compatibility.routing import Metadata, of_rows
from ..linear_model import top_class
from ..prediction.scores import Finish, probabilities, squeezed

MOST_SCORES = 1 << 18  # limit on the scores, and on the coefficients, of the models that share a pass


class ScoringData(NamedTuple):
    """The data that a scorer may see, for all the rows, including those of weight zero."""

    X: Any
    classes: NDArray[Any]
    labels: Labels  # indices into `classes`
    weights: Floats | None  # sample weights, without class weights
    offsets: Floats | None
    metadata: Metadata  # whatever else the scorer has requested


class Scorer:
    """A scikit-learn scorer that takes the second class as positive, and supports offsets.

    F1 and similar metrics take the label 1 as positive, so they are shown the classes as 0 and 1.
    """

    def __init__(self, scoring: Any, classes: NDArray[Any]) -> None:
        if not (scoring is None or isinstance(scoring, str) or callable(scoring)):
            raise ValueError(f"scoring must be one scorer, by name or as a function, not {scoring!r}.")
        if inspect.isfunction(scoring) and scoring.__module__.startswith("sklearn.metrics."):
            raise ValueError(
                f"scoring={scoring.__name__} is a metric, not a scorer. Give a scorer's name, or "
                f"make_scorer({scoring.__name__})."
            )
        self._scorer = get_scorer("accuracy" if scoring is None else scoring)
        self.needs_probabilities = getattr(self._scorer, "_response_method", None) == "predict_proba"
        if callable(scoring):
            self._sees_indices = len(classes) == 2 and _lacks_a_positive_class(scoring, classes.tolist())
        else:  # an error such as "neg_mean_absolute_error" needs the values of ordered classes
            self._sees_indices = len(classes) == 2 or classes.dtype.kind not in "iuf"

    def __call__(self, model: Any, X: Any, y: Any, metadata: dict[str, Any], offset: Any = None) -> float:
        if offset is not None:  # scorers know nothing of offsets, so the model brings them
            model, by_rows = copy.copy(model), partial(_with_offset, model, offset)
            model._by_rows, model.has_offset_ = by_rows, False
        if self._sees_indices:
            model, y = copy.copy(model), _class_indices(checked_labels(y, n_rows=None), model.classes_)
            model.classes_ = np.arange(len(model.classes_))
        return float(self._scorer(model, X, y, **metadata))


def _with_offset(model: Any, default: Any, X: Any, finish: Finish, offset: Any = None) -> Any:
    return model._by_rows(X, finish, default if offset is None else offset)


def reads_only_predictions(scoring: Any) -> bool:
    """Whether the scorer is a name or comes from `make_scorer`. Any other function may read X itself."""
    return not callable(scoring) or hasattr(scoring, "_score_func")


def _lacks_a_positive_class(scorer: Any, classes: list[Any]) -> bool:
    """Whether its metric has a `pos_label` that was left at a default which is not one of the classes."""
    if not reads_only_predictions(scorer) or {"pos_label", "labels"} & scorer._kwargs.keys():
        return False
    if (pos_label := inspect.signature(scorer._score_func).parameters.get("pos_label")) is None:
        return False
    if pos_label.default is None:  # scikit-learn's own metrics then assume 1
        return getattr(scorer._score_func, "__module__", "").startswith("sklearn.")
    return pos_label.default == 1 and 1 not in classes


def _class_indices(y: NDArray[Any], classes: NDArray[Any]) -> NDArray[Any]:
    """The index of each label in `classes`. Labels that are not there get the indices that follow."""
    names, codes = encoded(y)
    refuse_unlike_labels(names, classes)
    index_of = {name: index for index, name in enumerate(classes.tolist())}
    return np.array([index_of.setdefault(name, len(index_of)) for name in names.tolist()])[codes]


def _accuracies(spec: Specification, scores: Floats, labels: Labels) -> NDArray[Any]:
    return top_class(np.arange(2 if scores.ndim == 1 else scores.shape[1]), scores) == labels


def _log_likelihoods(spec: Specification, scores: Floats, labels: Labels) -> NDArray[Any]:
    """Each row's log-likelihood, clipped as in scikit-learn so that it is finite for an absent class."""
    probability = probabilities(scores, spec.multi_class == "ovr")
    return np.log(
        np.clip(probability.take(np.arange(0, probability.size, probability.shape[1]) + labels), EPSILON, 1)
    )


# scikit-learn's versions of these two scorers take longer than the fits that they score.
RowScores = Callable[[Specification, Floats, Labels], NDArray[Any]]
FAST_SCORES: dict[str, RowScores] = {"accuracy": _accuracies, "neg_log_loss": _log_likelihoods}


def fast_scores(
    by_row: RowScores, data: ScoringData, spec: Specification, test: Design, models: Iterable[Floats]
) -> list[float]:
    """Each model's mean score on the rows of `test`. The models are laid out as in `Coefficients`."""
    labels = data.labels[test.rows]
    weights = None if data.weights is None else data.weights[test.rows]
    if not len(labels) or (weights is not None and not weights.any()):
        return [math.nan for _ in models]
    offsets = 0 if data.offsets is None else data.offsets[test.rows]

    def score(model: Floats) -> float:
        margins = test.finite(test.scores(test.centred(np.ascontiguousarray(model.T))))
        margins += offsets + (0 if test.intercept else model[:, -1])
        return float(np.average(by_row(spec, squeezed(margins), labels), weights=weights))

    return list(map(score, models))


def negated_squared_errors(
    targets: Floats, weights: Floats | None, test: Design, models: Iterable[Floats]
) -> list[float]:
    """Like `fast_scores`, for minus the mean squared error. Many models share one pass over the rows."""
    weights = np.ones(test.n_rows) if weights is None else weights[test.rows]
    if not weights.any():
        return [math.nan for _ in models]
    waiting, errors, count = iter(models), [], MOST_SCORES // test.n_columns + 1
    while batch := list(islice(waiting, count)):
        thetas, sums = test.centred(np.ascontiguousarray(np.concatenate(batch).T)), np.zeros(len(batch))
        for rows in np.array_split(np.arange(test.n_rows), test.n_rows * len(batch) // MOST_SCORES + 1):
            tile = test.take(rows)
            residuals = tile.scores(thetas)
            residuals -= targets[tile.rows]
            sums += weights[rows] @ np.square(residuals, out=residuals)
        errors += (-test.finite(sums) / weights.sum()).tolist()
    return errors


def _rows_of(X: Any, rows: Indices) -> Any:
    """scikit-learn before 1.7 cannot index an Arrow table."""
    return X.take(rows) if hasattr(type(X), "column_names") else _safe_indexing(X, rows)


def scorer_scores(
    scorer: Scorer, models: Callable[[], Iterable[Any]], rows: Indices, data: ScoringData
) -> list[float]:
    """Each model's score on the given rows, from any scorer. They are NaN if the rows have no weight."""
    weights = None if data.weights is None else data.weights[rows]
    if not len(rows) or (weights is not None and not weights.any()):
        return [math.nan for _ in models()]

    def scored(rows: Indices, weights: Floats | None) -> list[float]:
        X, y = _rows_of(data.X, rows), data.classes[data.labels[rows]]
        weighted = {} if weights is None else {"sample_weight": weights}
        metadata = of_rows(data.metadata, rows, len(data.labels)) | weighted
        offset = None if data.offsets is None else data.offsets[rows]
        return [scorer(model, X, y, metadata, offset) for model in models()]

    try:
        return scored(rows, weights)
    except ValueError:
        present, firsts = np.unique(data.labels, return_index=True)
        if not len(absent := firsts[~np.isin(present, data.labels[rows])]):
            raise
    # Scorers of probabilities need every class in y, so add a row of weight zero for each absent class.
    weights = np.append(np.ones(len(rows)) if weights is None else weights, np.zeros(len(absent)))
    return scored(np.append(rows, absent), weights)
