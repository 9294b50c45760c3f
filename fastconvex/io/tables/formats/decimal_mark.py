"""The decimal mark of a text table, even if its only numbers with a mark look like `1.200` or `1,200`."""

import re
from collections.abc import Container, Iterator
from itertools import islice
from typing import NamedTuple

from ....encoding.spelling import NARROW, Marks, amount_in, marks_shown
from .csv_layout import MISSING_CELLS, Row

SAMPLE_CELLS = 20_000
USUAL_MARKS = {";": ",", ",": "."}  # the decimal mark that goes with a separator
OTHER_MARK = {".": ",", ",": "."}
SIGNS = r"(?:[A-Z]{1,2}\$|[^\w.,])*"
AMBIGUOUS = re.compile(rf"{SIGNS}[1-9]\d{{0,2}}(?P<mark>[.,])\d\d(?P<last>\d){SIGNS}")
HUNDREDS = re.compile(rf"{SIGNS}(?!999)[1-9]\d\d{SIGNS}")  # 999 often stands for a missing number


class Ambiguity(NamedTuple):
    """A numeric column's first cell whose mark may be the decimal mark or a thousands separator."""

    place: int
    cell: str
    mark: str
    is_grouped: bool  # as in `850` and `1.200`: a program that wrote 1.2 so would write 850 as `850.000`


def marked_cells(rows: list[Row], places: Container[int]) -> list[str]:
    cells = (cell for row in rows for place, cell in enumerate(row.cells) if place in places)
    return list(islice((cell for cell in cells if "," in cell or "." in cell), SAMPLE_CELLS))


def marks_in(rows: list[Row], places: Container[int]) -> Marks | None:
    return marks_shown(marked_cells(rows, places))


def ambiguities(rows: list[Row], places: set[int], separator: str) -> Iterator[Ambiguity]:
    """The columns in which the separator or the other cells suggest that a mark groups thousands."""
    for place in sorted(places):
        column = [row.cells[place] for row in rows if place < len(row.cells)]
        if not re.search(r"[.,]\d{3}", " ".join(column)):
            continue
        cells = [cell.translate(NARROW) for cell in column if cell.strip().casefold() not in MISSING_CELLS]
        if not (found := list(filter(None, map(AMBIGUOUS.fullmatch, cells)))):
            continue
        mark, has_hundreds = found[0]["mark"], any(map(HUNDREDS.fullmatch, cells))
        is_grouped = has_hundreds and any(match["last"] == "0" for match in found)
        is_suspect = USUAL_MARKS[separator] != mark if separator in USUAL_MARKS else has_hundreds
        if not (is_grouped or is_suspect):
            continue
        if 2 * sum(amount_in(cell.strip(), Marks(mark, True)) is not None for cell in cells) > len(cells):
            yield Ambiguity(place, found[0][0].strip(), mark, is_grouped)
