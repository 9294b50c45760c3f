"""The profile of a column: the words and the numbers that it has held so far, in bounded memory."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import compress, count, repeat
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...._kernels.arrays import Floats, Indices, Labels
from ....encoding.cells import Cells, Origin, cell_name
from .serial_numbers import SerialNumberTest
from .spellings import judge_numerals

FEW = 20  # distinct values, which may be the levels of a category
MOST_NUMBERS = 1000  # distinct numbers that a profile keeps


class Tally:
    """How often each word occurs, and where first. It has no Python loop over the words.

    Once it holds `most` words or `most_letters`, it goes on counting those, and takes no new ones.
    """

    def __init__(self, name: str, most: int, most_letters: float = np.inf) -> None:
        self.name = name
        self.words: list[str] = []
        self.counts: Indices = np.zeros(0, np.int64)
        self.held_out: Indices = np.zeros(0, np.int64)  # the part of `counts` that is not for learning
        self.n_cells = 0
        self.is_complete = True
        self._most, self._letters_left = most, most_letters
        self._places: dict[str, int] = {}
        self._arrivals: list[tuple[int, Path, Indices]] = []  # a piece's first new word, file and rows

    def add(self, cells: Cells, origin: Origin, held_out: NDArray[np.bool_] | None = None) -> Labels:
        """Count the cells. Returns each row's index in `words`, or -1."""
        codes, counts = cells.word_codes(), cells.word_counts()
        places = np.fromiter(map(self._places.get, [*cells.words, ""], repeat(-1)), np.int32, len(counts) + 1)
        places[-1] = -1
        if (is_new := (places[:-1] < 0) & (counts > 0)).any():
            if len(self.words) < self._most and self._letters_left > 0:
                places[:-1][is_new] = self._admitted(cells, is_new, origin)
            else:
                self.is_complete = False
        is_known = places[:-1] >= 0
        self.counts[places[:-1][is_known]] += counts[is_known]
        self.n_cells += int(counts.sum())
        found = places.take(codes)
        if held_out is not None:
            np.add.at(self.held_out, found[held_out & (found >= 0)], 1)
        return found

    def count_of(self, word: str) -> int:
        return int(self.counts[self._places[word]]) if word in self._places else 0

    def matching(self, test: Callable[[str], object]) -> NDArray[np.bool_]:
        return np.fromiter(map(bool, map(test, self.words)), bool, len(self.words))

    def cell(self, word: str) -> str:
        """Names the first cell that held a word."""
        place = self._places[word]
        first, path, rows = self._arrivals[bisect_right(self._arrivals, place, key=lambda new: new[0]) - 1]
        return cell_name(path, int(rows[place - first]), self.name, word)

    def _admitted(self, cells: Cells, is_new: NDArray[np.bool_], origin: Origin) -> Indices:
        first, new = len(self.words), list(compress(cells.words, is_new.tolist()))
        rows = np.full(len(cells.words) + 1, origin.rows[-1])
        np.minimum.at(rows, cells.word_codes(), origin.rows)
        self._arrivals.append((first, origin.path, rows[:-1][is_new]))
        self._places.update(zip(new, count(first)))
        self.words += new
        self._letters_left -= sum(map(len, new))
        self.counts, self.held_out = (np.pad(old, (0, len(new))) for old in (self.counts, self.held_out))
        return np.arange(first, len(self.words))


class ColumnProfile:
    """The evidence for a column's type. Held-out rows are part of it, but are left out of the mean."""

    def __init__(self, tally: Tally) -> None:
        self.name, self.tally = tally.name, tally
        self.n_rows = self.n_numbers = self.n_held_out = self.n_rising = 0
        self.mean, self._n_averaged = 0.0, 0
        self.serials: SerialNumberTest | None = SerialNumberTest()  # None once a number is not whole
        self.numbers: Floats | None = np.empty(0)  # the distinct ones; None once there are too many
        self.has_numerals_as_codes = False
        self.twins: Sequence[str] = ()  # two spellings of one number
        self.units: set[str] = set()

    @property
    def n_filled(self) -> int:
        return self.n_numbers + self.tally.n_cells

    @property
    def is_whole(self) -> bool:
        return self.serials is not None

    def add(self, cells: Cells, origin: Origin, held_out: NDArray[np.bool_] | None) -> Labels | None:
        """Returns each row's index among the tally's words, if any row has a word."""
        self.n_rows += len(cells.numbers)
        self.n_held_out += 0 if held_out is None else int(held_out.sum())
        if not (absent := np.isnan(cells.numbers)).all():
            numbers = cells.numbers[~absent] if absent.any() else cells.numbers
            self._add_numbers(numbers, origin)
            self.units |= cells.units or {""}
            self._average(numbers if held_out is None else numbers[~held_out[~absent]])
            if cells.spelled and not self.has_numerals_as_codes:
                self.has_numerals_as_codes, twins = judge_numerals(cells.numbers, cells.spelled)
                self.twins = self.twins or twins
        return None if cells.codes is None else self.tally.add(cells, origin, held_out)

    def _add_numbers(self, numbers: Floats, origin: Origin) -> None:
        self.n_numbers += len(numbers)
        if self.serials and (numbers == np.rint(numbers)).all():
            self.serials.add(numbers, origin.path)
            self.n_rising += int(np.count_nonzero(numbers[1:] == numbers[:-1] + 1))
        else:
            self.serials = None
        if self.numbers is not None:
            self.numbers = np.union1d(self.numbers, np.unique(numbers))
            if len(self.numbers) > MOST_NUMBERS:
                self.numbers = None

    def _average(self, numbers: Floats) -> None:
        if len(numbers):
            earlier, self._n_averaged = self._n_averaged, self._n_averaged + len(numbers)
            self.mean = self.mean * (earlier / self._n_averaged) + float((numbers / self._n_averaged).sum())
