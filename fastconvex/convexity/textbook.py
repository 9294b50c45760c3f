"""The chord inequality and the first- and second-order conditions, each tried at random points.

The worst cases are picked in floating point. One counts as a violation only when a chord confirms it: in ball
arithmetic for a formula, and by far more than the measured rounding for any other function.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import combinations_with_replacement
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from .._kernels.arrays import Floats
from .checker import SECONDS, is_defined
from .limits import MAX_DIMENSION, MAX_SAMPLES, FormulaError
from .refuting.hessian import SymbolicHessian
from .refuting.region import Region
from .semidefinite import is_psd
from .subject import Subject, subject_of
from .variable import Point, Variable, show_point

Variables = Mapping[str, Variable] | None
_MOST_CONFIRMATIONS = 12  # in one batch of points
_MOST_HESSIAN_ENTRIES = 200_000  # in one batch
_LARGEST_FOR_DIFFERENCES = 100


@dataclass(frozen=True, eq=False)
class WorstCase:
    """The sample that came closest to breaking a condition for convexity, or broke it most.

    Print it to read what it shows.

    Attributes
    ----------
    violated : bool
        True refutes convexity. False proves nothing.
    slack : float
        The margin by which the condition holds at the sample. It is negative if the condition is violated.
    points : tuple of dict
        For `check_chords`, the two ends of the chord. For `check_tangents`, the point of tangency and the
        point at which the tangent was compared. For `check_hessian`, the one point.
    direction : dict or None
        For a violation that `check_hessian` finds, a unit vector along which the curvature is negative.
    """

    violated: bool
    slack: float
    points: tuple[Point, ...]
    direction: Point | None
    _text: str = field(repr=False)

    def __bool__(self) -> bool:
        raise TypeError("A worst case is not true or false. Use its violated attribute.")

    def __str__(self) -> str:
        return self._text


class _Case(NamedTuple):
    slack: float
    points: tuple[Floats, ...]
    direction: Floats | None = None


def check_chords(
    function: Any, variables: Variables = None, *, samples: int = 200, random_state: Any = 0
) -> WorstCase:
    """Test `f((a + b) / 2) <= (f(a) + f(b)) / 2` at random pairs of points.

    Parameters
    ----------
    function : str, callable, loss or Objective
        The function to test, as for `check`. It must be defined on the whole box.
    variables : dict of str to Variable, optional
        The shapes and bounds of the variables. Any other name is a real scalar.
    samples : int, default=200
        The number of random points. If all pass, as many very large and very small ones are tried.
    random_state : int, Generator or None, default=0
        The seed of the random points.

    Returns
    -------
    WorstCase
        The worst sample. A violation refutes convexity, and a pass proves nothing.
    """
    trial = _Trial(function, variables, samples, random_state)
    case = trial.worst(lambda points: trial.secants(points, 0.5, 0.5, 1))
    a, b = trial.shown(case)
    side = "above" if case.slack < 0 else "below"
    detail = f"midway between ({a}) and ({b}) it lies {abs(case.slack):.3g} {side} the chord"
    return trial.report("chord inequality", case, detail)


def check_tangents(
    function: Any, variables: Variables = None, *, samples: int = 200, random_state: Any = 0
) -> WorstCase:
    """Test `f(b) >= f(a) + gradient(a) @ (b - a)` at random pairs of points.

    At a kink, the one-sided slope towards b is used.

    Parameters
    ----------
    function : str, callable, loss or Objective
        The function to test, as for `check`. It must be defined on the whole box.
    variables : dict of str to Variable, optional
        The shapes and bounds of the variables. Any other name is a real scalar.
    samples : int, default=200
        The number of random points. If all pass, as many very large and very small ones are tried.
    random_state : int, Generator or None, default=0
        The seed of the random points.

    Returns
    -------
    WorstCase
        The worst sample. A violation refutes convexity, and a pass proves nothing.
    """
    trial = _Trial(function, variables, samples, random_state)
    share = 2.0**-60 if trial.subject.formula else 2.0**-17  # a secant this short stands for the tangent
    case = trial.worst(lambda points: trial.secants(points, 2.0**-17, share, share))
    a, b = trial.shown(case)
    side = "below" if case.slack < 0 else "above"
    detail = f"at ({b}) it lies {abs(case.slack):.3g} {side} the tangent from ({a})"
    return trial.report("first-order condition", case, detail)


def check_hessian(
    function: Any, variables: Variables = None, *, samples: int = 200, random_state: Any = 0
) -> WorstCase:
    """Test whether the Hessian is positive semidefinite at random points.

    This test cannot see a kink or a jump, such as that of `-abs(x)`.

    Parameters
    ----------
    function : str, callable, loss or Objective
        The function to test, as for `check`. It must be defined on the whole box.
    variables : dict of str to Variable, optional
        The shapes and bounds of the variables. Any other name is a real scalar.
    samples : int, default=200
        The number of random points. If all pass, as many very large and very small ones are tried.
    random_state : int, Generator or None, default=0
        The seed of the random points.

    Returns
    -------
    WorstCase
        The worst sample. A violation refutes convexity, and a pass proves nothing.
    """
    trial = _Trial(function, variables, samples, random_state)
    hessians = _hessians(trial.subject, trial.values)
    case = trial.worst(lambda points: trial.curvatures(points, hessians))
    (place,) = trial.shown(case)
    if case.direction is None:
        detail = f"at ({place}) the Hessian's least eigenvalue is {case.slack:.3g}"
    else:
        along = show_point(trial.subject.space.named(case.direction.round(4)))
        detail = f"at ({place}) the second derivative along ({along}) is {case.slack:.3g}"
    if trial.subject.formula and trial.subject.formula.expr.has_kink and case.direction is None:
        detail += ". The function has kinks or jumps, which this test cannot see"
    return trial.report("second-order condition", case, detail)


class _Trial:
    def __init__(self, function: Any, variables: Variables, samples: int, random_state: Any) -> None:
        self.subject, self._samples = subject_of(function, variables), _checked_samples(samples)
        if not (space := self.subject.space).size:
            raise ValueError(f"{self.subject.name} has no variable to sample.")
        is_defined(self.subject)  # which raises at a point without a value
        self._chords, self._region = self.subject.chords(), Region(space.low, space.high, random_state)

    def values(self, points: Floats) -> Floats:
        values = self._chords.values(points)
        return values if self.subject.formula else self.subject.without_nan(points, values)

    def worst(self, cases_at: Callable[[Floats], Iterator[_Case]]) -> _Case:
        """The worst case at ordinary points or, if those all pass, at very large and small points too."""
        region, found = self._region, list[_Case]()
        ordinary = region.plain(self._samples, 2**20)
        is_inside = (region.low < (rounded := ordinary.round(3))) & (rounded < region.high)
        for points in np.where(is_inside, rounded, ordinary), region.wide(self._samples, 3):
            with np.errstate(all="ignore"):
                found += [case for case in cases_at(points[region.holds(points)]) if not np.isnan(case.slack)]
            if any(case.slack < 0 for case in found):
                break
        if not found:
            raise FormulaError(f"{self.subject.name} overflows at every sampled point. Narrow its bounds.")
        return min(found, key=lambda case: case.slack)

    def secants(self, points: Floats, rough_share: float, share: float, unit: float) -> Iterator[_Case]:
        """The depth of the function below random chords, at `share` of the way along, divided by `unit`.

        The chords are first screened in floating point, at `rough_share`.
        """
        others = np.roll(points, 1, axis=0) if len(points) > 1 else self._region.near(points, 1)
        is_near = np.arange(len(points))[:, None] % 4 == 3
        others = np.where(is_near, self._region.near(points, 1), others)
        a, between, b = (
            self.values(each) for each in (points, points + rough_share * (others - points), others)
        )
        slacks = (1 - rough_share) * a + rough_share * b - between
        slacks[(points == others).all(axis=1)] = np.nan
        for k in _suspects(slacks, np.abs(a) + np.abs(b)):
            excess = self._chords.excess(points[k], others[k], share)
            size = excess.size if excess.sign else min(excess.size, 0)
            yield _Case(0.0 - size / unit, (points[k], others[k]))

    def curvatures(self, points: Floats, hessians: Callable[[Floats], Floats]) -> Iterator[_Case]:
        points = points[: max(3, _MOST_HESSIAN_ENTRIES // self._region.size**2)]
        matrices = hessians(points)
        is_finite = np.isfinite(matrices).all(axis=(1, 2))
        points, matrices = points[is_finite], matrices[is_finite]
        values = np.linalg.eigvalsh(matrices)
        for k in _suspects(values[:, 0], np.abs(values[:, -1])):
            found = is_psd(matrices[k])
            if found.direction is not None and self._is_above_a_chord(points[k], found.direction):
                yield _Case(found.curvature, (points[k],), found.direction)
            else:
                yield _Case(max(found.curvature, 0.0), (points[k],))

    def _is_above_a_chord(self, centre: Floats, direction: Floats) -> bool:
        for step in max(np.abs(centre * direction).max(), 1) * 10.0 ** -np.arange(1, 10, 2):
            a, b = centre - step * direction, centre + step * direction
            if self._region.holds(a) and self._region.holds(b) and self._chords.excess(a, b).sign > 0:
                return True
        return False

    def shown(self, case: _Case) -> list[str]:
        return [show_point(self.subject.space.named(point)) for point in case.points]

    def report(self, condition: str, case: _Case, detail: str) -> WorstCase:
        name, named = self.subject.name, self.subject.space.named
        if case.slack < 0:
            text = f"{name} breaks the {condition}, so it is not convex: {detail}."
        else:
            text = f"{name} meets the {condition} at every sample, which is no proof. At worst, {detail}."
        direction = None if case.direction is None else named(case.direction)
        return WorstCase(case.slack < 0, case.slack, tuple(map(named, case.points)), direction, text)


def _checked_samples(samples: Any) -> int:
    if isinstance(samples, bool) or not isinstance(samples, Integral) or not 1 <= int(samples) <= MAX_SAMPLES:
        raise ValueError(f"samples must be a whole number from 1 to {MAX_SAMPLES:,}; got {samples!r}.")
    return int(samples)


def _suspects(slacks: Any, sizes: Floats) -> list[int]:
    """The indices of the lowest slacks, absolute and relative. The lowest absolute ones may be rounding."""
    usable = np.flatnonzero(np.isfinite(slacks))
    orders = (np.argsort(each[usable]) for each in (slacks, slacks / (sizes + 1e-300)))
    return list(dict.fromkeys(k for order in orders for k in usable[order[: _MOST_CONFIRMATIONS // 2]]))


def _hessians(subject: Subject, values: Callable[[Floats], Floats]) -> Callable[[Floats], Floats]:
    space = subject.space
    if subject.formula:
        with suppress(FormulaError), subject.formula.expr.graph.budget.allow(SECONDS):
            return SymbolicHessian(subject.formula.expr, subject.formula.symbols).hessians
    if space.size > (limit := MAX_DIMENSION if subject.objective else _LARGEST_FOR_DIFFERENCES):
        raise FormulaError(f"The Hessian would have {space.size:,} rows, and the limit here is {limit:,}.")
    if subject.objective:
        return lambda points: np.array([subject.objective.hessian(point) for point in points])

    def by_differences(points: Floats) -> Floats:
        room = np.minimum(points - space.low, space.high - points)
        steps = np.minimum(1e-4 * np.maximum(np.abs(points), 1), room / 100)
        matrices, axes = np.empty((len(points), space.size, space.size)), np.eye(space.size)
        for i, j in combinations_with_replacement(range(space.size), 2):
            corners = (
                p * q * values(points + steps * (p * axes[i] + q * axes[j])) for p in (1, -1) for q in (1, -1)
            )
            matrices[:, i, j] = matrices[:, j, i] = sum(corners) / (4 * steps[:, i] * steps[:, j])
        return matrices

    return by_differences
