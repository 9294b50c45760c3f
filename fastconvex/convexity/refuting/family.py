"""The search for witnesses in a *family*, whose *members* are the function at each value of its parameters.

A function without parameters is a family with one member.
"""

from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING

from ..limits import Budget, FormulaError
from ..variable import Point
from .guided import GuidedSearch
from .search import WitnessSearch

if TYPE_CHECKING:
    from ..domains.members import Member

_MOST_EMPTY = 12  # parameter values that are tried for each new member


class MemberSearch(WitnessSearch):
    def __init__(self, member: "Member") -> None:
        super().__init__(member.chords(), member.region)
        self.member = member

    @cached_property
    def guided(self) -> GuidedSearch:
        assert self.member.formula
        return GuidedSearch(self, self.member.formula.expr, self.member.formula.symbols)

    @property
    def is_curved(self) -> bool:
        return bool(self.region.size) and (not self.member.formula or self.member.formula.expr.degree > 1)


class FamilySearch:
    def __init__(self, members: "Iterator[Member | None]") -> None:
        self._members, self._turn = members, 0
        self.wanted = {1, -1}
        self.searches: list[MemberSearch] = []
        self.add_member()

    def add_member(self) -> MemberSearch | None:
        for member in filter(None, islice(self._members, _MOST_EMPTY)):
            try:
                search = MemberSearch(member)
            except FormulaError:  # these values make a constant too large
                continue
            search.wanted = self.wanted  # shared, so that each sense is refuted once
            self.searches.append(search)
            return search
        return None

    def glance(self, count: int) -> None:
        """Try a few simple chords on `count` new members or, if that is 0, on the last member."""
        fresh = (self.add_member() for _ in range(count) if self.wanted) if count else self.searches[-1:]
        for search in fresh:
            if search and search.is_curved:
                search.try_simple_chords()
                if len(self.wanted) == 2:  # its curvature may be too slight for floats
                    search.try_chord(*search.region.plain(2))

    def round(self, seconds: float) -> None:
        """Run one guided search, on the next member in turn."""
        Budget().check()
        if curved := [search for search in self.searches if search.is_curved]:
            self._turn += 1
            curved[(self._turn - 1) % len(curved)].guided.round(seconds)

    def witnesses(self) -> dict[int, tuple[Point, Point, float]]:
        """Map each refuted sense to the chord's ends, and the function's distance from it at the midpoint."""
        found = {}
        for sense in (1, -1):
            for search in [each for each in self.searches if sense in each.found][:1]:
                a, b = search.tidied(sense)
                found[sense] = (
                    search.member.named(a),
                    search.member.named(b),
                    abs(search.chords.excess(a, b).size),
                )
        return found
