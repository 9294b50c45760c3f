"""Opens a table of any format, with any columns that its folders name, as in Hive's partitions."""

from collections.abc import Generator, Iterable
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from ....encoding.cells import Cells
from ....encoding.spelling import Marks
from ....runtime.limits import heed_memory_cap
from ...files.choices import Choices
from ...files.formats import format_of
from ...files.paths import PartitionPath
from .csv_file import CsvFile, Format1CsvFile
from .table_file import Kind, Names, Query, TableFile, word_cells

NULL = "__HIVE_DEFAULT_PARTITION__"


def open_table(
    path: Path,
    choices: Choices,
    known_names: Iterable[str],
    scratch: Path,
    keep_empty_rows: bool = False,
    is_format_1: bool = False,
) -> TableFile:
    """`known_names` help to find the header. With `keep_empty_rows`, a row of missing cells is a row.

    With `is_format_1`, the cells are those that a model saved in that format was trained on.
    """
    heed_memory_cap()
    file: TableFile
    match format_of(path, choices.text_encoding):  # Arrow and openpyxl are slow to import
        case "parquet":
            from .parquet_file import Format1ParquetFile, ParquetFile

            file = (Format1ParquetFile if is_format_1 else ParquetFile)(path)
        case "jsonl":
            from .json_lines import JsonLinesFile

            file = JsonLinesFile(path, choices.text_encoding)
        case "xlsx":
            from .workbook import Workbook

            file = Workbook(path, choices, known_names, keep_empty_rows, scratch)
        case _:
            file = (Format1CsvFile if is_format_1 else CsvFile)(path, choices, known_names, keep_empty_rows)
    return Partitioned(file, path.partition) if isinstance(path, PartitionPath) and path.partition else file


class Partitioned(TableFile):
    """The folders' columns come after the file's. They are categories, as pandas reads them."""

    def __init__(self, file: TableFile, partition: dict[str, str]) -> None:
        super().__init__(file.path)
        own = list(file.names.places)
        added = {name: value for name, value in partition.items() if name not in file.names.places}
        self._file, self._values = file, dict(enumerate(added.values(), len(own)))
        self.names = Names(file.path, [*own, *added])
        for fact in ("padding", "index", "repeated"):
            setattr(self.names, fact, getattr(file.names, fact))
        self.kinds = file.kinds | dict.fromkeys(self._values, "category")
        self.stored_index, self.notes = file.stored_index, file.notes

    def label_kind(self, place: int) -> Kind | None:
        return self._file.label_kind(place)

    def marks(self, places: Iterable[int], usual: str | None, target: int | None = None) -> Marks:
        return self._file.marks(places, usual, target)

    def pieces(self, query: Query) -> Generator[dict[int, Cells], None, None]:
        roles = {place: role for place, role in query.roles.items() if place not in self._values}
        inner = replace(query, roles=roles or {0: "verbatim"}, kept=query.kept - self._values.keys())
        with closing(self._file.pieces(inner)) as pieces:
            for piece in pieces:
                n_rows = len(next(iter(piece.values())).numbers)
                for key, (place, role) in query.wanted().items():
                    if place in self._values:
                        words = [] if self._values[place] in (NULL, "") else [self._values[place]]
                        cells = word_cells(words, np.zeros(n_rows, np.int32))
                        piece[key] = query.untyped(cells, role if role in ("number", "verbatim") else "label")
                yield piece
        self.n_empty_rows = self._file.n_empty_rows
