"""The flags that give a table's columns their roles, and the places that data can come from."""

import csv
import io
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from platforms import needs_unix
from sklearn.datasets import dump_svmlight_file
from sklearn.linear_model import LogisticRegression

import fastconvex as fc
from fastconvex.cli.training import data as training_data
from fastconvex.io.readers.reader import Piece
from fastconvex.io.tables.reader import TableReader

COMMAND = [sys.executable, "-m", "fastconvex"]
KINDS = ["", "--stream", "--cv", "--model svm", "--multiclass one-vs-one", "--multiclass one-vs-rest --cv"]


@pytest.fixture
def loans(run):
    random = np.random.default_rng(0)
    rows = pd.DataFrame(
        {"debt": random.normal(9, 3, 120).round(2), "home": random.choice(["own", "rent"], 120)}
    )
    risk = (rows.debt - 9) / 2 + (rows.home == "rent")
    rows["paid"] = np.where(risk > random.logistic(size=120), "late", "on time")
    rows.to_csv("loans.csv", index=False)
    return rows


def test_a_table_is_standardized_in_its_numeric_columns_only(results, loans):
    X = pd.get_dummies(loans[["debt", "home"]], dtype=float)
    for flag, scales in {"": [X.debt.std(ddof=0), 1, 1], "--no-standardize": [1, 1, 1]}.items():
        assert results(f"train loans.csv -C 0.05 --tol 1e-12 -o m {flag}")["standardize"] == (not flag)
        expected = LogisticRegression(C=0.05, tol=1e-10).fit(X / scales, loans.paid).coef_ / scales
        assert_allclose(fc.load("m").coef_, expected, atol=1e-5)


@pytest.mark.parametrize("flags", [*KINDS, "--model sgd", "--model svm --loss squared_hinge --l1-ratio 1"])
def test_units_change_no_score(results, loans, flags):
    loans.assign(debt=loans.debt / 1024).to_csv("other.csv", index=False)
    scores = []
    for name in "loans.csv", "other.csv":
        results(f"train {name} --tol 1e-9 -o m {flags}")
        scores.append(results(f"predict m {name} --scores")["scores"])
    assert_allclose(*scores, atol=1e-3)


def test_files_of_numbers_are_standardized_only_on_request(results, loans):
    X, y = loans[["debt"]].to_numpy(), (loans.paid == "late").to_numpy(int)
    dump_svmlight_file(X, y, "loans.svm")
    np.save("loans.npy", np.column_stack([X, y]))
    for name in "loans.svm", "loans.npy":
        for flag, scale in {"": 1, "--standardize": X.std()}.items():
            results(f"train {name} -C 0.01 --tol 1e-12 -o m {flag}")
            expected = LogisticRegression(C=0.01, tol=1e-10).fit(X / scale, y).coef_ / scale
            assert_allclose(fc.load("m").coef_, expected, atol=1e-5)


@pytest.mark.parametrize("flags", [kind for kind in KINDS if "--cv" not in kind])
def test_a_weight_acts_as_copies_of_the_row(results, loans, flags, monkeypatch):
    monkeypatch.setattr(training_data, "SLICE_ROWS", 49)
    copies = np.resize([1, 3, 0, 2, 1], len(loans))
    loans.assign(copies=copies).to_csv("weighted.csv", index=False)
    loans.loc[loans.index.repeat(copies)].to_csv("copied.csv", index=False)
    weighted = results(f"train weighted.csv --weight copies --test loans.csv --tol 1e-10 {flags}")
    copied = results(f"train copied.csv --test loans.csv --tol 1e-10 {flags}")
    assert weighted["objective"] == pytest.approx(copied["objective"])
    for part in "train", "test":
        for name in "accuracy", "auc", "baseline":
            assert weighted[part][name] == pytest.approx(copied[part][name], abs=1e-3)


@pytest.mark.parametrize("flags", [kind for kind in KINDS if "--cv" in kind])
def test_cross_validation_takes_the_weights(results, loans, flags):
    lies = loans.assign(debt=18 - loans.debt, trust=0)
    pd.concat([loans.assign(trust=1), lies, lies]).sort_index().to_csv("mixed.csv", index=False)
    found = results(f"train mixed.csv --weight trust --target paid {flags}")["train"]
    assert found["auc"] > 0.75
    assert found["accuracy"] > found["baseline"] + 0.1


@pytest.mark.parametrize("flags", ["", "--stream", "--text body"])
def test_messages_train_a_filter(results, flags):
    random, labels = np.random.default_rng(0), np.resize(["work", "junk", "work"], 300)
    filler = ["".join(random.choice(list("aeiklmnost"), 5)) for _ in range(150)]
    clues = {"junk": "Jackpot!", "work": "agenda"}
    bodies = [" ".join([*random.choice(filler, 7), clues[label]]) for label in labels]
    pd.DataFrame({"kind": labels, "body": bodies}).to_csv("mail.csv", index=False)
    found = results(f"train mail.csv --holdout 0.2 --positive junk -o m {flags}")["test"]
    assert (found["rows"], found["accuracy"], found["positive"]) == (60, 1, "junk")
    listed = results("inspect m --top 2")["functions"][0]["coefficients"]
    assert {one["feature"]: one["coefficient"] > 0 for one in listed} == {"body:jackpot": 1, "body:agenda": 0}


