"""A search guided by the formula: at kinks, bumps, edges and extreme scales, and by the Hessian.

A kink or a narrow bump has almost no volume, so no random point would find it. Newton's method finds the
*special points*, at which a branch changes or a subexpression is zero.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice

import numpy as np

from ..._kernels.arrays import Floats
from ..graph import algebra
from ..graph.calculus import branches, derivative
from ..graph.expression import Expr, walk
from ..graph.floats import FloatProgram
from ..graph.interval import to_float
from ..limits import FormulaError
from ..proving.matrices import quadratic_matrix
from ..proving.switches import switches
from .hessian import SymbolicHessian
from .region import Region
from .search import WitnessSearch

_MOST_TARGETS = 12  # of each kind, in one round
_MOST_SWITCHES = 100


class GuidedSearch:
    def __init__(self, search: WitnessSearch, expr: Expr, symbols: Sequence[Expr]) -> None:
        self._search, self._region, self._expr, self._symbols = search, search.region, expr, symbols
        self._count = int(np.clip(40_000 // len(symbols) ** 2, 4, 400))  # Hessians in one batch
        self._special_points: list[Floats] = []

    def round(self, seconds: float) -> None:
        """Try each strategy with fresh random points, for at most these seconds each."""
        ways: list[Callable[[], None]] = [
            self._along_eigenvectors, self._at_all_scales, self._at_kinks, self._at_bumps, self._downhill,
            self._in_balls_only,
        ]  # fmt: skip
        for way in ways:
            if self._search.wanted:
                self._expr.graph.budget.check()
                with self._expr.graph.budget.allow(seconds), suppress(FormulaError, RecursionError):
                    way()

    @cached_property
    def _hessian(self) -> SymbolicHessian:
        return SymbolicHessian(self._expr, self._symbols)

    def _along_eigenvectors(self) -> None:
        """Probe along the extreme eigenvectors of the quadratic terms, which needs no derivatives."""
        terms = [pair for pair in algebra.terms(self._expr)[0] if pair[0].degree == 2]
        if terms and (matrix := quadratic_matrix(quadratic := algebra.combine(terms))):
            rounded = np.nan_to_num([[to_float(entry) for entry in row[:-1]] for row in matrix[:-1]])
            used = [bool(symbol.mask & quadratic.mask) for symbol in self._symbols]
            for vector in np.linalg.eigh(rounded)[1].T[[0, -1]]:
                direction = np.zeros(len(used))
                direction[used] = vector
                self._search.probe(self._region.centre(), direction, stride=30)

    def _at_all_scales(self) -> None:
        for decades in (1, 3, 8, 20, 60, 300):
            self._search.try_wide_chords(max(self._count, 40), decades)
        if len(self._symbols) == 1:
            for place in self._hessian.between_roots():
                self._search.probe(np.array([place]), np.ones(1))
        for decades in (1, 3, 8, 20, 60, 300):
            self._at_wrong_curvature(self._region.wide(self._count, decades))

    def _zeros(self, targets: list[Expr], count: int) -> list[tuple[Floats, Floats]]:
        region = self._region
        found: list[tuple[Floats, Floats]] = []
        for k in region.random.permutation(len(targets))[:_MOST_TARGETS]:
            starts = np.vstack([region.plain(count), region.wide(count, 3), region.wide(count, 12)])
            found += zeros(targets[k], self._symbols, region, starts)
        return [found[k] for k in region.random.permutation(len(found))]

    def _at_kinks(self) -> None:
        for place, normal in self._zeros(_kinks(self._expr), 3):
            is_clear = np.isfinite(normal).all() and normal.any()
            self._special_points.append(place)
            direction = normal if is_clear else self._region.random.normal(size=len(place))
            for shift in (0, -0.25, 0.25) if self._expr.has_jump else (0,):  # a jump's two sides differ
                self._search.probe(place, direction, shift=shift)

    def _at_bumps(self) -> None:
        self._special_points += [place for place, _ in self._zeros(inner_quantities(self._expr), 2)]
        if self._special_points:
            self._at_wrong_curvature(np.array(self._special_points[-self._count :]))
            for _ in range(4):
                around = self._region.near(self._some_special(self._count), 16)
                self._at_wrong_curvature(around)
                self._search.try_chords(around, self._region.near(around, 16))

    def _some_special(self, count: int) -> Floats:
        return self._region.random.choice(self._special_points or [self._region.centre()], count)

    def _at_wrong_curvature(self, points: Floats) -> None:
        for sense in sorted(self._search.wanted):
            values, directions = self._hessian.lowest(points, sense, True)
            suspects = np.flatnonzero(values < -1e-13)
            tamest = suspects[np.argsort(np.abs(np.log(np.abs(points[suspects]) + 1e-3)).sum(axis=1))]
            chosen = [*tamest[:2], *suspects[:2]] or [k for k in [values.argmin()] if values[k] < 1e-13]
            for k in dict.fromkeys(chosen):
                if sense in self._search.wanted:
                    self._search.probe(points[k], directions[k], stride=2)

    def _downhill(self) -> None:
        """Lower the Hessian's least eigenvalue by greedy random walks, to find a small non-convex patch."""
        region, count = self._region, max(self._count // 8, 2)
        for sense in sorted(self._search.wanted):
            points = np.vstack([region.ordinary(count), region.wide(count, 3), self._some_special(count)])
            is_balanced = (np.arange(len(points)) % 2 == 0) & (region.size > 1)
            values = self._hessian.lowest(points, sense, is_balanced)[0]
            for turn in range(1, 121):
                trials = region.near(points, 1 + turn / 15)
                trial_values = self._hessian.lowest(trials, sense, is_balanced)[0]
                is_better = trial_values < values
                points[is_better], values[is_better] = trials[is_better], trial_values[is_better]
                if turn % 30 == 0:
                    self._at_wrong_curvature(points)
                    if sense not in self._search.wanted:
                        break

    def _in_balls_only(self) -> None:
        """Try random chords in ball arithmetic, for functions that overflow or cancel in floating point."""
        for decades in (1, 3, 8, 20, 60, 300):
            starts = self._region.wide(12, decades)
            for a, b in zip(starts, self._region.near(starts, 3), strict=True):
                if self._search.wanted:
                    self._search.try_chord(a, b)


def _kinks(expr: Expr) -> list[Expr]:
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
    """Run Newton's method for a zero from each start, and yield each end point with the gradient there.

    An end point need not be a zero.
    """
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
