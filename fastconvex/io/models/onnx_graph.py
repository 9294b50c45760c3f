"""An ONNX graph, built an operator at a time."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ... import __version__

OPSET = 17  # onnx's own default is newer than ONNX Runtime accepts
ML_DOMAIN, ML_OPSET = "ai.onnx.ml", 2
INTEGER, FLOAT, DOUBLE, STRING = 7, 1, 11, 8  # the values of onnx.TensorProto.DataType


class OnnxGraph:
    """A graph in float64. A value is known by its name. Any other operand becomes a constant."""

    def __init__(self, opset: int = OPSET, prefix: str = "fastconvex") -> None:
        try:  # not at the top, so that `from fastconvex import *` works without it
            from onnx import helper, numpy_helper
        except ImportError as error:
            raise ImportError("to_onnx needs the extra [onnx]: pip install onnx") from error
        self._helper, self._tensor_of = helper, numpy_helper.from_array
        self.opset, self._prefix = opset, prefix  # the prefix keeps our names apart from the user's
        self._inputs: dict[str, Any] = {}
        self._outputs: list[Any] = []
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def apply(self, operator: str, *operands: Any, **attributes: Any) -> str:
        names = [operand if isinstance(operand, str) else self._constant(operand) for operand in operands]
        result = f"{self._prefix}/{operator}_{len(self.nodes)}"
        self.nodes.append(self._helper.make_node(operator, names, [result], **attributes))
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
        """The maximum along an axis, which is kept. The axis is an operand from opset 18 on."""
        if self.opset < 18:
            return self.apply("ReduceMax", x, axes=[axis])
        return self.apply("ReduceMax", x, [axis])

    def as_column(self, x: str) -> str:
        return self.apply("Cast", self.apply("Reshape", x, [-1, 1]), to=DOUBLE)

    def add_input(self, name: str, dtype: DTypeLike, columns: int | None = None) -> str:
        self._inputs[name] = self._rows_of(name, dtype, columns)
        return name

    def add_output(self, name: str, value: str, dtype: DTypeLike, columns: int | None) -> None:
        self.nodes.append(self._helper.make_node("Identity", [value], [name]))
        self._outputs.append(self._rows_of(name, dtype, columns))

    def finished(self, name: str, metadata: dict[str, str]) -> Any:
        helper = self._helper
        opsets = {"": self.opset} | {node.domain: ML_OPSET for node in self.nodes if node.domain}
        model = helper.make_model(
            helper.make_graph(self.nodes, name, list(self._inputs.values()), self._outputs, self.constants),
            opset_imports=[helper.make_opsetid(*opset) for opset in opsets.items()],
            ir_version=helper.find_min_ir_version_for([helper.make_opsetid("", self.opset)]),
            producer_name="fastconvex",
            producer_version=__version__,
        )
        helper.set_model_props(model, metadata)
        return model

    def _constant(self, value: Any) -> str:
        name = f"{self._prefix}/constant_{len(self.constants)}"
        self.constants.append(self._tensor_of(np.asarray(value), name))
        return name

    def _rows_of(self, name: str, dtype: DTypeLike, columns: int | None) -> Any:
        shape: list[str | int] = ["rows"] if columns is None else ["rows", columns]
        element = self._helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        return self._helper.make_tensor_value_info(name, element, shape)
