"""What the formats have in common: named columns, a query for some of them, and what their cells mean."""

import difflib
import math
import re
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Generator, Iterable, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, product
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...._kernels.arrays import Floats, Labels
from ....encoding.cells import Cells
from ....encoding.spelling import MISSING, NARROW, Marks, amount_in, name_key, number_in, tidy
from ....runtime.messages import listed

Kind: TypeAlias = Literal["number", "text", "category", "boolean", "date", "nested"]
Role: TypeAlias = Literal["auto", "number", "label", "verbatim"]

MISSING_IN_ANY_CASE = frozenset(
    "".join(letters) for word in MISSING for letters in product(*({char, char.upper()} for char in word))
)
NO_CELL = MISSING_IN_ANY_CASE - {"Na"}  # it may be sodium. Among numbers it counts as missing later
MOST_COLUMNS = 50_000
ONE_COLUMN = "Cells must be separated by commas, semicolons, tabs, bars or spaces."


@dataclass
class Query:
    """A column's role says how its cells are read. Typed text is never tidied or taken as missing.

    - auto: numbers where the cells are, and words elsewhere. Numerals that may be codes are also `spelled`.
    - number: the same, but whatever the column's type, and without spellings.
    - label: only words, and `NA` is one.
    - verbatim: only words, exactly as written.

    The columns in `kept` also come verbatim, under the key `~place`.
    """

    roles: dict[int, Role]
    marks: Marks
    missing: frozenset[str] = frozenset()  # the user's own spellings of a missing cell
    kept: frozenset[int] = frozenset()

    def wanted(self) -> dict[int, tuple[int, Role]]:
        """The place and the role that belong to each key of a piece."""
        kept: dict[int, tuple[int, Role]] = {~place: (place, "verbatim") for place in self.kept}
        return {place: (place, role) for place, role in self.roles.items()} | kept

    def untyped(self, cells: Cells, role: Role) -> Cells:
        """Interpret text that has no declared type. Plain numbers may have been parsed already."""
        if role == "verbatim":
            return cells
        if role == "label":
            return without_words(_tidied(cells), self.missing | {""})
        parsed = _parsed(self.without_missing(self.spellings(cells)), self.marks)
        return replace(self.without_missing(parsed), units=parsed.units)

    def spellings(self, cells: Cells) -> Cells:
        """The tidied words that do not stand for a missing cell."""
        cells = _tidied(cells)
        return without_words(cells, NO_CELL | _wide_missing(cells.words) | self.missing)

    def without_missing(self, cells: Cells) -> Cells:
        """Leaves out the user's missing words, and the numbers that they spell."""
        cells = without_words(cells, self.missing)
        if self._missing_numbers and (found := np.isin(cells.numbers, self._missing_numbers)).any():
            return replace(cells, numbers=np.where(found, np.nan, cells.numbers))
        return cells

    @cached_property
    def _missing_numbers(self) -> list[float]:
        return [number for word in self.missing if (number := number_in(word, self.marks)) is not None]


def word_cells(words: list[str], codes: Labels, numbers: Floats | None = None) -> Cells:
    numbers = np.broadcast_to(np.nan, len(codes)) if numbers is None else numbers
    return Cells(numbers, words, codes if words else None)


def respelled(cells: Cells, words: list[str]) -> Cells:
    """The cells with each word replaced. Words that become equal are merged."""
    distinct = {word: code for code, word in enumerate(dict.fromkeys(words))}
    codes = np.array([*map(distinct.__getitem__, words), -1], np.int32)
    return word_cells(list(distinct), codes[cells.word_codes()], cells.numbers)


def without_words(cells: Cells, words: Set[str]) -> Cells:
    if not words or words.isdisjoint(cells.words):
        return cells
    return _dropped(cells, np.fromiter(map(words.__contains__, cells.words), bool, len(cells.words)))


def _dropped(cells: Cells, is_dropped: NDArray[np.bool_]) -> Cells:
    codes = np.append(np.where(is_dropped, -1, np.cumsum(~is_dropped) - 1), -1).astype(np.int32)
    words = list(compress(cells.words, (~is_dropped).tolist()))
    return word_cells(words, codes[cells.word_codes()], cells.numbers)


# A piece may have 100,000 distinct words, so each step below first looks at them all in one string.


def _tidied(cells: Cells) -> Cells:
    text = f" {' '.join(cells.words)} "
    if not cells.words or (text.isascii() and text.isprintable() and "  " not in text):
        return cells
    return respelled(cells, list(map(tidy, cells.words)))


def _wide_missing(words: list[str]) -> set[str]:
    """The words that mean a missing cell, including those in full-width letters."""
    if "".join(words).isascii():
        return set()
    return {word for word in words if word.translate(NARROW) in MISSING_IN_ANY_CASE}


