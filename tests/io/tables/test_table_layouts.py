"""A table as people save it gives the clean file's result, or a message that names the cause."""

import bz2
import csv
import gzip
import io
import lzma
import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from platforms import WINDOWS

import fastconvex as fc
from fastconvex.io.tables.formats import arrow_table, csv_file

CLEAN = """girth,soil,age,kind
1.5,clay,10,ash
2.25,loam,1200,oak
-0.5,clay,30,ash
4.75,loam,45,oak
"""
X = [[1.5, 1, 0, 10], [2.25, 0, 1, 1200], [-0.5, 1, 0, 30], [4.75, 0, 1, 45]]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
LAYOUTS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", " "),
    "aligned": "".join("{:>7}{:>7}{:>7}{:>7}\n".format(*line.split(",")) for line in CLEAN.splitlines()),
    "spaces and a decimal comma": EUROPEAN.replace(";", " "),
    "title above spaces": "Trees, 2024\n" + CLEAN.replace(",", " "),
    "R's row names": re.sub(
        r"(?m)^(?=(-?\d))", r'"\1" ', re.sub("[a-z]+", r'"\g<0>"', CLEAN).replace(",", " ")
    ),
    "separators after the data only": CLEAN.replace("\n", ",\n").replace(",\n", "\n", 1),
    "header as a comment": "# " + CLEAN.replace(",", " "),
    "header twice": CLEAN.replace("oak\n", "oak\n\ufeffgirth,soil,age,kind\n", 1) + "girth,soil,age,kind",
    "padding": CLEAN.replace(",", " , "),
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2).rstrip(),
    "blank rows": "\n" + CLEAN.replace("ash\n", "ash\n\n,,,\n  \n"),
    "title": "Trees of 2024\n\n" + CLEAN,
    "padded title": "Trees of 2024,,,\nSource:,a survey,,\n,,,\n" + CLEAN,
    "titles with another separator": "Trees, by soil\nLeeds, 2024\nAnn, Bo\n" + EUROPEAN,
    "title with another separator": "Trees, by soil\n" + EUROPEAN,
    "comments": "# measured, in metres\n# twice\n" + CLEAN,
    "sep line": "sep=;\n" + EUROPEAN,
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "all quoted": re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN),
    "decimal comma": EUROPEAN,
    "decimal comma and groups": EUROPEAN.replace("1200", "1.200"),
    "quoted decimal comma": re.sub(r"(-?\d)\.(\d+)", r'"\1,\2"', CLEAN),
    "thousands": CLEAN.replace("1200", '"1,200"'),
    "money": CLEAN.replace("1.5", "$1.50").replace("2.25", "US$ 2.25").replace("-0.5", "($0.50)"),
    "reais": EUROPEAN.replace("1200", "R$ 1.200,00").replace("-0,5", "-R$ 0,50"),
    "header after NumPy's #": "# " + CLEAN,
    "typographic": CLEAN.replace("-", "\N{MINUS SIGN}").replace("30", "\uff13\uff10"),
    "letter case": CLEAN.replace("kind", "Kind ").replace("clay,30,ash", "clay ,30,ash."),
    "pandas index": "".join(f"{n - 1 if n else ''},{line}\n" for n, line in enumerate(CLEAN.splitlines())),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_layout_gives_the_clean_result(read, layout):
    table = read(LAYOUTS[layout], "kind")
    assert table.feature_names == ["girth", "soil=clay", "soil=loam", "age"]
    assert_array_equal(table.X, X)
    assert table.y.tolist() == ["ash", "oak", "ash", "oak"]


@pytest.mark.parametrize("layout", ["clean", "title", "padded title", "comments", "decimal comma", "tabs"])
def test_neither_a_suffix_nor_a_target_is_needed(read, layout):
    table = read(LAYOUTS[layout], name="rows.data")
    assert_array_equal(table.X, X)
    assert "took 'kind' as the target, since none was named" in table.notes


