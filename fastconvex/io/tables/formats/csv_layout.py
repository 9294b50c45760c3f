"""The layout of a text table, from a sample: its separator, its header, and stray quotation marks."""

import re
from collections import Counter
from collections.abc import Sequence, Set
from functools import cached_property
from itertools import pairwise, zip_longest
from statistics import median_high
from typing import NamedTuple

from ...._kernels.delimited import first_rows
from ....encoding.spelling import MISSING, NO_NUMBER, Marks, name_key, number_in, tidy

MOST_TITLE_LINES = 30
SNIFFED_ROWS = 4 * MOST_TITLE_LINES
ALIGNED = "\0"  # to the parser, any run of spaces and tabs
SPACES = ALIGNED + " "
SEPARATORS = "\t;,|" + SPACES  # the earlier wins a tie: `1,5;2,5` has decimal commas
MANY_LINES = 10
MOST_LABELS = 30
EVIDENCE_ROWS = 20
LABEL_HEADINGS = ("class", "label", "target")
MISSING_CELLS = MISSING | NO_NUMBER
YEARS = range(1800, 2101)


class Row(NamedTuple):
    cells: list[str]
    start: int  # offsets in the text
    end: int

    @property
    def used(self) -> int:
        """The number of cells up to the last one that is filled."""
        return next((count for count in range(len(self.cells), 0, -1) if self.cells[count - 1].strip()), 0)


def rows_in(sample: bytes, separator: str, most: int) -> list[Row]:
    """The first rows, of whatever lengths, without the empty ones."""
    return [Row(*row) for row in first_rows(sample, separator, most)] if sample else []


def usual_width(rows: list[Row]) -> int:
    """The commonest number of cells, and in a tie the larger."""
    widths = Counter(len(row.cells) for row in rows)
    return max(widths, key=lambda width: (widths[width], width), default=0)


def separator_in(sample: bytes, known: Set[str]) -> str:
    """The one that Excel's `sep=` line names, or else the one that makes the best table of a sample."""
    if stated := re.match(rb'"?sep=([\t -!#-~])"?[\r\n]', sample):
        return stated[1].decode()
    return max(SEPARATORS, key=lambda mark: _merits(rows_in(sample, mark, SNIFFED_ROWS), mark, known))


def _merits(rows: list[Row], separator: str, known: Set[str]) -> tuple[int, ...]:
    """A sort key for a separator. `known` holds the keys of the names that the header should have."""
    width = usual_width(rows)
    title = next((place for place, row in enumerate(rows) if len(row.cells) == width), 0)
    misfits = sum(len(row.cells) != width for row in rows[title:])
    top = rows[: 1 + (title if separator in SPACES else MOST_TITLE_LINES)]  # any word may occur in prose
    has_name = any(
        not known.isdisjoint(map(name_key, row.cells))
        for row in top
        if known and (len(row.cells) > 1) == (width > 1)
    )
    if width < 2:
        return has_name and not misfits, False, not misfits, separator == ","
    fits = 10 * misfits <= len(rows)
    return has_name and fits, True, fits, separator not in SPACES, -misfits, -title


class EnclosedRows:
    """Whether the lines of a quoted cell are rows that two stray quotation marks have enclosed."""

    def __init__(self, sample: list[Row], separator: str) -> None:
        self._sample, self._separator = sample, None if separator == ALIGNED else separator

    def are_rows(self, lines: list[str]) -> bool:
        """They are if, in some column, all have labels of the other rows, or a few values that recur."""
        rows = [[cell.strip(' "') for cell in line.split(self._separator)] for line in lines]
        columns = [set(cells) for cells in zip(*filter(any, rows), strict=False)]
        return len(columns) > 1 and any(
            "" not in cells and (cells <= known or (len(rows) >= MANY_LINES and 4 * len(cells) <= len(rows)))
            for cells, known in zip(columns, self._labels, strict=False)
        )

    @cached_property
    def _labels(self) -> list[set[str]]:
        columns = zip_longest(*(row.cells for row in self._sample), fillvalue="")
        distinct = (set(map(str.strip, cells)) for cells in columns)
        return [cells if len(cells) <= MOST_LABELS else set() for cells in distinct]


class Header(NamedTuple):
    names: list[str]  # all empty if the file starts with data
    title_rows: int
    first_data_row: int
    has_row_names: bool = False
    repeatable: Sequence[str] = ()  # its cells as written, if no row of data could equal them
    is_doubtful: bool = False  # it holds numbers, and nothing that the user said confirms it


