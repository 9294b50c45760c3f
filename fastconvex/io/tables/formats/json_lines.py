"""JSON Lines: an object on each line, whose keys name the columns."""

import json
from collections import defaultdict
from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from ...files.text import TextFile
from .arrow_table import ArrowSource
from .table_file import MOST_COLUMNS

BLOCK_BYTES = 1 << 20
MOST_RECORDS = 1 << 14  # at once. As Python objects they take many times the size of their text
TYPES = {
    frozenset[type](): pa.float64(),
    frozenset({bool}): pa.bool_(),
    frozenset({int}): pa.int64(),
    frozenset({float}): pa.float64(),
    frozenset({int, float}): pa.float64(),
    frozenset({str}): pa.large_string(),
}


class JsonLinesFile(ArrowSource):
    """The file is read twice, as any line may bring a new key or type. An absent key is a missing cell."""

    def __init__(self, path: Path, text_encoding: str | None) -> None:
        self._text = TextFile(path, text_encoding)
        found = self._types()
        if found and all(seen & {list, dict} for seen in found.values()):
            raise ValueError(f"{path} is JSON, but not JSON Lines with a row on each line.")
        if not found:
            raise ValueError(f"{path} has no rows.")
        self._keys = list(found)
        types = [TYPES.get(frozenset(seen)) for seen in found.values()]
        names = [key.encode(errors="replace").decode() for key in found]
        fields = [(name, dtype or pa.large_string()) for name, dtype in zip(names, types, strict=True)]
        super().__init__(path, pa.schema(fields))
        for place, seen in enumerate(found.values()):
            if seen & {list, dict}:
                self.kinds[place] = "nested"
            elif types[place] is None:  # mixed types are read as a CSV file's cells
                del self.kinds[place]
        self.notes += self._text.notes

    def _types(self) -> dict[str, set[type]]:
        found: defaultdict[str, set[type]] = defaultdict(set)
        for record in self._records():
            for key, value in record.items():
                is_long = type(value) is int and abs(value) > 2**53  # a double would round it
                found[key].add(object if is_long else type(value))
            if len(found) > MOST_COLUMNS:
                break  # Names refuses it
        return {key: seen - {type(None)} for key, seen in found.items()}

    def _records(self) -> Iterator[dict[str, Any]]:
        with closing(self._text.blocks(BLOCK_BYTES)) as blocks:
            lines = (line for block in blocks for line in bytes(block).splitlines())
            for number, line in enumerate(lines, 1):
                if not line.strip():
                    continue
                try:
                    record = json.loads(line.decode())
                except (ValueError, RecursionError):
                    record = None
                if not isinstance(record, dict):
                    raise ValueError(
                        f"{self._text.path}, line {number}: this is not one whole JSON object, "
                        "which each line of JSON Lines must be."
                    )
                yield record

    def _batches(self, places: list[int], n_rows: int) -> Generator[dict[int, Any], None, None]:
        records = self._records()
        while batch := list(islice(records, min(n_rows, MOST_RECORDS))):
            yield {place: self._array(batch, place) for place in places}

    def _array(self, records: list[dict[str, Any]], place: int) -> Any:
        key, dtype = self._keys[place], self._schema.field(place).type
        values = [record.get(key) for record in records]
        return pa.array(list(map(_text, values)) if dtype == pa.large_string() else values, dtype)


def _text(value: object) -> bytes | None:
    if value is None:
        return None
    return (value if isinstance(value, str) else json.dumps(value)).encode(errors="backslashreplace")
