"""Text files, compressed or not, as blocks of whole lines that can be parsed side by side."""

import bz2
import codecs
import gzip
import lzma
import zlib
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

from .reader import Item, Raw, ordered_map

LONGEST_LINE = 1 << 28


class Compression(NamedTuple):
    suffix: str
    signature: bytes
    open: Callable[..., Any]


COMPRESSIONS = (
    Compression(".gz", b"\x1f\x8b", gzip.open),
    Compression(".bz2", b"BZh", bz2.open),
    Compression(".xz", b"\xfd7zXZ\x00", lzma.open),
)


class BadLine(Exception):
    """Its arguments are a line of a block, counted from 1, and what is wrong with it."""


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    """A file's bytes, decompressed if their start calls for that."""
    with open(path, "rb") as file:
        start = file.peek(8)
        compression = next((kind for kind in COMPRESSIONS if start.startswith(kind.signature)), None)
        if compression is None:
            yield file
            return
        try:
            with compression.open(file) as content:
                yield content
        except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
            raise ValueError(f"{path} is damaged or cut short: {error}.") from None


def line_blocks(path: Path, size: int) -> Generator[memoryview, None, None]:
    """Blocks of about `size` bytes that end where a line does. A UTF-8 byte-order mark is left off."""
    with opened(path) as file:
        rest = file.read(3).removeprefix(codecs.BOM_UTF8)
        while True:
            block = bytearray(len(rest) + max(size, len(rest)))
            block[: len(rest)] = rest
            filled = len(rest) + file.readinto(memoryview(block)[len(rest) :])  # type: ignore[attr-defined]
            if filled < len(block):
                break
            # A CR at the very end may be the first half of a CRLF.
            cut = block.rfind(b"\n") + 1 or block.rfind(b"\r", 0, -1) + 1
            rest = bytes(memoryview(block)[cut:])
            if cut:
                yield memoryview(block)[:cut]
            elif filled > LONGEST_LINE:
                raise ValueError(f"{path} has a line of over {LONGEST_LINE >> 20} MiB. Is it a text file?")
        if filled:
            yield memoryview(block)[:filled]


def parse_blocks(
    path: Path, blocks: Iterable[Item], parse: Callable[[Item], tuple[Raw, int]], lines: int = 0
) -> Generator[Raw, None, None]:
    """`parse` gives a piece and its count of lines. Pieces come in order, so the first fault is named."""
    with closing(ordered_map(parse, blocks)) as results:
        try:
            for piece, count in results:
                lines += count
                yield piece
        except BadLine as fault:
            raise ValueError(f"{path}, line {lines + fault.args[0]}: {fault.args[1]}") from None