def _parsed(cells: Cells, marks: Marks) -> Cells:
    """Words such as `$1,234.50` become numbers."""
    text = "\n" + "\n".join(cells.words)
    if "$" not in text and not re.search("\n[^A-Za-z]", text):
        return cells
    amounts = (
        None if word[0].isalpha() and "$" not in word[:3] else amount_in(word, marks) for word in cells.words
    )
    values = np.array(list(amounts), float)
    if not (is_number := ~np.isnan(values)).any():
        return cells
    numbers = np.fmax(cells.numbers, np.append(values, math.nan)[cells.word_codes()])
    units = _units(list(compress(cells.words, is_number.tolist())), cells.numbers)
    return replace(_dropped(replace(cells, numbers=numbers), is_number), units=units)


def _units(amounts: list[str], plain_numbers: Floats) -> frozenset[str]:
    """Zero is the same in any unit, so it does not count as a number without one."""
    text = "".join(amounts).translate(NARROW)
    counts = {sign: text.count(sign) for sign in "$€£¥₹%" if sign in text}
    has_plain = sum(counts.values()) < len(amounts) or (abs(plain_numbers) > 0).any()
    signs = [*counts, "("] if "(" in text else counts
    return frozenset([*signs, ""] if has_plain else signs)


class Names:
    """A column without a name is called by its place, as `column3`, and a second `x` becomes `x (2)`."""

    def __init__(self, path: Path, given: Sequence[str], used: int | None = None) -> None:
        if len(given) > MOST_COLUMNS:
            raise ValueError(f"{path} has over {MOST_COLUMNS:,} columns. Save it as svmlight or .npz.")
        self.path = path
        self.places: dict[str, int] = {}
        self._alike: defaultdict[str, list[str]] = defaultdict(list)
        repeats: Counter[str] = Counter()
        for place, spelled in enumerate(map(tidy, given)):
            stem = name = spelled or f"column{place + 1}"
            while name in self.places:
                repeats[stem] += 1
                name = f"{stem} ({repeats[stem] + 1})"
            self.places[name] = place
            self._alike[name_key(name)].append(name)
        self.repeated = set(repeats)
        # Separators at the end of rows leave padding, and pandas and R give their row names no heading.
        self.padding = set(list(self.places)[used or len(given) :])
        self.index = "column1" if any(given) and not given[0] else None

    def find(self, name: str) -> str | None:
        """The column of exactly that name, or else the only one whose name is nearly that."""
        if tidy(name) in self.places:
            return tidy(name)
        alike = self._alike.get(name_key(name), [])
        return alike[0] if len(alike) == 1 else None

    def matched(self, wanted: Iterable[str]) -> dict[str, str]:
        """The column of each name. Two names never share one."""
        owners: dict[str, str] = {}
        for name in wanted:
            if (owner := owners.setdefault(found := self.require(name), name)) != name:
                raise ValueError(
                    f"{self.path} has one column {found!r}, where {owner!r} and {name!r} are needed."
                )
        return {name: found for found, name in owners.items()}

    def copies(self, name: str) -> list[str]:
        """The later columns that had the same name."""
        pattern = re.compile(rf"{re.escape(name)} \(\d+\)")
        return list(filter(pattern.fullmatch, self.places)) if name in self.repeated else []

    def require(self, name: str) -> str:
        if (found := self.find(name)) is not None:
            return found
        if close := difflib.get_close_matches(name, self.places, 1, 0.8):
            hint = f"The nearest is {close[0]!r}."
        elif len(self.places) == 1:
            hint = f"It has only {listed(list(self.places))}. {ONE_COLUMN}"
        else:
            hint = f"Its columns are {listed(list(self.places))}."
        raise ValueError(f"{self.path} has no column {name!r}. {hint}")


class TableFile(ABC):
    names: Names

    def __init__(self, path: Path) -> None:
        self.path = path
        self.kinds: dict[int, Kind] = {}  # by place, where the file states a type
        self.stored_index: set[str] = set()  # the columns that the writer kept as the rows' names
        self.notes: list[str] = []  # complete after the last piece
        self.n_empty_rows = 0  # that were skipped

    def label_kind(self, place: int) -> Kind | None:
        """The kind of a column's values, which for categories may be numbers or booleans."""
        return self.kinds.get(place)

    def marks(self, places: Iterable[int], usual: str | None, target: int | None = None) -> Marks:
        """How the text of these columns writes numbers. The `target` may hold numbers or labels."""
        return Marks(".", False)

    @abstractmethod
    def pieces(self, query: Query) -> Generator[dict[int, Cells], None, None]:
        """The cells of the wanted columns, under the keys of `query.wanted()`."""
