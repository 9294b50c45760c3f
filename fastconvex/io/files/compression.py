"""The bytes of a file that may be compressed with gzip, bzip2, xz or Zstandard."""

import bz2
import gzip
import io
import lzma
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from .errors import naming

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

CHUNK_BYTES = 1 << 20
MOST_INFLATION = 500  # the ratio of an archive's content to its size. Only zeros reach about 1,000
INFLATED_FREELY = 1 << 30  # bytes of content that any archive may have


class Compression(NamedTuple):
    suffix: str
    signature: bytes  # a regular expression
    open: Callable[..., Any]
    decompressor: Callable[[], Any] | None  # given where `open` would silently stop at a damaged later part


COMPRESSIONS = (
    Compression(".gz", rb"\x1f\x8b", gzip.open, None),
    Compression(".bz2", rb"BZh[1-9][1\x17]", bz2.open, bz2.BZ2Decompressor),
    Compression(".xz", rb"\xfd7zXZ\x00", lzma.open, lambda: lzma.LZMADecompressor(lzma.FORMAT_XZ)),
    Compression(".zst", rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18", zstd.open, zstd.ZstdDecompressor),
)


class ChunkFile(io.RawIOBase):
    """Chunks of bytes, read as a file."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._rest = filter(None, chunks), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        rest = self._rest or memoryview(next(self._chunks, b""))
        count = min(len(buffer), len(rest))
        buffer[:count], self._rest = rest[:count], rest[count:]
        return count


@contextmanager
def opened(path: Path) -> Iterator[io.BufferedIOBase]:
    """A file's bytes, decompressed if they start with a compression's signature."""
    with naming(path), open(path, "rb") as file:
        start = file.peek(8)
        kind = next((kind for kind in COMPRESSIONS if re.match(kind.signature, start)), None)
        if kind is None:
            yield file
            return
        try:
            if kind.decompressor:
                yield io.BufferedReader(ChunkFile(_streams(file, kind.decompressor)))
            else:
                with kind.open(file) as content:
                    yield content
        except (EOFError, OSError, zlib.error, lzma.LZMAError, zstd.ZstdError) as error:
            raise ValueError(f"{path} is damaged or cut short: {error}.") from None


def is_zip_bomb(path: Path, unpacked_bytes: int) -> bool:
    return unpacked_bytes > max(INFLATED_FREELY, MOST_INFLATION * path.stat().st_size)


def _streams(file: io.BufferedIOBase, decompressor: Callable[[], Any]) -> Iterator[bytes]:
    """The content of every stream in a file. Zeros between and after them are padding."""
    waiting = b""
    while waiting := waiting or file.read(1 << 16):
        if not (waiting := waiting.lstrip(b"\0")):
            continue
        stream = decompressor()
        while not stream.eof:
            if stream.needs_input and not (waiting := waiting or file.read(1 << 16)):
                raise EOFError("it ends inside a compressed stream")
            yield stream.decompress(waiting, CHUNK_BYTES)
            waiting = b""
        waiting = stream.unused_data