def header_in(rows: list[Row], known: Set[str], has_header: bool | None) -> Header:
    """The row that has a known name, or else the first full row if it does not look like data."""
    width = usual_width(rows)
    top = [[tidy(cell) for cell in row.cells] for row in rows[: MOST_TITLE_LINES + 2 * EVIDENCE_ROWS]]
    used = median_high(row.used for row in rows)  # the columns after these are nearly empty
    full = [
        place
        for place, cells in enumerate(top[: MOST_TITLE_LINES + 1])
        if _is_full(cells, width) or (len(cells) >= width and used > 1 and all(cells[:used]))
    ]
    padded = [
        place
        for place, cells in enumerate(top[: MOST_TITLE_LINES + 1])
        if len(cells) >= width and sum(map(bool, cells)) > 1
    ]
    named = (place for place in full + padded if known and not known.isdisjoint(map(name_key, top[place])))
    place = next(named, None)
    is_guess = place is None and has_header is None
    if place is None:
        place = next((place for place in full if len(top[place]) >= width), 0)
        is_data = _is_data(top[place], top[place + 1 :], _are_places(known, top[place]))
        if place - 1 in full and is_data and not any(map(_is_number, top[place - 1])):
            place -= 1  # a header that is a cell short must not pass for a title
        elif has_header is None:
            has_header = not is_data
    if has_header is False:
        place = next(place for place, cells in enumerate(top) if len(cells) == width or place in full)
        return Header([""] * width, place, place)
    names, below = top[place], rows[place + 1 :]
    while len(names) > width and not names[-1]:
        names.pop()
    if len(names) == width + 1 and names[0] == "#":  # as NumPy's savetxt writes it
        del names[0]
    if (commented := re.fullmatch(r"# (\S+)", names[0])) and commented[1] not in names:
        names[0] = commented[1]  # the same with commas. `# of rooms` is a name
    if below and len(names) == width - 1:
        if all(row.used < width for row in below):
            return Header([*names, ""], place, place + 1)
        if _are_row_names([row.cells[0] for row in below]):
            return Header(["", *names], place, place + 1, has_row_names=True)
    is_distinctive = len(names) > 1 and not all(map(_is_number, filter(None, names)))
    repeatable = rows[place].cells if is_distinctive else ()
    is_doubtful = is_guess and any(map(_is_number, names))
    return Header(names, place, place + 1, repeatable=repeatable, is_doubtful=is_doubtful)


def _are_places(known: Set[str], cells: list[str]) -> bool:
    """Whether the known names are all like `column2`, which implies that these cells are not a header."""
    unnamed = {f"column{place}" for place, cell in enumerate(cells, 1) if not cell}
    return not known <= unnamed and all(re.fullmatch(r"column\d+", name) for name in known)


def _is_full(cells: list[str], width: int) -> bool:
    """A title or a line of `key, value` leaves half of the columns empty, or more."""
    return 2 * sum(map(bool, cells)) > width or (width == 2 == len(cells) and not cells[0])


def _are_row_names(cells: list[str]) -> bool:
    """R's write.table gives them no heading. They are distinct, and are no measurements."""
    are_measurements = all(_is_number(cell) and not cell.isdigit() for cell in cells)
    return len(set(cells)) == len(cells) and not are_measurements


def _number(cell: str) -> float | None:
    return next((found for mark in ".," if (found := number_in(cell, Marks(mark, True))) is not None), None)


def _is_number(cell: str) -> bool:
    return _number(cell) is not None


def _is_data(cells: list[str], below: list[list[str]], is_expected: bool) -> bool:
    """Whether a row is like those below it, and so is no header. That `is_expected` if training had none."""
    numbers: list[float] = []
    recurring = strays = outliers = 0
    for place, cell in enumerate(cells):
        if cell.casefold() in MISSING_CELLS:
            continue
        column = [
            row[place] for row in below if place < len(row) and row[place].casefold() not in MISSING_CELLS
        ]
        values = [value for value in map(_number, column[:EVIDENCE_ROWS]) if value is not None]
        if (number := _number(cell)) is not None:
            numbers.append(number)
            outliers += _is_outlier(number, values)
        elif 2 * len(values) > len(column[:EVIDENCE_ROWS]):
            return False  # a word above numbers
        elif cell in column:
            recurring += 1
        else:
            # a unique word above words that recur
            strays += 4 * len(set(column)) <= len(column) > 0 or cell.casefold() in LABEL_HEADINGS
    if not numbers:
        return recurring + is_expected > strays
    has_heading = any(cell.casefold() in LABEL_HEADINGS for cell in cells)
    return is_expected or bool(recurring) or not _are_headings(numbers, outliers, strays, has_heading)


def _is_outlier(number: float, values: list[float]) -> bool:
    if len(values) < 5:
        return False
    low, high = min(values), max(values)
    is_only_whole = number.is_integer() and not any(map(float.is_integer, values))
    return is_only_whole or not low - (high - low) <= number <= high + (high - low)


def _are_headings(numbers: list[float], outliers: int, strays: int, has_heading: bool) -> bool:
    """Years, wavelengths and pandas' 0, 1, 2 run in order, and are unlike the numbers below them."""
    steps = {round(second - first, 6) for first, second in pairwise(numbers)}
    if len(numbers) > 2 and len(steps) == 1 and steps != {0}:
        is_counting = numbers[:2] == [0, 1] or (steps == {1} and numbers[0] > 1000)
        is_chance = len(numbers) == 3 and outliers < 2 and min(numbers) <= 100  # as `1,2,3` may be
        if is_counting or (strays and (has_heading or not is_chance)):
            return True
    is_ordered = all(step > 0 for step in steps) or all(step < 0 for step in steps)
    if strays and len(numbers) > 1 and all(number.is_integer() and number > 100 for number in numbers):
        are_bands = len(numbers) > 2 and max(numbers) < 3 * min(numbers)
        are_years = all(int(number) in YEARS for number in numbers)
        return is_ordered and (are_years or are_bands or has_heading or outliers > 0)
    return is_ordered and outliers == len(numbers) and len(numbers) + strays > 1
