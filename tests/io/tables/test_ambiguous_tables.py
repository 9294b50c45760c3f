"""Thousands marks, percent signs, totals and merged cells are read rightly, or else refused."""

import io

import numpy as np
import openpyxl
import pandas as pd
import pytest

import fastconvex as fc
from fastconvex.io.tables.formats import csv_file
from fastconvex.io.tables.totals import Totals


def column(cells, separator=";"):
    """A table whose feature `x` has these cells."""
    rows = (f'"{cell}"{separator}{"ab"[k % 2]}\n' for k, cell in enumerate(cells.split()))
    return f"x{separator}y\n" + "".join(rows)


@pytest.fixture
def small_pieces(monkeypatch):
    for name, size in ("PIECE_BYTES", 200), ("COLUMN_BYTES", 0), ("SAMPLE_ROWS", 20):
        monkeypatch.setattr(csv_file, name, size)


@pytest.mark.parametrize(
    ("cells", "separator", "numbers"),
    [
        ("850 1.200 1.755", ";", [850, 1200, 1755]),
        ("850€ 1.200€", "\t", [850, 1200]),
        ("850 1,200", ",", [850, 1200]),
        ("850 1,200", "\t", [850, 1200]),
        ("$850 (5,080) ($7)", ",", [850, -5080, -7]),
        ("0.125 1.200 850", ";", [0.125, 1.2, 850]),
        ("1.234 15.200 0 7", ",", [1.234, 15.2, 0, 7]),
        ("100 99.125", ",", [100, 99.125]),
        ("1.234 15.200 -999", "\t", [1.234, 15.2, -999]),
    ],
)
def test_the_file_shows_whether_a_mark_groups_thousands(read, cells, separator, numbers):
    text = column(cells, separator)
    assert read(text).X.ravel().tolist() == numbers
    assert read(text, "x", numeric=["x"]).y.tolist() == numbers


def test_the_target_and_unused_columns_show_the_decimal_mark_too(read):
    assert read("qm;preis\n20;850\n35;1.000\n50;2.000\n").y.tolist() == [850, 1000, 2000]
    assert read("x;y\n1.200;0,5\n2.400;1,25\n3.100;2,75\n").X.ravel().tolist() == [1200, 2400, 3100]
    assert read("x;z;y\n1.200;0.5;a\n2.400;1.25;b\n", ignore=["z"]).X.ravel().tolist() == [1.2, 2.4]


@pytest.mark.parametrize(
    ("cells", "separator"),
    [("1.200 2.400", ";"), ("250.000 9.000", ";"), ("850 1.234", "\t"), ("850 1.200", ",")],
)
def test_an_ambiguous_mark_is_refused(read, cells, separator):
    text = column(cells, separator)
    for target in "xy":
        with pytest.raises(ValueError, match=r"column 'x'.*thousands separator. Give decimal="):
            read(text, target)
    assert read(text, decimal=".").X.ravel().tolist() == list(map(float, cells.split()))


def test_a_model_does_not_settle_a_mark_against_the_separator(read):
    points, commas = (read(column(cells)).encoding for cells in ("1.5 2.5 3.5", "1,5 2,5 3,5"))
    for encoding, text in (points, column("1.200")), (commas, column("1,200", ",")):
        with pytest.raises(ValueError, match="decimal="):
            read(text, encoding=encoding)
    assert read(column("850 1.200"), encoding=points).X.ravel().tolist() == [850, 1200]


def test_a_first_mark_after_the_sample_is_judged_too(read, small_pieces):
    with pytest.raises(ValueError, match="decimal="):
        read(column("850 900 " * 50 + "1.200"))
    assert read(column("850 900 " * 50 + "0.125 1.200")).X[-1] == 1.2


def test_small_numbers_in_brackets_are_codes(read):
    assert read(column("(1) (2) (1) (2)")).feature_names == ["x=(1)", "x=(2)"]


def test_percentages_beside_plain_numbers_are_refused(read, small_pieces):
    for cells in "23 89% 41%", "89% 41% " * 50 + "23 7 " * 50:
        with pytest.raises(ValueError, match="'x' has numbers both with and without a percent sign"):
            read(column(cells))
    text = column("23 89% 41%")
    with pytest.raises(ValueError, match="percent sign"):
        read(text, "x")
    assert read(text, numeric=["x"]).X.ravel().tolist() == [23, 0.89, 0.41]
    assert read(text, missing=["23"]).X.ravel().tolist() == pytest.approx([0.65, 0.89, 0.41])
    assert len(read(column("5% 7 red blue green " * 9)).feature_names) == 5


