"""The Hessian in floating point, as a guide to where a function's curvature has the wrong sign."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any

import numpy as np

from ..._kernels.arrays import Floats
from ..graph.calculus import gradient
from ..graph.expression import Expr
from ..graph.floats import FloatProgram
from ..graph.precision import precisely
from ..limits import FormulaError
from ..proving.rational import RationalForm, factorise, simplified, univariate


class SymbolicHessian:
    """Evaluates exact second derivatives in floats. Raises FormulaError if they have no closed form."""

    def __init__(self, expr: Expr, symbols: Sequence[Expr]) -> None:
        places = {symbol: k for k, symbol in enumerate(symbols)}
        entries = {
            (places[x], places[y]): second
            for x, first in gradient(expr).items()
            for y, second in gradient(first).items()
            if places[x] <= places[y]
        } or {(0, 0): expr.graph.zero}
        if len(symbols) <= 2:  # a factorised form loses fewer digits
            entries = {place: simplified(entry) for place, entry in entries.items()}
        self._entries, self._size = list(entries.values()), len(symbols)
        self._rows, self._columns = np.array(list(entries)).T
        self._program = FloatProgram(self._entries, symbols)

    def hessians(self, points: Floats) -> Floats:
        matrices = np.zeros((len(points), self._size, self._size))
        entries = self._program(points).T
        matrices[:, self._rows, self._columns] = matrices[:, self._columns, self._rows] = entries
        return matrices

    @np.errstate(all="ignore")
    def lowest(self, points: Floats, sense: int, is_balanced: Any) -> tuple[Floats, Floats]:
        """The least eigenvalue of sense * Hessian at each point, and its direction.

        The eigenvalue is infinite where the Hessian is zero or not finite. Where `is_balanced`, the matrix is
        first scaled to a unit diagonal.
        """
        matrices = sense * self.hessians(points)
        sizes = np.sqrt(np.abs(np.diagonal(matrices, axis1=1, axis2=2)))
        scales = np.where(np.reshape(is_balanced, (-1, 1)) & (sizes > 0), 1 / sizes, 1)
        matrices *= scales[:, :, None] * scales[:, None, :]
        is_usable: Any = np.isfinite(matrices).all(axis=(1, 2)) & matrices.any(axis=(1, 2))
        values, vectors = np.linalg.eigh(np.where(is_usable[:, None, None], matrices, 0))
        return np.where(is_usable, values[:, 0], np.inf), vectors[:, :, 0] * scales

    def between_roots(self) -> Iterator[float]:
        """For one symbol, yield points beside the real roots of the polynomial factors of f''."""
        roots: list[float] = []
        with suppress(FormulaError):
            form = RationalForm(self._entries[0])
            for factor, _ in factorise(form.reduced.top)[1]:
                used = [k for k, degree in enumerate(factor.degrees()) if degree > 0]
                if len(used) == 1 and form.generators[used[0]].op == "symbol":
                    found = precisely(univariate(factor, used[0]).numer().complex_roots)
                    roots += [float(root.real) for root, _ in found if root.imag == 0]
        roots.sort()
        yield from (a / 2 + b / 2 for a, b in pairwise(roots))
        yield from (root * factor for root in roots for factor in (0.5, 2))
