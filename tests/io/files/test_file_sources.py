"""Where the bytes come from: compressed streams, encodings, folders, pipes, and files that change."""

import io
import os
import pickle
import sqlite3
import sys
import tarfile
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pytest
from platforms import needs_unix

import fastconvex as fc
from fastconvex.io.files import text
from fastconvex.io.files.choices import Choices
from fastconvex.io.files.compression import COMPRESSIONS
from fastconvex.io.readers.pieces import read_pieces
from fastconvex.io.tables.reader import TableReader

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

LINES = "".join(f"{k % 2} 1:{k}.5\n" for k in range(200)).encode()
TOWNS = "x,town\n" + "1.5,Leeds\n2.5,York\n" * 20 + "3.5,Besançon\n4.5,Œting €\n" * 5
each_compression = pytest.mark.parametrize("kind", COMPRESSIONS, ids=lambda kind: kind.suffix)


def packed(kind, content):
    with kind.open(buffer := io.BytesIO(), "wb") as file:
        file.write(content)
    return buffer.getvalue()


@each_compression
@pytest.mark.parametrize("padding", [0, 4, 1 << 17])
def test_every_stream_is_read(read, kind, padding):
    streams = [packed(kind, part) for part in (LINES[:1001], b"", LINES[1001:])]
    table = read(b"".join(stream + bytes(padding) for stream in streams), name="rows.svm")
    assert table.X.data.tolist() == [k + 0.5 for k in range(200)]


@each_compression
@pytest.mark.parametrize("damage", ["signature", "middle", "cut", "one byte", "text"])
def test_a_bad_later_stream_is_an_error(read, kind, damage):
    stream = packed(kind, LINES)
    later = {
        "signature": b"?" + stream[1:],
        "middle": stream[:14] + bytes(40) + stream[54:],
        "cut": stream[:-3],
        "one byte": stream[:1],
        "text": LINES,
    }
    with pytest.raises(ValueError, match="damaged or cut short"):
        read(stream + later[damage], name="rows.svm")


@each_compression
def test_what_is_written_compressed_reads_back(tmp_path, kind):
    fc.write_svmlight([[0.5, 2]], [1], path := tmp_path / f"rows.svm{kind.suffix}")
    with kind.open(path) as file:
        assert file.read() == b"1 1:0.5 2:2\n"
    assert fc.read_svmlight(path)[0].toarray().tolist() == [[0.5, 2]]


@pytest.mark.parametrize("chunk_bytes", [4, 24, 1 << 20])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-32"])
def test_the_encoding_is_found_wherever_ascii_ends(read, monkeypatch, encoding, chunk_bytes):
    monkeypatch.setattr(text, "CHUNK_BYTES", chunk_bytes)
    table = read(TOWNS.encode(encoding), "town", name="rows.txt")
    assert table.y[-3:].tolist() == ["Œting €", "Besançon", "Œting €"]
    assert any("Windows-1252" in note for note in table.notes) == (encoding == "cp1252")


def test_utf8_that_is_unlike_prose_is_still_utf8(read):
    assert set(read("x,y\n" + "1.5,±±😊§\n2.5,€¤€¤\n" * 50).y) == {"±±😊§", "€¤€¤"}


@pytest.mark.parametrize("encoding", ["shift_jis", "cp1251", "utf-16-be", "utf-16-le"])
def test_a_named_encoding_settles_it(read, encoding):
    content = "x,y\n1.5,дом\n2.5,лес\n".encode(encoding)
    assert read(content, text_encoding=encoding).y.tolist() == ["дом", "лес"]


@pytest.mark.parametrize(
    ("content", "encoding", "cause"),
    [
        (TOWNS.encode("cp1252"), "utf-8", "line 42: the text is not utf-8"),
        (TOWNS.encode() + b"5.5,\xe9vry\n", None, "line 52: the text is not utf-8"),
        (TOWNS.encode("utf-16-le"), None, "If it is text, name its encoding"),
        (TOWNS.encode(), "hex", "must name an encoding"),
        (TOWNS.encode(), "klingon", "must name an encoding"),
    ],
    ids=range(5),
)
def test_a_wrong_encoding_is_named(read, content, encoding, cause):
    with pytest.raises(ValueError, match=cause):
        read(content, text_encoding=encoding)


def test_other_formats_are_refused_under_their_own_names(tmp_path):
    frame = pd.DataFrame({"x": [1.5, 2.5], "y": [0, 1]})
    frame.to_feather(tmp_path / "Feather")
    pl.from_pandas(frame).write_ipc_stream(tmp_path / "Arrow")
    pl.from_pandas(frame).write_avro(tmp_path / "Avro")
    frame.to_orc(tmp_path / "ORC")
    frame.to_stata(tmp_path / "Stata")
    frame.to_html(tmp_path / "HTML")
    (tmp_path / "pickle").write_bytes(pickle.dumps(frame))
    (tmp_path / "ARFF").write_text("% trees\n\n@RELATION trees\n@attribute x real\n@data\n1,0\n")
    (tmp_path / "compressed again").write_bytes(packed(COMPRESSIONS[0], frame.to_parquet()))
    frame.to_sql("rows", database := sqlite3.connect(tmp_path / "SQLite"))
    database.close()
    with tarfile.open(tmp_path / "tar", "w:gz") as archive:
        archive.add(tmp_path / "ARFF", "rows.csv")
    with zipfile.ZipFile(tmp_path / "OpenDocument", "w") as archive:
        archive.writestr("META-INF/manifest.xml", "")
    for path in tmp_path.iterdir():
        with pytest.raises(ValueError, match=f" is .*{path.name}.*, which cannot be read"):
            fc.read_table(path)


