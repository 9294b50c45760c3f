"""Tables whose rows come as Arrow's record batches, and their typed columns as cells."""

from abc import abstractmethod
from collections.abc import Generator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import types

from ....encoding.cells import TICKS_PER_SECOND, Cells
from ....encoding.spelling import number_text
from ...files.parallel import ordered_map
from .table_file import Kind, Names, Query, Role, TableFile, respelled, without_words, word_cells

PIECE_CELLS = 1 << 21
FEWEST_ROWS = 256  # each column of a piece has a fixed cost


class ArrowSource(TableFile):
    def __init__(self, path: Path, schema: Any) -> None:
        super().__init__(path)
        self._schema = schema
        self.names = Names(path, schema.names)
        self.kinds = {
            place: "category" if types.is_dictionary(dtype) else kind_of(dtype)
            for place, dtype in enumerate(schema.types)
        }

    def label_kind(self, place: int) -> Kind | None:
        return kind_of(self._schema.field(place).type) if place in self.kinds else None

    def pieces(self, query: Query) -> Generator[dict[int, Cells], None, None]:
        def cells_of(arrays: dict[int, Any]) -> dict[int, Cells]:
            return {
                key: arrow_cells(arrays[place], self.kinds.get(place), role, query)
                for key, (place, role) in query.wanted().items()
            }

        places = sorted({place for place, _ in query.wanted().values()})
        n_rows = max(PIECE_CELLS // (len(places) + 4), FEWEST_ROWS)
        with closing(self._batches(places, n_rows)) as batches:
            yield from ordered_map(cells_of, batches)

    @abstractmethod
    def _batches(self, places: list[int], n_rows: int) -> Generator[dict[int, Any], None, None]:
        """These columns as Arrow arrays, up to `n_rows` at a time."""


class ArrowTable(ArrowSource):
    """A table in memory. Messages call it `name`."""

    def __init__(self, table: Any, name: str) -> None:
        super().__init__(Path(name), table.schema)
        self._table = table

    def _batches(self, places: list[int], n_rows: int) -> Generator[dict[int, Any], None, None]:
        for batch in self._table.select(places).to_batches(n_rows):
            yield dict(zip(places, batch.columns, strict=True))


def kind_of(dtype: Any) -> Kind:
    """The kind of a type's values, whether or not they are stored in a dictionary."""
    if types.is_dictionary(dtype):
        return kind_of(dtype.value_type)
    if types.is_boolean(dtype):
        return "boolean"
    numbers = types.is_integer, types.is_floating, types.is_decimal, types.is_duration, types.is_null
    if any(is_one(dtype) for is_one in numbers):
        return "number"
    if types.is_temporal(dtype):
        return "date"
    return "nested" if types.is_nested(dtype) or isinstance(dtype, pa.BaseExtensionType) else "text"


def arrow_cells(array: Any, kind: Kind | None, role: Role, query: Query) -> Cells:
    """A column without a kind is text that is read as a CSV file's would be."""
    if types.is_dictionary(array.type):
        array = array.dictionary_decode()
    values = kind_of(array.type)
    if (kind == "number" and role == "auto") or (role == "number" and values in ("number", "boolean")):
        return _number_cells(array, role, query)
    cells = _word_cells(array)
    if role == "verbatim":
        return cells
    if kind is None or role == "number":
        read = query.untyped(cells, role)
        return replace(read, spelled=query.spellings(cells)) if role == "auto" else read
    return without_words(cells, query.missing | {""} if role == "label" else query.missing)


def _number_cells(array: Any, role: Role, query: Query) -> Cells:
    numbers = _doubles(array).to_numpy(zero_copy_only=False)
    if (is_infinite := np.isinf(numbers)).any():  # as words, so that an error can name them
        words, codes = np.unique(numbers[is_infinite].astype(str), return_inverse=True)
        cells = Cells(
            np.where(is_infinite, np.nan, numbers), words.tolist(), np.full(len(array), -1, np.int32)
        )
        cells.word_codes()[is_infinite] = codes
        return query.without_missing(cells)
    cells = query.without_missing(Cells(numbers))
    is_whole = types.is_integer(array.type) or (types.is_decimal(array.type) and not array.type.scale)
    if role == "auto" and is_whole and (abs(numbers) >= 2**53).any():
        return replace(cells, spelled=query.without_missing(_word_cells(array)))
    return cells


def _doubles(array: Any) -> Any:
    if types.is_duration(array.type):
        ticks = array.cast(pa.int64()).cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        return pa.array(ticks / TICKS_PER_SECOND[array.type.unit])
    if types.is_decimal(array.type):  # Arrow's own cast does not round correctly
        array = array.cast(pa.string())
    return array.cast(pa.float64(), safe=False)


def _word_cells(array: Any) -> Cells:
    if types.is_timestamp(array.type) and array.type.tz:  # in UTC, as any other zone needs a database
        cells = _word_cells(array.cast(pa.timestamp(array.type.unit)))
        return respelled(cells, [f"{word}+00:00" for word in cells.words])
    if kind_of(array.type) == "nested":
        array = pa.array([None if value is None else str(value) for value in array.to_pylist()], pa.string())
    elif types.is_duration(array.type) or types.is_null(array.type) or types.is_float16(array.type):
        array = _doubles(array)
    elif types.is_string_view(array.type):
        array = array.cast(pa.large_string())
    encoded = array.dictionary_encode()
    distinct, codes = encoded.dictionary, encoded.indices.fill_null(-1).to_numpy()
    if "binary" in str(distinct.type):
        cells = word_cells(words := distinct.to_pylist(), codes)
        return respelled(cells, [word.decode(errors="backslashreplace") for word in words])
    distinct.validate(full=True)  # Parquet's reader does not check that text is UTF-8
    cells = word_cells(distinct.cast(pa.large_string()).to_numpy(zero_copy_only=False).tolist(), codes)
    if types.is_floating(array.type):
        return without_words(respelled(cells, [number_text(float(word)) for word in cells.words]), {"nan"})
    return cells
