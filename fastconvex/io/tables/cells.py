"""One column of one piece, split into numbers and words before anyone knows which it should hold."""

import math
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..._kernels.arrays import Floats, Labels
from .database import connected
from .spelling import MISSING, PLAIN_NUMBER, Marks, number_in, number_text, tidy

# A label is kept as it was spelled. A category is never rounded to a double, but `$5` is `5`.
Role: TypeAlias = Literal["label", "category", "open"]


@dataclass(frozen=True)
class Cells:
    """A cell with neither a number nor a word is missing."""

    numbers: Floats  # NaN where there is none
    words: list[str] = field(default_factory=list)
    codes: Labels | None = None  # places in `words`, and -1 where there is none

    def take(self, rows: NDArray[np.bool_]) -> "Cells":
        return Cells(self.numbers[rows], self.words, None if self.codes is None else self.codes[rows])

    def word_counts(self) -> NDArray[np.intp]:
        return np.bincount(self.word_codes() + 1, minlength=len(self.words) + 1)[1:]

    def word_codes(self) -> Labels:
        return np.full(len(self.numbers), -1, np.int32) if self.codes is None else self.codes


@dataclass
class Query:
    """Fetches columns of a source whose own are called c0, c1, and so on. Users' names never enter it."""

    roles: dict[int, Role]
    marks: Marks
    typed: frozenset[int] = frozenset()  # those that the source holds as numbers
    wordy: frozenset[int] = frozenset()  # those that have had other cells than numbers so far

    def run(self, source: str, parameters: list[Any], has_underscores: bool = True) -> dict[int, Cells]:
        """Text is slow to fetch, so it is asked for only from columns that have shown a need."""
        roles = self.roles
        while True:
            wordy = self.wordy
            terms = [
                term for place in roles for term in self._terms(place, roles[place], wordy, has_underscores)
            ]
            # DuckDB 2.0's optimiser moves a bare TRY_CAST into the scan, where it fails as a CAST would.
            with connected(optimise=has_underscores) as database:
                found = database.execute(f"SELECT {', '.join(terms)} FROM {source}", parameters).fetchnumpy()
            untold = {
                place
                for place in roles.keys() - self.typed
                if f"t{place}" not in found and np.ma.is_masked(found[f"n{place}"])
            }
            if not untold:
                return {
                    place: _cells(found.get(f"n{place}"), found.get(f"t{place}"), role, self.marks)
                    for place, role in roles.items()
                }
            self.wordy |= untold

    def _terms(self, place: int, role: Role, wordy: frozenset[int], has_underscores: bool) -> list[str]:
        text = digits = f"CAST(c{place} AS VARCHAR)"
        if role != "open":
            return [f"{text} AS t{place}"]
        if place in self.typed:
            return [f"CAST(c{place} AS DOUBLE) AS n{place}"]
        if has_underscores:  # DuckDB would read the code 10_20 as 1020
            digits = f"replace({digits}, '_', '!')"
        if self.marks.decimal == ",":
            digits = f"replace(replace({digits}, '.', '!'), ',', '.')"
        number = f"TRY_CAST({digits} AS DOUBLE) AS n{place}"
        return [number, f"CASE WHEN n{place} IS NULL THEN {text} END AS t{place}"][: 1 + (place in wordy)]


def _cells(fetched: Any, texts: Any, role: Role, marks: Marks) -> Cells:
    numbers = np.full(len(texts), np.nan) if fetched is None else np.ma.filled(fetched, np.nan)
    rows = np.empty(0, np.intp) if texts is None else np.flatnonzero(~np.ma.getmaskarray(texts))
    spellings = np.ma.getdata(texts)[rows].tolist() if len(rows) else []
    if len(infinite := np.flatnonzero(np.isinf(numbers))):
        rows, spellings = np.append(rows, infinite), [*spellings, *map(str, numbers[infinite])]
    if not spellings:
        return Cells(numbers)
    distinct = {spelling: place for place, spelling in enumerate(dict.fromkeys(spellings))}
    words: dict[str, int] = {}
    values, places = np.full(len(distinct), math.nan), np.full(len(distinct), -1, np.int32)
    for place, spelling in enumerate(distinct):
        meaning = _meaning(tidy(spelling), role, marks)
        if isinstance(meaning, str):
            places[place] = words.setdefault(meaning, len(words))
        else:
            values[place] = meaning
    which = np.fromiter(map(distinct.__getitem__, spellings), np.int32, len(spellings))
    codes = np.full(len(numbers), -1, np.int32)
    numbers[rows], codes[rows] = values[which], places[which]
    return Cells(numbers, list(words), codes if words else None)


def _meaning(word: str, role: Role, marks: Marks) -> str | float:
    if word.casefold() in MISSING:
        return math.nan
    if role == "label" or (role == "category" and PLAIN_NUMBER.fullmatch(word)):
        return word
    if (number := number_in(word, marks)) is None:
        return word
    return number_text(number) if role == "category" else number
