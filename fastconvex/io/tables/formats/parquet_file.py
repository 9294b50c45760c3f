"""A Parquet file, which Arrow reads a batch of rows at a time."""

from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ....encoding.cells import Cells
from ....runtime.messages import printable
from .arrow_table import ArrowSource
from .table_file import Names, Query

BUFFER_BYTES = 1 << 16  # for each column. Without one, Arrow reads a whole row group into memory


class ParquetFile(ArrowSource):
    def __init__(self, path: Path) -> None:
        with _explained(path), _opened(path) as file:
            schema, self._metadata = file.schema_arrow, file.metadata
        super().__init__(path, schema)
        with suppress(ValueError, LookupError, TypeError):  # the metadata may be absent or malformed
            self._read_pandas_metadata(schema.pandas_metadata)

    def _read_pandas_metadata(self, metadata: dict[str, Any]) -> None:
        """Only pandas' own metadata tells of its index, and of categories that are not text."""
        categories = {
            column["field_name"] for column in metadata["columns"] if column["pandas_type"] == "categorical"
        }
        for (name, place), stored in zip(self.names.places.items(), self._schema.names, strict=True):
            if stored in metadata["index_columns"]:
                self.stored_index.add(name)
            if stored in categories:
                self.kinds[place] = "category"

    def pieces(self, query: Query) -> Generator[dict[int, Cells], None, None]:
        with _explained(self.path):
            yield from super().pieces(query)

    def _batches(self, places: list[int], n_rows: int) -> Generator[dict[int, Any], None, None]:
        names, n_read = self._schema.names, 0
        chosen = [names[place] for place in places] if len(set(names)) == len(names) else None
        with _opened(self.path, self._metadata) as file:
            for batch in file.iter_batches(n_rows, columns=chosen, use_threads=False):
                n_read += batch.num_rows
                yield {place: batch.column(names[place] if chosen else place) for place in places}
            if n_read != self._metadata.num_rows:
                raise pa.ArrowInvalid(f"it has {n_read:,} of {self._metadata.num_rows:,} rows.")


class Format1ParquetFile(ParquetFile):
    """Models of format 1 know `x` and `X` as `x` and `X_1`, and have their own form of times."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        names: dict[str, str] = {}
        for stored in self._schema.names:
            name, repeats = stored, 0
            while name.lower() in names:
                name = f"{stored}_{(repeats := repeats + 1)}"
            names[name.lower()] = name
        self.names = Names(path, list(names.values()))

    def _batches(self, places: list[int], n_rows: int) -> Generator[dict[int, Any], None, None]:
        with closing(super()._batches(places, n_rows)) as batches:
            for batch in batches:
                yield {place: _in_format_1(array) for place, array in batch.items()}


def _in_format_1(array: Any) -> Any:
    """Durations are the stored ticks, and fractions of a second end at their last digit that is not 0."""
    import pyarrow.compute as pc  # slow to import

    dtype = array.type
    if pa.types.is_duration(dtype):
        return array.cast(pa.int64())
    if not (pa.types.is_timestamp(dtype) or pa.types.is_time(dtype)):
        return array
    zone = "+00" if getattr(dtype, "tz", None) else ""
    text = (array.cast(pa.timestamp("us"), safe=False) if zone else array).cast(pa.string())
    return pc.replace_substring_regex(text, r"(?:(\.\d*[1-9])0*|\.0+|(:\d\d))$", rf"\1\2{zone}")


@contextmanager
def _opened(path: Path, metadata: Any = None) -> Iterator[Any]:
    """The file is open only while it is read, since Windows can neither replace nor delete an open file."""
    with pa.OSFile(path.__fspath__()) as file:
        yield pq.ParquetFile(
            file,
            metadata=metadata,
            buffer_size=BUFFER_BYTES,
            pre_buffer=False,
            page_checksum_verification=True,
        )


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        cause = printable(str(error).partition("\n")[0])
        raise ValueError(f"{path} cannot be read as Parquet: {cause}") from None
