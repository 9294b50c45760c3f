"""A formula as a function of one flat vector, for the optimiser."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._kernels.arrays import Floats
from .checker import SECONDS, judge
from .domain import unproved_needs
from .graph.floats import FloatProgram
from .graph.printing import shorten
from .proving.signs import SignProver
from .reading.parser import parse
from .subject import Subject
from .variable import Point, Variable, declared
from .verdict import Verdict


class Differentiable:
    """`low` and `high` are the open bounds of each coordinate. Raises UndefinedError as `check` does."""

    def __init__(self, formula: str, variables: Mapping[str, Variable] | None = None) -> None:
        parsed = parse(formula, declared(variables))
        unproved_needs(parsed, SignProver(), SECONDS / 3)
        self._space = parsed.space
        self._subject = Subject(shorten(formula), parsed.space, parsed)
        self._program = FloatProgram([parsed.expr], parsed.symbols)
        self.low, self.high = self._space.low, self._space.high

    def flatten(self, point: Mapping[str, Any]) -> Floats:
        return self._space.flatten(point)

    def named(self, flat: Floats) -> Point:
        return self._space.named(flat)

    def value(self, flat: Floats) -> float:
        return float(self._program(np.asarray(flat, dtype=float)[None])[0, 0])

    def gradient(self, flat: Floats) -> Floats:
        """At a kink it is a subgradient."""
        return self._program.gradient(np.asarray(flat, dtype=float))

    def verdict(self) -> Verdict:
        return judge(self._subject)
