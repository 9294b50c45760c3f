"""Where a CSV file's data starts, and what its columns are called."""

from collections.abc import Iterable
from typing import NamedTuple

from .dialect import MOST_TITLE_LINES, Row, usual_width
from .spelling import MISSING, Marks, name_key, number_in, tidy

EVIDENCE_ROWS = 20


class Header(NamedTuple):
    names: list[str] | None  # None if the file starts with data
    width: int
    title_rows: int
    first_data_row: int


def header_in(rows: list[Row], known_names: Iterable[str]) -> Header:
    """The first full row that has a known name, or else the first full row if it does not look like data."""
    width, known = usual_width(rows)[0], set(map(name_key, known_names))
    top = [[tidy(cell) for cell in row.cells] for row in rows[: MOST_TITLE_LINES + EVIDENCE_ROWS]]
    full = [place for place, cells in enumerate(top[: MOST_TITLE_LINES + 1]) if _is_full(cells, width)]
    place = next((place for place in full if known and known & set(map(name_key, top[place]))), None)
    if place is None:
        place = next((place for place in full if len(top[place]) >= width), 0)
        if (
            place
            and place - 1 in full
            and len(top[place - 1]) > 2
            and not any(map(_is_number, top[place - 1]))
        ):
            place -= 1  # a header that is a cell short must not pass for a title
        if _is_data(top[place], top[place + 1 :]):
            place = next(place for place, cells in enumerate(top) if len(cells) == width or place in full)
            return Header(None, width, place, place)
    names = top[place]
    while len(names) > width and not names[-1]:
        names.pop()
    return Header(names, len(names), place, place + 1)


def _is_full(cells: list[str], width: int) -> bool:
    """A title or a line of `key, value` leaves half of the columns empty, or more."""
    return 2 * sum(map(bool, cells)) > width or (width == 2 == len(cells) and not cells[0])


def _is_number(cell: str) -> bool:
    return any(number_in(cell, Marks(mark, True)) is not None for mark in ".,")


def _is_data(cells: list[str], below: list[list[str]]) -> bool:
    numbers = [cell for cell in cells if _is_number(cell)]
    if len(numbers) > 2 and numbers == [str(place) for place in range(len(numbers))]:
        return False  # how pandas heads a frame without names
    recurring = 0
    for place, cell in enumerate(cells):
        column = [row[place] for row in below if place < len(row) and row[place].casefold() not in MISSING]
        is_word = cell.casefold() not in MISSING and not _is_number(cell)
        if is_word and 2 * sum(map(_is_number, column[:EVIDENCE_ROWS])) > len(column[:EVIDENCE_ROWS]):
            return False
        recurring += cell in column
    return bool(numbers) or 2 * recurring > len(cells)
