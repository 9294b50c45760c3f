"""The members of a family: the function at single values of its parameters, ready for a witness search."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import count
from typing import TYPE_CHECKING

import numpy as np

from ..._kernels.arrays import Floats
from ..graph.floats import FloatProgram
from ..graph.sign_sets import ONLY_ZERO
from ..limits import UndefinedError
from ..reading.formula import Formula, Need
from ..refuting.chords import Chords, ExactChords, SampledChords
from ..refuting.constrained import ConstrainedRegion
from ..refuting.region import Region
from ..variable import Parameter, Point, Space
from .constraints import is_open, within_range
from .restriction import NoInterior, Restriction

if TYPE_CHECKING:
    from ..subject import Subject

_MOST_DECADES = 30  # between a parameter's value and 1


class Member:
    """The function at these values of the parameters, in the symbols that the equations leave free.

    Raises NoInterior if no point is found that meets the constraints and `needs`.
    """

    def __init__(self, subject: "Subject", needs: Sequence[Need], values: Floats) -> None:
        self._subject, self._needs, space = subject, needs, subject.space
        self.restriction: Restriction | None = None
        self.region = Region(space.low, space.high)
        if subject.where.conditions or needs or len(values):
            restriction = Restriction.of(subject.where, values)
            if subject.formula:
                restriction = restriction.requiring(needs, restriction.copier(subject.formula))
            restriction = restriction.solved()
            inner = restriction.conditions
            if subject.formula and subject.formula.expr.has_jump:  # a witness may need the boundary
                inner = list(filter(is_open, inner))
            self.restriction = restriction = restriction.narrowed(inner)
            self.region = region_of(restriction, restriction.conditions)
            self._inputs = FloatProgram(restriction.inputs or [restriction.graph.zero], restriction.symbols)

    def inputs(self, point: Floats) -> Floats:
        """The values of all the variables and parameters, at a point in the free symbols."""
        return self._inputs(point[None])[:, 0] if self.restriction else point

    def named(self, point: Floats) -> Point:
        return self._subject.space.named(self.inputs(point))

    @cached_property
    def formula(self) -> Formula | None:
        """The formula in the free symbols. Its needs are all the conditions, to be checked at each point."""
        formula, restriction = self._subject.formula, self.restriction
        if not (formula and restriction):
            return formula and replace(formula, needs=[])
        bounds = [need for x in restriction.symbols for need in within_range(x)]

        def restricted(original: Formula, needs: Sequence[Need]) -> Formula:
            copy = restriction.copier(original)
            own = [need._replace(subject=copy(need.subject)) for need in needs]
            conditions = [*bounds, *restriction.conditions, *own]
            return Formula(copy(original.expr), original.space, restriction.symbols, conditions)

        widened = formula.widened and restricted(
            formula.widened, formula.widened.needs if self._needs else []
        )
        return replace(restricted(formula, []), widened=widened)

    def chords(self) -> Chords:
        if self.formula:
            return ExactChords.of(self.formula, self.formula.needs)
        function = self._subject.function
        assert function is not None
        return SampledChords(lambda point: function(self.inputs(point)), self.region)


def region_of(restriction: Restriction, conditions: Sequence[Need]) -> Region:
    unsettled = [each for each in conditions if not each.subject.range.signs <= each.signs - ONLY_ZERO]
    if all(each.signs == ONLY_ZERO for each in unsettled):
        if any(not each.subject.range.signs & each.signs for each in unsettled):
            raise NoInterior
        return Region.of(restriction.symbols)
    if (region := ConstrainedRegion(restriction.symbols, unsettled)).inside is None:
        raise NoInterior
    return region


def members(subject: "Subject", needs: Sequence[Need]) -> Iterator[Member | None]:
    """Yield a member for one value of the parameters after another, or None if a value leaves no domain."""
    seen = set()
    for values in _parameter_values(subject.space):
        member = None
        if values.tobytes() not in seen:
            seen.add(values.tobytes())
            with suppress(NoInterior, UndefinedError):
                member = Member(subject, needs, values)
        yield member


def _parameter_values(space: Space) -> Iterator[Floats]:
    random, parameters = np.random.default_rng(0), space.parameters.values()
    for turn in count() if parameters else [0]:
        yield np.concatenate([[], *(_some_value(each, turn, random).ravel() for each in parameters)])


def _some_value(parameter: Parameter, turn: int, random: np.random.Generator) -> Floats:
    """A simple value on the first turn, then the bounds, and later very large and very small values."""
    low = -math.inf if parameter.low is None else parameter.low
    high = math.inf if parameter.high is None else parameter.high
    decades = min(turn // 4, _MOST_DECADES) * (turn > 8)
    size = float(f"1e{random.integers(-decades, decades + 1)}")
    near = [low, high, 0, low / 2 + high / 2, low + size, high - size, size / 10, -size / 10]
    plain = [2 * size, size, -size, size / 2, -2 * size, 3 * size]
    options = [each for each in dict.fromkeys(plain + near) if low <= each <= high and math.isfinite(each)]
    if turn in (1, 2, 3) and near[turn - 1] in options:  # each bound, and zero
        return np.full(parameter.shape, float(near[turn - 1]))
    if turn == 4 and len(parameter.shape) == 2:
        return np.clip(np.eye(*parameter.shape), low, high)
    if turn == 0:
        return random.choice(options[:5], parameter.shape) if parameter.shape else np.array(options[0])
    return random.choice(options, parameter.shape)