@pytest.mark.parametrize("text", [CLEAN, EUROPEAN])
def test_a_file_without_a_header_loses_no_row(read, text):
    table = read(text.split("\n", 1)[1], "column4")
    assert_array_equal(table.X, X)
    assert any("found no header" in note for note in table.notes)


def test_years_above_numbers_of_their_own_size_are_a_header(read):
    rows = "".join(
        f"{1900 + k * 37 % 200},{1900 + k * 53 % 200},{['up', 'down'][k % 2]}\n" for k in range(30)
    )
    assert read("1995,2010,trend\n" + rows).feature_names == ["1995", "2010"]
    assert len(read("1995,2010,up\n" + rows).y) == 31


def test_single_spaces_around_many_missing_cells(read):
    table = read("girth age kind\n" + " 2 ash\n1.5  oak\n" * 10 + "2.5 5 ash\n")
    assert (table.feature_names, table.X[:2].round(1).tolist()) == (["girth", "age"], [[1.6, 2], [1.5, 2.3]])


def test_messages_without_a_header_lose_no_row(read):
    text = "".join(f"{['ham', 'spam'][k % 2]}\t{k}:30 is when I call you\n" for k in range(20))
    assert len(read(text, name="messages", categorical=["column2"], target="column1").y) == 20


@pytest.mark.parametrize(
    ("first", "is_header"),
    [
        ("1100,1102,1104,crop", True),
        ("2019,2020,2021,2022", True),
        ("4000.5,3998.1,3995.8,crop", True),
        ("1990,2000,2005,crop", True),
        ("0,1,2,3", True),
        ("0.31,0.42,0.57,millet", False),
        ("0.1,0.2,0.3,rye", False),
        ("900,0.4,0.2,millet", False),
    ],
)
def test_numbers_unlike_those_below_them_are_a_header(read, first, is_header):
    random, crops = np.random.default_rng(0), ["rye", "oat"] if first[-1].isalpha() else [0, 1]
    rows = "".join("{:.2f},{:.2f},{:.2f},{}\n".format(*random.random(3), crops[k % 2]) for k in range(40))
    assert len(read(f"{first}\n{rows}").y) == 41 - is_header
    assert read(f"{first}\n{rows}", header=True).feature_names == first.split(",")[:3]
    assert len(read(f"{first}\n{rows}", header=False).y) == 41


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no rows"),
        ("girth,kind\n", "no rows"),
        (CLEAN + "1,clay\n", "line 6: the table has 4 columns, but this row has only 2"),
        ("Title\n" + CLEAN + "\n1,clay,3,ash,9\n", "line 8: the table has 4 columns, but this row has more"),
        (CLEAN + '1,"clay\npot",3,ash\n1,clay\n', "line 8: .* only 2"),
        (CLEAN + '1,"clay,3,ash\n2,loam,4,oak\n', "line 6"),
        (CLEAN + "8,Total,1285,ash\n", "row of totals"),
        (CLEAN.encode().replace(b"loam", b"\x81"), "line 3: the text is not utf-8.*text_encoding="),
        (CLEAN.replace(",", ":"), "only one column.*commas, semicolons"),
        (CLEAN.replace("soil", "kind"), "more than one column 'kind'"),
        (CLEAN.replace("kind", "kinds"), "no column 'kind'. The nearest is 'kinds'"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "damaged or cut short"),
        (b"PAR1 and no more", "cannot be read as Parquet"),
        (b"\x01\x02" + bytes(500), "none of the formats"),
    ],
)
def test_a_fault_is_named(read, content, cause):
    with pytest.raises(ValueError, match=rf"rows\.csv.*{cause}"):
        read(content, "kind")


