"""An estimator's predictions as ONNX operators on its margins, which are X w + b."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_is_fitted

from ...estimators.linear_model import dense_coefficients
from ...estimators.multiclass.members import MAX_LOG_ODDS
from ...losses import link_of
from ...problem.traits import EVERY_LOSS
from .onnx_graph import DOUBLE, INTEGER, OnnxGraph
from .schema import is_ours

LARGEST_BYTES = 2**31 - 2**26  # a protocol buffer holds 2 GiB


def coefficients(model: Any) -> tuple[NDArray[Any], NDArray[Any]]:
    """A row of weights and an intercept for each margin. Refuses a model that cannot be exported."""
    if not is_ours(model) or not is_ours(member := getattr(model, "estimator", model)):
        advice = " Convert a pipeline with skl2onnx.to_onnx." if hasattr(model, "steps") else ""
        raise ValueError(f"to_onnx takes fastconvex's own estimators, not {model!r}.{advice}")
    check_is_fitted(model, "coef_" if isinstance(model, RegressorMixin) else "classes_")
    if hasattr(member, "estimator"):
        raise ValueError("to_onnx cannot export one multiclass wrapper inside another.")
    coef, intercept = (
        (dense_coefficients(model), model.intercept_) if member is model else (model._coef, model._intercept)
    )
    if coef.nbytes > LARGEST_BYTES:
        raise ValueError(f"The coefficients take {coef.nbytes / 2**30:.1f} GiB, and ONNX holds under 2.")
    return coef, np.broadcast_to(intercept, len(coef)).astype(np.float64)


def plain_classes(model: Any) -> NDArray[Any]:
    """The model's classes, in a type that every runtime has."""
    plain = np.array(model.classes_.tolist())
    types = {"b": np.bool_, "i": np.int64, "f": np.float64}
    return (
        plain.astype(types[plain.dtype.kind])
        if plain.dtype.kind in types
        else plain.astype(str).astype(object)
    )


def is_multilabel(model: Any) -> bool:
    return getattr(model, "multilabel_", False)


def is_binary(model: Any) -> bool:
    return len(model.classes_) == 2 and not is_multilabel(model)


def means(graph: OnnxGraph, model: Any, margins: str) -> str:
    """A regressor's predictions, with a column for each output."""
    return graph.apply("Exp", margins) if EVERY_LOSS[model._loss].link == "log" else margins


def labels_and_scores(graph: OnnxGraph, model: Any, margins: str, classes: NDArray[Any]) -> tuple[str, str]:
    """The results of `predict`, with the labels taken from `classes`, and of `decision_function`."""
    scores = _scores(graph, model, margins)
    if is_binary(model):
        scores = graph.apply("Squeeze", scores, [1])
    if is_binary(model) or is_multilabel(model):
        places = graph.apply("Cast", graph.apply("Greater", scores, 0.0), to=INTEGER)
    else:
        places = graph.apply("ArgMax", scores, axis=1, keepdims=0)
    return places if is_multilabel(model) else graph.apply("Gather", classes, places), scores


def _scores(graph: OnnxGraph, model: Any, margins: str) -> str:
    """For one-vs-one, a class's votes plus s / (3 (|s| + 1)), where s is the sum of its margins."""
    if getattr(model, "_norms", None) is not None:
        return graph.apply("Div", margins, model._norms)
    if not hasattr(model, "_precedence"):
        return margins
    precedence, count = model._precedence.astype(np.float64), len(model.classes_)
    if count == 2:
        is_draw = graph.apply("Sub", 1.0, graph.apply("Abs", graph.apply("Sign", margins)))
        return graph.apply(
            "Add", margins, graph.apply("Mul", is_draw, 1e-300 * (precedence[1] - precedence[0]))
        )
    by_class = _by_class(graph, margins, count)
    net_wins = graph.total(graph.apply("Sign", by_class), 2)
    votes, sums = graph.apply("Div", graph.apply("Add", net_wins, count - 1.0), 2.0), graph.total(by_class, 2)
    squeezed = graph.apply(
        "Div", sums, graph.apply("Mul", graph.apply("Add", graph.apply("Abs", sums), 1.0), 3.0)
    )
    return _with_ties_broken(graph, graph.apply("Add", votes, squeezed), precedence)


