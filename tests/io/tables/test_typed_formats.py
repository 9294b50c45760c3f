"""Parquet, JSON Lines and Excel files mean what their types say."""

import datetime
import decimal
import io
import json
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from platforms import needs_linux

from fastconvex.encoding.spelling import Marks
from fastconvex.io.files.choices import Choices
from fastconvex.io.tables.formats.opening import open_table
from fastconvex.io.tables.formats.table_file import Query


def parquet(table):
    pq.write_table(pa.table(table), content := io.BytesIO())
    return content.getvalue()


def workbook(*sheets):
    book = openpyxl.Workbook()
    for number, rows in enumerate(sheets):
        sheet = book.create_sheet(f"page {number}")
        for row in rows:
            sheet.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()


@pytest.fixture
def opened(tmp_path):
    def write_and_open(content):
        (tmp_path / "rows").write_bytes(content)
        return open_table(tmp_path / "rows", Choices(), [], tmp_path)

    return write_and_open


def values_of(file, role, place=0):
    """Each cell as its word, its number or None."""
    return [
        piece[place].words[code] if code >= 0 else None if np.isnan(number) else number
        for piece in file.pieces(Query({place: role}, Marks(".", False)))
        for number, code in zip(piece[place].numbers.tolist(), piece[place].word_codes(), strict=True)
    ]


@pytest.mark.parametrize(
    ("array", "role", "kind", "values"),
    [
        (pa.array(["NA", "007", " a", None]), "auto", "text", ["NA", "007", " a", None]),
        (pa.array(["1.5", "NA", "$2"]), "number", "text", [1.5, None, 2]),
        (pa.array(["9", None, "10"]).dictionary_encode(), "auto", "category", ["9", None, "10"]),
        (pa.array([b"ok", b"\xff"]), "auto", "text", ["ok", "\\xff"]),
        (pa.array([True, None, False]), "auto", "boolean", ["true", None, "false"]),
        (pa.array([True, None, False]), "number", "boolean", [1, None, 0]),
        (pa.array([1.0, -np.nan, np.nan, None, 2.5]), "label", "number", ["1", None, None, None, "2.5"]),
        (pa.array([0.1, -0.0, 0.0], pa.float32()), "label", "number", ["0.1", "0", "0"]),
        (pa.array(np.array([0.5, 2], np.float16)), "auto", "number", [0.5, 2]),
        (pa.array([2**64 - 1, None], pa.uint64()), "label", "number", [str(2**64 - 1), None]),
        (pa.array([decimal.Decimal("1234.57"), None]), "auto", "number", [1234.57, None]),
        (pa.array([None, None]), "auto", "number", [None, None]),
        (pa.array([None, None], pa.string()), "label", "text", [None, None]),
        (pa.array([datetime.date(2020, 2, 29)]), "auto", "date", ["2020-02-29"]),
        (pa.array([0], pa.timestamp("ms", "Asia/Tokyo")), "auto", "date", ["1970-01-01 00:00:00.000+00:00"]),
        (pa.array([[1, 2], None]), "auto", "nested", ["[1, 2]", None]),
        *(
            (pa.array([90 * ticks, None], pa.duration(unit)), "auto", "number", [90, None])
            for unit, ticks in {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}.items()
        ),
    ],
)
def test_a_parquet_column_keeps_its_type(opened, array, role, kind, values):
    file = opened(parquet({"x": array}))
    assert (file.kinds[0], values_of(file, role)) == (kind, values)


def test_the_types_that_polars_writes_are_kept(opened):
    frame = pl.DataFrame(
        {
            "wait": pl.Series([1500, 250]).cast(pl.Duration("ms")),
            "size": pl.Series(["10", "9"], dtype=pl.Enum(["9", "10", "11"])),
            "note": ["NA", ""],
        }
    )
    frame.write_parquet(content := io.BytesIO())
    found = [values_of(opened(content.getvalue()), "auto", place) for place in range(3)]
    assert found == [[1.5, 0.25], ["10", "9"], ["NA", ""]]


def test_pandas_categories_of_numbers_are_categories(opened):
    file = opened(pd.DataFrame({"floor": pd.Categorical([3, 1, None])}).to_parquet())
    assert (file.kinds[0], file.label_kind(0)) == ("category", "number")
    assert values_of(file, "auto") == ["3", "1", None]


@pytest.mark.parametrize(
    ("index", "names"),
    [
        (pd.RangeIndex(2), set()),
        (pd.Index([9, 4, 7])[:2], {"__index_level_0__"}),
        (pd.Index(["p", "q"], name="who"), {"who"}),
        (pd.MultiIndex.from_tuples([(1, 2), (3, 4)], names=["u", None]), {"u", "__index_level_1__"}),
    ],
)
def test_a_stored_index_is_known(opened, index, names):
    assert opened(pd.DataFrame({"x": [0.5, 1]}, index).to_parquet()).stored_index == names


@pytest.mark.parametrize("names", [["t", "T", "t.x", "", "file_row_number"], ["t", "t", "T", "u", "u"]])
def test_any_names_keep_their_own_columns(opened, names):
    content = parquet(pa.table([[place] for place in range(5)], names=names))
    assert [values_of(opened(content), "auto", place) for place in range(5)] == [[k] for k in range(5)]


