"""Which kind of data a file holds, by its first bytes and, for text, by its name."""

import codecs
import re
from pathlib import Path
from typing import Literal, TypeAlias

from .text import COMPRESSIONS, opened

Format: TypeAlias = Literal["svmlight", "csv", "parquet", "numpy"]

SIGNATURES: dict[bytes, Format] = {b"PAR1": "parquet", b"\x93NUMPY": "numpy", b"PK\x03\x04": "numpy"}
SUFFIXES: dict[str, Format] = {
    ".csv": "csv",
    ".tsv": "csv",
    ".svm": "svmlight",
    ".svmlight": "svmlight",
    ".libsvm": "svmlight",
}
SVMLIGHT_START = re.compile(rb"^[ \t]*[^\s#;|]+[ \t]+(qid:\S+[ \t]+)?\d+:\S", re.MULTILINE)
TABLE_LINE = re.compile(rb"^[ \t]*[A-Za-z\"][^#:\n]*[,;\t|]", re.MULTILINE)
READABLE = "svmlight, CSV or TSV text (plain, gzip, bzip2 or xz), Parquet, .npy and .npz"


def format_of(path: Path) -> Format:
    if path.exists() and not path.is_file():
        raise ValueError(f"{path} is a folder or a pipe. Name the files that hold the data.")
    with open(path, "rb") as file:
        start = file.read(8)
    for signature, kind in SIGNATURES.items():
        if start.startswith(signature):
            return kind
    with opened(path) as file:
        start = file.read(1 << 16).removeprefix(codecs.BOM_UTF8)
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise ValueError(f"{path} is UTF-16 text. Save it as UTF-8.")
    if start.count(0) > len(start) / 100 + 1:
        raise ValueError(f"{path} is in none of the formats that can be read: {READABLE}.")
    name = path.name.lower()
    for compression in COMPRESSIONS:
        name = name.removesuffix(compression.suffix)
    return SUFFIXES.get(Path(name).suffix) or _text_format(start.replace(b"\r", b"\n"))


def _text_format(start: bytes) -> Format:
    """A table may hold times such as `2024-01-31 12:30`, but then a comma or a header gives it away."""
    pair = SVMLIGHT_START.search(start)
    if pair is None or TABLE_LINE.search(start, 0, pair.end()) or b"," in pair[0]:
        return "csv"
    return "svmlight"
