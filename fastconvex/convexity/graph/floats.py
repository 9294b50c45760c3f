"""Evaluates expressions in floating point, at many points at once. This guides searches, never proofs."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._kernels.arrays import Floats
from .atoms import ATOMS
from .expression import Expr, walk
from .interval import to_float

_SLOPES: dict[str, Any] = {
    "exp": np.exp,
    "log": np.reciprocal,
    "sin": np.cos,
    "cos": lambda x: -np.sin(x),
    "sinh": np.cosh,
    "cosh": np.sinh,
    "tanh": lambda x: np.cosh(x) ** -2.0,
    "abs": np.sign,
}
_MOST_CELLS = 4_000_000  # of the table of every node at every point


class _Instruction:
    """One node's operation. Logarithms of sums are fused where the plain form would lose accuracy."""

    def __init__(self, node: Expr, rows: dict[Expr, int]) -> None:
        self.op, self.row, self.constant = node.op, rows[node], to_float(node.constant)
        self.node, args, numbers = node, node.args, node.numbers
        if node.op == "log" and (total := args[0]).op == "sum":
            is_positive = total.constant >= 0 and all(weight > 0 for weight in total.numbers)
            if is_positive and all(term.op == "exp" for term in total.args):  # the sum could overflow
                self.op, self.constant = "logsumexp", to_float(total.constant)
                args, numbers = tuple(term.args[0] for term in total.args), total.numbers
            elif total.constant == 1:
                self.op, args, numbers = "log1p", total.args, total.numbers
        self.args = np.array([rows[arg] for arg in args], dtype=np.intp)
        self.numbers = np.array([to_float(number) for number in numbers])

    def value(self, args: Floats) -> Any:
        """`args` has a row for each argument and a column for each point."""
        match self.op:
            case "number" | "parameter":
                return self.constant
            case "pi":
                return np.pi
            case "sum":
                return self.numbers @ args + self.constant
            case "product":
                return (args ** self.numbers[:, None]).prod(axis=0)
            case "power":
                return args[0] ** args[1]
            case "log1p":
                return np.log1p(self.numbers @ args)
            case "logsumexp":
                total = np.logaddexp.reduce(args + np.log(self.numbers)[:, None], axis=0)
                return np.logaddexp(total, np.log(self.constant))
            case "max" | "min":
                return getattr(args, self.op)(axis=0)
            case "where":
                return np.where(args[0] > 0, args[1], np.where(args[0] <= 0, args[2], np.nan))
        if self.op in ATOMS:
            finite = np.isfinite(args).all(axis=0)  # LAPACK fails on infinities and NaN
            return np.where(finite, ATOMS[self.op].value(self.node, np.where(finite, args, 0)), np.nan)
        return getattr(np, self.op)(args[0])

    def slopes(self, args: Floats, value: float) -> Any:
        """The partial derivative with respect to each argument, at one point."""
        match self.op:
            case "sum":
                return self.numbers
            case "product":
                powers = args**self.numbers
                own = np.where((args == 0) & (self.numbers < 1), 0, self.numbers * args ** (self.numbers - 1))
                before = np.cumprod(np.append(1, powers[:-1]))
                return own * before * np.cumprod(np.append(1, powers[:0:-1]))[::-1]
            case "power":
                return np.array([args[1] * value / args[0] if args[0] else 0.0, 0.0])
            case "log1p":
                return self.numbers / (1 + self.numbers @ args)
            case "logsumexp":
                return self.numbers * np.exp(args - value)
            case "max" | "min":
                return (args == value) / np.count_nonzero(args == value)
            case "where":
                return np.array([0.0, args[0] > 0, args[0] <= 0])
        if self.op in ATOMS:
            return ATOMS[self.op].gradient(self.node, args) if np.isfinite(args).all() else args * np.nan
        return _SLOPES[self.op](args)


class FloatProgram:
    """Evaluates `roots` at points whose coordinates are `symbols`. An undefined value is NaN or infinite."""

    def __init__(self, roots: Sequence[Expr], symbols: Sequence[Expr]) -> None:
        given = set(symbols)
        steps = [node for node in walk(roots) if node.op != "symbol" and node not in given]
        rows = {node: row for row, node in enumerate([*symbols, *steps])}
        self._instructions = [_Instruction(node, rows) for node in steps]
        self._roots, self._height = [rows[root] for root in roots], len(rows)
        self._budget = roots[0].graph.budget

    def __call__(self, points: Floats) -> Floats:
        """Return an array with a row for each root, and a column for each row of `points`."""
        batches = np.array_split(points, 1 + len(points) * self._height // _MOST_CELLS)
        return np.hstack([self._table(batch)[self._roots] for batch in batches])

    @np.errstate(all="ignore")
    def gradient(self, point: Floats) -> Floats:
        """The gradient of the first root, by reverse-mode differentiation. At a kink it is a subgradient."""
        values = self._table(point[None])[:, 0]
        adjoints = np.zeros(self._height)
        adjoints[self._roots[0]] = 1
        for step in reversed(self._instructions):
            if adjoints[step.row] != 0 and len(step.args):
                slopes = step.slopes(values[step.args], values[step.row])
                np.add.at(adjoints, step.args, np.where(slopes == 0, 0, adjoints[step.row] * slopes))
        return adjoints[: len(point)]

    @np.errstate(all="ignore")
    def _table(self, points: Floats) -> Floats:
        table = np.empty((self._height, len(points)))
        table[: points.shape[1]] = points.T
        if len(points):
            for step in self._instructions:
                self._budget.tick()
                table[step.row] = step.value(table[step.args])
        return table
