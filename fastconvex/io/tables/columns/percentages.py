"""Refuses percentages beside plain numbers, since `23` beside `89%` may mean 23 or 0.23."""

from dataclasses import dataclass, field, replace

import numpy as np

from ....encoding.cells import Cells
from ....encoding.encoding import Column

ADVICE = "Write them all in one way, or list the column in numeric= to read 5% as 0.05 and 5 as 5."
LARGE = 2  # a plain number from here on is no fraction of a whole


@dataclass
class Percentages:
    """Which forms the numbers of one column have had so far. Zero is the same in both."""

    units: set[str] = field(default_factory=set)
    peak: float = 0.0  # the largest magnitude, which is exact only below LARGE

    def add(self, cells: Cells) -> None:
        if cells.units or self.peak < LARGE or "" not in self.units:
            peak = float(np.fmax.reduce(abs(cells.numbers), initial=0.0))
            self.units |= cells.units or ({""} if peak else set())
            self.peak = max(self.peak, peak)

    def recorded(self, column: Column) -> Column:
        """Fractions may later come as percentages, and percentages above 100% as plain numbers."""
        is_percent = "%" in self.units
        return replace(column, percent=is_percent) if is_percent == (self.peak <= 1) else column

    def check(self, column: Column) -> None:
        if "%" in self.units and self.units - {"%", "("}:
            fault = "numbers both with and without a percent sign"
        elif "%" in self.units and column.percent is False:
            fault = "percentages, but the model was trained on numbers without a percent sign"
        elif "%" not in self.units and column.percent and self.peak >= LARGE:
            fault = "large numbers without a percent sign, but the model was trained on percentages"
        else:
            return
        raise ValueError(f"The column {column.name!r} has {fault}. {ADVICE}")
