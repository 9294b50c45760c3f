"""DuckDB, kept to local files. It sees only paths that we made, and only as bound parameters."""

import glob
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile

import duckdb

SETTINGS: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "allow_community_extensions": False,
    "python_enable_replacements": False,
    "temp_directory": "",
    "threads": 1,  # the pieces run side by side instead
}


def connected(optimise: bool = True) -> duckdb.DuckDBPyConnection:
    """A new database in memory, so that whatever it caches goes when its piece is done."""
    database = duckdb.connect(config=SETTINGS)
    if not optimise:
        database.execute("PRAGMA disable_optimizer")
    database.execute("SET enable_progress_bar = false; SET lock_configuration = true")
    return database


def literal(path: Path) -> str:
    """DuckDB takes every path for a pattern, and the temporary folder's name is the user's."""
    return glob.escape(str(path))


@contextmanager
def as_file(text: bytes, folder: Path) -> Iterator[str]:
    with NamedTemporaryFile(dir=folder) as file:
        file.write(text)
        file.flush()
        yield literal(Path(file.name))
