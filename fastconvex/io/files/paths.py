"""The files that a user means by names, folders, patterns and `-`."""

import errno
import glob
import os
import re
import shutil
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import IO
from urllib.parse import quote, unquote

from .choices import FilePaths
from .errors import naming

# Before Python 3.12, `Path` itself cannot be subclassed.
if sys.platform == "win32":
    from pathlib import WindowsPath as SystemPath
else:
    from pathlib import PosixPath as SystemPath

STANDARD_INPUT = Path("-")
OPEN_FILE = re.compile(r"/dev/stdin|/(dev|proc/self)/fd/\d+")


class PartitionPath(SystemPath):
    """A file that was found in a folder. Subfolders such as `year=2024` stand for columns that it lacks."""

    partition: dict[str, str]


class _Copy(SystemPath):
    """A pipe's content in a file, which messages call by the pipe's name."""

    def __str__(self) -> str:
        return unquote(self.name)

    def __fspath__(self) -> str:
        return os.path.join(*self.parts)


def expanded(paths: FilePaths) -> list[Path]:
    """The paths, with each folder and pattern replaced by its files in natural order. Nothing is read."""
    if hasattr(type(paths), "npartitions"):  # iterating over a Dask frame would give its columns' names
        raise TypeError("A Dask collection cannot be read. Give its files, or call its compute() first.")
    given = list(paths) if isinstance(paths, Iterable) and not isinstance(paths, str) else [paths]
    for path in given:
        if not isinstance(path, str | os.PathLike):
            raise TypeError(f"Expected a file's path, or a list of paths, not {type(path).__name__}.")
        if not os.fspath(path):
            raise ValueError("A file's path is empty.")
    return [file for path in given for file in _files(os.fspath(path))]


def rereadable(path: Path, scratch: Callable[[], Path]) -> Path:
    """Readers go through a file more than once, so a pipe is copied to disk."""
    if path == STANDARD_INPUT:
        if sys.stdin is None or sys.stdin.isatty():
            raise ValueError("'-' means standard input, but nothing is piped to it.")
        return _copied(sys.stdin.buffer, "standard input", scratch())
    if not path.exists() or path.is_file():
        return path
    if not (path.is_fifo() and OPEN_FILE.fullmatch(str(path))):  # opening any other could wait for ever
        raise ValueError(
            f"{path} is a named pipe or a device. Pipe its data to standard input, and give '-'."
        )
    with naming(path), open(path, "rb") as pipe:
        return _copied(pipe, str(path), scratch())


def _copied(pipe: IO[bytes], name: str, folder: Path) -> Path:
    copy = _Copy(folder, quote(name, safe=""))
    if os.path.exists(copy):
        raise ValueError(f"{name} is named twice, but can be read only once.")
    with naming(folder, override=True), open(copy, "wb") as file:
        shutil.copyfileobj(pipe, file, 1 << 20)
    return copy


def _files(name: str) -> list[Path]:
    path = Path(name)
    if path.is_dir() and path != STANDARD_INPUT:
        if not (parts := _parts(path.iterdir(), len(path.parts))):
            raise ValueError(f"The folder {path} has no data files.")
        return parts
    if name == glob.escape(name) or os.path.lexists(name):
        return [path]
    depth = next(at for at, part in enumerate(path.parts) if part != glob.escape(part))
    found = list(map(Path, glob.glob(name, recursive=True)))
    if not (parts := _parts(found, depth) or [path for path in found if path.is_file()]):
        raise FileNotFoundError(errno.ENOENT, "No file matches the pattern", name)
    return list(dict.fromkeys(parts))  # `**` finds a file both by itself and by its folder


def _parts(paths: Iterable[Path], depth: int) -> list[Path]:
    """The data files among and under some paths. The first `depth` folders are those that the user named."""
    parts: list[Path] = []
    for path in sorted(paths, key=_natural_order):
        if any(map(_is_marker, path.parts[depth:])) or (path.is_file() and not path.stat().st_size):
            continue
        if path.is_dir():
            parts += _parts(path.iterdir(), depth)
            continue
        pairs = (folder.split("=", 1) for folder in path.parts[depth:-1] if "=" in folder)
        parts.append(part := PartitionPath(path))
        part.partition = {unquote(key): unquote(value) for key, value in pairs}
    return parts


def _is_marker(name: str) -> bool:
    """Whether a file in a folder is not data, like the `_SUCCESS` and hidden checksums that Spark leaves."""
    return name.startswith(("_", ".", "README", "desktop.ini", "Thumbs.db")) and "=" not in name


def _natural_order(path: Path) -> list[str | int]:
    """`part.2` comes before `part.10`."""
    return [int(run) if at % 2 else run for at, run in enumerate(re.split(r"([0-9]+)", str(path)))]