@pytest.mark.parametrize(
    ("trained", "later", "number"),
    [("3 7", "5%", None), ("3% 7%", "5", None), ("0.03 0.07", "5%", 0.05), ("3% 7%", "0.05", 0.05)],
)
def test_a_later_file_keeps_the_scale_of_training(read, tmp_path, trained, later, number):
    fc.save(fc.LogisticRegression().fit(read(column(trained))), tmp_path / "model")
    encoding = fc.load(tmp_path / "model").encoding_
    if number is None:
        with pytest.raises(ValueError, match="but the model was trained on"):
            read(column(later), encoding=encoding)
    else:
        assert read(column(later), encoding=encoding).X == number


def test_a_record_keeps_the_scale_of_training(read):
    model = fc.LogisticRegression().fit(read(column("3 7")))
    with pytest.raises(ValueError, match=r"'5%' is not a finite number.*plain numbers"):
        model.predict([{"x": "5%"}])


def test_a_repeated_name_must_not_leave_a_models_column_in_doubt(read):
    encoding = read(column("3 7")).encoding
    assert read("x,x\n1,1\n2,2\n", encoding=encoding).X.tolist() == [[1], [2]]
    with pytest.raises(ValueError, match="more than one column 'x', with different cells"):
        read("x,x\n1,1\n2,3\n", encoding=encoding)
    twice = read(text := "x,x,y\n1,5,a\n2,3,b\n")
    assert read(text, encoding=twice.encoding).X.tolist() == twice.X.tolist()


def shops(n_rows):
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "shop": np.repeat(["north", "south", "west"], n_rows // 3),
            "area": random.integers(20, 200, n_rows),
            "sales": random.uniform(100, 900, n_rows),
        }
    )


def with_total(frame, label):
    return pd.concat([frame, pd.DataFrame([{"shop": label, **frame[["area", "sales"]].sum()}])])


@pytest.mark.parametrize("label", ["", "Summe", "All"])
@pytest.mark.parametrize("n_rows", [6, 90])
def test_a_last_row_of_sums_is_refused_whatever_its_label(read, small_pieces, label, n_rows):
    text = with_total(shops(n_rows), label).to_csv(index=False, float_format="%.1f")
    for content in text, text + "Source: a survey,,\n":
        with pytest.raises(ValueError, match=f"data row {n_rows + 1} is a row of totals"):
            read(content, "sales")
    encoding = read(shops(n_rows).to_csv(index=False), "sales").encoding
    assert len(read(text, encoding=encoding).X) == n_rows + 1


def test_totals_are_found_in_a_long_stream_and_ignored_without_a_label(read, tmp_path):
    text = with_total(shops(3000), "").to_csv(index=False)
    assert len(read(text, "shop").y) == 3000
    with pytest.raises(ValueError, match="data row 3001 is a row of totals"):
        fc.stream(tmp_path / "rows.csv", target="sales")


@pytest.mark.parametrize("size", [3, 30])
def test_subtotals_are_refused(read, size):
    groups = [with_total(group, f"{name} Total") for name, group in shops(3 * size).groupby("shop")]
    with pytest.raises(ValueError, match=f"data row {size + 1} is a row of totals"):
        read(pd.concat(groups).to_csv(index=False), "sales")


def test_ordinary_numbers_are_not_taken_for_totals():
    random, steps = np.random.default_rng(0), np.arange(60.0)[:, None]
    tables = [steps * random.random(9), steps % 3 + 1, 2**steps, np.array([[1, 2, 3, 6]]).T * [1, 9.99, 365]]
    for shape in random.integers([2, 1], [30, 6], (60, 2)):
        tables += [random.integers(0, 2, shape), random.integers(-1, 2, shape), random.poisson(0.7, shape)]
    for table in tables:
        totals = Totals(table.shape[1])
        totals.add(list(table.T.astype(float)), len(table), np.arange(len(table)))
        assert totals.row() is None


def test_merged_cells_give_their_value_to_each_row(read):
    frame = shops(9).assign(floor=[1, 1, 2] * 3)
    frame.set_index(["shop", "floor", "area"]).to_excel(content := io.BytesIO())
    merged, plain = (
        read(content.getvalue()),
        read(frame[["shop", "floor", "area", "sales"]].to_csv(index=False)),
    )
    assert (merged.feature_names, merged.X.tolist()) == (plain.feature_names, plain.X.tolist())


def test_a_merged_range_ends_and_makes_no_rows(read):
    book = openpyxl.Workbook()
    for row in ["y", "x"], [], ["a", 1], ["b"], ["a"], ["b", 4]:
        book.active.append(row)
    for cells in "A1:A2", "B1:B2", "B3:B4":
        book.active.merge_cells(cells)
    book.save(content := io.BytesIO())
    assert read(content.getvalue(), "y").X.ravel().tolist() == [1, 1, 2, 4]
