"""An Excel workbook, read as the text that Excel would save, but with every digit of each number."""

import csv
import re
import secrets
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from datetime import timedelta
from itertools import islice
from pathlib import Path
from typing import Any

from ....encoding.spelling import Marks, name_key, number_text
from ....runtime.messages import listed, printable
from ...files.choices import Choices
from ...files.compression import MOST_INFLATION, is_zip_bomb
from ...files.errors import naming
from ...files.text import TextFile
from .csv_file import CsvFile
from .csv_layout import SNIFFED_ROWS

MOST_ROWS = 1 << 20  # that a sheet can have
MERGED = re.compile(rb"""mergeCell\s+ref=["']([A-Z]{1,3})(\d{1,7}):[A-Z]{1,3}(\d{1,7})["']""")


class Workbook(CsvFile):
    """One visible sheet. A formula gives the value that was saved with it."""

    def __init__(
        self, path: Path, choices: Choices, known_names: Iterable[str], keep_empty_rows: bool, scratch: Path
    ) -> None:
        self._copy, self._decimal = scratch / secrets.token_hex(8), choices.decimal or "."
        self._has_fractions, known_names = False, list(known_names)
        self._known = set(map(name_key, known_names))
        super().__init__(path, choices, known_names, keep_empty_rows)

    def _text_file(self, choices: Choices) -> TextFile:
        """A sheet's stated size is often wrong, so its rows are padded only when all have been seen."""
        ragged, width, height = self._copy.with_suffix(".ragged"), 0, 0
        with naming(self._copy), open(ragged, "w+", encoding="utf-8", errors="replace", newline="") as file:
            writer, lengths = csv.writer(file, quoting=csv.QUOTE_ALL, lineterminator=""), []
            with closing(self._rows()) as rows:
                for cells in rows:
                    lengths.append((writer.writerow(cells) if cells else 0, len(cells)))
                    width, height = max(width, len(cells)), len(lengths) if cells else height
            file.seek(0)
            with open(self._copy, "w", encoding="utf-8", newline="") as copy:
                for size, count in lengths[:height]:
                    copy.write(f"{file.read(size)}{',' * (width - max(count, 1))}\n")
        ragged.unlink()
        self.n_empty_rows += len(lengths) - height  # they may hold missing cells, or only a style
        return TextFile(self._copy, "utf-8")

    def _separator_in(self, sample: bytes, known: set[str]) -> str:
        return ","

    def marks(self, places: Iterable[int], usual: str | None, target: int | None = None) -> Marks:
        return Marks(".", False) if self._has_fractions else super().marks(places, usual, target)

    def _rows(self) -> Generator[list[str], None, None]:
        try:
            import openpyxl
        except ImportError:
            raise ImportError(
                f"{self.path} is an Excel workbook, which needs openpyxl: pip install 'fastconvex[excel]'."
            ) from None
        with open(self.path, "rb") as file, warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # they concern styles that it drops
            try:
                size = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
                if is_zip_bomb(self.path, size):
                    raise ValueError(f"it would unpack to over {MOST_INFLATION} times its size")
                book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
                yield from self._best_sheet([sheet for sheet in book if sheet.sheet_state == "visible"])
            except MemoryError:
                raise
            except Exception as error:  # openpyxl lets through whatever its XML and zip readers raise
                cause = printable(str(error))
                raise ValueError(f"{self.path} cannot be read as an Excel workbook: {cause}.") from None

    def _best_sheet(self, sheets: list[Any]) -> Iterator[list[str]]:
        """The rows of the first sheet that has a known name above other rows, or else that holds a table."""
        merits = {}
        for sheet in sheets:
            sheet.reset_dimensions()
            rows = ([str(value) for value in row if value is not None] for row in _values(sheet))
            if top := list(islice(filter(None, rows), SNIFFED_ROWS)):
                has_name = any(not self._known.isdisjoint(map(name_key, row)) for row in top[:-1])
                merits[sheet] = has_name, sum(len(row) > 1 for row in top) > 1
        filled = sorted(merits, key=merits.__getitem__, reverse=True)
        if len(filled) > 1:
            others = listed([sheet.title for sheet in filled[1:]])
            self.notes.append(f"read the sheet {filled[0].title!r} of {self.path}, and not {others}")
        for row in _unmerged(filled[0]) if filled else ():
            cells = list(map(self._spelled, row))
            while cells and not cells[-1]:
                cells.pop()
            yield cells

    def _spelled(self, value: object) -> str:
        if isinstance(value, timedelta):
            value = value.total_seconds()
        if isinstance(value, float):
            self._has_fractions |= not value.is_integer()
            return number_text(value).replace(".", self._decimal)
        return "" if value is None else str(value)


def _unmerged(sheet: Any) -> Iterator[list[Any]]:
    """The rows, with the value of vertically merged cells in each. A row with nothing else stays empty."""
    merges = _merges(sheet)
    carried: dict[int, tuple[Any, int]] = {}  # by column, a value and its last row
    for number, values in enumerate(_values(sheet), 1):
        row = list(values)
        if carried and any(value is not None for value in row):
            carried = {column: merge for column, merge in carried.items() if merge[1] >= number}
            row += [None] * (max(carried, default=0) + 1 - len(row))
            for column, (value, _) in carried.items():
                row[column] = value
        carried |= {
            column: (row[column], last) for column, last in merges.get(number, ()) if column < len(row)
        }
        yield row


def _merges(sheet: Any) -> dict[int, set[tuple[int, int]]]:
    """Each merged range's column and last row, by its first row. A read-only sheet does not list them."""
    import openpyxl

    merges, text = defaultdict(set), b""
    with sheet._get_source() as source:
        while block := source.read(1 << 20):
            text = text[-100:] + block
            for letters, first, last in MERGED.findall(text):
                column = openpyxl.utils.column_index_from_string(letters.decode()) - 1
                merges[int(first)].add((column, int(last)))
    return merges


def _values(sheet: Any) -> Iterator[tuple[Any, ...]]:
    for number, row in enumerate(sheet.values):
        if number == MOST_ROWS:
            raise ValueError(f"a sheet has over {MOST_ROWS:,} rows")
        yield row
