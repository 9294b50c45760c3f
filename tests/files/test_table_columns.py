"""What becomes of a table's columns, in training and afterwards."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal

import fastconvex as fc

PETS = """kg,coat,kind
4,long,cat
,short,dog
8,NA,cat
30,Long,dog
7,long,
"""


def column(cells, name="v"):
    """A table with these cells, beside a harmless column and a target."""
    rows = [f'"{cell}",{row % 3},{"ab"[row % 2]}\n' for row, cell in enumerate(cells)]
    return f"{name},other,y\n" + "".join(rows)


def test_missing_cells_are_filled_and_reported_in_one_warning(tmp_path):
    (tmp_path / "pets.csv").write_text(PETS)
    with pytest.warns(UserWarning) as caught:
        table = fc.read_table(tmp_path / "pets.csv", target="kind")
    X, y = table
    assert table.feature_names == ["kg", "coat=Long", "coat=short", "coat=(missing)"]
    assert X.tolist() == [[4, 1, 0, 0], [14, 0, 1, 0], [8, 0, 0, 1], [30, 1, 0, 0]]
    assert y.tolist() == ["cat", "dog", "cat", "dog"]
    assert table.notes == [
        "left out 1 row without a label",
        "merged spellings in 'coat', such as 'Long', 'long'",
        "filled 1 missing number with the training mean: 1 in 'kg'",
        "gave 1 missing cell a category of their own: 1 in 'coat'",
    ]
    assert [all(note in str(warning.message) for note in table.notes) for warning in caught] == [True]
    assert pickle.loads(pickle.dumps(table)).encoding == table.encoding


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("customer_id", range(900, 0, -30), "identifiers"),
        ("n", range(1, 31), "identifiers"),
        ("code", [f"N{row}A" for row in range(30)], "identifiers"),
        ("day", [f"2024-01-{day:02}" for day in range(1, 31)], "dates"),
        ("day", [f"{day % 5 + 1}/3/2024 12:30" for day in range(30)], "dates"),
        ("remark", [f"seen near the nest {row % 20} times" for row in range(30)], "free text"),
        ("empty", [""] * 30, "no values"),
    ],
)
def test_columns_that_are_left_out_are_named(read, name, cells, reason):
    table = read(column(cells, name), "y")
    assert (table.feature_names, table.notes) == (["other"], [f"left out {name!r} ({reason})"])


@pytest.mark.parametrize("name", ["paid", "width", "valid"])
def test_whole_numbers_that_all_differ_are_not_identifiers(read, name):
    assert read(column(range(900, 0, -30), name), "y").feature_names == [name, "other"]


@pytest.mark.parametrize("stray", ["abc", "1O", "3..1", "<5", "12 kg", "inf", "1e999", "1_0", "10²", "0,5"])
@pytest.mark.parametrize("numbers", [np.arange(40) / 8, np.arange(40) % 2], ids=["real", "binary"])
def test_one_stray_cell_never_turns_numbers_into_categories(read, numbers, stray):
    text = column([*numbers[:6], stray, *numbers[6:]])
    if stray == "0,5" and numbers.max() == 1:  # nothing speaks against a decimal comma
        assert read(text).X[6, 0] == 0.5
        return
    with pytest.raises(ValueError, match=f"data row 7, column 'v': {stray!r}"):
        read(text)


def test_the_index_of_a_shuffled_frame_is_left_out(read):
    assert read(column([7, 2, 90, 4], name="")).feature_names == ["other"]


def test_a_stray_cell_can_be_told_to_count_as_missing(read):
    assert read(column([1, "oops", 3]), numeric="v").X[:, 0].tolist() == [1, 2, 3]


@pytest.mark.parametrize("absent", ["", " ", "NA", "n/a", "NaN", "null", "?", "-", "None", "#DIV/0!"])
def test_spellings_of_a_missing_number(read, absent):
    assert read(column([1, absent, 3])).X[:, 0].tolist() == [1, 2, 3]


def test_an_ambiguous_mark_needs_to_be_told(read):
    text = column(["1,234", "2,500", "12"])
    with pytest.raises(ValueError, match=r"'1,234' has a mark .* \(decimal\)"):
        read(text)
    assert read(text, decimal=",").X[:, 0].tolist() == [1.234, 2.5, 12]
    assert read(text, decimal=".").X[:, 0].tolist() == [1234, 2500, 12]


def test_numbers_with_units_are_refused(read):
    with pytest.raises(ValueError, match="'0 kg' is a number with a unit"):
        read(column([f"{row % 25} kg" for row in range(100)]))


def test_levels_among_words_are_categories(read):
    table = read(column([2, 3, "5more", 10] * 5))
    assert table.feature_names == ["v=2", "v=3", "v=10", "v=5more", "other"]
    assert any("mixes numbers with words" in note for note in table.notes)


def test_roles_can_be_given(read):
    table = read(column([2**60, 2**60 + 1, 7]), categorical=["v"], ignore=["Other"])
    assert table.feature_names == ["v=7", f"v={2**60}", f"v={2**60 + 1}"]
    with pytest.raises(ValueError, match="two roles"):
        read(column([1, 2]), numeric=["v"], ignore=["v"])
    with pytest.raises(ValueError, match="no usable column"):
        read(column([1, 2]), ignore=["v", "other"])
    with pytest.raises(ValueError, match="target must be a column's name"):
        read(column([1, 2]), 0)


def test_many_categories_give_a_sparse_matrix(read):
    X = read(column([f"town{row % 150:03}" for row in range(600)])).X
    assert sp.issparse(X)
    assert_array_equal(X[:, :150].toarray(), np.tile(np.eye(150), (4, 1)))


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (["1", "1.0", "+1", "-1"], [1, 1, 1, -1]),
        (["0.5", "2"], [0.5, 2.0]),
        (["yes", "Yes", "yes", "no"], ["yes", "yes", "yes", "no"]),
        (["A", "a", "1"], ["A", "a", "1"]),
        (["m²", "№ 5", "犬\uff08小\uff09", "e\u0301"], ["m²", "№ 5", "犬\uff08小\uff09", "é"]),
    ],
)
def test_labels(read, cells, labels):
    assert_array_equal(read(column(cells), "v").y, np.array(labels), strict=True)


def test_a_word_among_numeric_labels_is_named(read):
    with pytest.raises(ValueError, match="data row 31, column 'v': 'l' is not a number"):
        read(column([0, 1] * 15 + ["l"]), "v")


def test_a_lone_label_among_large_classes_is_named(read):
    notes = read(column(["ash", "oak"] * 15 + ["aok"]), "v").notes
    assert notes == ["found only one row with each of the labels 'aok'"]


def test_later_files_are_matched_by_name(read):
    encoding = read(PETS, "kind").encoding
    table = read("Coat;owner;KG\nSHORT;Ann;2,5\ncurly;Bo;\n;Cy;1\n", encoding=encoding)
    assert table.X.tolist() == [[2.5, 0, 1, 0], [14, 0, 0, 0], [1, 0, 0, 1]]
    assert table.y is None
    assert "ignored 1 cell of 'coat' that training never saw, such as 'curly'" in table.notes


def test_later_labels_keep_their_spelling_and_no_row_is_dropped_unasked(read):
    encoding = read(PETS, "kind").encoding
    assert read("kind,coat,kg\nDOG,long,3\nfox,long,3\n", encoding=encoding).y.tolist() == ["dog", "fox"]
    assert len(read(PETS, encoding=encoding).X) == 5
    assert len(read(PETS, "kind", encoding=encoding).X) == 4


def test_a_later_file_of_one_column_keeps_its_rows_in_place(read):
    encoding = read("kg,y\n1,a\n3,b\n").encoding
    assert read('kg\n5\n""\n\n7\n\n', encoding=encoding).X.ravel().tolist() == [5, 2, 7]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("coat,kind\nlong,cat\n", "has no column 'kg'"),
        ("kg,coat\n1,long\nheavy,long\n", "data row 2, column 'kg': 'heavy' is not a finite number"),
    ],
)
def test_faults_in_a_later_file(read, content, cause):
    with pytest.raises(ValueError, match=cause):
        read(content, encoding=read(PETS, "kind").encoding)
