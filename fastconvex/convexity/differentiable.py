"""A formula as a function of one flat vector, for the optimiser."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._kernels.arrays import Floats
from .graph.floats import FloatProgram
from .proving.signs import SignProver
from .reading.parser import parse
from .variable import Point, Variable, declared


class Differentiable:
    """`low` and `high` are the open bounds of each coordinate."""

    def __init__(self, formula: str, variables: Mapping[str, Variable] | None = None) -> None:
        self._formula = parse(formula, declared(variables))
        expr, self._space = self._formula.expr, self._formula.space
        self._program = FloatProgram([expr], self._formula.symbols)
        self.low, self.high = self._space.low, self._space.high
        self.is_smooth = False
        with expr.graph.budget.allow(0.1):
            self.is_smooth = SignProver().is_smooth(expr)

    def flatten(self, point: Mapping[str, Any]) -> Floats:
        return self._space.flatten(point)

    def named(self, flat: Floats) -> Point:
        return self._space.named(flat)

    def value(self, flat: Floats) -> float:
        return float(self._program(np.asarray(flat, dtype=float)[None])[0, 0])

    def gradient(self, flat: Floats) -> Floats:
        """At a kink it is a subgradient."""
        return self._program.gradient(np.asarray(flat, dtype=float))
