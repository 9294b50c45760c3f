"""What becomes of a table's columns, in training and afterwards."""

import pickle
from dataclasses import replace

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
        "gave 1 missing cell a category of its own: 1 in 'coat'",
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
        ("day", [f"Mon Apr {day:02} 22:19:45 PDT 2009" for day in range(1, 31)], "dates"),
        ("day", [f"2024-01-{day:02}T08:15:00.250+01:00" for day in range(1, 31)], "dates"),
        ("day", [f"Jan {day}, 2024 at 8:15 PM EST" for day in range(1, 31)], "dates"),
        ("day", [f"{day:02}.03.24" for day in range(1, 31)], "dates"),
        ("phone", [f"+44 (0) 7946 {row:04}" for row in range(30)], "identifiers"),
        ("empty", [""] * 30, "no values"),
    ],
)
def test_columns_that_are_left_out_are_named(read, name, cells, reason):
    table = read(column(cells, name), "y")
    assert (table.feature_names, table.notes) == (["other"], [f"left out {name!r} ({reason})"])


@pytest.mark.parametrize("name", ["paid", "width", "valid"])
def test_whole_numbers_that_all_differ_are_not_identifiers(read, name):
    assert read(column(np.arange(30) * 7 % 30 * 30, name), "y").feature_names == [name, "other"]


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
    with pytest.raises(ValueError, match=r"'1,234' has a mark .* decimal="):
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


@pytest.mark.parametrize(
    "codes",
    [
        ["0731", "731", "E9"],
        ["0731", "731"],
        ["2.1", "2.10", "E9"],
        ["2.1", "2.10", "2.9"],
        ["K", "NA", "Na"],
        ["EU", "NA"],
        ["BBB", "Bbb"],
        ["SSH", "ssh"],
        ["12345678901234567890", "12345678901234567891"],
    ],
    ids=" ".join,
)
@pytest.mark.parametrize("listed", [[], ["v"]])
def test_different_codes_get_different_features(read, codes, listed):
    table = read(column(codes * 10), categorical=listed)
    assert table.feature_names == [*(f"v={code}" for code in codes), "other"]
    assert_array_equal(table.X[:, :-1], np.tile(np.eye(len(codes)), (10, 1)))
    assert_array_equal(read(column(codes), encoding=table.encoding).X[:, :-1], np.eye(len(codes)))


def test_a_later_code_is_unseen_unless_format_1_would_have_matched_it(read):
    encoding = read(column(["5", "731", "AAA", "Oslo"]), categorical="v").encoding
    later = column(["$5", "0731", "Aaa", "OSLO", "731.0"])
    assert read(later, encoding=encoding).X[:, :4].sum(axis=1).tolist() == [0, 0, 0, 1, 1]
    assert read(later, encoding=replace(encoding, version=1)).X[:, :4].argmax(1).tolist() == [0, 1, 2, 3, 1]


@pytest.mark.parametrize(
    "cells", [["01", "02", "11"], ["1", "1.0", "2"], ["0.0", "-0.0", "0.5"], ["0.5", ".5", "1"]]
)
def test_padded_numbers_are_numbers(read, cells):
    assert read(column(cells * 10)).X[:3, 0].tolist() == list(map(float, cells))


def test_one_padded_cell_leaves_numbers_numbers(read):
    table = read(column([7, 8] * 20 + ["07"]), "y")
    assert table.X[-1, 0] == 7
    assert table.notes[0].startswith("took '7', '07' in 'v' for one number")


@pytest.mark.parametrize(
    "cells",
    [
        ["0731"] * 4 + ["731", "88"] * 100,
        ["00731", "0731"] * 4 + ["88"] * 200,
        [10**19, 10**19 + 1] + [5, 6, 7] * 100,
        [-(10**18), -(10**18) - 1] * 20,
        [f"2.{minor}" for minor in range(30)] * 2,
        ["4.1.10", "4.1.11", "5.0.12"] * 9,
        [f"4.{minor}.{patch}" for minor in range(12) for patch in range(3)] * 2,
    ],
    ids=lambda cells: str(cells[0]),
)
def test_rare_codes_and_versions_are_kept_apart(read, cells):
    table = read(column(cells))
    assert [table.feature_names[place] for place in table.X[:, :-1].argmax(1)] == [f"v={c}" for c in cells]


@pytest.mark.parametrize("hundredths", [range(200, 500), range(310, 400)])
def test_measurements_with_and_without_final_zeros_are_numbers(read, hundredths):
    cells = [form.format(k / 100) for k in hundredths for form in ("{}", "{:.2f}")] * 3
    table = read(column(cells), "y")
    assert table.X[:, 0].tolist() == list(map(float, cells))
    assert "for one number" in table.notes[0]


@pytest.mark.parametrize("start", ["2023-06-09", "2023-06-09 10:15:00"])
def test_messages_that_start_with_a_date_are_text(read, start):
    assert "v:pump" in read(column([f"{start} pump {row} has stopped" for row in range(40)])).feature_names


def test_true_and_false_can_be_numbers(read):
    assert read(column(["TRUE", "false", ""]), numeric="v").X[:, 0].tolist() == [1, 0, 0.5]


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
    assert read('kg\n5\n""\n\n7\n\n', encoding=encoding).X.ravel().tolist() == [5, 2, 2, 7, 2]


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


def test_a_measurement_by_which_the_file_is_sorted_is_no_counter(read):
    incomes = np.unique(np.random.default_rng(0).lognormal(10.5, 0.6, 200).astype(int))
    assert read(column(incomes, "income"), "y").feature_names == ["income", "other"]


@pytest.mark.parametrize(("trained", "later"), [".,", ",."])
def test_numerals_as_categories_match_across_decimal_marks(read, trained, later):
    def text(mark, sizes):
        rows = [f"{size};{row}.5;{'ab'[row % 2]}\n" for row, size in enumerate(sizes)]
        return "size;kg;y\n" + "".join(rows).replace(".", mark)

    table = read(text(trained, ["2.0", "7.5", "8.0", "1.250"]), categorical=["size"])
    assert repr(table) == "<Table of 4 rows and 5 features>"
    found = read(text(later, ["2.0", "7.5", "8", "1.250"]), encoding=table.encoding).X
    assert found[:3].tolist() == table.X[:3].tolist()
    assert not found[3, :4].any()  # the other mark may group thousands


@pytest.mark.parametrize(
    ("cells", "notes"),
    [
        ("$5 €7 $2", ["took '$', '€' in 'x' for one currency"]),
        ("0 89% 41%", []),
        ("$5 7 $2", []),
    ],
)
def test_mixed_units_are_noted(read, cells, notes):
    assert read("x,y\n" + "".join(f"{cell},a\n" for cell in cells.split()), "y").notes == notes


def test_a_column_that_only_a_later_file_has_is_noted(tmp_path):
    (tmp_path / "1.csv").write_text("Net kg,y\n1.5,a\n2.5,b\n")
    (tmp_path / "2.csv").write_text("age,net_kg,y,\n7,3.5,a,\n4,0.5,b,\n")
    with pytest.warns(UserWarning, match="^read_table left out 'age', which the first file lacks.$"):
        assert fc.read_table(tmp_path, "y").feature_names == ["Net kg"]
