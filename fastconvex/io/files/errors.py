"""Errors in reading and writing: they name the file, and a file that changes while it is read is one."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from .choices import FilePath


@contextmanager
def naming(path: FilePath, override: bool = False) -> Iterator[None]:
    """Put `path` in any OSError that names no file. With `override`, also replace the name that it has."""
    try:
        yield
    except OSError as error:
        if error.errno is None or (error.filename is not None and not override):
            raise
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None


def version_of(status: os.stat_result) -> tuple[int, ...]:
    """A value that changes when a file is written to or replaced."""
    changed = 0 if sys.platform == "win32" else status.st_ctime_ns  # there, `stat` and `fstat` disagree on it
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, changed


def check_version(path: FilePath, version: tuple[int, ...], status: os.stat_result) -> None:
    if version_of(status) != version:
        raise ValueError(f"{path} changed while it was being read. Read it again once it is complete.")


@contextmanager
def unchanged(paths: Sequence[FilePath]) -> Iterator[None]:
    """Raise if a file changes during the block. That replaces any other error, which it may have caused."""
    versions = [version_of(os.stat(path)) for path in paths]

    def check() -> None:
        for path, version in zip(paths, versions, strict=True):
            check_version(path, version, os.stat(path))

    try:
        yield
    except Exception:
        check()
        raise
    check()
