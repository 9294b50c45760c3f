"""Blocks of rows in a temporary binary file. Each is mapped into memory only while it is in use."""

import mmap
import os
import tempfile
import weakref
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

ALIGNMENT = 64


class _Stored(NamedTuple):
    dtype: np.dtype[Any]
    length: int
    offset: int  # from the start of its block


class _Entry(NamedTuple):
    offset: int
    size: int
    shape: tuple[int, int]
    arrays: list[_Stored]  # the codes of the labels, then X's one array or three


class BlockCache:
    """The file has no name, so it vanishes with this object or with the process, however that ends."""

    def __init__(self, folder: str | os.PathLike[str] | None) -> None:
        self.file = tempfile.TemporaryFile(dir=folder, prefix="fastconvex-")  # noqa: SIM115 (finalised below)
        weakref.finalize(self, self.file.close)
        self.entries: list[_Entry] = []
        self.passes = 0

    def append(self, X: Any, codes: NDArray[Any]) -> None:
        start, stored = self._skip_to(mmap.ALLOCATIONGRANULARITY), []
        for array in [codes, *((X.data, X.indices, X.indptr) if sp.issparse(X) else (X,))]:
            stored.append(_Stored(array.dtype, array.size, self._skip_to(ALIGNMENT) - start))
            self.file.write(np.ascontiguousarray(array).reshape(-1).data)
        self.file.flush()
        self.entries.append(_Entry(start, self.file.tell() - start, X.shape, stored))

    def read(self, number: int) -> tuple[Any, NDArray[Any]]:
        """X and the codes, read-only. Only the pages that are touched are read."""
        entry = self.entries[number]
        mapped = mmap.mmap(self.file.fileno(), entry.size, access=mmap.ACCESS_READ, offset=entry.offset)
        codes, *arrays = (np.frombuffer(mapped, *stored) for stored in entry.arrays)
        if len(arrays) == 1:
            return arrays[0].reshape(entry.shape), codes
        return sp.csr_array(tuple(arrays), shape=entry.shape), codes

    def _skip_to(self, alignment: int) -> int:
        self.file.write(bytes(-self.file.tell() % alignment))
        return self.file.tell()
