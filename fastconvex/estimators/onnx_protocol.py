"""The methods that skl2onnx looks for in an estimator. Nothing of ONNX is imported until it calls one."""

from collections.abc import Callable
from functools import partial
from typing import Any


class OnnxConvertible:
    def onnx_parser(self) -> Callable[..., Any]:
        """For skl2onnx: a function that declares the model's outputs."""
        from ..io.models.onnx_pipeline import declare_outputs

        return partial(declare_outputs, self)

    def onnx_shape_calculator(self) -> Callable[..., None]:
        """For skl2onnx: a function that sets the shapes of those outputs."""
        from ..io.models.onnx_pipeline import keep_shapes

        return keep_shapes

    def onnx_converter(self) -> Callable[..., None]:
        """For skl2onnx: a function that adds the model's operators to the graph."""
        from ..io.models.onnx_pipeline import convert

        return convert
