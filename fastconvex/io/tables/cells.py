"""One column of one piece, split into numbers and words before anyone knows which it should hold."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import count
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..._kernels.arrays import Floats, Labels
from .database import connected
from .spelling import MISSING, NARROW, PLAIN_NUMBER, Marks, number_in, number_text, tidy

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
    """Fetches columns of a source whose own are called c0, c1, and so on. Users' names never enter it.

    What it learns from one piece only spares work on the next: the cells come out the same.
    """

    roles: dict[int, Role]
    marks: Marks
    typed: frozenset[int] = frozenset()  # those that the source holds as numbers
    wordy: frozenset[int] = frozenset()  # those that have had other cells than finite numbers
    numberless: frozenset[int] = frozenset()  # those whose last piece had words and no number

    def run(self, source: str, parameters: list[Any], has_underscores: bool = True) -> dict[int, Cells]:
        roles = self.roles
        while True:
            terms: dict[str, str] = {}
            for place, role in roles.items():
                terms |= self._terms(place, role, has_underscores)
            found = _fetched(terms, source, parameters, optimise=has_underscores)
            untold = {
                place
                for place in roles.keys() - self.typed
                if f"t{place}" not in found and not np.isfinite(found[f"n{place}"]).all()
            }
            if not untold:
                break
            self.wordy |= untold
        columns = {
            place: _cells(found.get(f"n{place}"), found.get(f"t{place}"), role, self.marks)
            for place, role in roles.items()
        }
        self.numberless = frozenset(
            place for place, cells in columns.items() if cells.words and np.isnan(cells.numbers).all()
        )
        return columns

    def _terms(self, place: int, role: Role, has_underscores: bool) -> dict[str, str]:
        """A column's numbers are called n0, and the text of its other cells t0."""
        text = digits = f"CAST(c{place} AS VARCHAR)"
        if role == "open" and place in self.typed:
            return {f"n{place}": f"CAST(c{place} AS DOUBLE)"}
        if role != "open" or place in self.numberless:
            return {f"t{place}": text}
        if has_underscores:  # DuckDB would read the code 10_20 as 1020
            digits = f"replace({digits}, '_', '!')"
        if self.marks.decimal == ",":
            digits = f"replace(replace({digits}, '.', '!'), ',', '.')"
        rest = {f"t{place}": f"CASE WHEN isfinite(n{place}) THEN NULL ELSE {text} END"}
        return {f"n{place}": f"TRY_CAST({digits} AS DOUBLE)"} | (rest if place in self.wordy else {})


def _fetched(terms: dict[str, str], source: str, parameters: list[Any], optimise: bool) -> dict[str, Any]:
    """Numbers have NaN for a null, and text is a masked array if it has any."""
    select = f"SELECT {', '.join(f'{term} AS {name}' for name, term in terms.items())} FROM {source}"
    # DuckDB 2.0's optimiser moves a bare TRY_CAST into the scan, where it fails as a CAST would.
    with connected(optimise) as database:
        found = database.execute(select, parameters).fetchnumpy()
    return {name: np.ma.filled(found[name], np.nan) if name[0] == "n" else found[name] for name in terms}


def _cells(numbers: Any, texts: Any, role: Role, marks: Marks) -> Cells:
    if texts is None:
        rows = np.flatnonzero(np.isinf(numbers))  # which a source that has types may hold
        spelled = list(map(str, numbers[rows].tolist()))
    else:
        rows, spelled = np.flatnonzero(~np.ma.getmaskarray(texts)), np.ma.compressed(texts).tolist()
        numbers = np.full(len(texts), np.nan) if numbers is None else numbers
    if not spelled:
        return Cells(numbers)
    distinct: defaultdict[str, int] = defaultdict(count().__next__)
    which = np.fromiter(map(distinct.__getitem__, spelled), np.intp, len(spelled))
    words: dict[str, int] = {}
    values, places = np.full(len(distinct), math.nan), np.full(len(distinct), -1, np.int32)
    for place, text in enumerate(distinct):
        meaning = _meaning(tidy(text), role, marks)
        if isinstance(meaning, str):
            places[place] = words.setdefault(meaning, len(words))
        else:
            values[place] = meaning
    codes = np.full(len(numbers), -1, np.int32)
    numbers[rows], codes[rows] = values[which], places[which]
    return Cells(numbers, list(words), codes if words else None)


def _meaning(word: str, role: Role, marks: Marks) -> str | float:
    narrow = word.translate(NARROW)
    if narrow.casefold() in MISSING:
        return math.nan
    if role != "open" and PLAIN_NUMBER.fullmatch(narrow):
        return narrow
    if role == "label" or (number := number_in(word, marks)) is None:
        return word
    return number_text(number) if role == "category" else number
