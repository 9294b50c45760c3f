"""Different labels stay different, and sloppy spellings of one label agree."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import fastconvex as fc

pytestmark = pytest.mark.filterwarnings("ignore:(read_table|stream) ")

DIFFERENT = [
    ["NA", "Na", "K"],
    ["NA", "EU", "SA"],
    ["NA", "Na"],
    ["Na", "Iron"],
    ["0731", "731", "9"],
    ["007", "008"],
    ["2.1", "2.10"],
    ["3.9", "3.10", "3.11"],
    ["BBB", "Bbb", "Baa", "BAA"],
    ["Co", "CO", "N2"],
    ["1E2", "100"],
    ["12345678901234567890", "12345678901234567891"],
    ["0.10000000000000000001", "0.10000000000000000002"],
]


def labelled(labels):
    return "x,y\n" + "".join(f'{row % 4},"{label}"\n' for row, label in enumerate(labels))


def typed(labels, **options):
    return fc.read_table(pd.DataFrame({"x": np.arange(len(labels)) % 4, "y": labels}), "y", **options)


@pytest.mark.parametrize("labels", DIFFERENT, ids=" ".join)
def test_different_labels_come_back_as_spelled(read, tmp_path, labels):
    labels = labels * 8
    table = read(labelled(labels), "y")
    assert table.y.tolist() == typed(labels).y.tolist() == labels
    assert [label for _, y in fc.stream(tmp_path / "rows.csv").pieces() for label in y] == labels
    assert read(labelled(labels[::-1]), "y", encoding=table.encoding).y.tolist() == labels[::-1]


@pytest.mark.parametrize(
    ("usual", "sloppy", "other"),
    [
        ("Yes", ["yes ", "YES", " Yes."], "No"),
        ("No", ["no", "NO"], "Yes"),
        (">9K", [">9K."], "<=9K"),
        ("Y", ["y"], "N"),
        ("Très bon", ["TRÈS  BON"], "mauvais"),
        ("4", ["4.0"], "many"),
    ],
)
def test_sloppy_spellings_agree_in_training_and_later(read, usual, sloppy, other):
    labels, clean = [usual, other] * 3 + sloppy, [usual, other] * 3 + [usual] * len(sloppy)
    assert read(labelled(labels)).y.tolist() == typed(labels).y.tolist() == clean
    assert read(labelled(labels), "y", encoding=read(labelled(clean)).encoding).y.tolist() == clean


@pytest.mark.parametrize(
    "labels", [["ssh", "SSH", "ftp"], ["xYz7", "Xyz7"], ["Caa2", "CAA2"], ["NA", "EMEA", "LATAM"]]
)
def test_doubtful_labels_are_named_and_can_be_settled(read, labels):
    with pytest.raises(ValueError, match="categorical=") as caught:
        read(labelled(labels * 3))
    assert all(repr(label) in str(caught.value) for label in labels[:2])
    assert (
        read(labelled(labels * 3), categorical="y").y.tolist() == typed(labels * 3).y.tolist() == labels * 3
    )


@pytest.mark.parametrize("labels", [["YES", "NO"], ["cat", "dog"], ["A", "B"], [0, 1]])
def test_na_beside_ordinary_labels_is_no_label(read, labels):
    assert read(labelled([*labels, "NA"] * 3)).y.tolist() == labels * 3


@pytest.mark.parametrize("labels", [["Yes", "No"], [0, 1]])
def test_capitalised_na_beside_ordinary_labels_is_no_label(read, labels):
    assert read(labelled([*labels, "Na"] * 3)).y.tolist() == labels * 3


def test_one_padded_label_among_numbers_is_named(read):
    with pytest.raises(ValueError, match="row 31, column 'y': '01' may or may not be the label '1'"):
        read(labelled([0, 1] * 15 + ["01"]))


def test_one_code_in_another_case_is_named(read):
    with pytest.raises(ValueError, match="'de' may or may not be the label 'DE'"):
        read(labelled(["DE", "FR"] * 15 + ["de"]))


def test_na_can_be_declared_missing_beside_codes(read):
    assert read(labelled(["EU", "NA", "SA"]), missing="NA").y.tolist() == ["EU", "SA"]


def test_a_first_file_whose_class_is_na_keeps_its_rows(tmp_path):
    for name, label in ("a", "NA"), ("b", "EU"):
        (tmp_path / f"{name}.csv").write_text(labelled([label] * 3))
    assert fc.read_table(sorted(tmp_path.iterdir())).y.tolist() == ["NA"] * 3 + ["EU"] * 3


@pytest.mark.parametrize(
    "labels",
    [[True, False], ["1", "2"], ["null", "?"], [2**62, 2**62 + 1]],
    ids=["bool", "digits", "missing words", "big"],
)
def test_typed_labels_keep_their_type(labels):
    assert_array_equal(typed(labels).y, np.array(labels), strict=True)


def test_later_text_is_matched_to_boolean_labels(read):
    encoding = typed([True, False]).encoding
    y = read(labelled(["TRUE", "false", "1"]), "y", encoding=encoding).y
    assert_array_equal(y, np.array([True, False, True]), strict=True)
    with pytest.raises(ValueError, match="'maybe' is not true or false"):
        read(labelled(["maybe"]), "y", encoding=encoding)


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("written", [[1, 0], [1.0, 0.0], ["True", "False"]])
def test_booleans_agree_with_another_part_s_zeros_and_ones(tmp_path, step, written):
    pd.DataFrame({"x": [0.5, 1.5], "y": [True, False]}).to_parquet(tmp_path / "a.parquet")
    (tmp_path / "b.csv").write_text(labelled(written))
    y = fc.read_table([tmp_path / "a.parquet", tmp_path / "b.csv"][::step], "y").y
    assert [str(label) for label in y] == ["True", "False"] * 2


def test_a_later_code_is_not_taken_for_another(read):
    encoding = read(labelled(["AAA", "0731", "2.10"] * 3)).encoding
    assert read(labelled(["Aaa", "731", "2.1"]), "y", encoding=encoding).y.tolist() == ["Aaa", "731", "2.1"]


def test_a_later_label_that_fits_two_is_refused(read):
    encoding = read(labelled(["Polish", "polish"]), categorical="y").encoding
    with pytest.raises(ValueError, match="'POLISH' may be any of the labels 'Polish', 'polish'"):
        read(labelled(["POLISH"]), "y", encoding=encoding)


def test_format_1_matches_labels_as_it_did(read):
    encoding = replace(read(labelled(["AAA", "731"] * 3)).encoding, version=1)
    assert read(labelled(["Aaa", "Na", "0731"]), "y", encoding=encoding).y.tolist() == ["AAA", "731"]


def test_one_long_label_costs_the_other_rows_nothing(read, tmp_path):
    labels = ["in", "out"] * 500 + ["long" * 2500]
    table = read(labelled(labels))
    assert table.y.tolist() == labels
    assert table.y.nbytes <= 8 * len(labels)
    assert all(y.nbytes <= 8 * len(labels) for _, y in fc.stream(tmp_path / "rows.csv").pieces())
    assert len(fc.LogisticRegression().fit(*table).classes_) == 3
