"""The search for two members of a set whose midpoint is outside it.

Candidates are found in floating point, and confirmed in exact arithmetic.
"""

from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
from flint import fmpq

from ..._kernels.arrays import Floats
from ..graph.interval import to_float
from ..limits import processor_time
from ..reading.builder import decimal
from ..refuting.region import Region
from .constraints import Exact
from .pieces import LiftedSet

_TOL = 1e-11
_MOST_TURNS = 400
_BISECTIONS = 14
_LARGEST_FOR_PROJECTION = 200  # coordinates: a projection costs their cube, and cannot be interrupted


class _Member(NamedTuple):
    piece: LiftedSet
    z: Floats

    @property
    def x(self) -> Floats:
        return self.z[: self.piece.shown]


class SegmentSearch:
    def __init__(self, pieces: list[LiftedSet], region: Region) -> None:
        self._pieces, self._region, self._random = pieces, region, region.random
        self._members: list[_Member] = []
        self._outsiders: list[Floats] = []

    @np.errstate(all="ignore")
    def run(self, seconds: float) -> tuple[Floats, Floats] | None:
        deadline = processor_time() + seconds
        for turn in range(_MOST_TURNS):
            for a, b in self._pairs(turn):
                if processor_time() > deadline:
                    return None
                if a and b and not self._member(a.x / 2 + b.x / 2) and (ends := self._confirmed(a, b)):
                    return ends
        return None

    def _pairs(self, turn: int) -> Iterator[tuple[_Member | None, _Member | None]]:
        """Pair each new member with earlier ones, and with its reflections through points outside the set."""
        for target in self._targets(turn):
            if not (fresh := self._member(target)):
                self._outsiders.append(target)
                fresh = self._on_the_edge(target) if turn and self._members else None
            for member in filter(None, chain([fresh], self._projections(target, turn))):
                self._members.append(member)
                for other in [*self._members[-3:-1], *(self._some_member() for _ in range(3))]:
                    yield member, other
                for k in self._random.integers(len(self._outsiders), size=3) if self._outsiders else ():
                    yield member, self._member(2 * self._outsiders[k] - member.x)
            yield None, None  # lets the caller look at the clock

    def _targets(self, turn: int) -> Iterator[Floats]:
        region, random = self._region, self._random
        if turn == 0:
            yield region.centre()
        yield from region.plain(6, 8 if turn < 3 else 32)
        yield from region.wide(4, random.choice([1, 2, 4, 8]))
        for _ in range(4) if self._members else ():
            a, b = self._some_member().x, self._some_member().x
            yield a + random.uniform(-1, 2) * (b - a)
            yield region.near(a[None], 4)[0]

    def _on_the_edge(self, outsider: Floats) -> _Member:
        """Bisect to the boundary, since a shallow concavity shows only between boundary points."""
        member = self._some_member()
        for _ in range(_BISECTIONS):
            found = self._member(middle := member.x / 2 + outsider / 2)
            member, outsider = (found, outsider) if found else (member, middle)
        return member

    def _projections(self, target: Floats, turn: int) -> Iterator[_Member]:
        """Members near the target. Projections are costly, so most targets get none."""
        if self._random.random() > (0.5 if turn < 2 else 0.15):
            return
        pieces = [self._pieces[k] for k in self._random.permutation(len(self._pieces))[:2]]
        if len(pieces) == 2 and self._random.random() < 0.5:
            yield from self._equally_near(target, pieces)
            return
        for piece in pieces * len(pieces):  # in turn, which leads to where they come closest
            if member := self._nearest(piece, target):
                yield member
                target = member.x

    def _equally_near(self, target: Floats, pieces: list[LiftedSet]) -> Iterator[_Member]:
        """If two members are both nearest to a point, their midpoint is nearer still, and so is outside."""
        for _ in range(4):
            a, b = (self._nearest(piece, target) for piece in pieces)
            if not (a and b and (span := b.x - a.x) @ span > 0):
                return
            yield from (a, b)
            target = target - span * ((target - a.x / 2 - b.x / 2) @ span / (span @ span))

    def _nearest(self, piece: LiftedSet, target: Floats) -> _Member | None:
        start = np.append(target, np.zeros(piece.size - piece.shown))
        start += 10 ** self._random.uniform(-3, 0) * self._random.normal(size=piece.size)
        z = piece.nearest(target, start) if piece.size <= _LARGEST_FOR_PROJECTION else None
        return None if z is None else _Member(piece, z)

    def _some_member(self) -> _Member:
        return self._members[self._random.integers(len(self._members))]

    def _member(self, x: Floats) -> _Member | None:
        places = (_Member(piece, z) for piece in self._pieces if (z := piece.lifted(x, _TOL)) is not None)
        return next(places, None) if np.isfinite(x).all() else None

    def _confirmed(self, a: _Member, b: _Member) -> tuple[Floats, Floats] | None:
        """The ends with the fewest digits that are certainly a witness."""
        for rounded in _ROUNDINGS:
            if (p := self._exact(a, rounded)) and (q := self._exact(b, rounded)):
                middle = [(first + second) / 2 for first, second in zip(p, q, strict=True)]
                if all(piece.certainly_lacks(middle) for piece in self._pieces):
                    first, second = sorted([to_float(entry) for entry in end] for end in (p, q))
                    return np.array(first), np.array(second)
        return None

    def _exact(self, member: _Member, rounded: Callable[[float], fmpq]) -> Exact | None:
        """A point on the boundary may round to the wrong side, so it is also drawn towards the mean."""
        mean = np.mean(
            [each.z for each in [member, *self._members[-50:]] if each.piece is member.piece], axis=0
        )
        tries = (member.z + share * (mean - member.z) for share in (0, 1e-9, 1e-4, 0.05))
        return next(filter(None, (member.piece.exact_member(z, rounded) for z in tries)), None)


def _to_places(places: int, value: float) -> fmpq:
    return decimal(round(float(value), places))


def _to_fraction(value: float) -> fmpq:
    return fmpq(*Fraction(value).limit_denominator(10_000).as_integer_ratio())


_ROUNDINGS: list[Callable[[float], fmpq]] = [
    *(partial(_to_places, places) for places in (0, 1, 2, 4, 8, 12)),
    _to_fraction,
    decimal,
]
