"""`to_onnx`: a fitted estimator's predictions as a graph of standard operators."""

import json
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from sklearn.base import RegressorMixin

from ...encoding.encoding import Encoding
from ...estimators.inputs.columns import given_names, named_encoding
from ...runtime import arguments
from . import onnx_predictions as predictions
from .onnx_columns import (
    REGEX_OPSET,
    margins_of_columns,
    missing_string,
    needs_regex,
    refuse_free_text,
    unused_name,
)
from .onnx_graph import DOUBLE, OPSET, OnnxGraph

CLASSIFIER_OUTPUTS = ("label", "probabilities", "scores")


def to_onnx(model: Any, *, dtype: DTypeLike = np.float64, raw_columns: bool | None = None) -> Any:
    """Export a fitted estimator to ONNX, so that it can predict without Python.

    A regressor's graph has the output `prediction`. A classifier's graph has `label`, then `probabilities`
    if the model has `predict_proba`, and then `scores`, which is the result of `decision_function`.
    A model that was fitted with an offset takes the offset as an input too.

    The graph always computes in float64. It uses opset 17, or opset 20 if it has to recognise other
    spellings of a file's categories. To export a `Pipeline`, use skl2onnx.

    Parameters
    ----------
    model : estimator
        Any fitted estimator of fastconvex.
    dtype : {float64, float32}, default=float64
        The type of the numeric inputs.
    raw_columns : bool, optional
        If True, the graph has an input for each of a table's columns, and it fills in missing values and
        encodes categories as the model does. If False, it takes the matrix `X` of features, as `read_table`
        gives it. The default is True only for a model that was fitted on a frame with text or categories.

    Returns
    -------
    onnx.ModelProto
        The graph. Its `SerializeToString()` returns the content of a .onnx file.
    """
    coef, intercept = predictions.coefficients(model)
    if np.dtype(dtype) not in (np.float32, np.float64):
        raise ValueError(f"dtype must be float64 or float32, not {np.dtype(dtype)}.")
    encoding, width = _encoding_to_include(model, raw_columns), len(coef) if len(coef) > 1 else None
    graph = OnnxGraph(REGEX_OPSET if encoding and needs_regex(encoding) else OPSET)
    metadata: dict[str, Any] = {"feature_names": list(given_names(model) or ())}
    has_offset, offsets = getattr(model, "has_offset_", False), []
    if encoding:
        metadata["columns"] = columns = _described_columns(model, encoding)
        values = {
            name: graph.add_input(column["input"], object if "missing" in column else dtype)
            for name, column in columns.items()
        }
        margins = margins_of_columns(graph, encoding, values, coef, intercept, dtype)
        offsets = _offsets_of_columns(graph, encoding, values) if has_offset else []
    else:
        X = graph.apply("Cast", graph.add_input("X", dtype, coef.shape[1]), to=DOUBLE)
        margins = graph.apply("Gemm", X, coef, intercept, transB=1)
    if has_offset and not offsets:
        given = graph.add_input("offset", dtype, width)
        offsets = [graph.apply("Cast", given, to=DOUBLE) if width else graph.as_column(given)]
    for offset in offsets:
        margins = graph.apply("Add", margins, offset)
    if isinstance(model, RegressorMixin):
        means = predictions.means(graph, model, margins)
        graph.add_output(
            "prediction", means if width else graph.apply("Squeeze", means, [1]), np.float64, width
        )
    else:
        metadata = {"classes": predictions.plain_classes(model).tolist()} | metadata
        _classify(graph, model, margins)
    return graph.finished(type(model).__name__, {key: json.dumps(value) for key, value in metadata.items()})


def _encoding_to_include(model: Any, raw_columns: bool | None) -> Encoding | None:
    encoding = named_encoding(model)
    if raw_columns is None:  # an encoding with a target came from `read_table`, which can give the matrix X
        raw_columns = encoding is not None and encoding.has_categories and encoding.target is None
    if not arguments.flag("raw_columns", raw_columns):
        return None
    if encoding is None:
        raise ValueError(
            f"raw_columns=True needs named columns, and {type(model).__name__} was fitted without them."
        )
    refuse_free_text(encoding)
    return encoding


def _described_columns(model: Any, encoding: Encoding) -> dict[str, dict[str, str]]:
    """The `input` that takes each column and, if it has categories, the string for a `missing` cell."""
    names = [column.name for column in encoding.columns]
    reserved = {"", "prediction"} if isinstance(model, RegressorMixin) else {"", *CLASSIFIER_OUTPUTS}
    if getattr(model, "has_offset_", False):
        names += encoding.offset_columns
        reserved |= set() if encoding.offset_columns else {"offset"}
    taken, columns = reserved | set(names), {}
    for name in names:
        columns[name] = {"input": unused_name(name, taken) if name in reserved else name}
    for column in encoding.columns:
        if column.kind == "category":
            columns[column.name]["missing"] = missing_string(column)
    return columns


def _offsets_of_columns(graph: OnnxGraph, encoding: Encoding, values: dict[str, str]) -> list[str]:
    offsets = [] if encoding.offset is None else [graph.as_column(values[encoding.offset])]
    if encoding.exposure is not None:
        offsets.append(graph.apply("Log", graph.as_column(values[encoding.exposure])))
    return offsets


def _classify(graph: OnnxGraph, model: Any, margins: str) -> None:
    classes = predictions.plain_classes(model)
    labels, scores = predictions.labels_and_scores(graph, model, margins, classes)
    graph.add_output(
        "label", labels, classes.dtype, len(classes) if predictions.is_multilabel(model) else None
    )
    if hasattr(model, "predict_proba"):
        graph.add_output(
            "probabilities", predictions.probabilities(graph, model, margins), float, len(classes)
        )
    graph.add_output("scores", scores, float, None if predictions.is_binary(model) else len(classes))
