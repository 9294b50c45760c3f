"""What a column has held so far, in bounded memory."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..._kernels.arrays import Floats, Indices
from .cells import Cells
from .names import listed
from .spelling import number_text, word_key

MOST_CATEGORIES = 10_000
MOST_CHOSEN_CATEGORIES = 1_000_000
MOST_NUMBERS = 1000


class Origin(NamedTuple):
    """Where a piece's rows came from. They count from 1, leaving out the header and empty rows."""

    path: Path
    rows: Indices

    def cell(self, place: int, column: str, word: str) -> str:
        return cell_name(self.path, int(self.rows[place]), column, word)


def cell_name(path: Path, row: int, column: str, word: str) -> str:
    return f"{path}, data row {row}, column {column!r}: {listed([word])}"


class Survey:
    def __init__(self, name: str) -> None:
        self.name = name
        self.n_rows = self.n_numbers = 0
        self.mean = 0.0
        self.is_whole = True
        self.counts_rows = True  # whether it runs 0, 1, 2 or 1, 2, 3
        self.numbers: Floats | None = np.empty(0)  # the distinct ones; None once there are too many
        self.words: Counter[str] = Counter()
        self._first_seen: dict[str, tuple[Path, int]] = {}
        self._start = 0.0

    @property
    def n_filled(self) -> int:
        return self.n_numbers + self.words.total()

    def add(self, cells: Cells, origin: Origin) -> None:
        self._add_numbers(cells.numbers, origin)
        if cells.codes is not None:
            self._add_words(cells, origin)
        self.n_rows += len(cells.numbers)

    def cell(self, word: str) -> str:
        """Names the first cell that held a word."""
        return cell_name(*self._first_seen[word], self.name, word)

    def spellings(self) -> dict[str, list[str]]:
        """The spellings of each distinct value, the commonest first."""
        counts = self.words + Counter(map(number_text, [] if self.numbers is None else self.numbers.tolist()))
        groups: dict[str, list[str]] = {}
        for word in sorted(counts, key=lambda word: (-counts[word], word)):
            groups.setdefault(word_key(word), []).append(word)
        return groups

    def _add_numbers(self, cells: Floats, origin: Origin) -> None:
        if self.counts_rows:
            self._start = self._start if self.n_rows else float(cells[0] - origin.rows[0])
            self.counts_rows = self._start in (-1, 0) and bool((cells - origin.rows == self._start).all())
        absent = np.isnan(cells)
        numbers = cells[~absent] if absent.any() else cells
        if not len(numbers):
            return
        earlier, self.n_numbers = self.n_numbers, self.n_numbers + len(numbers)
        self.mean = self.mean * (earlier / self.n_numbers) + float((numbers / self.n_numbers).sum())
        self.is_whole = self.is_whole and bool((numbers == np.rint(numbers)).all())
        if self.numbers is not None:
            self.numbers = np.union1d(self.numbers, numbers)
            if len(self.numbers) > MOST_NUMBERS:
                self.numbers = None

    def _add_words(self, cells: Cells, origin: Origin) -> None:
        """In the order of their first rows, so that an error names the first fault."""
        firsts = np.full(len(cells.words) + 1, origin.rows[-1])
        np.minimum.at(firsts, cells.word_codes(), origin.rows)
        counts = cells.word_counts().tolist()
        for row, word, count in sorted(zip(firsts.tolist(), cells.words, counts, strict=False)):
            if count:
                self.words[word] += count
                self._first_seen.setdefault(word, (origin.path, row))
