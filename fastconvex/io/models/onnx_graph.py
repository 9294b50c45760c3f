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
INTEGER, DOUBLE = TensorProto.INT64, TensorProto.DOUBLE


class OnnxGraph:
    """A graph in float64. A value is known by its name. Any other operand becomes a constant."""

    def __init__(self, input_type: DTypeLike) -> None:
        self._input_type = input_type
        self._inputs: list[Any] = []
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._outputs: list[Any] = []

    def apply(self, operator: str, *operands: Any, **attributes: Any) -> str:
        names = [operand if isinstance(operand, str) else self._constant(operand) for operand in operands]
        result = f"{operator}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [result], **attributes))
        return result

    def log_sigmoid(self, x: str) -> str:
        """min(x, 0) - log(1 + exp(-|x|)), which cannot overflow."""
        small = self.apply("Exp", self.apply("Neg", self.apply("Abs", x)))
        return self.apply("Sub", self.apply("Min", x, 0.0), self.apply("Log", self.apply("Add", small, 1.0)))

    def clipped(self, x: str, size: float) -> str:
        return self.apply("Max", self.apply("Min", x, float(size)), -float(size))

    def total(self, x: str, axis: int, keep: bool = False) -> str:
        return self.apply("ReduceSum", x, [axis], keepdims=int(keep))

    def take(self, name: str, columns: int | None) -> str:
        self._inputs.append(_rows_of(name, self._input_type, columns))
        return self.apply("Cast", name, to=DOUBLE)

    def give(self, name: str, value: str, dtype: Any, columns: int | None) -> None:
        self._nodes.append(helper.make_node("Identity", [value], [name]))
        self._outputs.append(_rows_of(name, dtype, columns))

    def finished(self, name: str, metadata: dict[str, str]) -> Any:
        graph = helper.make_graph(self._nodes, name, self._inputs, self._outputs, self._constants)
        model = helper.make_model(
            graph,
            opset_imports=[helper.make_opsetid("", OPSET)],
            ir_version=IR_VERSION,
            producer_name="fastconvex",
            producer_version=__version__,
        )
        helper.set_model_props(model, metadata)
        return model

    def _constant(self, value: Any) -> str:
        self._constants.append(numpy_helper.from_array(np.asarray(value), f"constant_{len(self._constants)}"))
        return self._constants[-1].name


def _rows_of(name: str, dtype: Any, columns: int | None) -> Any:
    shape: list[str | int] = ["rows"] if columns is None else ["rows", columns]
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)
