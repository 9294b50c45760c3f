"""Expressions in Arb's ball arithmetic: the result holds the true value, or is NaN."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from flint import arb, arb_mat, ctx

from .expression import Expr, walk

_NAN = arb.nan()


@contextmanager
def precision(bits: int) -> Iterator[None]:
    usual, ctx.prec = ctx.prec, bits
    try:
        yield
    finally:
        ctx.prec = usual


class BallProgram:
    """Evaluates `roots` at a point whose coordinates are `symbols`, in flint's current precision."""

    def __init__(self, roots: Sequence[Expr], symbols: Sequence[Expr]) -> None:
        self._roots, self._symbols = roots, symbols
        self._steps = [node for node in walk(roots) if node.op != "symbol"]

    def __call__(self, point: Sequence[Any]) -> list[arb]:
        self._roots[0].graph.budget.check()
        values = dict(zip(self._symbols, map(arb, point), strict=True))
        for node in self._steps:
            values[node] = _value(node, [values[arg] for arg in node.args])
        return [values[root] for root in self._roots]


def _value(node: Expr, args: list[arb]) -> arb:
    if node.op in ("number", "sum"):
        total = arb(node.constant)
        for arg, weight in zip(args, node.numbers, strict=True):
            total += arg * weight
        return total
    if node.op == "where":
        return args[1] if args[0] > 0 else args[2] if args[0] <= 0 else _NAN
    if not all(arg.is_finite() for arg in args):
        return _NAN
    match node.op:
        case "product":
            total = arb(1)
            for arg, exponent in zip(args, node.numbers, strict=True):
                total *= _power(arg, exponent)
            return total
        case "pi":
            return arb.pi()
        case "abs":
            return abs(args[0])
        case "max" | "min":
            pick: Any = max if node.op == "max" else min
            return pick(arg.lower() for arg in args).union(pick(arg.upper() for arg in args))
        case "spectral":
            rows = int(node.constant.p)
            return _spectral_norm(arb_mat(rows, len(args) // rows, args))
    return getattr(args[0], node.op)()


def _power(base: arb, exponent: Any) -> arb:
    if exponent == 1:
        return base
    if exponent.q == 1 and exponent > 0 and base.contains(0):  # for which Arb would give NaN
        return arb(0, base.abs_upper() ** int(exponent.p))
    return base ** int(exponent.p) if exponent.q == 1 else base ** arb(exponent)


def _spectral_norm(matrix: arb_mat) -> arb:
    """For a Gram matrix G of order n, the k-th root of trace(G^k) is 1 to n^(1/k) times its norm."""
    order = min(matrix.nrows(), matrix.ncols())
    gram = matrix * matrix.transpose() if order == matrix.nrows() else matrix.transpose() * matrix
    squarings = ctx.prec // (2 + order.bit_length())
    for _ in range(squarings):
        gram = gram * gram
    trace, root = gram.trace(), arb(2) ** -(squarings + 1)
    return trace if trace.is_zero() else ((trace / order) ** root).union(trace**root)
