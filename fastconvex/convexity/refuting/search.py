"""Collects a witness against each sense, from whatever chords are proposed."""

import numpy as np

from ..._kernels.arrays import Floats
from ..graph.expression import Expr
from .chords import Chords, ExactChords
from .region import Region

Witness = tuple[Floats, Floats]
_STEPS = 2.0 ** -np.array([0, 2, 4, 7, 10, *range(14, 54, 4), 52, *range(60, 140, 12)])


class WitnessSearch:
    """`found[sense]` refutes that sense. Only the senses in `wanted` are looked for."""

    def __init__(self, chords: Chords, region: Region) -> None:
        self.chords, self.region = chords, region
        self.wanted = {1, -1}
        self.found: dict[int, Witness] = {}

    def try_simple_chords(self, count: int = 48) -> None:
        """Try random chords, starting with those whose ends have the fewest digits."""
        region = self.region
        self.try_chords(region.plain(count, 8), region.plain(count, 8))
        if self.wanted:
            starts = np.vstack([region.plain(count), region.wide(count, 2)])
            self.try_chords(starts, np.vstack([region.plain(count), region.near(starts[count:], 1)]))

    def try_wide_chords(self, count: int, decades: float) -> None:
        starts = self.region.wide(count, decades)
        self.try_chords(starts, self.region.near(starts, 3))

    @np.errstate(all="ignore")
    def try_chords(self, starts: Floats, ends: Floats) -> None:
        """Screen the chords in floating point, and try to confirm the most promising."""
        a, middle, b = self.chords.values(np.vstack([starts, starts / 2 + ends / 2, ends])).reshape(3, -1)
        scores = np.nan_to_num((middle - a / 2 - b / 2) / (np.abs(a) + np.abs(middle) + np.abs(b)))
        for sense in sorted(self.wanted):
            order = np.argsort(-sense * scores)[: np.count_nonzero(sense * scores > 1e-13)]
            for k in dict.fromkeys([*order[:2], *order[:: 1 + len(order) // 3]]):  # the best may be rounding
                if sense in self.wanted:
                    self.try_chord(starts[k], ends[k])

    def try_chord(self, a: Floats, b: Floats) -> None:
        if self.region.holds(a) and self.region.holds(b) and (sense := self.chords.excess(a, b).sign):
            self.found.setdefault(sense, (a, b))
            self.wanted.discard(sense)

    @np.errstate(all="ignore")
    def probe(self, centre: Floats, direction: Floats, stride: int = 1, shift: float = 0.0) -> None:
        """Try ever shorter chords through a point, without screening them in floating point.

        Their midpoints lie `shift` half-lengths beyond it.
        """
        direction = direction / np.abs(direction).max()
        if not np.isfinite(direction).all():
            return
        room = np.minimum(centre - self.region.low, self.region.high - centre) / np.abs(direction)
        longest = min(room.min() * 0.75, max(np.abs(centre * direction).max(), 1))
        for step in longest * _STEPS[::stride]:
            a, b = centre + (shift - 1) * step * direction, centre + (shift + 1) * step * direction
            if not self.wanted or (a == b).all():
                return
            self.try_chord(a, b)

    def tidied(self, sense: int) -> Witness:
        """The witness, rounded to the fewest digits that keep at least half of its excess."""
        a, b = self.found[sense]
        size = abs(self.chords.excess(a, b).size)
        for digits in (2, 3, 5, 8, 11):
            p, q = (np.array([float(f"{entry:.{digits}g}") for entry in end]) for end in (a, b))
            if (p == a).all() and (q == b).all():
                break
            if self.region.holds(p) and self.region.holds(q):
                excess = self.chords.excess(p, q)
                if excess.sign == sense and abs(excess.size) >= size / 2:
                    a, b = p, q
                    break
        return (a, b) if a.tolist() < b.tolist() else (b, a)


def is_refuted(expr: Expr, sense: int) -> bool:
    """Whether a few random chords refute the goal."""
    search = WitnessSearch(ExactChords(expr, expr.symbols), Region.of(expr.symbols))
    search.wanted = {sense}
    search.try_simple_chords(32)
    return sense in search.found