@pytest.mark.parametrize("piece_bytes", [700, 1 << 23])
def test_what_the_csv_module_writes_is_read_back(read, monkeypatch, piece_bytes):
    monkeypatch.setattr(csv_file, "PIECE_BYTES", piece_bytes)
    monkeypatch.setattr(csv_file, "COLUMN_BYTES", 0)
    random = np.random.default_rng(0)
    numbers = random.normal(size=100) * 10.0 ** random.integers(-200, 200, 100)
    words = random.choice(["a, b", 'said "no"', "two\n\nlines", "back\\slash", "it's", "#1"], 100)
    csv.writer(text := io.StringIO()).writerows([("x", "y"), *zip(numbers.tolist(), words, strict=True)])
    table = read(text.getvalue())
    assert_array_equal(table.X[:, 0], numbers)
    assert table.y.tolist() == [" ".join(word.split()) for word in words]


def test_semicolons_in_every_cell_of_a_column_are_text(read):
    assert read("tags,n,y\na;b,1,p\na;c,2,q\na;b,3,p\n").feature_names == ["tags=a;b", "tags=a;c", "n"]


def test_late_surprises_are_read_as_early_ones_are(read, monkeypatch):
    text = "n,make,y\n" + "1,Ford,a\n2,Fiat,b\n" * 150 + "1.5,Infinity,a\nNA,500,b\n"
    whole = read(text)
    monkeypatch.setattr(csv_file, "PIECE_BYTES", 500)
    monkeypatch.setattr(csv_file, "COLUMN_BYTES", 0)
    pieced = read(text)
    assert pieced.feature_names == ["n", "make=500", "make=Fiat", "make=Ford", "make=Infinity"]
    assert pieced.X[-2:].round(9).tolist() == [[1.5, 0, 0, 0, 1], [1.5, 1, 0, 0, 0]]
    assert (pieced.feature_names, pieced.notes) == (whole.feature_names, whole.notes)


def test_parquet_agrees_with_csv(read, tmp_path, monkeypatch):
    monkeypatch.setattr(arrow_table, "PIECE_CELLS", 30)
    monkeypatch.setattr(arrow_table, "FEWEST_ROWS", 1)
    frame = pl.DataFrame(
        {
            "real": [0.25, None, float("nan"), 4.0] * 3,
            "count": pl.Series([1, 2, 2, None] * 3, dtype=pl.UInt8),
            "flag": [True, False] * 6,
            "soil": pl.Series(["clay", None, "loam"] * 4, dtype=pl.Categorical),
            "day": np.arange("2024-01-01", "2024-01-13", dtype="datetime64[D]"),
            "y": [0, 1, 1] * 4,
        }
    )
    frame.write_parquet(content := io.BytesIO(), row_group_size=5)
    ours, plain = read(content.getvalue(), name="rows"), read(frame.write_csv())
    assert (ours.feature_names, ours.notes) == (plain.feature_names, plain.notes)
    assert ours.X == pytest.approx(plain.X)
    assert_array_equal(ours.y, frame["y"], strict=True)
    frame.with_columns(real=pl.Series([1.0] * 11 + [-np.inf])).write_parquet(content := io.BytesIO())
    with pytest.raises(ValueError, match="data row 12, column 'real': '-inf'"):
        read(content.getvalue())


def test_several_files_are_matched_by_name(tmp_path):
    (tmp_path / "first.csv").write_text("".join(CLEAN.splitlines(True)[:3]))
    pl.read_csv(CLEAN.encode())[2:, ::-1].write_parquet(tmp_path / "second.parquet")
    assert_array_equal(fc.read_table([tmp_path / "first.csv", tmp_path / "second.parquet"], "kind").X, X)
    (tmp_path / "third.svm").write_text("1 1:1\n")
    with pytest.raises(ValueError, match="must be of one kind"):
        fc.read_table([tmp_path / "first.csv", tmp_path / "third.svm"])


def test_names_are_never_taken_for_sql_or_patterns(read, tmp_path):
    name = "x'); DROP TABLE piece; --{0}?"
    (tmp_path / "a.parquet").write_text("a decoy that the pattern matches")
    pl.DataFrame({name: [1.5, 2], "y": ["');--", "{}"]}).write_parquet(content := io.BytesIO())
    for table in (
        read(content.getvalue(), name="[a].parquet"),
        read(f"{name},y\n1.5,');--\n2,{{}}\n", name="[!a]" if WINDOWS else "*"),
    ):
        assert (table.feature_names, table.y.tolist()) == ([name], ["');--", "{}"])


