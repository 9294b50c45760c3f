"""Free text, weights, missing cells, kept cells, held-out rows and frames."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

import fastconvex as fc
from fastconvex.io.files.choices import Choices
from fastconvex.io.readers.pieces import read_pieces

pytestmark = pytest.mark.filterwarnings("ignore:(read_table|stream) ")


def reviews(n_rows=120):
    random = np.random.default_rng(2)
    liked = random.random(n_rows) < 0.5
    filler = [" ".join(random.choice(list("abcdefghijklmnop"), 5)) for _ in liked]
    return pd.DataFrame(
        {
            "stars": random.integers(1, 6, n_rows),
            "city": random.choice(["Graz", "Linz"], n_rows),
            "review": [
                f"{'Superb' if good else 'Awful'}, {rest}" for good, rest in zip(liked, filler, strict=True)
            ],
            "times": random.integers(0, 4, n_rows),
            "label": np.where(liked, "good", "bad"),
        }
    )


def dense(X):
    return X.toarray() if sp.issparse(X) else X


def test_free_text_becomes_words_in_memory_and_on_a_stream(tmp_path):
    frame = reviews()
    frame.to_csv(tmp_path / "a.csv", index=False)
    table, stream = fc.read_table(tmp_path / "a.csv"), fc.stream(tmp_path / "a.csv")
    assert_array_equal(
        dense(table.X)[:, table.feature_names.index("review:superb")] > 0, frame.label == "good"
    )
    assert stream.encoding == table.encoding == fc.read_table(tmp_path / "a.csv", text="review").encoding
    assert_array_equal(np.vstack([dense(X) for X, _ in stream.pieces()]), dense(table.X))


def test_a_column_listed_as_text_is_never_the_default_target(read):
    table = read("kind,tags\na,red hot\nb,Red\na,12\n", text="tags")
    assert (table.feature_names, table.y.tolist()) == (["tags:12", "tags:hot", "tags:red"], ["a", "b", "a"])


@pytest.mark.parametrize("reader", [fc.read_table, fc.stream])
def test_weights_act_as_copies_of_rows(tmp_path, reader):
    frame = reviews().drop(columns=["review", "city"])
    frame.to_csv(tmp_path / "a.csv", index=False)
    model = fc.LogisticRegression(tol=1e-12).fit(reader(tmp_path / "a.csv", weight="times"))
    copies = frame.loc[frame.index.repeat(frame.times)]
    expected = fc.LogisticRegression(tol=1e-12).fit(copies[["stars"]], copies.label)
    assert_allclose(model.coef_, expected.coef_, atol=1e-5)


def test_weights_stay_with_their_rows(read):
    table = read("x,y,w\n1,a,2\n2,,oops\n3,b,0.5\n", weight="w")
    assert (table.feature_names, table.sample_weight.tolist()) == (["x"], [2, 0.5])
    assert read("x,y\n1,a\n", encoding=table.encoding, weight="w", purpose="test").sample_weight is None


@pytest.mark.parametrize("cell", ["-1", "", "heavy", "inf"])
def test_a_bad_weight_is_named(read, cell):
    with pytest.raises(ValueError, match=f"data row 2, column 'w': '{cell}' is not a valid weight"):
        read(f"x,w,y\n1,1,a\n2,{cell},b\n", weight="w")


@pytest.mark.parametrize("roles", [{"weight": "y"}, {"text": "y"}, {"weight": "x", "numeric": "x"}])
def test_a_column_has_one_role(read, roles):
    with pytest.raises(ValueError, match="two roles"):
        read("x,w,y\n1,1,0\n2,1,1\n", "y", **roles)


def test_own_spellings_of_missing_are_remembered(read):
    table = read("x,c,y\n1,u,a\n-99,none,b\n3,u,b\n8,u,none\n", missing=[-99, "none"])
    assert (table.feature_names, table.filled) == (["x", "c=u", "c=(missing)"], {"x": 1})
    assert read("x,c\n-99.0,none\n", encoding=table.encoding).X.tolist() == [[2, 0, 1]]


def test_kept_cells_are_exact_and_line_up(read, tmp_path):
    encoding = read("x,y\n1,a\n2,b\n").encoding
    (tmp_path / "new.csv").write_text("key,x\n007,1.50\n NA ,\n,\n3.10,2\n")
    with read_pieces(
        tmp_path / "new.csv", Choices(keep=["key", "x"], purpose="prediction"), encoding
    ) as pieces:
        (piece,) = pieces
    assert piece.kept == {"key": ["007", " NA ", "", "3.10"], "x": ["1.50", "", "", "2"]}
    assert piece.X.ravel().tolist() == [1.5, 1.5, 1.5, 2]


def test_nothing_is_learnt_from_held_out_rows(read):
    text = "x,c,t,y\n1,u,one,a\n3,u,two,a\n,u,two,a\n90,v,three,b\n90,,three,b\n"
    table = read(text, text="t", held_out=lambda labels: labels == "b")
    assert table.feature_names == ["x", "c=u", "t:one", "t:two"]
    assert table.X[:, 0].tolist() == [1, 3, 2, 90, 90]


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_a_frame_is_read_as_its_file_is(tmp_path, library):
    frame = reviews().assign(row=range(120), day=pd.date_range("2020-01-01", periods=120))
    frame.loc[3, "city"] = None
    frame.to_csv(tmp_path / "a.csv", index=False)
    module = pytest.importorskip(library)
    given = frame if module is pd else getattr(module, "Table", module).from_pandas(frame)
    table, expected = (fc.read_table(source, weight="times") for source in (given, tmp_path / "a.csv"))
    assert (table.feature_names, table.y.tolist()) == (expected.feature_names, expected.y.tolist())
    assert_array_equal(dense(table.X), dense(expected.X))
    assert_array_equal(table.sample_weight, frame.times)
    assert_array_equal(dense(fc.read_table(given, encoding=expected.encoding).X), dense(expected.X))


def test_typed_text_is_text_unless_it_is_an_amount():
    rows = np.arange(40)
    frame = pd.DataFrame({"zip": ["010", "20"] * 20, "cost": [f"${k % 15}" for k in rows], "y": rows % 2})
    table = fc.read_table(frame)
    assert table.feature_names == ["zip=010", "zip=20", "cost"]
    assert_array_equal(table.X[:, 2], rows % 15)


def test_a_later_column_never_stands_for_two(read):
    encoding = read("t,T,y\n1,2,a\n2,1,b\n").encoding
    with pytest.raises(ValueError, match="one column 't', where 't' and 'T' are needed"):
        read("t,z\n1,2\n", encoding=encoding)
    assert read("y,z\n1,2\n", encoding=read("y,Y\n1,a\n2,b\n", "Y").encoding).y is None


@pytest.mark.parametrize("header", [True, False])
def test_labels_may_come_before_the_messages(read, header):
    frame = reviews()[["label", "review"]].set_axis(["verdict", "review"], axis=1)
    assert read(frame.to_csv(index=False, header=header, sep="\t")).y.tolist() == frame.verdict.tolist()


def test_a_model_without_names_takes_no_feature_for_the_target(read):
    encoding = replace(read("a,b,y\n1,2,0\n2,1,1\n").encoding, columns=(), target=None)
    assert read("a,b,sold\n5,6,1\n7,8,0\n", encoding=encoding).X.tolist() == [[5, 6], [7, 8]]
    with pytest.raises(ValueError, match="'b', does not hold its labels"):
        read("key,a,b\n901,5,6\n902,7,8\n", encoding=encoding)


def test_an_id_does_not_shift_the_columns_of_a_file_without_a_header(read):
    encoding = read("0.5,1.5,u\n2.5,0.5,v\n" * 3).encoding
    for rows in "1.5,2.5\n", "1.5,2.5,v\n", "1.5,2.5,?\n":
        assert read(rows, encoding=encoding, header=False).X.tolist() == [[1.5, 2.5]]
    for rows in "31,1.5,2.5\n", "31,1.5,2.5,u\n32,0.5,3.5,v\n":
        with pytest.raises(ValueError, match="'column3', where training had its labels"):
            read(rows, encoding=encoding, header=False)


@pytest.mark.parametrize("headings", [",", "Unnamed: 3,Unnamed: 4"])
def test_an_overflow_column_is_not_the_target(read, headings):
    rows = [f"{row / 2},{row % 3},{'uv'[row % 2]},{'and,so' if row == 9 else ','}\n" for row in range(30)]
    assert read(f"a,b,sold,{headings}\n" + "".join(rows)).encoding.target == "sold"


def test_a_late_key_is_not_the_target(read):
    plain, longer = '{"a": 0.5, "sold": "u"}\n', '{"a": 1.5, "sold": "v", "remark": "late"}\n'
    assert read(plain * 5 + longer, name="rows.jsonl").encoding.target == "sold"
    with pytest.raises(ValueError, match="has no 'remark', so the last column is in doubt"):
        read(plain + longer * 5, name="rows.jsonl")


@pytest.mark.parametrize("stem", ["2023-06-0", "2023060", "2023-0"])
def test_a_folder_s_date_is_neither_target_nor_feature(tmp_path, stem):
    for day in 1, 2:
        (folder := tmp_path / f"on={stem}{day}").mkdir()
        (folder / "part.csv").write_text("a,sold\n0.5,u\n1.5,v\n")
    table = fc.read_table(tmp_path)
    assert (table.encoding.target, table.feature_names) == ("sold", ["a"])
    assert fc.read_table(folder, encoding=table.encoding).X.tolist() == [[0.5], [1.5]]


def test_a_model_of_format_1_gets_durations_in_the_file_s_own_unit(read):
    encoding = read("wait,y\n1.5,u\n2.5,v\n").encoding
    later = pd.DataFrame({"wait": np.array([2500], "timedelta64[ms]")}).to_parquet()
    assert read(later, name="later.parquet", encoding=encoding).X.tolist() == [[2.5]]
    assert read(later, name="later.parquet", encoding=replace(encoding, version=1)).X.tolist() == [[2500]]