def _with_ties_broken(graph: OnnxGraph, standings: str, precedence: NDArray[Any]) -> str:
    def leaders(values: str) -> str:
        top = graph.apply("Sub", graph.largest(values, 1), 1e-12)
        return graph.apply("Cast", graph.apply("GreaterOrEqual", values, top), to=DOUBLE)

    leads = leaders(standings)
    is_tied = graph.apply("Cast", graph.apply("Greater", graph.total(leads, 1, keep=True), 1.0), to=DOUBLE)
    favourite = leaders(graph.apply("Mul", leads, precedence + 1))
    return graph.apply("Add", standings, graph.apply("Mul", favourite, graph.apply("Mul", is_tied, 1e-9)))


def _by_class(graph: OnnxGraph, by_pair: str, count: int) -> str:
    """Rows x classes x opponents: each pair's value, in favour of the class."""
    pairs = np.zeros((count, count), np.int64)
    pairs[np.triu_indices(count, 1)] = np.arange(count * (count - 1) // 2)
    others = ~np.eye(count, dtype=bool)
    signs = np.where(np.tri(count), 1.0, -1.0)[others].reshape(count, -1)
    return graph.apply(
        "Mul", graph.apply("Gather", by_pair, (pairs + pairs.T)[others].reshape(count, -1), axis=1), signs
    )


def probabilities(graph: OnnxGraph, model: Any, margins: str) -> str:
    count, is_wrapper = len(model.classes_), hasattr(model, "estimator")
    sigmoids = getattr(model, "_sigmoids", None)
    odds = margins
    if link_of(getattr(getattr(model, "estimator", model), "loss", None)) == "linear":
        if not is_wrapper:
            return _huber_probabilities(graph, margins, count)
        odds = _huber_log_odds(graph, margins)
    if sigmoids is not None:
        odds = graph.apply("Add", graph.apply("Mul", margins, sigmoids[:, 0]), sigmoids[:, 1])
    if is_multilabel(model):
        return graph.apply("Exp", graph.log_sigmoid(odds))
    if count == 2:
        return graph.apply("Exp", graph.log_sigmoid(graph.apply("Mul", odds, [-1.0, 1.0])))
    if hasattr(model, "_precedence"):
        return graph.apply("Softmax", _coupled(graph, odds, count), axis=1)
    is_softmax = sigmoids is None and getattr(model, "multi_class", "ovr") != "ovr"
    return graph.apply("Softmax", odds if is_softmax else graph.log_sigmoid(odds), axis=1)


def _coupled(graph: OnnxGraph, log_odds: str, count: int) -> str:
    """-log(1 + the sum of the odds against each class)."""
    against = graph.apply("Neg", _by_class(graph, log_odds, count))
    top = graph.largest(against, 2)
    rest = graph.apply("Log", graph.total(graph.apply("Exp", graph.apply("Sub", against, top)), 2))
    return graph.log_sigmoid(graph.apply("Neg", graph.apply("Add", graph.apply("Squeeze", top, [2]), rest)))


def _huber_log_odds(graph: OnnxGraph, margins: str) -> str:
    within = graph.clipped(margins, 1.0)
    odds = graph.apply("Div", graph.apply("Add", 1.0, within), graph.apply("Sub", 1.0, within))
    return graph.clipped(graph.apply("Log", odds), MAX_LOG_ODDS)


def _huber_probabilities(graph: OnnxGraph, margins: str, count: int) -> str:
    signed = graph.apply("Mul", margins, [-1.0, 1.0]) if count == 2 else margins
    shares = graph.apply("Add", graph.clipped(signed, 1.0), 1.0)
    shares = graph.apply("Max", shares, 1e-300)  # if no class has any, all are equally likely
    return graph.apply("Div", shares, graph.total(shares, 1, keep=True))