def test_damage_to_a_parquet_file_is_never_another_kind_of_error(read):
    sound = parquet({"x": np.arange(50) / 7, "soil": ["clay", "loam"] * 25, "y": [0, 1] * 25})
    random, n_refused = np.random.default_rng(0), 0
    for place in random.integers(4, len(sound), 150):
        try:
            read(sound[:place] + bytes([sound[place] ^ 0xA5]) + sound[place + 1 :], "y")
        except ValueError:
            n_refused += 1
    assert n_refused > 20


def test_parquet_needs_no_pandas(tmp_path):
    (tmp_path / "rows").write_bytes(parquet({"x": [1.5, None, 3.5], "w": list("aba"), "y": [0, 1, 0]}))
    (tmp_path / "pandas.py").write_text("raise ImportError")  # it shadows the real one
    code = "import fastconvex; print(fastconvex.read_table('rows', 'y').X.tolist())"
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path)
    assert json.loads(printed) == [[1.5, 1, 0], [2.5, 0, 1], [3.5, 1, 0]]


@needs_linux
def test_parquet_reserves_little_under_a_memory_cap(tmp_path):
    (tmp_path / "rows").write_bytes(parquet({"x": [1.5, 3.5], "y": [0, 1]}))
    code = """
import re, resource
resource.setrlimit(resource.RLIMIT_DATA, (64 << 30, 64 << 30))
import fastconvex, pyarrow.parquet
held = lambda: int(re.search(r"VmData:\\s*(\\d+)", open("/proc/self/status").read())[1])
read, before = fastconvex.read_table, held()
read("rows", "y")
print(held() - before)
"""
    assert int(subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path)) < 500_000  # kB


def test_json_lines_keep_their_types_and_late_keys(opened):
    records = [
        {"n": 1, "code": "007", "mixed": 2, "flag": True, "long": 10**20 + 1},
        {},
        {"code": "NA", "n": 2.5, "mixed": "n/a", "flag": None, "late": "a\u2028b", "tags": [1]},
    ]
    content = "\r\n\r\n".join(json.dumps(record, ensure_ascii=False) for record in records).encode()
    file = opened(content)
    assert {name: values_of(file, "auto", place) for name, place in file.names.places.items()} == {
        "n": [1, None, 2.5],
        "code": ["007", None, "NA"],
        "mixed": [2, None, None],
        "flag": ["true", None, None],
        "long": [1e20, None, None],
        "late": [None, None, "a\u2028b"],
        "tags": [None, None, "[1]"],
    }
    assert values_of(file, "label", 4) == [str(10**20 + 1), None, None]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"x": 1}\n\n{"x": \n', "line 3: this is not one whole JSON object"),
        ('{"x": 1}\n[1]\n', "line 2"),
        ('{"x": 1}\n' + '{"x": ' * 100_000, "line 2"),
        ('{"x": {"0": 1}, "y": {"0": 2}}', "JSON, but not JSON Lines"),
        ('[{"x": 1}]', "one JSON document"),
        ('{\n  "x": 1\n}', "one JSON document"),
    ],
    ids=range(6),
)
def test_other_json_is_refused_as_such(read, text, cause):
    with pytest.raises(ValueError, match=cause):
        read(text)


def test_a_sheet_is_read_as_its_csv_would_be(read):
    rows = [
        ["Trees, by soil"],
        [],
        ["girth", "soil", "wait", "kind"],
        [1.234, 'wet, "clay"', datetime.timedelta(minutes=2), "ash"],
        [],
        ["2.5", 'wet, "clay"', datetime.timedelta(seconds=30), "oak"],
        ["#DIV/0!", "dry\nloam", datetime.timedelta(hours=1), "ash"],
        [1e-7, "dry\nloam", datetime.timedelta(0), "oak", None, ""],
    ]
    table = read(workbook([], [["by", "Ann"], ["on", "Monday"]], rows), "kind")
    assert table.feature_names[:2] == ["girth", "soil=dry loam"]
    expected = [[1.234, 0, 1, 120], [2.5, 0, 1, 30], [3.7340001 / 3, 1, 0, 3600], [1e-7, 1, 0, 0]]
    assert table.X == pytest.approx(np.array(expected), rel=1e-12)
    assert any("sheet 'page 2'" in note and "not 'page 1'" in note for note in table.notes)


def test_a_sheets_numbers_have_no_decimal_mark(read):
    encoding = read("x;y\n1,5;a\n2,5;b\n3,25;a\n").encoding
    content = workbook([["x"], [1.234], [None], [2.125]])
    for choices in {}, {"decimal": ","}:
        assert read(content, encoding=encoding, **choices).X[::2, 0].tolist() == [1.234, 2.125]


def test_a_workbook_that_cannot_be_read_says_why(read, monkeypatch):
    content = workbook([["x", "y"], *[[k / 3, k % 2] for k in range(300)]])
    middle = content.index(b"xl/worksheets/sheet2.xml") + 200
    with pytest.raises(ValueError, match="cannot be read as an Excel workbook"):
        read(content[:middle] + bytes(20) + content[middle + 20 :])
    with pytest.raises(ValueError, match="has no rows"):
        read(workbook())
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(ImportError, match=r"fastconvex\[excel\]"):
        read(content)


def test_empty_rows_at_the_end_of_a_sheet_are_noted_in_predicting(read):
    encoding = read("kg,cm,y\n1,10,a\n3,30,b\n").encoding
    pd.DataFrame({"kg": [1, None], "cm": [2, None]}).to_excel(content := io.BytesIO(), index=False)
    assert any("skipped 1 empty row" in note for note in read(content.getvalue(), encoding=encoding).notes)
