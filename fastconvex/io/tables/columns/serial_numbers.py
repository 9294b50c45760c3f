"""Statistical tests of whether a column of whole numbers is a counter, in bounded memory."""

from typing import NamedTuple

import numpy as np

from ...._kernels.arrays import Floats

WINDOW = 2000  # only so many of the smallest values are tested
FEWEST_VALUES = 21  # with fewer, chance can explain any order
EXPECTED_REPEATS = 10  # unless chance would give so many repeats, their absence proves nothing
UNEVEN = 2  # uniform values exceed this Kolmogorov-Smirnov statistic less than once in a thousand times
COPIED_SHARE = 0.1  # a counter may have this share of the further expected repeats, since rows get copied


class Repeats(NamedTuple):
    found: float
    expected: float

    def are_lacking(self) -> bool:
        return self.found <= COPIED_SHARE * (self.expected - EXPECTED_REPEATS)


class SmallestValues:
    def __init__(self) -> None:
        self.values: Floats = np.empty(0)  # sorted

    def add(self, numbers: Floats) -> None:
        if len(self.values) == WINDOW:
            numbers = numbers[numbers < self.values[-1]]
        if len(numbers):
            self.values = np.sort(np.concatenate([self.values, numbers]))[:WINDOW].copy()

    def is_even(self) -> bool:
        """By the Kolmogorov-Smirnov test. A measurement by which a file was sorted thins out in its tails."""
        values = np.unique(self.values)
        distance = np.abs(values - np.linspace(values[0], values[-1], len(values))).max()
        return bool(distance <= UNEVEN * np.ptp(values) / np.sqrt(len(values)))

    def repeats(self) -> Repeats:
        differences = np.diff(self.values)
        steps = differences[differences > 0]
        expected = len(self.values) / (2 * float(np.median(steps))) if len(steps) else 0.0
        return Repeats(len(differences) - len(steps), expected)


class SerialNumberTest:
    """Whether whole numbers are serial: evenly spread in strict order, or too close to differ by chance.

    Among n independent draws whose sorted values are g apart, about n / 2g repeat (the birthday problem).
    A counter has no repeats, however it is shuffled, and whichever of its rows were deleted. It may run
    through all files, or start again in each.
    """

    def __init__(self) -> None:
        self._earlier_files, self._file = SmallestValues(), SmallestValues()
        self._within_files = Repeats(0, 0)
        self._source: object = None
        self._last: Floats = np.empty(0)
        self._n_values = self._n_rises = self._n_falls = 0
        self._has_ties = False

    @property
    def n_runs(self) -> int:
        """How many ascending runs the values form, or descending ones if those are fewer."""
        return 1 + min(self._n_rises, self._n_falls)

    def add(self, numbers: Floats, source: object) -> None:
        if source != self._source:
            self._end_file()
            self._source = source
        if not self._has_ties:
            joined, self._last = np.concatenate([self._last, numbers]), numbers[-1:].copy()
            self._n_values += len(numbers)
            self._n_rises += int(np.count_nonzero(joined[1:] > joined[:-1]))
            self._n_falls += int(np.count_nonzero(joined[1:] < joined[:-1]))
            self._has_ties = bool((joined[1:] == joined[:-1]).any())
        self._file.add(numbers)

    def are_ordered(self) -> bool:
        """Joined tables give a few long runs. A cycle, such as the hours of the day, gives many."""
        self._end_file()
        is_long = self._n_values >= FEWEST_VALUES * self.n_runs**2
        return not self._has_ties and is_long and self._earlier_files.is_even()

    def are_dense(self) -> bool:
        self._end_file()
        if len(self._earlier_files.values) < FEWEST_VALUES:
            return False
        return self._earlier_files.repeats().are_lacking() or self._within_files.are_lacking()

    def distinct_share(self) -> float:
        self._end_file()
        return 1 - self._earlier_files.repeats().found / len(self._earlier_files.values)

    def _end_file(self) -> None:
        found, expected = self._file.repeats()
        if len(self._file.values) >= FEWEST_VALUES // 2:
            self._within_files = Repeats(
                self._within_files.found + found, self._within_files.expected + expected
            )
        if len(self._file.values) >= FEWEST_VALUES:
            self._last = np.empty(0)
        self._earlier_files.add(self._file.values)
        self._file = SmallestValues()
