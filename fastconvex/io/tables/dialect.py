"""The separator and quotes of a CSV file, which DuckDB's sniffer finds."""

import csv
import io
import re
from collections import Counter
from contextlib import suppress
from itertools import dropwhile
from pathlib import Path
from typing import NamedTuple

import duckdb

from .database import as_file, connected

SNIFFED_CHARACTERS = 1 << 17
MOST_TITLE_LINES = 30
SNIFF = """SELECT Delimiter, Quote, Escape FROM sniff_csv(
    ?, header = false, all_varchar = true, ignore_errors = true, comment = '', compression = 'none')"""


class Row(NamedTuple):
    cells: list[str]
    lines_before: int
    lines_through: int

    @property
    def used(self) -> int:
        """The number of cells up to the last one that is filled."""
        return next(count for count in range(len(self.cells), 0, -1) if self.cells[count - 1].strip())


class Dialect(NamedTuple):
    separator: str = ","
    quote: str = '"'
    escape: str = '"'

    def rows(self, text: str) -> list[Row]:
        """A sample's rows, of whatever lengths, without the blank ones."""
        escape = None if self.escape == self.quote else self.escape
        lines = io.StringIO(text)
        reader = csv.reader(
            lines, delimiter=self.separator, quotechar=self.quote, escapechar=escape, skipinitialspace=True
        )
        rows, before = [], 0
        with suppress(csv.Error):  # a huge cell ends the sample
            for cells in reader:
                if any(map(str.strip, cells)):
                    rows.append(Row(cells, before, reader.line_num))
                before = reader.line_num
        return rows


def usual_width(rows: list[Row]) -> tuple[int, float]:
    """The commonest number of cells (in a tie, the larger), and the share of the rows that have it."""
    widths = Counter(len(row.cells) for row in rows)
    width = max(widths, key=lambda width: (widths[width], width), default=0)
    return width, widths[width] / max(len(rows), 1)


def sniffed(sample: str, scratch: Path) -> Dialect:
    """The sniffer trusts the first line, so it is asked again from later ones until its answer fits."""
    lines = sample.split("\n")[: 4 * MOST_TITLE_LINES]
    while len(lines) > 2 and sum(map(len, lines)) > SNIFFED_CHARACTERS:
        lines.pop()
    starts = [place for place, line in enumerate(lines[: MOST_TITLE_LINES + 1]) if re.search("[,;\t|]", line)]
    best, best_share = Dialect(), 0.0
    with connected() as database:
        for start in starts:
            with as_file("\n".join(lines[start:])[:SNIFFED_CHARACTERS].encode(), scratch) as path:
                dialect = _asked(database, path)
            rows = dialect.rows("\n".join(lines))
            if dialect.separator == "," and _are_decimal_commas(rows):
                dialect = dialect._replace(separator=";")
                rows = dialect.rows("\n".join(lines))
            width, share = usual_width(rows)
            if width > 1 and share > best_share:
                best, best_share = dialect, share
            if width > 1 and share > 0.9:
                break
    return best


def _are_decimal_commas(rows: list[Row]) -> bool:
    """`1,5;2,5` fits both separators. Semicolons are mere text under a header that only commas split."""
    table = list(dropwhile(lambda row: ";" not in "".join(row.cells), rows))
    if len(table) < 2 or not all(";" in "".join(row.cells) for row in table):
        return False
    return len(table) == len(rows) or len(table[0].cells) == 1


def _asked(database: duckdb.DuckDBPyConnection, path: str) -> Dialect:
    try:
        ((separator, quote, escape),) = database.execute(SNIFF, [path]).fetchall()
    except duckdb.InvalidInputException:
        return Dialect()
    quote = "'" if quote == "'" else '"'  # a sample without quotes says nothing of later rows
    return Dialect(separator, quote, "\\" if escape == "\\" else quote)