IDS = ["00042", "3.10", " padded ", "NA", "", "a,b", 'say "hi"', "two\nlines", "123456789012345678901", "-7"]


def test_kept_cells_are_exact_and_row_for_row(run, results, loans):
    run("train loans.csv -o m")
    new = loans[: len(IDS)].drop(columns="paid").assign(ref=IDS).astype(object)
    new.loc[4, ["debt", "home"]] = None
    new.to_csv("new.csv", index=False)
    header, *rows = csv.reader(io.StringIO(run("predict m new.csv --keep ref --keep home").out, newline=""))
    assert header == ["ref", "home", "prediction"]
    refs, homes, predictions = map(list, zip(*rows, strict=True))
    assert (refs, homes) == (IDS, new.home.fillna("").tolist())
    assert predictions == results("predict m new.csv")["predictions"]
    assert results("predict m new.csv --keep ref")["kept"] == {"ref": IDS}


def test_a_typed_identifier_keeps_all_its_digits(run, loans):
    run("train loans.csv -o m")
    loans[:2].assign(ref=pd.array([2**62 + 1, None], "Int64")).to_parquet("new.parquet")
    lines = run("predict m new.parquet --keep ref --keep paid").out.splitlines()
    assert [line.split(",")[:2] for line in lines[1:]] == [
        [str(2**62 + 1), loans.paid[0]],
        ["", loans.paid[1]],
    ]


@needs_unix
def test_a_kept_cell_stays_text_in_spreadsheets_and_terminals(run, loans):
    run("train loans.csv -o m")
    loans[:2].assign(**{"=ref": ["=1+1", "\x1b[2J"]}).to_csv("new.csv", index=False)
    printed = run("predict m new.csv --keep =ref")
    assert [row[0] for row in csv.reader(io.StringIO(printed.out))] == ["'=ref", "'=1+1", "\x1b[2J"]
    assert "apostrophe in 1 cell" in printed.err
    screen, terminal = os.openpty()
    subprocess.run([*COMMAND, "predict", "m", "new.csv", "--keep", "=ref"], stdout=terminal, check=True)
    os.close(terminal)
    with open(screen, "rb", buffering=0) as shown:
        assert rb"\x1b[2J" in shown.read(4096)


def test_a_kept_column_never_passes_for_the_output(run, loans):
    run("train loans.csv -o m")
    loans.assign(score=1, input_score=2).to_csv("new.csv", index=False)
    out = run("predict m new.csv --keep score --keep input_score --scores").out
    assert out.startswith("input_input_score,input_score,prediction,score\n1,2,")


def test_a_lost_row_is_an_error_and_leaves_no_file(run, loans, monkeypatch):
    run("train loans.csv -o m")
    whole = TableReader.encode
    monkeypatch.setattr(TableReader, "encode", lambda reader, raw: Piece(whole(reader, raw).X[1:], None))
    with pytest.raises(RuntimeError, match="120 rows were read, but 119"):
        run("predict m loans.csv -o out.csv")
    assert not Path("out.csv").exists()


def test_the_readers_flags_reach_every_command(results, loans):
    odd = loans.replace({"own": "propriété"}).astype(object)
    odd.loc[::9, "debt"] = np.nan
    odd.to_csv("clean.csv", index=False)
    odd.to_csv("odd.csv", index=False, header=False, na_rep="-999", encoding="cp850")
    flags = "--no-header --text-encoding cp850"
    expected = results("train clean.csv")["train"]["log_loss"]
    found = results(f"train odd.csv --test odd.csv --missing -999 -o m {flags}")
    assert "column2=propriété" in fc.load("m").encoding_.feature_names
    for evaluation in found["train"], found["test"], results(f"evaluate m odd.csv {flags}"):
        assert evaluation["log_loss"] == pytest.approx(expected)
    assert len(results(f"predict m odd.csv {flags}")["predictions"]) == 120


def test_folders_globs_and_standard_input(run, results, refusal, loans):
    Path("parts").mkdir()
    loans[:50].to_csv("parts/0.csv", index=False)
    loans[50:].to_csv("parts/1.csv", index=False)
    expected = results("train loans.csv --holdout 0.2 -o m")["objective"]
    for data in "parts", "parts/*.csv":
        assert results(f"train {data} --holdout 0.2")["objective"] == pytest.approx(expected)
        assert "would overwrite" in refusal(f"predict m {data} -o parts/1.csv")
    with open("loans.csv") as file:
        piped = subprocess.check_output([*COMMAND, "predict", "m", "-"], stdin=file, text=True)
    assert piped == run("predict m loans.csv").out
    assert "only once" in refusal("train - --test -")
