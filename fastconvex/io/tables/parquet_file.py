"""A Parquet file, which DuckDB reads a range of rows at a time."""

import re
import secrets
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from ..reader import ordered_map
from .cells import Cells, Query
from .database import connected, literal
from .names import Names
from .spelling import Marks

PIECE_CELLS = 1 << 21
FEWEST_ROWS = 256  # DuckDB takes long to set up each column
NUMBER_TYPE = re.compile(r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\([\d, ]+\)")
READ = "read_parquet(?, hive_partitioning = false{})"


class ParquetFile:
    n_empty_rows = 0

    def __init__(self, path: Path, scratch: Path) -> None:
        self.path = path
        self.notes: list[str] = []
        link = scratch / secrets.token_hex(8)  # so that the user's path is never taken for a pattern
        link.symlink_to(path.absolute())
        self._link = literal(link)
        with self._explained(), connected() as database:
            columns = database.execute(f"DESCRIBE FROM {READ.format('')}", [self._link]).fetchall()
            ((self._n_rows,),) = database.execute(
                f"SELECT count(*) FROM {READ.format('')}", [self._link]
            ).fetchall()
        self.names = Names(path, [column[0] for column in columns])
        self.typed = frozenset(at for at, column in enumerate(columns) if NUMBER_TYPE.fullmatch(column[1]))

    def marks(self, places: Iterable[int], usual: str | None) -> Marks:
        return Marks(".", False)

    def pieces(self, query: Query) -> Generator[dict[int, Cells], None, None]:
        aliases = ", ".join(f"c{place}" for place in self.names.places.values())
        source = (
            f"{READ.format(', file_row_number = true')} AS t({aliases}, at_row) WHERE at_row BETWEEN ? AND ?"
        )
        step = max(PIECE_CELLS // (len(query.roles) + 4), FEWEST_ROWS)

        def fetch(start: int) -> dict[int, Cells]:
            with self._explained():
                return query.run(source, [self._link, start, start + step - 1])

        return ordered_map(fetch, range(0, self._n_rows, step))

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (duckdb.Error, UnicodeDecodeError) as error:
            cause = str(error).splitlines()[0].replace(self._link, str(self.path))
            raise ValueError(f"{self.path} cannot be read as Parquet: {cause}") from None
