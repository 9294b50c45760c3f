"""Our estimators as steps of a graph that skl2onnx builds, with the outputs of scikit-learn's own."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx.helper import get_attribute_value
from skl2onnx import get_model_alias, update_registered_converter
from skl2onnx.common import data_types as types
from sklearn.base import RegressorMixin

from ...estimators.inputs.columns import named_encoding
from ...runtime.messages import listed
from . import onnx_predictions as predictions
from .onnx_columns import margins_of_columns, refuse_free_text
from .onnx_ensembles import Output, output_for_ensemble
from .onnx_graph import DOUBLE, FLOAT, INTEGER, ML_DOMAIN, ML_OPSET, STRING, OnnxGraph

OLDEST_OPSET = 13  # the first in which Squeeze and ReduceSum take their axes as operands
CLASSIFIER_OPTIONS = {"zipmap": [True, False], "raw_scores": [True, False]}


def register(kind: type) -> None:
    """skl2onnx needs this to pass options to an estimator, and to convert it as a member of an ensemble."""
    try:
        get_model_alias(kind)  # a converter that the user has registered stays
    except RuntimeError:
        options = None if issubclass(kind, RegressorMixin) else CLASSIFIER_OPTIONS
        update_registered_converter(kind, _alias(kind), keep_shapes, convert, parser=_parse, options=options)


def declare_outputs(model: Any, scope: Any, inputs: list[Any]) -> list[Any]:
    width = len(predictions.coefficients(model)[0])
    register(type(model))
    has_doubles = any(isinstance(each.type, types.DoubleTensorType) for each in inputs)
    real = types.DoubleTensorType if has_doubles else types.FloatTensorType
    if isinstance(model, RegressorMixin):
        return [scope.declare_local_variable("variable", real([None, width]))]
    classes, is_multilabel = _classes(model, scope), predictions.is_multilabel(model)
    label = types.StringTensorType if classes.dtype == object else types.Int64TensorType
    wants_map = scope.get_options(model, {"zipmap": True})["zipmap"]
    if wants_map and hasattr(model, "predict_proba") and not is_multilabel:
        maps = types.SequenceType(types.DictionaryType(label([None]), types.FloatTensorType()))
        outputs = {"output_label": label([None]), "output_probability": maps}
    else:
        has_one_column = _second_output(model, scope) in ("positive probability", "positive score", "indices")
        width = 1 if has_one_column else len(classes)
        outputs = {
            "label": label([None, width] if is_multilabel else [None]),
            "probabilities": real([None, width]),
        }
    return [scope.declare_local_variable(*output) for output in outputs.items()]


def keep_shapes(operator: Any) -> None:
    """skl2onnx needs a function that sets the shapes, but `declare_outputs` has set them."""


def convert(scope: Any, operator: Any, container: Any) -> None:
    model = operator.raw_operator
    if getattr(model, "has_offset_", False):
        raise ValueError(
            f"{type(model).__name__} was fitted with an offset, which skl2onnx cannot pass on. "
            "Use fc.to_onnx."
        )
    if container.target_opset < OLDEST_OPSET:
        raise ValueError(f"{type(model).__name__} needs a target_opset of {OLDEST_OPSET} or more.")
    graph = OnnxGraph(container.target_opset, scope.get_unique_variable_name("fastconvex"))
    margins = _margins(graph, model, operator.inputs)
    if isinstance(model, RegressorMixin):
        results = [_as_type(graph, predictions.means(graph, model, margins), operator.outputs[0].type)]
    else:
        results = _classify(graph, model, margins, scope, operator.outputs[1].type)
    outputs = {result: output.full_name for result, output in zip(results, operator.outputs, strict=True)}
    container.initializers.extend(graph.constants)
    for node in graph.nodes:
        [result], version = node.output, ML_OPSET if node.domain else None
        attributes = {each.name: get_attribute_value(each) for each in node.attribute}
        container.add_node(
            node.op_type, list(node.input), outputs.get(result, result), node.domain, version, **attributes
        )
    if (last := container.nodes[-1]).op_type == "ZipMap":
        _replace_copies(container.nodes, last)


def _replace_copies(nodes: list[Any], zipmap: Any) -> None:
    """The converter of `GridSearchCV` copies each output with Identity, which cannot take maps."""
    for node in nodes:
        if node.op_type == "Identity" and node.input == zipmap.output:
            node.op_type, node.domain, node.input[0] = zipmap.op_type, zipmap.domain, zipmap.input[0]
            node.attribute.extend(zipmap.attribute)


def _alias(kind: type) -> str:
    return f"Fastconvex{kind.__name__}"


def _parse(scope: Any, model: Any, inputs: list[Any], custom_parsers: Any = None) -> list[Any]:
    """skl2onnx uses this in place of the model's `onnx_parser` once the class is registered."""
    operator = scope.declare_local_operator(_alias(type(model)), model)
    operator.inputs = inputs
    operator.outputs.extend(declare_outputs(model, scope, inputs))
    return operator.outputs


