"""Temporary files that vanish with their owner or with the process, however that ends."""

import os
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Folder: TypeAlias = str | os.PathLike[str] | None  # None is the system's temporary folder


class TemporaryFile:
    """A file whose reads and writes each give their position, so that threads may share it."""

    def __init__(self, folder: Folder, size: int = 0) -> None:
        self._folder = folder or tempfile.gettempdir()
        with self._naming_folder():
            file = tempfile.TemporaryFile(dir=folder, buffering=0)  # noqa: SIM115 (finalised below)
            weakref.finalize(self, file.close)
            file.truncate(size)
        self.descriptor, self._file, self._lock = file.fileno(), file, Lock()

    def read_into(self, values: NDArray[Any], position: int) -> None:
        """`values` must be contiguous. One system call may read only a part of it."""
        left = values.reshape(-1).view(np.uint8)
        while len(left) and (count := self._read(left.data, position)):
            left, position = left[count:], position + count

    def write(self, values: NDArray[Any], position: int) -> None:
        left = values.reshape(-1).view(np.uint8)
        with self._naming_folder():
            while len(left):
                count = self._write(left.data, position)
                left, position = left[count:], position + count

    def _read(self, into: memoryview, position: int) -> int:
        if hasattr(os, "preadv"):
            return os.preadv(self.descriptor, [into], position)
        with self._lock:  # on Windows, threads take turns with the file's one position
            self._file.seek(position)
            return self._file.readinto(into)

    def _write(self, content: memoryview, position: int) -> int:
        if hasattr(os, "pwrite"):
            return os.pwrite(self.descriptor, content, position)
        with self._lock:
            self._file.seek(position)
            return self._file.write(content)

    @contextmanager
    def _naming_folder(self) -> Iterator[None]:
        """Put the folder in any OSError, so that the user learns which disk is full."""
        try:
            yield
        except OSError as error:
            raise OSError(error.errno, error.strerror, os.fspath(self._folder)) from None
