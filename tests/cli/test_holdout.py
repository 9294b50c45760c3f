"""`train --holdout`: a stratified split whose held-out rows shape nothing."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import dump_svmlight_file

import fastconvex as fc
from fastconvex.cli.training import data as training_data
from fastconvex.cli.training.holdout import Holdout
from fastconvex.io.readers import svmlight_reader


@pytest.mark.parametrize("share", [0.001, 0.1, 0.25, 0.3, 1 / 3, 0.5, 0.9])
def test_each_class_gives_its_share_however_the_rows_arrive(share):
    sizes = np.array([1, 2, 7, 100, 3000])
    labels = np.random.default_rng(0).permutation(np.repeat(np.arange(5), sizes))
    whole, in_pieces = Holdout(share, 0).mark(labels), Holdout(share, 0)
    counts = np.bincount(labels[whole], minlength=5)
    assert (np.abs(counts - share * sizes) < 1 - 1e-9).all()
    assert (counts < sizes).all()
    assert_array_equal(np.concatenate(list(map(in_pieces.mark, np.split(labels, [1, 5, 333, 2000])))), whole)


def test_the_split_follows_the_seed_and_no_period_of_the_file():
    labels = np.zeros(5000)
    first, second = Holdout(0.2, 0).mark(labels), Holdout(0.2, 1).mark(labels)
    assert_allclose(first.reshape(-1, 5).mean(axis=0), 0.2, atol=0.05)
    assert np.mean(first & second) == pytest.approx(0.04, abs=0.01)


def orchard():
    random = np.random.default_rng(0)
    rows = pd.DataFrame(
        {"rain": random.normal(size=200).round(3), "soil": random.choice(["clay", "loam"], 200)}
    )
    crop = np.where(rows.rain + (rows.soil == "clay") > random.logistic(size=200) + 1, "good", "poor")
    return rows.assign(trees=random.integers(1, 4, 200), crop=crop), Holdout(0.25, 3).mark(crop)


@pytest.mark.parametrize("flags", ["", "--stream", "--cv", "--weight trees", "--weight trees --stream"])
@pytest.mark.filterwarnings("ignore:.*widen Cs")
def test_it_is_as_if_the_rows_were_in_two_files(results, flags):
    rows, is_held_out = orchard()
    rows.loc[is_held_out, "rain"] += 5
    rows.loc[np.flatnonzero(is_held_out)[:6], "soil"] = "chalk"
    rows.loc[::7, "rain"] = np.nan
    for name, part in {"all": rows, "fit": rows[~is_held_out], "test": rows[is_held_out]}.items():
        part.to_csv(f"{name}.csv", index=False)
    found = results(f"train all.csv --holdout 0.25 --seed 3 -o split --tol 1e-10 {flags}")
    expected = results(f"train fit.csv --test test.csv -o apart --tol 1e-10 {flags}")
    assert fc.load("split").encoding_.feature_names == fc.load("apart").encoding_.feature_names
    assert_allclose(fc.load("split").coef_, fc.load("apart").coef_, rtol=1e-6)
    assert (found["rows"], found["test"]["rows"]) == ((~is_held_out).sum(), is_held_out.sum())
    for name in "accuracy", "auc", "log_loss":
        assert found["test"][name] == pytest.approx(expected["test"][name])


@pytest.mark.parametrize("flags", ["", "--stream"])
@pytest.mark.parametrize("name", ["rows.svm", "rows.npz"])
def test_files_of_numbers_are_split_too(run, results, monkeypatch, name, flags):
    monkeypatch.setattr(svmlight_reader, "PIECE_BYTES", 300)
    monkeypatch.setattr(training_data, "HELD_OUT_BYTES", 100)
    X, y = np.random.default_rng(1).normal(size=(100, 3)), np.repeat([0, 1], [80, 20])
    dump_svmlight_file(X, y, "rows.svm")
    np.savez("rows.npz", X=X, y=y)
    found = results(f"train {name} --holdout 0.2 -o m --tol 1e-10 {flags}")
    is_held_out = Holdout(0.2, 0).mark(y)
    assert np.sum(found["test"]["confusion_matrix"], axis=1).tolist() == [16, 4]
    expected = fc.LogisticRegression(tol=1e-10).fit(X[~is_held_out], y[~is_held_out])
    assert_allclose(fc.load("m").coef_, expected.coef_, atol=1e-4)
    assert "m, fitted on the 80 rows that were not held out" in run(f"train {name} --holdout 0.2 -o m").out


def test_refusals(refusal):
    Path("two.svm").write_text("1 1:1\n0 2:1\n")
    assert "sets none of the 2 rows aside" in refusal("train two.svm --holdout 0.2")
    for share in "0", "1", "20", "nan":
        assert "between 0 and 1" in refusal(f"train two.svm --holdout {share}")
