"""An ONNX graph, built an operator at a time."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ... import __version__

try:
    from onnx import TensorProto, helper, numpy_helper
except ImportError as error:
    raise ImportError("to_onnx needs the extra [onnx]: pip install onnx") from error

OPSET, IR_VERSION = 17, 8  # onnx's own defaults are newer than onnxruntime accepts
ML_DOMAIN, ML_OPSET = "ai.onnx.ml", 2
INTEGER, FLOAT, DOUBLE, STRING = TensorProto.INT64, TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.STRING


class OnnxGraph:
    """A graph in float64. A value is known by its name. Any other operand becomes a constant."""

    def __init__(self, opset: int = OPSET, prefix: str = "fastconvex") -> None:
        self._opset, self._prefix = opset, prefix  # the prefix keeps our names apart from the user's
        self._inputs: dict[str, Any] = {}
        self._outputs: list[Any] = []
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def apply(self, operator: str, *operands: Any, **attributes: Any) -> str:
        names = [operand if isinstance(operand, str) else self._constant(operand) for operand in operands]
        result = f"{self._prefix}/{operator}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [result], **attributes))
        return result

    def log_sigmoid(self, x: str) -> str:
        """min(x, 0) - log(1 + exp(-|x|)), which cannot overflow."""
        small = self.apply("Exp", self.apply("Neg", self.apply("Abs", x)))
        return self.apply("Sub", self.apply("Min", x, 0.0), self.apply("Log", self.apply("Add", small, 1.0)))

    def clipped(self, x: str, size: float) -> str:
        return self.apply("Max", self.apply("Min", x, float(size)), -float(size))

    def total(self, x: str, axis: int, keep: bool = False) -> str:
        return self.apply("ReduceSum", x, [axis], keepdims=int(keep))

    def largest(self, x: str, axis: int) -> str:
        """It keeps the axis, which has been an operand since opset 18."""
        if self._opset < 18:
            return self.apply("ReduceMax", x, axes=[axis])
        return self.apply("ReduceMax", x, [axis])

    def as_column(self, x: str) -> str:
        return self.apply("Cast", self.apply("Reshape", x, [-1, 1]), to=DOUBLE)

    def take(self, name: str, dtype: DTypeLike, columns: int | None = None) -> str:
        self._inputs[name] = _rows_of(name, dtype, columns)
        return name

    def give(self, name: str, value: str, dtype: DTypeLike, columns: int | None) -> None:
        self.nodes.append(helper.make_node("Identity", [value], [name]))
        self._outputs.append(_rows_of(name, dtype, columns))

    def finished(self, name: str, metadata: dict[str, str]) -> Any:
        opsets = {"": self._opset} | {node.domain: ML_OPSET for node in self.nodes if node.domain}
        model = helper.make_model(
            helper.make_graph(self.nodes, name, list(self._inputs.values()), self._outputs, self.constants),
            opset_imports=[helper.make_opsetid(*opset) for opset in opsets.items()],
            ir_version=IR_VERSION,
            producer_name="fastconvex",
            producer_version=__version__,
        )
        helper.set_model_props(model, metadata)
        return model

    def _constant(self, value: Any) -> str:
        name = f"{self._prefix}/constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name


def _rows_of(name: str, dtype: DTypeLike, columns: int | None) -> Any:
    shape: list[str | int] = ["rows"] if columns is None else ["rows", columns]
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)