@pytest.mark.parametrize("name", ["PAR1", "BZh9", "ORC", "{x}", "[x]", "%x", "€x"])
def test_a_heading_is_not_taken_for_a_signature(read, name):
    assert read(f"{name},y\n1.5,a\n2.5,b\n".encode("cp1252"), "y").feature_names == [name]


@pytest.mark.parametrize("where", ["", "*", "part-*.csv", "**/part*"])
def test_parts_are_read_in_natural_order(tmp_path, where):
    for part in range(12):
        (tmp_path / f"part-{part}.csv").write_text(f"x,y\n{part}.5,{part % 2}\n")
    (tmp_path / "part-12.csv").write_text("x,y\n")
    (tmp_path / "part-13.csv").touch()
    for marker in "_SUCCESS", "README.md", ".part-0.csv.crc":
        (tmp_path / marker).write_bytes(b"\1\2")
    assert fc.read_table(tmp_path / where, "y").X.ravel().tolist() == [part + 0.5 for part in range(12)]
    assert fc.stream(str(tmp_path / where), "y").shape == (12, 1)


@pytest.mark.parametrize("where", ["", "site=*", "*/*/*.parquet", "**"])
def test_the_names_of_partitions_are_columns(tmp_path, where):
    frame = pd.DataFrame({"x": np.arange(8) + 0.5, "site": ["a/b"] * 4 + ["c"] * 4, "y": [0, 0, 1, 1] * 2})
    frame.to_parquet(tmp_path, partition_cols=["site", "y"])
    table = fc.read_table(tmp_path / where, "y")
    assert table.feature_names == ["x", "site=a/b", "site=c"]
    assert table.X.tolist() == [[k + 0.5, k < 4, k >= 4] for k in range(8)]
    assert table.y.tolist() == frame.y.tolist()


def test_paths_that_give_no_file_are_named(tmp_path):
    with pytest.raises(ValueError, match="has no data files"):
        fc.read_table(tmp_path)
    with pytest.raises(FileNotFoundError, match="No file matches"):
        fc.read_table(tmp_path / "*.csv")
    with pytest.raises(TypeError, match="path"):
        fc.read_table([3])


@needs_unix
def test_a_named_pipe_is_refused(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(ValueError, match="named pipe"):
        fc.read_table(tmp_path)


@pytest.mark.parametrize("read", [fc.read_table, fc.stream])
def test_standard_input_is_read_and_named(monkeypatch, read):
    def piped(content):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
        return read("-")

    towns = pd.read_csv(io.StringIO(TOWNS))
    for content in TOWNS.encode("utf-16"), packed(COMPRESSIONS[3], TOWNS.encode()), towns.to_parquet():
        assert piped(content).encoding.labels == tuple(sorted(set(towns.town)))
    assert piped(LINES).encoding.n_features == 1
    with pytest.raises(ValueError, match=r"^standard input, line 3"):
        piped(b"x,y\n1,a\n2\n3,b\n")


@needs_unix
def test_an_open_pipe_is_read():
    reader, writer = os.pipe()
    with open(writer, "wb") as pipe:
        pipe.write(LINES)
    assert len(fc.read_svmlight(f"/dev/fd/{reader}")[1]) == 200
    os.close(reader)


@pytest.mark.parametrize("form", ["to_csv", "to_parquet", "to_excel"])
@pytest.mark.parametrize("change", ["replaced", "appended to", "emptied"])
def test_a_table_that_changes_during_the_scan_is_refused(tmp_path, monkeypatch, form, change):
    path, scan = tmp_path / "rows.xlsx", TableReader.scan
    for name in path, tmp_path / "next.xlsx":
        getattr(pd.DataFrame({"x": [1.5, 2.5], "y": [0, 1]}), form)(name, index=False)

    def scan_and_change(reader, path):
        yield from scan(reader, path)
        if change == "replaced":
            os.replace(tmp_path / "next.xlsx", path)
        else:
            with open(path, "ab" if change == "appended to" else "wb") as file:
                file.write(b"3")

    monkeypatch.setattr(TableReader, "scan", scan_and_change)
    with pytest.raises(ValueError, match=r"rows\.xlsx changed while it was being read"):
        fc.read_table(path, "y")


def test_an_array_that_is_replaced_after_the_scan_is_refused(tmp_path):
    for name in "rows", "next":
        np.save(tmp_path / name, np.ones((4, 3)))
    with read_pieces(tmp_path / "rows.npy", Choices()) as pieces:
        os.replace(tmp_path / "next.npy", tmp_path / "rows.npy")
        with pytest.raises(ValueError, match="changed while it was being read"):
            list(pieces)


def test_a_zipped_table_is_called_a_zip_archive(tmp_path):
    with zipfile.ZipFile(tmp_path / "rows.csv.zip", "w") as archive:
        archive.writestr("rows.csv", "a,y\n1,0\n2,1\n")
    with pytest.raises(ValueError, match=r"zip archive.*Unpack it"):
        fc.read_table(tmp_path / "rows.csv.zip", "y", categorical=["a"])