def test_tables_need_neither_pandas_nor_arrow(tmp_path):
    (tmp_path / "rows.csv").write_text(CLEAN)
    code = (
        "import sys; sys.modules.update(pandas=None, pyarrow=None, polars=None, sklearn=None);"
        "import fastconvex; print(fastconvex.read_table('rows.csv', 'kind').X.tolist())"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).strip() == str(
        np.array(X).tolist()
    )


def test_the_reading_benchmark_prints_one_row_per_format(capsys):
    runpy.run_path(str(Path(__file__).parents[3] / "benchmarks" / "reading.py"))["main"](50)
    assert len(capsys.readouterr().out.splitlines()) == 4


@pytest.mark.parametrize(
    ("first", "row"),
    [
        ("210,1400,elm", "{0},1{0}"),
        ("1,2,3,elm", "{1},{2},{1}"),
        ("3,5,7,elm", "{1},{2},{1}"),
        ("-,1.5,elm", "{1}.5,{2}.5"),
        ("None,1.5,ash", "{1}.5,{2}.5"),
    ],
)
def test_a_first_row_that_fits_the_others_is_data(read, first, row):
    rows = "".join(
        f"{row.format(150 + k * 37 % 300, k % 3, k % 4)},{['ash', 'oak'][k % 2]}\n" for k in range(30)
    )
    assert len(read(f"{first}\n{rows}").y) == 31


def test_a_header_of_numbers_is_noted_unless_the_user_confirms_it(read):
    text = "2019,2020,trend\n" + "0.5,1.5,up\n2.5,0.5,down\n" * 5
    for choices, is_noted in ({}, True), ({"header": True}, False), ({"target": "trend"}, False):
        assert any("row with numbers" in note for note in read(text, **choices).notes) == is_noted


@pytest.mark.parametrize(("first", "values"), [("NA,NA", [2, 3]), ("-,7", [2, 7]), ("1,2", [1, 2])])
def test_a_model_without_names_expects_no_header(read, first, values):
    encoding = read("1.5,2.5,a\n2.5,3.5,b\n").encoding
    assert read(f"{first}\n" + "0.5,0.25\n" * 6, encoding=encoding).X.tolist() == [values] + [[0.5, 0.25]] * 6


@pytest.mark.parametrize("choices", [{"target": "kind"}, {"target": "kind", "header": True}, {}])
def test_a_header_may_leave_most_columns_unnamed(read, choices):
    rows = [f"{k * 7 % 5}.5,{['ash', 'oak'][k % 2]},,,\n" for k in range(40)]
    rows[4] = "1.5,ash,and,so,on\n"
    table = read("girth,kind,,,\n" + "".join(rows), ignore=["column3", "column4", "column5"], **choices)
    assert (table.feature_names, len(table.y)) == (["girth"], 40)


@pytest.mark.parametrize(
    ("trained", "agrees", "differs"),
    [
        ("kg;n;y\n1,5;1;a\n2,5;3;b\n0,5;2;a\n", "kg;n\n1.125;1\n", "kg,n\n1.125,1\n"),
        ("kg,n,y\n1.5,1,a\n2.5,3,b\n0.5,2,a\n", 'kg,n\n"1,125",1\n', "kg;n\n1,125;1\n"),
    ],
)
def test_a_models_decimal_mark_makes_thousands_only_in_its_own_layout(read, trained, agrees, differs):
    encoding = read(trained).encoding
    assert read(agrees, encoding=encoding).X.tolist() == [[1125, 1]]
    with pytest.raises(ValueError, match="decimal"):
        read(differs, encoding=encoding)


def test_a_named_column_finds_a_header_that_is_emptier_than_its_rows(read):
    table = read("girth,kind,,\n" + "1.5,ash,7,2\n2.5,oak,3,1\n" * 5, "kind")
    assert table.feature_names == ["girth", "column3", "column4"]
