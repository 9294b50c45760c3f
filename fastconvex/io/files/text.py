"""Text files as blocks of whole lines that can be parsed in parallel."""

import codecs
import io
import re
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from pathlib import Path

import numpy as np

from .compression import CHUNK_BYTES, ChunkFile, opened
from .parallel import Item, Result, ordered_map

LONGEST_LINE = 1 << 28
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]  # in order of preference


class BadLine(Exception):
    """Its arguments are a line of a block, counted from 1, and what is wrong with it."""


class TextFile:
    """A file's text as UTF-8. Unless it is given, the encoding is found at the first byte beyond ASCII."""

    def __init__(self, path: Path, encoding: str | None) -> None:
        self.path, self._given = path, encoding and checked_codec(encoding)
        self.notes: list[str] = []

    def blocks(self, size: int) -> Generator[memoryview, None, None]:
        with opened(self.path) as file:
            yield from _line_blocks(io.BufferedReader(ChunkFile(self._decoded(file))), size, self.path)

    def _decoded(self, file: io.BufferedIOBase) -> Iterator[bytes]:
        chunk, line = file.read(CHUNK_BYTES), 1
        while chunk and chunk.isascii() and not self._given:
            yield chunk
            chunk, line = file.read(CHUNK_BYTES), line + _line_feeds(chunk)
        if not chunk:
            return
        encoding = self._given or self._detected(chunk := _whole_characters(chunk, file))
        decoder = codecs.getincrementaldecoder(encoding)()
        try:
            while chunk:
                yield (text := decoder.decode(chunk).encode())
                chunk, line = file.read(CHUNK_BYTES), line + _line_feeds(text)
            yield decoder.decode(b"", True).encode()
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                line += error.object[: error.start].decode(encoding, "ignore").count("\n")
            raise ValueError(
                f"{self.path}, line {line}: the text is not {codecs.lookup(encoding).name}. "
                "Name its encoding with text_encoding=."
            ) from None

    def _detected(self, chunk: bytes) -> str:
        """Judged by the first non-ASCII bytes alone, so that a later bad byte cannot garble the rest."""
        from charset_normalizer import from_bytes

        found = re.search(rb"[\x80-\xff].*?[\x00-\x7f]{8}", chunk, re.DOTALL)
        sample = chunk[found.start() // 4 * 4 : found.end() // 4 * 4] if found else chunk
        # No threshold: a table of symbols and codes is no less text for being unlike prose.
        matches = from_bytes(sample, cp_isolation=ENCODINGS, threshold=1e9, preemptive_behaviour=False)
        encoding = min((match.encoding for match in matches), key=ENCODINGS.index, default="utf_8")
        if encoding == "cp1252":
            self.notes = [f"read {self.path} as Windows-1252 (name any other encoding with text_encoding=)"]
        return encoding


def _line_feeds(text: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n")))  # faster than bytes.count


def checked_codec(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise ValueError(f"text_encoding= must name an encoding, such as 'cp1252', not {name!r}.") from None
    return name


def _whole_characters(chunk: bytes, file: io.BufferedIOBase) -> bytes:
    """In each of ENCODINGS, a character ends after four aligned bytes of ASCII."""
    more = bytearray(chunk)
    while not more[-4:].isascii() and len(more) < 2 * CHUNK_BYTES and (unit := file.read(4)):
        more += unit
    return bytes(more)


def line_blocks(path: Path, size: int) -> Generator[memoryview, None, None]:
    """As `TextFile.blocks`, for text whose bytes beyond ASCII do not matter."""
    with opened(path) as file:
        yield from _line_blocks(file, size, path)


def _line_blocks(file: io.BufferedIOBase, size: int, path: Path) -> Iterator[memoryview]:
    """Blocks of about `size` bytes that end where a line does. A UTF-8 byte-order mark is left off."""
    rest = file.read(3).removeprefix(codecs.BOM_UTF8)
    while True:
        block = bytearray(len(rest) + max(size, len(rest)))
        block[: len(rest)] = rest
        filled = len(rest) + file.readinto(memoryview(block)[len(rest) :])
        if filled < len(block):
            break
        # A CR at the very end may be the first half of a CRLF.
        cut = block.rfind(b"\n") + 1 or block.rfind(b"\r", 0, -2) + 1
        rest = bytes(memoryview(block)[cut:])
        if cut:
            yield memoryview(block)[:cut]
        elif filled > LONGEST_LINE:
            raise ValueError(f"{path} has a line of over {LONGEST_LINE >> 20} MiB. Is it a text file?")
    if filled:
        yield memoryview(block)[:filled]


def parse_blocks(
    path: Path, blocks: Iterable[Item], parse: Callable[[Item], tuple[Result, int]], lines: int = 0
) -> Generator[Result, None, None]:
    """`parse` gives a piece and its count of lines. Pieces come in order, so the first bad line is named."""
    with closing(ordered_map(parse, blocks)) as results:
        try:
            for piece, count in results:
                lines += count
                yield piece
        except BadLine as fault:
            raise ValueError(f"{path}, line {lines + fault.args[0]}: {fault.args[1]}") from None
