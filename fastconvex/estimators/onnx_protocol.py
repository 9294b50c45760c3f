"""The methods that skl2onnx looks for in an estimator. ONNX is never imported before skl2onnx is."""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, Self


class OnnxConvertible:
    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        # skl2onnx's converters of ensembles ignore the methods below, and know only registered classes.
        if sys.modules.get("skl2onnx"):
            with suppress(ImportError):  # a mock or a broken skl2onnx must not prevent a fit
                from ..io.models.onnx_pipeline import register

                register(cls)
        return super().__new__(cls)

    def onnx_parser(self) -> Callable[..., Any]:
        """Return the function with which skl2onnx declares the model's outputs."""
        from ..io.models.onnx_pipeline import declare_outputs

        return partial(declare_outputs, self)

    def onnx_shape_calculator(self) -> Callable[..., None]:
        """Return the function with which skl2onnx sets the shapes of the model's outputs."""
        from ..io.models.onnx_pipeline import keep_shapes

        return keep_shapes

    def onnx_converter(self) -> Callable[..., None]:
        """Return the function with which skl2onnx adds the model's operators to a graph."""
        from ..io.models.onnx_pipeline import convert

        return convert
