"""Which kind of data a file holds, by its first bytes and, for text, by its name."""

import codecs
import re
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Literal, TypeAlias

from .compression import COMPRESSIONS, opened
from .errors import naming
from .text import checked_codec

FileFormat: TypeAlias = Literal["svmlight", "csv", "parquet", "jsonl", "xlsx", "numpy"]

TABLES = ("csv", "parquet", "jsonl", "xlsx")
SUFFIXES: dict[str, FileFormat] = {
    ".csv": "csv",
    ".tsv": "csv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".svm": "svmlight",
    ".svmlight": "svmlight",
    ".libsvm": "svmlight",
}
SVMLIGHT_START = re.compile(rb"^[ \t]*[^\s#;|]+[ \t]+(qid:\S+[ \t]+)?\d+:\S", re.MULTILINE)
TABLE_LINE = re.compile(rb"^[ \t]*[A-Za-z\"][^#:\n]*[,;\t| ]", re.MULTILINE)
READABLE = "svmlight, CSV, TSV or JSON Lines (plain, gzip, bzip2, xz or zstd), Parquet, .xlsx, .npy and .npz"
# The signatures of formats that cannot be read, so that an error can name them.
OTHER_FORMATS = {
    "an old Excel workbook (.xls), or one with a password": rb"\xd0\xcf\x11\xe0",
    "a Feather or Arrow IPC file": rb"ARROW1\0|FEA1\0|\xff\xff\xff\xff...\0",
    "a pickle": rb"\x80[\x02-\x05]",
    "an SQLite database": rb"SQLite format 3\0",
    "a DuckDB database": rb".{8}DUCK.\0",
    "an HDF5 file": rb"\x89HDF",
    "a MATLAB file": rb"MATLAB \d\.\d MAT-file",
    "an ORC file": rb"ORC.{0,3}[\x00-\x08\x11]",
    "an Avro file": rb"Obj\x01",
    "an R data file": rb"RD[XA][23]\n|X\n\0\0\0",
    "a Stata file": rb"<stata_dta>|[\x71-\x73][\x01\x02]\x01\0",
    "an SPSS file": rb"\$FL[23]@",
    "a SAS file": rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}",
    "a PDF document": rb"%PDF-",
    "a tar archive": rb".{257}ustar[\0 ]",
    "a 7z, RAR or LZ4 archive": rb"7z\xbc\xaf|Rar!\x1a|\x04\x22\x4d\x18",
    "a Parquet, NumPy or zip file that was compressed again": rb"PAR1\x15|\x93NUMPY|PK\x03\x04",
    "an ARFF file": rb"(?i:(\s*+%[^\n]*+)*+\s*+@relation\s)",
    "a Matrix Market file": rb"%%MatrixMarket",
    "an HTML or XML document": rb"(?i:\s*<(\?xml|!doctype|html|table[ >]))",
    "one JSON document, not JSON Lines": rb"\s*(\[\s*[\[{]|\{[ \r]*\n)",
    "a Git LFS pointer, not the data": rb"version https://git-lfs",
}
OTHER_ARCHIVES = {
    "xl/workbook.bin": "a binary Excel workbook (.xlsb)",
    "META-INF/manifest.xml": "an OpenDocument file (.ods)",
    "Index/Document.iwa": "a Numbers document",
    "word/document.xml": "a Word document",
}


def format_of(path: Path, text_encoding: str | None = None) -> FileFormat:
    with naming(path), open(path, "rb") as file:
        signature = file.read(6)
    if signature.startswith(b"PK\x03\x04"):
        return _archive_format(path)
    if signature == b"\x93NUMPY":
        return "numpy"
    if signature.startswith(b"PAR1") and not re.fullmatch(rb"PAR1[\w,;\t|]+", signature):
        return "parquet"
    with opened(path) as file:
        start = file.read(1 << 16)
    text = _readable(start, text_encoding)
    for name, pattern in OTHER_FORMATS.items():
        if re.match(pattern, text, re.DOTALL):
            raise _refusal(path, name)
    if text.count(0) > len(text) / 100 + 1:
        raise ValueError(
            f"{path} is in none of the formats that can be read: {READABLE}. "
            "If it is text, name its encoding with text_encoding=."
        )
    if re.match(rb'\s*\{\s*("[^\n]*"\s*:|\})', text):
        return "jsonl"
    kind = SUFFIXES.get(_suffix_of(path)) or _text_format(text.replace(b"\r", b"\n"))
    if kind == "svmlight" and start.count(0) > text.count(0):
        raise ValueError(f"{path} is svmlight text in UTF-16 or UTF-32. Save it as UTF-8.")
    return kind


def _suffix_of(path: Path) -> str:
    """The suffix in lower case, after that of any compression has been removed."""
    name = path.name.lower()
    for compression in COMPRESSIONS:
        name = name.removesuffix(compression.suffix)
    return Path(name).suffix


def _readable(start: bytes, encoding: str | None) -> bytes:
    """The text with one byte for each ASCII character. Only those tell the formats apart."""
    if encoding is None and start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-32" if start.startswith(codecs.BOM_UTF32_LE) else "utf-16"
    if encoding is not None:
        start = start.decode(checked_codec(encoding), "replace").encode(errors="replace")
    return start.removeprefix(codecs.BOM_UTF8)


def _archive_format(path: Path) -> FileFormat:
    members: set[str] = set()
    with suppress(zipfile.BadZipFile, ValueError, RuntimeError, OSError), zipfile.ZipFile(path) as archive:
        members = set(archive.namelist())  # if it is damaged, its reader says so
    if telltales := members & OTHER_ARCHIVES.keys():
        raise _refusal(path, OTHER_ARCHIVES[min(telltales)])
    if "xl/workbook.xml" in members:
        return "xlsx"
    if members and not any(member.endswith(".npy") for member in members):
        raise ValueError(
            f"{path} is a zip archive without NumPy arrays. Unpack it, and give the files in it."
        )
    return "numpy"


def _refusal(path: Path, name: str) -> ValueError:
    return ValueError(f"{path} is {name}, which cannot be read. These can: {READABLE}.")


def _text_format(start: bytes) -> FileFormat:
    """A table may hold times such as `2024-01-31 12:30`, but then a comma or a header gives it away."""
    pair = SVMLIGHT_START.search(start)
    if pair is None or TABLE_LINE.search(start, 0, pair.start()) or re.search(rb",|^[A-Za-z].*\t", pair[0]):
        return "csv"
    return "svmlight"
