"""A CSV or TSV file, cut into blocks of whole rows that DuckDB parses side by side."""

import re
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from itertools import chain, islice
from pathlib import Path

import duckdb

from ..reader import counted
from ..text import BadLine, line_blocks, parse_blocks
from .cells import Cells, Query
from .database import as_file
from .dialect import Dialect, sniffed
from .header import header_in
from .names import Names
from .spelling import Marks, marks_shown

PIECE_BYTES = 1 << 23
COLUMN_BYTES = 1 << 11  # DuckDB takes long to set up each column, so a wide table needs larger pieces
SAMPLE_BYTES = 1 << 21
SAMPLE_LINES = 2000
SAMPLE_CELLS = 20_000
LONGEST_QUOTATION = 1 << 20
READ = """read_csv(?, auto_detect = false, header = false, comment = '', compression = 'none',
    hive_partitioning = false, allow_quoted_nulls = false, new_line = '\\n', delim = ?, quote = ?, escape = ?,
    max_line_size = ?, buffer_size = ?, columns = {{{}}})"""


class CsvFile:
    typed: frozenset[int] = frozenset()

    def __init__(self, path: Path, known_names: Iterable[str], scratch: Path) -> None:
        self.path, self.scratch = path, scratch
        self.n_empty_rows = 0
        sample = _sample(path)
        self.dialect = sniffed(sample, scratch)
        if not (rows := self.dialect.rows(sample)):
            raise ValueError(f"{path} has no rows.")
        header = header_in(rows, known_names)
        used = max(row.used for row in rows[header.title_rows :])
        self.names = Names(path, header.names or [""] * header.width, used)
        top, self._sample_rows = rows[header.title_rows], rows[header.first_data_row :]
        self._lines_above = top.lines_through if header.names else top.lines_before
        self.notes = []
        if header.title_rows:
            self.notes.append(f"skipped {counted(header.title_rows, 'line')} above the table in {path}")
        if not header.names:
            self.notes.append(
                f"found no header in {path}, so its columns are column1 to column{header.width}"
            )

    def marks(self, places: Iterable[int], usual: str | None) -> Marks:
        wanted = set(places)
        cells = (cell for row in self._sample_rows for at, cell in enumerate(row.cells) if at in wanted)
        return marks_shown(
            islice((cell for cell in cells if "," in cell or "." in cell), SAMPLE_CELLS), usual
        )

    def pieces(self, query: Query) -> Generator[dict[int, Cells], None, None]:
        source = READ.format(", ".join(f"c{place}: 'VARCHAR'" for place in self.names.places.values()))
        separator = re.escape(self.dialect.separator.encode())
        empty_row = re.compile(rb"\n(?:[ \t" + separator + rb']|"")++(?=\n)')
        if len(self.names.places) == 1:  # DuckDB then takes a blank line for a row, and "" is a missing cell
            source, empty_row = f"{source} WHERE c0 IS NOT NULL", re.compile(rb"\n[ \t]++(?=\n)")

        def parse(block: bytes) -> tuple[tuple[dict[int, Cells], int], int]:
            text, n_empty = empty_row.subn(b"\n", block)
            try:
                with as_file(text, self.scratch) as path:
                    sizes = [len(text) + 64, len(text) + 128]
                    cells = query.run(source, [path, *self.dialect, *sizes], b"_" in text)
            except duckdb.InvalidInputException as error:
                raise self._fault(str(error), text) from None
            return (cells, n_empty), block.count(b"\n") - 1

        size = max(PIECE_BYTES, COLUMN_BYTES * len(self.names.places))
        with closing(line_blocks(self.path, size)) as lines:
            blocks = _whole_rows(
                _without_lines(map(_with_line_feeds, lines), self._lines_above), self.dialect
            )
            for cells, n_empty in parse_blocks(self.path, blocks, parse, self._lines_above):
                self.n_empty_rows += n_empty
                yield cells

    def _fault(self, message: str, text: bytes) -> Exception:
        if not (line := re.search(r"CSV Error on Line: (\d+)", message)):
            return ValueError(f"{self.path} cannot be read as CSV: {message.splitlines()[0]}")
        if found := re.search(r"Expected Number of Columns: (\d+) Found: (\d+)", message):
            amount = "more" if int(found[2]) > int(found[1]) else f"only {found[2]}"
            cause = f"the table has {counted(int(found[1]), 'column')}, but this row has {amount}."
        elif "Invalid unicode" in message:
            cause = "the text is not UTF-8. Save the file as UTF-8."
        else:
            cause = "a quotation mark is not closed, or is not doubled inside a quoted cell."
        return BadLine(_line_of_row(text, int(line[1]), self.dialect) - 1, cause)


def _sample(path: Path) -> str:
    """It only shows the layout, so bad bytes can wait for the parser to name their line."""
    with closing(line_blocks(path, SAMPLE_BYTES)) as blocks:
        text = b"".join(map(_with_line_feeds, islice(blocks, 2)))
    return b"\n".join(text.split(b"\n", SAMPLE_LINES)[:SAMPLE_LINES]).decode(errors="replace")


def _with_line_feeds(block: memoryview) -> bytes:
    """DuckDB allows one kind of line end to a file."""
    text = bytes(block)
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return text if text.endswith(b"\n") else text + b"\n"


def _without_lines(blocks: Iterator[bytes], count: int) -> Iterator[bytes]:
    for block in blocks:
        *skipped, rest = block.split(b"\n", count)
        count -= len(skipped)
        if rest:
            return chain([rest], blocks)
    return blocks


def _whole_rows(blocks: Iterable[bytes], dialect: Dialect) -> Iterator[bytes]:
    """Moves a cut that fell inside a quoted cell. Each block is given a line feed before its first row."""
    rest = b""
    for block in blocks:
        text = b"".join([b"\n", rest, block])
        cut = len(text)
        is_open = _odd_quotes(text, dialect)
        while is_open and cut > 1 and len(text) - cut < LONGEST_QUOTATION:
            start = text.rfind(b"\n", 0, cut - 1) + 1
            is_open ^= _odd_quotes(text[start:cut], dialect)
            cut = start
        if is_open:  # a lone mark, as in 5" disk
            cut = len(text)
        rest = text[cut:]
        yield text[:cut]
    if rest:
        yield b"\n" + rest


def _odd_quotes(text: bytes, dialect: Dialect) -> bool:
    quote = dialect.quote.encode()
    if quote not in text:
        return False
    escaped = text.count(b"\\" + quote) if dialect.escape == "\\" else 0
    return (text.count(quote) - escaped) % 2 == 1


def _line_of_row(text: bytes, row: int, dialect: Dialect) -> int:
    """DuckDB counts a row as one line, however many its quoted cells take up."""
    is_open = False
    for number, line in enumerate(text.split(b"\n"), 1):
        row -= not is_open
        if row == 0:
            return number
        is_open ^= _odd_quotes(line, dialect)
    return text.count(b"\n")
