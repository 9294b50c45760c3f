"""Places where something happens inside a formula: a branch turns, or an inner quantity is zero.

A kink or a narrow bump has almost no volume, so no random point would find it.
"""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from ..._kernels.arrays import Floats
from ..graph import algebra
from ..graph.calculus import branches, derivative
from ..graph.expression import Expr, walk
from ..graph.floats import FloatProgram
from ..proving.switches import switches
from .region import Region

_MOST_SWITCHES = 100


def kinks(expr: Expr) -> list[Expr]:
    """Quantities that are zero on a kink."""
    nodes = walk([expr])
    ties = [branches(node)[0] for node in nodes if node.op in ("max", "min")]
    tips = [base for node in nodes if node.op == "product" for base, p in node.pairs if p.q != 1]
    return _may_vanish([*ties, *tips, *islice(switches(expr), _MOST_SWITCHES)])


def inner_quantities(expr: Expr) -> list[Expr]:
    args = [arg for node in walk([expr]) if node.op != "sum" for arg in node.args]
    centred = [algebra.combine(arg.pairs) for arg in args if arg.op == "sum" and arg.degree > 1]
    return _may_vanish([*args, *centred])


def _may_vanish(exprs: list[Expr]) -> list[Expr]:
    return [each for each in dict.fromkeys(exprs) if each.mask and 0 in each.range.signs]


def zeros(
    expr: Expr, symbols: Sequence[Expr], region: Region, starts: Floats
) -> Iterator[tuple[Floats, Floats]]:
    """Where Newton's method leads from each start, and the gradient there. It may be only a low point."""
    used = [k for k, symbol in enumerate(symbols) if symbol.mask & expr.mask]
    program = FloatProgram([expr, *(derivative(expr, symbols[k]) for k in used)], symbols)
    points, slopes = starts, np.zeros_like(starts)
    with np.errstate(all="ignore"):
        for _ in range(3 if expr.degree == 1 and np.isinf([region.low, region.high]).all() else 70):
            table = program(points)
            slopes[:, used] = table[1:].T
            steps = -slopes * (table[0] / (slopes**2).sum(axis=1))[:, None]
            points, earlier = region.moved(points, np.nan_to_num(steps, posinf=0, neginf=0)), points
            if (np.abs(points - earlier) <= 2e-16 * np.abs(points)).all():
                break
    for k in np.sort(np.unique(points, axis=0, return_index=True)[1]):
        yield points[k], slopes[k]