def _margins(graph: OnnxGraph, model: Any, inputs: list[Any]) -> str:
    """The inputs are a frame's columns, if they have the model's names, or else the features in order."""
    coef, intercept = predictions.coefficients(model)
    encoding, given = named_encoding(model), {each.raw_name: each for each in inputs}
    if encoding is not None:
        refuse_free_text(encoding)
        lacking = [column.name for column in encoding.columns if column.name not in given]
        if not lacking:
            values = {each.name: _cells(graph, each.kind, given[each.name]) for each in encoding.columns}
            has_singles = any(isinstance(each.type, types.FloatTensorType) for each in inputs)
            dtype = np.float32 if has_singles else np.float64
            return margins_of_columns(graph, encoding, values, coef, intercept, dtype)
        if encoding.has_categories:
            raise ValueError(
                f"{type(model).__name__} encodes categories itself, so it needs each column as an input, and "
                f"it lacks {listed(lacking)}. Put a OneHotEncoder in the pipeline, or use fc.to_onnx."
            )
    widths = [each.get_second_dimension() for each in inputs]
    if all(widths) and sum(widths) != coef.shape[1]:
        raise ValueError(f"{type(model).__name__} takes {coef.shape[1]} features, but gets {sum(widths)}.")
    blocks = [graph.apply("Cast", each.full_name, to=DOUBLE) for each in inputs]
    return graph.apply("Gemm", graph.apply("Concat", *blocks, axis=1), coef, intercept, transB=1)


def _cells(graph: OnnxGraph, kind: str, variable: Any) -> str:
    if kind == "number" or isinstance(variable.type, types.StringTensorType):
        return variable.full_name
    if not isinstance(variable.type, types.Int64TensorType | types.Int32TensorType):
        raise ValueError(f"The categories of {variable.raw_name!r} must come as strings or integers.")
    return graph.apply("Cast", variable.full_name, to=STRING)


def _classes(model: Any, scope: Any) -> NDArray[Any]:
    """skl2onnx casts the labels of an ensemble's member to integers."""
    classes = predictions.plain_classes(model)
    return np.arange(len(classes), dtype=np.int64) if output_for_ensemble(model, scope) else classes


def _second_output(model: Any, scope: Any) -> Output:
    """Outside an ensemble, it is that of skl2onnx's own linear classifiers."""
    if output := output_for_ensemble(model, scope):
        return output
    if not hasattr(model, "predict_proba"):
        return "positive score" if predictions.is_binary(model) else "scores"
    return "scores" if scope.get_options(model, {"raw_scores": False})["raw_scores"] else "probabilities"


def _classify(graph: OnnxGraph, model: Any, margins: str, scope: Any, kind: Any) -> list[str]:
    """The labels, and the second output."""
    classes, output = _classes(model, scope), _second_output(model, scope)
    labels, values = predictions.labels_and_scores(graph, model, margins, classes)
    if output in ("probabilities", "positive probability"):
        values = predictions.probabilities(graph, model, margins)
        values = values if output == "probabilities" else graph.apply("Gather", values, [1], axis=1)
    elif output in ("votes", "indices"):
        values = graph.apply("Reshape", labels, [-1, 1])
        values = graph.apply("Equal", values, classes) if output == "votes" else values
    elif predictions.is_binary(model):
        values = graph.apply("Mul", graph.as_column(values), [-1.0, 1.0] if output == "scores" else [1.0])
    if classes.dtype == object:
        keys = {"classlabels_strings": classes.tolist()}
    else:
        keys = {"classlabels_int64s": classes.astype(np.int64).tolist()}
        labels = graph.apply("Cast", labels, to=INTEGER)
    values = _as_type(graph, values, kind)
    is_map = isinstance(kind, types.SequenceType)
    return [labels, graph.apply("ZipMap", values, domain=ML_DOMAIN, **keys) if is_map else values]


def _as_type(graph: OnnxGraph, values: str, kind: Any) -> str:
    return graph.apply("Cast", values, to=DOUBLE if isinstance(kind, types.DoubleTensorType) else FLOAT)
